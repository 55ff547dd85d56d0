//! The console in real Chromium. `.ci/check-console` installs what these need and runs them.

use std::path::Path;
use std::sync::mpsc::channel;

use firstpass_testkit::github::NewPull;
use firstpass_testkit::node::{ADMIN_TOKEN, wait_until};
use firstpass_testkit::shop::{BROKEN_CART, DIVISION, SLOW_STOCK, TAX};
use serde_json::json;

use crate::browser::Browser;
use crate::fixture::{Fixture, Services, list_approved_commits, list_routes};
use crate::{assert_contains, assert_not_contains, example};

const ENTER: char = '\u{e007}';
const RUN_AXE: &str = "return axe.run({resultTypes: ['violations']}).then(found => found.violations
    .filter(it => ['serious', 'critical'].includes(it.impact))
    .map(it => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`))";

fn sign_in(browser: &Browser, fixture: &Fixture, token: &str) {
    browser.navigate_to(&fixture.node.get_url());
    browser.fill_field("token", &format!("{token}{ENTER}"));
    browser.wait_for_text("h1", "Board");
}

#[test]
#[ignore = "needs Chromium: run .ci/check-console"]
fn an_operator_runs_the_server_from_a_browser() {
    let site = Services::new();
    example::history::insert_review_history(&site);
    let (fixture, browser) = (site.start_server("card_rounds = 1"), Browser::start());
    sign_in(&browser, &fixture, ADMIN_TOKEN);
    browser.click_element("Go through the set-up");
    browser.click_element("Repositories");
    browser.fill_field("name", &format!("acme/shop{ENTER}"));
    browser.wait_for_text("#notice", "acme/shop");

    // Live card updates must preserve the page's script state, focus and scroll position.
    browser.click_element("Board");
    browser.wait_for_text("#board", "No work yet");
    browser.run_script("window.wasNotReloaded = true");
    let (release, released) = channel::<()>();
    fixture.lock_script().before_review =
        Some(Box::new(move || released.recv().unwrap_or_default()));
    let new = NewPull { title: "Add a mean", ..NewPull::default() };
    fixture.open_pull(new, &[("cart.py", BROKEN_CART)]);
    browser.wait_for_text("[aria-label=Running]", "Add a mean");
    browser.resize_viewport(1280, 400);
    browser.run_script("document.querySelector('.card h3 a').focus(); scrollTo(0, 20)");
    drop(release);
    fixture.wait_until_idle();
    browser.wait_for_text("[aria-label=Done]", "Add a mean");
    browser.wait_for_text("[aria-label=Running]", "Nothing is running.");
    let state = "return [wasNotReloaded, document.activeElement.innerText, scrollY]";
    assert_eq!(browser.run_script(state), json!([true, "Add a mean", 20]));
    browser.resize_viewport(1280, 800);

    browser.click_element("Add a mean");
    browser.wait_for_text("#findings", DIVISION.title);
    assert_not_contains(&browser.get_text("#findings"), DIVISION.line);
    browser.click_element(DIVISION.title);
    browser.wait_for_text("#findings", DIVISION.line);
    assert_contains(&browser.get_text("#findings"), "Traced.");

    let clean = fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX)]);
    browser.click_element("Board");
    browser.click_element("Open approval");
    browser.wait_for_text("#approval", &clean.get_head());
    browser.click_element("Unblock");
    browser.wait_for_text("#decision", "unblocked by admin");
    assert_eq!(list_approved_commits(&clean), [clean.get_head()]);

    fixture.lock_script().fails_on = Some("reviewer");
    let failing = fixture.open_reviewed_pull("List the stock", &[("stock.py", SLOW_STOCK)]);
    fixture.lock_script().fails_on = None;
    browser.click_element("Board");
    browser.wait_for_text(".card.failed", "Incorrect API key");
    browser.click_element("Retry");
    wait_until("the finding's comment", || failing.list_threads().len() == 1);
    browser.wait_for_text("#board", "Nothing needs you.");

    browser.click_element("Trends");
    browser.wait_for_text("main", "billing");
    browser.select_option("period", "7 days");
    browser.select_option("repo", fixture.wait_for_card("root", "done")["repo"].as_str().unwrap());
    browser.click_element("Show");
    wait_until("the filter", || {
        browser.run_script("return location.search.includes('acme')") == true
    });
    browser.wait_for_text("main", "Division by zero");
    assert_not_contains(&browser.get_text("main"), "billing");
    browser.click_element("Sign out");
    browser.wait_for_text("#notice", "signed out");
    assert_eq!(browser.take_logged_errors(), [""; 0]);
}

/// If `FIRSTPASS_SCREENSHOTS` names a directory, a screenshot of each page is saved there.
#[test]
#[ignore = "needs Chromium and axe-core: run .ci/check-console"]
fn every_page_is_accessible_and_fits_a_phone() {
    let axe = std::env::var("FIRSTPASS_TEST_AXE").expect("FIRSTPASS_TEST_AXE names axe.min.js");
    let (axe, browser) = (std::fs::read_to_string(axe).unwrap(), Browser::start());
    let mut faults = Vec::new();
    let mut visit = |fixture: &Fixture, name: &str, path: &str| {
        browser.navigate_to(&format!("{}{path}", fixture.node.get_url()));
        faults.extend(audit_page(&browser, &axe, name));
    };

    let empty = Services::new().start_server("");
    visit(&empty, "sign-in", "/sign-in");
    sign_in(&browser, &empty, ADMIN_TOKEN);
    for (name, path) in list_pages(&empty) {
        visit(&empty, &format!("empty-{name}"), &path);
    }
    browser.navigate_to("about:blank");
    drop(empty);

    let (full, pages) = example::start_example_server();
    sign_in(&browser, &full, &full.run_operator_command(&["add", "example-operator"]));
    for (name, path) in list_pages(&full).into_iter().chain(pages) {
        visit(&full, &name, &path);
    }
    assert_eq!(browser.take_logged_errors(), [""; 0]);
    visit(&full, "error", "/nowhere");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Every route that returns a page, so that new pages are covered automatically.
fn list_pages(fixture: &Fixture) -> Vec<(String, String)> {
    let admin = fixture.sign_in_as_admin();
    let is_page = |path: &String| {
        let page = admin.get(path);
        page.status == 200 && page.get_header("content-type").starts_with("text/html")
    };
    let paths = list_routes("/").into_iter().filter(|it| it.0 == "GET").map(|it| it.1);
    let named = |path: String| match &path[1..] {
        "" => ("board".to_owned(), path),
        name => (name.replace('/', "-"), path),
    };
    let pages: std::collections::BTreeMap<_, _> = paths.filter(is_page).map(named).collect();
    pages.into_iter().collect()
}

fn audit_page(browser: &Browser, axe: &str, name: &str) -> Vec<String> {
    let mut faults = Vec::new();
    if let Some(directory) = std::env::var_os("FIRSTPASS_SCREENSHOTS") {
        save_screenshots(browser, Path::new(&directory), name);
    }
    browser.run_script(axe);
    browser.run_script("document.querySelectorAll('details').forEach(it => it.open = true)");
    // Colour scheme and width are independent, so two combinations cover both.
    for (width, scheme) in [(375, "dark"), (1280, "light")] {
        browser.resize_viewport(width, 800);
        browser.set_color_scheme(scheme);
        let found = browser.run_script(RUN_AXE);
        faults.extend(found.as_array().unwrap().iter().map(|it| format!("{name}, {scheme}: {it}")));
        if browser.run_script(
            "const it = document.documentElement; return it.scrollWidth > it.clientWidth",
        ) == true
        {
            faults.push(format!("{name} scrolls sideways at {width} px"));
        }
    }
    faults
}

fn save_screenshots(browser: &Browser, directory: &Path, name: &str) {
    std::fs::create_dir_all(directory).unwrap();
    let html = browser.run_script("return '<!doctype html>' + document.documentElement.outerHTML");
    std::fs::write(directory.join(format!("{name}.html")), html.as_str().unwrap()).unwrap();
    for (size, width) in [("narrow", 390), ("wide", 1280)] {
        browser.resize_viewport(width, 720);
        let height = browser.run_script("return document.documentElement.scrollHeight");
        browser.resize_viewport(width, height.as_u64().unwrap().min(2400));
        for scheme in ["dark", "light"] {
            browser.set_color_scheme(scheme);
            let file = directory.join(format!("{name}.{size}.{scheme}.png"));
            std::fs::write(file, browser.take_screenshot()).unwrap();
        }
    }
}
