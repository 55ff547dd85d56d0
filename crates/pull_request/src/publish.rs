//! Executes the actions that `reconcile` plans. No other module here writes to a forge.

use firstpass_forge::{Error, ErrorKind, Forge, Pull};
use firstpass_model::BoxFuture;
use firstpass_settings::Settings;

use crate::connect::get_retry_delay;
use crate::reconcile::ReconcileAction;
use crate::snapshot::PullRequestSnapshot;
use crate::state::PullRequestState;
use crate::stored::results::StepResults;
use crate::stored::review_state::ReviewState;

/// Maximum refetches of the pull request to check whether a failed write was applied.
const MAX_RETRIES: u32 = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PublishOutcome {
    /// The pull request is up to date.
    Done,
    /// The head is no longer the one that was reviewed, so nothing more was posted.
    Stale,
    /// The token may not comment at all.
    ReadOnly(Error),
    /// A write failed. The next run repeats it.
    Failed(Error),
}

enum BatchOutcome {
    Done,
    /// The ids of findings whose inline comments were rejected, and which go in the summary
    /// instead.
    Refused(Vec<String>),
    ReadOnly(Error),
}

/// A forge write that has not started. Yields the ids of findings whose comments were rejected.
pub type PendingWrite<'a> = BoxFuture<'a, Result<Vec<String>, Error>>;

/// Wraps each forge write, so that a server can fence, time and record it.
pub trait WriteInterceptor: Sync {
    fn execute_write<'a>(
        &'a self,
        action: &'a ReconcileAction,
        write: PendingWrite<'a>,
    ) -> PendingWrite<'a>;
}

pub(crate) struct DirectWriter;

impl WriteInterceptor for DirectWriter {
    fn execute_write<'a>(
        &'a self,
        _: &'a ReconcileAction,
        write: PendingWrite<'a>,
    ) -> PendingWrite<'a> {
        write
    }
}

pub async fn publish_results(
    interceptor: &dyn WriteInterceptor,
    forge: &dyn Forge,
    snapshot: &PullRequestSnapshot,
    results: &StepResults,
    settings: &Settings,
) -> PublishOutcome {
    let attempt =
        try_publish_review(interceptor, forge, snapshot.clone(), results.clone(), settings);
    attempt.await.unwrap_or_else(PublishOutcome::Failed)
}

async fn try_publish_review(
    interceptor: &dyn WriteInterceptor,
    forge: &dyn Forge,
    mut snapshot: PullRequestSnapshot,
    mut results: StepResults,
    settings: &Settings,
) -> Result<PublishOutcome, Error> {
    if PullRequestState::new(&snapshot, &results, settings).plan_actions(forge).is_empty() {
        return Ok(PublishOutcome::Done);
    }
    let (mut retries, mut has_written) = (0, false);
    loop {
        let pull = forge.get_pull(&snapshot.pull.id).await?;
        if (&pull.head, &pull.base_branch) != (&snapshot.pull.head, &snapshot.pull.base_branch) {
            return Ok(PublishOutcome::Stale);
        }
        if std::mem::replace(&mut snapshot.pull, pull) != snapshot.pull || has_written {
            snapshot.refresh_snapshot(forge, settings).await?;
        }
        let actions = PullRequestState::new(&snapshot, &results, settings).plan_actions(forge);
        has_written = true;
        match execute_actions(
            interceptor,
            forge,
            &snapshot.pull,
            &actions,
            &mut snapshot.trusted_state,
        )
        .await
        {
            Ok(BatchOutcome::Done) => return Ok(PublishOutcome::Done),
            Ok(BatchOutcome::ReadOnly(error)) => return Ok(PublishOutcome::ReadOnly(error)),
            Ok(BatchOutcome::Refused(findings)) => results.rejected_finding_ids.extend(findings),
            Err(error) if is_transient(&error) && retries < MAX_RETRIES => {
                tracing::info!("{error}; checking whether the write was applied");
                tokio::time::sleep(get_retry_delay(&settings.forges, forge) * (2 << retries)).await;
                retries += 1;
            }
            Err(error) => return Err(error),
        }
    }
}

