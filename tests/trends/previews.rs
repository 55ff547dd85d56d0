//! Previews, and unparsable model replies.

use std::sync::mpsc::channel;

use firstpass_testkit::closed_port;
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::node::{Cluster, ServerProcess};
use firstpass_testkit::shop::{DIVISION, QUERIES};
use serde_json::json;

use crate::fixture::*;

/// A diff encoded as a browser submits it.
fn build_diff(extra_line: &str) -> String {
    let header = "--- /dev/null\n+++ b/cart.py\n@@ -0,0 +1,3 @@";
    format!("{header}\n+def mean(items, total):\n+{}\n+{extra_line}", DIVISION.line)
        .replace('\n', "\r\n")
}

#[track_caller]
fn start_preview(fixture: &Fixture, fields: &[(&str, &str)]) {
    let response = fixture.submit_form("/setup/previews", fields);
    assert_eq!(response.status, 303, "{}", response.body);
}

#[test]
fn a_pull_request_is_previewed_in_the_background_and_nothing_is_posted() {
    let fixture = Fixture::start();
    let (release, released) = channel::<()>();
    let mut script = fixture.script.lock().unwrap();
    script.before_review = Some(Box::new(move || released.recv().unwrap_or_default()));
    script.finding_overrides = json!({"explanation": MARKUP});
    drop(script);
    start_preview(&fixture, &[("pull", &fixture.pull.get_url())]);
    assert_contains(&fixture.get_page("/setup/previews/1"), "The model is reading");
    drop(release);

    let page = fixture.wait_for_page("/setup/previews/1", DIVISION.title);
    assert_contains(&page, QUERIES.title);
    assert_markup_is_text(&page);
    assert_eq!((fixture.forge.list_writes().len(), fixture.pull.list_comments().len()), (0, 0));
    assert_eq!(fixture.node.get("/api/v1/cards").parse_json()["cards"], json!([]));
    let totals = &fixture.get_stats()["totals"];
    assert_eq!([&totals["reviews"], &totals["findings"]], [0, 0]);
    assert_eq!(totals["calls"], fixture.model.list_requests().len());
}

#[test]
fn a_diff_is_masked_and_counted_against_the_budget() {
    let fixture =
        Fixture::with_settings("repos = ['acme/*']\ndaily_tokens_per_repo = 10", |user| user);
    let secret = generate_leaked_token();
    let fields = [("repo", "acme/shop"), ("diff", &build_diff(&format!("TOKEN = '{secret}'")))];
    start_preview(&fixture, &fields);
    assert_not_contains(&fixture.wait_for_page("/setup/previews/1", DIVISION.title), &secret);
    assert_not_contains(&fixture.dump_database_and_log(), &secret);
    assert!(fixture.model.list_requests().iter().all(|seen| !seen.user.contains(&secret)));

    start_preview(&fixture, &fields);
    assert_contains(
        &fixture.wait_for_page("/setup/previews/2", "Not reviewed"),
        "daily_tokens_per_repo",
    );
}

#[test]
fn what_cannot_be_previewed_is_refused_at_once_and_kept_in_the_form() {
    let (fixture, good) = (Fixture::start(), build_diff("# kept"));
    for (fields, says) in [
        (vec![("repo", "other/shop"), ("diff", &good)], "not a repository on the allowlist"),
        (vec![("repo", "acme/*"), ("diff", &good)], "# kept"),
        (vec![("repo", "acme/shop"), ("diff", MARKUP)], "alert(1)"),
        (vec![("repo", "acme/shop"), ("diff", &"a".repeat((4 << 20) + 1))], "4 MiB"),
        (vec![("pull", "other/shop#1")], "not a repository on the allowlist"),
        (vec![("pull", &closed_port::get_url("/acme/shop/pull/1"))], "no configured forge"),
        (vec![("pull", "acme/shop")], "OWNER/REPO#N"),
        (vec![], "Nothing was started"),
    ] {
        let response = fixture.submit_form("/setup/previews", &fields);
        assert_eq!(response.status, 400, "{says}");
        assert_contains(&response.body, says);
        assert_not_contains(&response.body, "<script>");
    }
    start_preview(&fixture, &[("pull", "acme/shop#99")]);
    fixture.wait_for_page("/setup/previews/1", "Not reviewed");
    assert!(fixture.model.list_requests().is_empty());
}

/// The repository's own model answers with prose.
fn preview_with_a_bound_model(database_url: &str) -> Fixture {
    let own =
        FakeModel::start(|_| FakeResponse::from_text(format!("Fine by me {MARKUP} {MODEL_KEY}")));
    let toml = format!(
        "repos = ['acme/*']\n[models.home]\nbase_url = '{}'\nname = 'own'\nrepos = ['acme/shop']",
        own.get_url()
    );
    let fixture = Fixture::with_settings(&toml, |user| user.env("DATABASE_URL", database_url));
    start_preview(&fixture, &[("repo", "acme/shop"), ("diff", &build_diff(""))]);
    assert_not_contains(&fixture.wait_for_page("/setup/previews/1", ">incomplete<"), "LGTM");
    assert!(fixture.model.list_requests().is_empty() && !own.list_requests().is_empty());
    fixture
}

#[test]
fn a_bound_model_reads_the_preview_and_its_unreadable_reply_can_be_browsed() {
    let fixture = preview_with_a_bound_model("");
    for path in ["/setup/samples", "/setup/samples/1"] {
        let page = fixture.get_page(path);
        assert_markup_is_text(&page);
        assert_not_contains(&page, MODEL_KEY);
    }
}

#[test]
#[ignore = "needs PostgreSQL: starts its own with .ci/postgres"]
fn another_node_shows_the_preview_and_the_reply() {
    let cluster = Cluster::start();
    let Fixture { node, user, .. } = preview_with_a_bound_model(&cluster.url);
    drop(node);
    let other = ServerProcess::start(&user.env("FIRSTPASS_DATA_DIR", "another-nodes-folder"));
    assert_contains(&other.get("/setup/previews/1").body, ">incomplete<");
    assert_contains(&other.get("/setup/samples/1").body, "Fine by me");
}
