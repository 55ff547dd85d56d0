//! `firstpass scan` through the real binary.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod reporting;
mod resuming;

use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::Sandbox;
use serde_json::{Value, json};

/// In descending order of risk.
const FILES: [&str; 3] = ["src/login.py", "src/cart.py", "tests/test_cart.py"];

fn create_sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
}

/// Each file has one defect, on line 2.
fn create_repo() -> Repo {
    let repo = Repo::new();
    for (number, path) in FILES.iter().enumerate() {
        repo.write_file(path, format!("first{number} = 1\nbroken{number} = first{number} / 0\n"));
    }
    repo.write_file("README.md", "A shop.\n");
    repo.create_commit("Start");
    repo
}

/// The files under review in a request, each with its defective line, if any.
fn list_requested_files(seen: &RecordedRequest) -> Vec<(String, Option<String>)> {
    let sections = seen.user.split("\n## ").skip(1).filter(|_| seen.role == "reviewer");
    let file = |section: &str| {
        let path = section.lines().next()?.strip_suffix(" (new)")?;
        let line = section.lines().find_map(|line| line.split_once(" +broken"));
        Some((path.to_owned(), line.map(|(_, rest)| format!("broken{rest}"))))
    };
    sections.filter_map(file).collect()
}

fn build_finding(path: &str, quote: &str) -> Value {
    json!({
        "path": path, "quote": quote, "severity": "warning", "category": "logic",
        "title": "Divides by zero", "explanation": "It always raises.", "fix": "Divide by more.",
    })
}

fn answer_request(seen: &RecordedRequest) -> FakeResponse {
    if seen.role == "verifier" {
        let verdict = |id| json!({ "id": id, "verdict": "confirmed", "reason": "It does." });
        return FakeResponse::from_json(
            json!({ "verdicts": (1..=20).map(verdict).collect::<Vec<_>>() }),
        );
    }
    let findings = list_requested_files(seen)
        .into_iter()
        .filter_map(|(path, line)| Some(build_finding(&path, &line?)));
    FakeResponse::from_json(
        json!({ "summary": "Files.", "findings": findings.collect::<Vec<_>>() }),
    )
}

/// The JSON report, and the files that the model was asked about in this run.
#[track_caller]
fn run_scan(
    sandbox: &Sandbox,
    repo: &Repo,
    model: &FakeModel,
    args: &[&str],
) -> (Value, Vec<String>) {
    let before = model.list_requests().len();
    let outcome = sandbox.run_command(repo.path(), &[&["scan", "--format", "json"], args].concat());
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    let asked = model.list_requests()[before..]
        .iter()
        .flat_map(list_requested_files)
        .map(|it| it.0)
        .collect();
    (outcome.parse_json(), asked)
}

fn list_locations(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|it| format!("{}:{}", it["path"].as_str().unwrap(), it["start_line"])).collect()
}

fn find_file_entry<'a>(report: &'a Value, path: &str) -> &'a Value {
    report["files"].as_array().unwrap().iter().find(|file| file["path"] == path).unwrap()
}
