use firstpass_settings::Globs;

#[test]
fn patterns_match_as_in_gitignore() {
    for (pattern, matched, missed) in [
        ("**/*.gen.go", "api.gen.go", "api.go"),
        ("*.lock", "a/b/Cargo.lock", "a/lock"),
        ("vendor", "a/vendor/b/c.go", "a/vendored/c.go"),
        ("build/", "a/build/out.js", "a/build"),
        ("/build", "build/out.js", "a/build/out.js"),
        ("./build", "build/out.js", "a/build/out.js"),
        ("docs/*.md", "docs/a.md", "docs/deep/a.md"),
        ("docs/**", "docs/deep/a.md", "src/docs/a.md"),
        ("*.{js,ts}", "src/a.ts", "src/a.tsx"),
        ("\\[id\\].tsx", "app/[id].tsx", "app/i.tsx"),
        ("文档/", "文档/a.md", "文档.md"),
    ] {
        let globs = Globs::new(&[pattern]).unwrap();
        assert!(globs.matches(matched) && !globs.matches(missed), "{pattern}");
    }
}

#[test]
fn the_last_match_decides() {
    let globs = Globs::new(&["docs/", "!docs/api/", "*.png"]).unwrap();
    assert!(globs.matches("docs/a.md") && globs.matches("docs/api/a.png"));
    assert!(!globs.matches("docs/api/a.md"));
}

#[test]
fn no_patterns_match_nothing_and_broken_ones_are_refused() {
    assert!(Globs::default().is_empty() && !Globs::default().matches("a"));
    for pattern in ["", "!", "/", "a[", "{a"] {
        assert!(Globs::new(&[pattern]).is_err(), "{pattern}");
    }
}
