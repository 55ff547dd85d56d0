//! The whole report: findings first, then what was left out, and the verdict last.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use firstpass_messages::translate;
use firstpass_report::escape::{self, truncate_with_ellipsis};
use firstpass_report::wording::{self, Headline, Label, UnreviewedGroup};
use firstpass_report::{Coverage, Report, Withheld};
use firstpass_types::Locale;

use super::RenderOptions;
use super::finding::{VerificationStatus, render_finding};
use super::wrap::wrap_text;

const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::BrightRed.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const DIM: Style = Style::new().dimmed();

const MAX_LISTED: usize = 10;
const MAX_LISTED_VERBOSE: usize = 200;
const MAX_REPLY_BYTES: usize = 4000;

/// Styled with ANSI codes, which `anstream` strips if colour is disabled.
pub fn render_report(report: &Report, elapsed: Duration, view: RenderOptions) -> String {
    let RenderOptions { locale, verbose, .. } = view;
    let limit = if verbose { MAX_LISTED_VERBOSE } else { MAX_LISTED };
    let mut blocks = Vec::new();
    blocks.extend(
        report.walkthrough.iter().map(|it| render_labelled(BOLD, Label::Walkthrough, it, view)),
    );
    blocks.extend(
        report.findings.iter().map(|it| render_finding(it, VerificationStatus::Confirmed, view)),
    );
    if !report.unconfirmed.is_empty() {
        blocks.push(apply_style(
            BOLD,
            &wrap_paragraph(Label::UnconfirmedCaveat.get_text(locale), 0, view),
        ));
        let unconfirmed = report.unconfirmed.iter();
        blocks.extend(
            unconfirmed.map(|it| render_finding(it, VerificationStatus::Unconfirmed, view)),
        );
    }
    for reply in &report.unreadable_replies {
        let more = reply.paths.len().saturating_sub(limit);
        let paths = join_paths(reply.paths.iter().take(limit).map(String::as_str), more, locale);
        let text = wrap_paragraph(&truncate_with_ellipsis(&reply.text, MAX_REPLY_BYTES), 4, view)
            .replace("\n    ", "\n  > ");
        let heading = apply_style(YELLOW, Label::UnreadableReply.get_text(locale));
        blocks.push(format!("{heading}\n  {}\n  > {text}", wrap_paragraph(&paths, 2, view)));
    }
    blocks.push(render_withheld(report, view));
    let groups = wording::group_unreviewed_files(report, limit, locale);
    let failures = wording::list_other_failures(report, &groups);
    blocks.push(render_skipped_files(report, groups, view));
    blocks.push(render_messages(RED, Label::Failure, &failures, limit, view));
    blocks.push(render_messages(BOLD, Label::Note, &report.notes, limit, view));
    let no_model = wording::get_no_model_notice(report, locale)
        .map(|it| apply_style(YELLOW, &wrap_paragraph(it, 0, view)));
    let closing = [wrap_paragraph(&report.summary, 0, view)].into_iter().chain(no_model);
    let closing =
        closing.chain([render_status_line(report, locale, elapsed)]).filter(|it| !it.is_empty());
    blocks.push(closing.collect::<Vec<_>>().join("\n"));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn apply_style(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// Wraps `text` and indents every line but the first by `indent`.
fn wrap_paragraph(text: &str, indent: usize, view: RenderOptions) -> String {
    wrap_text(&escape::escape_hidden(text), view.get_text_columns() - indent)
        .replace('\n', &format!("\n{:indent$}", ""))
}

fn render_labelled(style: Style, label: Label, text: &str, view: RenderOptions) -> String {
    let label = format!("{}:", label.get_text(view.locale));
    wrap_paragraph(&format!("{label} {text}"), 2, view).replacen(
        &label,
        &apply_style(style, &label),
        1,
    )
}

fn render_messages(
    style: Style,
    label: Label,
    texts: &[String],
    limit: usize,
    view: RenderOptions,
) -> String {
    let locale = view.locale;
    let more =
        (texts.len() > limit).then(|| wording::format_remaining_count(texts.len() - limit, locale));
    let lines = texts.iter().take(limit).map(|text| render_labelled(style, label, text, view));
    lines.chain(more).collect::<Vec<_>>().join("\n")
}

fn join_paths<'a>(paths: impl Iterator<Item = &'a str>, more: usize, locale: Locale) -> String {
    let more = (more > 0).then(|| wording::format_remaining_count(more, locale));
    paths.map(escape::escape_name).chain(more).collect::<Vec<_>>().join(", ")
}

fn render_withheld(report: &Report, view: RenderOptions) -> String {
    let RenderOptions { locale, verbose, .. } = view;
    let Some(counts) = wording::format_withheld_counts(report, locale) else {
        return String::new();
    };
    if !verbose {
        let hint = translate!(locale, "report.verbose_hint");
        return apply_style(DIM, &wrap_paragraph(&format!("{counts} ({hint})"), 2, view));
    }
    let entry = |it: &Withheld| {
        let line = it.start_line.map(|line| format!(":{line}")).unwrap_or_default();
        let (path, title) = (escape::escape_name(&it.path), escape::to_single_line(&it.title));
        let reason = wording::get_withheld_reason_label(it.reason, locale);
        let detail = it.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        let explanation = apply_style(DIM, &wrap_paragraph(&format!("{reason}{detail}"), 4, view));
        format!(
            "\n  {}\n    {explanation}",
            wrap_paragraph(&format!("{path}{line} {title}"), 4, view)
        )
    };
    apply_style(BOLD, &counts) + &report.withheld.iter().map(entry).collect::<String>()
}

fn render_skipped_files(
    report: &Report,
    groups: Vec<UnreviewedGroup>,
    view: RenderOptions,
) -> String {
    let locale = view.locale;
    // Without a model, the closing notice covers the checked files, so list only the others.
    let is_relevant =
        |group: &UnreviewedGroup| report.model.is_some() || group.status != Coverage::Checked;
    let groups = groups.into_iter().filter(is_relevant).map(|group| {
        let paths = join_paths(group.paths.into_iter(), group.more, locale);
        let style = if group.status == Coverage::Failed { RED } else { DIM };
        let reason =
            apply_style(style, &wrap_paragraph(&escape::to_single_line(&group.reason), 2, view));
        format!("\n  {reason}\n    {}", wrap_paragraph(&paths, 4, view))
    });
    match groups.collect::<String>() {
        groups if groups.is_empty() => groups,
        groups => apply_style(BOLD, Label::NotReviewed.get_text(locale)) + &groups,
    }
}

fn render_status_line(report: &Report, locale: Locale, elapsed: Duration) -> String {
    let outcome = Headline::from_report(report);
    let style = match outcome {
        Headline::Blocked | Headline::BlockedAndIncomplete | Headline::Incomplete => RED,
        Headline::Comments => YELLOW,
        Headline::NothingToReview | Headline::ChecksFoundNothing => BOLD,
        Headline::Clean => GREEN,
    };
    let time = match elapsed.as_secs() {
        0..60 => format!("{:.1}s", elapsed.as_secs_f64()),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    };
    let parts = [apply_style(style, outcome.get_text(locale))]
        .into_iter()
        .chain(wording::format_finding_counts(report, locale))
        .chain((!report.files.is_empty()).then(|| wording::format_coverage(report, locale)))
        .chain(wording::format_usage_parts(&report.usage, locale))
        .chain([time]);
    parts.collect::<Vec<_>>().join(" · ")
}
