//! What the console keeps and reads.

use firstpass_store::*;
use serde_json::json;

use crate::history::{build_review_effect, build_usage_effect};
use crate::world::*;

on_both! {
    a_session_runs_out,
    exchanges_that_share_a_prompt_expire_one_by_one,
    a_false_alarm_needs_an_operator_and_a_shown_finding_and_outlasts_later_news,
    columns_and_sums_hold_what_was_written,
}

async fn a_session_runs_out(world: World) {
    let store = &world.store;
    let token = store.add_operator("admin", "lead", Role::Viewer).await.unwrap();
    for operator in [world.admin.clone(), store.authenticate_token(&token).await.unwrap().unwrap()]
    {
        let secret = store.start_session(&operator, LEASE).await.unwrap();
        world.clock.advance_time(LEASE - TICK);
        assert_eq!(store.find_session(&secret).await.unwrap().unwrap().operator, operator);
        world.clock.advance_time(TICK);
        assert!(store.find_session(&secret).await.unwrap().is_none());
    }
}

async fn exchanges_that_share_a_prompt_expire_one_by_one(world: World) {
    let store = &world.store;
    let call = ModelCallRecord {
        prompt: "Review.".into(),
        detail: json!(["\0"]),
        ..ModelCallRecord::default()
    };
    store.add_exchange(&build_pull(1), &call).await.unwrap();
    world.clock.advance_time(LEASE);
    store.add_exchange(&build_pull(1), &call).await.unwrap();
    assert_eq!(
        store.list_exchanges(&build_pull(1), LEASE, Page::default()).await.unwrap().items.len(),
        1
    );
    assert!(store.get_exchange(1, LEASE * 2).await.unwrap().is_some());

    store.prune_exchanges(LEASE).await.unwrap();
    assert_eq!(store.get_exchange(1, LEASE * 2).await, Ok(None));
    assert_eq!(store.get_exchange(2, LEASE).await.unwrap().unwrap().call, call);
}

async fn a_false_alarm_needs_an_operator_and_a_shown_finding_and_outlasts_later_news(world: World) {
    let store = &world.store;
    world.apply_effects(&[build_review_effect("a", &["x"])]).await;
    let (shown, withheld) =
        (store.get_finding(1).await.unwrap(), store.get_finding(2).await.unwrap());
    let token = store.add_operator("admin", "lead", Role::Viewer).await.unwrap();
    let viewer = store.authenticate_token(&token).await.unwrap().unwrap();
    let mark = async |who, finding| store.mark_false_alarm(who, finding, "Fine.", &[]).await;
    assert!(matches!(mark(&viewer, &shown).await, Err(Error::Forbidden(_))));
    assert!(matches!(mark(&world.admin, &withheld).await, Err(Error::Conflict(_))));
    mark(&world.admin, &shown).await.unwrap();

    let fingerprint = Some("x".to_owned());
    let fixed = Effect::Outcome { pull: build_pull(1), fingerprint, outcome: Outcome::Fixed };
    world.apply_effects(&[fixed, build_review_effect("c", &["x"])]).await;
    assert_eq!(store.get_finding(1).await.unwrap().outcome, Outcome::FalseAlarm);
    assert_eq!(store.list_false_alarms(&build_pull(1)).await.unwrap()[0].reason, "Fine.");
}

async fn columns_and_sums_hold_what_was_written(world: World) {
    let store = &world.store;
    let other = PullRequestKey::new("git.test/zeta/site", 1);
    let ours = world.create_card(build_card(Kind::Review, 1, "a")).await;
    world.create_card(NewCard::new(Kind::Review, &other, &build_revision("a"))).await;
    world.create_card(NewCard::root(&build_pull(1))).await;
    let filter = ColumnFilter { repo: Some(REPO.to_owned()), kind: None };
    let column =
        async |state| store.list_column_cards(&filter, state, Page::default()).await.unwrap().items;
    assert_eq!(column(State::Ready).await.iter().map(|it| it.id).collect::<Vec<_>>(), [ours]);
    assert_eq!(column(State::Done).await, []);
    assert_eq!(store.count_column_cards(&ColumnFilter::default()).await.unwrap()[0].count, 2);
    let mut repos = [REPO, &other.repo];
    repos.sort_unstable();
    assert_eq!(store.list_known_repos().await.unwrap(), repos);

    let titled = |title: &str| PullDetails { title: title.to_owned(), ..PullDetails::default() };
    let described =
        ["Draft", "Add a mean"].map(|title| Effect::Describe(build_pull(1), titled(title)));
    world.apply_effects(&described).await;
    let details = store.get_pull_details(&[build_pull(1), build_pull(1), other]).await.unwrap();
    assert_eq!(details, [(build_pull(1), titled("Add a mean"))].into());

    world
        .apply_effects(&[build_usage_effect(REPO, 5, Some(2.0)), build_usage_effect(REPO, 7, None)])
        .await;
    let spending = store.sum_usage(&build_pull(1)).await.unwrap();
    assert_eq!(
        spending.iter().map(|it| (it.input_tokens, it.cost)).collect::<Vec<_>>(),
        [(12, Some(2.0))]
    );
}
