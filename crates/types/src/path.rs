//! Parts of a repository-relative path, whose separator is always `/`.

pub fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn get_directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// The ancestor directories of `path`, nearest first, each ending in `/`; the root is empty.
pub fn iter_ancestor_directories(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""])
}

/// The file's name up to its first dot.
pub fn get_stem(path: &str) -> &str {
    let name = get_file_name(path).trim_start_matches('.');
    name.split('.').next().unwrap_or(name)
}

/// What follows the last dot of the file's name, in lower case.
pub fn get_extension(path: &str) -> String {
    get_file_name(path)
        .rsplit_once('.')
        .map_or_else(String::new, |(_, extension)| extension.to_ascii_lowercase())
}

const TEST_DIRECTORIES: [&str; 8] =
    ["spec", "specs", "testing", "testdata", "testsuite", "fixture", "fixtures", "e2e"];
const TEST_NAME_INFIXES: [&str; 2] = [".spec.", "_spec."];
const TEST_NAME_SUFFIXES: [&str; 4] = [".cy.js", ".cy.jsx", ".cy.ts", ".cy.tsx"];

/// Whether `path` holds a test or its data, by the naming conventions of test frameworks.
/// Examples and benchmarks are not tests.
pub fn is_test_file(path: &str) -> bool {
    let is_test_directory =
        |name: &str| TEST_DIRECTORIES.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_integration_test_class =
        get_stem(path).strip_suffix("IT").is_some_and(|rest| rest.ends_with(char::is_lowercase));
    path.split(['/', '.']).any(has_test_affix)
        || get_directory(path).split('/').any(is_test_directory)
        || TEST_NAME_INFIXES.iter().any(|infix| get_file_name(path).contains(infix))
        || TEST_NAME_SUFFIXES.iter().any(|suffix| path.ends_with(suffix))
        || get_stem(path) == "conftest"
        || is_integration_test_class
}

/// Whether the first or last word of `name` is `test` or `tests`, in snake, kebab or camel case.
fn has_test_affix(name: &str) -> bool {
    let mut words = name.split(['_', '-']).filter(|word| !word.is_empty());
    let mut outer_words = [words.next(), words.next_back()].into_iter().flatten();
    outer_words.any(|word| word.eq_ignore_ascii_case("test") || word.eq_ignore_ascii_case("tests"))
        || ["Test", "Tests", "TestCase"].iter().any(|suffix| name.ends_with(suffix))
        || name.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

#[cfg(test)]
mod tests {
    use super::is_test_file;

    #[test]
    fn test_framework_conventions_are_recognized() {
        let paths = "tests/a.py pkg/test_a.py a_test.go conftest.py src/__tests__/a.js a.test.ts \
            a.spec.ts a_spec.rb a.cy.ts src/tests.rs CartTest.java CartIT.java TestCart.java \
            Shop.Tests/Cart.cs src/androidTest/A.kt integration-tests/a.py testdata/id E2E/a.ts";
        for path in paths.split(' ') {
            assert!(is_test_file(path), "{path}");
        }
    }

    #[test]
    fn similar_names_are_not_test_files() {
        let paths = "latest.py contest/a.py src/attestation.py Testament.java AUDIT.java it_IT.json \
            api/spec.go package.spec ab_testing.py run_test_suite.py examples/a.py messages.cy.json";
        for path in paths.split(' ') {
            assert!(!is_test_file(path), "{path}");
        }
    }
}
