//! Takes jobs from Gitea Actions as a runner does, so that their events and tokens are real.
//!
//! It runs no steps: a test gets the environment that a runner would give them.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::server::{SERVER, build_json_request};
use super::{ADMIN, RealGitea, expect_string, generate_unique_name};
use crate::node::wait_for_value;

pub struct Runner {
    identity: Value,
    site: String,
}

pub struct Job {
    pub variables: Vec<(String, String)>,
    /// The secrets that Gitea passes to this job, including its `GITEA_TOKEN`.
    pub secrets: Value,
    /// An empty directory.
    pub workspace: PathBuf,
    _directory: TempDir,
}

impl RealGitea {
    /// A runner with the label `ubuntu-latest`, for this repository alone.
    pub fn add_runner(&self) -> Runner {
        let token = self.call_api(ADMIN, "POST", "actions/runners/registration-token", Value::Null);
        let fields = json!({"name": generate_unique_name("runner"), "token": token["token"], "labels": ["ubuntu-latest"]});
        let unregistered = Runner { identity: Value::Null, site: self.0.proxy.url.clone() };
        Runner {
            identity: unregistered.call_rpc("Register", &fields)["runner"].take(),
            ..unregistered
        }
    }
}

impl Runner {
    /// Waits for the oldest unassigned job, and asserts that `event` triggered it.
    #[track_caller]
    pub fn wait_for_job(&self, event: &str) -> Job {
        let task =
            wait_for_value("a job", || self.call_rpc("FetchTask", &json!({})).get("task").cloned());
        let (context, directory) = (&task["context"], TempDir::new().unwrap());
        let (workspace, event_file) =
            (directory.path().join("work"), directory.path().join("event.json"));
        fs::create_dir(&workspace).unwrap();
        fs::write(&event_file, context["event"].to_string()).unwrap();
        let mut variables = vec![
            ("CI".to_owned(), "true".to_owned()),
            ("GITEA_ACTIONS".to_owned(), "true".to_owned()),
            ("GITHUB_ACTIONS".to_owned(), "true".to_owned()),
            ("GITHUB_API_URL".to_owned(), format!("{}/api/v1", self.site)),
            ("GITHUB_EVENT_PATH".to_owned(), event_file.display().to_string()),
            ("GITHUB_SERVER_URL".to_owned(), self.site.clone()),
        ];
        for name in ["event_name", "repository", "run_id", "run_number", "sha"] {
            variables
                .push((format!("GITHUB_{}", name.to_uppercase()), expect_string(&context[name])));
        }
        assert_eq!(context["event_name"], event);
        Job { variables, secrets: task["secrets"].clone(), workspace, _directory: directory }
    }

    fn call_rpc(&self, method: &str, fields: &Value) -> Value {
        let path = format!("/api/actions/runner.v1.RunnerService/{method}");
        let own = |field: &str| self.identity[field].as_str().unwrap_or_default().to_owned();
        let request = build_json_request("POST", &path, fields)
            .header("x-runner-uuid", own("uuid"))
            .header("x-runner-token", own("token"));
        let answer = SERVER.send_request(&request);
        assert_eq!(answer.status, 200, "{}", String::from_utf8_lossy(&answer.body));
        serde_json::from_slice(&answer.body).unwrap()
    }
}
