//! The summary comment: the verdict, then actionable items, then collapsed details.

use firstpass_report::Report;
use firstpass_report::escape::{self, truncate_with_ellipsis};
use firstpass_report::wording::{self, Headline, Label};

use super::{
    CommentRenderer, MAX_PROSE_BYTES, MAX_TITLE_BYTES, abbreviate_commit, get_severity_icon,
    join_blocks, render_collapsible, render_mention, render_prose, render_title,
};
use crate::skip::ReviewSkipReason;
use crate::stored::marker;
use crate::stored::review_state::{
    FindingBasis, FindingState, LatestReview, ReviewState, TrackedFinding,
};

/// Maximum items per list, tried in order until the comment fits.
const LIST_LENGTHS: [usize; 5] = [60, 25, 10, 3, 0];
const MAX_PATHS: usize = 20;

#[derive(Clone, Copy)]
struct SummaryRenderer<'a> {
    renderer: CommentRenderer<'a>,
    review_state: &'a ReviewState,
    latest: &'a LatestReview,
    report: &'a Report,
    max_items: usize,
}

impl CommentRenderer<'_> {
    pub fn render_summary(self, review_state: &ReviewState) -> String {
        let report = &review_state.build_report(self.pull_state.snapshot, self.get_locale());
        let latest = &review_state.latest.clone().unwrap_or_default();
        let max_bytes = self.forge.get_body_limit().saturating_sub(marker::MAX_BYTES + 2);
        let summary =
            |max_items| SummaryRenderer { renderer: self, review_state, latest, report, max_items };
        let fitting = LIST_LENGTHS
            .into_iter()
            .map(|max_items| summary(max_items).render_body())
            .find(|it| it.len() <= max_bytes);
        fitting.unwrap_or_else(|| summary(0).render_header())
    }
}

