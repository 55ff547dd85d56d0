//! Truncates the review state to fit in a marker, first dropping data whose loss only makes the
//! next review larger.

use std::cmp::Reverse;

use firstpass_report::escape::truncate_with_ellipsis;
use firstpass_report::{Code, Coverage};

use crate::stored::marker;
use crate::stored::review_state::{LatestReview, ReviewState, TrackedFinding};
use crate::stored::reviewed_lines::ReviewedLines;

const MAX_TITLE_BYTES: usize = 300;
const MAX_EXPLANATION_BYTES: usize = 1_500;
const MAX_FIX_BYTES: usize = 800;
const MAX_MESSAGE_BYTES: usize = 600;
const MAX_CODE_BYTES: usize = 1_500;
const MAX_MESSAGES: usize = 5;
const MAX_PATHS: usize = 2_000;
const REDUCED_MAX_PATHS: usize = 10;

impl ReviewState {
    pub fn truncate_to_fit(mut self) -> Self {
        self.findings = self.findings.iter().map(TrackedFinding::to_stored).collect();
        self.latest.iter_mut().for_each(LatestReview::truncate_fields);
        let reductions: [fn(&mut Self); 7] = [
            |it| it.reviewed_lines = ReviewedLines::default(),
            |it| {
                it.findings
                    .iter_mut()
                    .filter(|it| !it.is_open())
                    .for_each(TrackedFinding::clear_text)
            },
            |it| it.latest.iter_mut().for_each(|latest| latest.truncate_paths(REDUCED_MAX_PATHS)),
            |it| it.findings.iter_mut().filter(|it| it.inline).for_each(TrackedFinding::clear_text),
            |it| it.checkpoint = None,
            |it| it.findings.iter_mut().for_each(TrackedFinding::clear_text),
            |it| {
                it.latest
                    .iter_mut()
                    .for_each(|it| it.rules.matched.retain(|it| it.rule.skipped_all))
            },
        ];
        for reduce in reductions {
            if marker::encode_marker(&self).is_some() {
                return self;
            }
            reduce(&mut self);
        }
        self.findings.sort_by_key(|record| {
            (
                !record.is_open(),
                !record.is_blocker(),
                !record.inline,
                Reverse(record.finding.severity),
            )
        });
        while marker::encode_marker(&self).is_none() && !self.findings.is_empty() {
            let dropped = self.findings.split_off(self.findings.len() * 9 / 10);
            if let Some(latest) = &mut self.latest {
                // A finding with an inline comment is recovered from that comment's marker.
                latest.omitted_finding_count +=
                    dropped.iter().filter(|it| it.is_open() && !it.inline).count();
            }
        }
        self
    }
}

impl LatestReview {
    fn truncate_fields(&mut self) {
        self.walkthrough.iter_mut().for_each(|text| truncate_text(text, MAX_EXPLANATION_BYTES));
        self.unreviewed_files.sort_by_key(|file| file.status != Coverage::Failed);
        self.truncate_paths(MAX_PATHS);
        let reasons = self.unreviewed_files.iter_mut().filter_map(|file| file.reason.as_mut());
        reasons.for_each(|reason| truncate_text(reason, MAX_MESSAGE_BYTES));
        // Notes on rules that skipped or narrowed the review come first, and are never dropped.
        let rule_note_count =
            self.rules.matched.iter().filter(|it| it.rule.skipped || it.rule.narrowed).count();
        for (messages, extra_count) in [(&mut self.failures, 0), (&mut self.notes, rule_note_count)]
        {
            messages.truncate(MAX_MESSAGES + extra_count);
            messages.iter_mut().for_each(|message| truncate_text(message, MAX_MESSAGE_BYTES));
        }
        self.unreadable_replies.truncate(2);
        self.unreadable_replies
            .iter_mut()
            .for_each(|reply| reply.paths.truncate(REDUCED_MAX_PATHS));
    }

    fn truncate_paths(&mut self, limit: usize) {
        self.is_unreviewed_truncated |= self.unreviewed_files.len() > limit;
        self.unreviewed_files.truncate(limit);
        self.uncertain_paths.truncate(limit);
    }
}

impl TrackedFinding {
    /// A copy truncated for storage in a marker.
    pub(crate) fn to_stored(&self) -> Self {
        let mut record = self.clone();
        let finding = &mut record.finding;
        truncate_text(&mut finding.title, MAX_TITLE_BYTES);
        truncate_text(&mut finding.explanation, MAX_EXPLANATION_BYTES);
        truncate_text(&mut finding.fix, MAX_FIX_BYTES);
        finding.symbol.iter_mut().for_each(|name| truncate_text(name, MAX_TITLE_BYTES));
        let mut remaining_bytes = MAX_CODE_BYTES;
        let fits = |line: &&str| {
            remaining_bytes.checked_sub(line.len() + 1).map(|rest| remaining_bytes = rest).is_some()
        };
        let lines =
            self.finding.list_flagged_lines().into_iter().take_while(fits).map(str::to_owned);
        finding.code = Code { first_line: finding.start_line, lines: lines.collect() };
        finding.suggestion.take_if(|text| self.inline || text.len() > MAX_FIX_BYTES);
        // The lines may have changed by the time that this is read back.
        finding.suggestion_line_ending = None;
        finding.verification = None;
        record
    }

    fn clear_text(&mut self) {
        self.finding.explanation.clear();
        self.finding.fix.clear();
        self.finding.suggestion = None;
    }
}

/// Must be idempotent, or each run would edit the summary.
fn truncate_text(text: &mut String, limit: usize) {
    if text.len() > limit {
        *text = truncate_with_ellipsis(text, limit - '…'.len_utf8()).into_owned();
    }
}
