//! A repository with a change, a scripted model, and a sandbox configured to use it.

use std::fmt::Write as _;
use std::path::Path;

use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_firstpass");
pub const CART_BEFORE: &str = "def summarise(items):\n    total = sum(items)\n    return total\n";
pub const CART: &str = "def summarise(items):\n    total = sum(items)\n    mean = total / len(items)\n    return total, mean\n";
pub const DIVISION: &str = "    mean = total / len(items)";
pub const TITLE: &str = "An empty cart divides by zero";

pub struct Fixture {
    pub repo: Repo,
    pub model: FakeModel,
    pub user: Sandbox,
}

impl Fixture {
    pub fn new(
        repo: Repo,
        script: impl Fn(&RecordedRequest) -> FakeResponse + Send + Sync + 'static,
    ) -> Self {
        let model = FakeModel::start(script);
        Self { repo, user: Sandbox::new(BINARY).model(model.get_url()), model }
    }

    /// The reviewer makes these claims and the verifier confirms them.
    pub fn with_claims(repo: Repo, claims: Vec<Value>) -> Self {
        Self::new(repo, move |seen| answer_request(seen, &claims))
    }

    /// The reviewer makes these claims and the verifier gives these verdicts.
    pub fn with_verdicts(repo: Repo, claims: Vec<Value>, verdicts: Value) -> Self {
        Self::new(repo, move |seen| match seen.role.as_str() {
            "verifier" => FakeResponse::from_json(json!({"verdicts": verdicts})),
            _ => answer_request(seen, &claims),
        })
    }

    pub fn without_findings(repo: Repo) -> Self {
        Self::with_claims(repo, Vec::new())
    }

    /// Replaces the operator's settings.
    pub fn with_config(self, toml: &str) -> Self {
        Self { user: self.user.config(toml), ..self }
    }

    pub fn with_env(self, name: &str, value: &str) -> Self {
        Self { user: self.user.env(name, value), ..self }
    }

    pub fn run_review(&self, arguments: &[&str]) -> ProcessOutput {
        self.user.run_command(self.repo.path(), &[&["review"], arguments].concat())
    }

    /// The JSON report of a run that must exit with `status`.
    #[track_caller]
    pub fn get_report_with_status(&self, status: i32, arguments: &[&str]) -> Value {
        let outcome = self.run_review(&[&["--format", "json"], arguments].concat());
        assert_eq!(outcome.code, status, "{outcome:#?}");
        outcome.parse_json()
    }

    #[track_caller]
    pub fn get_report(&self) -> Value {
        self.get_report_with_status(0, &[])
    }

    pub fn list_requests(&self, role: &str) -> Vec<RecordedRequest> {
        self.model.list_requests().into_iter().filter(|seen| seen.role == role).collect()
    }

    /// All the text of all requests so far.
    pub fn get_sent_text(&self) -> String {
        self.model.list_requests().iter().flat_map(|seen| [seen.prompt.as_str(), "\n"]).collect()
    }
}

/// `before` is committed on `trunk`, and `after` on top of it on the branch `feature`.
pub fn create_change(before: &[(&str, &str)], after: &[(&str, &str)]) -> Repo {
    let repo = Repo::new();
    before.iter().for_each(|(path, text)| repo.write_file(path, text));
    repo.create_commit("Start");
    repo.create_branch("feature");
    after.iter().for_each(|(path, text)| repo.write_file(path, text));
    repo.create_commit("Show the mean price\n\nBuyers asked for it.");
    repo
}

pub fn create_cart_repo() -> Repo {
    create_change(&[("cart.py", CART_BEFORE)], &[("cart.py", CART)])
}

/// Adds `part0.py` and so on, each with the lines from `generate_step_lines` for its name.
pub fn create_multi_file_repo(files: usize, lines: usize) -> Repo {
    let repo = create_change(&[], &[]);
    for name in (0..files).map(|index| format!("part{index}")) {
        repo.write_file(&format!("{name}.py"), generate_step_lines(&name, lines));
    }
    repo
}

pub fn generate_step_lines(name: &str, lines: usize) -> String {
    (0..lines).fold(String::new(), |mut text, line| {
        writeln!(text, "{name}_step_{line} = {line}").unwrap();
        text
    })
}

/// The valid claim about `CART`, with `fields` overridden.
pub fn build_claim(fields: Value) -> Value {
    let mut claim = json!({
        "path": "cart.py", "start_line": 3, "end_line": 3, "quote": DIVISION,
        "severity": "warning", "category": "logic", "title": TITLE,
        "explanation": "With no items, the length is 0.", "fix": "Use 0 for an empty cart.",
    });
    claim.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    claim
}

pub fn build_division_claims() -> Vec<Value> {
    vec![build_claim(json!({}))]
}

/// The default valid response for each role.
pub fn answer_request(seen: &RecordedRequest, claims: &[Value]) -> FakeResponse {
    let confirm = |id| json!({"id": id, "verdict": "confirmed", "reason": "Nothing prevents it."});
    FakeResponse::from_json(match seen.role.as_str() {
        "reviewer" => json!({"summary": "One unit's work.", "findings": claims}),
        "verifier" => json!({"verdicts": Vec::from_iter((1..=20).map(confirm))}),
        "summarizer" => json!({"summary": "The whole change."}),
        other => panic!("no role is called {other:?}"),
    })
}

/// One field of each entry of a list, as text.
#[track_caller]
pub fn collect_field(list: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list.as_array().unwrap().iter().map(|entry| text(&entry[field])).collect()
}

/// Each finding as `path:first-last`.
pub fn list_locations(report: &Value) -> Vec<String> {
    let location = |it: &Value| {
        format!("{}:{}-{}", it["path"].as_str().unwrap(), it["start_line"], it["end_line"])
    };
    report["findings"].as_array().unwrap().iter().map(location).collect()
}

/// A file's entry in a report or a plan.
#[track_caller]
pub fn find_file_entry<'a>(report: &'a Value, path: &str) -> &'a Value {
    let found = report["files"].as_array().unwrap().iter().find(|file| file["path"] == path);
    found.unwrap_or_else(|| panic!("no {path} in {report:#}"))
}

/// The contents of all files under `directory`.
pub fn read_stored_files(directory: &Path) -> Vec<String> {
    let paths =
        std::fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path());
    let texts = |path: std::path::PathBuf| {
        if path.is_dir() {
            read_stored_files(&path)
        } else {
            vec![std::fs::read_to_string(path).unwrap()]
        }
    };
    paths.flat_map(texts).collect()
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_not_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

pub const NONE: [&str; 0] = [];

#[track_caller]
pub fn assert_each_line_sent_once(requests: &[RecordedRequest], name: &str, lines: usize) {
    let rows = requests.iter().flat_map(|seen| seen.user.lines());
    let start = format!(" +{name}_step_");
    let mut numbers: Vec<usize> =
        rows.filter_map(|row| row.split_once(&start)?.0.parse().ok()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=lines));
}

pub fn build_context_overflow_error() -> FakeResponse {
    let error = json!({"code": "context_length_exceeded", "message": "The prompt is too long."});
    FakeResponse::from_status(400, json!({"error": error}))
}
