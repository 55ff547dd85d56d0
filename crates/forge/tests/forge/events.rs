use std::collections::BTreeMap;

use firstpass_forge::{CiRun, CommentId, ErrorKind, ForgeEvent, PullAction, User, parse_event};
use firstpass_testkit::github::{self, NewPull, REPOSITORY};
use firstpass_types::ForgeKind;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::fixture::{GitHubFixture, build_seeded_config};

fn parse_body(name: &str, body: &[u8]) -> Result<ForgeEvent, firstpass_forge::Error> {
    parse_event(ForgeKind::GitHub, name, body).map(|payload| payload.event)
}

fn parse_payload(name: &str, payload: &Value) -> Result<ForgeEvent, firstpass_forge::Error> {
    parse_body(name, payload.to_string().as_bytes())
}

impl GitHubFixture {
    fn read_ci_run(&self, event: &github::Event) -> CiRun {
        let job = self.github.create_job(event);
        CiRun::from_environment(&|name| job.get_variable(name)).unwrap().unwrap()
    }

    fn read_last_event(&self) -> ForgeEvent {
        self.read_ci_run(&self.github.get_last_event()).event
    }
}

#[test]
fn each_change_of_a_pull_request_has_its_action() {
    let fixture = GitHubFixture::new();
    let pull = &fixture.pull;
    let steps: [(&dyn Fn(), _); 10] = [
        (&|| (), PullAction::Opened),
        (&|| drop(fixture.push_file("a.py", "x = 1\n")), PullAction::Pushed),
        (&|| pull.set_draft(true), PullAction::MarkedDraft),
        (&|| pull.set_draft(false), PullAction::MarkedReady),
        (&|| pull.add_label("skip"), PullAction::Labelled),
        (&|| pull.remove_label("skip"), PullAction::Labelled),
        (&|| pull.set_description("Why"), PullAction::Edited),
        (&|| pull.set_base_branch("trunk"), PullAction::Retargeted),
        (&|| pull.close(), PullAction::Closed),
        (&|| pull.reopen(), PullAction::Reopened),
    ];
    for (step, action) in steps {
        step();
        let sender = User::from_login("author");
        let expected =
            ForgeEvent::Pull { pull: fixture.id.clone(), action, head: pull.get_head(), sender };
        assert_eq!(fixture.read_last_event(), expected);
        assert_eq!(
            fixture.read_ci_run(&fixture.github.get_last_event().into_privileged()).event,
            expected
        );
    }
}

#[test]
fn comments_and_reviews_name_their_sender() {
    let fixture = GitHubFixture::new();
    let comment_event = |comment, body: &str, login| ForgeEvent::Comment {
        pull: fixture.id.clone(),
        comment,
        body: body.into(),
        sender: User::from_login(login),
    };
    let id = fixture.pull.post_comment("linter[bot]", "Two\r\nlines");
    assert_eq!(
        fixture.read_last_event(),
        comment_event(CommentId::General(id), "Two\nlines", "linter[bot]")
    );
    let id = fixture.pull.comment_on_line("author", "cart.py", 5, "Here");
    assert_eq!(fixture.read_last_event(), comment_event(CommentId::Inline(id), "Here", "author"));
    fixture.pull.edit_comment("maintainer", id, "There");
    assert_eq!(
        fixture.read_last_event(),
        comment_event(CommentId::Inline(id), "There", "maintainer")
    );

    let reviewed =
        ForgeEvent::Review { pull: fixture.id.clone(), sender: User::from_login("maintainer") };
    fixture.pull.post_review("maintainer", "Fine");
    assert_eq!(fixture.read_last_event(), reviewed);
    fixture.pull.resolve_thread("maintainer", id);
    assert_eq!(fixture.read_last_event(), reviewed);
}

#[test]
fn a_job_without_a_pull_request_knows_its_repository_and_commit() {
    let fixture = GitHubFixture::new();
    let run = fixture.read_ci_run(&fixture.github.create_scheduled_event());
    assert_eq!((run.event, run.repository.as_str()), (ForgeEvent::Schedule, REPOSITORY));
    assert_eq!(run.commit, Some(fixture.repo.run_git(&["rev-parse", "trunk"])));
    assert!(run.summary_file.unwrap().exists() && !run.is_restricted);

    let inputs = BTreeMap::from([("pull".to_owned(), "7".to_owned())]);
    let expected = ForgeEvent::Manual { inputs };
    assert_eq!(
        fixture.read_ci_run(&fixture.github.create_manual_event(&[("pull", "7")])).event,
        expected
    );
    assert_eq!(
        parse_payload("workflow_dispatch", &json!({"inputs": {"pull": 7, "no": null}})),
        Ok(expected)
    );
}

