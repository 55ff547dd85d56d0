use firstpass_testkit::scripted::ANSWER;
use firstpass_testkit::shop::*;
use firstpass_testkit::{assert_contains, assert_not_contains};

use crate::fixture::{Fixture, assert_snapshot};
use crate::stage::TestTarget;

fn open_reviewed_pull(stage: TestTarget, settings: &str) -> Fixture {
    let fixture = stage.open_pull_with_settings(settings, &[("tax.py", TAX)]);
    fixture.run_bot();
    fixture
}

pub fn review_reads_what_is_new_and_full_reads_everything(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    assert_contains(
        &fixture.comment_and_get_reply("maintainer", "@firstpass review"),
        "already reviewed",
    );
    assert_eq!(fixture.list_called_roles(), [""; 0]);
    fixture.push_files(&[("cart.py", BROKEN_CART)]);
    assert_contains(
        &fixture.comment_and_get_reply("maintainer", "/firstpass review"),
        "@maintainer **Blocked (1 blocker)**",
    );
    assert_eq!(fixture.list_reviewed_paths(), ["cart.py"]);
    fixture.comment_and_get_reply("maintainer", "@FirstPass review full");
    assert_eq!(fixture.list_reviewed_paths(), ["cart.py", "tax.py"]);
    assert_eq!(fixture.pull.list_threads().len(), 1);
    fixture.assert_idempotent();
}

pub fn a_command_that_arrives_during_a_review_gets_a_review_of_its_own(stage: TestTarget) {
    let fixture = stage.open_pull(&[("tax.py", TAX)]);
    let pull = fixture.pull.clone();
    let interrupt = move || _ = pull.post_comment("maintainer", "@firstpass review full");
    fixture.lock_script().before_review = Some(Box::new(interrupt));
    fixture.run_bot();
    fixture.run_bot();
    assert_eq!(fixture.model.list_requests().len(), 2, "the first review cannot serve the command");
    assert_contains(&fixture.get_last_reply(), "@maintainer **LGTM**");
}

pub fn ask_is_answered_where_it_was_asked(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    assert_eq!(
        fixture.comment_and_get_reply("maintainer", "@firstpass ask Why integers?"),
        format!("@maintainer {ANSWER}")
    );
    let prompt = &fixture.list_model_calls("answerer")[0].user;
    assert_contains(prompt, "Why integers?");
    assert_contains(prompt, "amount * 2 // 10");

    let thread = fixture.pull.comment_on_line("maintainer", "tax.py", 2, "This rounds down.");
    fixture.pull.post_reply("author", thread, "@firstpass ask\nIs that so?");
    fixture.run_bot();
    assert_contains(&fixture.list_model_calls("answerer")[0].user, "This rounds down.");
    assert_eq!(fixture.get_thread_reply("tax.py"), ANSWER);
    fixture.assert_idempotent();
}

pub fn a_question_that_the_model_fails_on_says_so_once(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    fixture.lock_script().fails_on = Some("answerer");
    fixture.pull.post_comment("maintainer", "@firstpass ask Why?");
    fixture.run_bot_expecting_failure();
    assert_contains(&fixture.get_last_reply(), "Please ask again");
    fixture.assert_idempotent();
}

pub fn pause_holds_reviews_back_until_resume(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    assert_contains(&fixture.comment_and_get_reply("maintainer", "@firstpass pause"), "Paused");
    fixture.push_files(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    assert_contains(&fixture.get_operator_output(), "reviews are paused");
    assert_eq!(fixture.list_called_roles(), [""; 0]);
    assert_contains(&fixture.get_summary(), "reviews are paused");
    assert_not_contains(&fixture.get_summary(), "LGTM");
    assert_contains(&fixture.comment_and_get_reply("maintainer", "@firstpass resume"), "resumed");
    assert_eq!(fixture.list_reviewed_paths(), ["cart.py"]);
    assert!(fixture.has_label());
}

pub fn help_lists_the_commands_under_the_name_that_is_set(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "pull_request.name = 'robo'");
    fixture.pull.post_comment("maintainer", "@firstpass help");
    fixture.assert_idempotent();
    assert_snapshot("help", &fixture.comment_and_get_reply("maintainer", "@robo help"));
    assert_contains(
        &fixture.comment_and_get_reply("maintainer", "/robo reveiw"),
        "don't know that command",
    );
}

pub fn one_run_answers_every_command_that_waits(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    fixture.pull.post_comment("maintainer", "@firstpass help");
    fixture.pull.post_review("maintainer", "@firstpass ask Why?");
    fixture.pull.post_comment("author", "@firstpass pause");
    fixture.pull.post_comment("author", "@firstpass resume");
    fixture.push_files(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    assert_eq!(
        fixture
            .pull
            .list_comments()
            .iter()
            .filter(|it| it.author == fixture.forge.get_bot_login())
            .count(),
        5
    );
    assert!(fixture.has_label());
    fixture.assert_idempotent();
}

pub fn commands_need_write_access_and_each_outsider_is_told_once(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    assert_contains(
        &fixture.comment_and_get_reply("stranger", "@firstpass review full"),
        "write access",
    );
    assert_eq!(fixture.list_called_roles(), [""; 0]);
    fixture.pull.post_comment("stranger", "@firstpass ask Why not?");
    fixture.pull.comment_on_line("stranger", "tax.py", 2, "Look, @firstpass");
    fixture.assert_idempotent();
}

pub fn write_access_is_not_cached(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    assert_contains(&fixture.comment_and_get_reply("stranger", "@firstpass pause"), "write access");
    fixture.forge.grant_write_access("stranger");
    assert_contains(&fixture.comment_and_get_reply("stranger", "@firstpass ask Why?"), ANSWER);
}

pub fn bot_comments_quotes_and_unaddressed_comments_are_ignored(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "");
    fixture.pull.post_comment(&fixture.forge.get_bot_login(), "@firstpass review full");
    if fixture.forge.get_capabilities().marks_bots {
        fixture.pull.post_comment("other[bot]", "@firstpass review full");
    }
    fixture
        .pull
        .post_comment("maintainer", "> @firstpass review full\n\nYou could tell @firstpass pause.");
    fixture.pull.comment_on_line("maintainer", "tax.py", 2, "Is this right?");
    fixture.assert_idempotent();
}

pub fn a_mention_on_a_line_gets_a_verified_review_of_that_code(stage: TestTarget) {
    let fixture =
        stage.open_pull_with_settings("pull_request.trigger = 'on_request'", &TWO_DEFECTS);
    fixture.pull.comment_on_line("maintainer", "cart.py", 7, "Could this crash, @firstpass?");
    fixture.run_bot();
    assert_eq!(fixture.list_called_roles(), ["reviewer", "verifier"]);
    assert_eq!(fixture.list_reviewed_paths(), ["cart.py"]);
    assert_contains(&fixture.list_model_calls("reviewer")[0].user, "Could this crash");
    for part in [DIVISION.title, DIVISION.explanation, DIVISION.suggestion.unwrap()] {
        assert_contains(&fixture.get_thread_reply("cart.py"), part);
    }
    fixture.assert_page_snapshot("mention");
    fixture.assert_idempotent();
}

pub fn a_setting_answers_every_review_comment(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, "pull_request.answer_every_comment = true");
    fixture.pull.comment_on_line("stranger", "tax.py", 1, "Hello.");
    fixture.assert_idempotent();
    fixture.pull.comment_on_line("maintainer", "tax.py", 2, "Is this right?");
    fixture.run_bot();
    assert_contains(&fixture.get_thread_reply("tax.py"), "nothing new to raise");
    fixture.assert_idempotent();
}
