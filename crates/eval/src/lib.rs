//! Measures reviews against labelled cases.
//!
//! An `Evaluation` turns cases into a `Run`, the saved record. `RunMetrics` and `Comparison` are
//! computed from runs alone.

mod case;
mod claim;
mod compare;
mod counting_cache;
mod error;
mod evaluate;
mod external_findings;
mod judge;
mod location;
mod matching;
mod metrics;
mod prompts;
mod run;
mod schema_v1;
mod scores;
mod source;

pub use case::{Case, CaseOrigin, read_cases, select_cases};
pub use compare::Comparison;
pub use error::Error;
pub use evaluate::{Evaluation, Reviewer};
pub use judge::Judge;
pub use metrics::{CoverageGap, GapKind, RunMetrics, SummaryStatistics};
pub use run::MatchBasis;
pub use schema_v1::{Outcome, Run, Setup, Share};
pub use scores::{LossStage, ScoreCounts, Scores};
pub use source::CloneDirectory;
