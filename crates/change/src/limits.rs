//! Input size limits.

use std::io::{self, Read};

use memchr::memchr_iter;

use crate::Error;
use crate::text::SNIFF_BYTES;

pub(crate) const MAX_DIFF_BYTES: u64 = 64 << 20;
pub(crate) const MAX_BLOB_BYTES: u64 = 2 << 20;
const MAX_FILES: usize = 20_000;
/// Bounds the per-line memory overhead. Ordinary text reaches `MAX_DIFF_BYTES` first.
const MAX_LINES: usize = 3_000_000;

const SIZE_LIMIT_HINT: &str = "review it in parts, and have git ignore data and build output";

/// Reads a diff to its end. Fails as soon as it exceeds `MAX_DIFF_BYTES`.
pub fn read_diff(reader: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = reader.take(MAX_DIFF_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::from_read_failure("the diff", cause))?;
    check_size(bytes.len())?;
    Ok(bytes)
}

pub(crate) fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes as u64 > MAX_DIFF_BYTES {
        return Err(Error::new("the diff is over the limit of 64 MiB").with_hint(SIZE_LIMIT_HINT));
    }
    Ok(())
}

/// Fails if `parts`, a whole diff or its per-file patches, have more than `MAX_LINES` lines in
/// total.
pub fn check_line_count(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<(), Error> {
    let lines: usize = parts.into_iter().map(|part| count_lines(part.as_ref())).sum();
    if lines > MAX_LINES {
        let message = "the diff is over the limit of 3 million lines";
        return Err(Error::new(message).with_hint(SIZE_LIMIT_HINT));
    }
    Ok(())
}

pub(crate) fn count_lines(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count()
}

pub(crate) fn check_file_count(files: usize) -> Result<(), Error> {
    if files > MAX_FILES {
        return Err(
            Error::new("the change is over the limit of 20,000 files").with_hint(SIZE_LIMIT_HINT)
        );
    }
    Ok(())
}

/// The remaining byte and line budget for files that this crate diffs instead of git.
pub(crate) struct DiffBudget {
    bytes: u64,
    lines: usize,
}

impl DiffBudget {
    pub fn from_diff(diff: &[u8]) -> Self {
        Self {
            bytes: MAX_DIFF_BYTES.saturating_sub(diff.len() as u64),
            lines: MAX_LINES.saturating_sub(count_lines(diff)),
        }
    }

    pub fn consume_bytes(&mut self, path: &str, bytes: u64) -> Result<(), Error> {
        self.bytes =
            self.bytes.checked_sub(bytes).ok_or_else(|| build_limit_error(path, "64 MiB"))?;
        Ok(())
    }

    pub fn consume_lines(&mut self, path: &str, lines: usize) -> Result<(), Error> {
        self.lines = self
            .lines
            .checked_sub(lines)
            .ok_or_else(|| build_limit_error(path, "3 million lines"))?;
        Ok(())
    }
}

fn build_limit_error(path: &str, limit: &str) -> Error {
    Error::new(format!("with `{path}` the diff is over the limit of {limit}"))
        .with_hint(SIZE_LIMIT_HINT)
}

/// A file's bytes, or just enough of an oversized file to tell whether it is text.
#[derive(Default)]
pub(crate) struct FileContents {
    pub bytes: Vec<u8>,
    pub size: u64,
}

impl FileContents {
    pub fn from_reader(reader: impl Read, size: u64, limit: u64) -> io::Result<Self> {
        let read_length = if size > limit { size.min(SNIFF_BYTES as u64) } else { size };
        let mut bytes = Vec::with_capacity(read_length as usize);
        reader.take(read_length).read_to_end(&mut bytes)?;
        if (bytes.len() as u64) < read_length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self { bytes, size })
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len() as u64, bytes }
    }

    pub fn is_complete(&self) -> bool {
        self.bytes.len() as u64 == self.size
    }
}
