//! A server populated with example data by real reviews of sample pull requests.

mod code;
pub mod history;
mod rules;

use std::sync::Arc;

use firstpass_testkit::github::{NewPull, Protection};
use firstpass_testkit::model::FakeModel;
use firstpass_testkit::node::{ADMIN_TOKEN, wait_until};

use self::code::{FIXED_VIEWS, HANGING_DIRECTORY, REFUNDS, REJECTED_DIRECTORY, VIEWS};
use crate::fixture::{DEFAULT_SETTINGS, Fixture, Services};

/// Returns a server with cards in every state, and the names and paths of pages that cannot be
/// derived from the route table.
pub fn start_example_server() -> (Fixture, Vec<(String, String)>) {
    let site = Services::with_model(FakeModel::start(code::answer_request), Arc::default())
        .with_env("LLM_MODEL", "example-model")
        .with_env("FIRSTPASS_MODEL_INPUT_PRICE", "3")
        .with_env("FIRSTPASS_MODEL_OUTPUT_PRICE", "15");
    history::insert_review_history(&site);
    site.forge.require_check(Protection::Ruleset, "tests");
    let fixture = site.start_server(DEFAULT_SETTINGS);
    let approval = |fixture: &Fixture| {
        format!("/approvals/{}", fixture.wait_for_card("approve", "blocked")["id"])
    };

    let rounding = open_clean_pull(&fixture, "Round prices once, at the till", "billing/");
    fixture.wait_until_idle();
    fixture.services.forge.set_check_run(&rounding.get_head(), "tests", Some("success"));
    let (approved, id) =
        (approval(&fixture), fixture.wait_for_card("approve", "blocked")["id"].clone());
    fixture.node.call_api(ADMIN_TOKEN, "POST", &format!("/api/v1/cards/{id}/unblock"));
    let shipping = open_clean_pull(&fixture, "Show the delivery date in the cart", "shipping/");
    fixture.wait_until_idle();
    fixture.services.forge.set_check_run(&shipping.get_head(), "tests", Some("success"));
    let ready = approval(&fixture);
    open_clean_pull(&fixture, "Accept gift cards at checkout", "gifts/");
    fixture.wait_until_idle();
    let held = approval(&fixture);
    let failed = open_clean_pull(&fixture, "Export the monthly sales report", REJECTED_DIRECTORY);
    fixture.wait_until_idle();

    let files = [
        ("billing/refunds.py", REFUNDS),
        ("web/views.py", VIEWS),
        ("docs/refunds.md", "An order can be refunded in parts.\n"),
    ];
    let refunds = fixture.open_reviewed_pull("Allow partial refunds (example data)", &files);
    let finding = fixture.node.list_items("/api/v1/findings?outcome=open", "findings");
    let finding = finding.iter().find(|it| it["category"] == "logic").unwrap()["id"].clone();
    fixture.push_files(&refunds, &[("web/views.py", FIXED_VIEWS)]);
    fixture.deliver_last_event();
    fixture.wait_until_idle();

    let fixture = fixture
        .stop_server()
        .start_server(&format!("repos = ['acme/*']\nworkers = 2\n{}", rules::SETTINGS));
    open_clean_pull(&fixture, "Break the sales report down by region", REJECTED_DIRECTORY);
    fixture.wait_for_card("review", "waiting");
    let titles = ["Rank search results by stock", "Suggest other spellings", "Index product tags"];
    let queued = titles.map(|title| open_clean_pull(&fixture, title, HANGING_DIRECTORY));
    wait_until("the workers to be busy", || {
        let count =
            |state| fixture.node.list_items(&format!("/api/v1/cards?state={state}"), "cards").len();
        (count("running"), count("ready")) == (2, 1)
    });

    let pull = fixture.get_pull_page_path(&refunds);
    let reviews = fixture
        .node
        .list_items(&format!("/api/v1/reviews?number={}", refunds.get_number()), "reviews");
    let pages = [
        ("board-one-state", "/?state=done".to_owned()),
        ("board-no-match", "/?repo=acme/none".to_owned()),
        ("pull", format!("{pull}?finding={finding}")),
        ("pull-earlier", format!("{pull}?review={}", reviews[1]["id"])),
        ("pull-timeline", format!("{pull}?tab=timeline")),
        ("pull-exchanges", format!("{pull}?tab=exchanges")),
        ("pull-failed", fixture.get_pull_page_path(&failed)),
        ("pull-queued", fixture.get_pull_page_path(&queued[2])),
        ("pull-no-exchanges", format!("{}?tab=exchanges", fixture.get_pull_page_path(&queued[2]))),
        ("exchange-with-tool", "/exchanges/2".to_owned()),
        ("approval", ready),
        ("approval-held", held),
        ("approval-given", approved),
        (
            "trends-findings",
            "/trends/findings?repo=git.example/acme/shop&module=billing".to_owned(),
        ),
        ("audit-no-match", "/audit?q=nothing+like+this&actor=admin".to_owned()),
    ];
    let pages = pages.into_iter().chain(rules::create_example_rules(&fixture, &refunds.get_url()));
    (fixture, pages.map(|(name, path)| (name.to_owned(), path)).collect())
}

/// Opens a pull request that has no defect.
fn open_clean_pull(
    fixture: &Fixture,
    title: &str,
    directory: &str,
) -> firstpass_testkit::github::FakePull {
    let code = format!("def label():\n    return {title:?}\n");
    let files = [(&*format!("{directory}labels.py"), &*code), ("CHANGELOG.md", title)];
    fixture.open_pull(NewPull { title, ..NewPull::default() }, &files)
}
