//! Renders comments. Fixed text comes from `messages`; all other text goes through `escape`.

mod finding;
pub mod notice;
mod reply;
mod summary;

use firstpass_forge::{Anchor, Forge, User};
use firstpass_report::Finding;
use firstpass_report::escape::{self, truncate_with_ellipsis};
use firstpass_report::wording::{self, Label};
use firstpass_types::{Locale, Severity, Side};

use crate::messages::MessageCatalog;
use crate::state::PullRequestState;
use crate::stored::review_state::{FindingState, TrackedFinding};

const MAX_TITLE_BYTES: usize = 300;
const MAX_PROSE_BYTES: usize = 3_000;

#[derive(Clone, Copy)]
pub(crate) struct CommentRenderer<'a> {
    pub pull_state: &'a PullRequestState<'a>,
    pub forge: &'a dyn Forge,
}

impl CommentRenderer<'_> {
    fn get_catalog(self) -> MessageCatalog {
        self.pull_state.get_catalog()
    }

    fn get_locale(self) -> Locale {
        self.pull_state.get_locale()
    }

    fn translate_label(self, label: Label) -> &'static str {
        label.get_text(self.get_locale())
    }

    /// Such as `` `@firstpass help` ``.
    fn format_command(self, command_text: &str) -> String {
        crate::messages::format_command(&self.pull_state.settings.pull_request.name, command_text)
    }

    /// The finding's location, as a link to its lines.
    fn render_link(self, record: &TrackedFinding, code: fn(&str) -> String) -> String {
        let (snapshot, finding) = (self.pull_state.snapshot, &record.finding);
        if finding.is_in_message() {
            return code(&wording::format_location(finding));
        }
        let old_path =
            snapshot.change.old_paths.get(&finding.path).filter(|_| finding.side == Side::Old);
        let Finding { side, start_line, end_line, .. } = *finding;
        let path = old_path.unwrap_or(&finding.path).clone();
        let anchor = Anchor { path, side, start_line, end_line };
        let commit: String = record.commit.chars().filter(char::is_ascii_hexdigit).collect();
        let url = self.forge.build_permalink(&snapshot.pull.id.repository, &commit, &anchor);
        let suffix = wording::format_side_suffix(finding, self.get_locale());
        format!("[{}]({url}){suffix}", code(&wording::format_location(finding)))
    }

    /// "blocker · logic"
    fn render_classification(self, finding: &Finding) -> String {
        let (severity, locale) = (finding.severity, self.get_locale());
        format!(
            "{} · {}",
            wording::get_severity_label(severity, locale),
            wording::get_category_label(finding.category, locale)
        )
    }

    /// The explanation, then the fix.
    fn render_explanation(self, finding: &Finding) -> Vec<String> {
        vec![
            render_prose(&finding.explanation),
            self.render_labelled_text(Label::Fix, &finding.fix),
        ]
    }

    fn render_labelled_text(self, label: Label, text: &str) -> String {
        let text = render_prose(text);
        // A fenced block, which is indented, must begin its own line.
        let gap = if text.starts_with(' ') { '\n' } else { ' ' };
        if text.is_empty() {
            text
        } else {
            format!("**{}:**{gap}{text}", self.translate_label(label))
        }
    }

    fn render_replacement(self, code: &str) -> String {
        let block = escape::format_code_block("", &truncate_with_ellipsis(code, MAX_PROSE_BYTES));
        format!("**{}:**\n{block}", self.translate_label(Label::Replacement))
    }

    /// How the finding was closed. Empty while it is open.
    fn render_resolution(self, record: &TrackedFinding) -> String {
        let (catalog, author) = (self.get_catalog(), &self.pull_state.snapshot.pull.author);
        let (what, reason) = match &record.state {
            FindingState::Open => return String::new(),
            FindingState::Fixed { commit } => {
                (catalog.format_fixed_in(&abbreviate_commit(commit)), "")
            }
            FindingState::Withdrawn { reason, disputant } => (
                catalog
                    .format_withdrawn(
                        disputant.as_ref().is_some_and(|it| it.is_same_account(author)),
                    )
                    .into(),
                &**reason,
            ),
            FindingState::Dismissed { by, reason, .. } => (
                catalog.format_dismissed_by(
                    &escape::format_code_span(&by.to_string()),
                    by.is_same_account(author),
                ),
                &**reason,
            ),
        };
        if reason.is_empty() { what } else { format!("{what}: {}", escape::escape_inline(reason)) }
    }
}

fn get_severity_icon(severity: Severity) -> &'static str {
    match severity {
        Severity::Blocker => "🔴",
        Severity::Warning => "🟡",
        Severity::Suggestion => "🔵",
    }
}

fn render_title(finding: &Finding) -> String {
    escape::escape_inline(&truncate_with_ellipsis(&finding.title, MAX_TITLE_BYTES))
}

fn render_prose(text: &str) -> String {
    escape::escape_paragraphs(&truncate_with_ellipsis(text, MAX_PROSE_BYTES))
}

/// Forges link a bare commit id.
fn abbreviate_commit(commit: &str) -> String {
    commit.chars().filter(char::is_ascii_hexdigit).take(7).collect()
}

/// `@name `, or nothing for an account that reads no notifications.
fn render_mention(user: &User) -> String {
    let is_plain = user.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if user.is_bot || !is_plain || user.name == "ghost" {
        String::new()
    } else {
        format!("@{} ", user.name)
    }
}

fn render_collapsible(heading: &str, blocks: impl IntoIterator<Item = String>) -> String {
    format!("<details>\n<summary>{heading}</summary>\n\n{}\n\n</details>", join_blocks(blocks))
}

fn join_blocks(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}
