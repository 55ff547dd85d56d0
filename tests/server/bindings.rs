//! Verification of the patterns in `[models.NAME]`.

use firstpass_store::{Kind, State};
use firstpass_testkit::closed_port;
use firstpass_testkit::github::Fault;

use crate::assert_contains;
use crate::fixture::{CLEAN_FILES, Fixture, get_summary};

fn format_binding(pattern: &str) -> String {
    let url = closed_port::get_url("/v1");
    format!("\n[models.intranet]\nbase_url = '{url}'\nname = 'inside'\nrepos = ['{pattern}']")
}

#[test]
fn serve_and_doctor_refuse_a_pattern_that_matches_no_repository() {
    let fixture = Fixture::new();
    for allowlist in
        ["repos = ['acme/*']", "repos = ['acme/shop']", "repos = ['acme/*', 'acme/shpo']"]
    {
        for pattern in ["acme/shpo", "acme/shop.git", "amce/*", "https://git.test/acme/shop"] {
            fixture.write_config(&format!("{allowlist}{}", format_binding(pattern)));
            let doctor = fixture.user.run_command(fixture.user.home(), &["doctor"]);
            assert_eq!(doctor.code, 2, "{doctor:#?}");
            for stderr in [fixture.get_start_error(), doctor.stderr] {
                assert_contains(&stderr, pattern);
                assert_contains(&stderr, "`models.intranet.repos`");
            }
        }
    }
}

#[test]
fn a_pattern_for_an_existing_repository_is_accepted_even_off_the_allowlist() {
    let fixture = Fixture::new();
    fixture.forge.add_repository("payments/ledger");
    for pattern in ["Payments/Ledger", "payments/*", "acme/*"] {
        let node = fixture.start_server_with(&format_binding(pattern));
        assert!(!node.read_log().contains("not verified"), "{}", node.read_log());
        let doctor = fixture.user.run_command(fixture.user.home(), &["doctor"]);
        assert_contains(&doctor.stdout, "patterns that match a repository: 1");
    }
}

#[test]
fn a_reload_with_an_unmatched_pattern_keeps_the_previous_binding() {
    let fixture = Fixture::new();
    let node =
        fixture.start_server_with(&format!("card_rounds = 1{}", format_binding("acme/shop")));
    fixture.write_config(&format_binding("acme/shpo"));
    node.wait_for_log("the old settings remain active: acme/shpo in `models.intranet.repos`");
    fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&node);
    fixture.wait_for_card(Kind::Review, State::Failed);
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn after_a_start_during_an_outage_reviews_wait_until_the_pattern_is_verified() {
    let fixture = Fixture::new();
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.forge.fail_request(1, Fault::Outage);
    let node = fixture.start_server_with(&format_binding("acme/vault"));
    assert_contains(&node.read_log(), "acme/vault in `models.intranet.repos` is not verified");

    fixture.forge.clear_faults();
    fixture.deliver_last_event(&node);
    let note = fixture.wait_for_card(Kind::Review, State::Waiting).note.unwrap();
    assert_contains(&note, "acme/vault in `models.intranet.repos` matches no repository");
    assert!(fixture.model.list_requests().is_empty());

    fixture.forge.add_repository("acme/vault");
    fixture.wait_until_idle();
    assert_contains(&get_summary(&pull), "LGTM");
}

#[test]
fn doctor_offline_compares_patterns_with_the_allowlist_and_makes_no_request() {
    let fixture = Fixture::new();
    for (allowlist, expected_code) in [("repos = ['acme/shop']", 2), ("repos = ['acme/*']", 0)] {
        fixture.write_config(&format!("{allowlist}{}", format_binding("acme/shpo")));
        let outcome = fixture.user.run_command(fixture.user.home(), &["doctor", "--offline"]);
        assert_eq!(outcome.code, expected_code, "{outcome:#?}");
        assert_contains(
            &(outcome.stdout + &outcome.stderr),
            "acme/shpo in `models.intranet.repos`",
        );
    }
    assert!(fixture.forge.list_requests().is_empty());
}

#[test]
fn a_restriction_with_a_git_suffix_is_refused() {
    let fixture = Fixture::new();
    for toml in [
        "repos = ['acme/*', '!acme/shop.git']",
        "shadow = ['acme/shop.git']",
        "no_approval = ['acme/shop.git']",
    ] {
        fixture.write_config(toml);
        assert_contains(&fixture.get_start_error(), "can never match");
    }
}
