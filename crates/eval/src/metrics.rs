//! Aggregates the outcomes of a run. The serialized form is a published format.

use firstpass_report::Usage;
use serde::Serialize;

use crate::run::MatchBasis;
use crate::schema_v1::{Judgement, Outcome, Prompts, Run, Setup, Share, Work};
use crate::scores::Scores;

#[derive(Clone, Debug, Serialize)]
pub struct RunMetrics {
    pub setup: Setup,
    pub cases: usize,
    pub gaps: Vec<CoverageGap>,
    pub prompts: Option<PromptMetrics>,
    pub by_place: Option<Scores>,
    pub by_meaning: Option<Scores>,
    /// Findings shown, and the scored cases without labels that they were shown on.
    pub clean_findings: usize,
    pub clean_cases: usize,
    pub work: Option<UsageMetrics>,
    /// What this run paid for its reviews.
    pub usage: Usage,
    pub judge_usage: Usage,
    pub seconds: f64,
}

/// A case that the metrics do not fully cover.
#[derive(Clone, Debug, Serialize)]
pub struct CoverageGap {
    pub id: String,
    pub kind: GapKind,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    Unavailable,
    /// The model failed, so the case is not scored.
    ReviewFailed,
    /// A limit left files unreviewed. The partial review is scored.
    ReviewIncomplete,
    /// The case is scored by location only.
    JudgeFailed,
}

#[derive(Clone, Debug, Serialize)]
pub struct PromptMetrics {
    pub labelled_lines: Share,
    pub needs: Share,
    pub needs_beside_label: Share,
    pub tokens: SummaryStatistics,
}

#[derive(Clone, Debug, Serialize)]
pub struct UsageMetrics {
    pub calls: SummaryStatistics,
    pub input_tokens: SummaryStatistics,
    pub output_tokens: SummaryStatistics,
    pub seconds: SummaryStatistics,
}

/// Statistics of one metric across the cases.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SummaryStatistics {
    pub median: f64,
    pub max: f64,
    pub total: f64,
}

impl RunMetrics {
    pub fn from_run(run: &Run) -> Self {
        Self::from_outcomes(run, &run.cases.iter().collect::<Vec<_>>())
    }

    pub(crate) fn from_outcomes(run: &Run, outcomes: &[&Outcome]) -> Self {
        let clean = outcomes.iter().filter(|it| it.labels.is_empty() && it.by_place.is_some());
        let (mut usage, mut judge_usage) = (Usage::default(), Usage::default());
        for outcome in outcomes {
            usage += outcome.report.as_ref().map(|it| it.usage.clone()).unwrap_or_default();
            judge_usage += outcome.judge_usage.clone();
        }
        Self {
            setup: run.setup.clone(),
            cases: outcomes.len(),
            gaps: outcomes
                .iter()
                .flat_map(|outcome| CoverageGap::list_from_outcome(outcome))
                .collect(),
            prompts: PromptMetrics::from_outcomes(outcomes),
            by_place: Scores::from_outcomes(outcomes, MatchBasis::Place),
            by_meaning: Scores::from_outcomes(outcomes, MatchBasis::Meaning),
            clean_cases: clean.clone().count(),
            clean_findings: clean.flat_map(|it| &it.claims).filter(|it| it.is_shown()).count(),
            work: UsageMetrics::from_outcomes(outcomes),
            usage,
            judge_usage,
            seconds: run.seconds,
        }
    }
}

impl CoverageGap {
    pub fn list_from_outcome(outcome: &Outcome) -> Vec<Self> {
        let unavailable = outcome.unavailable.as_ref().map(|cause| (GapKind::Unavailable, cause));
        let review = outcome.report.as_ref().and_then(|report| match report.failures.first() {
            Some(cause) => Some((GapKind::ReviewFailed, cause)),
            None => (!report.complete).then_some((GapKind::ReviewIncomplete, &report.summary)),
        });
        let judge = match &outcome.by_meaning {
            Some(Judgement::Failed { cause }) => Some((GapKind::JudgeFailed, cause)),
            _ => None,
        };
        let gaps = [unavailable, review, judge].into_iter().flatten();
        gaps.map(|(kind, cause)| Self { id: outcome.id.clone(), kind, cause: cause.clone() })
            .collect()
    }
}

impl PromptMetrics {
    fn from_outcomes(outcomes: &[&Outcome]) -> Option<Self> {
        let all = || outcomes.iter().filter_map(|outcome| outcome.prompts.as_ref());
        let sum = |share: fn(&Prompts) -> Share| {
            let mut sum = Share::default();
            all().for_each(|prompts| sum += share(prompts));
            sum
        };
        Some(Self {
            tokens: SummaryStatistics::from_values(all().map(|prompts| prompts.tokens as f64))?,
            labelled_lines: sum(|it| it.labelled_lines),
            needs: sum(|it| it.needs),
            needs_beside_label: sum(|it| it.needs_beside_label),
        })
    }
}

impl UsageMetrics {
    fn from_outcomes(outcomes: &[&Outcome]) -> Option<Self> {
        let spread = |value: fn(Work) -> f64| {
            SummaryStatistics::from_values(
                outcomes.iter().filter_map(|outcome| outcome.work).map(value),
            )
        };
        Some(Self {
            calls: spread(|it| it.calls as f64)?,
            input_tokens: spread(|it| it.input_tokens as f64)?,
            output_tokens: spread(|it| it.output_tokens as f64)?,
            seconds: spread(|it| it.seconds)?,
        })
    }
}

impl Share {
    pub(crate) fn add_sample(&mut self, is_part: bool) {
        *self += Self { part: is_part.into(), whole: 1 };
    }

    pub(crate) fn is_complete(self) -> bool {
        self.part == self.whole
    }
}

impl std::ops::AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.part = self.part.saturating_add(other.part);
        self.whole = self.whole.saturating_add(other.whole);
    }
}

impl SummaryStatistics {
    fn from_values(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let max = *values.last()?;
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { median, max, total: values.iter().sum() })
    }
}
