//! The JSON report and the lessons file.

use std::collections::BTreeSet;

use firstpass_testkit::assert_contains;
use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::node::ServerProcess;
use firstpass_testkit::repo::Repo;
use firstpass_testkit::scripted::{build_defect_finding, parse_files_to_review};
use firstpass_testkit::shop::{
    BROKEN_CART, DIVISION, LOGIN, QUERIES, SLOW_STOCK, TAX, UNCERTAIN_REDIRECT,
};
use serde_json::{Value, json};

use crate::database::{REASON, UNREADABLE_REPLY};
use crate::environment::{NO_SCHEDULES, TestEnvironment, post_as_admin};
use crate::{VersionFixtures, assert_backward_compatible, create_user};

const GUARDED: &str = "def pay(user):\n    require_login(user)\n    charge(user)\n";
const UNGUARDED: &str = "def pay(user):\n    charge(user)\n";
const SETTINGS: &str = "\
review = { one_file_per_request = true, show_unreadable_replies = true }
model = { input_price = 2, output_price = 8 }
channels.team = { kind = 'slack', url_env = 'TEAM_URL' }

[[rule]]
name = 'money'
sentence = 'Have the payments team look at the cart.'
when = { paths = ['cart.py'] }
then = { labels = ['money'], reviewers = ['acme/payments'], notify = ['team'] }";

fn answer_request(seen: &RecordedRequest) -> FakeResponse {
    if seen.role == "verifier" {
        let verdict = |(claim, id): (&str, u32)| {
            let verdict = match claim {
                _ if claim.contains(UNCERTAIN_REDIRECT.title) => "uncertain",
                _ if claim.contains(QUERIES.title) => "refuted",
                _ => "confirmed",
            };
            json!({"id": id, "verdict": verdict, "reason": "Traced to its callers."})
        };
        let verdicts = seen.user.split("\n## Claim ").skip(1).zip(1..).map(verdict);
        return FakeResponse::from_json(json!({"verdicts": Value::from_iter(verdicts)}));
    }
    let summary = "Adds helpers for prices and stock.";
    if seen.role != "reviewer" {
        return FakeResponse::from_json(json!({"summary": summary}));
    }
    let found = match parse_files_to_review(seen)[0].0 {
        "cart.py" => build_defect_finding(&DIVISION, "cart.py", 7),
        "stock.py" => build_defect_finding(&QUERIES, "stock.py", 2),
        "login.py" => build_defect_finding(&UNCERTAIN_REDIRECT, "login.py", 2),
        "pay.py" => json!({
            "path": "pay.py", "quote": "require_login(user)", "severity": "blocker",
            "category": "security", "title": "Anyone can pay as any user",
            "explanation": "The check of the login is gone.", "fix": "Keep it.",
        }),
        _ => return FakeResponse::from_text(UNREADABLE_REPLY),
    };
    FakeResponse::from_json(json!({"summary": summary, "findings": [found]}))
}

/// Returns a report in which every field has a value, and all text sent to the model.
pub fn review_with_lessons(lessons: &str) -> (Value, String) {
    let repo = Repo::new();
    repo.write_file(".firstpass/lessons.toml", lessons);
    repo.write_file("pay.py", GUARDED);
    repo.create_commit("Start the shop");
    for (path, text) in [
        ("cart.py", BROKEN_CART),
        ("login.py", LOGIN),
        ("pay.py", UNGUARDED),
        ("stock.py", SLOW_STOCK),
        ("tax.py", TAX),
    ] {
        repo.write_file(path, text);
    }
    repo.create_commit("Add the mean price");
    let model = FakeModel::start(answer_request);
    // A local review sends no chat notification.
    let user =
        create_user().model(model.get_url()).env("TEAM_URL", model.get_url()).config(SETTINGS);
    let outcome = user.run_command(repo.path(), &["review", "HEAD", "--format", "json"]);
    (outcome.parse_json(), model.list_requests().into_iter().map(|seen| seen.prompt).collect())
}

/// Submits `report` to the server as a CI job does.
pub fn send_report(node: &ServerProcess, report: &Value) {
    let run = json!({
        "repo": "forge.test/acme/site", "number": 7, "run": "first", "state": "open",
        "seconds": 42, "usage": report["usage"], "report": report,
    });
    post_as_admin(node, "/api/v1/reports", "application/json", run.to_string());
}

/// The JSON path and type of each field of `value`.
fn list_field_types(value: &Value, json_path: &str) -> BTreeSet<String> {
    let kind = match value {
        Value::Object(all) => {
            return all
                .iter()
                .flat_map(|(key, it)| list_field_types(it, &format!("{json_path}.{key}")))
                .collect();
        }
        Value::Array(all) => {
            let items = all.iter().flat_map(|it| list_field_types(it, &format!("{json_path}[]")));
            return items.chain([format!("{json_path}: list")]).collect();
        }
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "text",
    };
    BTreeSet::from([format!("{json_path}: {kind}")])
}

#[test]
fn the_same_review_gives_every_field_with_its_type_and_uses_the_lessons() {
    for version in VersionFixtures::list_all() {
        let then: Value = version.read_json("report.json");
        let (now, prompts) = review_with_lessons(&version.read_text("lessons.toml"));
        let lost = &list_field_types(&then, "") - &list_field_types(&now, "");
        assert!(lost.is_empty(), "{version:?} had {lost:#?}");
        for same in ["/schema", "/verdict", "/findings/0/id", "/findings/1/id", "/lessons"] {
            assert_eq!(now.pointer(same), Some(then.pointer(same).unwrap()), "{same}");
        }
        assert_contains(&prompts, REASON);
    }
}

#[test]
fn a_server_stores_every_field_of_a_ci_report() {
    for version in VersionFixtures::list_all() {
        let (report, shop) = (version.read_json::<Value>("report.json"), TestEnvironment::new());
        let node = shop.start_server(NO_SCHEDULES);
        send_report(&node, &report);
        assert_backward_compatible(
            &node.get("/api/v1/reviews/1").parse_json()["report"],
            &report,
            "report",
        );
        assert_contains(&node.get("/pulls/forge.test/acme/site/7").body, DIVISION.fix);
    }
}
