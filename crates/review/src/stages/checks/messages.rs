//! Checks the texts that accompany a change: its title, description, commit messages and linked issues.

use firstpass_change::Change;
use firstpass_checks::{CheckHit, check_message};
use firstpass_types::Locale;

use super::confirm_hit;
use crate::candidate::Candidate;
use crate::input::ReviewInput;
use crate::text::{compute_fingerprint, remove_whitespace, truncate_text};
use firstpass_report::{Code, MESSAGE_PATHS};

const MAX_EXCERPT_LINE_BYTES: usize = 1_000;

/// Each text with its pseudo-path.
fn list_messages<'a>(
    change: &'a Change,
    commit_messages: &'a [String],
    issues: &'a [String],
) -> impl Iterator<Item = (&'static str, &'a String)> {
    use std::slice::from_ref;
    let texts = [from_ref(&change.title), from_ref(&change.description), commit_messages, issues];
    MESSAGE_PATHS
        .into_iter()
        .zip(texts)
        .flat_map(|(path, texts)| texts.iter().map(move |it| (path, it)))
}

fn select_lines<'a>(text: &'a str, hit: &CheckHit) -> impl Iterator<Item = &'a str> + use<'a> {
    text.lines().take(hit.end_line as usize).skip(hit.start_line as usize - 1)
}

fn fingerprint_hit(path: &str, text: &str, hit: &CheckHit) -> String {
    compute_fingerprint(&[
        path,
        hit.check,
        &remove_whitespace(&select_lines(text, hit).collect::<String>()),
    ])
}

/// One fingerprint for each instruction to the reviewer. Other edits of the texts change none.
pub fn fingerprint_instructions(change: &Change, commit_messages: &[String]) -> Vec<String> {
    let fingerprint_all = |(path, text): (&str, &String)| {
        let hits = check_message(text, Locale::English);
        hits.iter().map(|hit| fingerprint_hit(path, text, hit)).collect::<Vec<_>>()
    };
    list_messages(change, commit_messages, &[]).flat_map(fingerprint_all).collect()
}

pub(crate) fn find_instructions(input: &ReviewInput) -> Vec<Candidate> {
    let background = &input.background;
    let issues =
        Vec::from_iter(background.issues.iter().map(|it| format!("{}\n{}", it.title, it.body)));
    let mut candidates = Vec::new();
    for (path, text) in list_messages(&input.change, &background.commit_messages, &issues) {
        let text = input.reader.mask_text(text);
        for hit in check_message(&text, input.locale()) {
            let mut candidate = confirm_hit(input, path, &hit);
            let lines =
                select_lines(&text, &hit).map(|line| truncate_text(line, MAX_EXCERPT_LINE_BYTES));
            candidate.finding.code = Code { first_line: hit.start_line, lines: lines.collect() };
            candidate.finding.id = fingerprint_hit(path, &text, &hit);
            candidates.push(candidate);
        }
    }
    candidates
}
