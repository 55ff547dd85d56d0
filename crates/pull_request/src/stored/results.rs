//! The unpublished results of one run's steps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use firstpass_forge::{Anchor, CommentId, User};
use firstpass_report::{Report, Usage};
use firstpass_review::ReviewDraft;
use firstpass_review::follow_up::{CloserVerdict, ModelResult};
use firstpass_review::plan::Plan;
use firstpass_rules::RuleDecision;
use firstpass_types::Location;

use crate::stored::receipts::MessageId;
use crate::stored::review_state::RuleResults;
use crate::stored::reviewed_lines::ReviewedLines;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StepResults {
    pub review: Option<CompletedReview>,
    pub follow_up: Option<ModelResult<Vec<RecheckResult>>>,
    pub answers: Vec<(MessageId, ModelResult<RequestAnswer>)>,
    /// The ids of findings whose inline comment the forge rejected.
    pub rejected_finding_ids: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CompletedReview {
    pub report: Report,
    /// Whether the model failed, so that a retry may succeed.
    pub failed: bool,
    /// Git failed, so only the diff was read.
    pub is_diff_only: bool,
    /// The paths that needed no new review.
    pub unchanged: BTreeSet<String>,
    pub reviewed_lines: ReviewedLines,
    /// The current location of each earlier finding, by id.
    pub locations: BTreeMap<String, Location>,
    /// The comment anchor of each finding in `report`, by id.
    pub anchors: BTreeMap<String, Anchor>,
    /// The `review` commands that this review served.
    pub requests: Vec<MessageId>,
    pub rules: RuleResults,
    /// Identifies the rule effects under which the files were reviewed.
    pub rules_fingerprint: String,
}

/// A review whose candidate findings are not verified yet.
#[derive(Clone, Debug)]
pub struct DraftedReview {
    pub(crate) plan: Arc<Plan>,
    pub(crate) draft: ReviewDraft,
    pub(crate) full: bool,
    pub(crate) unchanged: BTreeSet<String>,
    pub(crate) requests: Vec<MessageId>,
    /// Verification reuses it, even if the rules or the pull request change in between.
    pub(crate) decision: RuleDecision,
    pub(crate) rules_met: Vec<String>,
}

/// The result of rechecking an earlier finding.
#[derive(Clone, Debug, PartialEq)]
pub struct RecheckResult {
    pub id: String,
    pub judgement: CloserVerdict,
    /// The last reply that was evaluated, if it is new.
    pub reply: Option<CommentId>,
    pub disputant: Option<User>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RequestAnswer {
    Text(String),
    Focused(Box<Report>),
    /// The thread is not on code that a model may read.
    NoCode,
    NoModel,
}

impl StepResults {
    pub fn collect_failures(&self) -> Vec<String> {
        let of_review = self.review.iter().flat_map(|review| &review.report.failures);
        let of_follow_up = self.follow_up.iter().filter_map(|it| it.result.as_ref().err());
        let of_answers = self.answers.iter().filter_map(|(_, it)| it.result.as_ref().err());
        of_review.chain(of_follow_up).chain(of_answers).cloned().collect()
    }

    pub fn sum_usage(&self) -> Usage {
        let mut total = Usage::default();
        let of_review = self.review.iter().map(|review| &review.report.usage);
        let answer_usage = self.answers.iter().map(|(_, it)| &it.usage);
        for usage in of_review.chain(self.follow_up.iter().map(|it| &it.usage)).chain(answer_usage)
        {
            total += usage.clone();
        }
        total
    }

    pub(crate) fn find_answer(&self, message: MessageId) -> Option<&ModelResult<RequestAnswer>> {
        self.answers.iter().find(|(to, _)| *to == message).map(|(_, answer)| answer)
    }
}
