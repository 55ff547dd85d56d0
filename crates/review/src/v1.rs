//! Version 1 of the stored format of the plans, drafts and follow-up results in card payloads.
//!
//! Each `rename` is a stored name: never change one, and give every new field a `default`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use firstpass_report::{Finding, UnreadableReply, Usage, Withheld, WithheldReason};
use firstpass_types::{Category, Location, Span, implement_serde};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::candidate::{Candidate, VerificationStatus};
use crate::follow_up::{ModelResult, FindingResolution, CloserVerdict};
use crate::plan::{FilePlan, FilePart, Plan, Snippet, FileAction, ReviewUnit, SkipReason, InclusionReason};
use crate::{ReviewDraft, FileKind, DiscussionComment};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Plan")]
struct PlanV1 {
    #[serde(rename = "files")] files: Vec<FilePlan>,
    #[serde(rename = "units")] units: Vec<ReviewUnit>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FilePlan")]
struct FilePlanV1 {
    #[serde(rename = "path")] path: String,
    #[serde(rename = "kind")] kind: Option<FileKind>,
    #[serde(rename = "risk")] risk: u32,
    #[serde(rename = "treatment")] treatment: FileAction,
    #[serde(rename = "skipped_by", default)] skipped_by: Option<String>,
    #[serde(rename = "concern")] concern: Vec<DiscussionComment>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FileAction")]
enum FileActionV1 {
    #[serde(rename = "review")] Review(Vec<Category>),
    #[serde(rename = "unread")] Unread(SkipReason),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SkipReason")]
enum SkipReasonV1 {
    #[serde(rename = "excluded")] Excluded,
    #[serde(rename = "unchanged")] Unchanged,
    #[serde(rename = "of_kind")] OfKind(FileKind),
    #[serde(rename = "encrypted")] Encrypted,
    #[serde(rename = "filtered")] Filtered,
    #[serde(rename = "undecodable")] Undecodable,
    #[serde(rename = "nested_repository")] NestedRepository,
    #[serde(rename = "by_rule")] ByRule {
        #[serde(rename = "is_gap")] is_gap: bool,
    },
    #[serde(rename = "no_model")] NoModel,
    #[serde(rename = "over_max_files")] OverMaxFiles,
    #[serde(rename = "over_max_file_lines")] OverMaxFileLines,
    #[serde(rename = "line_too_long")] LineTooLong,
    #[serde(rename = "over_budget")] OverBudget,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FileKind")]
enum FileKindV1 {
    #[serde(rename = "code")] Code,
    #[serde(rename = "test")] Test,
    #[serde(rename = "configuration")] Configuration,
    #[serde(rename = "manifest")] Manifest,
    #[serde(rename = "prose")] Prose,
    #[serde(rename = "lock")] Lock,
    #[serde(rename = "minified")] Minified,
    #[serde(rename = "generated")] Generated,
    #[serde(rename = "vendored")] Vendored,
    #[serde(rename = "binary")] Binary,
    #[serde(rename = "submodule")] Submodule,
    #[serde(rename = "rename")] Rename,
    #[serde(rename = "no_lines")] NoLines,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DiscussionComment")]
struct DiscussionCommentV1 {
    #[serde(rename = "author")] author: String,
    #[serde(rename = "place")] place: Option<Location>,
    #[serde(rename = "text")] text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReviewUnit")]
struct ReviewUnitV1 {
    #[serde(rename = "parts")] parts: Vec<FilePart>,
    #[serde(rename = "context")] context: Vec<Snippet>,
    #[serde(rename = "tokens")] tokens: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FilePart")]
struct FilePartV1 {
    #[serde(rename = "file")] file: usize,
    #[serde(rename = "rows")] rows: Range<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Snippet")]
struct SnippetV1 {
    #[serde(rename = "path")] path: String,
    #[serde(rename = "span")] span: Span,
    #[serde(rename = "why")] why: InclusionReason,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "InclusionReason")]
enum InclusionReasonV1 {
    #[serde(rename = "guideline")] Guideline,
    #[serde(rename = "changed_prose")] ChangedProse,
    #[serde(rename = "cited")] Cited,
    #[serde(rename = "encloses")] Encloses(String),
    #[serde(rename = "defines")] Defines(String),
    #[serde(rename = "uses")] Uses(String),
    #[serde(rename = "sibling")] Sibling(String),
    #[serde(rename = "uses_neighbour")] UsesNeighbour(String),
    #[serde(rename = "resembles")] Resembles(String),
    #[serde(rename = "nearby")] Nearby,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReviewDraft")]
struct ReviewDraftV1 {
    #[serde(rename = "model")] model: Option<String>,
    #[serde(rename = "walkthrough")] walkthrough: Option<String>,
    #[serde(rename = "candidates")] candidates: Vec<Candidate>,
    #[serde(rename = "unanchored")] unanchored: Vec<Withheld>,
    #[serde(rename = "failed")] failed: BTreeMap<String, String>,
    #[serde(rename = "failed_tools", default)] failed_tools: Vec<String>,
    #[serde(rename = "incomplete_files", default)] incomplete_files: BTreeMap<String, String>,
    #[serde(rename = "is_incomplete", default)] is_incomplete: bool,
    #[serde(rename = "unverified_surplus", default)] unverified_surplus: BTreeSet<(String, String)>,
    #[serde(rename = "unreadable_replies")] unreadable_replies: Vec<UnreadableReply>,
    #[serde(rename = "notes")] notes: Vec<String>,
    #[serde(rename = "tool_output", default)] tool_output: Vec<String>,
    #[serde(rename = "lessons", default)] lessons: BTreeSet<String>,
    #[serde(rename = "usage")] usage: Usage,
    #[serde(rename = "spent")] spent: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Candidate")]
struct CandidateV1 {
    #[serde(rename = "finding")] finding: Finding,
    #[serde(rename = "see")] see: Vec<(String, Span)>,
    #[serde(rename = "standing")] standing: VerificationStatus,
    #[serde(rename = "distinct")] distinct: bool,
    #[serde(rename = "imported", default)] imported: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "VerificationStatus")]
enum VerificationStatusV1 {
    #[serde(rename = "open")] Open,
    #[serde(rename = "confirmed")] Confirmed,
    #[serde(rename = "withheld")] Withheld(WithheldReason),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CloserVerdict")]
struct CloserVerdictV1 {
    #[serde(rename = "closure")] closure: FindingResolution,
    #[serde(rename = "reason")] reason: String,
    #[serde(rename = "disputed")] disputed: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FindingResolution")]
enum FindingResolutionV1 {
    #[serde(rename = "resolved")] Resolved,
    #[serde(rename = "open")] Open,
    #[serde(rename = "withdrawn")] Withdrawn,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ModelResult")]
struct ModelResultV1<T> {
    #[serde(rename = "result")] result: Result<T, String>,
    #[serde(rename = "usage")] usage: Usage,
}

implement_serde! {
    Plan => PlanV1,
    FilePlan => FilePlanV1,
    FileAction => FileActionV1,
    SkipReason => SkipReasonV1,
    FileKind => FileKindV1,
    DiscussionComment => DiscussionCommentV1,
    ReviewUnit => ReviewUnitV1,
    FilePart => FilePartV1,
    Snippet => SnippetV1,
    InclusionReason => InclusionReasonV1,
    ReviewDraft => ReviewDraftV1,
    Candidate => CandidateV1,
    VerificationStatus => VerificationStatusV1,
    CloserVerdict => CloserVerdictV1,
    FindingResolution => FindingResolutionV1,
}

impl<T: Serialize> Serialize for ModelResult<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ModelResultV1::<T>::serialize(self, serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ModelResult<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ModelResultV1::<T>::deserialize(deserializer)
    }
}
