//! Rules that an operator writes, switches and tests in the console.

use std::sync::Arc;

use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::node::{ADMIN_TOKEN, Cluster, ServerProcess, wait_until};
use firstpass_testkit::shop::TAX;
use serde_json::json;

use crate::client::ConsoleClient;
use crate::fixture::{DEFAULT_SETTINGS, Fixture, MODEL_KEY, Services};
use crate::{assert_contains, assert_not_contains};

const MARKUP: &str = "</textarea><img src=x onerror=alert(1)>";
const DIFF: &str = "--- /dev/null\r\n+++ b/tax.py\r\n@@ -0,0 +1 @@\r\n+RATE = 2";

fn answer_request(seen: &RecordedRequest) -> FakeResponse {
    let rule = |then| json!({"name": "tax", "when": {"paths": ["tax*.py"]}, "then": then});
    FakeResponse::from_json(match seen.role.as_str() {
        "translator" if seen.user.contains("Approve") => {
            json!({"rules": [rule(json!({"approve": true}))]})
        }
        "translator" => json!({
            "rules": [rule(json!({"labels": ["tax"]}))],
            "not_expressed": [{"text": "and merge it", "reason": MARKUP}],
        }),
        "asker" => json!({"answers": [{"id": 1, "answer": "yes"}]}),
        _ => json!({"summary": "Adds the tax.", "findings": []}),
    })
}

fn create_services() -> Services {
    Services::with_model(FakeModel::start(answer_request), Arc::default())
}

fn format_rule(name: &str, when: &str, then: &str) -> String {
    format!("[[rule]]\nname = '{name}'\nwhen = {{ {when} }}\nthen = {{ {then} }}\n")
}

fn format_label_rule(name: &str, label: &str) -> String {
    format_rule(name, "paths = ['*.py']", &format!("labels = ['{label}']"))
}

fn apply_rule_action(admin: &ConsoleClient, name: &str, rule_action: &str) -> String {
    admin.submit_form("/rules/changes", &[("name", name), ("deed", rule_action)]).get_visible_text()
}

/// The labels that a new pull request with `title` gets.
fn get_labels_of_new_pull(fixture: &Fixture, title: &str) -> Vec<String> {
    let mut labels = fixture.open_reviewed_pull(title, &[("tax.py", TAX)]).list_labels();
    labels.sort();
    labels
}

fn list_audit_entries(fixture: &Fixture, action: &str) -> Vec<String> {
    let events = fixture.node.list_items(&format!("/api/v1/audit?action={action}"), "events");
    events.iter().map(|it| format!("{} {}", it["actor"], it["note"].as_str().unwrap())).collect()
}

