//! A per-test repository on the real Gitea that `.ci/gitea start` runs.
//!
//! The program under test connects through a proxy that records the [`Traffic`]. Simulated users
//! bypass the proxy and use the API, git, and web forms for actions that have no API.

mod proxy;
mod pull;
mod runner;
mod server;
mod site;
mod version_29;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

pub use runner::{Job, Runner};
pub use server::ADMIN;

use crate::http::Request;
use crate::node::wait_until;
use crate::repo::Repo;
use crate::site::{READERS, TRUNK, Traffic, WEBHOOK_SECRET, WRITERS};
use proxy::Proxy;
use server::{BOT, SERVER};

/// The token scopes that the manual requires.
pub const SCOPES: [&str; 3] = ["read:user", "write:issue", "write:repository"];

pub struct RealGitea(Arc<GiteaProject>);

#[derive(Clone, Copy)]
pub struct RepoOptions<'a> {
    /// The organisation. Tests that make teams need one of their own.
    pub owner: &'a str,
    /// Where the proxy serves Gitea, such as `/code`.
    pub sub_path: &'a str,
    pub is_private: bool,
}

impl Default for RepoOptions<'_> {
    fn default() -> Self {
        Self { owner: "acme", sub_path: "", is_private: true }
    }
}

struct GiteaProject {
    repository: String,
    token: String,
    proxy: Proxy,
    /// The number of inbox webhooks that `take_webhooks` has consumed.
    taken_webhook_count: Mutex<usize>,
}

/// A name that no other test on the same server has.
pub fn generate_unique_name(stem: &str) -> String {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    format!(
        "{stem}-{:x}-{:x}-{:03}",
        now & 0xffff,
        std::process::id(),
        LAST.fetch_add(1, Ordering::Relaxed)
    )
}

impl RealGitea {
    pub fn start_with(repo: &Repo, layout: RepoOptions) -> Self {
        let (RepoOptions { owner, sub_path, is_private }, name) =
            (layout, generate_unique_name("shop"));
        let repository = format!("{owner}/{name}");
        SERVER.ensure_resource(&format!("orgs/{owner}"), "orgs", &json!({"username": owner}));
        let fields = json!({"name": name, "default_branch": TRUNK, "private": is_private});
        SERVER.call_api(ADMIN, "POST", &format!("orgs/{owner}/repos"), &fields);
        let (token, proxy) = (create_token(BOT, &SCOPES), Proxy::start(&name, sub_path));
        let gitea = Self(Arc::new(GiteaProject {
            repository,
            token,
            proxy,
            taken_webhook_count: Mutex::new(0),
        }));

        WRITERS.iter().for_each(|person| gitea.set_access(person, "write"));
        READERS.iter().for_each(|person| gitea.set_access(person, "read"));
        gitea.set_access(BOT, "write");
        gitea.add_webhook(&gitea.0.proxy.inbox_url, &["pull_request", "issue_comment", "status"]);
        gitea.0.push_refspec(
            repo,
            ADMIN,
            &gitea.0.repository,
            &format!("{TRUNK}:refs/heads/{TRUNK}"),
        );
        // Gitea updates the repository's `empty` flag asynchronously.
        wait_until("the first push", || {
            gitea.call_api(ADMIN, "GET", "", Value::Null)["empty"] == false
        });
        gitea
    }

    /// The value for `GITEA_API_URL`.
    pub fn get_api_url(&self) -> String {
        format!("{}/api/v1", self.0.proxy.url)
    }

    /// The bot's token, with [`SCOPES`].
    pub fn get_token(&self) -> String {
        self.0.token.clone()
    }

    pub fn create_token(&self, user: &str, scopes: &[&str]) -> String {
        create_token(user, scopes)
    }

    /// Calls the API and panics on an error status. `path` is relative to the repository, or with a
    /// leading slash to `/api/v1`.
    #[track_caller]
    pub fn call_api(&self, user: &str, method: &str, path: &str, fields: Value) -> Value {
        self.0.call_api(user, method, path, fields)
    }

    /// `access` is `read`, `write` or `admin`.
    pub fn set_access(&self, user: &str, access: &str) {
        self.call_api(
            ADMIN,
            "PUT",
            &format!("collaborators/{user}"),
            json!({"permission": access}),
        );
    }

    /// Gitea signs its deliveries with [`WEBHOOK_SECRET`].
    pub fn add_webhook(&self, url: &str, events: &[&str]) {
        let config = json!({"url": url, "content_type": "json", "secret": WEBHOOK_SECRET});
        let hook = json!({"type": "gitea", "active": true, "events": events, "config": config});
        self.call_api(ADMIN, "POST", "hooks", hook);
    }

    /// Makes the proxy answer `/version`, `/assignees` and `/teams` as Gitea 29 does. Teams whose
    /// name starts with `private` are private.
    pub fn emulate_version_29(&self) {
        self.0.proxy.shared.emulates_version_29.store(true, Ordering::SeqCst);
    }

    /// While git is off, fetches get 502 and the API works.
    pub fn set_git_enabled(&self, is_on: bool) {
        self.0.proxy.shared.is_git_off.store(!is_on, Ordering::SeqCst);
    }
}

impl Drop for RealGitea {
    fn drop(&mut self) {
        self.0.get_traffic().drop_hooks();
    }
}

impl GiteaProject {
    #[track_caller]
    fn call_api(&self, user: &str, method: &str, path: &str, fields: Value) -> Value {
        let within = format!("repos/{}/{path}", self.repository);
        let path = path.strip_prefix('/').unwrap_or(within.trim_end_matches('/'));
        SERVER.call_api(user, method, path, &fields)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.call_api(ADMIN, "GET", path, Value::Null)
    }

    fn push_refspec(&self, repo: &Repo, user: &str, repository: &str, refspec: &str) {
        let url = SERVER.get_git_url(user, repository);
        repo.run_git(&["-c", "http.proxy=", "push", "--quiet", "--force", &url, refspec]);
    }

    fn get_traffic(&self) -> &Traffic {
        &self.proxy.shared.traffic
    }

    /// Runs `action`, and waits for a new webhook whose payload satisfies `predicate`.
    fn wait_for_webhook(
        &self,
        description: &str,
        action: impl FnOnce(),
        predicate: impl Fn(&Value) -> bool,
    ) {
        let inbox = || self.proxy.shared.inbox.lock().unwrap();
        let mut seen = inbox().len();
        action();
        wait_until(description, || {
            let new: Vec<Value> = inbox().iter().skip(seen).map(parse_payload).collect();
            seen += new.len();
            new.iter().any(&predicate)
        });
    }
}

fn parse_payload(webhook: &Request) -> Value {
    serde_json::from_slice(&webhook.body).unwrap()
}

fn create_token(user: &str, scopes: &[&str]) -> String {
    let fields = json!({"name": generate_unique_name("token"), "scopes": scopes});
    expect_string(&SERVER.call_api(user, "POST", &format!("users/{user}/tokens"), &fields)["sha1"])
}

#[track_caller]
fn expect_string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

#[track_caller]
fn expect_number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Gitea writes some empty lists as null.
fn get_items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
