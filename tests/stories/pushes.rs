use firstpass_testkit::scripted::GUARD;
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{NewPull, TRUNK};
use firstpass_testkit::{assert_contains, assert_not_contains};
use serde_json::json;

use crate::fixture::Fixture;
use crate::stage::TestTarget;

fn open_reviewed_pull(stage: TestTarget, files: &[(&str, &str)]) -> Fixture {
    let fixture = stage.open_pull(files);
    fixture.run_bot();
    fixture
}

pub fn a_push_is_read_where_it_changed_and_repeats_nothing(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("cart.py", BROKEN_CART)]);
    fixture.repo.write_file("tax.py", TAX);
    fixture.repo.create_commit("One of two commits");
    let head = fixture.push_files(&[("stock.py", SLOW_STOCK)]);
    fixture.run_bot();
    assert_eq!(fixture.list_reviewed_paths(), ["stock.py", "tax.py"]);
    assert_eq!(fixture.list_called_roles(), ["reviewer", "verifier", "closer"]);
    assert_contains(&fixture.list_model_calls("reviewer")[0].user, DIVISION.title);
    assert_eq!(fixture.pull.list_threads().len(), 2);
    assert_contains(&fixture.get_summary(), &format!("Commit {} · 3 of 3 files", &head[..7]));
    fixture.assert_idempotent();
}

pub fn fixes_tick_the_checklist_and_end_in_lgtm(stage: TestTarget) {
    let fixture = stage.open_pull_with_settings("pull_request.commit_status = true", &TWO_DEFECTS);
    fixture.disable_suggestions();
    fixture.run_bot();
    assert_eq!(fixture.pull.list_statuses()[0].state, "failure");
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), &format!("- [x] {}", DIVISION.title));
    assert_not_contains(&fixture.get_summary(), "LGTM");
    assert!(!fixture.has_label());

    fixture.push_files(&[("stock.py", BATCHED_STOCK)]);
    fixture.run_bot();
    fixture.assert_page_snapshot("fixed");
    assert_eq!(fixture.pull.list_statuses()[0].state, "success");
    let bot_resolves = fixture.forge.get_capabilities().bot_resolves;
    assert!(fixture.pull.list_threads().iter().all(|thread| thread.is_resolved == bot_resolves));
    fixture.assert_idempotent();
}

pub fn the_fix_may_be_in_another_file(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("cart.py", BROKEN_CART)]);
    fixture.push_files(&[("checkout.py", &format!("def checkout(cart):\n{GUARD}\n"))]);
    fixture.run_bot();
    assert_contains(&fixture.get_finding_text("cart.py"), "Fixed in");
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn a_defect_is_back_when_its_fix_in_another_file_is_taken_out(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("cart.py", BROKEN_CART)]);
    fixture.push_files(&[("checkout.py", &format!("def checkout(cart):\n{GUARD}\n"))]);
    fixture.run_bot();
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert_eq!(
        (fixture.list_reviewed_paths(), fixture.has_label()),
        (vec!["tax.py".to_owned()], false)
    );
    fixture.repo.delete_file("checkout.py");
    fixture.push_files(&[]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), &format!("- [ ] **{}", DIVISION.title));
    fixture.assert_idempotent();
}

pub fn lines_that_a_push_left_alone_get_defects_but_no_fresh_nits(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("tax.py", TAX)]);
    let remark = |line: u32, quote: &str, category: &str, title: &str| {
        json!({"path": "tax.py", "start_line": line, "end_line": line, "quote": quote,
            "severity": "warning", "category": category, "title": title, "explanation": title})
    };
    fixture.lock_script().extra_findings = vec![
        remark(1, "def tax(amount):", "maintainability", "Vague name"),
        remark(2, "return amount * 2 // 10", "logic", "Rounds cents down"),
        remark(3, "RATE = 2", "maintainability", "Unused constant"),
    ];
    fixture.push_files(&[("tax.py", &format!("{TAX}RATE = 2\n"))]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "Rounds cents down");
    assert_contains(&fixture.get_summary(), "Unused constant");
    assert_not_contains(&fixture.render_page(), "Vague name");
    fixture.assert_idempotent();
    fixture.comment_and_get_reply("maintainer", "@firstpass review full");
    assert_contains(&fixture.get_summary(), "Vague name");
}

pub fn an_unverified_blocker_is_removed_with_its_file(stage: TestTarget) {
    let fixture = stage.open_pull(&[("mean.py", BROKEN_CART), ("tax.py", TAX)]);
    fixture.lock_script().finding_overrides = json!({"title": "Perhaps divides by zero"});
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "could not be settled");
    fixture.repo.delete_file("mean.py");
    fixture.push_files(&[]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn a_defect_that_comes_back_is_raised_again(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("cart.py", BROKEN_CART)]);
    for code in [FIXED_CART, BROKEN_CART] {
        fixture.push_files(&[("cart.py", code)]);
        fixture.run_bot();
    }
    assert_eq!(fixture.pull.list_threads().len(), 2);
    assert!(fixture.has_label());
    fixture.assert_idempotent();
}

pub fn a_rebase_or_a_merge_of_the_base_costs_no_call(stage: TestTarget) {
    let header = "import os\nimport sys\n";
    let base = [("cart.py", &*format!("{header}{CART}"))];
    let fixture = stage.open_pull_with(
        &base,
        &[("cart.py", &format!("{header}{BROKEN_CART}"))],
        NewPull::default(),
    );
    fixture.run_bot();
    for (how, imports) in
        [("rebase", "import os\nimport re\nimport json\n"), ("merge", "import abc\n")]
    {
        fixture.push_to_base(&[("cart.py", &format!("{imports}{CART}")), ("stock.py", SLOW_STOCK)]);
        fixture.repo.run_git(&[how, "--quiet", TRUNK]);
        let head = fixture.pull.push_head(&fixture.repo);
        fixture.run_bot();
        assert_eq!(fixture.list_called_roles(), [""; 0], "{how}");
        assert_eq!(fixture.pull.list_threads().len(), 1);
        assert_contains(&fixture.get_summary(), &format!("Commit {}", &head[..7]));
    }
    fixture.assert_idempotent();
}

