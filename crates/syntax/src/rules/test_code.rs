//! Distinguishes production code from tests and examples.

use firstpass_types::path::{get_directory, get_stem, is_test_file};

const EXAMPLE_DIRECTORY_WORDS: &str =
    "mock mocks example examples sample samples demo demos bench benches benchmark benchmarks";

/// Tests, mocks, examples and benchmarks do on purpose what would be a defect elsewhere.
pub(super) fn is_test_or_example(path: &str) -> bool {
    // `com/example/` is a Java package, not a directory of examples.
    let directory = get_directory(path).replace("com/example", "").replace("org/example", "");
    let is_example_word =
        |word: &str| EXAMPLE_DIRECTORY_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    is_test_file(path)
        || directory.split(['/', '_', '-', '.']).any(is_example_word)
        || path.contains(".stories.")
        || get_stem(path).ends_with("Benchmark")
}
