//! A repository with settings and a change, and a model that reports the sample defects.

use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use firstpass_testkit::scripted::{build_defect_finding, parse_files_to_review};
use firstpass_testkit::shop::DEFECTS;
use serde_json::{Value, json};

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub struct Fixture {
    pub repo: Repo,
    pub model: FakeModel,
    pub user: Sandbox,
}

pub fn format_rule(name: &str, when: &str, then: &str) -> String {
    format!("[[rule]]\nname = '{name}'\nwhen = {{ {when} }}\nthen = {{ {then} }}\n")
}

impl Fixture {
    pub fn new(settings: &str, files: Files) -> Self {
        Self::with_script(settings, files, |_| None)
    }

    /// If `script` returns `None`, the model reports the sample defects and confirms them.
    pub fn with_script(
        settings: &str,
        files: Files,
        script: impl Fn(&RecordedRequest) -> Option<FakeResponse> + Send + Sync + 'static,
    ) -> Self {
        let repo = Repo::new();
        repo.write_file(".firstpass.toml", settings);
        repo.write_file("auth/check.py", "def check(user):\n    return user.is_admin\n");
        repo.write_file("CODEOWNERS", "* @maintainer\n/billing/ @author @acme/payments\n");
        repo.create_commit("Start");
        repo.create_branch("work");
        files.iter().for_each(|(path, text)| repo.write_file(path, text));
        repo.create_commit("Show the mean price");
        let model =
            FakeModel::start(move |seen| script(seen).unwrap_or_else(|| answer_by_default(seen)));
        let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass")).model(model.get_url());
        Self { repo, model, user }
    }

    pub fn with_operator_config(self, toml: &str) -> Self {
        Self { user: self.user.config(toml), ..self }
    }

    pub fn run_command(&self, arguments: &[&str]) -> ProcessOutput {
        self.user.run_command(self.repo.path(), arguments)
    }

    #[track_caller]
    pub fn run_json_command(&self, arguments: &[&str]) -> Value {
        let outcome = self.run_command(&[arguments, &["--format", "json"]].concat());
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        outcome.parse_json()
    }

    #[track_caller]
    pub fn get_report(&self) -> Value {
        self.run_json_command(&["review"])
    }

    pub fn list_requests(&self, role: &str) -> Vec<RecordedRequest> {
        self.model.list_requests().into_iter().filter(|seen| seen.role == role).collect()
    }

    /// The files sent to the reviewer, deduplicated and in order.
    pub fn list_reviewed_files(&self) -> Vec<String> {
        let requests = self.list_requests("reviewer");
        let mut paths: Vec<String> = requests
            .iter()
            .flat_map(parse_files_to_review)
            .map(|(path, _)| path.to_owned())
            .collect();
        paths.sort();
        paths.dedup();
        paths
    }

    pub fn read_settings(&self) -> String {
        std::fs::read_to_string(self.repo.path().join(".firstpass.toml")).unwrap()
    }
}

fn answer_by_default(seen: &RecordedRequest) -> FakeResponse {
    let confirm = |id| json!({"id": id, "verdict": "confirmed", "reason": "Traced."});
    FakeResponse::from_json(match seen.role.as_str() {
        "reviewer" => {
            let mut findings = Vec::new();
            for (path, listing) in parse_files_to_review(seen) {
                let shown = DEFECTS.iter().filter(|defect| listing.contains(defect.line));
                findings.extend(shown.map(|defect| build_defect_finding(defect, path, 1)));
            }
            json!({"summary": "Adds helpers.", "findings": findings})
        }
        "verifier" => json!({"verdicts": Vec::from_iter((1..=9).map(confirm))}),
        "summarizer" => json!({"summary": "Adds helpers."}),
        other => panic!("the {other} was not expected"),
    })
}

/// The entry of `list` whose `field` equals `value`.
#[track_caller]
pub fn find_entry<'a>(list: &'a Value, field: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry[field] == value);
    found.unwrap_or_else(|| panic!("no {value} in {list:#}"))
}

pub fn collect_field<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().map(|entry| entry[field].as_str().unwrap()).collect()
}
