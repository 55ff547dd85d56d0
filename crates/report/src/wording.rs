//! The fixed wording of reports, in each locale. Everything here is plain text, not yet escaped.

use std::collections::BTreeMap;
use std::fmt;

use firstpass_messages::translate;
use firstpass_types::{Category, Locale, Severity, Side};

use crate::escape::{collapse_whitespace, truncate_with_ellipsis};
use crate::{Coverage, Finding, Report, Usage, Verdict, WithheldReason};

/// An integer whose alternate format, `{count:#}`, has thousands separators.
struct Count(u64);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() { f.write_str(&format_thousands(self.0)) } else { write!(f, "{}", self.0) }
    }
}

pub fn get_severity_label(severity: Severity, locale: Locale) -> &'static str {
    match severity {
        Severity::Blocker => translate!(locale, "report.severity.blocker"),
        Severity::Warning => translate!(locale, "report.severity.warning"),
        Severity::Suggestion => translate!(locale, "report.severity.suggestion"),
    }
}

pub fn get_category_label(category: Category, locale: Locale) -> &'static str {
    match category {
        Category::Security => translate!(locale, "report.category.security"),
        Category::Logic => translate!(locale, "report.category.logic"),
        Category::Performance => translate!(locale, "report.category.performance"),
        Category::Maintainability => translate!(locale, "report.category.maintainability"),
        Category::Style => translate!(locale, "report.category.style"),
    }
}

pub fn get_withheld_reason_label(reason: WithheldReason, locale: Locale) -> &'static str {
    use WithheldReason::*;
    match reason {
        Unanchored => translate!(locale, "report.withheld_reason.unanchored"),
        Refuted => translate!(locale, "report.withheld_reason.refuted"),
        Uncertain => translate!(locale, "report.withheld_reason.uncertain"),
        Duplicate => translate!(locale, "report.withheld_reason.duplicate"),
        BelowThreshold => translate!(locale, "report.withheld_reason.below_threshold"),
        Dismissed => translate!(locale, "report.withheld_reason.dismissed"),
    }
}

/// Headings and other wording that takes no values.
#[derive(Clone, Copy, Debug)]
pub enum Label {
    Blockers,
    OtherFindings,
    Severity,
    Category,
    Place,
    Finding,
    Details,
    Fix,
    Replacement,
    Verification,
    Walkthrough,
    Unconfirmed,
    UnconfirmedCaveat,
    NotReviewed,
    Failure,
    Note,
    Commit,
    Model,
    NoModel,
    UnreadableReply,
    RemovedCode,
}

impl Label {
    pub fn get_text(self, locale: Locale) -> &'static str {
        match self {
            Self::Blockers => translate!(locale, "report.label.blockers"),
            Self::OtherFindings => translate!(locale, "report.label.other_findings"),
            Self::Severity => translate!(locale, "report.label.severity"),
            Self::Category => translate!(locale, "report.label.category"),
            Self::Place => translate!(locale, "report.label.place"),
            Self::Finding => translate!(locale, "report.label.finding"),
            Self::Details => translate!(locale, "report.label.details"),
            Self::Fix => translate!(locale, "report.label.fix"),
            Self::Replacement => translate!(locale, "report.label.replacement"),
            Self::Verification => translate!(locale, "report.label.verification"),
            Self::Walkthrough => translate!(locale, "report.label.walkthrough"),
            Self::Unconfirmed => translate!(locale, "report.label.unconfirmed"),
            Self::UnconfirmedCaveat => translate!(locale, "report.label.unconfirmed_caveat"),
            Self::NotReviewed => translate!(locale, "report.label.not_reviewed"),
            Self::Failure => translate!(locale, "report.label.failure"),
            Self::Note => translate!(locale, "report.label.note"),
            Self::Commit => translate!(locale, "report.label.commit"),
            Self::Model => translate!(locale, "report.label.model"),
            Self::NoModel => translate!(locale, "report.label.no_model"),
            Self::UnreadableReply => translate!(locale, "report.label.unreadable_reply"),
            Self::RemovedCode => translate!(locale, "report.label.removed_code"),
        }
    }
}

/// The overall result of a report, for its title.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Headline {
    Blocked,
    BlockedAndIncomplete,
    Incomplete,
    Comments,
    NothingToReview,
    /// Only the built-in checks ran, which does not justify "LGTM".
    ChecksFoundNothing,
    Clean,
}

