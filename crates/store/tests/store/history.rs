use std::time::Duration;

use firstpass_store::*;
use serde_json::json;

use crate::world::*;

on_both! {
    a_finding_is_counted_once_and_keeps_its_outcome,
    posts_and_usage_are_kept_with_their_card,
    tokens_add_up_by_day_and_repository,
    the_audit_log_can_only_grow,
    tokens_are_revocable_and_stored_hashed,
    the_first_token_counts_only_once_it_is_saved,
}

pub fn build_review_effect(head: &str, shown: &[&str]) -> Effect {
    let finding = |fingerprint: &&str| NewFinding {
        fingerprint: Some((*fingerprint).to_owned()),
        path: "src/pay.rs".to_owned(),
        line: Some(3),
        category: "logic".to_owned(),
        severity: "warning".to_owned(),
        title: "Divides by\0zero".to_owned(),
        ..NewFinding::default()
    };
    let withheld = NewFinding { withheld: Some("refuted".to_owned()), line: None, ..finding(&"w") };
    Effect::Review(NewReview {
        pull: build_pull(1),
        revision: build_revision(head),
        verdict: "comments".to_owned(),
        summary: "Risky.".to_owned(),
        shadow: head == "b",
        report: json!({"head": head}),
        findings: shown.iter().map(finding).chain([withheld]).collect(),
    })
}

pub fn build_usage_effect(repo: &str, input_tokens: u64, cost: Option<f64>) -> Effect {
    let (pull, role, model) =
        (PullRequestKey::new(repo, 1), "reviewer".to_owned(), "small".to_owned());
    Effect::Usage(NewUsage { pull, role, model, calls: 1, input_tokens, output_tokens: 10, cost })
}

pub fn build_post_effect() -> Effect {
    Effect::Post(NewPost {
        pull: build_pull(1),
        kind: "summary".to_owned(),
        detail: json!({"id": 8}),
    })
}

async fn a_finding_is_counted_once_and_keeps_its_outcome(world: World) {
    let outcome = |fingerprint: Option<&str>, outcome| Effect::Outcome {
        pull: build_pull(1),
        fingerprint: fingerprint.map(str::to_owned),
        outcome,
    };
    let history = HistoryFilter::from_pull(&build_pull(1));
    let with = async |outcome| {
        let found = world
            .store
            .list_findings(&history, Some(outcome), Page::default())
            .await
            .unwrap()
            .items;
        found.into_iter().rev().filter_map(|finding| finding.fingerprint).collect::<String>()
    };
    world.apply_effects(&[build_review_effect("a", &["x", "y", "z"])]).await;
    let judged = [("x", Outcome::Fixed), ("y", Outcome::Dismissed), ("z", Outcome::Fixed)];
    world.apply_effects(&judged.map(|(id, to)| outcome(Some(id), to))).await;
    world.apply_effects(&[build_review_effect("b", &["x", "y", "n"])]).await;
    assert_eq!(with(Outcome::Open).await, "xn");

    world.apply_effects(&[outcome(None, Outcome::MergedOpen)]).await;
    assert_eq!(with(Outcome::MergedOpen).await, "xn");
    assert_eq!(with(Outcome::Dismissed).await, "y");
    assert_eq!(with(Outcome::Fixed).await, "z");
    assert_eq!(with(Outcome::Withheld).await, "ww");
    let filter = AuditFilter { action: Some("outcome".to_owned()), ..AuditFilter::default() };
    assert_eq!(
        world.store.list_audit_events(&filter, Page::default()).await.unwrap().items.len(),
        4
    );

    let reviews = world.store.list_reviews(&history, Page::default()).await.unwrap().items;
    assert_eq!(reviews.iter().map(|review| review.shadow).collect::<Vec<_>>(), [true, false]);
    assert_eq!(
        world.store.get_review(reviews[0].id).await.unwrap().unwrap().report,
        json!({"head": "b"})
    );
    for filter in [
        HistoryFilter::from_pull(&build_pull(2)),
        HistoryFilter { since: Some(world.store.now() + 1), ..history },
    ] {
        assert_eq!(world.store.list_reviews(&filter, Page::default()).await.unwrap().items, []);
    }
}

async fn posts_and_usage_are_kept_with_their_card(world: World) {
    let id = world.create_card(build_card(Kind::Comment, 1, "a")).await;
    let lease = world.claim_card(Kind::Comment).await.unwrap().lease;
    let spent = [None, Some(0.25), Some(f64::NAN)].map(|cost| build_usage_effect(REPO, 5, cost));
    world.store.record_effects(&lease, &spent).await.unwrap();
    world.store.end_run(&lease, build_done_end(), &[build_post_effect()]).await.unwrap();
    let all = HistoryFilter::default();
    let posts = world.store.list_posts(&all, Page::default()).await.unwrap().items;
    assert_eq!((posts[0].card_id, &posts[0].detail), (Some(id), &json!({"id": 8})));
    let usage = world.store.list_usage(&all, Page::default()).await.unwrap().items;
    assert_eq!(usage.iter().map(|usage| usage.cost).collect::<Vec<_>>(), [None, Some(0.25), None]);
}

