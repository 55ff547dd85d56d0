//! Parses malformed JSON from models: raw newlines and quotes in strings, stray backslashes, single
//! quotes, bare keys, comments, missing or extra commas, and truncated input.
//!
//! General repair libraries drop the backslash of `\d` and close a truncated finding. This parser
//! preserves quoted code exactly and discards incomplete items.

use serde_json::{Map, Value};

use super::{FENCE, ParsedJson};

const MAX_DEPTH: usize = 64;
const MAX_KEY_BYTES: usize = 100;

pub(super) struct SyntaxError {
    pub offset: usize,
}

/// Parses the object or array at the start of `text`, and returns it with its length in bytes.
pub(super) fn parse_json(text: &str) -> Result<(ParsedJson, usize), SyntaxError> {
    let mut parser = LenientParser { rest: text, closing_brackets: Vec::new() };
    let result = parser.parse_value();
    let offset = text.len() - parser.rest.len();
    match result {
        Ok(value) => Ok((ParsedJson { value, repaired: true, truncated: false }, offset)),
        Err(ParseStop::EndOfInput(Some(value))) => {
            Ok((ParsedJson { value, repaired: true, truncated: true }, offset))
        }
        Err(ParseStop::EndOfInput(None) | ParseStop::InvalidSyntax) => Err(SyntaxError { offset }),
    }
}

enum ParseStop {
    /// The input ended early. Holds the complete part of an object or array.
    EndOfInput(Option<Value>),
    InvalidSyntax,
}

struct LenientParser<'a> {
    rest: &'a str,
    /// The closing bracket of each open object and array.
    closing_brackets: Vec<char>,
}

