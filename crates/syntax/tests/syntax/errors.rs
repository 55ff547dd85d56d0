use firstpass_syntax::count_syntax_errors;

#[test]
fn a_broken_edit_adds_errors() {
    for (path, good, from, to) in [
        ("a.py", "def f(a):\n    return g(a)\n", "g(a)", "g(a"),
        ("A.java", "class A { int f() { return 1; } }", "1;", "1"),
        ("a.go", "package a\nfunc f() { g(1) }\n", "(1)", "(1"),
        ("a.ts", "const a: number = f(1);", "= f", "= = f"),
        ("a.rs", "fn f() { let a = 1; g(a); }", "1;", "1"),
        (
            "a.c",
            "API int f(void) {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n g(); }\n}",
            "; }",
            ";",
        ),
        ("a.rb", "def f\n  1\nend\n", "end", ""),
        ("a.php", "<?php function f() { return 1; }", "}", ""),
        ("A.vue", "<p>(</p><script>f(1)</script>", "f(1)", "f(1"),
        ("a.kt", "fun f() { g(\")\", '(') } // )", "')", "'"),
        ("a.lua", "f('(') -- (", "')", "'"),
    ] {
        assert_eq!(count_syntax_errors(path, good), 0, "{path}");
        assert!(count_syntax_errors(path, &good.replace(from, to)) > 0, "{path}");
    }
}

#[test]
fn wrong_indentation_is_an_error_in_python() {
    for text in [
        "def f():\nreturn 1\n",
        "a = 1\n    b = 2\n",
        "if a:\n        b()\n    c()\n",
        "if a:\n    b()\n\tc()\n",
        "def f():\n    if a:\n",
    ] {
        assert!(count_syntax_errors("a.py", text) > 0, "{text}");
    }
}

#[test]
fn free_indentation_is_no_error_in_python() {
    let text = "def f(a,\n  b):  # why:\n# note\n    s = '''\nx:\n\n  y'''\n    t = 1 + \\\n  2
    d = {\n'a':\n      1}\n    if a: return\n    return s[1:]\n";
    assert_eq!(count_syntax_errors("a.py", text), 0);
    assert_eq!(count_syntax_errors("a.py", &text.replace('\n', "\r\n")), 0);
}
