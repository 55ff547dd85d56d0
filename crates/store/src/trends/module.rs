//! Which part of a repository a file belongs to.

/// Generic directory names, which do not identify a module.
const GENERIC_DIRECTORIES: &[&str] = &[
    "app", "apps", "cmd", "crates", "include", "internal", "java", "kotlin", "lib", "libs", "main",
    "modules", "packages", "pkg", "scala", "source", "sources", "src",
];
/// These begin a Java package, whose next directory is only the organisation's name.
const DOMAINS: &[&str] = &["com", "io", "net", "org"];
const MODULE_DEPTH: usize = 2;
/// The name goes into an index.
const MAX_MODULE_CHARS: usize = 200;

/// `path` up to its second significant directory. A file in no such directory is its own module.
pub(crate) fn derive_module(path: &str) -> String {
    let parts: Vec<&str> = path.split('/').collect();
    let directories = &parts[..parts.len() - 1];
    let is_among = |index: usize, names: &[&str]| {
        names.iter().any(|name| directories[index].eq_ignore_ascii_case(name))
    };
    let is_domain = |index: usize| {
        index > 0 && is_among(index - 1, &["java", "kotlin", "scala"]) && is_among(index, DOMAINS)
    };
    let is_significant = |&index: &usize| {
        !(is_among(index, GENERIC_DIRECTORIES)
            || is_domain(index)
            || index > 0 && is_domain(index - 1))
    };
    let last = (0..directories.len()).filter(is_significant).take(MODULE_DEPTH).last();
    let module = last.map_or(path.to_owned(), |last| directories[..=last].join("/"));
    module.chars().take(MAX_MODULE_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::derive_module;

    #[test]
    fn a_module_ends_at_the_second_significant_directory() {
        for (path, module) in [
            ("cart.py", "cart.py"),
            ("src/main.rs", "src/main.rs"),
            ("billing/tax.py", "billing"),
            ("src/billing/stripe/hooks/refund.ts", "src/billing/stripe"),
            ("crates/store/src/lib.rs", "crates/store"),
            ("crates/store/src/board/card.rs", "crates/store/src/board"),
            ("src/main/java/com/acme/shop/cart/web/A.java", "src/main/java/com/acme/shop/cart"),
            ("src/net/http/client.go", "src/net/http"),
            ("", ""),
        ] {
            assert_eq!(derive_module(path), module);
        }
        assert_eq!(derive_module(&"é".repeat(5000)).chars().count(), 200);
    }
}
