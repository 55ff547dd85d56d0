//! A line cursor over a diff. Clone it for lookahead.

use crate::Error;

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    lines_read: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, lines_read: 0 }
    }

    pub fn peek_line(&self) -> Option<&'a [u8]> {
        self.clone().next()
    }

    pub fn is_at(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix.as_bytes())
    }

    pub fn is_at_start(&self) -> bool {
        self.lines_read == 0
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.trim_ascii_start().is_empty()
    }

    /// The number of carriage returns that end the next line, which `next` strips.
    pub fn count_carriage_returns(&self) -> usize {
        let end = memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len());
        self.rest[..end].iter().rev().take_while(|&&byte| byte == b'\r').count()
    }

    /// Takes the next line if it has this prefix, and returns what follows the prefix.
    pub fn consume_prefixed_line(&mut self, prefix: &str) -> Option<&'a [u8]> {
        if self.is_at(prefix) { self.next()?.get(prefix.len()..) } else { None }
    }

    /// An error about the next line. It never quotes the line, which may hold a secret.
    pub fn build_syntax_error(&self, problem: &str) -> Error {
        Error::new(format!("line {} of the diff: {problem}", self.lines_read + 1))
            .with_hint("regenerate the diff, and pass it unedited")
    }

    pub fn build_truncation_error(&self) -> Error {
        Error::new(format!("the diff is truncated after line {}", self.lines_read))
            .with_hint("regenerate the diff, and check that all of it was saved")
    }
}

impl<'a> Iterator for Cursor<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        if self.rest.is_empty() {
            return None;
        }
        let end = memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len());
        let mut line = &self.rest[..end];
        self.rest = self.rest.get(end + 1..).unwrap_or_default();
        self.lines_read += 1;
        while let [shorter @ .., b'\r'] = line {
            line = shorter;
        }
        Some(line)
    }
}
