//! Detects Gitea Actions jobs that must be skipped for reasons that their event does not show.

use firstpass_forge::{CiRun, ForgeEvent, PullAction};
use firstpass_pull_request::ForgeHost;
use firstpass_settings::Settings;

use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SkipReason {
    /// Such a job starts while the one that wrote the comment still runs, and would review again.
    OwnWrite,
    /// It would lack the model's key, and post under another account than the other jobs.
    CommentOnFork,
    /// Anyone who can fork could consume the operator's model tokens.
    Fork,
}

impl SkipReason {
    pub fn get_message(self) -> &'static str {
        match self {
            Self::OwnWrite => "Nothing to do: the sender is the bot account.",
            Self::CommentOnFork => {
                "Nothing to do: on a fork's pull request, a comment's job gets no secrets. A run by \
                 hand with the input `pr` answers it."
            }
            Self::Fork => {
                "Not reviewed: this pull request is from a fork. A maintainer can run the workflow \
                 by hand with the input `pr`."
            }
        }
    }
}

/// Without `reviews_forks`, only a manual run reviews a fork.
pub async fn find_skip_reason(
    job: &CiRun,
    settings: &Settings,
    reviews_forks: bool,
) -> Result<Option<SkipReason>, Failure> {
    let Some((pull, sender)) = job.event.pull().zip(job.event.sender()) else { return Ok(None) };
    let forge = ForgeHost::from_ci_job(settings, job)?.forge;
    let may_be_own_write =
        !matches!(job.event, ForgeEvent::Pull { action, .. } if action != PullAction::Labelled);
    if may_be_own_write
        && forge
            .get_current_user(&pull.repository)
            .await?
            .is_some_and(|me| me.is_same_account(sender))
    {
        return Ok(Some(SkipReason::OwnWrite));
    }
    let fork_reason = match job.event {
        ForgeEvent::Comment { .. } => SkipReason::CommentOnFork,
        _ if reviews_forks => return Ok(None),
        _ => SkipReason::Fork,
    };
    Ok(forge.get_pull(pull).await?.is_fork.then_some(fork_reason))
}