async fn tokens_add_up_by_day_and_repository(world: World) {
    world
        .apply_effects(&[
            build_usage_effect(REPO, 100, None),
            build_usage_effect(REPO, 200, None),
            build_usage_effect("other", 1000, None),
        ])
        .await;
    let resets_in = Duration::from_secs(3600);
    let today = TokensToday { overall: 1330, repository: 320, resets_in };
    assert_eq!(world.store.count_tokens_today(REPO).await, Ok(today));
    world.clock.advance_time(resets_in);
    assert_eq!(world.store.count_tokens_today(REPO).await.unwrap().overall, 0);
    world
        .apply_effects(&[
            build_usage_effect(REPO, u64::MAX, None),
            build_usage_effect(REPO, u64::MAX, None),
        ])
        .await;
    assert!(world.store.count_tokens_today(REPO).await.unwrap().repository > 1 << 32);
}

async fn the_audit_log_can_only_grow(world: World) {
    world
        .apply_effects(&[Effect::Audit {
            action: "reload".to_owned(),
            pull: None,
            note: "ok".to_owned(),
        }])
        .await;
    let own = match world.is_sqlite() {
        true => "REPLACE INTO audit (id, at, actor, action) VALUES (1, 0, 'other', 'reload')",
        false => "TRUNCATE audit",
    };
    for statement in ["UPDATE audit SET actor = 'other'", "DELETE FROM audit", own] {
        let refusal = execute_sql(&world.database.get_url(), statement).await.unwrap_err();
        assert!(refusal.to_string().contains("append-only"), "{refusal}");
    }
    let events = world
        .store
        .list_audit_events(&AuditFilter::default(), Page::default())
        .await
        .unwrap()
        .items;
    assert_eq!(events.iter().map(|event| event.actor.as_str()).collect::<Vec<_>>(), ["intake"]);
}

async fn tokens_are_revocable_and_stored_hashed(world: World) {
    let store = &world.store;
    let token = store.add_operator("admin", "lead", Role::Operator).await.unwrap();
    assert_eq!(store.authenticate_token(&token).await.unwrap().unwrap().name(), "lead");
    for wrong in ["", "\0", &token[1..]] {
        assert_eq!(store.authenticate_token(wrong).await, Ok(None));
    }
    let mut raw = <sqlx::AnyConnection as sqlx::Connection>::connect(&world.database.get_url())
        .await
        .unwrap();
    let stored = sqlx::query_scalar("SELECT hash FROM operator_tokens");
    let stored: String = stored.fetch_one(&mut raw).await.unwrap();
    assert!(!token.contains(&stored) && !stored.contains(&token));
    assert_eq!(store.authenticate_token(&stored).await, Ok(None));

    store.revoke_operator("admin", "lead").await.unwrap();
    assert_eq!(store.authenticate_token(&token).await, Ok(None));
    assert!(store.list_operators().await.unwrap()[0].revoked_at.is_some());
    assert!(matches!(store.revoke_operator("admin", "lead").await, Err(Error::NotFound(_))));
    for name in ["", "two\nlines", "system"] {
        assert!(matches!(
            store.add_operator("admin", name, Role::Viewer).await,
            Err(Error::Invalid(_))
        ));
    }
}

async fn the_first_token_counts_only_once_it_is_saved(world: World) {
    assert_eq!(world.store.add_first_operator(|_| Ok(())).await, Ok(false));
    let unset = StoreOptions { admin_token: Some(String::new()), ..StoreOptions::default() };
    let store = Store::attach_database(&world.database.location, unset).await.unwrap();
    assert_eq!(store.authenticate_token("").await, Ok(None));
    assert!(store.add_first_operator(|_| Err(std::io::Error::other("disk full"))).await.is_err());

    let file = world.database.get_temporary_directory().join("token");
    assert_eq!(store.add_first_operator(|token| std::fs::write(&file, token)).await, Ok(true));
    let admin =
        store.authenticate_token(&std::fs::read_to_string(&file).unwrap()).await.unwrap().unwrap();
    assert_eq!((admin.name(), admin.role()), ("admin", Role::Operator));
    assert_eq!(store.add_first_operator(|_| Ok(())).await, Ok(false));
}