impl LenientParser<'_> {
    fn parse_value(&mut self) -> Result<Value, ParseStop> {
        match self.peek_char()? {
            open @ ('{' | '[') if self.closing_brackets.len() < MAX_DEPTH => {
                self.closing_brackets.push(if open == '{' { '}' } else { ']' });
                self.rest = &self.rest[1..];
                let value = if open == '{' { self.parse_object() } else { self.parse_array() };
                self.closing_brackets.pop();
                value
            }
            quote @ ('"' | '\'') => self.parse_string(quote).map(Value::String),
            _ => self.parse_literal(),
        }
    }

    fn parse_object(&mut self) -> Result<Value, ParseStop> {
        let mut fields = Map::new();
        loop {
            let key = match self
                .consume_closing_bracket()
                .and_then(|end| (!end).then(|| self.parse_key()).transpose())
            {
                Ok(Some(key)) => key,
                Ok(None) => return Ok(fields.into()),
                Err(ParseStop::EndOfInput(_)) => {
                    return Err(ParseStop::EndOfInput(Some(fields.into())));
                }
                Err(ParseStop::InvalidSyntax) => return Err(ParseStop::InvalidSyntax),
            };
            match self.parse_value() {
                // A duplicate key means that two items were merged, and one would be lost.
                Ok(_) if fields.contains_key(&key) => return Err(ParseStop::InvalidSyntax),
                Ok(value) => drop(fields.insert(key, value)),
                Err(ParseStop::EndOfInput(part)) => {
                    fields.extend(part.map(|part| (key, part)));
                    return Err(ParseStop::EndOfInput(Some(fields.into())));
                }
                Err(ParseStop::InvalidSyntax) => return Err(ParseStop::InvalidSyntax),
            }
        }
    }

    fn parse_array(&mut self) -> Result<Value, ParseStop> {
        let mut items = Vec::new();
        loop {
            match self
                .consume_closing_bracket()
                .and_then(|end| (!end).then(|| self.parse_value()).transpose())
            {
                Ok(Some(item)) => items.push(item),
                Ok(None) => return Ok(items.into()),
                Err(ParseStop::EndOfInput(_)) => {
                    return Err(ParseStop::EndOfInput(Some(items.into())));
                }
                Err(ParseStop::InvalidSyntax) => return Err(ParseStop::InvalidSyntax),
            }
        }
    }

    /// Skips commas, then consumes the closing bracket if it is next. Returns whether it did.
    fn consume_closing_bracket(&mut self) -> Result<bool, ParseStop> {
        while self.peek_char()? == ',' {
            self.rest = &self.rest[1..];
        }
        let closes = Some(&self.peek_char()?) == self.closing_brackets.last();
        self.rest = &self.rest[usize::from(closes)..];
        Ok(closes)
    }

    fn parse_key(&mut self) -> Result<String, ParseStop> {
        let (key, rest) = split_key(self.rest).inspect_err(|stop| {
            if matches!(stop, ParseStop::EndOfInput(_)) {
                self.rest = "";
            }
        })?;
        self.rest = rest;
        Ok(key.to_owned())
    }

    /// The next character that is neither space nor comment. A fence ends the input.
    fn peek_char(&mut self) -> Result<char, ParseStop> {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ if self.rest.starts_with(FENCE) => return Err(ParseStop::EndOfInput(None)),
                _ => return self.rest.chars().next().ok_or(ParseStop::EndOfInput(None)),
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn parse_literal(&mut self) -> Result<Value, ParseStop> {
        let rest = self.rest.trim_start_matches(|c: char| is_word_char(c) || "+-.".contains(c));
        let word = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        match word {
            // The literal may be truncated.
            _ if rest.is_empty() => Err(ParseStop::EndOfInput(None)),
            "true" | "True" => Ok(true.into()),
            "false" | "False" => Ok(false.into()),
            "null" | "None" | "undefined" => Ok(Value::Null),
            _ => match word.parse() {
                Ok(number) => Ok(Value::Number(number)),
                // Such as the range `12-14`; the caller validates that field.
                Err(_) if word.starts_with(|c: char| c.is_ascii_digit()) => Ok(word.into()),
                Err(_) => Err(ParseStop::InvalidSyntax),
            },
        }
    }

    fn parse_string(&mut self, quote: char) -> Result<String, ParseStop> {
        let mut text = String::new();
        self.rest = &self.rest[1..];
        while let Some(offset) = self.rest.find([quote, '\\']) {
            text.push_str(&self.rest[..offset]);
            let is_escape = self.rest[offset..].starts_with('\\');
            self.rest = &self.rest[offset + 1..];
            if is_escape {
                text.push(self.parse_escape().unwrap_or('\\'));
            } else if self.is_string_end() {
                return Ok(text);
            } else {
                text.push(quote);
            }
        }
        self.rest = "";
        Err(ParseStop::EndOfInput(None))
    }

    /// Decodes the escape sequence after a backslash, or `None` for a literal backslash.
    fn parse_escape(&mut self) -> Option<char> {
        let (decoded, length) = match self.rest.chars().next()? {
            'n' => ('\n', 1),
            't' => ('\t', 1),
            'r' => ('\r', 1),
            same @ ('"' | '\'' | '\\' | '/') => (same, 1),
            'u' => {
                let unit = |offset: usize| {
                    u16::from_str_radix(self.rest.get(offset..offset + 4)?, 16).ok()
                };
                let second = unit(7).filter(|_| self.rest.get(5..7) == Some("\\u"));
                let decoded =
                    char::decode_utf16([unit(1)?].into_iter().chain(second)).next()?.ok()?;
                (decoded, 6 * decoded.len_utf16() - 1)
            }
            // In malformed JSON, `\b` is more likely a regex word boundary than a backspace.
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(decoded)
    }

    /// Whether the quote just consumed is followed by JSON syntax rather than string content.
    fn is_string_end(&self) -> bool {
        let next = self.rest.trim_start();
        let gap = &self.rest[..self.rest.len() - next.len()];
        let closer = self.closing_brackets.last().copied().unwrap_or_default();
        let is_comment = |text: &str| text.starts_with("//") || text.starts_with("/*");
        let starts_member = |text: &str| match closer {
            '}' => !matches!(split_key(text), Err(ParseStop::InvalidSyntax)),
            _ => text.starts_with(|c: char| "\"'{[-tfn".contains(c) || c.is_ascii_digit()),
        };
        let is_end = |text: &str| text.is_empty() || text.starts_with(FENCE);
        if let Some(after) = next.strip_prefix(',').map(str::trim_start) {
            is_end(after) || after.starts_with(closer) || is_comment(after) || starts_member(after)
        } else if let Some(after) = next.strip_prefix(closer).map(str::trim_start) {
            self.closing_brackets.len() == 1
                || is_end(after)
                || is_comment(after)
                || after.starts_with([',', '}', ']', '{'])
        } else {
            next.is_empty()
                || (!gap.is_empty() && is_comment(next))
                || (gap.contains('\n') && (is_end(next) || starts_member(next)))
        }
    }
}

/// Splits `"key": rest`, where the key may be in either quotes or none.
fn split_key(text: &str) -> Result<(&str, &str), ParseStop> {
    let window = &text[..text.floor_char_boundary(MAX_KEY_BYTES)];
    let unfinished = if window.len() == text.len() {
        ParseStop::EndOfInput(None)
    } else {
        ParseStop::InvalidSyntax
    };
    let (key, rest) = match window.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let end = 1 + window[1..].find([quote, '\n']).ok_or(unfinished)?;
            (&text[1..end], text[end..].strip_prefix(quote).ok_or(ParseStop::InvalidSyntax)?)
        }
        _ => text.split_at(window.find(|c| !is_word_char(c)).ok_or(unfinished)?),
    };
    match rest.trim_start() {
        "" => Err(ParseStop::EndOfInput(None)),
        _ if key.is_empty() => Err(ParseStop::InvalidSyntax),
        rest => Ok((key, rest.strip_prefix(':').ok_or(ParseStop::InvalidSyntax)?)),
    }
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
