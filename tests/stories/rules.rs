//! What the team's rules do on a pull request.

use firstpass_testkit::shop::*;
use firstpass_testkit::site::NewPull;
use firstpass_testkit::{assert_contains, assert_not_contains};

use crate::stage::TestTarget;

fn format_rule(name: &str, when: &str, then: &str) -> String {
    format!("[[rule]]\nname = '{name}'\nwhen = {{ {when} }}\nthen = {{ {then} }}\n")
}

pub fn labels_and_reviewers_are_given_once_and_stay_off_when_removed(stage: TestTarget) {
    let when = "paths = 'stock.py', author = 'author', branch = 'trunk', source_branch = ['*', '!trunk'], fork = false";
    let settings = format_rule("stock", when, "labels = 'stock', codeowners = true")
        + &format_rule(
            "ready",
            "verdict = 'clean'",
            "labels = 'ready', reviewers = ['visitor', 'nobody']",
        )
        + &format_rule("web", "paths = 'web/'", "labels = 'web'");
    // Gitea itself acts on this file in its standard locations, which would mask the bot's action.
    let base =
        [(".firstpass.toml", &*settings), (".github/CODEOWNERS", "stock.* @maintainer @author\n")];
    let own = [("stock.py", SLOW_STOCK), (".github/CODEOWNERS", "* @stranger\n")];
    let fixture = stage.open_pull_with(&base, &own, NewPull::default());
    fixture.forge.grant_write_access("visitor");
    fixture.run_bot();
    assert_eq!(fixture.pull.list_labels(), ["stock"]);
    assert_eq!(fixture.pull.list_requested_reviewers(), ["maintainer"]);
    fixture.assert_idempotent();

    fixture.pull.remove_label("stock");
    fixture.pull.remove_reviewer("maintainer");
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert_eq!(
        (fixture.pull.list_labels(), fixture.pull.list_requested_reviewers()),
        (vec![], vec![])
    );

    fixture.comment_and_get_reply("maintainer", "@firstpass dismiss There are few keys.");
    assert_eq!(fixture.pull.list_labels(), ["ready"]);
    assert_eq!(fixture.pull.list_requested_reviewers(), ["visitor"]);
    assert!(fixture.pull.list_approvals().is_empty());
    fixture.assert_idempotent();
}

pub fn a_skip_is_named_is_no_lgtm_and_yields_to_a_request(stage: TestTarget) {
    let skip = format_rule("shop-talk", "title = '^change'", "skip = true, labels = 'unread'");
    let fixture = stage.open_pull_with_settings(
        &format!("pull_request.commit_status = true\n{skip}"),
        &[("tax.py", TAX)],
    );
    fixture.run_bot();
    assert_eq!(fixture.list_called_roles(), [""; 0]);
    assert_contains(&fixture.get_summary(), "the rule `shop-talk` skips them");
    assert_not_contains(&fixture.get_summary(), "LGTM");
    assert_eq!(fixture.pull.list_statuses()[0].state, "pending");
    assert_eq!(fixture.pull.list_labels(), ["unread"]);
    fixture.assert_idempotent();

    fixture.comment_and_get_reply("maintainer", "@firstpass review");
    assert_contains(&fixture.get_summary(), "LGTM");
    assert_not_contains(&fixture.get_summary(), "shop-talk");
    fixture.assert_idempotent();
}

pub fn a_narrowed_review_says_so_until_it_is_made_whole(stage: TestTarget) {
    let settings = format_rule("light", "labels = 'light'", "dimensions = 'security'");
    let fixture = stage.open_pull_with_settings(&settings, &[("stock.py", SLOW_STOCK)]);
    fixture.pull.add_label("light");
    fixture.run_bot();
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert_eq!(fixture.list_reviewed_paths(), ["tax.py"]);
    assert_contains(&fixture.get_summary(), "LGTM");
    assert_contains(
        &fixture.get_summary(),
        "`light` narrowed the review to security: `stock.py`, `tax.py`",
    );

    fixture.pull.remove_label("light");
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), QUERIES.title);
    assert_not_contains(&fixture.get_summary(), "narrowed");
    fixture.assert_idempotent();
}

pub fn a_change_cannot_bring_its_own_rules_and_is_told_the_line_that_it_breaks(stage: TestTarget) {
    let own = format_rule("mine", "", "skip = true, labels = 'safe'");
    let fixture = stage.open_pull(&[(
        ".firstpass.toml",
        &format!("{own}{}", format_rule("ok", "", "approve = true")),
    )]);
    fixture.run_bot();
    assert_eq!(*fixture.find_thread(".firstpass.toml").location.lines.end(), 8);
    assert_contains(&fixture.get_finding_text(".firstpass.toml"), "no rule can approve");
    assert!(fixture.has_label());

    fixture.push_files(&[(".firstpass.toml", &own), ("tax.py", TAX)]);
    fixture.run_bot();
    assert_eq!(fixture.list_reviewed_paths(), [".firstpass.toml", "tax.py"]);
    assert_eq!(fixture.pull.list_labels(), [""; 0]);
}

pub fn a_rule_edited_while_the_server_runs_changes_the_next_review(stage: TestTarget) {
    let fixture = stage.open_pull(&[("tax.py", TAX)]);
    let server = fixture.get_server();
    server.restart(&fixture, "card_rounds = 1\npoll_secs = 0\nreload_secs = 0.02");
    fixture.run_bot();
    assert_not_contains(&fixture.list_model_calls("reviewer")[0].user, "Count in cents.");
    assert_eq!(server.list_cards(&fixture, "approve", "blocked").len(), 1);

    let settings = std::fs::read_to_string(fixture.user.get_config_path()).unwrap();
    let rules =
        format_rule("money", "paths = 'tax.py'", "guidance = 'Count in cents.', labels = 'money'")
            + &format_rule("large", "min_files = 3", "skip = true");
    let draft = fixture.user.home().join("draft.toml");
    std::fs::write(&draft, format!("{settings}\n{rules}")).unwrap();
    std::fs::rename(draft, fixture.user.get_config_path()).unwrap();
    server.get_or_start_node(&fixture).wait_for_log("settings reloaded");
    fixture.push_files(&[("stock.py", BATCHED_STOCK)]);
    fixture.run_bot();
    assert_contains(&fixture.list_model_calls("reviewer")[0].user, "Count in cents.");
    assert_eq!(fixture.pull.list_labels(), ["money"]);

    fixture.push_files(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "the rule `large`");
    assert_eq!(server.list_cards(&fixture, "approve", "blocked").len(), 0);
}
