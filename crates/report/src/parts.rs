//! What a report is built from, and the verdict that follows from it.

use std::collections::BTreeSet;

use firstpass_types::{Category, LineEnding, Severity, Side};

/// All of a report but its verdict and summary. The default is an incomplete review of nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportParts {
    pub base: Option<String>,
    pub head: Option<String>,
    pub complete: bool,
    /// What the change does, in the model's words. It states no defect.
    pub walkthrough: Option<String>,
    /// The reviewing model; none when only the built-in checks ran.
    pub model: Option<String>,
    pub findings: Vec<Finding>,
    /// Claims at or above the threshold that the verifier could neither confirm nor refute.
    pub unconfirmed: Vec<Finding>,
    pub withheld: Vec<Withheld>,
    /// Whether open findings or unconfirmed claims exist outside these lists, which prevents a
    /// clean verdict.
    pub has_unlisted_findings: bool,
    pub files: Vec<FileReport>,
    /// Failures of the model or of a rule's tool that left the review incomplete, each with its cause.
    pub failures: Vec<String>,
    /// Other information for the reader, such as context that was unavailable.
    pub notes: Vec<String>,
    /// Unverified model text, present only when the settings ask for it.
    pub unreadable_replies: Vec<UnreadableReply>,
    pub usage: Usage,
    /// The team's rules that fired, and the built-in ones that narrowed the review.
    pub rules: Vec<Fired>,
    /// The ids of the lessons that a model was shown.
    pub lessons: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Blocked,
    Incomplete,
    Comments,
    Clean,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Blocked, Self::Incomplete, Self::Comments, Self::Clean];

    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Incomplete => "incomplete",
            Self::Comments => "comments",
            Self::Clean => "clean",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub id: String,
    pub path: String,
    pub side: Side,
    pub start_line: u32,
    pub end_line: u32,
    pub severity: Severity,
    pub category: Category,
    pub title: String,
    pub explanation: String,
    pub fix: String,
    /// Replaces all of `start_line..=end_line`.
    pub suggestion: Option<String>,
    /// The line ending of those lines. Set only if `suggestion` was validated against the file.
    pub suggestion_line_ending: Option<LineEnding>,
    /// `model` or `check:NAME`.
    pub source: String,
    /// The function or type that holds the lines.
    pub symbol: Option<String>,
    /// Whether the lines lie within one hunk of the diff.
    pub in_diff: bool,
    /// For removed code: the nearest line in the new file.
    pub removed_at: Option<u32>,
    /// The verifier's reason.
    pub verification: Option<String>,
    /// The lines themselves with a few around them, secrets masked.
    pub code: Code,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub first_line: u32,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Withheld {
    pub path: String,
    pub title: String,
    pub reason: WithheldReason,
    pub severity: Severity,
    pub category: Category,
    pub explanation: String,
    /// The location is unknown for an unanchored finding.
    pub side: Option<Side>,
    pub start_line: Option<u32>,
    pub end_line: Option<u32>,
    /// Details of `reason`: the verifier's explanation, or the quote that was not found.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WithheldReason {
    Unanchored,
    Refuted,
    Uncertain,
    Duplicate,
    BelowThreshold,
    Dismissed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileReport {
    pub path: String,
    pub status: Coverage,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// A model read it.
    Reviewed,
    /// Only the built-in checks read it.
    Checked,
    Skipped,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnreadableReply {
    pub paths: Vec<String>,
    pub text: String,
}

/// What this run paid for. Replies from the cache count only in `cached_calls`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// In the currency of the configured prices; none without them.
    pub cost: Option<f64>,
    pub cached_calls: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|one, other| one + other);
        self.cached_calls += other.cached_calls;
    }
}

/// A rule that fired.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fired {
    pub name: String,
    /// Whether the rule excluded files from the model's review.
    pub skipped: bool,
    /// Whether that excluded every file.
    pub skipped_all: bool,
    /// Whether the rule reduced the depth of the review or the findings shown.
    pub narrowed: bool,
    pub labels: Vec<String>,
    /// With the code owners, and without the author.
    pub reviewers: Vec<String>,
    /// Names of chat channels.
    pub notify: Vec<String>,
}

impl ReportParts {
    pub fn compute_verdict(&self) -> Verdict {
        if self.findings.iter().any(|finding| finding.severity == Severity::Blocker) {
            Verdict::Blocked
        } else if !self.complete {
            Verdict::Incomplete
        } else if !self.findings.is_empty()
            || self.has_unlisted_findings
            || self.has_serious_unconfirmed_claim()
        {
            Verdict::Comments
        } else {
            Verdict::Clean
        }
    }

    pub(crate) fn skips_every_file(&self) -> bool {
        self.files.iter().all(|file| file.status == Coverage::Skipped)
    }

    /// A listed security claim or any uncertain blocker. Other unconfirmed claims leave a verdict clean.
    pub(crate) fn has_serious_unconfirmed_claim(&self) -> bool {
        let mut uncertain =
            self.withheld.iter().filter(|it| it.reason == WithheldReason::Uncertain);
        uncertain.any(|it| it.severity == Severity::Blocker)
            || (self.unconfirmed.iter())
                .any(|it| it.category == Category::Security || it.severity == Severity::Blocker)
    }

    /// The names of the rules that excluded the whole change from the model's review.
    pub fn list_skipping_rules(&self) -> Vec<String> {
        self.rules.iter().filter(|rule| rule.skipped_all).map(|rule| rule.name.clone()).collect()
    }
}

pub fn count_unanchored_blockers(withheld: &[Withheld]) -> usize {
    let unanchored = withheld.iter().filter(|it| it.reason == WithheldReason::Unanchored);
    unanchored.filter(|it| it.severity == Severity::Blocker).count()
}
