//! The model or the forge fails.

use firstpass_testkit::shop::*;
use firstpass_testkit::site::{Fault, Write};
use firstpass_testkit::{assert_contains, assert_not_contains};

use crate::stage::TestTarget;

pub fn a_failed_review_says_so_and_is_tried_again(stage: TestTarget) {
    let fixture =
        stage.open_pull_with_settings("pull_request.commit_status = true", &[("tax.py", TAX)]);
    fixture.lock_script().fails_on = Some("reviewer");
    fixture.run_bot_expecting_failure();
    fixture.assert_page_snapshot("failed");
    assert!(["error", "failure"].contains(&fixture.pull.list_statuses()[0].state.as_str()));
    assert!(!fixture.retry_failed_work());
    assert!(fixture.forge.get_traffic().list_writes().is_empty());
    fixture.lock_script().fails_on = None;
    assert!(fixture.retry_failed_work());
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn the_cause_of_a_failure_reaches_the_operator_and_no_comment(stage: TestTarget) {
    for role in ["reviewer", "verifier", "answerer"] {
        let fixture = stage.open_pull(&TWO_DEFECTS);
        fixture.pull.post_comment("maintainer", "@firstpass ask Why?");
        fixture.lock_script().fails_on = Some(role);
        fixture.run_bot_expecting_failure();
        assert_contains(&fixture.get_operator_output(), "Incorrect API key");
        for internal in ["Incorrect API key", "http://127.", "LLM_"] {
            assert_not_contains(&fixture.render_page(), internal);
        }
    }
}

pub fn a_limit_keeps_open_only_the_findings_in_files_that_it_left_out(stage: TestTarget) {
    let long = "x = 1\n".repeat(30);
    let files = [("cart.py", BROKEN_CART), ("stock.py", SLOW_STOCK), ("long.py", &long)];
    let fixture = stage.open_pull_with_settings("review.max_file_lines = 20", &files);
    fixture.run_bot();
    fixture.push_files(&[("cart.py", FIXED_CART), ("stock.py", &format!("{BATCHED_STOCK}{long}"))]);
    fixture.run_bot();
    assert_contains(&fixture.get_finding_text("cart.py"), "Fixed in");
    assert_not_contains(&fixture.get_finding_text("stock.py"), "Fixed in");
    assert_contains(&fixture.get_summary(), "Review incomplete");
    assert!(!fixture.has_label());
    fixture.assert_idempotent();
}

pub fn a_partly_failed_run_keeps_the_checkpoint_and_resolves_nothing(stage: TestTarget) {
    let fixture = stage
        .open_pull_with_settings("review.one_file_per_request = true", &[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    fixture.push_files(&[("cart.py", FIXED_CART), ("tax.py", TAX), ("stock.py", SLOW_STOCK)]);
    fixture.lock_script().fails_on = Some("tax.py");
    fixture.run_bot_expecting_failure();
    assert!(fixture.has_label() && !fixture.find_thread("cart.py").is_resolved);
    assert_contains(&fixture.get_finding_text("stock.py"), QUERIES.title);
    assert_contains(&fixture.get_summary(), "incomplete");

    fixture.lock_script().fails_on = None;
    assert!(fixture.retry_failed_work());
    assert_eq!(fixture.list_reviewed_paths(), ["cart.py", "stock.py", "tax.py"]);
    assert_eq!((fixture.has_label(), fixture.pull.list_threads().len()), (false, 2));
}

pub fn a_review_cut_short_by_a_limit_is_no_lgtm_and_is_not_paid_for_again(stage: TestTarget) {
    let fixture = stage.open_pull_with_settings(
        "review.max_files = 1",
        &[("tax.py", TAX), ("stock.py", BATCHED_STOCK)],
    );
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "past `max_files`");
    assert_not_contains(&fixture.get_summary(), "LGTM");
    fixture.assert_idempotent();
}

pub fn a_failed_follow_up_closes_nothing_and_is_all_that_is_tried_again(stage: TestTarget) {
    let fixture = stage.open_pull(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.lock_script().fails_on = Some("closer");
    fixture.run_bot_expecting_failure();
    assert_contains(&fixture.get_summary(), "could not be checked against this commit");
    assert!(fixture.has_label());
    fixture.lock_script().fails_on = None;
    assert!(fixture.retry_failed_work());
    assert_eq!(fixture.list_called_roles(), ["closer"]);
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn a_rate_limit_is_waited_out(stage: TestTarget) {
    let fixture = stage.open_pull(&TWO_DEFECTS);
    for write in [Write::InlineComments, Write::Comment] {
        fixture.forge.get_traffic().fail_matching_request(
            fixture.forge.get_request_pattern(write),
            Fault::RateLimit(Some(0)),
        );
    }
    fixture.run_bot();
    assert_eq!(
        (fixture.pull.list_threads().len(), fixture.list_model_calls("reviewer").len()),
        (2, 1)
    );
    assert_contains(&fixture.get_summary(), "Blocked");
    let writes = fixture.forge.get_traffic().list_writes();
    assert_eq!(writes.iter().filter(|it| [403, 429].contains(&it.status)).count(), 2);
}
