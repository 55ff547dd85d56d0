//! Replies to commands and to disputes.

use firstpass_report::wording::{self, Headline};
use firstpass_report::{Report, escape};

use super::{
    CommentRenderer, abbreviate_commit, get_severity_icon, join_blocks, render_mention,
    render_prose, render_title,
};
use crate::snapshot::command::Command;
use crate::snapshot::request::UserRequest;
use crate::state::DismissalOutcome;
use crate::stored::results::RequestAnswer;
use crate::stored::review_state::{ReviewState, TrackedFinding};

const MAX_FOCUSED_FINDINGS: usize = 3;

impl CommentRenderer<'_> {
    /// Returns `None` while the step that `request` depends on has not run.
    pub fn render_reply(self, request: &UserRequest, review_state: &ReviewState) -> Option<String> {
        let words = self.get_catalog();
        let text = match request.command() {
            None | Some(Command::Ask) => {
                match &self.pull_state.results.find_answer(request.id)?.result {
                    Ok(RequestAnswer::Text(text)) => escape::escape_paragraphs(text),
                    Ok(RequestAnswer::Focused(report)) => self.render_focused_review(report),
                    Ok(RequestAnswer::NoCode) => words.format_lines_unavailable().into(),
                    Ok(RequestAnswer::NoModel) => words.format_no_model().into(),
                    Err(_) => words.format_answer_failure().into(),
                }
            }
            Some(Command::Review { full }) => {
                self.render_review_reply(request, *full, review_state)?
            }
            Some(Command::Dismiss(_)) => self.render_dismissal_reply(request)?,
            Some(Command::Pause) => words.format_paused(&self.format_command("resume")),
            Some(Command::Resume) => words.format_resumed().into(),
            Some(Command::Help) => self.render_help(words.format_help_opening()),
            Some(Command::Unknown | Command::Mention) => {
                self.render_help(words.format_unknown_command())
            }
        };
        Some(CommentRenderer::prepend_mention(request, &text))
    }

    /// Outside a thread, only a mention shows whom a reply is for.
    pub fn prepend_mention(request: &UserRequest, text: &str) -> String {
        let gap = if text.starts_with(' ') { "\n" } else { "" };
        let opening =
            if request.thread.is_none() { render_mention(request.author) } else { String::new() };
        format!("{opening}{gap}{text}")
    }

    pub fn render_dispute_reply(self, record: &TrackedFinding, reason: &str) -> String {
        let (words, reason) = (self.get_catalog(), escape::escape_inline(reason));
        if record.is_open() {
            join_blocks([
                format!("{} {reason}", words.format_finding_upheld()),
                words.format_dismiss_hint(&self.format_command("dismiss")),
            ])
        } else {
            format!("{} {reason}", words.format_finding_withdrawn())
        }
    }

    fn render_review_reply(
        self,
        request: &UserRequest,
        full: bool,
        review_state: &ReviewState,
    ) -> Option<String> {
        let (snapshot, words) = (self.pull_state.snapshot, self.get_catalog());
        let latest = review_state.get_current_review(&snapshot.change.combined)?;
        let report = review_state.build_report(snapshot, self.get_locale());
        let counts = wording::format_finding_counts(&report, self.get_locale())
            .map(|counts| format!(" ({counts})"));
        let verdict = format!(
            "{}{}",
            Headline::from_report(&report).get_text(self.get_locale()),
            counts.unwrap_or_default()
        );
        Some(match latest.requests.contains(&request.id) {
            // The request arrived during this run, so the next run serves it.
            false if full || !latest.complete => return None,
            true => words.format_reviewed(&abbreviate_commit(&latest.head), &verdict),
            false => words.format_already_reviewed(
                &abbreviate_commit(&latest.head),
                &self.format_command("review full"),
            ),
        })
    }

    fn render_dismissal_reply(self, request: &UserRequest) -> Option<String> {
        let (pull_state, words) = (self.pull_state, self.get_catalog());
        let (_, dismissal) = pull_state.dismissals.iter().find(|(id, _)| *id == request.id)?;
        Some(match dismissal {
            DismissalOutcome::Done(id) => words.format_dismissed(&render_title(
                &pull_state.review_state.find_finding(id)?.finding,
            )),
            DismissalOutcome::AlreadyClosed => words.format_already_closed().into(),
            DismissalOutcome::UnknownId => words.format_unknown_id().into(),
            DismissalOutcome::NeedsId => {
                words.format_id_required(&self.format_command("dismiss ID REASON"))
            }
        })
    }

    fn render_focused_review(self, report: &Report) -> String {
        let words = self.get_catalog();
        let mut blocks = vec![match (report.findings.is_empty(), report.complete) {
            (true, true) if report.unconfirmed.is_empty() => words.format_no_new_findings().into(),
            (true, true) => words.format_needs_human_review().into(),
            (_, false) => words.format_answer_failure().into(),
            (false, true) => String::new(),
        }];
        if report.findings.is_empty() && report.withheld.is_empty() {
            // If a claim was refuted, the walkthrough could repeat it unverified.
            blocks.extend(report.walkthrough.as_deref().map(render_prose));
        }
        for finding in report.findings.iter().take(MAX_FOCUSED_FINDINGS) {
            let (kind, location) = (
                self.render_classification(finding),
                escape::format_code_span(&wording::format_location(finding)),
            );
            blocks.push(format!(
                "{} **{}**\n{kind} · {location}",
                get_severity_icon(finding.severity),
                render_title(finding)
            ));
            blocks.extend(self.render_explanation(finding));
            blocks.extend(finding.suggestion.as_deref().map(|code| self.render_replacement(code)));
        }
        let more = report.findings.len().saturating_sub(MAX_FOCUSED_FINDINGS);
        blocks.extend((more > 0).then(|| wording::format_remaining_count(more, self.get_locale())));
        join_blocks(blocks)
    }

    fn render_help(self, opening: &str) -> String {
        let lines = self
            .get_catalog()
            .list_commands()
            .map(|(words, about)| format!("- {}: {about}", self.format_command(words)));
        join_blocks([
            opening.to_owned(),
            lines.join("\n"),
            self.get_catalog().format_help_closing().to_owned(),
        ])
    }
}
