//! Storing, replacing and evicting lessons.

use firstpass_store::*;

use crate::world::*;

on_both! {
    a_lesson_is_made_once_and_only_a_stronger_word_replaces_it,
    what_an_operator_edited_or_deleted_stays_so,
    the_oldest_make_room_but_not_for_fixes_and_not_if_edited,
}

pub fn build_lesson_effect(repo: &str, fingerprint: &str, source: LessonSource) -> Effect {
    Effect::Lesson(NewLesson {
        pull: PullRequestKey::new(repo, 1),
        fingerprint: fingerprint.to_owned(),
        source,
        teacher: "maintainer".to_owned(),
        category: "logic".to_owned(),
        text: build_lesson_text(source.as_str()),
    })
}

fn build_lesson_text(title: &str) -> LessonText {
    LessonText { title: title.to_owned(), ..LessonText::default() }
}

async fn list_titles(world: &World, repo: &str) -> Vec<String> {
    let found = world.store.list_lessons(Some(repo), None, Page::default()).await.unwrap();
    found.items.into_iter().map(|it| it.text.title).collect()
}

async fn list_lesson_actions(world: &World) -> Vec<String> {
    let log =
        world.store.list_audit_events(&AuditFilter::default(), Page::default()).await.unwrap();
    log.items
        .into_iter()
        .rev()
        .map(|it| it.action)
        .filter(|it| it.starts_with("le") || it.ends_with("lesson"))
        .collect()
}

async fn a_lesson_is_made_once_and_only_a_stronger_word_replaces_it(world: World) {
    use LessonSource::{Dismissal, Fix, ThumbsDown};
    let elsewhere = "other.test/acme/shop";
    world
        .apply_effects(
            &[Fix, Fix, Dismissal, ThumbsDown, Dismissal]
                .map(|it| build_lesson_effect(REPO, "a", it)),
        )
        .await;
    world.apply_effects(&[build_lesson_effect(elsewhere, "a", Fix)]).await;
    assert_eq!(list_titles(&world, REPO).await, ["dismissal"]);
    assert_eq!(list_titles(&world, elsewhere).await, ["fix"]);
    assert_eq!(world.store.list_repos_with_lessons().await.unwrap(), [REPO, elsewhere]);
    assert_eq!(list_lesson_actions(&world).await, ["learn"; 3]);
}

async fn what_an_operator_edited_or_deleted_stays_so(world: World) {
    let store = &world.store;
    world
        .apply_effects(&["a", "b"].map(|it| build_lesson_effect(REPO, it, LessonSource::Fix)))
        .await;
    let token = store.add_operator("admin", "lead", Role::Viewer).await.unwrap();
    let viewer = store.authenticate_token(&token).await.unwrap().unwrap();
    assert!(matches!(store.delete_lesson(&viewer, 1).await, Err(Error::Forbidden(_))));
    store.edit_lesson(&world.admin, 1, &build_lesson_text("Reworded")).await.unwrap();
    store.delete_lesson(&world.admin, 2).await.unwrap();

    world
        .apply_effects(
            &["a", "b"].map(|it| build_lesson_effect(REPO, it, LessonSource::FalseAlarm)),
        )
        .await;
    let revived = store.edit_lesson(&world.admin, 2, &build_lesson_text("Back")).await;
    assert!(matches!(revived, Err(Error::NotFound(_))));
    assert_eq!(list_titles(&world, REPO).await, ["Reworded"]);
    assert_eq!(store.list_repository_lessons(REPO).await.unwrap()[1].text, LessonText::default());
    assert_eq!(
        list_lesson_actions(&world).await,
        ["learn", "learn", "edit_lesson", "delete_lesson"]
    );
}

async fn the_oldest_make_room_but_not_for_fixes_and_not_if_edited(world: World) {
    let first = [("said", LessonSource::Dismissal), ("edited", LessonSource::Fix)];
    world.apply_effects(&first.map(|(name, source)| build_lesson_effect(REPO, name, source))).await;
    world.store.edit_lesson(&world.admin, 2, &build_lesson_text("Reworded")).await.unwrap();
    let fixes =
        (0..105).map(|number| build_lesson_effect(REPO, &number.to_string(), LessonSource::Fix));
    world.apply_effects(&fixes.collect::<Vec<_>>()).await;
    let kept = world.store.list_repository_lessons(REPO).await.unwrap();
    let kept: Vec<&str> = kept.iter().map(|it| it.fingerprint.as_str()).collect();
    assert_eq!((&kept[..3], kept.len()), (&["said", "edited", "6"][..], 101));
}
