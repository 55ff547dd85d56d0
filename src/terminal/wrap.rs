//! Breaks text into lines that fit a terminal.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Inline `code` shorter than this is kept on one line.
const MAX_INLINE_CODE_CHARS: usize = 40;

pub fn measure_width(text: &str) -> usize {
    text.width()
}

/// Keeps the text's own line breaks and indentation. A word that is too long, such as a path,
/// stays whole so that it can be copied.
pub fn wrap_text(text: &str, columns: usize) -> String {
    let mut result = String::with_capacity(text.len());
    for line in text.trim().replace('\t', "    ").lines() {
        let mut used = 0;
        for word in split_words(line) {
            if used > 0
                && used + measure_width(word.trim_end()) > columns
                && !word.trim().is_empty()
            {
                result.truncate(result.trim_end_matches(' ').len());
                result.push('\n');
                used = 0;
            }
            result.push_str(word);
            used += measure_width(word);
        }
        result.push('\n');
    }
    result.truncate(result.trim_end().len());
    result
}

/// Splits `line` at break opportunities: after a space, or between Chinese or Japanese characters.
fn split_words(line: &str) -> impl Iterator<Item = &str> {
    let is_unspaced = |c: char| c.width() == Some(2) && !matches!(c, '\u{ac00}'..='\u{d7a3}');
    let mut rest = line;
    std::iter::from_fn(move || {
        let code = rest
            .strip_prefix('`')
            .and_then(|code| code.chars().take(MAX_INLINE_CODE_CHARS).position(|c| c == '`'));
        let mut pairs =
            rest.chars().zip(rest.char_indices().skip(1)).skip(code.map_or(0, |length| length + 1));
        let end = pairs.find(|(before, (_, after))| {
            (*before == ' ' || is_unspaced(*before)) && !" ，。、；：！？）”".contains(*after)
        });
        let (word, after) = rest.split_at(end.map_or(rest.len(), |(_, (at, _))| at));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}
