//! A model that derives its responses from the prompt, so that a wrong prompt fails the test.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::model::{FakeModel, FakeResponse, RecordedRequest};
use crate::shop::{DEFECTS, Defect};

pub const VALID_REBUTTAL: &str = "The API layer rejects empty carts before this is called.";
/// A line that fixes the division by zero, wherever it appears.
pub const GUARD: &str = "    require_items(cart)";
pub const ANSWER: &str = "Prices are whole cents.";

#[derive(Default)]
pub struct Script {
    /// Requests with this role, or the review of this path, fail.
    pub fails_on: Option<&'static str>,
    /// Fields that override those of each finding that the reviewer reports.
    pub finding_overrides: Value,
    /// Reported whatever the prompt shows.
    pub extra_findings: Vec<Value>,
    pub before_review: Option<Box<dyn FnOnce() + Send>>,
}

pub fn start_scripted_model(script: &Arc<Mutex<Script>>) -> FakeModel {
    let script = Arc::clone(script);
    FakeModel::start(move |request| {
        let hook = script.lock().unwrap().before_review.take();
        hook.into_iter().for_each(|hook| hook());
        answer_from_script(request, &script.lock().unwrap())
    })
}

pub fn answer_from_script(request: &RecordedRequest, script: &Script) -> FakeResponse {
    match script.fails_on {
        Some(role) if role == request.role => {
            return FakeResponse::from_status(401, "Incorrect API key");
        }
        Some(path) if request.role == "reviewer" && parse_files_to_review(request)[0].0 == path => {
            return FakeResponse::from_status(400, "The request is refused");
        }
        _ => {}
    }
    FakeResponse::from_json(match request.role.as_str() {
        "reviewer" => build_review(request, script),
        "verifier" => build_verdicts(request, "\n## Claim ", verify_claim),
        "closer" => {
            build_verdicts(request, "\n## Finding ", |finding| decide_closure(request, finding))
        }
        "answerer" => json!({"answer": ANSWER}),
        _ => json!({"summary": "Adds many modules."}),
    })
}

/// The paths that a reviewer's prompt asks about, each with its listing.
pub fn parse_files_to_review(request: &RecordedRequest) -> Vec<(&str, &str)> {
    let (_, code) = request.user.split_once("\n# Files to review\n").unwrap();
    let sections = code.split("\n# ").next().unwrap().split("\n## ").skip(1);
    sections.map(|section| section.split_once(" (").unwrap()).collect()
}

pub fn build_defect_finding(defect: &Defect, path: &str, line: u32) -> Value {
    json!({
        "path": path, "start_line": line, "end_line": line, "quote": defect.line.trim(),
        "severity": defect.severity, "category": defect.category, "title": defect.title,
        "explanation": defect.explanation, "fix": defect.fix, "suggestion": defect.suggestion,
    })
}

fn build_review(request: &RecordedRequest, script: &Script) -> Value {
    let mut findings = script.extra_findings.clone();
    for (path, listing) in parse_files_to_review(request) {
        for (number, code) in listing.lines().filter_map(|line| line.split_once(" +")) {
            let Some(defect) = DEFECTS.iter().find(|defect| defect.line == code) else { continue };
            let mut found = build_defect_finding(defect, path, number.parse().unwrap());
            found
                .as_object_mut()
                .unwrap()
                .extend(script.finding_overrides.as_object().cloned().unwrap_or_default());
            findings.push(found);
        }
    }
    json!({"summary": "Adds helpers for prices and stock.", "findings": findings})
}

fn build_verdicts(
    request: &RecordedRequest,
    heading: &str,
    judge: impl Fn(&str) -> (&'static str, &'static str),
) -> Value {
    let verdict = |(text, id): (&str, u32)| {
        let (verdict, reason) = judge(text);
        json!({"id": id, "verdict": verdict, "reason": reason, "duplicate_of": null})
    };
    json!({"verdicts": Value::from_iter(request.user.split(heading).skip(1).zip(1..).map(verdict))})
}

fn verify_claim(claim: &str) -> (&'static str, &'static str) {
    if claim.contains("Perhaps") {
        ("uncertain", "The caller is not here.")
    } else {
        ("confirmed", "Traced.")
    }
}

fn decide_closure(request: &RecordedRequest, finding: &str) -> (&'static str, &'static str) {
    let code = finding.split_once("raised:\n> ").unwrap().1.lines().next().unwrap();
    let is_shown = |code: &str| {
        ["+", " "].iter().any(|sign| request.user.contains(&format!(" {sign}{code}\n")))
    };
    if finding.contains(VALID_REBUTTAL) {
        ("withdrawn", "An empty cart cannot reach this function.")
    } else if is_shown(code) && !(code.contains("total /") && is_shown(GUARD)) {
        ("open", "Nothing in the code prevents it.")
    } else {
        ("resolved", "It is handled now.")
    }
}
