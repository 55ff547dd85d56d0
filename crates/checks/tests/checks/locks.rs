use crate::support::*;

const FORMATS: [(&str, &str); 9] = [
    ("web/package-lock.json", "      \"resolved\": \"URL/a-1.tgz\","),
    ("yarn.lock", "  resolved \"URL/a-1.tgz#abc\""),
    ("pnpm-lock.yaml", "    resolution: {tarball: URL/a-1.tgz}"),
    ("Cargo.lock", "source = \"git+URL/a#abc\""),
    ("uv.lock", "    { url = \"URL/a-1.whl\", hash = \"sha256:abc\" },"),
    ("poetry.lock", "url = \"URL/simple\""),
    ("Gemfile.lock", "  remote: URL/"),
    ("composer.lock", "                \"url\": \"URL/a.zip\","),
    ("Package.resolved", "      \"location\" : \"URL/a.git\","),
];

fn collect_titles(path: &str, old: &str, new: &str) -> Vec<String> {
    let old_lines = old.lines().map(|line| format!(" {line}"));
    let file = build_diff(path, 1, old_lines.chain(new.lines().map(|line| format!("+{line}"))));
    run_checks(&file, Some(old)).into_iter().map(|hit| hit.title).collect()
}

#[test]
fn a_new_or_plain_source_is_reported_once_in_every_format() {
    for (path, line) in FORMATS {
        let format_entry = |url| line.replace("URL", url) + "\n";
        let old = format_entry("https://usual.test");
        assert_eq!(
            collect_titles(path, &old, &format_entry("https://USUAL.test:443")),
            [""; 0],
            "{path}"
        );
        assert_eq!(
            collect_titles(path, &old, &format_entry("https://usual.test@other.test").repeat(3)),
            ["Dependency fetched from a new host, `other.test`"],
        );
        assert_eq!(
            collect_titles(path, &old, &format_entry("http://usual.test")),
            ["Dependency fetched from `usual.test` without encryption"],
        );
    }
}

#[test]
fn unfetched_links_are_neither_reported_nor_trusted() {
    let funding = "\"funding\": [\n{\n\"url\": \"http://tips.test\",\n}\n],\n";
    let old = "\"url\": \"https://usual.test/a\",\n";
    assert_eq!(collect_titles("composer.lock", old, funding), [""; 0]);
    let new = "\"url\": \"https://tips.test/a\",";
    assert_eq!(collect_titles("composer.lock", &format!("{old}{funding}"), new).len(), 1);
    assert_eq!(
        collect_titles("package-lock.json", "\"resolved\": \"https://usual.test\"", new),
        [""; 0]
    );
}

#[test]
fn a_new_host_is_reported_only_with_a_baseline() {
    let (old, new) = ("resolved \"https://usual.test/a\"", "resolved \"https://other.test/a\"");
    assert_eq!(collect_severities("yarn.lock", new), []);
    assert_eq!(
        run_checks(&build_diff("yarn.lock", 50, [format!(" {old}"), format!("+{new}")]), None),
        []
    );
    assert_eq!(
        run_checks(&build_diff("yarn.lock", 50, [format!("-{old}"), format!("+{new}")]), None)
            .len(),
        1
    );
    assert_eq!(
        collect_titles("pnpm-lock.yaml", "packages:", "tarball: https://other.test/a").len(),
        1
    );
}
