//! Version 1 of the stored formats: markers, the server's review state, and step results.
//!
//! Each `rename` is a stored name: never change one, and give every new field a `default`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use firstpass_forge::{Anchor, CommentId, User};
use firstpass_report::{FileReport, Finding, Report, UnreadableReply};
use firstpass_review::ReviewDraft;
use firstpass_review::follow_up::{ModelResult, CloserVerdict};
use firstpass_review::plan::Plan;
use firstpass_rules::{RuleDecision, MatchedRule};
use firstpass_types::{Location, implement_serde};
use serde::{Deserialize, Serialize};

use super::review_state::{FindingBasis, LatestReview, ReviewState, TrackedFinding, RuleResults, FindingState};
use super::marker::MarkerPayload;
use super::reviewed_lines::ReviewedLines;
use super::fingerprints::ReviewCheckpoint;
use super::receipts::{MessageId, MissedReviewMarker, ReplyReceipt};
use super::results::{RequestAnswer, DraftedReview, StepResults, CompletedReview, RecheckResult};

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReviewState")]
struct ReviewStateV1 {
    #[serde(rename = "mark")] checkpoint: Option<ReviewCheckpoint>,
    #[serde(rename = "lines", default)] reviewed_lines: ReviewedLines,
    #[serde(rename = "latest")] latest: Option<LatestReview>,
    #[serde(rename = "records")] findings: Vec<TrackedFinding>,
    #[serde(rename = "shape", default, skip_serializing_if = "String::is_empty")] rules_fingerprint: String,
    #[serde(rename = "labelled", default, skip_serializing_if = "BTreeSet::is_empty")] applied_labels: BTreeSet<String>,
    #[serde(rename = "invited", default, skip_serializing_if = "BTreeSet::is_empty")] requested_reviewers: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "LatestReview")]
struct LatestReviewV1 {
    #[serde(rename = "head")] head: String,
    #[serde(rename = "change")] change: String,
    #[serde(rename = "complete")] complete: bool,
    #[serde(rename = "failed")] failed: bool,
    #[serde(rename = "is_diff_only", default, skip_serializing_if = "std::ops::Not::not")] is_diff_only: bool,
    #[serde(rename = "model")] model: Option<String>,
    #[serde(rename = "walkthrough")] walkthrough: Option<String>,
    #[serde(rename = "unread")] unreviewed_files: Vec<FileReport>,
    #[serde(rename = "more_unread")] is_unreviewed_truncated: bool,
    #[serde(rename = "doubted")] uncertain_paths: Vec<String>,
    #[serde(rename = "unlisted")] omitted_finding_count: usize,
    #[serde(rename = "failures")] failures: Vec<String>,
    #[serde(rename = "notes")] notes: Vec<String>,
    #[serde(rename = "unreadable_replies")] unreadable_replies: Vec<UnreadableReply>,
    #[serde(rename = "requests")] requests: Vec<MessageId>,
    #[serde(rename = "rules", default)] rules: RuleResults,
    #[serde(rename = "turns", default)] verdict_change_count: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RuleResults")]
struct RuleResultsV1 {
    #[serde(rename = "matched")] matched: Vec<MatchedRule>,
    #[serde(rename = "met")] met: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TrackedFinding")]
struct TrackedFindingV1 {
    #[serde(rename = "id")] id: String,
    #[serde(rename = "finding")] finding: Finding,
    #[serde(rename = "basis")] basis: FindingBasis,
    #[serde(rename = "commit")] commit: String,
    #[serde(rename = "inline")] inline: bool,
    #[serde(rename = "state")] state: FindingState,
    #[serde(rename = "judged")] checked_fingerprint: String,
    #[serde(rename = "heard")] last_reply_id: Option<CommentId>,
    #[serde(rename = "retort")] bot_reply: Option<String>,
    #[serde(rename = "rests_on", default, skip_serializing_if = "Vec::is_empty")] fix_fingerprints: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FindingBasis")]
enum FindingBasisV1 {
    #[serde(rename = "verified")] Verified,
    #[serde(rename = "checked")] Checked,
    #[serde(rename = "unconfirmed")] Unconfirmed,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FindingState")]
enum FindingStateV1 {
    #[serde(rename = "open")] Open,
    #[serde(rename = "fixed")] Fixed {
        #[serde(rename = "commit")] commit: String,
    },
    #[serde(rename = "withdrawn")] Withdrawn {
        #[serde(rename = "reason")] reason: String,
        #[serde(rename = "disputant")] disputant: Option<User>,
    },
    #[serde(rename = "dismissed")] Dismissed {
        #[serde(rename = "by")] by: User,
        #[serde(rename = "reason")] reason: String,
        #[serde(rename = "command")] command: Option<MessageId>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReviewCheckpoint")]
struct ReviewCheckpointV1 {
    #[serde(rename = "salt")] salt: String,
    #[serde(rename = "files")] files: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReviewedLines")]
struct ReviewedLinesV1(String);

#[derive(Serialize, Deserialize)]
#[serde(remote = "MessageId")]
enum MessageIdV1 {
    #[serde(rename = "comment")] Comment(CommentId),
    #[serde(rename = "review")] Review(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReplyReceipt")]
struct ReplyReceiptV1 {
    #[serde(rename = "to")] message_id: MessageId,
    #[serde(rename = "pause")] pause: Option<(String, bool)>,
    #[serde(rename = "denied")] denied_user: Option<User>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MissedReviewMarker")]
struct MissedReviewMarkerV1 {
    #[serde(rename = "head")] head: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StepResults")]
struct StepResultsV1 {
    #[serde(rename = "review")] review: Option<CompletedReview>,
    #[serde(rename = "follow_up")] follow_up: Option<ModelResult<Vec<RecheckResult>>>,
    #[serde(rename = "answers")] answers: Vec<(MessageId, ModelResult<RequestAnswer>)>,
    #[serde(rename = "refused")] rejected_finding_ids: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CompletedReview")]
struct CompletedReviewV1 {
    #[serde(rename = "report")] report: Report,
    #[serde(rename = "failed")] failed: bool,
    #[serde(rename = "is_diff_only", default)] is_diff_only: bool,
    #[serde(rename = "unchanged")] unchanged: BTreeSet<String>,
    #[serde(rename = "lines", default)] reviewed_lines: ReviewedLines,
    #[serde(rename = "places")] locations: BTreeMap<String, Location>,
    #[serde(rename = "anchors")] anchors: BTreeMap<String, Anchor>,
    #[serde(rename = "requests")] requests: Vec<MessageId>,
    #[serde(rename = "rules", default)] rules: RuleResults,
    #[serde(rename = "shape", default)] rules_fingerprint: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DraftedReview")]
struct DraftedReviewV1 {
    #[serde(rename = "plan")] plan: Arc<Plan>,
    #[serde(rename = "draft")] draft: ReviewDraft,
    #[serde(rename = "full")] full: bool,
    #[serde(rename = "unchanged")] unchanged: BTreeSet<String>,
    #[serde(rename = "requests")] requests: Vec<MessageId>,
    #[serde(rename = "decision", default)] decision: RuleDecision,
    #[serde(rename = "rules_met", default)] rules_met: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RecheckResult")]
struct RecheckResultV1 {
    #[serde(rename = "id")] id: String,
    #[serde(rename = "judgement")] judgement: CloserVerdict,
    #[serde(rename = "reply")] reply: Option<CommentId>,
    #[serde(rename = "disputant")] disputant: Option<User>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RequestAnswer")]
enum RequestAnswerV1 {
    #[serde(rename = "text")] Text(String),
    #[serde(rename = "focused")] Focused(Box<Report>),
    #[serde(rename = "no_code")] NoCode,
    #[serde(rename = "no_model")] NoModel,
}

implement_serde! {
    ReviewState => ReviewStateV1,
    LatestReview => LatestReviewV1,
    RuleResults => RuleResultsV1,
    TrackedFinding => TrackedFindingV1,
    FindingBasis => FindingBasisV1,
    FindingState => FindingStateV1,
    ReviewCheckpoint => ReviewCheckpointV1,
    ReviewedLines => ReviewedLinesV1,
    MessageId => MessageIdV1,
    ReplyReceipt => ReplyReceiptV1,
    MissedReviewMarker => MissedReviewMarkerV1,
    StepResults => StepResultsV1,
    CompletedReview => CompletedReviewV1,
    DraftedReview => DraftedReviewV1,
    RecheckResult => RecheckResultV1,
    RequestAnswer => RequestAnswerV1,
}

impl MarkerPayload for ReviewState {
    const KIND: &'static str = "summary";
}

impl MarkerPayload for TrackedFinding {
    const KIND: &'static str = "finding";
}

impl MarkerPayload for ReplyReceipt {
    const KIND: &'static str = "reply";
}

impl MarkerPayload for MissedReviewMarker {
    const KIND: &'static str = "missed";
}
