//! Lessons on the server and in the console.

use firstpass_testkit::github::{FakeGitHub, FakePull, NewPull, Token};
use firstpass_testkit::scripted::build_defect_finding;
use firstpass_testkit::shop::*;
use serde_json::{Value, json};

use crate::fixture::{DEFAULT_SETTINGS, Fixture, MODEL_KEY, Services};
use crate::{assert_contains, assert_not_contains};

const REASON: &str = "Every page here has three keys at most.";
const FILE: &str = ".firstpass/lessons.toml";

fn dismiss_finding(fixture: &Fixture, pull: &FakePull, reason: &str) {
    for thread in pull.list_threads() {
        pull.post_reply("maintainer", thread.id(), &format!("@firstpass dismiss {reason}"));
    }
    fixture.deliver_last_event();
    fixture.wait_until_idle();
}

fn list_lessons(fixture: &Fixture) -> Vec<Value> {
    fixture.node.list_items("/api/v1/lessons?repo=", "lessons")
}

/// The prompts sent to the models while `work` runs.
fn capture_prompts(fixture: &Fixture, work: impl FnOnce()) -> String {
    let before = fixture.services.model.list_requests().len();
    work();
    fixture.wait_until_idle();
    let calls = fixture.services.model.list_requests().split_off(before);
    assert!(!calls.is_empty());
    calls.into_iter().map(|seen| seen.prompt).collect()
}

fn capture_prompts_for_path(fixture: &Fixture, path: &str) -> String {
    capture_prompts(fixture, || drop(fixture.open_pull(NewPull::default(), &[(path, SLOW_STOCK)])))
}

#[test]
fn a_lesson_reaches_no_other_repository_nor_the_same_name_on_another_host() {
    let (site, secret) = (Services::new(), "the other host's own words");
    let other = FakeGitHub::start(&site.repo);
    site.forge.add_repository("acme/site");
    let hosts = [site.forge.get_web_url(), other.get_web_url()]
        .map(|it| it.split('/').nth(2).unwrap().to_owned());
    let fixture = site
        .with_env("WORK_TOKEN", &other.create_token(Token::App))
        .with_env("WORK_SECRET", secret)
        .start_server(&format!(
            "repos = ['{}/acme/*', '{}/acme/*']\n[forges.work]\nkind = 'github'\napi_url = '{}'\n\
         token_env = 'WORK_TOKEN'\nwebhook_secret_env = 'WORK_SECRET'\nwrite_pause_ms = 0",
            hosts[0],
            hosts[1],
            other.get_api_url()
        ));
    dismiss_finding(
        &fixture,
        &fixture.open_reviewed_pull("List the stock", &[("stock.py", SLOW_STOCK)]),
        REASON,
    );
    assert_eq!(capture_prompts_for_path(&fixture, "stock.py").matches(REASON).count(), 2);

    let beside = NewPull { repository: "acme/site", title: "List more", ..NewPull::default() };
    let open = || drop(fixture.open_pull(beside, &[("stock.py", SLOW_STOCK)]));
    assert_not_contains(&capture_prompts(&fixture, open), "<lessons>");
    let on_the_other_host = || {
        // Skip the source pull request's number: a lesson never applies to its own source.
        other.open_pull(&fixture.services.repo);
        other.open_pull(&fixture.services.repo);
        assert_eq!(
            fixture.node.send_request(&other.get_last_event().to_delivery(secret)).status,
            202
        );
    };
    assert_not_contains(&capture_prompts(&fixture, on_the_other_host), "<lessons>");
}

#[test]
fn an_operator_edits_exports_and_deletes_a_lesson_and_it_never_comes_back() {
    let fixture = Fixture::start();
    let admin = fixture.sign_in_as_admin();
    assert_contains(
        &admin.get_page("/lessons").get_visible_text(),
        "reply @firstpass dismiss with your reason",
    );
    let first = fixture.open_reviewed_pull("List the stock", &[("stock.py", SLOW_STOCK)]);
    admin.submit_form("/findings/1/false-alarm", &[("reason", &format!("<b>Few</b> {MODEL_KEY}"))]);
    fixture.wait_until_idle();
    let list = admin.get_page("/lessons");
    assert_contains(&list.get_visible_text(), "Marked as a false alarm by admin on acme/shop#1");
    assert_contains(&list.get_visible_text(), "<b>Few</b> [MASKED_SECRET]");

    let exported = admin.get_page("/lessons.toml?repo=acme/shop").html;
    assert_not_contains(&exported, "admin");
    fixture.services.repo.run_git(&["checkout", "--quiet", "trunk"]);
    fixture.services.repo.write_file(FILE, &exported);
    fixture.services.repo.create_commit("Keep the lessons");
    fixture.services.forge.push_branch(&fixture.services.repo, "trunk");

    let token = admin.get_form_token();
    let form = |title, reason| {
        [("title", title), ("reason", reason), ("path", ""), ("code", ""), ("csrf", &*token)]
    };
    let long = "é".repeat(501);
    for (title, reason, problem) in [
        (" ", REASON, "needs a claim"),
        ("Queries", &*long, "at most 500 characters"),
        ("A hard-coded password", REASON, "cannot be about a secret"),
    ] {
        let refused = admin.send_request("POST", "/lessons/1", &form(title, reason));
        assert_eq!(refused.status, 400);
        assert_contains(&refused.get_visible_text(), problem);
        assert_contains(&refused.get_visible_text(), reason);
    }
    assert_eq!(admin.send_request("POST", "/lessons/1", &form("Queries", REASON)).status, 303);
    let prompts = capture_prompts_for_path(&fixture, "stock.py");
    assert_contains(&prompts, REASON);
    assert_not_contains(&prompts, "<b>Few</b>");

    let viewer = fixture
        .create_anonymous_client()
        .sign_in(&fixture.run_operator_command(&["add", "lead", "--viewer"]));
    let page = viewer.get_page("/lessons/1");
    assert_contains(&page.get_visible_text(), REASON);
    assert_not_contains(&page.html, "/delete");

    assert_contains(
        &admin.submit_form("/lessons/1/delete", &[]).get_visible_text(),
        "Nothing learned yet",
    );
    first.add_reaction("maintainer", first.list_threads()[0].id(), "-1");
    first.close();
    fixture.deliver_last_event();
    assert_not_contains(&capture_prompts_for_path(&fixture, "orders.py"), "<lessons>");
    assert_eq!(list_lessons(&fixture).len(), 0);
    assert_eq!(admin.get("/lessons.toml?repo=acme/shop").status, 404);
    let events = fixture.node.list_items("/api/v1/audit?q=_lesson&actor=admin", "events");
    let actions: Vec<_> = events.iter().map(|it| &it["action"]).collect();
    assert_eq!(actions, ["delete_lesson", "edit_lesson"]);
}

