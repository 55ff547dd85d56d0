//! User feedback on a finding becomes a lesson for the repository.

use std::sync::Arc;

use firstpass_testkit::node::ADMIN_TOKEN;
use firstpass_testkit::scenario::write_and_commit;
use firstpass_testkit::scripted::VALID_REBUTTAL;
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{NewPull, Pull, TRUNK};
use firstpass_testkit::{assert_contains, assert_not_contains};

use crate::fixture::Fixture;
use crate::stage::TestTarget;

const REASON: &str = "Every page here has three keys at most.";
const FILE: &str = ".firstpass/lessons.toml";

/// Each as `SOURCE by TEACHER on PATH`, the oldest first.
fn list_lessons(fixture: &Fixture) -> Vec<String> {
    let all = fixture
        .get_server()
        .get_or_start_node(fixture)
        .list_items("/api/v1/lessons?repo=", "lessons");
    let output_text =
        all.iter().map(|it| format!("{} by {} on {}", it["source"], it["teacher"], it["path"]));
    output_text.rev().map(|it| it.replace('"', "")).collect()
}

fn open_another_pull(fixture: &Fixture, branch: &str, path: &str) -> Arc<dyn Pull> {
    fixture.repo.run_git(&["checkout", "--quiet", "-b", branch, TRUNK]);
    write_and_commit(&fixture.repo, &[(path, SLOW_STOCK)], "List the orders");
    fixture.forge.open_pull(&fixture.repo, NewPull::default())
}

#[track_caller]
fn assert_lesson_used_once(fixture: &Fixture) {
    for role in ["reviewer", "verifier"] {
        let prompt = &fixture.list_model_calls(role)[0].user;
        assert_eq!(prompt.matches(&format!("\n> {REASON}\n")).count(), 1, "{prompt}");
    }
}

pub fn a_dismissal_creates_a_lesson_for_later_pull_requests_and_exports(stage: TestTarget) {
    let fixture = stage.open_pull(&[("stock.py", SLOW_STOCK)]);
    fixture.run_bot();
    assert_not_contains(&fixture.list_model_calls("reviewer")[0].prompt, "<lessons>");
    fixture.comment_and_get_reply("maintainer", &format!("@firstpass dismiss {REASON}"));
    fixture.assert_idempotent();
    assert_eq!(list_lessons(&fixture), ["dismissal by maintainer on stock.py"]);

    let next = open_another_pull(&fixture, "orders", "orders.py");
    fixture.run_bot();
    assert_lesson_used_once(&fixture);
    assert_contains(&next.list_comments()[0].body, "Used 1 lesson from earlier reviews");

    let (url, repository) = (
        fixture.get_server().get_or_start_node(&fixture).get_url(),
        fixture.forge.get_repository(),
    );
    let export = ["lessons", "export", "--url", &url, "--repo", &repository];
    let mut export = fixture.user.build_command(fixture.user.home(), &export);
    let exported = export.env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN).output().unwrap();
    assert!(exported.status.success(), "{exported:?}");
    fixture.push_to_base(&[(FILE, &String::from_utf8(exported.stdout).unwrap())]);
    let last = open_another_pull(&fixture, "invoices", "invoices.py");
    fixture.run_bot();
    assert_lesson_used_once(&fixture);

    for target in [last.get_url(), "HEAD".to_owned()] {
        fixture.reset_request_logs();
        let review = ["review", &target, "--no-cache", "--format", "json"];
        let report = fixture.user.run_command(fixture.repo.path(), &review).parse_json();
        assert_eq!(report["lessons"].as_array().unwrap().len(), 1);
        assert_lesson_used_once(&fixture);
    }
}

pub fn a_dispute_and_a_thumbs_down_teach_unless_they_are_the_authors_or_a_strangers(
    stage: TestTarget,
) {
    let paths = ["a.py", "b.py", "c.py", "d.py", "e.py", "f.py", "g.py", "h.py"];
    let fixture = stage.open_pull(&paths.map(|path| (path, SLOW_STOCK)));
    fixture.run_bot();
    let [a, b, c, d, e, f, g, h] = paths.map(|path| fixture.find_thread(path).id());
    fixture.pull.post_reply("author", a, &format!("@firstpass dismiss {REASON}"));
    fixture.pull.post_reply("author", b, VALID_REBUTTAL);
    fixture.pull.add_thumbs_down("author", c);
    fixture.pull.add_thumbs_down("stranger", c);
    fixture.pull.post_reply("stranger", c, &format!("@firstpass dismiss {REASON}"));
    fixture.pull.resolve_thread("maintainer", d);
    fixture.run_bot();
    assert_eq!(list_lessons(&fixture), [""; 0]);

    fixture.pull.post_reply("maintainer", e, VALID_REBUTTAL);
    fixture.run_bot();
    fixture.pull.add_thumbs_down("maintainer", f);
    fixture.run_bot();
    assert_eq!(
        list_lessons(&fixture),
        ["dispute by maintainer on e.py", "thumbs_down by maintainer on f.py"]
    );

    fixture.pull.post_reply("maintainer", g, &format!("@firstpass dismiss {REASON}"));
    fixture.pull.add_thumbs_down("maintainer", h);
    fixture.pull.close();
    fixture.run_bot();
    let at_close = ["dismissal by maintainer on g.py", "thumbs_down by maintainer on h.py"];
    assert_eq!(list_lessons(&fixture)[2..], at_close);
}
