//! Backward compatibility with earlier versions' data and interfaces. See README.md.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod database;
mod environment;
mod generate;
mod interface;
mod markers;
mod pulls;
mod report;
mod settings;

use std::fs;
use std::path::PathBuf;

use firstpass_testkit::sandbox::Sandbox;
use serde::de::DeserializeOwned;
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_firstpass");
const FIXTURES: &str = "tests/compatibility/fixtures";

/// One version's fixtures.
#[derive(Debug)]
struct VersionFixtures(PathBuf);

impl VersionFixtures {
    fn list_all() -> Vec<Self> {
        let directories = fs::read_dir(FIXTURES).unwrap().map(|entry| Self(entry.unwrap().path()));
        let versions: Vec<_> = directories.collect();
        assert!(!versions.is_empty());
        versions
    }

    fn read_bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap_or_else(|error| panic!("{self:?}, {name}: {error}"))
    }

    fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read_bytes(name)).unwrap()
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> T {
        serde_json::from_slice(&self.read_bytes(name)).unwrap()
    }
}

fn create_user() -> Sandbox {
    Sandbox::new(BINARY)
}

/// Objects in `actual` may have more fields than in `expected`; nothing else may differ.
#[track_caller]
fn assert_backward_compatible(actual: &Value, expected: &Value, json_path: &str) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            for (name, expected) in expected {
                let Some(actual) = actual.get(name) else { panic!("{json_path}/{name} is gone") };
                assert_backward_compatible(actual, expected, &format!("{json_path}/{name}"));
            }
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                assert_backward_compatible(actual, expected, &format!("{json_path}/{index}"));
            }
        }
        _ => assert_eq!(actual, expected, "{json_path}"),
    }
}
