//! Collects feedback for lessons. Comments by the pull request's author never create a lesson.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use firstpass_forge::{Error, Forge, Permission, PullState, User};
use firstpass_report::Finding;

use crate::state::PullRequestState;
use crate::stored::review_state::{FindingBasis, FindingState, TrackedFinding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedbackSource {
    Fix,
    ThumbsDown,
    Dispute,
    Dismissal,
}

pub struct Feedback<'a> {
    pub finding: &'a Finding,
    pub source: FeedbackSource,
    pub by: User,
    /// Not masked yet.
    pub reason: &'a str,
}

impl PullRequestState<'_> {
    /// All feedback except thumbs-down reactions, which need forge requests.
    pub fn collect_feedback(&self) -> Vec<Feedback<'_>> {
        self.list_learnable_findings()
            .iter()
            .filter_map(|record| self.extract_feedback(record))
            .collect()
    }

    fn list_learnable_findings(&self) -> &[TrackedFinding] {
        if self.settings.review.learning { &self.review_state.findings } else { &[] }
    }

    /// No permission check: commands, and replies by anyone but the author, already need write
    /// access.
    fn extract_feedback<'a>(&self, record: &'a TrackedFinding) -> Option<Feedback<'a>> {
        let pull = &self.snapshot.pull;
        // A fork's code is untrusted until it is merged.
        let is_trusted = !pull.is_fork || pull.state == PullState::Merged;
        let (source, by, reason) = match &record.state {
            FindingState::Fixed { .. } if is_trusted && record.basis == FindingBasis::Verified => {
                (FeedbackSource::Fix, &pull.author, "")
            }
            FindingState::Dismissed { by, reason, command: Some(_) } if !reason.is_empty() => {
                (FeedbackSource::Dismissal, by, strip_truncated_word(reason))
            }
            FindingState::Withdrawn { reason, disputant: Some(by) } => {
                (FeedbackSource::Dispute, by, reason.as_str())
            }
            _ => return None,
        };
        let feedback = Feedback { finding: &record.finding, source, by: by.clone(), reason };
        (source == FeedbackSource::Fix || !by.is_same_account(&pull.author)).then_some(feedback)
    }

    /// The findings that pass `should_fetch` and have a 👎 from a user with write access.
    pub async fn fetch_thumbs_down_feedback(
        &self,
        forge: &dyn Forge,
        should_fetch: impl Fn(&Finding) -> bool,
    ) -> Result<Vec<Feedback<'_>>, Error> {
        let pull = &self.snapshot.pull;
        let (mut found, mut permissions) = (Vec::new(), HashMap::new());
        for TrackedFinding { id, finding, .. } in self.list_learnable_findings() {
            let Some(thread) = self.bot_comments.find_thread(id) else { continue };
            if thread.first.thumbs_down == Some(0) || !should_fetch(finding) {
                continue;
            }
            for by in forge.list_thumbs_down_users(&pull.id, thread.first.id).await? {
                if by.is_same_account(&pull.author)
                    || !self.snapshot.is_human(&by, &self.settings.pull_request)
                {
                    continue;
                }
                let permission = match permissions.entry(by.name.clone()) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => {
                        *new.insert(forge.get_permission(&pull.id.repository, &by).await?)
                    }
                };
                if permission >= Permission::Write {
                    found.push(Feedback {
                        finding,
                        source: FeedbackSource::ThumbsDown,
                        by,
                        reason: "",
                    });
                    break;
                }
            }
        }
        Ok(found)
    }
}

/// The review state truncates a long reason, and masking would miss a truncated secret.
fn strip_truncated_word(reason: &str) -> &str {
    let cut = reason.strip_suffix('…');
    cut.map_or(reason, |text| text.trim_end_matches(|c: char| c.is_ascii_graphic()))
}
