//! The record of an evaluation, from which all metrics are computed.

use std::path::Path;

use crate::error::{Error, read_text};
use crate::schema_v1::{Judgement, Matches, Outcome, Run, SCHEMA};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchBasis {
    Place,
    Meaning,
}

impl Outcome {
    /// None unless the case is scored on this basis.
    pub fn get_matches(&self, basis: MatchBasis) -> Option<&Matches> {
        match (basis, &self.by_meaning) {
            (MatchBasis::Place, _) => self.by_place.as_ref(),
            (MatchBasis::Meaning, Some(Judgement::Done { matches, .. })) => Some(matches),
            (MatchBasis::Meaning, _) => None,
        }
    }

    fn is_consistent(&self) -> bool {
        let all = [MatchBasis::Place, MatchBasis::Meaning]
            .into_iter()
            .filter_map(|basis| self.get_matches(basis));
        all.flat_map(|matches| matches.links.iter().chain(&matches.pairs))
            .all(|link| link.label < self.labels.len() && link.claim < self.claims.len())
    }
}

impl Run {
    pub fn read_file(path: &Path) -> Result<Self, Error> {
        let not_a_run = |cause: &str| {
            Error::new(format!("{} is not a run: {cause}", path.display()))
                .with_hint("write one with `firstpass eval CASES --output FILE`")
        };
        let run: Self = serde_json::from_str(&read_text(path)?)
            .map_err(|error| not_a_run(&error.to_string()))?;
        if run.schema != SCHEMA {
            return Err(not_a_run("another version of firstpass wrote it"));
        }
        if !run.cases.iter().all(Outcome::is_consistent) {
            return Err(not_a_run("a match names a label or claim that does not exist"));
        }
        Ok(run)
    }

    /// `Meaning` if the run has a judge, otherwise matching by location.
    pub fn get_basis(&self) -> MatchBasis {
        if self.setup.judge.is_some() { MatchBasis::Meaning } else { MatchBasis::Place }
    }
}