fn is_transient(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::ResponseLost | ErrorKind::Unavailable)
}

async fn execute_actions(
    interceptor: &dyn WriteInterceptor,
    forge: &dyn Forge,
    pull: &Pull,
    actions: &[ReconcileAction],
    trusted_state: &mut Option<ReviewState>,
) -> Result<BatchOutcome, Error> {
    let mut first_rejection = None;
    for action in actions {
        if trusted_state.is_some() {
            *trusted_state = action.parse_review_state().or(trusted_state.take());
        }
        let error = match interceptor
            .execute_write(action, Box::pin(execute_action(forge, pull, action)))
            .await
        {
            Ok(refused) if refused.is_empty() => continue,
            Ok(refused) => return Ok(BatchOutcome::Refused(refused)),
            Err(error) => error,
        };
        let is_permanent =
            matches!(error.kind(), ErrorKind::Forbidden | ErrorKind::NotFound | ErrorKind::Refused);
        match (action, error.kind()) {
            (
                ReconcileAction::PostReview { .. } | ReconcileAction::WriteSummary { .. },
                ErrorKind::Forbidden,
            ) => {
                return Ok(BatchOutcome::ReadOnly(error));
            }
            (ReconcileAction::PostReview { findings, .. }, ErrorKind::Refused) => {
                tracing::warn!("{error}; its findings go in the summary");
                return Ok(BatchOutcome::Refused(findings.clone()));
            }
            (ReconcileAction::PostReview { .. } | ReconcileAction::WriteSummary { .. }, _) => {
                return Err(error);
            }
            (ReconcileAction::Resolve(_), _) if is_permanent => {
                tracing::info!("the thread stays open: {error}")
            }
            // No other action depends on these, so continue with the remaining ones.
            _ if is_permanent => first_rejection = first_rejection.or(Some(error)),
            _ => return Err(error),
        }
    }
    first_rejection.map_or(Ok(BatchOutcome::Done), Err)
}

/// Returns the ids of findings whose comments were rejected.
async fn execute_action(
    forge: &dyn Forge,
    pull: &Pull,
    action: &ReconcileAction,
) -> Result<Vec<String>, Error> {
    let id = &pull.id;
    match action {
        ReconcileAction::PostReview { review, findings } => {
            let rejections = forge.post_review(id, review).await?;
            rejections.iter().for_each(|it| tracing::info!("a comment was refused: {}", it.reason));
            return Ok(rejections
                .iter()
                .filter_map(|it| findings.get(it.index).cloned())
                .collect());
        }
        ReconcileAction::WriteSummary { replaces: Some(comment), body }
        | ReconcileAction::EditFinding { comment, body } => {
            forge.edit_comment(id, *comment, body).await?;
        }
        ReconcileAction::WriteSummary { replaces: None, body }
        | ReconcileAction::Reply { thread: None, body } => {
            forge.post_comment(id, body).await?;
        }
        ReconcileAction::Reply { thread: Some(thread), body } => {
            forge.post_reply(id, thread, body).await?;
        }
        ReconcileAction::AddLabel(label) => forge.add_label(id, label).await?,
        ReconcileAction::RemoveLabel(label) => forge.remove_label(id, label).await?,
        ReconcileAction::RequestReviewers { users, teams } => {
            for name in forge.request_reviewers(pull, users, teams).await? {
                tracing::warn!("a rule names {name}, whom the forge does not let review {id}");
            }
        }
        ReconcileAction::SetStatus(status) => forge.set_status(pull, status).await?,
        ReconcileAction::Resolve(thread) => forge.resolve_thread(id, thread).await?,
    }
    Ok(Vec::new())
}
