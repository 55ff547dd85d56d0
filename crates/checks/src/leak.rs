//! The `secret` check: selects which masked secrets are reported as findings.

use std::cmp::Reverse;
use std::collections::HashSet;

use firstpass_change::FileDiff;
use firstpass_messages::translate;
use firstpass_types::{Category, Locale, Severity, Side};

use crate::hit::{CheckHit, SECRET};
use crate::path_classification;
use crate::secrets::{Confidence, SecretKind, SecretScanner};
use crate::side_view::{self, AddedLines};

pub(crate) fn check_secrets(
    secrets: &SecretScanner,
    file: &FileDiff,
    old: Option<&str>,
    new: Option<&str>,
    locale: Locale,
) -> Vec<CheckHit> {
    let added = AddedLines::from_diff(file);
    let mut old_values = None;
    let mut hits: Vec<CheckHit> = Vec::new();
    for block in side_view::collect_line_blocks(file, Side::New, new) {
        let mut found = secrets.scan_secrets(&file.path, &block.lines, block.is_whole_file);
        found.retain(|it| {
            it.confidence > Confidence::Possible && added.contains(block.get_line_number(it.line))
        });
        // Keep one match per line: the highest confidence, then the most specific detector.
        found.sort_by_key(|it| (it.line, Reverse(it.confidence)));
        found.dedup_by_key(|it| it.line);
        let same_key =
            |a: SecretKind, b: SecretKind| matches!(a, SecretKind::PrivateKey(_)) && a == b;
        for lines in found.chunk_by(|a, b| same_key(a.kind, b.kind)) {
            let (first, last) = (&lines[0], &lines[lines.len() - 1]);
            let old_values =
                old_values.get_or_insert_with(|| collect_old_values(secrets, file, old));
            let is_old = (lines.iter())
                .all(|it| old_values.contains(&block.lines[it.line][it.range.clone()]));
            let preceding_lines = &block.lines[..=first.line];
            let origin = if is_old {
                SecretOrigin::Preexisting
            } else if is_test_or_example(&file.path, preceding_lines) {
                SecretOrigin::TestOrExample
            } else {
                SecretOrigin::New
            };
            hits.push(CheckHit {
                check: SECRET,
                start_line: block.get_line_number(first.line),
                end_line: block.get_line_number(last.line),
                severity: compute_severity(first.kind, first.confidence, origin),
                category: Category::Security,
                title: format_title(first.kind, locale),
                explanation: get_explanation(origin, locale).into(),
                fix: get_fix_text(locale).into(),
            });
        }
    }
    hits
}

#[derive(Clone, Copy)]
enum SecretOrigin {
    New,
    /// The file held it before the change.
    Preexisting,
    /// It is in a test or an example.
    TestOrExample,
}

fn collect_old_values<'a>(
    secrets: &SecretScanner,
    file: &'a FileDiff,
    old: Option<&'a str>,
) -> HashSet<&'a str> {
    let mut values = HashSet::new();
    for block in side_view::collect_line_blocks(file, Side::Old, old) {
        let found = secrets.scan_secrets(file.base_path(), &block.lines, block.is_whole_file);
        values.extend(found.into_iter().map(|it| &block.lines[it.line][it.range]));
    }
    values
}

fn is_test_or_example(path: &str, preceding_lines: &[&str]) -> bool {
    // Rust keeps its unit tests at the end of the file that they test.
    const MAX_LOOKBACK_LINES: usize = 2000;
    let opens_tests = |line: &&str| line.starts_with("mod test") && line.ends_with('{');
    let is_doc_comment =
        |line: &&str| ["///", "//!", ">>> "].iter().any(|it| line.trim_start().starts_with(it));
    // End-to-end tests sign in to real systems, so their passwords are often real.
    let is_end_to_end = path.split('/').any(|name| name.eq_ignore_ascii_case("e2e"));
    path_classification::is_test_or_support(path) && !is_end_to_end
        || preceding_lines.last().is_some_and(is_doc_comment)
        || path_classification::is_sample(path)
        || path.ends_with(".rs")
            && preceding_lines.iter().rev().take(MAX_LOOKBACK_LINES).any(opens_tests)
}

fn compute_severity(kind: SecretKind, confidence: Confidence, origin: SecretOrigin) -> Severity {
    match (origin, confidence, kind) {
        (SecretOrigin::New, Confidence::Certain, _) => Severity::Blocker,
        // A path cannot prove that a private key or a provider's token is unused.
        (SecretOrigin::New, ..)
        | (
            SecretOrigin::TestOrExample,
            _,
            SecretKind::PrivateKey(_) | SecretKind::Token { has_provider: true, .. },
        ) => Severity::Warning,
        _ => Severity::Suggestion,
    }
}

fn format_title(kind: SecretKind, locale: Locale) -> String {
    match kind {
        SecretKind::Token { description: name, .. } => translate!(locale, "leak.title.token", name),
        SecretKind::PrivateKey(_) => translate!(locale, "leak.title.private_key").into(),
        SecretKind::UrlPassword => translate!(locale, "leak.title.url_password").into(),
        SecretKind::Credential => translate!(locale, "leak.title.credential").into(),
    }
}

fn get_explanation(origin: SecretOrigin, locale: Locale) -> &'static str {
    match origin {
        SecretOrigin::New => translate!(locale, "leak.explanation.new"),
        SecretOrigin::Preexisting => translate!(locale, "leak.explanation.old"),
        SecretOrigin::TestOrExample => translate!(locale, "leak.explanation.throwaway"),
    }
}

fn get_fix_text(locale: Locale) -> &'static str {
    translate!(locale, "leak.fix")
}
