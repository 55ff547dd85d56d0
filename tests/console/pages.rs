//! The board and pull request pages, without JavaScript.

use firstpass_store::{Effect, Kind, NewCard, PullRequestKey, Revision, StoreOptions};
use firstpass_testkit::github::NewPull;
use firstpass_testkit::node::{wait_for_value, wait_until};
use firstpass_testkit::scripted::build_defect_finding;
use firstpass_testkit::shop::{BROKEN_CART, DIVISION, FIXED_CART, QUERIES, TAX, TWO_DEFECTS};
use serde_json::json;

use crate::client::{ConsoleClient, PageResponse, encode_form};
use crate::fixture::{
    DEFAULT_SETTINGS, Fixture, MODEL_KEY, Services, list_approved_commits, list_routes,
};
use crate::{assert_contains, assert_not_contains};

/// Waits for the page of the newest exchange of `role`, which is stored asynchronously.
pub fn wait_for_exchange(client: &ConsoleClient, pull: &str, role: &str) -> PageResponse {
    let id = wait_for_value("an exchange", || {
        let list = client.get_page(&format!("{pull}?tab=exchanges")).html;
        Some(list.split_once(&format!("\">{role}</a>"))?.0.rsplit('/').next()?.to_owned())
    });
    client.get_page(&format!("/exchanges/{id}"))
}

