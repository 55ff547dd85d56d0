use firstpass_testkit::scripted::build_defect_finding;
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{CommentLocation, NewPull};
use firstpass_testkit::{assert_contains, assert_not_contains};
use serde_json::json;

use crate::stage::TestTarget;

fn generate_modules(count: usize, code: &str) -> Vec<(String, String)> {
    (0..count)
        .map(|it| (format!("shop/part_{it:03}/module_{it}.py"), format!("# Part {it}\n{code}")))
        .collect()
}

fn borrow_files(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

pub fn an_opened_pull_request_gets_one_review_and_one_summary(stage: TestTarget) {
    let more = [("login.py", LOGIN), ("README.md", "A shop.\n")];
    let fixture = stage.open_pull(&[&TWO_DEFECTS[..], &more].concat());
    fixture.disable_suggestions();
    fixture.run_bot();
    fixture.assert_page_snapshot("first_review");
    assert_eq!(fixture.pull.list_comments().len(), 1);
    fixture.assert_idempotent();
}

pub fn a_clean_change_gets_two_lines(stage: TestTarget) {
    let fixture = stage.open_pull(&[("tax.py", TAX)]);
    fixture.run_bot();
    fixture.assert_page_snapshot("clean");
    assert!(fixture.pull.list_reviews().is_empty());
    assert_eq!(fixture.get_summary().lines().count(), 2);
    fixture.assert_idempotent();
}

pub fn a_suggested_replacement_is_shown_with_its_finding(stage: TestTarget) {
    let fixture = stage.open_pull(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    assert_contains(&fixture.get_finding_text("cart.py"), DIVISION.suggestion.unwrap());
    assert_eq!(fixture.find_thread("cart.py").location, CommentLocation::new("cart.py", 7..=7));
}

pub fn twenty_files_take_few_requests(stage: TestTarget) {
    let shop =
        stage.create_hosted_repo(&[(".firstpass.toml", "pull_request.commit_status = true")]);
    let [one, two, three] = [(); 3].map(|()| shop.forge.open_issue("Wanted", "A mean price."));
    let body = &format!("Fixes #{one}, fixes #{two} and closes #{three}.");
    let files = generate_modules(20, BROKEN_CART);
    let fixture = shop.open_pull(&borrow_files(&files), NewPull { body, ..NewPull::default() });
    fixture.run_bot();
    assert_eq!(fixture.pull.list_threads().len(), 20);
    assert!(fixture.pull.list_reviews().len() <= 1);
    let most = fixture.forge.get_capabilities().requests_for_twenty_files
        * fixture.count_reads_per_review();
    let requests = fixture.forge.get_traffic().list_requests();
    assert!(requests.len() <= most, "{requests:#?}");
}

pub fn a_change_of_350_files_is_read_once_and_then_only_where_it_changes(stage: TestTarget) {
    let files =
        [generate_modules(350, TAX).split_off(45), generate_modules(45, SLOW_STOCK)].concat();
    let fixture = stage.open_pull(&borrow_files(&files));
    fixture.run_bot();
    assert_eq!(fixture.list_reviewed_paths().len(), 350);
    assert_contains(&fixture.get_summary(), "350 of 350 files reviewed");
    assert!(fixture.list_summaries()[0].1.len() < 65_536);
    fixture.assert_idempotent();

    fixture.push_files(&[(&files[200].0, BATCHED_STOCK)]);
    fixture.run_bot();
    assert_eq!(fixture.list_reviewed_paths(), [files[200].0.as_str()]);
}

pub fn findings_past_the_cap_go_in_the_summary_and_stay_there(stage: TestTarget) {
    let fixture =
        stage.open_pull_with_settings("pull_request.max_inline_comments = 1", &TWO_DEFECTS);
    fixture.run_bot();
    assert_eq!(fixture.pull.list_threads().len(), 1);
    assert_contains(&fixture.get_finding_text("cart.py"), DIVISION.title);
    assert_contains(&fixture.get_summary(), QUERIES.explanation);
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert_eq!(fixture.pull.list_threads().len(), 1);
    assert_contains(&fixture.get_summary(), QUERIES.explanation);
}

pub fn hundreds_of_findings_still_fit_in_the_summary(stage: TestTarget) {
    let fixture = stage.open_pull(&borrow_files(&generate_modules(400, BROKEN_CART)));
    fixture.run_bot();
    assert_eq!(fixture.pull.list_threads().len(), 20);
    assert_contains(&fixture.get_summary(), "Blocked");
    assert!(fixture.has_label());
    fixture.assert_idempotent();
}

pub fn a_finding_outside_the_diff_is_linked_from_the_summary(stage: TestTarget) {
    let fixture =
        stage.open_pull_with(&[("stock.py", SLOW_STOCK)], &[("tax.py", TAX)], NewPull::default());
    fixture.lock_script().extra_findings = vec![build_defect_finding(&QUERIES, "stock.py", 2)];
    fixture.run_bot();
    assert!(fixture.pull.list_threads().is_empty());
    assert_contains(&fixture.get_summary(), "**Outside the diff**");
    assert_contains(&fixture.get_summary(), &format!("/{}/stock.py#L2)", fixture.pull.get_head()));
    assert_contains(&fixture.get_summary(), QUERIES.explanation);
}

pub fn a_finding_in_a_file_that_only_became_a_guideline_is_outside_the_diff(stage: TestTarget) {
    let fixture =
        stage.open_pull_with(&[("notes.txt", SLOW_STOCK)], &[("tax.py", TAX)], NewPull::default());
    fixture.repo.run_git(&["mv", "notes.txt", "AGENTS.md"]);
    fixture.push_files(&[]);
    fixture.run_bot();
    assert!(fixture.pull.list_threads().is_empty());
    assert_contains(&fixture.get_summary(), "**Outside the diff**");
}

pub fn a_range_that_leaves_the_hunk_shrinks_and_loses_its_one_click_suggestion(stage: TestTarget) {
    let steps = |last: &str| {
        format!(
            "def run():\n{}    {last}()\n",
            (1..9).map(|it| format!("    step_{it}()\n")).collect::<String>()
        )
    };
    let fixture = stage.open_pull_with(
        &[("run.py", &steps("close"))],
        &[("run.py", &steps("leak"))],
        NewPull::default(),
    );
    let quote = steps("leak").lines().skip(4).collect::<Vec<_>>().join("\n");
    fixture.lock_script().extra_findings = vec![json!({
        "path": "run.py", "start_line": 5, "end_line": 10, "quote": quote, "title": "Leaks",
        "explanation": "It is never closed.", "suggestion": quote.replace("leak", "shut"),
    })];
    fixture.run_bot();
    let first = if fixture.forge.get_capabilities().ranges { 7 } else { 10 };
    assert_eq!(fixture.find_thread("run.py").location.lines, first..=10);
    assert_contains(&fixture.get_finding_text("run.py"), "shut()");
    assert_not_contains(&fixture.get_finding_text("run.py"), "```suggestion");
}

pub fn removed_code_is_commented_on_its_own_side(stage: TestTarget) {
    let fixture = stage.open_pull(&[("cart.py", "def count(items):\n    pass\n")]);
    let claim =
        json!({"path": "cart.py", "quote": "return len(items)", "title": "No longer counts"});
    fixture.lock_script().extra_findings = vec![claim];
    fixture.run_bot();
    assert!(fixture.find_thread("cart.py").location.is_old_side);
    assert_contains(&fixture.get_summary(), "(removed code)");
}

pub fn a_refused_comment_moves_to_the_summary_and_the_others_land(stage: TestTarget) {
    let fixture = stage.open_pull(&TWO_DEFECTS);
    let is_refused = fixture.forge.get_capabilities().rejects_comments;
    if is_refused {
        fixture.forge.reject_comments_with(DIVISION.title);
    }
    fixture.run_bot();
    assert_eq!(fixture.pull.list_threads().len(), if is_refused { 1 } else { 2 });
    assert_contains(&fixture.get_finding_text("stock.py"), QUERIES.title);
    assert_eq!(fixture.get_summary().contains(DIVISION.explanation), is_refused);
    assert!(fixture.has_label());
    fixture.assert_idempotent();
}

pub fn the_bot_speaks_the_repositorys_language(stage: TestTarget) {
    let settings = "review.language = 'ko'\npull_request.commit_status = true";
    let fixture = stage.open_pull_with_settings(settings, &TWO_DEFECTS);
    fixture.disable_suggestions();
    fixture.run_bot();
    assert_contains(&fixture.list_model_calls("reviewer")[0].system, "`ko`");
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_bot();
    fixture.assert_page_snapshot("korean");
}
