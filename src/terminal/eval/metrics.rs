//! The summary metrics of a run, named so that two runs can be compared.

use firstpass_eval::{GapKind, LossStage, RunMetrics, Scores, Share, SummaryStatistics};

use super::table::format_percent;

pub struct Metric {
    pub name: String,
    pub formatted: String,
    value: Option<f64>,
    /// The decimal places of a difference between two runs.
    decimals: usize,
}

impl Metric {
    fn from_number(name: impl Into<String>, value: f64, decimals: usize) -> Self {
        Self {
            name: name.into(),
            formatted: format!("{value:.decimals$}"),
            value: Some(value),
            decimals,
        }
    }

    fn from_count(name: impl Into<String>, count: u64) -> Self {
        Self::from_number(name, count as f64, 0)
    }

    fn from_ratio(name: impl Into<String>, ratio: Option<f64>) -> Self {
        let value = ratio.map(|ratio| ratio * 100.0);
        Self { name: name.into(), formatted: format_percent(ratio), value, decimals: 1 }
    }

    fn from_share(name: impl Into<String>, Share { part, whole }: Share) -> Self {
        let figure = Self::from_ratio(name, (whole > 0).then(|| part as f64 / whole as f64));
        if whole == 0 {
            figure
        } else {
            Self { formatted: format!("{part}/{whole} {}", figure.formatted), ..figure }
        }
    }

    fn from_spread(name: &str, spread: SummaryStatistics, decimals: usize) -> [Self; 2] {
        let median = Self::from_number(format!("{name}, median"), spread.median, decimals);
        [median, Self::from_number(format!("{name}, most"), spread.max, decimals)]
    }

    pub fn format_change_from(&self, earlier: &Self) -> String {
        match self.value.zip(earlier.value).map(|(now, then)| now - then) {
            None | Some(0.0) => String::new(),
            Some(change) => format!("{change:+.*}", self.decimals),
        }
    }
}

pub fn list_summary_metrics(figures: &RunMetrics) -> Vec<Metric> {
    let mut all = vec![Metric::from_count("Cases", figures.cases as u64)];
    for gaps in [
        GapKind::Unavailable,
        GapKind::ReviewFailed,
        GapKind::ReviewIncomplete,
        GapKind::JudgeFailed,
    ]
    .map(|kind| (kind, figures.gaps.iter().filter(|gap| gap.kind == kind).count() as u64))
    {
        all.extend(
            (gaps.1 > 0)
                .then(|| Metric::from_count(format!("Cases: {}", describe_gap(gaps.0)), gaps.1)),
        );
    }
    for (basis, scores) in [("place", &figures.by_place), ("meaning", &figures.by_meaning)] {
        all.extend(scores.iter().flat_map(|scores| list_quality_metrics(basis, scores)));
    }
    if figures.clean_cases > 0 {
        let (findings, cases) = (figures.clean_findings, figures.clean_cases);
        let figure =
            Metric::from_number("Findings per clean change", findings as f64 / cases as f64, 2);
        all.push(Metric {
            formatted: format!("{findings}/{cases} {}", figure.formatted),
            ..figure
        });
    }
    let best = [("meaning", &figures.by_meaning), ("place", &figures.by_place)];
    let best = best.into_iter().find_map(|(basis, scores)| Some((basis, scores.as_ref()?)));
    if let Some((basis, scores)) = best.filter(|_| figures.setup.findings.is_none()) {
        all.extend(list_miss_metrics(basis, scores));
    }
    if let Some(prompts) = &figures.prompts {
        all.push(Metric::from_share("Labelled lines in a prompt", prompts.labelled_lines));
        all.push(Metric::from_share("Needed ranges in the first prompts", prompts.needs));
        all.push(Metric::from_share(
            "Needed ranges beside their label",
            prompts.needs_beside_label,
        ));
        all.extend(Metric::from_spread("Estimated first-prompt tokens", prompts.tokens, 0));
    }
    all.extend(list_cost_metrics(figures));
    all
}

fn list_quality_metrics(basis: &str, scores: &Scores) -> [Metric; 3] {
    let all = scores.all;
    [
        Metric::from_share(
            format!("Precision by {basis}"),
            Share { part: all.findings_matched, whole: all.findings },
        ),
        Metric::from_share(
            format!("Recall by {basis}"),
            Share { part: all.labels_found, whole: all.labels },
        ),
        Metric::from_ratio(format!("F1 by {basis}"), all.f1),
    ]
}

fn list_miss_metrics(basis: &str, scores: &Scores) -> Vec<Metric> {
    let lost = |stage| {
        let count = scores.lost.get(&stage).copied().unwrap_or(0);
        Metric::from_count(format!("Labels missed by {basis}: {}", describe_miss(stage)), count)
    };
    let stages = [
        LossStage::NeverRaised,
        LossStage::Anchoring,
        LossStage::Verifying,
        LossStage::Threshold,
        LossStage::Merging,
        LossStage::SharedFinding,
    ];
    let removed = [
        Metric::from_count(format!("Verifier removed rightly, by {basis}"), scores.removed_rightly),
        Metric::from_count(format!("Verifier removed wrongly, by {basis}"), scores.removed_wrongly),
    ];
    removed.into_iter().chain(stages.map(lost)).collect()
}

fn list_cost_metrics(figures: &RunMetrics) -> Vec<Metric> {
    let mut all = Vec::new();
    if let Some(work) = &figures.work {
        all.extend(Metric::from_spread("Calls per case", work.calls, 1));
        all.extend(Metric::from_spread("Input tokens per case", work.input_tokens, 0));
        all.extend(Metric::from_spread("Seconds per case", work.seconds, 1));
        all.push(Metric::from_number("Input tokens in all", work.input_tokens.total, 0));
        all.push(Metric::from_number("Output tokens in all", work.output_tokens.total, 0));
    }
    for (who, usage) in [("Review", &figures.usage), ("Judge", &figures.judge_usage)] {
        if usage.calls > 0 || usage.cached_calls > 0 {
            let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
            all.push(Metric::from_count(format!("{who} calls from the cache"), usage.cached_calls));
            all.push(Metric::from_count(format!("{who} calls paid for"), usage.calls));
            all.push(Metric::from_count(format!("{who} tokens paid for"), tokens));
            all.extend(
                usage.cost.map(|cost| Metric::from_number(format!("{who} cost paid"), cost, 4)),
            );
        }
    }
    all.push(Metric::from_number("Seconds for the run", figures.seconds, 1));
    all
}

pub fn describe_gap(kind: GapKind) -> &'static str {
    match kind {
        GapKind::Unavailable => "unavailable, not scored",
        GapKind::ReviewFailed => "review failed, not scored",
        GapKind::ReviewIncomplete => "review incomplete",
        GapKind::JudgeFailed => "judge failed, scored by place only",
    }
}

pub fn describe_miss(loss: LossStage) -> &'static str {
    match loss {
        LossStage::NeverRaised => "never raised",
        LossStage::Anchoring => "lost in anchoring",
        LossStage::Verifying => "lost in verifying",
        LossStage::Threshold => "below the threshold",
        LossStage::Merging => "merged away",
        LossStage::SharedFinding => "shares a finding",
    }
}