pub fn a_force_push_needs_no_old_commit(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &TWO_DEFECTS);
    fixture.repo.write_file("stock.py", BATCHED_STOCK);
    fixture.repo.run_git(&["commit", "--quiet", "--all", "--amend", "--message", "Rewritten"]);
    fixture.pull.push_head(&fixture.repo);
    std::fs::remove_dir_all(fixture.user.get_data_dir().join("mirrors")).unwrap();
    fixture.run_bot();
    assert_eq!(fixture.list_reviewed_paths(), ["stock.py"]);
    assert_contains(&fixture.get_finding_text("stock.py"), "Fixed in");
    assert!(fixture.has_label());
}

pub fn a_line_that_only_moved_is_read_again(stage: TestTarget) {
    let steps =
        |first: &str, last: &str| format!("def pay():\n{first}    load()\n    charge()\n{last}");
    let check = "    authorise()\n";
    let fixture = stage.open_pull_with(
        &[("pay.py", &steps("", ""))],
        &[("pay.py", &steps(check, ""))],
        NewPull::default(),
    );
    fixture.run_bot();
    fixture.push_files(&[("pay.py", &steps("", check))]);
    fixture.run_bot();
    assert_eq!(fixture.list_reviewed_paths(), ["pay.py"]);
}

pub fn a_finding_that_is_reworded_moved_or_renamed_is_not_repeated(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("mean.py", BROKEN_CART)]);
    fixture.lock_script().finding_overrides =
        json!({"title": "Crashes without items", "explanation": "Nothing guards the length."});
    let moved = format!("import os\n\n\n{}", BROKEN_CART.replace("mean_price", "average"));
    fixture.push_files(&[("mean.py", &moved)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "`mean.py:10`");
    fixture.repo.delete_file("mean.py");
    fixture.push_files(&[("average.py", &moved)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "`average.py:10`");
    assert_eq!(fixture.pull.list_threads().len(), 1);
}

pub fn the_same_defect_in_another_function_is_a_new_finding(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("cart.py", BROKEN_CART)]);
    let second = format!("def mean_weight(items, total):\n{}\n\n\n", DIVISION.line);
    fixture.push_files(&[("cart.py", &format!("{second}{BROKEN_CART}"))]);
    fixture.run_bot();
    assert_eq!(fixture.find_thread("cart.py").location.lines, 2..=2);
    assert_eq!(fixture.get_summary().matches("- [ ]").count(), 2);
}

pub fn an_uncertain_finding_survives_pushes_to_other_files(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("login.py", LOGIN)]);
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), UNCERTAIN_REDIRECT.title);
    assert_not_contains(&fixture.get_summary(), "LGTM");
    fixture.push_files(&[("login.py", "def after_login():\n    return home()\n")]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn an_unverified_blocker_prevents_lgtm_until_its_file_is_reviewed_again(stage: TestTarget) {
    let fixture = stage.open_pull(&[("cart.py", BROKEN_CART)]);
    fixture.lock_script().finding_overrides = json!({"title": "Perhaps divides by zero"});
    fixture.run_bot();
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "Unconfirmed (1)");
    assert_contains(&fixture.get_summary(), "Perhaps divides by zero");
    assert_not_contains(&fixture.get_summary(), "LGTM");
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn what_a_check_found_is_fixed_when_the_check_passes(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("rate.py", &build_merge_conflict())]);
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert!(fixture.has_label());
    fixture.push_files(&[("rate.py", "a = 2\n")]);
    fixture.run_bot();
    assert!(fixture.list_model_calls("closer").is_empty() && !fixture.has_label());
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn a_head_that_moves_during_the_review_gets_nothing_stale(stage: TestTarget) {
    let fixture = stage.open_pull(&TWO_DEFECTS);
    fixture.repo.write_file("cart.py", FIXED_CART);
    fixture.repo.create_commit("Mend it");
    let (pull, repo) = (fixture.pull.clone(), fixture.repo.clone());
    fixture.lock_script().before_review = Some(Box::new(move || _ = pull.push_head(&repo)));
    fixture.run_bot();
    assert_not_contains(&fixture.render_page(), DIVISION.title);

    fixture.run_bot();
    assert_eq!(fixture.pull.list_threads().len(), 1);
    assert_not_contains(&fixture.render_page(), DIVISION.title);
}

pub fn another_base_is_another_change(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("cart.py", BROKEN_CART)]);
    fixture.repo.run_git(&["branch", "release"]);
    fixture.forge.push_branch(&fixture.repo, "release");
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    fixture.pull.set_base_branch("release");
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "1 of 1 file reviewed");
}

pub fn a_setting_gives_each_commit_a_summary_of_its_own(stage: TestTarget) {
    let fixture = stage.open_pull_with_settings(
        "pull_request.summary_per_commit = true",
        &[("cart.py", BROKEN_CART)],
    );
    fixture.run_bot();
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_bot();
    let summaries = fixture.list_summaries();
    assert_eq!(summaries.len(), 2);
    assert_contains(&summaries[0].1, "Blocked");
    assert_contains(&summaries[1].1, "LGTM");
    fixture.assert_idempotent();
}