impl Headline {
    pub fn from_report(report: &Report) -> Self {
        match report.verdict {
            Verdict::Blocked if report.complete => Self::Blocked,
            Verdict::Blocked => Self::BlockedAndIncomplete,
            _ if !report.complete => Self::Incomplete,
            Verdict::Incomplete => Self::Incomplete,
            Verdict::Comments => Self::Comments,
            Verdict::Clean if report.skips_every_file() => Self::NothingToReview,
            Verdict::Clean if report.model.is_none() => Self::ChecksFoundNothing,
            Verdict::Clean => Self::Clean,
        }
    }

    pub fn get_text(self, locale: Locale) -> &'static str {
        match self {
            Self::Blocked => translate!(locale, "report.outcome.blocked"),
            Self::BlockedAndIncomplete => {
                translate!(locale, "report.outcome.blocked_and_incomplete")
            }
            Self::Incomplete => translate!(locale, "report.outcome.incomplete"),
            Self::Comments => translate!(locale, "report.outcome.comments"),
            Self::NothingToReview => {
                translate!(locale, "report.outcome.nothing_to_review")
            }
            Self::ChecksFoundNothing => {
                translate!(locale, "report.outcome.checks_found_nothing")
            }
            Self::Clean => "LGTM",
        }
    }
}

pub(crate) fn lacks_model(report: &Report) -> bool {
    report.model.is_none() && !report.files.is_empty()
}

/// Says that no model read the change, unless the report's conclusion already does.
pub fn get_no_model_notice(report: &Report, locale: Locale) -> Option<&'static str> {
    get_no_model_text(report, locale).filter(|notice| !report.summary.contains(notice))
}

pub(crate) fn get_no_model_text(report: &Report, locale: Locale) -> Option<&'static str> {
    let of_scan = find_scan_notice(report, locale);
    lacks_model(report).then(|| of_scan.unwrap_or(Label::NoModel.get_text(locale)))
}

fn join_list(items: impl Iterator<Item = String>, locale: Locale) -> Option<String> {
    let items: Vec<String> = items.collect();
    (!items.is_empty()).then(|| items.join(translate!(locale, "report.list_separator")))
}

fn format_thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", self::format_thousands(number / 1000), number % 1000),
    }
}

/// "1 blocker, 2 warnings, 1 unconfirmed"; none if nothing was found.
pub fn format_finding_counts(report: &Report, locale: Locale) -> Option<String> {
    let by_severity = Severity::DESCENDING.map(|level| {
        let count = report.findings.iter().filter(|finding| finding.severity == level).count();
        (count > 0).then(|| match level {
            Severity::Blocker => {
                translate!(locale, "report.blocker_count", count = Count(count as u64))
            }
            Severity::Warning => {
                translate!(locale, "report.warning_count", count = Count(count as u64))
            }
            Severity::Suggestion => {
                translate!(locale, "report.suggestion_count", count = Count(count as u64))
            }
        })
    });
    let count = report.unconfirmed.len();
    let doubts = (count > 0).then(|| translate!(locale, "report.unconfirmed_count", count));
    join_list(by_severity.into_iter().chain([doubts]).flatten(), locale)
}

/// "3 of 5 files reviewed"; without a model, how many the checks read.
pub fn format_coverage(report: &Report, locale: Locale) -> String {
    let status = if report.model.is_some() { Coverage::Reviewed } else { Coverage::Checked };
    let done =
        format_thousands(report.files.iter().filter(|file| file.status == status).count() as u64);
    let all = report.files.len() as u64;
    let verb = match status {
        Coverage::Reviewed => translate!(locale, "report.reviewed"),
        _ => translate!(locale, "report.checked"),
    };
    translate!(locale, "report.coverage", done, verb, count = Count(all))
}

/// "3 findings withheld: 2 refuted, 1 duplicate".
pub fn format_withheld_counts(report: &Report, locale: Locale) -> Option<String> {
    let mut by_reason = BTreeMap::new();
    report.withheld.iter().for_each(|it| *by_reason.entry(it.reason).or_insert(0) += 1);
    let reasons = by_reason.into_iter().map(|(reason, count): (_, usize)| {
        let reason = get_withheld_reason_label(reason, locale);
        translate!(locale, "report.withheld_by_reason", count, reason)
    });
    let (reasons, all) = (join_list(reasons, locale)?, report.withheld.len() as u64);
    Some(translate!(locale, "report.withheld", reasons, count = Count(all)))
}

