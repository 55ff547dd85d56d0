//! The `conflict-marker` check.

use firstpass_change::FileDiff;
use firstpass_messages::translate;
use firstpass_types::{Category, Locale, Severity, Side};

use crate::hit::{CONFLICT_MARKER, CheckHit};
use crate::path_classification;
use crate::side_view::{self, AddedLines};

pub(crate) fn check_conflict_markers(
    file: &FileDiff,
    new: Option<&str>,
    locale: Locale,
) -> Vec<CheckHit> {
    if !file.lines().any(|line| is_marker(&line.text, '<') || is_marker(&line.text, '>')) {
        return Vec::new();
    }
    let added = AddedLines::from_diff(file);
    let is_fixture = path_classification::is_fixture(&file.path);
    let mut hits: Vec<CheckHit> = Vec::new();
    for block in side_view::collect_line_blocks(file, Side::New, new) {
        let mut quote_tracker = QuoteTracker::for_path(&file.path);
        let mut is_open = false;
        for (index, line) in block.lines.iter().enumerate() {
            let number = block.get_line_number(index);
            // `=======` is ignored, since it also underlines headings.
            let (opens, closes) = (is_marker(line, '<'), is_marker(line, '>'));
            if !opens && !closes {
                quote_tracker.scan_line(line);
                continue;
            }
            let is_added = added.contains(number);
            match hits.last_mut() {
                Some(hit) if is_added && closes && is_open => hit.end_line = number,
                _ if is_added => {
                    hits.push(create_hit(number, is_fixture || quote_tracker.is_inside, locale))
                }
                _ => {}
            }
            is_open = opens && is_added;
        }
    }
    hits
}

/// Git writes seven marker characters, a space and a label.
fn is_marker(line: &str, sign: char) -> bool {
    // The edit format of coding agents uses the same markers with these labels.
    const EDIT_LABELS: &[&str] = &["SEARCH", "REPLACE", "ORIGINAL", "UPDATED"];
    let rest = line.trim_start_matches(sign);
    line.len() - rest.len() == 7
        && rest.strip_prefix(' ').is_some_and(|label| {
            !label.trim().is_empty()
                && !label.contains(['<', '>'])
                && !EDIT_LABELS.iter().any(|edit| label.starts_with(edit))
        })
}

/// Tracks code fences and multi-line strings, where markers may be intentional.
struct QuoteTracker {
    delimiters: &'static [&'static str],
    is_inside: bool,
}

impl QuoteTracker {
    fn for_path(path: &str) -> Self {
        let delimiters: &[&str] = match path.rsplit('.').next() {
            _ if path_classification::is_prose(path) => &["```", "~~~"],
            _ if !path_classification::is_test_or_support(path) => &[],
            Some("rs") => &["r#\"", "\"#"],
            Some("go" | "js" | "mjs" | "ts" | "tsx") => &["`"],
            _ => &["\"\"\"", "'''"],
        };
        Self { delimiters, is_inside: false }
    }

    fn scan_line(&mut self, line: &str) {
        let count: usize = self.delimiters.iter().map(|mark| line.matches(mark).count()).sum();
        self.is_inside ^= count % 2 == 1;
    }
}

fn create_hit(line: u32, may_be_intentional: bool, locale: Locale) -> CheckHit {
    let title = translate!(locale, "conflict.title");
    let explanation = translate!(locale, "conflict.explanation");
    let fix = translate!(locale, "conflict.fix");
    CheckHit {
        check: CONFLICT_MARKER,
        start_line: line,
        end_line: line,
        severity: if may_be_intentional { Severity::Suggestion } else { Severity::Blocker },
        category: Category::Logic,
        title: title.into(),
        explanation: explanation.into(),
        fix: fix.into(),
    }
}