#[test]
fn a_fix_is_a_good_example_and_from_a_fork_only_once_it_is_merged() {
    let fixture = Fixture::start();
    let fix = |new, path| {
        let pull = fixture.open_pull(new, &[(path, SLOW_STOCK)]);
        fixture.wait_until_idle();
        fixture.push_files(&pull, &[(path, BATCHED_STOCK)]);
        fixture.deliver_last_event();
        fixture.wait_until_idle();
        pull
    };
    let fork = fix(NewPull { is_fork: true, ..NewPull::default() }, "stock.py");
    assert_eq!(list_lessons(&fixture).len(), 0);
    fork.merge();
    fixture.deliver_last_event();
    fixture.wait_until_idle();
    fix(NewPull::default(), "orders.py");
    let example = format!("* Real defect (performance):\n> stock.py: {}", QUERIES.title);
    assert_contains(&capture_prompts_for_path(&fixture, "invoices.py"), &example);

    let (user, url) = (&fixture.services.user, fixture.node.get_url());
    let run = |args: &[&str]| {
        user.run_command(user.home(), &[&["lessons", "--url", &url], args].concat())
    };
    assert_eq!(run(&["list"]).stdout.matches(QUERIES.title).count(), 2);
    let wrote = run(&["export", "--repo", "Acme/Shop", "-o", FILE]);
    assert_contains(&wrote.stdout, "Wrote 2 lessons");
    assert_contains(&std::fs::read_to_string(user.home().join(FILE)).unwrap(), "kind = \"fixed\"");
    assert_eq!(run(&["export", "--repo", "acme/none", "-o", FILE]).code, 2);
}

#[test]
fn no_lesson_is_made_of_a_secret() {
    let fixture = Fixture::start();
    let token = ["ghp", "_", "q7Lm2Xv9Rt4Bn8Kc1Wd6Hs3Yf5Jp0Za7Ue2G"].concat();
    let mut claim = build_defect_finding(&QUERIES, "db.py", 1);
    let about = json!({
        "quote": "connect('shop', 'shop')", "category": "security",
        "title": "The database password is in the code",
    });
    claim.as_object_mut().unwrap().extend(about.as_object().unwrap().clone());
    fixture.lock_script().extra_findings = vec![claim];
    let files = [("db.py", "connect('shop', 'shop')\n"), ("ci.py", &*format!("use({token:?})\n"))];
    let pull = fixture.open_reviewed_pull("Connect", &files);
    assert_eq!(pull.list_threads().len(), 2);
    dismiss_finding(&fixture, &pull, "It is only for tests.");
    assert_eq!(fixture.node.list_items("/api/v1/findings?outcome=dismissed", "findings").len(), 2);
    assert_eq!(list_lessons(&fixture).len(), 0);
}

#[test]
fn a_setting_switches_learning_off() {
    let fixture = Fixture::start();
    dismiss_finding(
        &fixture,
        &fixture.open_reviewed_pull("List the stock", &[("stock.py", SLOW_STOCK)]),
        REASON,
    );
    let fixture = fixture
        .stop_server()
        .start_server(&format!("{DEFAULT_SETTINGS}\n[review]\nlearning = false"));
    let mut next = None;
    let open =
        || next = Some(fixture.open_reviewed_pull("List the orders", &[("orders.py", SLOW_STOCK)]));
    assert_not_contains(&capture_prompts(&fixture, open), "<lessons>");
    dismiss_finding(&fixture, &next.unwrap(), REASON);
    assert_eq!(list_lessons(&fixture).len(), 1);
    assert_contains(
        &fixture.sign_in_as_admin().get_page("/lessons").get_visible_text(),
        "Learning is off",
    );
}
