//! The report for people, as a Markdown document.

use std::cmp::Reverse;

use firstpass_types::{Locale, Severity};

use crate::escape::{self, truncate_with_ellipsis};
use crate::wording::{self, Headline, Label};
use crate::{Coverage, Finding, Report};

const MAX_PATHS_PER_REASON: usize = 20;
const MAX_MESSAGES: usize = 10;
const MAX_TITLE_BYTES: usize = 400;
const MAX_TEXT_BYTES: usize = 4000;

pub fn render_markdown(report: &Report, locale: Locale) -> String {
    let mut page = MarkdownDocument { blocks: Vec::new(), locale };
    page.write_header(report);
    page.write_findings(report);
    page.write_unconfirmed(report);
    page.write_provenance(report);
    page.write_coverage_gaps(report);
    page.blocks.retain(|block| !block.is_empty());
    page.blocks.join("\n\n") + "\n"
}

struct MarkdownDocument {
    blocks: Vec<String>,
    locale: Locale,
}

impl MarkdownDocument {
    fn write_heading(&mut self, label: Label) {
        self.blocks.push(format!("### {}", label.get_text(self.locale)));
    }

    fn write_header(&mut self, report: &Report) {
        let outcome = Headline::from_report(report);
        self.blocks.push(format!("## firstpass: {}", outcome.get_text(self.locale)));
        if !report.files.is_empty() {
            let counts = wording::format_finding_counts(report, self.locale)
                .map(|counts| format!("**{counts}**"));
            let parts = counts.into_iter().chain([wording::format_coverage(report, self.locale)]);
            self.blocks.push(parts.collect::<Vec<_>>().join(" · "));
        }
        self.blocks.push(format_paragraphs(&report.summary));
        self.blocks.extend(wording::get_no_model_notice(report, self.locale).map(String::from));
    }

    fn write_findings(&mut self, report: &Report) {
        let (blockers, mut others): (Vec<&Finding>, Vec<&Finding>) =
            report.findings.iter().partition(|finding| finding.severity == Severity::Blocker);
        if !blockers.is_empty() {
            self.write_heading(Label::Blockers);
            blockers.into_iter().for_each(|finding| self.write_list_item("- [ ] ", finding));
        }
        if others.is_empty() {
            return;
        }
        others.sort_by_key(|finding| Reverse(finding.severity));
        self.write_heading(Label::OtherFindings);
        self.write_table(&others);
        self.blocks.push(format!(
            "<details>\n<summary>{}</summary>",
            Label::Details.get_text(self.locale)
        ));
        others.into_iter().for_each(|finding| self.write_list_item("- ", finding));
        self.blocks.push("</details>".into());
    }

    fn write_table(&mut self, findings: &[&Finding]) {
        let locale = self.locale;
        let head = [Label::Severity, Label::Category, Label::Place, Label::Finding];
        let mut rows =
            vec![head.map(|label| label.get_text(locale)).join(" | "), ["---"; 4].join(" | ")];
        rows.extend(findings.iter().map(|finding| {
            format!(
                "{} | {} | {}{} | {}",
                wording::get_severity_label(finding.severity, locale),
                wording::get_category_label(finding.category, locale),
                escape::format_code_cell(&wording::format_location(finding)),
                wording::format_side_suffix(finding, locale),
                escape::escape_cell(&truncate_with_ellipsis(&finding.title, MAX_TITLE_BYTES)),
            )
        }));
        let rows: Vec<String> = rows.iter().map(|row| format!("| {row} |")).collect();
        self.blocks.push(rows.join("\n"));
    }

    fn write_list_item(&mut self, bullet: &str, finding: &Finding) {
        let locale = self.locale;
        self.blocks.push(format!(
            "{bullet}**{}** · {}{} · {}",
            escape::escape_inline(&truncate_with_ellipsis(&finding.title, MAX_TITLE_BYTES)),
            escape::format_code_span(&wording::format_location(finding)),
            wording::format_side_suffix(finding, locale),
            wording::get_category_label(finding.category, locale),
        ));
        let replacement = finding.suggestion.as_ref().map(|suggestion| {
            format!(
                "**{}:**\n{}",
                Label::Replacement.get_text(locale),
                escape::format_code_block("", suggestion)
            )
        });
        let parts = [
            format_paragraphs(&finding.explanation),
            self.format_labelled_text(Label::Fix, &finding.fix),
        ];
        for part in parts.into_iter().chain(replacement) {
            let lines =
                part.lines().map(|it| if it.is_empty() { it.into() } else { format!("  {it}") });
            self.blocks.push(lines.collect::<Vec<_>>().join("\n"));
        }
    }

