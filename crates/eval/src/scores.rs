//! Precision, recall and the stage at which each missed label was lost. The serialized form is a
//! published format.

use std::collections::BTreeMap;

use firstpass_report::WithheldReason;
use serde::Serialize;

use crate::run::MatchBasis;
use crate::schema_v1::{Matches, Outcome};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Scores {
    pub cases: usize,
    pub all: ScoreCounts,
    pub by_source: BTreeMap<String, ScoreCounts>,
    pub by_language: BTreeMap<String, ScoreCounts>,
    /// Labels count under their category, and findings under theirs.
    pub by_category: BTreeMap<String, ScoreCounts>,
    /// Only labels have a context level, so there is no precision.
    pub by_context: BTreeMap<String, ScoreCounts>,
    /// Refuted or left uncertain, and fitting no label.
    pub removed_rightly: u64,
    /// Refuted or left uncertain, although it fits a label.
    pub removed_wrongly: u64,
    pub lost: BTreeMap<LossStage, u64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ScoreCounts {
    pub labels: u64,
    pub labels_found: u64,
    pub findings: u64,
    pub findings_matched: u64,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
}

/// The last pipeline stage that any claim for a missed label reached, in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LossStage {
    NeverRaised,
    Merging,
    Anchoring,
    Threshold,
    Verifying,
    /// A shown finding fits, but is paired with another label.
    SharedFinding,
}

impl Scores {
    /// None if no case is scored on this basis.
    pub(crate) fn from_outcomes(outcomes: &[&Outcome], basis: MatchBasis) -> Option<Self> {
        let mut scores = Self::default();
        for outcome in outcomes {
            if let Some(matches) = outcome.get_matches(basis) {
                scores.add_outcome(outcome, matches);
            }
        }
        scores.by_context.values_mut().for_each(|tally| tally.f1 = None);
        (scores.cases > 0).then_some(scores)
    }

    fn add_outcome(&mut self, outcome: &Outcome, matches: &Matches) {
        self.cases += 1;
        for (index, label) in outcome.labels.iter().enumerate() {
            let loss = LossStage::find_for_label(outcome, matches, index);
            let category = label.category.map(|it| it.name());
            for tally in self.list_counts_mut(outcome, category, label.context.as_deref()) {
                tally.labels += 1;
                tally.labels_found += u64::from(loss.is_none());
                tally.compute_ratios();
            }
            if let Some(loss) = loss {
                *self.lost.entry(loss).or_default() += 1;
            }
        }
        for (index, claim) in outcome.claims.iter().enumerate() {
            match claim.withheld {
                None => {
                    for tally in
                        self.list_counts_mut(outcome, claim.category.map(|it| it.name()), None)
                    {
                        tally.findings += 1;
                        tally.findings_matched += u64::from(matches.has_claim(index));
                        tally.compute_ratios();
                    }
                }
                Some(WithheldReason::Refuted | WithheldReason::Uncertain) => {
                    let fits = matches.links.iter().any(|link| link.claim == index);
                    self.removed_wrongly += u64::from(fits);
                    self.removed_rightly += u64::from(!fits);
                }
                Some(_) => {}
            }
        }
    }

    fn list_counts_mut(
        &mut self,
        outcome: &Outcome,
        category: Option<&str>,
        context: Option<&str>,
    ) -> Vec<&mut ScoreCounts> {
        let groups = [
            (&mut self.by_source, outcome.source.as_deref()),
            (&mut self.by_language, outcome.language.as_deref()),
            (&mut self.by_category, category),
            (&mut self.by_context, context),
        ];
        let named = groups.into_iter().filter_map(|(group, name)| Some((group, name?.to_owned())));
        named.map(|(group, name)| group.entry(name).or_default()).chain([&mut self.all]).collect()
    }
}

impl ScoreCounts {
    fn compute_ratios(&mut self) {
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        self.precision = ratio(self.findings_matched, self.findings);
        self.recall = ratio(self.labels_found, self.labels);
        self.f1 = match (self.precision, self.recall) {
            (_, Some(0.0)) => Some(0.0),
            (Some(precision), Some(recall)) => {
                Some(2.0 * precision * recall / (precision + recall))
            }
            _ => None,
        };
    }
}

impl LossStage {
    /// None if the label was found.
    pub fn find_for_label(outcome: &Outcome, matches: &Matches, label: usize) -> Option<Self> {
        let links = matches.links.iter().filter(|link| link.label == label);
        let stages = links.map(|link| match outcome.claims[link.claim].withheld {
            None => Self::SharedFinding,
            Some(WithheldReason::Unanchored) => Self::Anchoring,
            Some(WithheldReason::Refuted | WithheldReason::Uncertain) => Self::Verifying,
            Some(WithheldReason::Duplicate) => Self::Merging,
            Some(WithheldReason::BelowThreshold | WithheldReason::Dismissed) => Self::Threshold,
        });
        (!matches.has_label(label)).then(|| stages.max().unwrap_or(Self::NeverRaised))
    }
}
