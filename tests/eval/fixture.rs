//! A repository with two cases, and a deterministic scripted model.

use std::path::Path;

use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Fixture {
    pub repo: Repo,
    pub dir: TempDir,
    pub sandbox: Sandbox,
    pub cases: Vec<Value>,
}

impl Fixture {
    /// `guilty` adds 80 lines with five labels; `innocent` is clean.
    pub fn new() -> Self {
        let mut fixture = Self::empty();
        let repo = &fixture.repo;
        let first = repo.create_commit("Start");
        repo.write_file("steps.py", generate_numbered_lines("step", 1..=80));
        let second = repo.create_commit("Add the steps");
        repo.write_file("calm.py", generate_numbered_lines("calm", 1..=5));
        let third = repo.create_commit("Add more");
        repo.write_file("later.py", "step_10 = 'HINDSIGHT'\n");
        repo.create_commit("HINDSIGHT mends the steps");
        let mut labels = [10, 20, 30, 40, 50].map(|line| build_label("steps.py", "new", line));
        (labels[1]["category"], labels[1]["context"]) = (json!("security"), json!("repo"));
        fixture.add_case("guilty", &first, &second, &labels);
        fixture.add_case("innocent", &second, &third, &[]);
        fixture
    }

    pub fn empty() -> Self {
        let (repo, dir) = (Repo::new(), TempDir::new().unwrap());
        std::fs::create_dir_all(dir.path().join("clones/team")).unwrap();
        std::os::unix::fs::symlink(repo.path(), dir.path().join("clones/team/app")).unwrap();
        Self { repo, dir, sandbox: create_sandbox(), cases: Vec::new() }
    }

    pub fn add_case(&mut self, id: &str, base: &str, head: &str, labels: &[Value]) {
        let source = if labels.is_empty() { "clean" } else { "regression" };
        self.cases.push(json!({
            "id": id, "source": source, "repo": "team/app", "language": "Python", "base": base,
            "head": head, "title": "The case's title", "fix": "HINDSIGHT", "expected": labels,
        }));
    }

    pub fn with_model(self, model: &FakeModel) -> Self {
        Self { sandbox: self.sandbox.model(model.get_url()), ..self }
    }

    pub fn write_file(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn read_json(&self, path: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.dir.path().join(path)).unwrap()).unwrap()
    }

    pub fn run_command(&self, args: &[&str]) -> ProcessOutput {
        self.write_file(
            "cases.jsonl",
            self.cases.iter().map(|it| it.to_string() + "\n").collect::<String>(),
        );
        self.sandbox.run_command(self.dir.path(), &[&["eval"], args].concat())
    }

    pub fn run_eval(&self, args: &[&str]) -> ProcessOutput {
        self.run_command(&[&["cases.jsonl", "--clones", "clones"], args].concat())
    }

    #[track_caller]
    pub fn get_metrics(&self, args: &[&str], code: i32) -> Value {
        let outcome = self.run_eval(&[&["--format", "json"], args].concat());
        assert_eq!(outcome.code, code, "{outcome:#?}");
        outcome.parse_json()
    }
}

pub fn create_sandbox() -> Sandbox {
    Sandbox::new(Path::new(env!("CARGO_BIN_EXE_firstpass")))
}

pub fn generate_numbered_lines(name: &str, lines: impl Iterator<Item = u32>) -> String {
    lines.map(|line| format!("{name}_{line} = run({line})\n")).collect()
}

pub fn build_label(path: &str, side: &str, line: u32) -> Value {
    json!({
        "path": path, "side": side, "start_line": line, "end_line": line, "category": "logic",
        "context": "diff", "description": format!("LABELLED fault-{line}"),
    })
}

pub fn build_finding(path: &str, quote: &str, title: &str, severity: &str) -> Value {
    json!({
        "path": path, "quote": quote, "severity": severity, "category": "logic",
        "confidence": "high", "title": title, "explanation": "It breaks.", "fix": "Mend it.",
    })
}

/// Four findings are shown: at lines 10 and 50 (labelled lines), at 70, and one on the clean case.
/// Only those at 10 and 70 match a label semantically.
pub fn answer_request(seen: &RecordedRequest) -> FakeResponse {
    let at = |line: u32, title: &str, severity: &str| {
        build_finding("steps.py", &format!("step_{line} = run({line})"), title, severity)
    };
    match seen.role.as_str() {
        "reviewer" if seen.user.contains("+calm_1") => FakeResponse::from_json(json!({
            "findings": [build_finding("calm.py", "calm_2 = run(2)", "Noise", "warning")]
        })),
        "reviewer" => FakeResponse::from_json(json!({ "findings": [
            at(10, "Has fault-10", "warning"),
            at(20, "DOUBTED fault-20", "warning"),
            at(30, "Has fault-30", "suggestion"),
            build_finding("steps.py", "no such code()", "Has fault-40", "warning"),
            at(52, "Something else", "warning"),
            at(60, "DOUBTED nonsense", "warning"),
            at(70, "Causes fault-50", "blocker"),
        ]})),
        "verifier" => answer_verifier_request(seen),
        _ => answer_judge_request(seen),
    }
}

fn answer_verifier_request(seen: &RecordedRequest) -> FakeResponse {
    let titles = ["Has fault", "DOUBTED", "Something else", "Causes fault", "Noise", "Gone"];
    let claims = seen.user.lines().filter(|line| titles.iter().any(|title| line.contains(title)));
    let verdicts = claims.zip(1..).map(|(line, id)| {
        let verdict = if line.contains("DOUBTED") { "refuted" } else { "confirmed" };
        json!({ "id": id, "verdict": verdict, "reason": "Read it.", "evidence": [] })
    });
    FakeResponse::from_json(json!({ "verdicts": verdicts.collect::<Vec<_>>() }))
}

/// Matches the texts that name the same `fault-N`.
fn answer_judge_request(seen: &RecordedRequest) -> FakeResponse {
    let faults = |kind: &str| -> Vec<Option<&str>> {
        let entries = seen.user.split("\n\n").filter(|entry| entry.starts_with(kind));
        entries.map(|it| it.split_whitespace().find(|word| word.starts_with("fault-"))).collect()
    };
    let labels = faults("Label");
    let findings = faults("Finding").into_iter().zip(1..).map(|(fault, id)| {
        let same = labels.iter().zip(1..).filter(|(label, _)| **label == fault).map(|it| it.1);
        json!({ "id": id, "reason": "Compared.", "labels": same.collect::<Vec<u32>>() })
    });
    FakeResponse::from_json(json!({ "findings": findings.collect::<Vec<_>>() }))
}

/// `[labels found, labels, findings matched, findings]`
pub fn get_counts(tally: &Value) -> [u64; 4] {
    ["labels_found", "labels", "findings_matched", "findings"]
        .map(|key| tally[key].as_u64().unwrap())
}

/// Collapses whitespace before comparing.
#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains(part), "expected {part:?} in:\n{text}");
}
