//! Tools and chat channels in the console.

use std::sync::{Arc, Mutex};

use firstpass_testkit::chat::{FakeChat, HOOK_ID, KEYWORD, SECRET};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use serde_json::json;

use crate::client::ConsoleClient;
use crate::fixture::{DEFAULT_SETTINGS, Fixture, Services};
use crate::{assert_contains, assert_not_contains};

const SCHEMA: &str = "[tools.schema]\ncommand = ['echo', 'a-private-argument']\nreviewer = true\n\
    description = 'Shows <b>tables</b>.'";

fn run_connection_test(admin: &ConsoleClient, subject: &str) -> String {
    admin.submit_and_wait("/tools/tests", &[("subject", subject)]).1.get_visible_text()
}

#[test]
fn a_tool_that_is_switched_off_is_not_offered_to_the_reviewer() {
    let request = Arc::new(Mutex::new(String::new()));
    let last = Arc::clone(&request);
    let model = FakeModel::start(move |seen| {
        if seen.role == "reviewer" {
            *last.lock().unwrap() = seen.body.to_string();
        }
        FakeResponse::from_json(json!({"summary": "Adds a rate.", "findings": []}))
    });
    let is_offered = |fixture: &Fixture, file: &str| {
        fixture.open_reviewed_pull(file, &[(file, "RATE = 2\n")]);
        let request = request.lock().unwrap();
        assert_contains(&request, file);
        request.contains("tool_schema")
    };
    let switch = |fixture: &Fixture, name: &str, enabled: &str| {
        fixture
            .sign_in_as_admin()
            .submit_form("/tools", &[("name", name), ("enabled", enabled)])
            .get_visible_text()
    };
    let settings = format!("{DEFAULT_SETTINGS}\n{SCHEMA}");
    let fixture = Services::with_model(model, Arc::default()).start_server(&settings);
    assert!(is_offered(&fixture, "first.py"));
    assert_contains(&switch(&fixture, "schema", "false"), "Switched off by admin");
    assert!(!is_offered(&fixture, "second.py"));
    assert_contains(&fixture.node.get("/api/v1/audit?action=set_tool").body, "schema");

    let fixture = fixture.stop_server().start_server(&settings);
    assert!(!is_offered(&fixture, "third.py"));
    switch(&fixture, "schema", "true");
    assert!(is_offered(&fixture, "fourth.py"));
    assert_contains(&switch(&fixture, "echo", "true"), "has no such tool");
}

#[test]
fn a_tool_test_shows_the_tool_list_or_the_error_and_no_key() {
    // A loopback server that responds but does not implement MCP.
    let chat = FakeChat::start();
    let remote = format!("mcp_url = '{}'", chat.get_url("unknown"));
    let lost = "[tools.lost]\ncommand = ['no-such-linter']\nrules = true";
    let tools = format!("{SCHEMA}\n{lost}\n[tools.remote]\n{remote}\nreviewer = true");
    let fixture = Services::new().start_server(&format!("{DEFAULT_SETTINGS}\n{tools}"));
    let admin = fixture.sign_in_as_admin();
    assert_contains(
        &run_connection_test(&admin, "tools.schema"),
        "offers: schema for the reviewer",
    );
    let before = admin.get_page("/tools").get_visible_text().matches("no-such-linter").count();
    assert!(run_connection_test(&admin, "tools.lost").matches("no-such-linter").count() > before);
    let text = run_connection_test(&admin, "tools.remote");
    assert_eq!(admin.get_page("/tools").html.matches("badge bad").count(), 2, "{text}");
    assert_contains(&text, "Shows <b>tables</b>.");
    for private in ["a-private-argument", HOOK_ID] {
        assert_not_contains(&text, private);
    }
    let page = admin.submit_form("/tools/tests", &[("subject", "tools.echo")]);
    assert_contains(&page.get_visible_text(), "no such tool or channel");
}

#[test]
fn a_channel_gets_a_test_message_or_says_why_not() {
    let chat = FakeChat::start();
    let channel = |name: &str, secret: &str| {
        let keys = format!("url_env = 'CHAT_URL'\nsecret_env = '{secret}'\nkeyword = '{KEYWORD}'");
        format!("[channels.{name}]\nkind = 'dingtalk'\n{keys}\n")
    };
    let site = Services::new().with_env("CHAT_URL", &chat.get_url("dingtalk"));
    let site = site.with_env("RIGHT", SECRET).with_env("WRONG", "not-the-secret");
    let channels = channel("team", "RIGHT") + &channel("stale", "WRONG");
    let fixture = site.start_server(&format!("{DEFAULT_SETTINGS}\n{channels}"));
    let admin = fixture.sign_in_as_admin();
    assert_contains(&run_connection_test(&admin, "channels.team"), "The service took the message.");
    let text = run_connection_test(&admin, "channels.stale");
    assert_contains(&text, "secret_env");
    assert_not_contains(&text, HOOK_ID);
    let [sent] = &chat.list_texts("dingtalk")[..] else { panic!("{text}") };
    assert_contains(sent, "A test message");
}
