//! A finding's inline comment.

use firstpass_forge::Anchor;
use firstpass_report::{Finding, escape};
use firstpass_types::Category;

use super::{
    CommentRenderer, MAX_PROSE_BYTES, abbreviate_commit, get_severity_icon, join_blocks,
    render_collapsible, render_title,
};
use crate::stored::review_state::{FindingState, TrackedFinding};

impl CommentRenderer<'_> {
    pub fn render_review_body(self) -> String {
        self.get_catalog()
            .format_review_body(&abbreviate_commit(&self.pull_state.snapshot.pull.head))
    }

    pub fn render_finding(self, record: &TrackedFinding, anchor: &Anchor) -> String {
        let finding = &record.finding;
        if !record.is_open() {
            let icon =
                if matches!(record.state, FindingState::Fixed { .. }) { "✅" } else { "⚪" };
            let heading =
                format!("{icon} ~~{}~~\n{}", render_title(finding), self.render_resolution(record));
            return join_blocks([
                heading,
                render_collapsible(
                    &self.render_classification(finding),
                    self.render_explanation(finding),
                ),
            ]);
        }
        let heading = format!(
            "{} **{}**\n{}",
            get_severity_icon(finding.severity),
            render_title(finding),
            self.render_classification(finding)
        );
        let footer = self.get_catalog().format_dispute_hint(&self.format_command("dismiss"));
        let footer = format!("<sub>{footer} · {}</sub>", escape::format_code_span(&record.id));
        let mut blocks = vec![heading];
        if anchor.start_line < anchor.end_line
            && !self.forge.get_capabilities().supports_line_ranges
        {
            blocks[0] += &format!(" · {}", self.render_link(record, escape::format_code_span));
        }
        blocks.extend(self.render_explanation(finding));
        blocks.extend(
            finding.suggestion.as_ref().map(|code| self.render_suggestion(finding, anchor, code)),
        );
        if finding.category == Category::Logic && finding.suggestion.is_some() {
            blocks.push(self.get_catalog().format_intent_warning().to_owned());
        }
        join_blocks(blocks.into_iter().chain([footer]))
    }

    /// A one-click suggestion replaces the lines of `anchor`, so they must equal the finding's.
    fn render_suggestion(self, finding: &Finding, anchor: &Anchor, code: &str) -> String {
        let fits = (anchor.start_line, anchor.end_line) == (finding.start_line, finding.end_line);
        let is_plain = code.len() <= MAX_PROSE_BYTES
            && escape::escape_hidden(code) == code
            && !code.contains("<!-- firstpass");
        let one_click = self
            .forge
            .render_suggestion(anchor, code)
            .filter(|_| fits && is_plain && finding.allows_one_click());
        one_click.unwrap_or_else(|| self.render_replacement(code))
    }
}
