//! A language-independent lexer for one line: its strings, and the literal at an offset.

use std::cell::Cell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::path_classification::{Syntax, is_listed};

/// How many bytes a recognizer searches on either side of a name. It keeps long lines linear.
const WINDOW_LENGTH: usize = 256;
pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Compiles a built-in pattern with ASCII classes.
pub(super) fn compile_pattern(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("built-in patterns are tested")
}

/// A string's prefix and opening quote: `b"`, `N'`, `@"`, `r#"`, `"""`, `\"`.
static OPENING_QUOTE: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"^(?:[bBrRuULNE@]{1,2}#?|\\)?(?:"""|'''|["'`])"#));
/// What follows a separator that ends an unquoted value: the next `key=`, a space or the end.
static NEXT_FIELD: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"^(?:amp;)?(?:[A-Za-z_][\w .-]{0,30}=|[\s"'`&<\\]|$)"#));

/// A value, without its quotes.
#[derive(Clone, Debug)]
pub(super) struct Literal {
    /// Index of the line.
    pub line: usize,
    pub range: Range<usize>,
    pub is_quoted: bool,
}

impl Literal {
    /// This literal and the strings concatenated to it by `+`, `.`, `..`, `&` or adjacency.
    pub fn collect_parts(&self, lines: &[&str]) -> Vec<Self> {
        const MAX_PART_COUNT: usize = 16;
        let mut parts = vec![self.clone()];
        while let Some(last) =
            parts.last().filter(|it| it.is_quoted && parts.len() < MAX_PART_COUNT)
        {
            let Some(rest) = lines[last.line][last.range.end..].strip_prefix(QUOTES) else { break };
            let skip_operator = |text: &'_ str| {
                text.len() - text.trim_start_matches([' ', '\t', '+', '.', '&', '\\']).len()
            };
            let (mut index, mut offset) = (last.line, last.range.end + 1 + skip_operator(rest));
            let is_wrapped = offset == lines[index].len();
            if is_wrapped && index + 1 < lines.len() {
                (index, offset) = (index + 1, skip_operator(lines[index + 1]));
            } else if offset == last.range.end + 1 {
                break;
            }
            let Some(part) = read_quoted(index, lines[index], offset) else { break };
            // Without an operator, the next string may be a key or a shell argument.
            let after = lines[index].get(part.range.end + 1..).unwrap_or_default().trim_start();
            let has_operator = rest.trim_start().starts_with(['+', '.', '&']);
            if after.starts_with([':', '=']) || !is_wrapped && !has_operator {
                break;
            }
            parts.push(part);
        }
        parts
    }
}

pub(super) struct ScannedLine<'a> {
    pub index: usize,
    pub text: &'a str,
    /// The file's syntax, or `Text` for a comment.
    pub syntax: Syntax,
    /// The contents of the line's strings, in order.
    strings: Vec<Range<usize>>,
    /// The end of the last long unquoted value. No value is read inside it again.
    long_value_end: Cell<usize>,
}

impl<'a> ScannedLine<'a> {
    pub fn parse(index: usize, text: &'a str, file_syntax: Syntax) -> Self {
        let is_comment = ["# ", "//", "/*", "* ", "-- ", "<!--"]
            .iter()
            .any(|it| text.trim_start().starts_with(it));
        let syntax =
            if is_comment && file_syntax != Syntax::Env { Syntax::Text } else { file_syntax };
        Self { index, text, syntax, strings: find_strings(text), long_value_end: Cell::new(0) }
    }

    pub fn get_window_after(&self, offset: usize) -> &'a str {
        &self.text[offset..self.text.floor_char_boundary(offset + WINDOW_LENGTH)]
    }

    /// The text from `offset` in which to search for the end of an XML element's text.
    pub fn get_element_window(&self, offset: usize) -> &'a str {
        const MAX_ELEMENT_LENGTH: usize = 16_384;
        &self.text[offset..self.text.floor_char_boundary(offset + MAX_ELEMENT_LENGTH)]
    }

    pub fn get_window_before(&self, offset: usize) -> &'a str {
        &self.text[self.text.ceil_char_boundary(offset.saturating_sub(WINDOW_LENGTH))..offset]
    }

    /// The offset after `pattern`, if it matches in the window after `offset`.
    pub fn skip_pattern(&self, pattern: &Regex, offset: usize) -> Option<usize> {
        let found = pattern.find(self.get_window_after(offset).as_bytes())?;
        Some(self.text.ceil_char_boundary(offset + found.end()))
    }

    /// The contents of the string that contains `offset` or ends at it.
    pub fn find_enclosing_string(&self, offset: usize) -> Option<Range<usize>> {
        let index = self.strings.partition_point(|string| string.end < offset);
        self.strings.get(index).filter(|string| string.start <= offset).cloned()
    }

    /// The contents of the string whose closing quote is at `offset`, also inside another string.
    pub fn find_string_ending_at(&self, offset: usize) -> Option<Range<usize>> {
        self.find_enclosing_string(offset).filter(|string| string.end == offset).or_else(|| {
            let quote = self.text[offset..].chars().next()?;
            let (_, contents) = self.get_window_before(offset).rsplit_once(quote)?;
            Some(offset - contents.len()..offset)
        })
    }

    /// The strings whose contents start in `range`.
    pub fn list_strings(&self, range: Range<usize>) -> impl Iterator<Item = Literal> {
        let first = self.strings.partition_point(|string| string.start < range.start);
        (self.strings[first..].iter())
            .take_while(move |string| string.start < range.end)
            .map(|string| Literal { line: self.index, range: string.clone(), is_quoted: true })
    }

    /// The string that opens at `offset`. A closing quote opens none.
    pub fn read_quoted(&self, offset: usize) -> Option<Literal> {
        let is_closing = self.find_enclosing_string(offset).is_some_and(|it| it.end == offset);
        read_quoted(self.index, self.text, offset).filter(|_| !is_closing)
    }

    /// The unquoted word at `offset`, up to a space, a quote or the next field of a list.
    pub fn read_word(&self, offset: usize) -> Option<Literal> {
        if offset < self.long_value_end.get() {
            return None;
        }
        let rest = &self.text[offset..];
        let is_end = |(index, c): &(usize, char)| match c {
            ';' | '&' | ',' => {
                NEXT_FIELD.is_match(self.get_window_after(offset + index + 1).as_bytes())
            }
            '<' => rest[index + 1..].starts_with('/'),
            '"' | '\'' | '`' | '\\' => self.syntax != Syntax::Env,
            c => c.is_whitespace() || !c.is_ascii() && self.syntax == Syntax::Text,
        };
        let mut word = &rest[..rest.char_indices().find(is_end).map_or(rest.len(), |it| it.0)];
        if word.len() > WINDOW_LENGTH {
            self.long_value_end.set(offset + word.len());
        }
        if self.syntax == Syntax::Text {
            word = word.trim_end_matches('.');
        }
        if !word.contains(['(', '{', '[']) {
            word = word.trim_end_matches([')', '}', ']']);
        }
        (!word.is_empty()).then(|| self.slice_literal(offset..offset + word.len()))
    }

    /// The string or unquoted word at `offset`.
    pub fn read_literal(&self, offset: usize) -> Option<Literal> {
        self.read_quoted(offset).or_else(|| self.read_word(offset))
    }

    /// The string at `offset`, or else the text up to a trailing comment.
    pub fn read_to_end(&self, offset: usize) -> Literal {
        self.read_quoted(offset).unwrap_or_else(|| {
            let rest = &self.text[offset..];
            let value = [" #", " ;", "\t#"]
                .iter()
                .fold(rest, |rest, comment| rest.split(comment).next().unwrap_or(rest));
            self.slice_literal(offset..offset + value.trim_end().len())
        })
    }

    pub fn slice_literal(&self, range: Range<usize>) -> Literal {
        Literal { line: self.index, range, is_quoted: false }
    }
}

pub(super) fn measure_indent(text: &str) -> usize {
    text.len() - text.trim_ascii_start().len()
}

/// The indentation of a YAML key, which includes the dash of a list item.
pub(super) fn measure_key_indent(text: &str) -> usize {
    let indent = measure_indent(text);
    text[indent..].strip_prefix("- ").map_or(indent, |rest| indent + 2 + measure_indent(rest))
}

pub(super) fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// The identifier at the end of `text`, which may be empty.
pub(super) fn get_last_identifier(text: &str) -> &str {
    &text[text.trim_end_matches(is_identifier_char).len()..]
}

fn read_quoted(line: usize, text: &str, offset: usize) -> Option<Literal> {
    let opening = OPENING_QUOTE.find(&text.as_bytes()[offset..])?.as_bytes();
    let (start, quote) = (offset + opening.len(), *opening.last()?);
    let end = if opening[0] == b'\\' {
        let inside = text[start..].split(char::from(quote)).next().unwrap_or_default();
        start + inside.trim_end_matches('\\').len()
    } else {
        find_closing_quote(text, start, quote).unwrap_or(text.len())
    };
    Some(Literal { line, range: start..end, is_quoted: true })
}

fn find_closing_quote(text: &str, start: usize, quote: u8) -> Option<usize> {
    let mut is_escaped = false;
    let length = text.as_bytes()[start..].iter().position(|byte| {
        let is_closing = *byte == quote && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        is_closing
    })?;
    Some(start + length)
}

fn find_strings(text: &str) -> Vec<Range<usize>> {
    let (mut strings, mut unclosed_quotes, mut offset) = (Vec::new(), Vec::new(), 0);
    while let Some(distance) = text[offset..].find(QUOTES) {
        let (before, quote) =
            (&text[offset..offset + distance], text.as_bytes()[offset + distance]);
        offset += distance + 1;
        let prefix = get_last_identifier(before);
        // An apostrophe or a Rust lifetime.
        let is_apostrophe = quote == b'\''
            && (before.ends_with(['&', '<'])
                || prefix.starts_with(char::is_alphabetic)
                    && !is_listed(prefix, "b r u f n e rb br"));
        if is_apostrophe || unclosed_quotes.contains(&quote) {
            continue;
        }
        match find_closing_quote(text, offset, quote) {
            Some(end) => {
                strings.push(offset..end);
                offset = end + 1;
            }
            None => unclosed_quotes.push(quote),
        }
    }
    strings
}
