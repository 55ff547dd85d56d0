//! The results that the checks, the tools, the reviewer and the verifier accumulate.

use std::collections::{BTreeMap, BTreeSet};

use firstpass_report::{UnreadableReply, Usage, Withheld};

use crate::candidate::{Candidate, VerificationStatus};
use crate::context::guidelines;
use crate::failure::{ModelFailure, ModelRole};
use crate::input::ReviewInput;
use crate::messages::ReviewMessages;
use crate::plan::Snippet;
use crate::text::truncate_text;

/// A review in progress: its candidates and failures so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReviewDraft {
    pub model: Option<String>,
    pub walkthrough: Option<String>,
    pub candidates: Vec<Candidate>,
    pub unanchored: Vec<Withheld>,
    /// Why a file was not fully reviewed or verified, by path.
    pub failed: BTreeMap<String, String>,
    /// The failure message of each tool that a rule requires.
    pub failed_tools: Vec<String>,
    /// Why a limit kept a file from being fully reviewed, by path. Unlike a failure, a retry would not help.
    pub incomplete_files: BTreeMap<String, String>,
    /// The review is incomplete for a reason that concerns no single file. `notes` has the reason.
    pub is_incomplete: bool,
    /// The path and source of each check whose matches exceeded the limit for verification.
    pub unverified_surplus: BTreeSet<(String, String)>,
    pub unreadable_replies: Vec<UnreadableReply>,
    pub notes: Vec<String>,
    /// The masked output of external tools. The verifier needs it to judge claims based on it.
    pub tool_output: Vec<String>,
    /// The ids of the lessons that a model was shown.
    pub lessons: BTreeSet<String>,
    pub usage: Usage,
    /// Estimated input tokens, cached or not.
    pub spent: u64,
}

impl ReviewDraft {
    pub fn has_unverified_candidates(&self) -> bool {
        self.candidates.iter().any(|candidate| candidate.standing == VerificationStatus::Open)
    }

    pub(crate) fn record_failure(
        &mut self,
        input: &ReviewInput,
        model_role: ModelRole,
        mut paths: Vec<String>,
        failure: ModelFailure,
    ) {
        let reason = input
            .reader
            .mask_text(&ReviewMessages(input.locale()).describe_failure(model_role, &failure));
        self.failed.extend(paths.iter().map(|path| (path.clone(), reason.clone())));
        if let ModelFailure::Unreadable { text, sample } = failure {
            if let Some(directory) = sample.as_deref().and_then(std::path::Path::parent) {
                tracing::warn!("an unreadable reply was kept in {}", directory.display());
            }
            if input.settings.review.show_unreadable_replies {
                paths.dedup();
                self.unreadable_replies
                    .push(UnreadableReply { paths, text: truncate_text(&text, 4_000) });
            }
        }
    }

    /// Marks `paths` as incomplete unless `context` holds all of their guidelines.
    pub(crate) fn record_missing_guidelines(
        &mut self,
        input: &ReviewInput,
        paths: &[String],
        context: &[Snippet],
    ) {
        for path in paths {
            if let Some(guideline) = guidelines::find_missing(input, path, context) {
                let reason = ReviewMessages(input.locale()).describe_missing_guideline(&guideline);
                self.incomplete_files.insert(path.clone(), reason);
            }
        }
    }

    /// Notes repository read errors. An unreadable file only reduces context; a failed listing sets
    /// `is_incomplete`.
    pub(crate) fn record_reader_gaps(&mut self, input: &ReviewInput) {
        let (reader, messages) = (&input.reader, ReviewMessages(input.locale()));
        self.notes.extend(reader.failure().map(|cause| messages.describe_lost_context(cause)));
        self.notes
            .extend(reader.search_limit.get().map(|&limit| messages.describe_search_limit(limit)));
        self.is_incomplete |= reader.has_listing_failed();
    }

    pub(crate) fn merge_draft(&mut self, other: Self) {
        self.walkthrough = self.walkthrough.take().or(other.walkthrough);
        self.candidates.extend(other.candidates);
        self.unanchored.extend(other.unanchored);
        self.failed.extend(other.failed);
        self.failed_tools.extend(other.failed_tools);
        self.incomplete_files.extend(other.incomplete_files);
        self.is_incomplete |= other.is_incomplete;
        self.unverified_surplus.extend(other.unverified_surplus);
        self.unreadable_replies.extend(other.unreadable_replies);
        self.notes.extend(other.notes);
        self.tool_output.extend(other.tool_output);
        self.lessons.extend(other.lessons);
        self.usage += other.usage;
        self.spent += other.spent;
    }
}
