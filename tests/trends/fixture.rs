//! A repository with one pull request, its forge, a model and a server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use firstpass_testkit::github::{FakeGitHub, FakePull, Token};
use firstpass_testkit::http::{Request, Response};
use firstpass_testkit::model::FakeModel;
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, poll_with_timeout};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use firstpass_testkit::scripted::{self, Script};
use firstpass_testkit::shop::{CART, TWO_DEFECTS};
use serde_json::{Value, json};

pub const WEBHOOK_SECRET: &str = "the-webhooks-own-words";
pub const MODEL_KEY: &str = "the-key-of-the-test-model";
pub const MARKUP: &str = "<script>alert(1)</script>";

pub struct Fixture {
    pub repo: Repo,
    pub forge: FakeGitHub,
    pub pull: FakePull,
    pub forge_token: String,
    pub model: FakeModel,
    pub script: Arc<Mutex<Script>>,
    pub node: ServerProcess,
    pub user: Sandbox,
}

impl Fixture {
    pub fn start() -> Self {
        let elsewhere = "report_repos = ['git.test/**', 'a.test/**', 'b.test/**']";
        Self::with_settings(&format!("repos = ['acme/*']\n{elsewhere}"), |user| user)
    }

    /// `toml` is appended to the `[server]` section.
    pub fn with_settings(toml: &str, adjust: impl FnOnce(Sandbox) -> Sandbox) -> Self {
        let repo = Repo::new();
        repo.write_file("cart.py", CART);
        repo.create_commit("Start the shop");
        let forge = FakeGitHub::start(&repo);
        repo.create_branch("work");
        TWO_DEFECTS.iter().for_each(|(path, text)| repo.write_file(path, text));
        repo.create_commit("Add the mean price");
        let (pull, forge_token) = (forge.open_pull(&repo), forge.create_token(Token::App));
        let script = Arc::default();
        let model = scripted::start_scripted_model(&script);
        let user = create_user(&forge, &model)
            .env("GITHUB_TOKEN", &forge_token)
            .env("GITHUB_WEBHOOK_SECRET", WEBHOOK_SECRET)
            .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
            .config(format!("[server]\npoll_secs = 0\n{toml}"));
        let user = adjust(user);
        Self {
            repo,
            forge,
            pull,
            forge_token,
            model,
            script,
            node: ServerProcess::start(&user),
            user,
        }
    }

    /// The repository's name on the board.
    pub fn get_repo_name(&self) -> String {
        format!("{}/acme/shop", self.forge.get_web_url().trim_start_matches("http://"))
    }

    /// Delivers the webhook of the most recent user action, and waits until the server is idle.
    pub fn deliver_last_event(&self) {
        let delivery = self.forge.get_last_event().to_delivery(WEBHOOK_SECRET);
        assert_eq!(delivery.send_to_address(self.node.address).unwrap().status, 202);
        self.wait_until_idle();
    }

    pub fn wait_until_idle(&self) {
        let is_idle = || (self.node.count_unfinished() == Some(0)).then_some(());
        poll_with_timeout(Duration::from_secs(90), || is_idle().and_then(|()| is_idle())).unwrap();
    }

    #[track_caller]
    pub fn get_page(&self, path: &str) -> String {
        let response = self.node.get(path);
        assert_eq!(response.status, 200, "{path}: {}", response.body);
        response.body
    }

    #[track_caller]
    pub fn wait_for_page(&self, path: &str, text: &str) -> String {
        let found = || Some(self.get_page(path)).filter(|page| page.contains(text));
        let page = poll_with_timeout(Duration::from_secs(90), found);
        page.unwrap_or_else(|| panic!("{text:?} never came to:\n{}", self.get_page(path)))
    }

    pub fn submit_form(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let encode = |text: &str| String::from_iter(text.bytes().map(|it| format!("%{it:02X}")));
        let pairs: Vec<_> = fields.iter().map(|it| format!("{}={}", it.0, encode(it.1))).collect();
        self.send_post(ADMIN_TOKEN, path, "application/x-www-form-urlencoded", pairs.join("&"))
    }

    pub fn send_report(&self, token: &str, report: &Value) -> Response {
        self.send_post(token, "/api/v1/reports", "application/json", report.to_string())
    }

    pub fn send_post(&self, token: &str, path: &str, kind: &str, body: String) -> Response {
        let request = Request { body: body.into_bytes(), ..Request::new("POST", path) };
        let request = request.header("authorization", format!("Bearer {token}"));
        request.header("content-type", kind).send_to_address(self.node.address).unwrap()
    }

    pub fn get_stats(&self) -> Value {
        self.node.get("/api/v1/stats").parse_json()
    }

    pub fn run_command(&self, args: &[&str]) -> ProcessOutput {
        self.user.run_command(self.user.home(), args)
    }

    /// `role` is a flag of `operator add`.
    pub fn create_token(&self, role: &str) -> String {
        self.run_command(&["operator", "add", "job", role]).stdout.trim().to_owned()
    }

    /// The raw contents of the SQLite database, and the log.
    pub fn dump_database_and_log(&self) -> String {
        let read = |name| std::fs::read(self.user.get_data_dir().join(name)).unwrap_or_default();
        let bytes = [read("firstpass.db"), read("firstpass.db-wal")].concat();
        String::from_utf8_lossy(&bytes).into_owned() + &self.node.read_log()
    }
}

/// A sandbox configured with `model` and the address of `forge`.
pub fn create_user(forge: &FakeGitHub, model: &FakeModel) -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
        .model(model.get_url())
        .env("LLM_API_KEY", MODEL_KEY)
        .env("GITHUB_API_URL", forge.get_api_url())
        .env("FIRSTPASS_GITHUB_WRITE_PAUSE_MS", "0")
        .env("FIRSTPASS_GITHUB_RETRY_PAUSE_MS", "0")
}

/// A CI job's report, with a blocker for each `(path, title)` in `findings`.
pub fn build_ci_report(repo: &str, findings: &[(&str, &str)]) -> Value {
    let finding = |(index, (path, title)): (usize, &(&str, &str))| {
        json!({
            "id": format!("f{index}"), "path": path, "side": "new", "start_line": 1, "end_line": 1,
            "severity": "blocker", "category": "logic", "title": title, "explanation": "", "fix": "",
            "source": "model", "in_diff": true, "code": {"first_line": 1, "lines": []},
        })
    };
    let usage = json!({"calls": 2, "input_tokens": 1200, "output_tokens": 80, "cost": 0.5, "cached_calls": 0});
    json!({
        "repo": repo, "number": 7, "run": "first", "state": "open", "seconds": 42, "usage": usage,
        "report": {
            "schema": 1, "base": "abc", "head": "def", "verdict": "blocked", "complete": true,
            "summary": "", "findings": Vec::from_iter(findings.iter().enumerate().map(finding)),
            "unconfirmed": [], "withheld": [], "files": [], "failures": [], "notes": [],
            "unreadable_replies": [], "usage": usage,
        },
    })
}

pub fn generate_leaked_token() -> String {
    format!("{}p_{}", "gh", "Z4nV8cQ1xT6mB3kW9yH2sD7fJ5aL0eR8uP4i")
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_not_contains(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is there");
}

#[track_caller]
pub fn assert_markup_is_text(page: &str) {
    assert_not_contains(page, "<script>");
    assert_contains(page, "alert(1)");
}
