//! A finding that is anchored to code but not yet selected for the report.

use firstpass_checks::describe_structural_rule;
use firstpass_types::{Category, Locale, Severity, Side, Span};

use crate::input::ReviewInput;
use crate::text::{compute_fingerprint, remove_whitespace, truncate_text};
use firstpass_report::{Code, Finding, Withheld, WithheldReason};

const EXCERPT_CONTEXT_LINES: u32 = 2;
const MAX_EXCERPT_LINE_BYTES: usize = 1_000;
pub const MODEL_SOURCE: &str = "model";

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub finding: Finding,
    /// Other locations that the claim cites.
    pub see: Vec<(String, Span)>,
    pub standing: VerificationStatus,
    /// The verifier compared it with the rest of its batch and judged it not a duplicate.
    pub distinct: bool,
    /// Another linter reported it.
    pub imported: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum VerificationStatus {
    /// Not verified yet. A candidate still open at the end makes the review incomplete.
    Open,
    Confirmed,
    Withheld(WithheldReason),
}

/// The text and classification of a finding, without its location.
pub struct FindingDescription {
    pub source: String,
    pub severity: Severity,
    pub category: Category,
    pub title: String,
    pub explanation: String,
    pub fix: String,
}

impl Candidate {
    pub(crate) fn new(
        input: &ReviewInput,
        path: &str,
        side: Side,
        span: Span,
        description: FindingDescription,
    ) -> Self {
        let document = input.get_document(side, path);
        let enclosing_symbol = document.as_ref().and_then(|it| {
            Some((it.outline(), it.outline().iter_enclosing_symbols(span.first).next()?))
        });
        let symbol =
            enclosing_symbol.map(|(outline, symbol)| outline.format_qualified_name(symbol));
        let symbol_start_line = enclosing_symbol.map_or(1, |(_, symbol)| symbol.start_line);
        let (code, (normalised, occurrence)) = input.with_lines(side, path, |lines| {
            (extract_excerpt(lines, span), compute_code_identity(lines, span, symbol_start_line))
        });
        let FindingDescription { source, severity, category, title, explanation, fix } =
            description;
        let name = symbol.as_deref().unwrap_or_default();
        let hunk = |line| input.get_file(path).and_then(|file| file.find_hunk_index(side, line));
        let finding = Finding {
            id: compute_fingerprint(&[
                path,
                category.name(),
                name,
                &normalised,
                &occurrence.to_string(),
            ]),
            path: path.to_owned(),
            side,
            start_line: span.first,
            end_line: span.last,
            severity: severity.min(get_max_severity(category)),
            category,
            title: input.reader.mask_text(&title),
            explanation: input.reader.mask_text(&explanation),
            fix: input.reader.mask_text(&fix),
            suggestion: None,
            suggestion_line_ending: None,
            source,
            symbol,
            in_diff: hunk(span.first).is_some() && hunk(span.first) == hunk(span.last),
            removed_at: (input.get_file(path).filter(|_| side == Side::Old))
                .and_then(|file| file.find_nearest_new_line(span.first)),
            verification: None,
            code,
        };
        Self {
            finding,
            see: Vec::new(),
            standing: VerificationStatus::Open,
            distinct: false,
            imported: false,
        }
    }

    pub fn span(&self) -> Span {
        Span::new(self.finding.start_line, self.finding.end_line)
    }

    pub fn is_from_check(&self) -> bool {
        self.finding.source != MODEL_SOURCE
    }

    /// Takes the verifier's severity, except for a rule whose severity the team has chosen.
    pub(crate) fn update_severity(&mut self, severity: Severity) {
        let check = self.finding.source.strip_prefix("check:").filter(|_| !self.imported);
        if check.is_none_or(|name| describe_structural_rule(name, Locale::English).is_some()) {
            self.finding.severity = severity.min(get_max_severity(self.finding.category));
        }
    }

    pub fn lines(&self) -> Vec<&str> {
        self.finding.list_flagged_lines()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (one, two) = (&self.finding, &other.finding);
        (&one.path, one.side) == (&two.path, two.side) && self.span().overlaps(other.span())
    }

    pub fn compute_similarity(&self, other: &Self) -> f32 {
        self.finding.compute_similarity(&other.finding)
    }

    pub fn to_withheld(&self, reason: WithheldReason) -> Withheld {
        self.finding.clone().into_withheld(reason)
    }
}

fn get_max_severity(category: Category) -> Severity {
    if category == Category::Style { Severity::Suggestion } else { Severity::Blocker }
}

/// The contiguous run of `lines` around `span`.
fn extract_excerpt(lines: &[(u32, &str)], span: Span) -> Code {
    let around = span.widen_range(EXCERPT_CONTEXT_LINES, EXCERPT_CONTEXT_LINES);
    let near: Vec<_> = lines.iter().filter(|(number, _)| around.contains(*number)).collect();
    let mut runs = near.chunk_by(|one, next| one.0 + 1 == next.0);
    let run =
        runs.find(|run| run.iter().any(|(number, _)| *number == span.first)).unwrap_or_default();
    Code {
        first_line: run.first().map_or(span.first, |(number, _)| *number),
        lines: run.iter().map(|(_, text)| truncate_text(text, MAX_EXCERPT_LINE_BYTES)).collect(),
    }
}

/// The code of `span` without whitespace, and its occurrence count from `symbol_start_line` to the
/// end of `span`.
fn compute_code_identity(
    lines: &[(u32, &str)],
    span: Span,
    symbol_start_line: u32,
) -> (String, usize) {
    let upto = lines
        .iter()
        .filter(|(number, _)| (symbol_start_line.min(span.first)..=span.last).contains(number));
    let stripped_lines: Vec<_> = upto
        .map(|(number, text)| (*number, remove_whitespace(text)))
        .filter(|it| !it.1.is_empty())
        .collect();
    let own: Vec<&str> = stripped_lines
        .iter()
        .filter(|(number, _)| span.contains(*number))
        .map(|it| it.1.as_str())
        .collect();
    let equal = stripped_lines
        .windows(own.len().max(1))
        .filter(|window| window.iter().map(|it| it.1.as_str()).eq(own.iter().copied()));
    (own.concat(), equal.count())
}
