//! Per-repository operator settings.

use std::sync::{Arc, Mutex};

use firstpass_store::{HistoryFilter, Kind, Page, State};
use firstpass_testkit::github::NewPull;

use crate::assert_contains;
use crate::fixture::{CLEAN_FILES, DEFECTIVE_FILES, Fixture, get_summary};
use crate::model::{self, Script};

#[test]
fn a_bound_repository_reaches_its_own_model_and_no_other() {
    let script = Arc::<Mutex<Script>>::default();
    let intranet = model::start_scripted_model(&script);
    let fixture = Fixture::new().with_env("FIRSTPASS_VERIFIER_NAME", "second-look");
    fixture.forge.add_repository("acme/vault");
    let node = fixture.start_server_with(&format!(
        "card_rounds = 1\n[models.intranet]\nbase_url = '{}'\nname = 'inside'\nrepos = ['acme/vault']",
        intranet.get_url()
    ));
    let pull = fixture.open_pull_in("acme/vault", DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    pull.post_comment("maintainer", "@firstpass ask Why?");
    fixture.deliver_and_wait(&node);
    let seen = intranet.list_requests();
    assert_eq!(
        seen.iter().map(|it| &*it.role).collect::<Vec<_>>(),
        ["reviewer", "verifier", "answerer"]
    );
    assert!(
        seen.iter()
            .all(|it| it.body["model"] == "inside" && !it.headers.contains_key("authorization"))
    );

    script.lock().unwrap().fails_on = Some("reviewer");
    fixture.push_files(&pull, CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    fixture.wait_for_card(Kind::Review, State::Failed);
    assert_eq!(fixture.list_called_roles(), [""; 0]);

    fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    assert_eq!(fixture.list_called_roles(), ["reviewer"]);
}

#[test]
fn shadow_mode_records_and_posts_nothing() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("shadow = ['acme/shop']");
    fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    pull.post_comment("maintainer", "@firstpass help");
    fixture.deliver_and_wait(&node);

    assert!(
        fixture.forge.list_writes().is_empty() && !fixture.describe_board().contains("approve")
    );
    let all = HistoryFilter::default();
    let reviews =
        fixture.database.run_query(async |store| store.list_reviews(&all, Page::default()).await);
    let reviews: Vec<_> = reviews.items.iter().map(|it| (&*it.verdict, it.shadow)).collect();
    assert_eq!(reviews, [("blocked", true), ("clean", true)]);
}

#[test]
fn shadow_mode_reviews_a_draft_once_when_it_is_ready() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("shadow = ['acme/shop']");
    let pull =
        fixture.open_pull_with(DEFECTIVE_FILES, NewPull { is_draft: true, ..NewPull::default() });
    fixture.deliver_and_wait(&node);
    assert!(fixture.list_called_roles().is_empty());
    pull.set_draft(false);
    fixture.deliver_and_wait(&node);
    pull.post_comment("maintainer", "Thank you.");
    fixture.deliver_and_wait(&node);

    let all = HistoryFilter::default();
    let reviews =
        fixture.database.run_query(async |store| store.list_reviews(&all, Page::default()).await);
    assert_eq!(reviews.items.iter().map(|it| it.shadow).collect::<Vec<_>>(), [true]);
    assert!(fixture.forge.list_writes().is_empty());
}

#[test]
fn a_restriction_for_an_unknown_host_is_refused() {
    let fixture = Fixture::new();
    let model =
        format!("[models.intranet]\nbase_url = '{}'\nname = 'inside'", fixture.model.get_url());
    for (toml, setting) in [
        ("repos = ['acme/*', '!typo.invalid/acme/a']", "server.repos"),
        ("shadow = ['acme/b', 'typo.invalid/acme/a']", "server.shadow"),
        ("no_approval = ['typo.invalid/acme/a']", "server.no_approval"),
        (&format!("{model}\nrepos = ['typo.invalid/acme/a']"), "models.intranet.repos"),
        ("[tools.lint]\ncommand = ['true']\nrepos = ['!typo.invalid/acme/a']", "tools.lint.repos"),
    ] {
        fixture.write_config(toml);
        // The port is in use, so the server exits even if it accepts the settings.
        let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = taken.local_addr().unwrap().to_string();
        let outcome =
            fixture.user.run_command(fixture.user.home(), &["serve", "--listen", &address]);
        assert_eq!(outcome.code, 2, "{outcome:#?}");
        assert_contains(
            &outcome.stderr,
            &format!("acme/a in `{setting}` is on no configured forge"),
        );
    }
}

#[test]
fn the_gate_can_be_switched_off() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("no_approval = ['acme/site']");
    let pull = fixture.open_pull_in("acme/site", CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    assert_contains(&get_summary(&pull), "LGTM");
    assert_eq!(fixture.describe_board(), "root done, review done, summary done");

    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    fixture.reload_config(&node, "no_approval = ['acme/*']");
    assert_eq!(fixture.unblock_approval().state, State::Superseded);
    assert!(crate::fixture::list_approved_commits(&pull).is_empty());
}