impl SummaryRenderer<'_> {
    fn render_body(self) -> String {
        let open = self.review_state.list_open_findings();
        let (unconfirmed, findings): (Vec<&TrackedFinding>, Vec<&TrackedFinding>) =
            open.into_iter().partition(|record| record.basis == FindingBasis::Unconfirmed);
        if Headline::from_report(self.report) == Headline::Clean {
            return join_blocks([
                self.render_header(),
                self.render_checklist(),
                self.render_unconfirmed(&unconfirmed),
                self.render_coverage_gaps(),
            ]);
        }
        join_blocks([
            self.render_header(),
            self.render_warnings(),
            self.render_checklist(),
            self.render_table(&findings),
            self.render_summary_only_findings(&findings),
            self.render_unconfirmed(&unconfirmed),
            self.render_walkthrough(),
            self.render_coverage_gaps(),
            self.render_footer(),
        ])
    }

    fn is_current(self) -> bool {
        self.latest.change == self.renderer.pull_state.snapshot.change.combined
    }

    fn render_header(self) -> String {
        let (renderer, catalog) = (self.renderer, self.renderer.get_catalog());
        let author = render_mention(&renderer.pull_state.snapshot.pull.author);
        let outcome = Headline::from_report(self.report);
        let (icon, verdict) = match outcome {
            Headline::Clean => return self.render_lgtm(&author),
            Headline::Blocked | Headline::BlockedAndIncomplete => {
                ("🔴", outcome.get_text(renderer.get_locale()))
            }
            _ if !self.is_current() || self.latest.is_skipped() => {
                ("⏸️", catalog.format_awaiting_review())
            }
            Headline::Incomplete => ("⚠️", outcome.get_text(renderer.get_locale())),
            Headline::Comments => ("🟡", outcome.get_text(renderer.get_locale())),
            Headline::NothingToReview | Headline::ChecksFoundNothing => {
                ("⚪", outcome.get_text(renderer.get_locale()))
            }
        };
        let skip = match self.is_current() {
            true => self
                .latest
                .is_skipped()
                .then(|| ReviewSkipReason::Rules(self.report.list_skipping_rules())),
            false => renderer.pull_state.find_skip_reason(),
        };
        let conclusion = match skip {
            Some(skip) => {
                catalog.format_skip_reason(&skip, &renderer.pull_state.settings.pull_request.name)
            }
            None if !self.is_current() => catalog.format_new_commits().into(),
            None => escape::escape_inline(&self.report.summary),
        };
        format!("### {icon} {verdict}\n\n{author}{conclusion}")
    }

    fn render_lgtm(self, author: &str) -> String {
        let (catalog, records) = (self.renderer.get_catalog(), &self.review_state.findings);
        let fixed =
            records.iter().filter(|it| matches!(it.state, FindingState::Fixed { .. })).count();
        let conclusion = match records.len() {
            all if all == 0 || !self.report.unconfirmed.is_empty() => {
                escape::escape_inline(&self.report.summary)
            }
            all => catalog.format_all_closed(fixed, all - fixed),
        };
        format!("✅ **LGTM** {author}{conclusion}\n{}", self.render_footer())
    }

    /// Caveats on the verdict: failures, pending rechecks, uncertain blockers and omitted findings.
    fn render_warnings(self) -> String {
        let (renderer, catalog) = (self.renderer, self.renderer.get_catalog());
        let is_unchecked =
            |it: &TrackedFinding| it.is_open() && renderer.pull_state.is_unchecked(it);
        let mut blocks: Vec<String> = self
            .latest
            .failures
            .iter()
            .map(|it| renderer.render_labelled_text(Label::Failure, it))
            .collect();
        blocks.extend(
            self.latest
                .failed
                .then(|| catalog.format_retry_hint(&renderer.format_command("review"))),
        );
        blocks.extend(
            self.review_state
                .findings
                .iter()
                .any(is_unchecked)
                .then(|| catalog.format_not_rechecked().into()),
        );
        if !self.latest.uncertain_paths.is_empty() {
            let named = self.latest.uncertain_paths.iter().take(MAX_PATHS).map(String::as_str);
            blocks.push(catalog.format_uncertain_paths(
                &self.render_paths(
                    named,
                    self.latest.uncertain_paths.len().saturating_sub(MAX_PATHS),
                ),
            ));
        }
        blocks.extend(
            (self.latest.omitted_finding_count > 0)
                .then(|| catalog.format_unlisted_count(self.latest.omitted_finding_count)),
        );
        join_blocks(blocks)
    }

    fn render_checklist(self) -> String {
        let (renderer, author) = (self.renderer, &self.renderer.pull_state.snapshot.pull.author);
        let is_listed = |record: &&TrackedFinding| {
            let was_wrong = matches!(record.state, FindingState::Withdrawn { .. });
            record.is_blocker() && (!was_wrong || record.is_closed_unfixed_by(author))
        };
        let mut blockers: Vec<&TrackedFinding> =
            self.review_state.findings.iter().filter(is_listed).collect();
        blockers.sort_by_key(|record| (!record.is_open(), !record.is_closed_unfixed_by(author)));
        let item = |record: &TrackedFinding| {
            let (title, link) = (
                render_title(&record.finding),
                renderer.render_link(record, escape::format_code_span),
            );
            match record.state {
                FindingState::Open => format!("- [ ] **{title}** · {link}"),
                FindingState::Fixed { .. } => {
                    format!("- [x] {title} · {}", renderer.render_resolution(record))
                }
                _ => format!("- [x] {title} · {link} · {}", renderer.render_resolution(record)),
            }
        };
        self.render_section(
            renderer.translate_label(Label::Blockers),
            self.render_list(&blockers, "\n", item),
        )
    }

    fn render_table(self, findings: &[&TrackedFinding]) -> String {
        let (renderer, locale) = (self.renderer, self.renderer.get_locale());
        let others: Vec<&TrackedFinding> =
            findings.iter().copied().filter(|it| !it.is_blocker()).collect();
        let row = |record: &TrackedFinding| {
            let finding = &record.finding;
            format!(
                "| {}&nbsp;{} | {} | {} | {} |",
                get_severity_icon(finding.severity),
                wording::get_severity_label(finding.severity, locale),
                wording::get_category_label(finding.category, locale),
                escape::escape_cell(&truncate_with_ellipsis(&finding.title, MAX_TITLE_BYTES)),
                renderer.render_link(record, escape::format_code_cell),
            )
        };
        let head = [Label::Severity, Label::Category, Label::Finding, Label::Place]
            .map(|it| renderer.translate_label(it));
        match self.render_list(&others, "\n", row) {
            rows if rows.is_empty() => rows,
            rows => format!("| {} |\n|---|---|---|---|\n{rows}", head.join(" | ")),
        }
    }

    /// Explains the findings that have no inline comment.
    fn render_summary_only_findings(self, findings: &[&TrackedFinding]) -> String {
        let catalog = self.renderer.get_catalog();
        let (rest, outside): (Vec<&TrackedFinding>, Vec<&TrackedFinding>) =
            findings.iter().filter(|it| !it.inline).partition(|record| record.finding.in_diff);
        let explained = |records: &[&TrackedFinding]| {
            self.render_list(records, "\n\n", |it| self.render_finding_details(it))
        };
        let rest = (!rest.is_empty()).then(|| {
            render_collapsible(&catalog.format_more_findings(rest.len()), [explained(&rest)])
        });
        join_blocks([
            self.render_section(catalog.format_outside_the_diff(), explained(&outside)),
            rest.unwrap_or_default(),
        ])
    }

    fn render_unconfirmed(self, unconfirmed: &[&TrackedFinding]) -> String {
        let renderer = self.renderer;
        let mut blocks = Vec::new();
        if !unconfirmed.is_empty() {
            let heading =
                format!("{} ({})", renderer.translate_label(Label::Unconfirmed), unconfirmed.len());
            let list =
                self.render_list(unconfirmed, "\n\n", |record| self.render_finding_details(record));
            blocks.push(render_collapsible(
                &heading,
                [renderer.translate_label(Label::UnconfirmedCaveat).into(), list],
            ));
        }
        for reply in self.latest.unreadable_replies.iter().take(self.max_items) {
            let paths = self.render_paths(reply.paths.iter().map(String::as_str), 0);
            let text = escape::format_code_block(
                "",
                &truncate_with_ellipsis(&reply.text, MAX_PROSE_BYTES),
            );
            blocks.push(render_collapsible(
                renderer.translate_label(Label::UnreadableReply),
                [paths, text],
            ));
        }
        join_blocks(blocks)
    }

    fn render_finding_details(self, record: &TrackedFinding) -> String {
        let (renderer, finding) = (self.renderer, &record.finding);
        let (link, id) = (
            renderer.render_link(record, escape::format_code_span),
            escape::format_code_span(&record.id),
        );
        let mut blocks = renderer.render_explanation(finding);
        blocks.extend(finding.suggestion.as_deref().map(|code| renderer.render_replacement(code)));
        let indented =
            |line: &str| if line.is_empty() { "\n".into() } else { format!("\n  {line}") };
        let details: String = join_blocks(blocks).lines().map(indented).collect();
        let text = format!(
            "- **{}** · {link} · {} · {id}\n{details}",
            render_title(finding),
            renderer.render_classification(finding)
        );
        text.trim_end().to_owned()
    }

    fn render_walkthrough(self) -> String {
        let heading = self.renderer.translate_label(Label::Walkthrough);
        self.latest
            .walkthrough
            .as_ref()
            .map(|text| render_collapsible(heading, [render_prose(text)]))
            .unwrap_or_default()
    }

    fn render_coverage_gaps(self) -> String {
        let renderer = self.renderer;
        let groups = wording::group_unreviewed_files(
            self.report,
            MAX_PATHS.min(self.max_items),
            renderer.get_locale(),
        );
        let count: usize = groups.iter().map(|group| group.paths.len() + group.more).sum();
        let items = groups.into_iter().map(|group| {
            let reason =
                escape::escape_inline(&truncate_with_ellipsis(&group.reason, MAX_TITLE_BYTES));
            format!("- {} ({reason})", self.render_paths(group.paths.into_iter(), group.more))
        });
        let items = items.collect::<Vec<_>>().join("\n");
        let heading = format!("{} ({count})", renderer.translate_label(Label::NotReviewed));
        let notes =
            self.latest.notes.iter().map(|note| renderer.render_labelled_text(Label::Note, note));
        join_blocks(
            (count > 0).then(|| render_collapsible(&heading, [items])).into_iter().chain(notes),
        )
    }

    fn render_footer(self) -> String {
        let renderer = self.renderer;
        let facts = self.review_state.latest.as_ref().map(|latest| {
            let commit =
                renderer.get_catalog().format_last_reviewed(&abbreviate_commit(&latest.head));
            format!(
                "{commit} · {} · ",
                wording::format_coverage(self.report, renderer.get_locale())
            )
        });
        format!("<sub>{}{}</sub>", facts.unwrap_or_default(), renderer.format_command("help"))
    }

    fn render_section(self, heading: &str, body: String) -> String {
        if body.is_empty() { body } else { format!("**{heading}**\n\n{body}") }
    }

    fn render_list(
        self,
        records: &[&TrackedFinding],
        gap: &str,
        item: impl Fn(&TrackedFinding) -> String,
    ) -> String {
        let items: Vec<String> =
            records.iter().take(self.max_items).map(|record| item(record)).collect();
        let more = records.len() - items.len();
        let more =
            (more > 0).then(|| wording::format_remaining_count(more, self.renderer.get_locale()));
        join_blocks([items.join(gap), more.unwrap_or_default()])
    }

    fn render_paths<'a>(self, paths: impl Iterator<Item = &'a str>, more: usize) -> String {
        let more =
            (more > 0).then(|| wording::format_remaining_count(more, self.renderer.get_locale()));
        paths.map(escape::format_code_span).chain(more).collect::<Vec<_>>().join(", ")
    }
}
