//! One finding, drawn as a compiler draws an error.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};
use firstpass_report::wording::{self, Label};
use firstpass_report::{Finding, escape};
use firstpass_types::Severity;

use super::RenderOptions;
use super::wrap::{measure_width, wrap_text};

/// A longer finding is folded to its first and last lines.
const MAX_LINES_UNFOLDED: usize = 16;
const MAX_LINE_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VerificationStatus {
    Confirmed,
    Unconfirmed,
}

pub fn render_finding(
    finding: &Finding,
    status: VerificationStatus,
    view: RenderOptions,
) -> String {
    let RenderOptions { locale, verbose, .. } = view;
    let severity = wording::get_severity_label(finding.severity, locale);
    let (level, name) = match (status, finding.severity) {
        (VerificationStatus::Unconfirmed, _) => (Level::INFO, Label::Unconfirmed.get_text(locale)),
        (_, Severity::Blocker) => (Level::ERROR, severity),
        (_, Severity::Warning) => (Level::WARNING, severity),
        (_, Severity::Suggestion) => (Level::INFO, severity),
    };
    let title = (level.with_name(name.to_lowercase()))
        .primary_title(escape::to_single_line(&finding.title))
        .id(wording::get_category_label(finding.category, locale));
    let path = escape::escape_name(&finding.path);
    let removed = (finding.side == firstpass_types::Side::Old).then_some(Label::RemovedCode);
    let excerpt = Excerpt::from_finding(finding);
    let mut main = match &excerpt {
        Some(excerpt) => title.element(
            excerpt.to_snippet().path(path).fold(excerpt.is_long).annotation(
                (AnnotationKind::Primary.span(excerpt.get_unindented_span()))
                    .label(removed.map(|label| label.get_text(locale))),
            ),
        ),
        None => title.element(Origin::path(
            escape::escape_name(&wording::format_location(finding))
                + &wording::format_side_suffix(finding, locale),
        )),
    };

    let last_line = finding.code.first_line as usize + finding.code.lines.len();
    let gutter = last_line.to_string().len() + " = ".len();
    let verification = finding.verification.as_deref().filter(|_| verbose).unwrap_or_default();
    for (label, text) in [
        (None, finding.explanation.as_str()),
        (Some(Label::Fix), &finding.fix),
        (Some(Label::Verification), verification),
    ] {
        if !text.trim().is_empty() {
            let name = label.map(|label| label.get_text(locale).to_lowercase());
            let indent =
                gutter + name.as_deref().map_or(0, |name| measure_width(name) + ": ".len());
            let text = wrap_text(
                &escape::escape_hidden(text),
                view.get_text_columns().saturating_sub(indent),
            );
            main = main.element(Level::HELP.with_name(name).message(text));
        }
    }

    let replacement = finding.suggestion.as_deref().map(|suggestion| {
        let text = escape::escape_hidden(suggestion.trim_end_matches(['\r', '\n'])).into_owned();
        let name = Label::Replacement.get_text(locale).to_lowercase() + ":";
        let heading = Level::HELP.no_name().secondary_title(name);
        match &excerpt {
            Some(it) => heading.element(it.to_snippet().patch(Patch::new(it.span.clone(), text))),
            None => heading.element(Level::HELP.no_name().message(text)),
        }
    });
    let groups: Vec<Group> = [main].into_iter().chain(replacement).collect();
    Renderer::styled().term_width(view.get_code_columns()).render(&groups)
}

/// The code of a finding, safe to print.
struct Excerpt {
    source: String,
    first_line: usize,
    /// The finding's own lines within `source`.
    span: Range<usize>,
    is_long: bool,
}

impl Excerpt {
    /// None unless the finding's code holds its first line.
    fn from_finding(finding: &Finding) -> Option<Self> {
        let code = &finding.code;
        let first = finding.start_line.checked_sub(code.first_line)? as usize;
        let count =
            (finding.end_line.saturating_sub(finding.start_line) as usize).saturating_add(1);
        let count = count.min(code.lines.len().checked_sub(first).filter(|left| *left > 0)?);
        let lines: Vec<String> = (code.lines.iter())
            .map(|line| escape::truncate_with_ellipsis(line, MAX_LINE_BYTES).replace('\n', " "))
            .map(|line| escape::escape_hidden(&line).into_owned() + "\n")
            .collect();
        let offset = |index: usize| lines[..index].iter().map(String::len).sum::<usize>();
        Some(Self {
            source: lines.concat(),
            first_line: code.first_line as usize,
            span: offset(first)..offset(first + count) - 1,
            is_long: count > MAX_LINES_UNFOLDED,
        })
    }

    fn to_snippet<T: Clone>(&self) -> Snippet<'_, T> {
        Snippet::source(self.source.as_str()).line_start(self.first_line)
    }

    fn get_unindented_span(&self) -> Range<usize> {
        let text = &self.source[self.span.clone()];
        let indent = text.len() - text.trim_start_matches([' ', '\t']).len();
        self.span.start + indent..self.span.end
    }
}
