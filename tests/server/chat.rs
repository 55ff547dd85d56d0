//! Chat messages, from the server and from a run without one.

use firstpass_store::{Kind, State};
use firstpass_testkit::assert_not_contains;
use firstpass_testkit::chat::{ChatFault, FakeChat, HOOK_ID, KEYWORD, SECRET};
use firstpass_testkit::github::NewPull;
use serde_json::json;

use crate::fixture::{CLEAN_FILES, DEFECTIVE_FILES, Fixture, get_summary};
use crate::shop::DIVISION;
use crate::{assert_contains, wait_until};

const SERVICES: [&str; 4] = ["slack", "dingtalk", "feishu", "webhook"];

fn start_with_chat() -> (Fixture, FakeChat) {
    let chat = FakeChat::start();
    let with_url = |fixture: Fixture, service: &str| {
        fixture.with_env(&format!("{}_URL", service.to_uppercase()), &chat.get_url(service))
    };
    let fixture =
        Fixture::new().with_env("CHAT_SECRET", SECRET).with_env("OTHER_SECRET", "not-the-secret");
    (SERVICES.into_iter().fold(fixture, with_url), chat)
}

fn format_channel(service: &str, more: &str) -> String {
    let secret = if service == "slack" { "" } else { "secret_env = 'CHAT_SECRET'" };
    let url = format!("url_env = '{}_URL'", service.to_uppercase());
    format!(
        "\n[channels.{service}]\nkind = '{service}'\n{url}\n{secret}\nkeyword = '{KEYWORD}'\n{more}\n"
    )
}

