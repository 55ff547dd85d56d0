//! What a caller supplies to have a change reviewed.

use std::sync::Arc;

use firstpass_change::{ChangeSource, Snapshot};
use firstpass_settings::{ReviewSettings, Settings};
use firstpass_tools::findings::LinterFinding;
use firstpass_types::Effort;

use super::pull_request::PullRequestContext;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewScope {
    /// Only defects that the change causes are reported.
    Change,
    /// The files are presented as added, and any defect in them is reported.
    WholeFiles,
}

pub struct ReviewRequest {
    pub source: ChangeSource,
    pub settings: Arc<Settings>,
    pub scope: ReviewScope,
    /// Where guidelines, attributes and rules are read from. For a pull request this is the tip of
    /// the base branch, since the author chooses the merge base.
    pub base_snapshot: Snapshot,
    pub background: PullRequestContext,
    /// The findings that `--findings` supplies.
    pub linter_findings: Arc<[LinterFinding]>,
    /// The limits before any rule applies.
    pub limits: Limits,
    /// The `RuleDecision::shape` under which `background.unchanged` was reviewed. If the current
    /// value differs, those files are reviewed again.
    pub previous_rules_fingerprint: Option<String>,
}

/// How much one review may do. The settings give the initial values; rules and the earlier batches
/// of a scan change them.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub effort: Effort,
    pub max_input_tokens: u64,
    pub max_files: Option<usize>,
}

impl ReviewRequest {
    /// A request for a local change, whose base is its old side.
    pub fn new(source: ChangeSource, settings: &Settings) -> Self {
        Self {
            base_snapshot: source.old.clone(),
            source,
            settings: Arc::new(settings.clone()),
            scope: ReviewScope::Change,
            background: PullRequestContext::default(),
            linter_findings: Arc::default(),
            limits: Limits::from_settings(settings),
            previous_rules_fingerprint: None,
        }
    }
}

impl Limits {
    pub(crate) fn from_settings(settings: &Settings) -> Self {
        let ReviewSettings { effort, max_input_tokens, max_files, .. } = settings.review;
        Self { effort, max_input_tokens, max_files }
    }
}
