//! The persisted review state of a pull request.

use std::collections::BTreeSet;

use firstpass_forge::{CommentId, User};
use firstpass_report::{Coverage, FileReport, Finding, UnreadableReply};
use firstpass_rules::MatchedRule;
use firstpass_types::Severity;

use crate::stored::fingerprints::{PatchFingerprints, ReviewCheckpoint};
use crate::stored::receipts::MessageId;
use crate::stored::reviewed_lines::ReviewedLines;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReviewState {
    /// The patches that the last complete review covered.
    pub checkpoint: Option<ReviewCheckpoint>,
    pub reviewed_lines: ReviewedLines,
    /// The last review, complete or not.
    pub latest: Option<LatestReview>,
    pub findings: Vec<TrackedFinding>,
    /// Identifies the rule effects under which the files in `checkpoint` were reviewed.
    pub rules_fingerprint: String,
    /// The labels that rules have applied, in lowercase. The next field is the same for reviewers.
    pub applied_labels: BTreeSet<String>,
    pub requested_reviewers: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LatestReview {
    pub head: String,
    /// The fingerprint of the reviewed change.
    pub change: String,
    pub complete: bool,
    /// The model failed, so the next run tries again.
    pub failed: bool,
    /// Git failed, so only the diff was read. The first run that has the repository repeats it.
    pub is_diff_only: bool,
    pub model: Option<String>,
    pub walkthrough: Option<String>,
    /// The files that no model reviewed. `is_unreviewed_truncated` is set if this list is partial.
    pub unreviewed_files: Vec<FileReport>,
    pub is_unreviewed_truncated: bool,
    /// Files with a possible blocker that could be neither confirmed nor refuted.
    pub uncertain_paths: Vec<String>,
    /// The number of open findings that did not fit in the marker.
    pub omitted_finding_count: usize,
    /// Never contains model errors: anyone who can see the pull request can read a marker.
    pub failures: Vec<String>,
    pub notes: Vec<String>,
    pub unreadable_replies: Vec<UnreadableReply>,
    /// The `review` commands that this review served.
    pub requests: Vec<MessageId>,
    pub rules: RuleResults,
    /// How often the verdict on this change has changed, by a dismissal or another review.
    pub verdict_change_count: u32,
}

/// The rule evaluation results of a review.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleResults {
    pub matched: Vec<MatchedRule>,
    /// The rules whose conditions on pull request attributes (title, labels and so on) were met.
    pub met: Vec<String>,
}

/// A reported finding and its state. Its inline comment's marker holds a copy.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackedFinding {
    /// The user-visible id. Unlike `finding.id`, it is unique within the pull request.
    pub id: String,
    pub finding: Finding,
    pub basis: FindingBasis,
    /// The commit that its line numbers belong to.
    pub commit: String,
    pub inline: bool,
    pub state: FindingState,
    /// The fingerprint of the change for which it was last checked.
    pub checked_fingerprint: String,
    /// The last reply that was evaluated. `bot_reply` is the response, if one was needed.
    pub last_reply_id: Option<CommentId>,
    pub bot_reply: Option<String>,
    /// If it was fixed without its own lines changing: fingerprints of the patches that may contain
    /// the fix.
    pub fix_fingerprints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingBasis {
    /// A model confirmed it, so a model decides when it is fixed.
    Verified,
    /// A check found it, and it is fixed when that check no longer does.
    Checked,
    /// A security finding that could be neither confirmed nor refuted.
    Unconfirmed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FindingState {
    Open,
    Fixed {
        commit: String,
    },
    Withdrawn {
        reason: String,
        disputant: Option<User>,
    },
    /// `command` is `None` if it was dismissed by resolving its thread.
    Dismissed {
        by: User,
        reason: String,
        command: Option<MessageId>,
    },
}

impl ReviewState {
    pub fn find_finding(&self, id: &str) -> Option<&TrackedFinding> {
        self.findings.iter().find(|record| record.id == id)
    }

    pub fn count_open_blockers(&self) -> usize {
        self.findings.iter().filter(|record| record.is_open() && record.is_blocker()).count()
    }

    /// The latest review, if its fingerprint equals `change`.
    pub fn get_current_review(&self, change: &str) -> Option<&LatestReview> {
        self.latest.as_ref().filter(|latest| latest.change == change)
    }

    pub fn has_fully_reviewed(&self, change: &str) -> bool {
        self.get_current_review(change).is_some_and(|latest| latest.complete)
    }

    /// The paths that need no new review.
    pub(crate) fn list_unchanged_paths(&self, change: &PatchFingerprints) -> BTreeSet<String> {
        // Only a full review can resolve an uncertain blocker in a file outside the change.
        let mut uncertain_paths = self.latest.iter().flat_map(|latest| &latest.uncertain_paths);
        if uncertain_paths.any(|path| !change.files.contains_key(path)) {
            return BTreeSet::new();
        }
        let mut unchanged = change.list_unchanged_since(self.checkpoint.as_ref());
        for record in self
            .findings
            .iter()
            .filter(|it| !it.fix_fingerprints.iter().all(|it| change.contains_prefix(it)))
        {
            unchanged.remove(&record.finding.path);
        }
        unchanged
    }

    /// Whether a model has reviewed enough of `change` to mark a finding in `path` as fixed.
    pub(crate) fn can_mark_fixed(&self, change: &str, path: &str) -> bool {
        self.get_current_review(change)
            .is_some_and(|it| it.complete || it.model.is_some() && it.covers_path(path))
    }
}

impl LatestReview {
    /// Whether rules excluded the whole change from model review.
    pub(crate) fn is_skipped(&self) -> bool {
        self.rules.matched.iter().any(|it| it.rule.skipped_all)
    }

    pub(crate) fn has_failure(&self) -> bool {
        self.failed || !self.failures.is_empty()
    }

    /// Whether findings in `path` can be closed. A limit that skipped other files does not prevent
    /// that, or blockers on a large pull request could never be closed.
    pub(crate) fn covers_path(&self, path: &str) -> bool {
        let is_gap = |file: &FileReport| file.path == path && file.status != Coverage::Checked;
        self.complete
            || !(self.has_failure()
                || self.is_unreviewed_truncated
                || self.unreviewed_files.iter().any(is_gap))
    }
}

impl TrackedFinding {
    pub fn is_open(&self) -> bool {
        self.state == FindingState::Open
    }

    pub fn is_blocker(&self) -> bool {
        self.finding.severity == Severity::Blocker && self.basis != FindingBasis::Unconfirmed
    }

    /// Whether it is a blocker that `user` closed without a fix.
    pub fn is_closed_unfixed_by(&self, user: &User) -> bool {
        let by = match &self.state {
            FindingState::Dismissed { by, .. } => Some(by),
            FindingState::Withdrawn { disputant, .. } => disputant.as_ref(),
            FindingState::Open | FindingState::Fixed { .. } => None,
        };
        self.is_blocker() && by.is_some_and(|by| by.is_same_account(user))
    }

    /// Authors often resolve a thread after a fix, so blockers that `author` closed are rechecked
    /// too.
    pub(crate) fn awaits_fix(&self, author: &User) -> bool {
        self.is_open() || self.is_closed_unfixed_by(author)
    }
}
