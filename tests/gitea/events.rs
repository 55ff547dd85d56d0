//! Webhooks, and the environment of an Actions job.

use firstpass_forge::{CiRun, ForgeEvent, PullId, WebhookHeaders, parse_event};
use firstpass_testkit::assert_contains;
use firstpass_testkit::github::build_delivery;
use firstpass_testkit::site::{TestForge, WEBHOOK_SECRET};
use firstpass_types::{ForgeKind, Secret};
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::{Value, json};

use crate::fixture::{FILE, Fixture};

fn build_hook(headers: &[(String, String)]) -> WebhookHeaders {
    let header = |(name, value): &(String, String)| {
        (name.parse::<HeaderName>().unwrap(), value.parse().unwrap())
    };
    WebhookHeaders::from_headers(
        ForgeKind::Gitea,
        &headers.iter().map(header).collect::<HeaderMap>(),
    )
}

fn build_payload(action: &str) -> Value {
    let end = |name: &str| json!({"sha": "abc", "repo": {"full_name": name}});
    json!({
        "action": action, "repository": {"full_name": "acme/shop"},
        "sender": {"id": 2, "login": "author"},
        "pull_request": {"number": 7, "head": end("visitor/shop"), "base": end("acme/shop")},
    })
}

fn parse_webhook(name: &str, payload: &Value) -> Result<ForgeEvent, firstpass_forge::Error> {
    parse_event(ForgeKind::Gitea, name, payload.to_string().as_bytes()).map(|it| it.event)
}

fn summarize_event(event: &ForgeEvent) -> String {
    match event {
        ForgeEvent::Pull { action, .. } => format!("{action:?}"),
        ForgeEvent::Comment { body, .. } => format!("Comment {body}"),
        ForgeEvent::Review { sender, .. } => format!("Review by {sender}"),
        _ => "Ignored".to_owned(),
    }
}

#[test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
fn real_webhooks_are_signed_and_parse_to_the_expected_events() {
    let fixture = Fixture::open_pull();
    let (page, gitea) = (&fixture.pull, &fixture.gitea);
    fixture.push_file("other.txt", "More\n");
    page.set_draft(true);
    page.set_draft(false);
    gitea.call_api("author", "PATCH", "pulls/1", json!({"body": "Described"}));
    page.add_label("bug");
    page.remove_label("bug");
    gitea.call_api(
        "author",
        "POST",
        "pulls/1/requested_reviewers",
        json!({"reviewers": ["maintainer"]}),
    );
    let thread = page.comment_on_line("maintainer", FILE, 10, "Why?");
    page.post_reply("author", thread, "Because.\r\nSo.");
    page.resolve_thread("maintainer", thread);
    for event in ["REQUEST_CHANGES", "APPROVED"] {
        gitea.call_api(
            "stranger",
            "POST",
            "pulls/1/reviews",
            json!({"event": event, "body": "So"}),
        );
    }
    let issue = gitea.open_issue("An issue", "");
    gitea.call_api(
        "author",
        "POST",
        &format!("issues/{issue}/comments"),
        json!({"body": "Elsewhere"}),
    );
    fixture.repo.run_git(&["branch", "release", "trunk"]);
    gitea.push_branch(&fixture.repo, "release");
    page.set_base_branch("release");
    page.close();
    gitea.call_api("author", "PATCH", "pulls/1", json!({"state": "open"}));

    let mut words = Vec::new();
    for webhook in gitea.take_webhooks() {
        let hook = build_hook(&webhook.headers);
        assert!(
            hook.verify_signature(&webhook.body, &Secret::new(WEBHOOK_SECRET))
                && hook.delivery.is_some()
        );
        let event =
            parse_event(ForgeKind::Gitea, &hook.event.unwrap(), &webhook.body).unwrap().event;
        assert!(event.pull().is_none_or(|pull| *pull == fixture.id));
        words.push(summarize_event(&event));
    }
    let expected = "Opened, Pushed, MarkedDraft, MarkedReady, Edited, Labelled, Labelled, \
        ReviewRequested, Review by maintainer, Comment Because.\nSo., Review by stranger, \
        Review by stranger, Ignored, Retargeted, Closed, Reopened";
    assert_eq!(words.join(", "), expected);
}

#[test]
fn gitea_and_forgejo_signatures_are_accepted_and_githubs_is_not() {
    let (body, secret) = (build_payload("opened").to_string(), Secret::new(WEBHOOK_SECRET));
    let github = build_delivery("pull_request", body.clone(), WEBHOOK_SECRET).headers;
    assert!(!build_hook(&github).is_signed());
    let tag = github.iter().find_map(|(_, value)| value.strip_prefix("sha256=")).unwrap();
    for product in ["gitea", "forgejo"] {
        let own = [("event", "pull_request"), ("delivery", "one"), ("signature", tag)];
        let hook =
            build_hook(&own.map(|(name, value)| (format!("x-{product}-{name}"), value.into())));
        assert_eq!(
            (hook.event.as_deref(), hook.delivery.as_deref()),
            (Some("pull_request"), Some("one"))
        );
        assert!(hook.verify_signature(body.as_bytes(), &secret));
        assert!(
            !hook.verify_signature(b"{}", &secret)
                && !hook.verify_signature(body.as_bytes(), &Secret::new("other"))
        );
    }
}

#[test]
fn every_review_event_name_triggers_a_run() {
    for name in [
        "pull_request_comment",
        "pull_request_approved",
        "pull_request_rejected",
        "pull_request_review",
        "pull_request_review_comment",
    ] {
        assert_eq!(
            summarize_event(&parse_webhook(name, &build_payload("reviewed")).unwrap()),
            "Review by author"
        );
    }
    let mut by_a_job = build_payload("reviewed");
    by_a_job["sender"] = json!({"id": -2, "login": "forgejo-actions"});
    assert!(parse_webhook("pull_request_comment", &by_a_job).unwrap().sender().unwrap().is_bot);
}

#[test]
fn what_changes_no_review_is_ignored_and_a_broken_payload_is_named() {
    for (name, action) in [("pull_request", "assigned"), ("push", ""), ("issue_comment", "created")]
    {
        assert_eq!(
            summarize_event(&parse_webhook(name, &build_payload(action)).unwrap()),
            "Ignored"
        );
    }
    for (pointer, field) in [
        ("/repository/full_name", "repository.full_name"),
        ("/pull_request/number", "pull_request.number"),
    ] {
        let mut broken = build_payload("synchronized");
        *broken.pointer_mut(pointer).unwrap() = "../..".into();
        assert_contains(&parse_webhook("pull_request", &broken).unwrap_err().to_string(), field);
    }
}

#[test]
fn a_gitea_or_forgejo_job_is_not_detected_as_github() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, build_payload("synchronized").to_string()).unwrap();
    for (flag, event, is_restricted) in
        [("GITEA_ACTIONS", "pull_request", true), ("FORGEJO_ACTIONS", "pull_request_target", false)]
    {
        let variable = |name: &str| match name {
            "GITHUB_EVENT_NAME" => Some(event.to_owned()),
            "GITHUB_EVENT_PATH" => Some(file.path().display().to_string()),
            _ => (name == flag || name == "GITHUB_ACTIONS").then(|| "true".to_owned()),
        };
        let run = CiRun::from_environment(&variable).unwrap().unwrap();
        assert_eq!((run.kind, run.is_restricted), (ForgeKind::Gitea, is_restricted));
        assert_eq!(run.event.pull(), Some(&PullId::new("acme/shop", 7)));
    }
}
