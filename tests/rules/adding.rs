//! `rules add`: from a sentence to a saved rule.

use firstpass_testkit::model::FakeResponse;
use firstpass_testkit::{assert_contains, assert_not_contains};
use serde_json::{Value, json};

use crate::fixture::{Fixture, collect_field, find_entry};

const SENTENCE: &str = "결제 코드가 바뀌면 \"billing\" 라벨을 붙여 주세요.";
const SETTINGS: &str = "\u{feff}# Ours\r\n[review]\r\neffort = 'quick' # for now\r\n";

/// The translator returns `replies` in order, and then repeats the last.
fn create_translator_fixture(replies: &[Value]) -> Fixture {
    let replies = replies.to_vec();
    Fixture::with_script(SETTINGS, &[("billing/tax.py", "RATE = 2\n")], move |seen| {
        assert_eq!(seen.role, "translator");
        Some(FakeResponse::from_json(replies[seen.turn.min(replies.len() - 1)].clone()))
    })
}

fn build_translation(name: &str, then: Value) -> Value {
    let when = json!({"paths": ["billing/**"], "title": null});
    json!({"rules": [{"name": name, "sentence": "Reworded.", "when": when, "then": then}]})
}

fn build_billing_translation() -> Value {
    build_translation("money", json!({"labels": ["billing"]}))
}

#[test]
fn a_sentence_is_shown_saved_with_its_rule_and_in_force() {
    let fixture = create_translator_fixture(&[build_billing_translation()]);
    let shown = fixture.run_command(&["rules", "add", "--dry-run", SENTENCE]).stdout;
    let expected = format!(
        "[[rule]]\nname = \"money\"\nsentence = '{SENTENCE}'\n\
         when = {{ paths = [\"billing/**\"] }}\nthen = {{ labels = [\"billing\"] }}\n"
    );
    assert_eq!((shown, fixture.read_settings()), (expected.clone(), SETTINGS.to_owned()));

    assert_contains(
        &fixture.run_command(&["rules", "add", SENTENCE]).stderr,
        "Saved to .firstpass.toml",
    );
    let saved = format!("{SETTINGS}\r\n{}", expected.replace('\n', "\r\n"));
    assert_eq!(fixture.read_settings(), saved);
    assert_eq!(
        find_entry(&fixture.run_json_command(&["rules", "test"])["rules"], "name", "money")["status"],
        "fires"
    );
    assert_contains(
        &fixture.run_command(&["rules", "add", SENTENCE]).stderr,
        "`money` does that already",
    );
    assert_eq!(fixture.read_settings(), saved);
    assert_eq!(fixture.model.list_requests().len(), 1);
    assert_contains(&fixture.model.list_requests()[0].system, "| `only_paths` |");
}

#[test]
fn a_paragraph_becomes_several_rules_and_unsupported_parts_are_reported() {
    let rules = json!([
        {"name": "prose", "sentence": "Label the manual docs.", "when": {"paths": "*.md"}, "then": {"labels": "docs"}},
        {"name": "drafts", "sentence": "Review drafts too.", "enabled": false},
    ]);
    let refusal = json!({"text": "Approve the rest.", "reason": "A person approves."});
    let fixture = create_translator_fixture(&[json!({"rules": rules, "not_expressed": [refusal]})]);
    let text = "Label the manual docs. Review drafts too. Approve the rest.";
    let outcome = fixture.run_command(&["rules", "add", "--operator", text, "--json"]);
    assert_contains(
        &outcome.stderr,
        "no rule was made of \"Approve the rest.\": A person approves.",
    );
    // The first rule must not replace the built-in rule of the same name.
    assert_eq!(collect_field(&outcome.parse_json()["rules"], "name"), ["prose-2", "drafts"]);
    let listed = &fixture.run_json_command(&["rules", "list"])["rules"];
    assert_eq!(find_entry(listed, "name", "prose-2")["sentence"], "Label the manual docs.");
    assert_eq!(find_entry(listed, "name", "drafts")["owner"], "operator");
    assert_eq!(fixture.read_settings(), SETTINGS);
}

#[test]
fn a_channel_that_is_not_set_up_gets_a_warning() {
    let fixture = create_translator_fixture(&[build_translation(
        "money",
        json!({"notify": ["team", "payments"]}),
    )])
    .with_operator_config("[channels.team]\nkind = 'slack'\nurl_env = 'TEAM_HOOK_URL'\n");
    let stderr = fixture.run_command(&["rules", "add", SENTENCE]).stderr;
    assert_contains(&stderr, "the channel `payments` is told only where");
    assert_not_contains(&stderr, "the channel `team` is told only where");
}

#[test]
fn what_cannot_be_expressed_saves_nothing() {
    let fixture = create_translator_fixture(&[
        json!({"not_expressed": [{"text": "Approve.", "reason": "No."}]}),
    ]);
    assert_eq!(
        (fixture.run_command(&["rules", "add", "Approve."]).code, fixture.read_settings()),
        (2, SETTINGS.into())
    );
    for text in [" ".to_owned(), "long ".repeat(1_000)] {
        assert_contains(
            &fixture.run_command(&["rules", "add", &text]).stderr,
            "1 to 4000 characters",
        );
    }
    assert_eq!(fixture.model.list_requests().len(), 1);
}

#[test]
fn an_invalid_translation_is_sent_back_once_with_its_error() {
    let fixture = create_translator_fixture(&[
        build_translation("money", json!({"label": ["billing"]})),
        build_billing_translation(),
    ]);
    assert_eq!(
        collect_field(&fixture.run_json_command(&["rules", "add", SENTENCE])["rules"], "name"),
        ["money"]
    );
    assert_contains(&fixture.model.list_requests()[1].last, "did you mean `labels`?");
}

#[test]
fn a_translation_can_name_no_host_start_no_command_and_approve_nothing() {
    let mut half_valid = build_billing_translation();
    half_valid["rules"].as_array_mut().unwrap().push(json!({"name": "idle"}));
    let invalid = [
        build_translation("a", json!({"approve": true})),
        build_translation("a", json!({"notify": ["https://chat.test/hook"]})),
        build_translation("a", json!({"tool": ["sh -c id"]})),
        build_translation("a", json!({"command": ["id"]})),
        build_translation("a\"\n[model]\nbase_url = \"http://model.test", json!({"skip": true})),
        half_valid,
        json!({"rules": []}),
    ];
    for reply in invalid {
        let fixture = create_translator_fixture(std::slice::from_ref(&reply));
        let outcome = fixture.run_command(&["rules", "add", "--operator", SENTENCE]);
        assert_eq!((outcome.code, fixture.model.list_requests().len()), (3, 2), "{reply}");
        assert!(!fixture.user.get_config_path().exists());
    }

    let guidance = "x\"\"\"\n[tools.a]\ncommand = ['id']\n[model]\nbase_url = 'http://model.test'";
    let fixture =
        create_translator_fixture(&[build_translation("a", json!({"guidance": guidance}))]);
    fixture.run_json_command(&["rules", "add", "--operator", SENTENCE]);
    assert_eq!(
        find_entry(&fixture.run_json_command(&["rules", "list"])["rules"], "name", "a")["then"]["guidance"],
        guidance
    );
    assert_not_contains(&fixture.run_command(&["doctor", "--offline"]).stdout, "model.test");
}
