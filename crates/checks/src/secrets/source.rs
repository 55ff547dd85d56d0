//! The text under scan, and the candidate values that recognizers collect from it.

use std::ops::Range;

use super::line::{Literal, ScannedLine};
use super::name::{SecretName, SecretNameKind};
use super::rating::rate_value;
use super::{Confidence, SecretKind, SecretMatch};
use crate::path_classification::{self, Syntax};

/// How strongly a value's position implies that it is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// Close to a secret name. Only a generated-looking value is masked, and none is reported.
    Nearby,
    /// The position holds other values too, so a plain word stays readable.
    Indirect,
    /// The position is specific to the secret, so a plain word is masked unless it is a label.
    Direct,
    /// The file format allows nothing but a secret here.
    Exact,
}

pub(super) struct SourceScan<'a> {
    pub path: &'a str,
    pub syntax: Syntax,
    pub lines: &'a [&'a str],
    pub found: Vec<SecretMatch<'static>>,
    is_translation: bool,
}

impl<'a> SourceScan<'a> {
    pub fn new(path: &'a str, lines: &'a [&'a str]) -> Self {
        let (syntax, is_translation) =
            (path_classification::detect_syntax(path), path_classification::is_translation(path));
        Self { path, syntax, lines, found: Vec::new(), is_translation }
    }

    pub fn parse_line(&self, index: usize) -> Option<ScannedLine<'a>> {
        Some(ScannedLine::parse(index, self.lines.get(index)?, self.syntax))
    }

    /// Up to `count` lines after `line`. Stops at a minified line, which keeps lookahead linear.
    pub fn parse_lines_after(&self, line: &ScannedLine, count: usize) -> Vec<ScannedLine<'a>> {
        const MAX_LINE_LENGTH: usize = 8192;
        const MAX_HEADER_LENGTH: usize = 512;
        let count = if line.text.len() > MAX_HEADER_LENGTH { 0 } else { count };
        (line.index + 1..self.lines.len().min(line.index + 1 + count))
            .take_while(|index| self.lines[*index].len() <= MAX_LINE_LENGTH)
            .filter_map(|index| self.parse_line(index))
            .collect()
    }

    /// Adds `literal` as the value of `name`, with at most the evidence that the name gives.
    pub fn add_named(&mut self, name: &SecretName, literal: &Literal, evidence: Evidence) {
        self.add_candidate(literal, name.kind, evidence.min(name.evidence));
    }

    /// Rates `literal`, joined with the strings that are concatenated to it, and records it.
    pub fn add_candidate(&mut self, literal: &Literal, kind: SecretNameKind, evidence: Evidence) {
        let text = &self.lines[literal.line][literal.range.clone()];
        if kind == SecretNameKind::Credentials
            && let Some((user, password)) = text.split_once(':')
            && !user.contains([' ', '{'])
            && !password.starts_with(['/', ':'])
        {
            let range = literal.range.end - password.len()..literal.range.end;
            let password = Literal { range, ..literal.clone() };
            self.add_candidate(
                &password,
                SecretNameKind::Password,
                evidence.min(Evidence::Indirect),
            );
            return;
        }
        let parts = literal.collect_parts(self.lines);
        let joined: String =
            parts.iter().map(|part| &self.lines[part.line][part.range.clone()]).collect();
        let is_label_likely = self.is_translation && self.syntax != Syntax::Env;
        let evidence = if is_label_likely { evidence.min(Evidence::Nearby) } else { evidence };
        let Some(mut confidence) = rate_value(&joined, kind, evidence) else { return };
        for part in parts.into_iter().filter(|part| !part.range.is_empty()) {
            self.record_match(part.line, part.range, SecretKind::Credential, confidence);
            // One finding covers all parts.
            confidence = Confidence::Possible;
        }
    }

    pub fn record_match(
        &mut self,
        line: usize,
        range: Range<usize>,
        kind: SecretKind<'static>,
        confidence: Confidence,
    ) {
        self.found.push(SecretMatch { line, range, kind, confidence });
    }
}