#[test]
fn forks_and_dependabot_are_restricted_unless_the_base_runs_the_job() {
    let default_pull = NewPull::default();
    for (new, is_restricted) in [
        (default_pull, false),
        (NewPull { is_fork: true, ..default_pull }, true),
        (NewPull { author: "dependabot[bot]", ..default_pull }, true),
    ] {
        let fixture = GitHubFixture::with_pull(new);
        assert_eq!(
            fixture.read_ci_run(&fixture.github.get_last_event()).is_restricted,
            is_restricted
        );
        assert!(
            !fixture.read_ci_run(&fixture.github.get_last_event().into_privileged()).is_restricted
        );
        fixture.pull.post_comment("maintainer", "Review it");
        assert!(!fixture.read_ci_run(&fixture.github.get_last_event()).is_restricted);
    }
}

#[test]
fn a_broken_environment_is_named() {
    assert_eq!(CiRun::from_environment(&|_| Some(String::new())), Ok(None));
    let only_name = |name: &str| (name == "GITHUB_EVENT_NAME").then(|| "schedule".to_owned());
    assert_eq!(
        CiRun::from_environment(&only_name).unwrap_err().to_string(),
        "GITHUB_EVENT_PATH is not set"
    );
    let error = CiRun::from_environment(&|_| Some("/absent/event.json".into())).unwrap_err();
    assert!(error.to_string().starts_with("cannot read /absent/event.json"), "{error}");
}

#[test]
fn other_events_are_ignored_with_a_reason() {
    for (name, payload, expected) in [
        ("ping", json!({}), "\"ping\""),
        ("pull_request", json!({"action": "assigned"}), "\"assigned\""),
        ("issue_comment", json!({"action": "created", "issue": {}}), "on an issue"),
        ("pull_request_review_comment", json!({"action": "deleted"}), "\"deleted\""),
    ] {
        let Ok(ForgeEvent::Ignored { reason }) = parse_payload(name, &payload) else {
            panic!("{name}")
        };
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn a_form_or_a_byte_order_mark_changes_nothing() {
    let fixture = GitHubFixture::new();
    fixture.pull.post_comment("author", "a+b & 100% 好");
    let (event, expected) = (fixture.github.get_last_event(), Ok(fixture.read_last_event()));
    let json = event.payload.to_string();
    let form = reqwest::Url::parse_with_params("form:", [("payload", &json)]).unwrap();
    for body in [form.query().unwrap(), &format!("\u{feff}{json}\r\n")] {
        assert_eq!(parse_body(&event.name, body.as_bytes()), expected);
    }
    for body in [vec![], b"[".repeat(100_000), vec![b' '; (25 << 20) + 1]] {
        assert_eq!(parse_body("ping", &body).unwrap_err().kind(), ErrorKind::Invalid);
    }
}

#[test]
fn a_damaged_event_is_refused_or_still_names_its_own_pull_request() {
    let fixture = GitHubFixture::new();
    let opened = fixture.github.get_last_event();
    fixture.pull.post_comment("author", "Hello");
    let events = vec![opened, fixture.github.get_last_event()];
    let fields = "/action /repository /repository/full_name /pull_request /pull_request/number \
        /pull_request/head /issue /issue/number /comment /comment/id /comment/body /sender";
    let fields: Vec<&str> = fields.split(' ').collect();
    let invalid_value =
        vec![json!(null), json!(-1), json!(1e30), json!("../.."), json!([]), json!({})];
    let mutations = prop::collection::vec(
        (prop::sample::select(fields), prop::sample::select(invalid_value)),
        1..3,
    );
    let cases = (prop::sample::select(events), mutations);
    let result = TestRunner::new(build_seeded_config()).run(&cases, |(mut event, mutations)| {
        for (field, invalid_value) in mutations {
            event
                .payload
                .pointer_mut(field)
                .into_iter()
                .for_each(|value| *value = invalid_value.clone());
        }
        match parse_payload(&event.name, &event.payload) {
            Ok(event) => prop_assert!(event.pull().is_none_or(|id| *id == fixture.id)),
            Err(error) => prop_assert!(error.to_string().contains("has no valid")),
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
#[ignore = "needs GitHub's published webhook examples; run .ci/check-github-schemas"]
fn the_published_examples_parse() {
    let path = std::env::var("FIRSTPASS_WEBHOOK_EXAMPLES").expect("FIRSTPASS_WEBHOOK_EXAMPLES");
    let webhooks: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let (mut total, mut acted_on) = (0, BTreeMap::new());
    for webhook in &webhooks {
        let name = webhook["name"].as_str().unwrap();
        for example in webhook["examples"].as_array().unwrap() {
            let event =
                parse_payload(name, example).unwrap_or_else(|error| panic!("{name}: {error}"));
            if let Some(id) = event.pull() {
                assert_eq!(example["repository"]["full_name"], id.repository);
                assert_eq!(example["sender"]["login"], event.sender().unwrap().to_string());
            }
            if !matches!(event, ForgeEvent::Ignored { .. }) {
                *acted_on.entry(name).or_insert(0) += 1;
            }
            total += 1;
        }
    }
    println!("{total} examples parse; acted on: {acted_on:?}");
    for name in
        ["pull_request", "pull_request_review", "pull_request_review_comment", "workflow_dispatch"]
    {
        assert!(acted_on.contains_key(name), "no example of {name} was acted on");
    }
}
