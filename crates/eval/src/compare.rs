//! Compares two runs on the cases that both measured. The serialized form is a published format.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::error::Error;
use crate::metrics::RunMetrics;
use crate::run::MatchBasis;
use crate::schema_v1::{Label, Outcome, Run};

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub a: RunMetrics,
    pub b: RunMetrics,
    /// Cases that one run lacks, could not score, or has other labels for.
    pub left_out: Vec<String>,
    pub found_only_by_a: Vec<FoundLabel>,
    pub found_only_by_b: Vec<FoundLabel>,
}

#[derive(Debug, Serialize)]
pub struct FoundLabel {
    pub id: String,
    pub label: Label,
}

impl Comparison {
    pub fn from_runs(a: &Run, b: &Run) -> Result<Self, Error> {
        let basis = if a.get_basis() == b.get_basis() { a.get_basis() } else { MatchBasis::Place };
        let measured = |run: &Run, outcome: &Outcome| {
            let only_planned = run.setup.model.is_none() && run.setup.findings.is_none();
            if only_planned {
                outcome.prompts.is_some()
            } else {
                outcome.get_matches(run.get_basis()).is_some()
            }
        };
        let shared = a.cases.iter().filter(|one| measured(a, one)).filter_map(|one| {
            let other = b.cases.iter().find(|other| other.id == one.id)?;
            (measured(b, other) && iter_descriptions(one).eq(iter_descriptions(other)))
                .then_some((one, other))
        });
        let (in_a, in_b): (Vec<&Outcome>, Vec<&Outcome>) = shared.unzip();
        if in_a.is_empty() {
            return Err(Error::new("the two runs measured no case in common")
                .with_hint("run both on the same cases"));
        }
        let ids: BTreeSet<&String> = a.cases.iter().chain(&b.cases).map(|it| &it.id).collect();
        let left_out = ids.into_iter().filter(|id| in_a.iter().all(|it| it.id != **id));
        Ok(Self {
            a: RunMetrics::from_outcomes(a, &in_a),
            b: RunMetrics::from_outcomes(b, &in_b),
            left_out: left_out.cloned().collect(),
            found_only_by_a: list_found_only_by(&in_a, &in_b, basis),
            found_only_by_b: list_found_only_by(&in_b, &in_a, basis),
        })
    }
}

/// Labels are compared by description, since widening changes their line numbers.
fn iter_descriptions(outcome: &Outcome) -> impl Iterator<Item = &String> {
    outcome.labels.iter().map(|label| &label.description)
}

fn list_found_only_by(
    ours: &[&Outcome],
    theirs: &[&Outcome],
    basis: MatchBasis,
) -> Vec<FoundLabel> {
    let mut found = Vec::new();
    for (one, other) in ours.iter().zip(theirs) {
        let Some((here, there)) = one.get_matches(basis).zip(other.get_matches(basis)) else {
            continue;
        };
        let only_here = here.pairs.iter().filter(|pair| !there.has_label(pair.label));
        found.extend(
            only_here.map(|pair| FoundLabel {
                id: one.id.clone(),
                label: one.labels[pair.label].clone(),
            }),
        );
    }
    found
}
