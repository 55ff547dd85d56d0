//! Marks findings as false alarms, for the console and the API.

use firstpass_store::{
    CardFilter, Effect, Error, Finding, Kind, Operator, Page, PullRequestKey, Result, Store,
};
use firstpass_types::Severity;

use crate::Server;
use crate::lessons::learn::LessonRecorder;
use crate::work::{CardFactory, Task};

pub const MAX_REASON_CHARS: usize = 500;

/// If the pull request is open, a `follow_up` card then withdraws the finding there.
pub async fn mark_finding(
    server: &Server,
    operator: &Operator,
    id: i64,
    reason: &str,
) -> Result<Finding> {
    if reason.chars().count() > MAX_REASON_CHARS {
        return Err(Error::Invalid(format!("a reason has at most {MAX_REASON_CHARS} characters")));
    }
    let store = server.store();
    let finding = store.get_finding(id).await?;
    let pull = PullRequestKey::new(&finding.repo, finding.number);
    let (repo, number) = (Some(pull.repo.clone()), Some(pull.number));
    let current = CardFilter { repo, number, superseded: Some(false), ..CardFilter::default() };
    let cards = store.list_cards(&current, Page::default()).await?.items;
    let follow_up = cards.iter().find_map(|card| card.get_revision()).map(|revision| {
        let cards = CardFactory { pull: &pull, revision: &revision, delivery: "false-alarm" };
        let task = Task::FollowUp { commands_only: true };
        Effect::Ensure(cards.build_card(Kind::FollowUp, format!("false-alarm-{id}"), task))
    });
    let config = server.config();
    let reason = config.mask(reason.trim());
    let learner = LessonRecorder { config: &config, store: &store, pull: &pull };
    let lesson = learner.learn_from_false_alarm(operator, &finding, &reason).await?;
    let effects: Vec<Effect> = follow_up.into_iter().chain(lesson).collect();
    store.mark_false_alarm(operator, &finding, &reason, &effects).await?;
    tracing::info!(finding = id, %pull, operator = operator.name(), "false alarm marked");
    store.get_finding(id).await
}

/// The ids and severities for `PullRequestSnapshot::false_alarms`.
pub async fn list_for_pull(
    store: &Store,
    pull: &PullRequestKey,
) -> Result<Vec<(String, Severity)>> {
    let marked = store.list_false_alarms(pull).await?.into_iter();
    let read = |name: String| serde_json::from_value(name.into()).unwrap_or(Severity::Suggestion);
    Ok(marked.map(|it| (it.fingerprint, read(it.severity))).collect())
}
