//! Example rules, tools and channels, none of which affects the example reviews.

use serde_json::{Value, json};

use crate::fixture::Fixture;

pub const SETTINGS: &str = r#"
[[rule]]
name = "migrations"
sentence = "Look hard at migrations, and ask the database team."
when = { paths = ["migrations/**"] }
then = { effort = "deep", reviewers = ["acme/database"], tool = ["schema"] }

[tools.schema]
command = ["echo", "{files}"]
description = "Checks migrations against the live schema (example)."
rules = true

[tools.catalog]
mcp_command = ["example-catalog-server"]
reviewer = ["find_service", "owners"]
repos = ["acme/warehouse"]

[channels.team]
kind = "slack"
url_env = "EXAMPLE_SLACK_URL"
"#;

const BILLING_RULE_TEXT: &str =
    "Label billing changes, and make sure that amounts are integer cents.";
const MERGE_RULE_TEXT: &str = "Merge them when the tests pass.";

pub fn build_translation() -> Value {
    let then = json!({"labels": ["billing"], "convention": "Amounts are integer cents."});
    let rule = json!({"name": "money", "sentence": BILLING_RULE_TEXT, "when": {"paths": ["billing/**"]}, "then": then});
    json!({"rules": [rule], "not_expressed": [{"text": MERGE_RULE_TEXT, "reason": "No rule can merge."}]})
}

/// Returns the names and paths of the created pages.
pub fn create_example_rules(fixture: &Fixture, pull: &str) -> [(&'static str, String); 3] {
    let admin = fixture.sign_in_as_admin();
    let text = format!("{BILLING_RULE_TEXT} {MERGE_RULE_TEXT}");
    let (translation, page) = admin.submit_and_wait("/rules/translations", &[("text", &text)]);
    admin.submit_form("/rules", &[("toml", &page.get_textarea_value("toml"))]);
    admin.submit_form("/rules/changes", &[("name", "vendored"), ("deed", "off")]);
    for subject in ["tools.schema", "tools.catalog", "channels.team"] {
        admin.submit_and_wait("/tools/tests", &[("subject", subject)]);
    }
    [
        ("rules-translation", translation),
        ("rules-override", "/rules/edit?name=migrations".to_owned()),
        ("rules-test", admin.submit_and_wait("/rules/tests", &[("pull", pull)]).0),
    ]
}
