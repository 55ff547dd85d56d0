//! Schema 1 of run files, and the format of case files. Field and variant names are their JSON
//! keys: never rename one, and add a field only with a default.

use std::path::PathBuf;

use firstpass_report::{Report, Usage, WithheldReason};
use firstpass_types::{Category, Location, Side};
use serde::{Deserialize, Serialize};

pub(crate) const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub schema: u32,
    pub setup: Setup,
    pub seconds: f64,
    pub cases: Vec<Outcome>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    pub version: String,
    pub model: Option<String>,
    pub verifier: Option<String>,
    pub judge: Option<String>,
    pub effort: Option<String>,
    pub min_severity: Option<String>,
    pub widen: Option<u64>,
    /// The directory of another tool's findings.
    pub findings: Option<String>,
}

/// The result of one case. Fields that were not measured are `None`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub id: String,
    pub source: Option<String>,
    pub language: Option<String>,
    pub labels: Vec<Label>,
    pub unavailable: Option<String>,
    pub changed_lines: Option<usize>,
    pub prompts: Option<Prompts>,
    pub report: Option<Report>,
    pub work: Option<Work>,
    pub claims: Vec<Claim>,
    pub by_place: Option<Matches>,
    pub by_meaning: Option<Judgement>,
    pub judge_usage: Usage,
}

/// The resource usage of a review. Cached replies count with their original usage.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Work {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub path: String,
    pub side: Side,
    /// The first and last line; `None` if the claim has no location in its file.
    pub lines: Option<(u32, u32)>,
    pub category: Option<Category>,
    pub text: String,
    /// None if it was shown.
    pub withheld: Option<WithheldReason>,
}

/// Indices into a case's labels and claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub label: usize,
    pub claim: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matches {
    /// Every claim, shown or withheld, with each label that it fits.
    pub links: Vec<Link>,
    /// A maximum one-to-one matching among the `links` of shown claims.
    pub pairs: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Judgement {
    Done {
        matches: Matches,
        /// One for each claim, if the model was asked.
        reasons: Vec<String>,
    },
    Failed {
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompts {
    pub units: usize,
    /// The estimate for all first prompts.
    pub tokens: u64,
    pub labelled_lines: Share,
    /// Ranges that are wholly in the first prompts.
    pub needs: Share,
    /// Ranges that are wholly in a prompt which also shows their label.
    pub needs_beside_label: Share,
    pub missing_labels: Vec<Location>,
    pub missing_needs: Vec<Location>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub part: u64,
    pub whole: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    #[serde(flatten)]
    pub place: Location,
    pub description: String,
    pub category: Option<Category>,
    /// How far a reviewer must look: `diff`, `file` or `repo`.
    pub context: Option<String>,
    /// Ranges at the head that show the defect.
    #[serde(default)]
    pub needs: Vec<Location>,
}

/// One line of a case file.
#[derive(Deserialize)]
pub(crate) struct CaseLine {
    pub id: String,
    pub source: Option<String>,
    pub language: Option<String>,
    pub title: Option<String>,
    pub repo: Option<String>,
    pub base: Option<String>,
    pub head: Option<String>,
    pub base_dir: Option<PathBuf>,
    pub head_dir: Option<PathBuf>,
    pub expected: Vec<Label>,
}