    fn format_labelled_text(&self, label: Label, text: &str) -> String {
        let text = format_paragraphs(text);
        // A fenced block, which is indented, must begin its own line.
        let gap = if text.starts_with(' ') { '\n' } else { ' ' };
        if text.is_empty() {
            text
        } else {
            format!("**{}:**{gap}{text}", label.get_text(self.locale))
        }
    }

    fn write_unconfirmed(&mut self, report: &Report) {
        if !report.unconfirmed.is_empty() {
            self.write_heading(Label::Unconfirmed);
            self.blocks.push(Label::UnconfirmedCaveat.get_text(self.locale).into());
            let bullet = format!("- {}: ", Label::Unconfirmed.get_text(self.locale));
            report.unconfirmed.iter().for_each(|finding| self.write_list_item(&bullet, finding));
        }
        for reply in &report.unreadable_replies {
            self.write_heading(Label::UnreadableReply);
            let named = reply.paths.iter().take(MAX_PATHS_PER_REASON).map(String::as_str);
            let more = reply.paths.len().saturating_sub(MAX_PATHS_PER_REASON);
            self.blocks.push(self.format_paths(named, more));
            self.blocks.push(escape::format_code_block(
                "",
                &truncate_with_ellipsis(&reply.text, MAX_TEXT_BYTES),
            ));
        }
    }

    fn write_provenance(&mut self, report: &Report) {
        if let Some(walkthrough) = &report.walkthrough {
            self.write_heading(Label::Walkthrough);
            self.blocks.push(format_paragraphs(walkthrough));
        }
        let named = [(Label::Commit, &report.head), (Label::Model, &report.model)];
        let named = named.into_iter().filter_map(|(label, name)| {
            Some(format!(
                "{} {}",
                label.get_text(self.locale),
                escape::format_code_span(name.as_ref()?)
            ))
        });
        let facts: Vec<String> = named
            .chain(wording::format_usage_parts(&report.usage, self.locale))
            .chain(wording::format_withheld_counts(report, self.locale))
            .collect();
        if !facts.is_empty() {
            self.blocks.extend(["---".into(), facts.join(" · ")]);
        }
    }

    fn write_coverage_gaps(&mut self, report: &Report) {
        let unread = wording::group_unreviewed_files(report, MAX_PATHS_PER_REASON, self.locale);
        let failures = wording::list_other_failures(report, &unread);
        if !unread.is_empty() {
            self.write_heading(Label::NotReviewed);
            let items = unread.into_iter().map(|group| {
                let paths = self.format_paths(group.paths.into_iter(), group.more);
                let has_failed = group.status == Coverage::Failed;
                let max_bytes = if has_failed { MAX_TEXT_BYTES } else { MAX_TITLE_BYTES };
                format!(
                    "- {paths} ({})",
                    escape::escape_inline(&truncate_with_ellipsis(&group.reason, max_bytes))
                )
            });
            self.blocks.push(items.collect::<Vec<_>>().join("\n"));
        }
        for (label, messages) in [(Label::Failure, &failures), (Label::Note, &report.notes)] {
            for message in messages.iter().take(MAX_MESSAGES) {
                self.blocks.push(self.format_labelled_text(label, message));
            }
            if messages.len() > MAX_MESSAGES {
                self.blocks.push(wording::format_remaining_count(
                    messages.len() - MAX_MESSAGES,
                    self.locale,
                ));
            }
        }
    }

    fn format_paths<'a>(&self, paths: impl Iterator<Item = &'a str>, more: usize) -> String {
        let more = (more > 0).then(|| wording::format_remaining_count(more, self.locale));
        paths.map(escape::format_code_span).chain(more).collect::<Vec<_>>().join(", ")
    }
}

fn format_paragraphs(text: &str) -> String {
    escape::escape_paragraphs(&truncate_with_ellipsis(text, MAX_TEXT_BYTES))
}
