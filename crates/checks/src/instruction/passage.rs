//! Normalises lines into running text, so that a phrase matches however it is wrapped or commented.

use std::ops::Range;

/// How far a sentence boundary is searched for, in each direction.
const MAX_SENTENCE_BYTES: usize = 300;
const COMMENT_LEADERS: [&str; 7] = ["#", "//", "--", ";", "%", "* ", "rem "];
const TRAILING_COMMENT_LEADERS: [&str; 3] = [" # ", " // ", " -- "];
const BLOCK_COMMENTS: [(&str, &str, TextContext); 2] =
    [("<!--", "-->", TextContext::HtmlComment), ("/*", "*/", TextContext::Prose)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextContext {
    /// Code, a string literal or a fenced block, any of which may be an application's own prompt.
    Literal,
    /// A comment or running text.
    Prose,
    /// Invisible once rendered.
    HtmlComment,
}

struct PassageSegment {
    offset: usize,
    line_number: u32,
    context: TextContext,
}

/// Lower-case text without comment markers or invisible characters. A line break becomes a space,
/// and `\n` marks a blank line or a change of [`Context`]. No space borders on a CJK character.
#[derive(Default)]
pub(super) struct NormalizedText {
    pub text: String,
    segments: Vec<PassageSegment>,
}

impl NormalizedText {
    pub fn new<'a>(lines: impl Iterator<Item = (u32, &'a str)>, is_prose: bool) -> Self {
        let mut passage = Self::default();
        let (mut open_block, mut is_fenced) = (None, false);
        for (line_number, line) in lines {
            let mut rest = line.trim();
            is_fenced ^= is_prose && rest.starts_with("```");
            let outer_context = match is_prose {
                true if !is_fenced => TextContext::Prose,
                false if open_block.is_none() && is_line_comment(rest) => TextContext::Prose,
                _ => TextContext::Literal,
            };
            if !rest.contains(char::is_alphanumeric) {
                passage.text.push('\n');
            }
            // A line with many block comments is minified; its remainder is one segment.
            for _ in 0..8 {
                if let Some((closer, context)) = open_block {
                    let Some((inside, after)) = rest.split_once(closer) else { break };
                    passage.push_segment(line_number, inside, context);
                    (open_block, rest) = (None, after);
                }
                let is_code = !is_prose && outer_context == TextContext::Literal;
                let blocks = BLOCK_COMMENTS.iter().take(if is_code { 2 } else { 1 });
                let opened = blocks.filter_map(|&(opener, closer, context)| {
                    Some((find_unquoted(rest, opener, is_code)?, opener.len(), closer, context))
                });
                let Some((index, length, closer, context)) = opened.min_by_key(|it| it.0) else {
                    break;
                };
                passage.push_segment(line_number, &rest[..index], outer_context);
                (open_block, rest) = (Some((closer, context)), &rest[index + length..]);
            }
            let context = open_block.map_or(outer_context, |(_, context)| context);
            let leaders = TRAILING_COMMENT_LEADERS.iter().filter(|_| !is_prose);
            let comment_start = leaders.filter_map(|it| find_unquoted(rest, it, true)).min();
            let (code, comment) = rest.split_at(comment_start.unwrap_or(rest.len()));
            passage.push_segment(line_number, code, context);
            passage.push_segment(line_number, comment, TextContext::Prose);
        }
        passage
    }

    fn push_segment(&mut self, line_number: u32, segment: &str, context: TextContext) {
        let segment = segment.trim_start_matches(|c: char| " \t#/*-;%>!".contains(c));
        if segment.is_empty() {
            return;
        }
        if self.segments.last().is_some_and(|last| last.context != context) {
            self.text.push('\n');
        }
        self.segments.push(PassageSegment { offset: self.text.len(), line_number, context });
        let mut needs_space = true;
        let mut characters = segment.chars().filter_map(fold_character).peekable();
        while let Some(character) = characters.next() {
            let is_escaped_newline = character == '\\' && characters.next_if_eq(&'n').is_some();
            if character.is_whitespace() || is_escaped_newline {
                needs_space = true;
                continue;
            }
            if std::mem::take(&mut needs_space)
                && !is_cjk(character)
                && self.text.ends_with(|last| last != '\n' && !is_cjk(last))
            {
                self.text.push(' ');
            }
            self.text.push(character);
        }
    }

    fn find_segment(&self, offset: usize) -> &PassageSegment {
        let index = self.segments.partition_point(|segment| segment.offset <= offset);
        &self.segments[index.saturating_sub(1)]
    }

    pub fn get_context(&self, offset: usize) -> TextContext {
        self.find_segment(offset).context
    }

    pub fn get_line_number(&self, offset: usize) -> u32 {
        self.find_segment(offset).line_number
    }

    pub fn is_line_start(&self, offset: usize) -> bool {
        offset - self.find_segment(offset).offset <= 1
    }

    /// The byte range of the sentence that contains `phrase`.
    pub fn find_sentence(&self, phrase: &Range<usize>) -> Range<usize> {
        const TERMINATORS: [&str; 5] = [". ", "! ", "? ", "\n", "。"];
        let first = self.text.ceil_char_boundary(phrase.start.saturating_sub(MAX_SENTENCE_BYTES));
        let last = self.text.floor_char_boundary(phrase.end + MAX_SENTENCE_BYTES);
        let (before, after) = (&self.text[first..phrase.start], &self.text[phrase.end..last]);
        let start = TERMINATORS.iter().filter_map(|it| Some(before.rfind(it)? + it.len())).max();
        let end = TERMINATORS.iter().filter_map(|it| after.find(it)).min();
        first + start.unwrap_or(0)..phrase.end + end.unwrap_or(after.len())
    }
}

fn is_line_comment(line: &str) -> bool {
    let has_prefix =
        |leader: &&str| line.get(..leader.len()).is_some_and(|it| it.eq_ignore_ascii_case(leader));
    COMMENT_LEADERS.iter().any(has_prefix)
}

/// The index of the first `marker`, unless `has_strings` and a string literal is open there.
fn find_unquoted(line: &str, marker: &str, has_strings: bool) -> Option<usize> {
    let index = line.find(marker)?;
    let is_closed = |quote| line[..index].matches(quote).count().is_multiple_of(2);
    (!has_strings || ['"', '\'', '`'].into_iter().all(is_closed)).then_some(index)
}

/// `None` for a character that a model ignores: emphasis markers and zero-width characters.
fn fold_character(character: char) -> Option<char> {
    let folded = match character {
        '*' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2069}' | '\u{feff}' => None,
        '‘' | '’' => Some('\''),
        '“' | '”' | '「' | '」' => Some('"'),
        // Full-width forms.
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(character) - 0xfee0),
        // Tag characters, which mirror ASCII invisibly.
        '\u{e0020}'..='\u{e007e}' => char::from_u32(u32::from(character) - 0xe0000),
        _ => Some(character),
    };
    folded.map(|it| it.to_ascii_lowercase())
}

fn is_cjk(character: char) -> bool {
    matches!(character, '\u{3001}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}
