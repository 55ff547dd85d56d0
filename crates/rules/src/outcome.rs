//! Reports the rules' effects on a review, and their actions after it ends.

use firstpass_report::{Fired, ReportParts, Verdict};
use firstpass_settings::{Globs, RuleConditions, RuleOwner};
use firstpass_types::{Category, Locale, Severity};

use crate::conditions::ConditionResult;
use crate::decision::{RuleDecision, TriggeredRule};
use crate::input::{FileOutcome, RuleInput};
use crate::messages::RuleMessages;

/// A rule that fires if the review's outcome meets `awaits`. On a pull request that can happen
/// later, when a finding is closed.
#[derive(Clone, Debug, PartialEq)]
pub struct MatchedRule {
    pub rule: Fired,
    pub(crate) awaits: OutcomeConditions,
}

/// The conditions on a review's outcome.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct OutcomeConditions {
    pub(crate) verdicts: Vec<String>,
    pub(crate) categories: Vec<Category>,
    pub(crate) severities: Vec<Severity>,
    /// The paths that the finding must match.
    pub(crate) paths: Globs,
}

/// How a review ended.
#[derive(Clone, Debug)]
pub struct ReviewOutcome {
    pub verdict: Verdict,
    /// Each open finding's kind and path.
    pub findings: Vec<(Category, Severity, String)>,
}

impl OutcomeConditions {
    pub fn from_when(when: &RuleConditions) -> Self {
        Self {
            verdicts: when.verdict.clone(),
            categories: when.finding_category.clone(),
            severities: when.finding_severity.clone(),
            paths: if when.is_about_findings() { when.paths.clone() } else { Globs::default() },
        }
    }

    pub fn evaluate_conditions(&self, outcome: Option<&ReviewOutcome>) -> Vec<ConditionResult> {
        let about_findings = match (self.categories.is_empty(), self.severities.is_empty()) {
            (true, true) => None,
            (true, false) => Some("finding_severity"),
            (false, _) => Some("finding_category"),
        };
        let about_verdict = (!self.verdicts.is_empty()).then_some("verdict");
        let Some(ReviewOutcome { verdict, findings }) = outcome else {
            let names = about_verdict.into_iter().chain(about_findings);
            return names
                .map(|name| {
                    ConditionResult::new_undecided(name, "it is known only after the review")
                })
                .collect();
        };
        let of_verdict = about_verdict.map(|name| {
            let holds = self.verdicts.iter().any(|expected| expected == verdict.name());
            ConditionResult::new(name, holds, format!("the verdict is `{}`", verdict.name()))
        });
        let of_findings = about_findings.map(|name| {
            let holds = findings.iter().any(|(category, severity, path)| {
                (self.categories.is_empty() || self.categories.contains(category))
                    && (self.severities.is_empty() || self.severities.contains(severity))
                    && (self.paths.is_empty() || self.paths.matches(path))
            });
            ConditionResult::new(
                name,
                holds,
                if holds { "there is such a finding" } else { "there is no such finding" },
            )
        });
        of_verdict.into_iter().chain(of_findings).collect()
    }
}

/// The team's rules that hold so far, and the built-in ones that narrowed the review.
pub fn list_matched_rules(
    input: &RuleInput,
    decision: &RuleDecision,
    plan: &[FileOutcome],
) -> Vec<MatchedRule> {
    let are_all_files_skipped = decision.list_files_to_review(input).next().is_none();
    let matched = |triggered_rule: &TriggeredRule| {
        let (then, skipped) =
            (&triggered_rule.then, !list_skipped_files(plan, triggered_rule).is_empty());
        let rule = Fired {
            name: triggered_rule.name.clone(),
            skipped,
            skipped_all: skipped && are_all_files_skipped,
            narrowed: !describe_restrictions(input, decision, plan, triggered_rule).is_empty(),
            labels: then.labels.clone(),
            reviewers: then.reviewers.clone(),
            notify: then.notify.clone(),
        };
        (triggered_rule.owner != RuleOwner::BuiltIn || rule.narrowed)
            .then(|| MatchedRule { rule, awaits: triggered_rule.awaits.clone() })
    };
    decision.firings.iter().filter_map(matched).collect()
}

