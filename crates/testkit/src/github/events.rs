//! The events that user actions emit, and the CI jobs that they trigger.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::auth::Token;
use super::payloads::merge_objects;
use super::state::State;
use super::{FakeGitHub, REPOSITORY};

/// A webhook's name and body, which are also a job's event.
#[derive(Clone, Debug)]
pub struct Event {
    pub name: String,
    pub payload: Value,
}

/// The environment of one CI job.
#[derive(Clone, Debug)]
pub struct Job {
    /// With a `GITHUB_TOKEN`, which is read-only where GitHub would make it so.
    pub variables: Vec<(String, String)>,
    /// The empty directory that the job starts in.
    pub workspace: PathBuf,
    directory: PathBuf,
}

impl Event {
    /// The same event for a workflow that runs from the base, with secrets: `pull_request_target`.
    #[must_use]
    pub fn into_privileged(self) -> Self {
        assert_eq!(self.name, "pull_request");
        Self { name: "pull_request_target".to_owned(), ..self }
    }
}

impl Job {
    pub fn get_variable(&self, name: &str) -> Option<String> {
        self.variables.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone())
    }

    /// What was appended to the job summary.
    pub fn read_summary(&self) -> String {
        fs::read_to_string(self.directory.join("summary")).unwrap()
    }

    /// What was appended to the step's outputs.
    pub fn read_outputs(&self) -> String {
        fs::read_to_string(self.directory.join("outputs")).unwrap()
    }
}

impl FakeGitHub {
    /// The event of the most recent user action.
    pub fn get_last_event(&self) -> Event {
        self.shared.lock_state().last_event.clone().expect("nothing has happened yet")
    }

    /// A `workflow_dispatch` event with `inputs`.
    pub fn create_manual_event(&self, inputs: &[(&str, &str)]) -> Event {
        let inputs = (!inputs.is_empty()).then(|| inputs.iter().copied().collect::<Value>());
        let workflow = ".github/workflows/firstpass.yml";
        let fields = json!({"inputs": inputs, "ref": "refs/heads/trunk", "workflow": workflow});
        self.shared.lock_state().emit_event("workflow_dispatch", "maintainer", fields);
        self.get_last_event()
    }

    /// Its payload names no repository.
    pub fn create_scheduled_event(&self) -> Event {
        Event { name: "schedule".to_owned(), payload: json!({"schedule": "0 3 * * 1"}) }
    }

    pub fn create_job(&self, event: &Event) -> Job {
        let mut state = self.shared.lock_state();
        let (run, _) = state.advance_clock();
        let directory = self.shared.directory.path().join(format!("job-{run}"));
        let workspace = directory.join("workspace");
        fs::create_dir_all(&workspace).unwrap();
        let file = |name: &str, text: &str| {
            fs::write(directory.join(name), text).unwrap();
            directory.join(name).display().to_string()
        };
        let is_restricted = event.payload["pull_request"]["head"]["repo"]["fork"] == true
            && event.name != "pull_request_target";
        let kind = if is_restricted { Token::ReadOnlyJob } else { Token::Job };
        let variables = [
            ("CI", "true".to_owned()),
            ("GITHUB_ACTIONS", "true".to_owned()),
            ("GITHUB_API_URL", state.get_api_url()),
            ("GITHUB_EVENT_NAME", event.name.clone()),
            ("GITHUB_EVENT_PATH", file("event.json", &event.payload.to_string())),
            ("GITHUB_GRAPHQL_URL", format!("{}/api/graphql", state.site)),
            ("GITHUB_OUTPUT", file("outputs", "")),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_RUN_ID", run.to_string()),
            ("GITHUB_SERVER_URL", state.site.clone()),
            // On GitHub it is the base tip or a test merge commit, never a pull request's head.
            ("GITHUB_SHA", state.git.get_tip("trunk").unwrap()),
            ("GITHUB_STEP_SUMMARY", file("summary", "")),
            ("GITHUB_TOKEN", state.issue_token(kind, kind.get_default_scopes())),
            ("GITHUB_WORKSPACE", workspace.display().to_string()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value)).into();
        Job { variables, workspace, directory }
    }
}

impl State {
    pub fn emit_event(&mut self, name: &str, sender: &str, fields: Value) {
        let common = json!({"repository": self.render_repository("acme"), "sender": self.render_user(sender)});
        let payload = merge_objects(common, fields);
        self.record_exchange(|| json!({"event": name, "payload": payload}));
        let event = Event { name: name.to_owned(), payload };
        self.unsent_events.push(event.clone());
        self.last_event = Some(event);
    }

    /// An event that carries the pull request.
    pub fn emit_pull_event(&mut self, index: usize, name: &str, sender: &str, mut fields: Value) {
        self.pulls[index].updated_at = self.advance_clock().1;
        fields["repository"] = self.render_named_repository(&self.pulls[index].repository);
        fields["pull_request"] = self.render_pull(index);
        if name == "pull_request" {
            fields["number"] = self.pulls[index].number.into();
        }
        self.emit_event(name, sender, fields);
    }

    pub fn emit_comment(&mut self, index: usize, sender: &str, id: u64, mut fields: Value) {
        let comment = self.pulls[index].comment_mut(id).unwrap().clone();
        fields["comment"] = self.render_comment(&self.pulls[index], &comment);
        if comment.review.is_some() {
            self.emit_pull_event(index, "pull_request_review_comment", sender, fields);
        } else {
            fields["repository"] = self.render_named_repository(&self.pulls[index].repository);
            fields["issue"] = self.render_issue(self.pulls[index].number).unwrap();
            self.emit_event("issue_comment", sender, fields);
        }
    }
}