/// Formats tokens, cached calls and cost, omitting those that are absent.
pub fn format_usage_parts(usage: &Usage, locale: Locale) -> Vec<String> {
    let (input, output) =
        (format_thousands(usage.input_tokens), format_thousands(usage.output_tokens));
    let tokens = translate!(locale, "report.token_usage", input, output);
    let cached = translate!(locale, "report.cached_calls", count = Count(usage.cached_calls));
    // The prices in the settings name no currency.
    let cost = usage.cost.map(|cost| format!("{} {cost:.4}", translate!(locale, "report.cost")));
    let parts = [(usage.calls > 0).then_some(tokens), (usage.cached_calls > 0).then_some(cached)];
    parts.into_iter().chain([cost]).flatten().collect()
}

pub fn format_remaining_count(count: usize, locale: Locale) -> String {
    let count = format_thousands(count as u64);
    translate!(locale, "report.and_more", count)
}

/// `src/a.py:12-13`. The numbers of removed code are the old side's.
pub fn format_location(finding: &Finding) -> String {
    let Finding { path, start_line, end_line, .. } = finding;
    if end_line > start_line {
        format!("{path}:{start_line}-{end_line}")
    } else {
        format!("{path}:{start_line}")
    }
}

/// The suffix for [`format_location`] that marks line numbers of removed code.
pub fn format_side_suffix(finding: &Finding, locale: Locale) -> String {
    match finding.side {
        Side::New => String::new(),
        Side::Old => format!(" ({})", Label::RemovedCode.get_text(locale)),
    }
}

/// Files that no model read, for one reason.
pub struct UnreviewedGroup<'a> {
    pub status: Coverage,
    /// Such as "skipped: over the token budget".
    pub reason: String,
    /// The first few; `more` counts the others.
    pub paths: Vec<&'a str>,
    pub more: usize,
}

/// The failures that are not the reason of one of `groups`, so that none is listed twice.
pub fn list_other_failures(report: &Report, groups: &[UnreviewedGroup]) -> Vec<String> {
    let is_reported = |failure: &str| groups.iter().any(|group| group.reason.ends_with(failure));
    report.failures.iter().filter(|failure| !is_reported(failure)).cloned().collect()
}

/// The files that no model read, failures first. At most `max_paths` are named for each reason.
pub fn group_unreviewed_files(
    report: &Report,
    max_paths: usize,
    locale: Locale,
) -> Vec<UnreviewedGroup<'_>> {
    const MAX_REASONS_PER_STATUS: usize = 8;
    let statuses = [
        (Coverage::Failed, translate!(locale, "report.failed")),
        (Coverage::Skipped, translate!(locale, "report.skipped")),
        (Coverage::Checked, translate!(locale, "report.built_in_checks_only")),
    ];
    let mut all = Vec::new();
    for (status, word) in statuses {
        let mut groups: Vec<UnreviewedGroup> = Vec::new();
        for file in report.files.iter().filter(|file| file.status == status) {
            let mut reason = file.reason.as_ref().map_or(word.into(), |it| format!("{word}: {it}"));
            let is_known = groups.iter().any(|group| group.reason == reason);
            if !is_known && groups.len() >= MAX_REASONS_PER_STATUS {
                reason = format!("{word}: {}", translate!(locale, "report.other_reasons"));
            }
            match groups.iter_mut().find(|group| group.reason == reason) {
                Some(group) if group.paths.len() < max_paths => group.paths.push(&file.path),
                Some(group) => group.more += 1,
                None => groups.push(UnreviewedGroup {
                    status,
                    reason,
                    paths: vec![&file.path],
                    more: 0,
                }),
            }
        }
        all.append(&mut groups);
    }
    all
}

/// The first few `names` as code spans, and a count of the others.
pub fn format_names(names: &[impl AsRef<str>], locale: Locale) -> String {
    const MAX_NAMED: usize = 3;
    const MAX_PATH_BYTES: usize = 120;
    let code = |name: &str| {
        format!(
            "`{}`",
            truncate_with_ellipsis(&collapse_whitespace(name), MAX_PATH_BYTES).replace('`', "'")
        )
    };
    let named = names.iter().take(MAX_NAMED).map(|name| code(name.as_ref()));
    let more =
        (names.len() > MAX_NAMED).then(|| format_remaining_count(names.len() - MAX_NAMED, locale));
    named.chain(more).collect::<Vec<_>>().join(", ")
}

/// The no-model notice of a scan in `locale`, if `report.summary` contains it in any locale.
fn find_scan_notice(report: &Report, locale: Locale) -> Option<&'static str> {
    let all = [Locale::English, Locale::Chinese, Locale::Korean].map(describe_scan_without_model);
    all.iter()
        .any(|sentence| report.summary.contains(sentence))
        .then(|| describe_scan_without_model(locale))
}

pub fn describe_scan_without_model(locale: Locale) -> &'static str {
    translate!(locale, "report.scan_without_model")
}