/// A note for each rule that skipped or narrowed, and on what the rules could not do.
pub fn list_notes(input: &RuleInput, decision: &RuleDecision, plan: &[FileOutcome]) -> Vec<String> {
    let messages = RuleMessages(Locale::from_code(&input.settings.review.language));
    let mut notes = Vec::new();
    for triggered_rule in &decision.firings {
        let skipped = list_skipped_files(plan, triggered_rule);
        let mut sentences = describe_restrictions(input, decision, plan, triggered_rule);
        if !skipped.is_empty() {
            sentences.push(
                messages.describe_skipped_files(&triggered_rule.name, &list_paths(input, &skipped)),
            );
        }
        notes.extend((!sentences.is_empty()).then(|| sentences.join(" ")));
    }
    let waiting: Vec<&str> = decision.waiting.iter().map(|(name, _)| name.as_str()).collect();
    notes.extend(
        (!waiting.is_empty() && !plan.is_empty()).then(|| messages.describe_unanswered(&waiting)),
    );
    notes.extend(decision.lacks_owners.then(|| messages.describe_missing_codeowners().to_owned()));
    notes
}

fn list_skipped_files(plan: &[FileOutcome], triggered_rule: &TriggeredRule) -> Vec<usize> {
    let is_skipped = |file: &usize| plan[*file].skipped_by == Some(triggered_rule.name.as_str());
    triggered_rule.confined.iter().copied().filter(is_skipped).collect()
}

/// One sentence for each way in which the rule narrowed the review.
fn describe_restrictions(
    input: &RuleInput,
    decision: &RuleDecision,
    plan: &[FileOutcome],
    triggered_rule: &TriggeredRule,
) -> Vec<String> {
    let TriggeredRule { name, then, .. } = triggered_rule;
    let (messages, configured) =
        (RuleMessages(Locale::from_code(&input.settings.review.language)), &input.settings.review);
    let files = |is_narrowed: &dyn Fn(usize) -> bool| {
        let files = triggered_rule
            .confined
            .iter()
            .copied()
            .filter(|&it| plan[it].is_read && is_narrowed(it));
        let files: Vec<usize> = files.collect();
        (!files.is_empty()).then(|| list_paths(input, &files))
    };
    let is_few = |dimensions: &[Category]| (1..Category::ALL.len()).contains(&dimensions.len());
    let has_fewer =
        |file| match (triggered_rule.beyond_riskiest, decision.get_file_dimensions(file)) {
            (None, Some(dimensions)) => is_few(&dimensions),
            (Some(_), None) => is_few(plan[file].dimensions),
            _ => false,
        };
    let mut sentences = Vec::new();
    if is_few(&then.dimensions) {
        sentences.extend(
            files(&has_fewer)
                .map(|files| messages.describe_reduced_dimensions(name, &then.dimensions, &files)),
        );
    }
    if let Some(min_severity) =
        then.min_severity.filter(|min_severity| *min_severity > configured.min_severity)
    {
        let is_raised =
            |file| decision.get_min_severity(file, configured.min_severity) == min_severity;
        sentences.extend(
            files(&is_raised)
                .map(|files| messages.describe_raised_threshold(name, min_severity, &files)),
        );
    }
    if let Some(effort) =
        then.effort.filter(|it| *it < configured.effort && decision.get_effort() == Some(*it))
    {
        sentences.extend(files(&|_| true).map(|_| messages.describe_lowered_effort(name, effort)));
    }
    sentences
}

/// Empty in a scan, where each batch would otherwise produce a different note.
fn list_paths<'a>(input: &'a RuleInput, files: &[usize]) -> Vec<&'a str> {
    let named = files.iter().filter(|_| !input.is_scan);
    named.map(|&file| input.files[file].paths[0].as_str()).collect()
}

/// The rules among `matched` whose conditions on the verdict and the findings hold.
pub fn record_fired_rules(report: &ReportParts, matched: &[MatchedRule]) -> Vec<Fired> {
    let findings = report.findings.iter().map(|it| (it.category, it.severity, it.path.clone()));
    let outcome = ReviewOutcome { verdict: report.compute_verdict(), findings: findings.collect() };
    let holds = |it: &&MatchedRule| {
        it.awaits.evaluate_conditions(Some(&outcome)).iter().all(|check| check.holds == Some(true))
    };
    matched.iter().filter(holds).map(|it| it.rule.clone()).collect()
}