#[test]
fn a_sentence_is_shown_as_a_rule_and_once_saved_changes_reviews_even_after_a_restart() {
    let fixture = create_services().start_server(DEFAULT_SETTINGS);
    let admin = fixture.sign_in_as_admin();
    assert_contains(&admin.get_page("/rules").get_visible_text(), "No rule has been made here yet");
    let sentence = format!("Label tax changes {MARKUP} and merge it");
    let (_, shown) = admin.submit_and_wait("/rules/translations", &[("text", &sentence)]);
    assert_contains(&shown.get_visible_text(), r#"labels = ["tax"]"#);
    assert_contains(&shown.get_visible_text(), &format!("Not expressed: “and merge it” {MARKUP}"));
    assert_eq!(get_labels_of_new_pull(&fixture, "Before"), [""; 0]);

    let list = admin.submit_form("/rules", &[("toml", &shown.get_textarea_value("toml"))]);
    assert_contains(&list.get_visible_text(), &sentence);
    assert_contains(&list.get_visible_text(), "Saved by admin");
    for page in [shown, list, admin.get_page("/rules/edit?name=tax"), admin.get_page("/audit")] {
        assert_not_contains(&page.html, "<img src=x");
    }
    assert_eq!(get_labels_of_new_pull(&fixture, "After"), ["tax"]);
    let [event] = &list_audit_entries(&fixture, "set_rule")[..] else { panic!("one event") };
    assert_contains(event, "\"admin\" tax: ");
    assert_contains(event, &sentence);

    let fixture = fixture.stop_server().start_server(DEFAULT_SETTINGS);
    let admin = fixture.sign_in_as_admin();
    assert_eq!(get_labels_of_new_pull(&fixture, "Restarted"), ["tax"]);
    apply_rule_action(&admin, "tax", "off");
    assert_eq!(get_labels_of_new_pull(&fixture, "Off"), [""; 0]);
    apply_rule_action(&admin, "tax", "on");
    let renamed = admin
        .get_page("/rules/edit?name=tax")
        .get_textarea_value("toml")
        .replace("\"tax\"", "\"vat\"");
    admin.submit_form("/rules", &[("toml", &renamed), ("edited", "tax")]);
    assert_eq!(get_labels_of_new_pull(&fixture, "Renamed"), ["vat"]);
    let list = admin.get_page("/rules").html;
    let (always_shown, confirmation) = list.split_once(r#"<details class="confirm">"#).unwrap();
    assert_not_contains(always_shown, r#"value="delete""#);
    assert_contains(confirmation.split("</details>").next().unwrap(), r#"value="delete""#);
    assert_contains(&apply_rule_action(&admin, "vat", "delete"), "No rule has been made here yet");
    assert_eq!(list_audit_entries(&fixture, "unset_rule").len(), 2);
}

#[test]
fn nothing_invalid_is_saved_whether_the_model_or_the_form_brings_it() {
    let fixture = create_services().start_server(DEFAULT_SETTINGS);
    let admin = fixture.sign_in_as_admin();
    let (_, page) = admin.submit_and_wait("/rules/translations", &[("text", "Approve the tax")]);
    assert_contains(&page.get_visible_text(), "no rule can approve");
    assert_not_contains(&page.html, r#"name="toml""#);
    assert_eq!(page.get_textarea_value("text"), "Approve the tax");

    let good = format_label_rule("good", "fine");
    for (more, problem) in [
        (format_rule("bad", "", "approve = true"), "in line 8, no rule can approve"),
        (format_rule("bad", "pathz = ['a']", "skip = true"), "did you mean paths?"),
        (
            format_rule("bad", "", &format!("guidance = '{MODEL_KEY}'")),
            "contains a possible secret",
        ),
        ("[tools.mine]\ncommand = ['true']".into(), "tools is not in a rule"),
        ("[model]\nname = 'other'".into(), "model is not in a rule"),
        (good.clone(), "two rules are called"),
        ("[[rule".into(), "in line 5"),
    ] {
        let page = admin.submit_invalid_form("/rules", &[("toml", &format!("{good}{more}"))]);
        assert_contains(&page, problem);
        assert_contains(&page, "name = 'good'");
        assert_not_contains(&page, MODEL_KEY);
    }
    assert_contains(&admin.submit_invalid_form("/rules", &[("toml", "# nothing")]), "has no rule");
    assert_contains(&apply_rule_action(&admin, "prose", "delete"), "Nothing was changed");
    assert_eq!(list_audit_entries(&fixture, "set_rule"), [""; 0]);

    admin.submit_form("/rules", &[("toml", &good)]);
    assert_contains(
        &admin.submit_invalid_form("/rules", &[("toml", &format_label_rule("good", "other"))]),
        "exists",
    );
}

#[test]
fn a_console_rule_overrides_the_operators_file_and_if_locked_the_repository() {
    let site = create_services();
    site.repo.write_file(
        ".firstpass.toml",
        format_label_rule("held", "theirs") + &format_label_rule("free", "own"),
    );
    site.repo.create_commit("Add rules");
    site.forge.push_branch(&site.repo, "trunk");
    let site = site.with_env("FIRSTPASS_LOCKED", "rule.held");
    let fixture =
        site.start_server(&format!("{DEFAULT_SETTINGS}\n{}", format_label_rule("filed", "file")));
    let admin = fixture.sign_in_as_admin();
    assert_contains(&admin.get_page("/setup").get_visible_text(), "which is no setting or rule");
    let rules = [("held", "ours"), ("free", "lost"), ("filed", "console")];
    let toml = rules.map(|(name, label)| format_label_rule(name, label)).concat();
    let list = admin.submit_form("/rules", &[("toml", &toml)]).get_visible_text();
    assert_contains(&list, "held locked");
    assert_contains(&list, "config.toml:5");
    assert_not_contains(
        &admin.get_page("/setup").get_visible_text(),
        "which is no setting or rule",
    );
    assert_eq!(get_labels_of_new_pull(&fixture, "Overridden"), ["console", "ours", "own"]);

    apply_rule_action(&admin, "filed", "delete");
    assert_contains(&apply_rule_action(&admin, "filed", "off"), "Switched off by admin");
    assert_eq!(get_labels_of_new_pull(&fixture, "Off"), ["ours", "own"]);
    apply_rule_action(&admin, "filed", "on");
    assert_eq!(get_labels_of_new_pull(&fixture, "Back"), ["file", "ours", "own"]);
}

#[test]
fn a_test_says_what_fires_and_why_and_its_questions_keep_to_the_budget() {
    let fixture = create_services().start_server(DEFAULT_SETTINGS);
    let admin = fixture.sign_in_as_admin();
    let pull = fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX)]);
    let rules = [
        format_rule("titled", "title = ['tax']", "labels = ['titled']"),
        format_rule("web", "paths = ['web/**']", "labels = ['web']"),
        format_rule("asked", "ask = 'Is it about money?'", "effort = 'deep'"),
    ];
    admin.submit_form("/rules", &[("toml", &rules.concat())]);
    let text =
        admin.submit_and_wait("/rules/tests", &[("pull", &pull.get_url())]).1.get_visible_text();
    for part in ["titled the operator’s fires", "it has Add the tax", "asked the operator’s fires"]
    {
        assert_contains(&text, part);
    }
    assert_contains(&text, "web the operator’s does not fire");
    assert_eq!(pull.list_labels(), [""; 0]);
    let elsewhere = [("repo", "other/shop"), ("diff", DIFF)];
    assert_contains(
        &admin.submit_invalid_form("/rules/tests", &elsewhere),
        "not a repository on the allowlist",
    );

    let fixture =
        fixture.stop_server().start_server(&format!("{DEFAULT_SETTINGS}\ndaily_tokens = 1"));
    let admin = fixture.sign_in_as_admin();
    let diff = [("repo", "acme/shop"), ("diff", DIFF)];
    let text = admin.submit_and_wait("/rules/tests", &diff).1.get_visible_text();
    assert_contains(&text, "asked the operator’s undecided");
    assert_contains(&text, "is spent");
    let (_, page) = admin.submit_and_wait("/rules/translations", &[("text", "Label the tax")]);
    assert_contains(&page.get_visible_text(), "is spent");
}

#[test]
fn a_tests_questions_go_to_the_model_that_the_repository_is_bound_to() {
    let own = FakeModel::start(answer_request);
    let bound = format!("base_url = '{}'\nname = 'own'\nrepos = ['acme/shop']", own.get_url());
    let asking = format_rule("asked", "ask = 'Is it about money?'", "effort = 'deep'");
    let fixture = create_services()
        .start_server(&format!("{DEFAULT_SETTINGS}\n[models.own]\n{bound}\n{asking}"));
    for (repo, calls) in [("acme/other", 0), ("acme/shop", 1)] {
        let form = [("repo", repo), ("diff", DIFF)];
        let (_, page) = fixture.sign_in_as_admin().submit_and_wait("/rules/tests", &form);
        assert_contains(&page.get_visible_text(), "asked the operator’s fires");
        assert_eq!(own.list_requests().len(), calls, "{repo}");
    }
}

#[test]
fn the_approval_page_and_the_list_of_reviews_name_the_rule_that_narrowed_the_review() {
    let fixture = create_services().start_server(DEFAULT_SETTINGS);
    let admin = fixture.sign_in_as_admin();
    let narrow = format_rule("only-safety", "paths = ['tax.py']", "dimensions = ['security']");
    admin.submit_form("/rules", &[("toml", &narrow)]);
    fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX)]);
    let page = admin
        .get_page(&format!("/approvals/{}", fixture.wait_for_card("approve", "blocked")["id"]));
    assert_contains(&page.get_visible_text(), "only-safety");
    fixture.open_reviewed_pull("Add the duty", &[("duty.py", TAX)]);
    let reviews = admin.get_page("/reviews").get_visible_text();
    let (whole, narrowed) = reviews.split_once("Add the tax").unwrap();
    assert_contains(whole, "Add the duty");
    assert_not_contains(whole, "narrowed");
    assert_contains(narrowed, "narrowed by the rules: only-safety");
}

