use firstpass_syntax::Outline;

/// Each reference as its kind's initial, then its qualifier and name: `C:a.f`.
fn assert_references(path: &str, text: &str, expected: &str) {
    let references = Outline::parse(path, text).references.into_iter().map(|it| {
        let qualifier = it.qualifier.map(|name| name + ".").unwrap_or_default();
        format!("{}:{qualifier}{}", &format!("{:?}", it.kind)[..1], it.name)
    });
    assert_eq!(references.collect::<Vec<_>>().join(" "), expected, "{path}");
}

#[test]
fn locals_comments_strings_and_own_names_are_left_out() {
    assert_references(
        "a.py",
        "def f(self, a: T = D):\n  # no()\n  b = [x for x in g(a, k='no()').h()]\n  self.c = f'{E}{b}'",
        "T:T N:D C:g C:g.h M:self.c N:E",
    );
    assert_references(
        "A.java",
        "class A { R f(P p) { var v = new B<C>(p); for (var i : ALL) this.g(i.n, K::h); } }",
        "T:R T:P T:var C:B T:C T:var N:ALL C:this.g M:i.n N:K M:K.h",
    );
    assert_references(
        "a.go",
        "func f(p io.R) { a, b := pkg.G(p); for _, v := range ALL { h(a.n, b, v, T{}) } }",
        "T:io.R N:pkg C:pkg.G N:ALL C:h M:a.n T:T",
    );
    assert_references(
        "a.ts",
        "function f({ a, b: [c] }: P, d = D) { const e = new n.K<T>(a); e?.g(c, d, `${E}`); }",
        "M:b T:P N:D N:n C:n.K T:T C:e.g N:E",
    );
    assert_references(
        "a.rs",
        "fn f<'a>(p: &'a P) { if let Some(v) = a::g::<T>(p) { m!(h(v), p.n, K::j(), n![L]); } }",
        "T:P N:Some N:a C:a.g T:T C:m C:h M:p.n N:K C:K.j C:n N:L",
    );
    assert_references(
        "a.c",
        "#define M(a) g(a)\nint f(io_t *p) {\n#ifdef W\n  int v = p->n; h(v, N);\n#endif\n}",
        "C:g T:io_t N:W M:p.n C:h N:N",
    );
    assert_references(
        "a.cs",
        "class A { R F(P p) { var v = new B(); v.G<T>(p.N); } }",
        "T:R T:P C:B C:v.G T:T M:p.N",
    );
    assert_references(
        "a.rb",
        "def f(a)\n  b = K.g(a)\n  b.each { |c| h c, @n }\nend",
        "N:K C:K.g C:b.each C:h M:@n",
    );
    assert_references(
        "a.php",
        "<?php function f(P $p) { $this->g($p->n, new B(), K::h()); }",
        "T:P C:this.g M:p.n C:B N:K C:K.h",
    );
    assert_references(
        "a.kt",
        "fun f() = cart.total(Tax, \"no()\").size // no()",
        "N:cart C:cart.total T:Tax M:total.size",
    );
}

#[test]
fn imports_give_the_module_and_the_names() {
    for (path, text, expected) in [
        ("a.py", "import a.b, c as d\nfrom ..e import f, g as h", "1 a.b [] 1 c [d] 2 ..e [f g h]"),
        (
            "A.java",
            "import a.B;\nimport static a.B.c;\nimport d.*;",
            "1 a.B [B] 2 a.B.c [c] 3 d []",
        ),
        ("a.go", "import (\n\"a/b\"\nc \"d\"\n)", "2 a/b [] 3 d [c]"),
        ("a.ts", "import a, { b } from './c';\nexport * from 'd';", "1 ./c [a b] 2 d []"),
        ("a.js", "const { a } = require('b');\nimport('c');", "1 b [a] 2 c []"),
        ("a.rs", "use a::{b::C, D};\nuse e::F;\nuse g::*;", "1 a [C D] 2 e::F [F] 3 g []"),
        ("a.c", "#include <a/b.h>\n#include \"c.h\"\n", "1 a/b.h [] 2 c.h []"),
        ("a.cs", "using A.B;\nusing C = D.E;", "1 A.B [] 2 D.E [C]"),
        ("a.rb", "require_relative 'a/b'", "1 a/b []"),
        ("a.php", "<?php use A\\B;\nrequire __DIR__ . '/c.php';", "1 A\\B [B] 2 /c.php []"),
        ("a.kt", "import a.B", "1 a.B [B]"),
    ] {
        let imports = Outline::parse(path, text).imports.into_iter();
        let described =
            imports.map(|it| format!("{} {} [{}]", it.line, it.module, it.names.join(" ")));
        assert_eq!(described.collect::<Vec<_>>().join(" "), expected, "{path}");
    }
}
