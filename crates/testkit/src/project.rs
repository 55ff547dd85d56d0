//! Access to the project's own files, for tests that verify the documentation.

use std::fs;
use std::path::PathBuf;

pub fn resolve_project_path(file: &str) -> PathBuf {
    PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).join(file)
}

#[track_caller]
pub fn read_project_file(file: &str) -> String {
    match fs::read_to_string(resolve_project_path(file)) {
        Ok(text) => text.replace("\r\n", "\n"),
        Err(error) => panic!("cannot read {file}: {error}"),
    }
}

/// For a generated file. With `UPDATE_DOCS` set, it is written first.
#[track_caller]
pub fn assert_up_to_date(file: &str, expected: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(resolve_project_path(file), expected).unwrap();
    }
    assert!(
        read_project_file(file) == expected,
        "{file} is stale: run this test with UPDATE_DOCS=1"
    );
}