#[test]
fn a_rule_that_calls_a_tool_not_allowed_for_rules_gets_a_warning() {
    let tool = "[tools.catalog]\nmcp_command = ['true']\nrules = ['owners']";
    let fixture = create_services().start_server(&format!("{DEFAULT_SETTINGS}\n{tool}"));
    for (action, is_doubted) in [("catalog.owners", false), ("catalog.remove", true)] {
        let calling = format_rule("calls", "paths = ['tax.py']", &format!("tool = ['{action}']"));
        let page = fixture
            .sign_in_as_admin()
            .submit_form("/rules", &[("toml", &calling), ("edited", "calls")]);
        assert_eq!(page.get_visible_text().contains("so it will not run"), is_doubted, "{action}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rule_that_one_node_saves_holds_on_another() {
    let cluster = Cluster::start();
    let fixture =
        create_services().with_env("DATABASE_URL", &cluster.url).start_server(DEFAULT_SETTINGS);
    let other = ServerProcess::start(&fixture.services.user);
    let there = ConsoleClient::new(&other).sign_in(ADMIN_TOKEN);
    there.submit_form("/rules", &[("toml", &format_label_rule("tax", "tax"))]);
    drop(other);
    wait_until("the rule to arrive", || fixture.node.read_log().contains("adjustments loaded"));
    assert_eq!(get_labels_of_new_pull(&fixture, "Add the tax"), ["tax"]);
}
