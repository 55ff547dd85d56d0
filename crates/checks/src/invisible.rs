//! The `invisible-character` check: characters that render differently from how they are parsed.

use std::collections::HashSet;

use firstpass_change::{FileDiff, LineKind};
use firstpass_messages::translate;
use firstpass_types::{Category, Locale, Severity};

use crate::hit::{CheckHit, INVISIBLE_CHARACTER};
use crate::path_classification;

/// Longer lines are minified code or data, whose Unicode tables hold every character.
const MAX_HANDWRITTEN_LINE_BYTES: usize = 1000;

/// Ordered from least to most dangerous.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum InvisibleCharacterKind {
    ZeroWidth,
    /// Tag characters or variation selectors, which can spell out a whole hidden text.
    Payload,
    Reordering,
}

pub(crate) fn check_invisible_characters(file: &FileDiff, locale: Locale) -> Vec<CheckHit> {
    let path = file.path.as_str();
    let is_translation = path_classification::is_translation(path);
    let is_not_executed = is_translation
        || path_classification::is_prose(path)
        || path_classification::is_test_or_support(path);
    let is_data = is_translation || path_classification::is_fixture(path);
    let filter_non_ascii_lines =
        |kind| file.lines().filter(move |it| it.kind == kind && !it.text.is_ascii());
    let moved: HashSet<&str> =
        filter_non_ascii_lines(LineKind::Removed).map(|line| line.text.trim()).collect();
    let hits = filter_non_ascii_lines(LineKind::Added).filter_map(|line| {
        let (character_kind, character, column) =
            find_most_severe_character(&line.text, line.new == Some(1))?;
        let is_generated = line.text.len() > MAX_HANDWRITTEN_LINE_BYTES;
        let severity = match character_kind {
            _ if is_data || moved.contains(line.text.trim()) => Severity::Suggestion,
            InvisibleCharacterKind::ZeroWidth if is_not_executed || is_generated => {
                Severity::Suggestion
            }
            InvisibleCharacterKind::ZeroWidth => Severity::Warning,
            _ if is_not_executed => Severity::Warning,
            _ => Severity::Blocker,
        };
        Some(create_hit(line.new?, severity, character_kind, (character, column), locale))
    });
    hits.collect()
}

/// The first of the line's most dangerous characters, with its column.
fn find_most_severe_character(
    line: &str,
    is_first_line: bool,
) -> Option<(InvisibleCharacterKind, char, usize)> {
    let chars: Vec<char> = line.chars().collect();
    let has_right_to_left = chars.iter().copied().any(is_right_to_left);
    let is_ordinary_bidi = has_right_to_left && is_balanced(&chars);
    let mut flag_end_index = 0;
    let matches = chars.iter().enumerate().filter_map(|(index, &c)| {
        let before = index.checked_sub(1).map(|index| chars[index]);
        let after = chars.get(index + 1).copied();
        // Emoji and many scripts need joiners and break hints; ASCII never does.
        let in_script = [before, after].into_iter().flatten().any(is_visible_non_ascii);
        let character_kind = match c {
            '\u{1f3f4}' => {
                let tags = chars[index + 1..].iter().take(8).position(|c| *c == '\u{e007f}');
                flag_end_index = tags.map_or(0, |tags| index + tags + 2);
                return None;
            }
            '\u{202d}' | '\u{202e}' => InvisibleCharacterKind::Reordering,
            '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' if !is_ordinary_bidi => {
                InvisibleCharacterKind::Reordering
            }
            '\u{e0000}'..='\u{e007f}' if index >= flag_end_index => InvisibleCharacterKind::Payload,
            _ if is_selector(c) && after.is_some_and(is_selector) => {
                chars.get(index + 2).copied().filter(|c| is_selector(*c))?;
                InvisibleCharacterKind::Payload
            }
            // Alone in a character literal, it is intentional and hides nothing.
            _ if before == Some('\'') && after == Some('\'') => return None,
            '\u{feff}' if is_first_line && index == 0 => return None,
            '\u{200e}' | '\u{200f}' | '\u{61c}' if !has_right_to_left => {
                InvisibleCharacterKind::ZeroWidth
            }
            '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{180e}' | '\u{115f}' | '\u{1160}'
                if !in_script =>
            {
                InvisibleCharacterKind::ZeroWidth
            }
            '\u{2061}'..='\u{2064}' | '\u{3164}' | '\u{ffa0}' | '\u{feff}' => {
                InvisibleCharacterKind::ZeroWidth
            }
            _ => return None,
        };
        Some((character_kind, c, index + 1))
    });
    matches.reduce(|most_severe, next| if next.0 > most_severe.0 { next } else { most_severe })
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && c.is_alphabetic()
}

fn is_selector(c: char) -> bool {
    matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

fn is_visible_non_ascii(c: char) -> bool {
    !c.is_ascii()
        && !matches!(c, '\u{2000}'..='\u{206f}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{feff}')
}

/// Whether every embedding and isolate is closed before a quote or comment could end inside it.
fn is_balanced(chars: &[char]) -> bool {
    let mut closers = Vec::new();
    for (index, &c) in chars.iter().enumerate() {
        let ends_text = matches!(chars[index..], ['"' | '\'' | '`', ..] | ['*', '/', ..]);
        match c {
            '\u{202a}' | '\u{202b}' => closers.push('\u{202c}'),
            '\u{2066}'..='\u{2068}' => closers.push('\u{2069}'),
            '\u{202c}' | '\u{2069}' if closers.pop() != Some(c) => return false,
            _ if ends_text && !closers.is_empty() => return false,
            _ => {}
        }
    }
    closers.is_empty()
}

fn create_hit(
    line: u32,
    severity: Severity,
    character_kind: InvisibleCharacterKind,
    occurrence: (char, usize),
    locale: Locale,
) -> CheckHit {
    let (code, column) = (format!("U+{:04X}", u32::from(occurrence.0)), occurrence.1);
    let (title, effect) = match character_kind {
        InvisibleCharacterKind::Reordering => (
            translate!(locale, "invisible.reordering.title"),
            translate!(locale, "invisible.reordering.explanation"),
        ),
        InvisibleCharacterKind::Payload => (
            translate!(locale, "invisible.payload.title"),
            translate!(locale, "invisible.payload.explanation"),
        ),
        InvisibleCharacterKind::ZeroWidth => (
            translate!(locale, "invisible.zero_width.title"),
            translate!(locale, "invisible.zero_width.explanation"),
        ),
    };
    let fix = translate!(locale, "invisible.fix");
    CheckHit {
        check: INVISIBLE_CHARACTER,
        start_line: line,
        end_line: line,
        severity,
        category: Category::Security,
        title: format!("{title} ({code})"),
        explanation: translate!(locale, "invisible.explanation", column, code, effect),
        fix: fix.into(),
    }
}
