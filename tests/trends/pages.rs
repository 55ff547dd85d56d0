//! The trends in the console.

use firstpass_testkit::node::ADMIN_TOKEN;
use firstpass_testkit::shop::{BATCHED_STOCK, DIVISION};

use crate::fixture::*;

#[test]
fn a_pull_requests_lifecycle_appears_in_the_trends() {
    let fixture = Fixture::start();
    assert_contains(&fixture.get_page("/trends"), "Nothing has been reviewed yet");
    fixture.deliver_last_event();
    fixture.repo.write_file("stock.py", BATCHED_STOCK);
    fixture.repo.create_commit("Load them at once");
    fixture.pull.push_head(&fixture.repo);
    fixture.deliver_last_event();
    fixture.pull.merge();
    fixture.deliver_last_event();

    let stats = fixture.get_stats();
    let totals = &stats["totals"];
    assert_eq!([&totals["reviews"], &totals["findings"], &totals["first_reviews"]], [2, 2, 1]);
    assert_eq!(totals["calls"], fixture.model.list_requests().len());
    let shares = [0, 1, 2].map(|at| stats["outcomes"][at]["share"].as_f64().unwrap());
    assert_eq!(shares, [0.5, 0.0, 0.5], "fixed, dismissed, merged while open");

    let page = fixture.get_page("/trends?repo=Acme/Shop&period=13w");
    for part in ["cart.py", "Division by zero", "Query in a loop", "50% merged open"] {
        assert_contains(&page, part);
    }
    assert_not_contains(&page, "style=");
    let behind = fixture.get_page("/trends/findings?kind=Division+by+zero");
    assert_contains(&behind, DIVISION.title);
    assert_not_contains(&behind, "stock.py");
    assert_contains(&fixture.get_page("/trends/findings?repo=acme/shop&module=stock.py"), "fixed");
}

#[test]
fn a_shadow_review_s_findings_count_but_have_no_outcome() {
    let fixture = Fixture::with_settings("repos = ['acme/*']\nshadow = ['acme/shop']", |user| user);
    fixture.deliver_last_event();
    fixture.pull.merge();
    fixture.deliver_last_event();
    let stats = fixture.get_stats();
    assert_eq!([&stats["totals"]["findings"], &stats["not_posted"]], [2, 2]);
    assert_eq!([&stats["outcomes"][2]["findings"], &stats["totals"]["first_reviews"]], [0, 0]);
    assert_contains(&fixture.get_page("/trends"), "Shadow reviews found 2 more");
}

#[test]
fn markup_stays_text_and_no_cell_is_a_formula() {
    let fixture = Fixture::start();
    let findings = [(&*format!("\">{MARKUP}/a.py"), MARKUP), ("=SUM(A1)/b.py", "@cmd|' /C calc'")];
    let sent = fixture.send_report(ADMIN_TOKEN, &build_ci_report("git.test/acme/site", &findings));
    assert_eq!(sent.status, 200, "{sent:?}");

    assert_markup_is_text(&fixture.get_page("/trends"));
    assert_markup_is_text(&fixture.get_page("/trends/findings?kind=Other"));
    assert_markup_is_text(&fixture.get_page("/trends/findings?kind=%3Cscript%3Ealert(1)"));
    assert_contains(
        &fixture.get_page("/trends.csv"),
        "module,git.test/acme/site,'=SUM(A1),findings,1\n",
    );
    let exported = fixture.get_page("/trends/findings.csv?kind=Other");
    assert_contains(&exported, ",7,'=SUM(A1)/b.py,1,blocker,logic,'@cmd|' /C calc',open\n");
}

#[test]
fn a_wrong_filter_is_refused_with_the_right_ones() {
    let fixture = Fixture::start();
    for host in ["a.test", "b.test"] {
        fixture.send_report(ADMIN_TOKEN, &build_ci_report(&format!("{host}/acme/site"), &[]));
    }
    for (path, status, says) in [
        ("/trends?period=90d", 400, "7d, 30d, 13w, 12m, all"),
        ("/trends?repository=x", 400, "use repo, period"),
        ("/trends?repo=acme/site", 400, "a.test/acme/site or b.test/acme/site"),
        ("/trends?repo=acme/none", 404, "no review of the repository"),
        ("/trends/findings", 400, "a `kind` or a `module`"),
    ] {
        let response = fixture.node.get(path);
        assert_eq!(response.status, status, "{path}");
        assert_contains(&response.body, says);
    }
    assert_contains(&fixture.get_page("/trends?repo=a.test/acme/site"), "No finding was posted");
}