#[test]
fn each_service_accepts_the_result_once_and_a_title_pings_nobody() {
    let (fixture, chat) = start_with_chat();
    let node = fixture
        .start_server_with(&SERVICES.map(|it| format_channel(it, "on = ['result']")).concat());
    let token = format!("ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
    let title = format!("<!channel> <at user_id=\"all\"> [pay](http://a.test) {token}");
    let pull =
        fixture.open_pull_with(DEFECTIVE_FILES, NewPull { title: &title, ..NewPull::default() });
    fixture.deliver_and_wait(&node);
    pull.post_comment("author", "I will look into it.");
    fixture.deliver_and_wait(&node);

    for service in &SERVICES[..3] {
        let [text] = &chat.list_texts(service)[..] else {
            panic!("{service}: {}", node.read_log())
        };
        for part in ["Blocked: acme/shop#1", DIVISION.title, "cart.py:", "/acme/shop/pull/1"] {
            assert_contains(text, part);
        }
        for part in ["<!channel", "<at", &token] {
            assert_not_contains(text, part);
        }
    }
    let [body] = &chat.list_bodies("webhook")[..] else { panic!("{}", node.read_log()) };
    assert_eq!((&body["event"], &body["data"]["verdict"]), (&"result".into(), &"blocked".into()));
    assert_eq!(body["data"]["findings"][0]["title"], DIVISION.title);
    assert_not_contains(&(node.read_log() + &format!("{:?}", fixture.list_cards())), HOOK_ID);
}

#[test]
fn a_channel_receives_only_its_events_and_repositories() {
    let (fixture, chat) = start_with_chat();
    let channels = [
        format_channel("slack", "on = ['blockers']"),
        format_channel("feishu", "on = ['approval']"),
        format_channel("webhook", "on = ['result', 'approval']\nrepos = ['acme/site']"),
    ];
    let node = fixture.start_server_with(&channels.concat());
    fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    assert!(chat.list_texts("slack").is_empty());
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_eq!(SERVICES.map(|it| chat.list_texts(it).len()), [1, 0, 1, 0]);
    assert_contains(&chat.list_texts("slack")[0], "Blocked: acme/shop#2");
    assert_contains(&chat.list_texts("feishu")[0], "Waits for approval: acme/shop#1");
}

#[test]
fn a_rule_notifies_a_channel_allowed_for_its_repository() {
    let (fixture, chat) = start_with_chat();
    let rule = "[[rule]]\nname = 'money'\nwhen = { paths = ['cart.py'], verdict = ['blocked'] }\n\
                then = { notify = ['slack', 'webhook', 'nowhere'] }\n";
    fixture.commit_files(&[(".firstpass.toml", rule)], "Watch the cart");
    fixture.forge.push_branch(&fixture.repo, "trunk");
    let node = fixture.start_server_with(
        &(format_channel("slack", "") + &format_channel("webhook", "repos = ['acme/site']")),
    );
    fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_eq!(SERVICES.map(|it| chat.list_texts(it).len()), [1, 0, 0, 0]);
    assert_contains(&chat.list_texts("slack")[0], "acme/shop#2");
    node.wait_for_log("nowhere");
}

#[test]
fn a_refusal_inside_a_200_fails_the_message_and_not_the_review() {
    let (fixture, chat) = start_with_chat();
    let wrong =
        |service| format_channel(service, "on = ['result', 'failure']").replace("CHAT_", "OTHER_");
    let node = fixture.start_server_with(&(wrong("dingtalk") + &wrong("feishu")));
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_contains(&get_summary(&pull), DIVISION.title);
    let cards = fixture.list_cards().into_iter().filter(|card| card.kind == Kind::Notify);
    let ends: Vec<_> = cards.map(|card| (card.state, card.runs, card.note.unwrap())).collect();
    assert_eq!(ends.len(), 2, "{ends:?}");
    for (state, runs, note) in ends {
        assert_eq!((state, runs), (State::Failed, 1));
        assert_contains(&note, "`secret_env`");
    }
    assert!(chat.list_texts("dingtalk").is_empty() && chat.list_texts("feishu").is_empty());
}

#[test]
fn a_message_survives_an_outage_and_a_rate_limit() {
    let (fixture, chat) = start_with_chat();
    let node = fixture.start_server_with(&format_channel("slack", "on = ['result']"));
    chat.enqueue_fault(ChatFault::Outage);
    chat.enqueue_fault(ChatFault::TooFast);
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    let card = fixture.wait_for_card(Kind::Notify, State::Done);
    assert_eq!((card.runs, card.failures, chat.list_texts("slack").len()), (3, 1, 1));
}

#[test]
fn a_rate_limited_chat_bot_waits_for_the_services_block_duration() {
    for (service, wait) in [("dingtalk", 600_000), ("feishu", 60_000)] {
        let (fixture, chat) = start_with_chat();
        let node = fixture.start_server_with(&format_channel(service, "on = ['result']"));
        chat.enqueue_fault(ChatFault::TooFast);
        fixture.open_pull(DEFECTIVE_FILES);
        fixture.deliver_last_event(&node);
        let card = fixture.wait_for_card(Kind::Notify, State::Waiting);
        assert_eq!((card.failures, card.due_at), (0, Some(card.updated_at + wait)));
    }
}

#[test]
fn a_failed_card_sends_one_notification() {
    let (fixture, chat) = start_with_chat();
    let settings = "card_rounds = 1\ntick_secs = 0.1".to_owned();
    let node =
        fixture.start_server_with(&(settings + &format_channel("slack", "on = ['failure']")));
    fixture.lock_script().fails_on = Some("reviewer");
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    let failed = fixture.wait_for_card(Kind::Review, State::Failed);
    wait_until("the tick to archive the message", || {
        fixture
            .list_cards()
            .iter()
            .any(|card| card.kind == Kind::Notify && card.archived_at.is_some())
    });
    fixture.wait_until_idle();
    let [text] = &chat.list_texts("slack")[..] else { panic!("{:?}", chat.list_texts("slack")) };
    assert_contains(text, "The review card of");
    assert_contains(text, &format!("firstpass board retry {}", failed.id));
}

#[test]
fn the_week_gets_one_digest() {
    let (fixture, chat) = start_with_chat();
    let node = fixture.start_server_with("tick_secs = 0");
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    let channels = [
        format_channel("slack", "on = ['digest']"),
        format_channel("feishu", "on = ['digest']\nrepos = ['acme/shop']"),
        format_channel("webhook", "on = ['digest']\nrepos = ['acme/site']"),
    ];
    fixture.reload_config(&node, &("tick_secs = 0.1".to_owned() + &channels.concat()));
    wait_until("the tick to archive both digests", || {
        let cards = fixture.list_cards().into_iter();
        cards.filter(|card| card.kind == Kind::Notify && card.archived_at.is_some()).count() == 2
    });
    assert_eq!(SERVICES.map(|it| chat.list_texts(it).len()), [1, 0, 1, 0]);
    for service in ["slack", "feishu"] {
        assert_contains(&chat.list_texts(service)[0], "Reviews: 1 (incomplete: 0)");
        assert_contains(&chat.list_texts(service)[0], "Findings: 1 (blockers: 1, fixed: 0)");
    }
}

#[test]
fn without_a_server_only_a_new_review_notifies_and_channel_errors_are_not_fatal() {
    let (fixture, chat) = start_with_chat();
    let dead = format_channel("feishu", "on = ['result']").replace("FEISHU_URL", "UNSET_URL");
    fixture.write_config(&(format_channel("webhook", "on = ['result']") + &dead));
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    chat.enqueue_fault(ChatFault::Outage);
    let post = || {
        fixture.user.run_command(fixture.user.home(), &["review", &pull.get_reference(), "--post"])
    };
    let first = post();
    assert_eq!(first.code, 0, "{first:#?}");
    assert_contains(&first.stderr, "the channel `feishu` was not notified: the variable UNSET_URL");
    assert_eq!((post().code, chat.list_texts("webhook").len()), (0, 1));
}

#[test]
fn each_verdict_change_notifies_once_with_or_without_a_server() {
    for has_server in [false, true] {
        let (fixture, chat) = start_with_chat();
        let settings = format_channel("webhook", "on = ['result']");
        fixture.write_config(&settings);
        let node = has_server.then(|| fixture.start_server_with(&settings));
        let pull = fixture.open_pull(DEFECTIVE_FILES);
        let turn = || match &node {
            Some(node) => fixture.deliver_and_wait(node),
            None => {
                _ = fixture
                    .user
                    .run_command(fixture.user.home(), &["review", &pull.get_reference(), "--post"])
            }
        };
        turn();
        let thread = pull.list_threads()[0].id();
        pull.resolve_thread("maintainer", thread);
        turn();
        pull.unresolve_thread("maintainer", thread);
        turn();
        pull.post_reply("maintainer", thread, "@firstpass dismiss It is never empty.");
        turn();
        pull.post_comment("author", "Thanks.");
        turn();
        fixture.lock_script().extra_findings = vec![json!({
            "path": "cart.py", "quote": "def mean_price(items):", "severity": "blocker", "category": "security",
            "title": "Anyone can read any cart", "explanation": "Its owner is not checked.",
        })];
        pull.post_comment("maintainer", "@firstpass review full");
        turn();
        let bodies = chat.list_bodies("webhook");
        let verdicts: Vec<_> = bodies.iter().map(|it| it["data"]["verdict"].as_str()).collect();
        assert_eq!(
            verdicts,
            ["blocked", "clean", "blocked", "clean", "blocked"].map(Some),
            "server: {has_server}"
        );
        let ids: std::collections::BTreeSet<_> =
            bodies.iter().map(|it| it["id"].as_str()).collect();
        assert_eq!(ids.len(), 5);
    }
}