fn list_cards(page: &PageResponse) -> Vec<String> {
    page.find_values_after(r#" id="card-"#)
}

#[test]
fn the_board_lists_actionable_cards_first_and_retries_a_failure() {
    let fixture = Fixture::start();
    let admin = fixture.sign_in_as_admin();
    assert_contains(&admin.get_page("/").get_visible_text(), "No work yet");
    let clean = fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX)]);
    fixture.lock_script().fails_on = Some("reviewer");
    let broken = fixture.open_reviewed_pull("Add prices", &TWO_DEFECTS);
    let gate = fixture.wait_for_card("approve", "blocked")["id"].to_string();
    let failed = fixture.wait_for_card("review", "failed")["id"].to_string();

    let board = admin.get_page("/");
    assert_eq!(list_cards(&board)[..2], [gate.clone(), failed.clone()]);
    for text in ["Needs a person 2", "Add the tax", "Incorrect API key"] {
        assert_contains(&board.get_visible_text(), text);
    }
    let (_, done) = board.html.split_once(r#"aria-label="Done""#).unwrap();
    assert_contains(done, "Add the tax");
    assert_not_contains(done, "Add prices");
    assert!(board.find_values_after(r#"href=""#).contains(&clean.get_url()));
    assert_eq!(list_cards(&admin.get_page("/?kind=approve&state=&repo=")), [gate]);
    assert_eq!(list_cards(&admin.get_page("/?state=failed&repo=acme/shop")), [failed.as_str()]);
    assert_contains(&admin.get_page("/?repo=acme/other").get_visible_text(), "No card matches");
    assert_contains(&admin.get("/?state=lost").get_visible_text(), "is not one of ready, running");
    assert_contains(
        &admin.get_page(&fixture.get_pull_page_path(&broken)).get_visible_text(),
        "incomplete",
    );

    fixture.lock_script().fails_on = None;
    let retry =
        || admin.submit_form(&format!("/cards/{failed}/retry"), &[("back", "/?kind=review")]);
    assert_contains(&retry().get_visible_text(), "You retried the review card of acme/shop#2.");
    assert_not_contains(&admin.get_page("/").get_visible_text(), "You retried");
    fixture.wait_until_idle();
    assert_eq!(broken.list_threads().len(), 2);
    assert_contains(&retry().get_visible_text(), "Cannot retry card");
}

#[test]
fn a_long_column_is_paginated_and_a_card_can_be_cancelled() {
    let fixture = Services::new().start_server("workers = 0");
    let card = |number| {
        let pull = PullRequestKey::new("git.test/acme/shop", number);
        Effect::Ensure(NewCard::new(Kind::Review, &pull, &Revision::new("é".repeat(9), "base")))
    };
    let cards: Vec<_> = (1..=70).map(card).collect();
    fixture.services.with_store(StoreOptions::default(), async |it| {
        it.apply_effects("intake", &cards).await.unwrap()
    });
    let admin = fixture.sign_in_as_admin();
    let board = admin.get_page("/");
    assert_contains(&board.get_visible_text(), "Ready 70");
    assert_contains(&board.html, r#"href="/?state=ready">More ready cards"#);
    let first = admin.get_page("/?state=ready");
    let second = admin.get_page(&first.find_values_after(r#"rel="next" href=""#)[0]);
    let all: Vec<_> = (1..=70).rev().map(|id| id.to_string()).collect();
    assert_eq!([list_cards(&first), list_cards(&second)].concat(), all);
    assert_contains(
        &admin.submit_form("/cards/3/cancel", &[]).get_visible_text(),
        "Cancelled by admin.",
    );

    let digest =
        [Effect::Ensure(NewCard { kind: Kind::Notify, ..NewCard::root(&PullRequestKey::none()) })];
    fixture.services.with_store(StoreOptions::default(), async |it| {
        it.apply_effects("tick", &digest).await.unwrap()
    });
    assert_contains(&admin.get_page("/").get_visible_text(), "Weekly digest");
    ["/", "/audit"].iter().for_each(|path| assert_not_contains(&admin.get_page(path).html, "#0"));
}

#[test]
fn pull_request_pages_show_findings_skipped_files_cost_and_exchanges() {
    let site = Services::new().with_env("FIRSTPASS_MODEL_INPUT_PRICE", "3");
    let fixture =
        site.with_env("FIRSTPASS_MODEL_OUTPUT_PRICE", "15").start_server(DEFAULT_SETTINGS);
    let mut invented = build_defect_finding(&QUERIES, "cart.py", 2);
    invented["title"] = json!("Loads what is not there");
    fixture.lock_script().extra_findings.push(invented);
    let pull = fixture
        .open_reviewed_pull("Add a mean", &[("cart.py", BROKEN_CART), ("notes.md", "Means.\n")]);
    let (admin, path, first_head) =
        (fixture.sign_in_as_admin(), fixture.get_pull_page_path(&pull), pull.get_head());
    let text = admin.get_page(&path).get_visible_text();
    for part in [
        "Add a mean",
        DIVISION.title,
        "return total / len(items)",
        "VerifierTraced.",
        "1 open of 1",
        "Loads what is not there unanchored",
        "notes.md checks only",
        "Cost0.0",
    ] {
        assert_contains(&text, part);
    }
    let exchange = wait_for_exchange(&admin, &path, "Verifier").get_visible_text();
    assert_contains(&exchange, DIVISION.title);
    assert_contains(&exchange, r#""verdict": "confirmed""#);

    fixture.lock_script().extra_findings.clear();
    let head = fixture.push_files(&pull, &[("cart.py", FIXED_CART)]);
    fixture.deliver_last_event();
    fixture.wait_until_idle();
    assert_contains(&admin.get_page(&path).get_visible_text(), &format!("Fixed in {}", &head[..7]));
    assert_contains(
        &admin.get_page(&format!("{path}?review=1")).get_visible_text(),
        "1 finding closed since.",
    );
    let earlier = admin.get_page(&format!("{path}?review=1")).get_visible_text();
    assert_contains(&earlier, &format!("Review of {}", &first_head[..7]));
    assert_contains(&earlier, &format!("of an earlier commit. The newest, {}", &head[..7]));
    let timeline = admin.get_page(&format!("{path}?tab=timeline")).get_visible_text();
    let locations =
        ["began to wait", "Reviewed: blocked", "first seen"].map(|it| timeline.find(it));
    assert!(locations.is_sorted() && locations[0].is_some(), "{timeline}");

    for missing in
        ["/pulls/a/b/c/1", "/pulls/x", "/exchanges/99", "/approvals/1", &format!("{path}?review=9")]
    {
        assert_eq!(admin.get(missing).status, 404, "{missing}");
    }
}

#[test]
fn exchanges_contain_no_secret_and_expire() {
    let fixture = Fixture::start();
    let secret = ["ghp", "_", "a1B2c3D4e5F6g7H8i9J0", "k1L2m3N4o5P6q7R8"].concat();
    let code = format!("TOKEN = \"{secret}\"\nNOTE = \"{MODEL_KEY}\"\nKEPT = \"in sight\"\n");
    let title = format!("Use {secret}");
    let path =
        fixture.get_pull_page_path(&fixture.open_reviewed_pull(&title, &[("keys.py", &code)]));
    let exchange =
        wait_for_exchange(&fixture.sign_in_as_admin(), &path, "Reviewer").get_visible_text();
    assert_contains(&exchange, "in sight");
    assert_not_contains(&exchange, &secret);
    assert_not_contains(&exchange, MODEL_KEY);

    let fixture =
        fixture.stop_server().start_server(&format!("{DEFAULT_SETTINGS}\nkeep_exchanges_days = 0"));
    assert_eq!(fixture.sign_in_as_admin().get("/exchanges/1").status, 404);
    fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX)]);
    fixture.services.with_store(StoreOptions::default(), async |store| {
        let indefinitely = std::time::Duration::MAX;
        assert_eq!(store.get_exchange(2, indefinitely).await, Ok(None));
    });
    wait_until("the clean-up", || {
        let kept = async |store: &firstpass_store::Store| {
            store.get_exchange(1, std::time::Duration::MAX).await
        };
        fixture.services.with_store(StoreOptions::default(), kept) == Ok(None)
    });
}

#[test]
fn a_false_positive_is_withdrawn_permanently_and_approval_still_needs_an_unblock() {
    let fixture = Fixture::start();
    let pull = fixture.open_reviewed_pull("Add a mean", &[("cart.py", BROKEN_CART)]);
    let on_call = fixture
        .create_anonymous_client()
        .sign_in(&fixture.run_operator_command(&["add", "on-call"]));
    let mark =
        || on_call.submit_form("/findings/1/false-alarm", &[("reason", "Carts are never empty")]);
    assert_contains(
        &mark().get_visible_text(),
        "Marked as a false alarm by on-call: Carts are never empty",
    );
    assert_contains(&mark().get_visible_text(), "is marked as a false alarm already");
    fixture.wait_until_idle();
    let thread = format!("{:?}", pull.list_threads());
    assert_contains(&thread, "Withdrawn: an operator marked it as a false alarm");
    assert_not_contains(&thread, "Carts are never empty");
    let timeline = on_call
        .get_page(&format!("{}?tab=timeline", fixture.get_pull_page_path(&pull)))
        .get_visible_text();
    assert_contains(&timeline, "A lesson was learned");
    assert_contains(&timeline, "False alarm by on-call: Divides");
    assert_not_contains(&timeline, "node-");
    assert_eq!(fixture.wait_for_card("approve", "blocked")["head"], pull.get_head());

    // The model finds it again, and someone reopens its thread.
    pull.unresolve_thread("maintainer", pull.list_threads()[0].id());
    fixture.push_files(&pull, &[("cart.py", &format!("import math\n{BROKEN_CART}"))]);
    fixture.deliver_last_event();
    fixture.wait_until_idle();
    assert_eq!(fixture.wait_for_card("approve", "blocked")["head"], pull.get_head());
    assert_eq!((pull.list_threads().len(), list_approved_commits(&pull).len()), (1, 0));
    let findings = fixture.node.list_items("/api/v1/findings?outcome=false_alarm", "findings");
    assert_eq!(findings.iter().map(|it| &it["title"]).collect::<Vec<_>>(), [DIVISION.title]);
    let events = fixture.node.list_items("/api/v1/audit?action=false_alarm", "events");
    assert_eq!(events.iter().map(|it| &it["actor"]).collect::<Vec<_>>(), ["on-call"]);
}

#[test]
fn the_navigation_marks_a_pages_own_section_and_none_for_an_unknown_address() {
    let fixture = Fixture::start();
    let admin = fixture.sign_in_as_admin();
    let marks = |path: &str, section: &str| {
        admin.get(path).html.contains(&format!(r#"href="{section}" aria-current="page"><svg"#))
    };
    assert!(marks("/", "/") && marks("/rules/tests", "/rules") && marks("/pulls/x", "/reviews"));
    for unknown in ["/nothing", "/rulesets"] {
        let page = admin.get(unknown);
        assert_contains(&page.get_visible_text(), "Go to the board");
        assert_not_contains(&page.html, "aria-current");
    }
}

#[test]
fn markup_in_titles_paths_and_model_text_stays_text() {
    let markup = |name: &str| format!("\"'><evil {name}> `<evil in-code>`");
    let fixture = Fixture::start();
    fixture.lock_script().finding_overrides = json!({
        "title": markup("title"), "explanation": markup("explanation"), "fix": markup("fix"),
        "suggestion": "    return '<evil suggestion>'",
    });
    let mut invented = build_defect_finding(&QUERIES, "<evil path>.py", 1);
    invented["title"] = json!(markup("withheld"));
    fixture.lock_script().extra_findings.push(invented);
    let (title, code) =
        (markup("pull"), BROKEN_CART.replace("in items)", "in items)  # <evil code>"));
    let new = NewPull { title: &title, author: "<evil author>", ..NewPull::default() };
    let pull =
        fixture.open_pull(new, &[("<evil path>.py", &code), ("<evil unread>.md", "Notes.\n")]);
    fixture.wait_until_idle();
    let (admin, path) = (fixture.sign_in_as_admin(), fixture.get_pull_page_path(&pull));
    let mut pages = vec![
        wait_for_exchange(&admin, &path, "Reviewer"),
        admin.submit_form("/findings/1/false-alarm", &[("reason", &markup("reason"))]),
        admin.get(&format!("/approvals/{}", fixture.wait_for_card("approve", "blocked")["id"])),
    ];
    let given = markup("query");
    let queries =
        ["", "q", "repo", "actor", "state", "tab"].map(|name| encode_form(&[(name, &given)]));
    let routes =
        list_routes(&path).into_iter().filter(|it| it.0 == "GET" && !it.1.starts_with("/api"));
    for (_, route) in routes {
        pages.push(admin.get(&route));
        pages.extend(queries.iter().map(|query| admin.get(&format!("{route}?{query}"))));
    }
    pages.push(admin.get_page(&format!("{path}?tab=timeline")));
    pages.push(
        fixture
            .create_anonymous_client()
            .get_page(&format!("/sign-in?{}", encode_form(&[("next", &given)]))),
    );
    pages.retain(|page| page.get_header("content-type").starts_with("text/html"));
    for page in &pages {
        assert_not_contains(&page.html, "<evil");
        assert_not_contains(&page.html, "\"'");
    }
    let text: String = pages.iter().map(PageResponse::get_visible_text).collect();
    let names =
        "title explanation fix suggestion withheld pull code author path unread reason query";
    names.split(' ').for_each(|name| assert!(text.contains(&format!("<evil {name}>")), "{name}"));
}
