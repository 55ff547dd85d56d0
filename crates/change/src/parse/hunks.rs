//! Parses one file's hunks. Only the header's counts delimit a hunk, since content can be any text.

use super::cursor::Cursor;
use crate::{Encoding, Error, FileMetadata, Hunk, LineKind};
use firstpass_types::{LineEnding, Side};

/// Records the encodings of the shown lines in `metadata`.
pub(super) fn read_hunks(
    cursor: &mut Cursor,
    metadata: &mut FileMetadata,
) -> Result<Vec<Hunk>, Error> {
    let mut hunks: Vec<Hunk> = Vec::new();
    while cursor.is_at("@@ ") {
        let (old, new) = cursor
            .peek_line()
            .and_then(parse_hunk_header)
            .ok_or_else(|| cursor.build_syntax_error("the hunk header is not `@@ -N,N +N,N @@`"))?;
        if hunks.last().is_some_and(|h| {
            old.start < h.get_end_line(Side::Old) || new.start < h.get_end_line(Side::New)
        }) {
            return Err(
                cursor.build_syntax_error("the hunk overlaps or precedes the one before it")
            );
        }
        hunks.push(read_lines(cursor, old, new, metadata)?);
        reject_extra_lines(cursor.clone())?;
        while cursor.peek_line().is_some_and(<[u8]>::is_empty) {
            cursor.next();
        }
    }
    hunks.retain(|hunk| !hunk.lines.is_empty());
    Ok(hunks)
}

struct HunkRange {
    start: u32,
    count: u32,
}

fn parse_hunk_header(header: &[u8]) -> Option<(HunkRange, HunkRange)> {
    let mut words = header.split(|&byte| byte == b' ').skip(1);
    let old = parse_range(words.next()?.strip_prefix(b"-")?)?;
    let new = parse_range(words.next()?.strip_prefix(b"+")?)?;
    words.next()?.starts_with(b"@@").then_some((old, new))
}

fn parse_range(word: &[u8]) -> Option<HunkRange> {
    let word = str::from_utf8(word).ok()?;
    let (start, count) = word.split_once(',').unwrap_or((word, "1"));
    let (start, count): (u32, u32) = (start.parse().ok()?, count.parse().ok()?);
    // An empty range is written as the line before it.
    let start = if count == 0 { start.checked_add(1)? } else { start.max(1) };
    start.checked_add(count).map(|_| HunkRange { start, count })
}

/// `cursor` is at the hunk's header.
fn read_lines(
    cursor: &mut Cursor,
    mut old: HunkRange,
    mut new: HunkRange,
    metadata: &mut FileMetadata,
) -> Result<Hunk, Error> {
    // Carriage returns after the header were added in transit, so every line has that many extra.
    let transport_return_count = cursor.count_carriage_returns();
    cursor.next();
    let mut is_first_line = [old.start == 1, new.start == 1];
    let mut hunk = Hunk::builder(old.start, new.start);
    while old.count > 0 || new.count > 0 {
        let at_line = cursor.clone();
        let (kind, text) = match cursor.next().ok_or_else(|| at_line.build_truncation_error())? {
            [b'\\', ..] => {
                hunk.mark_missing_newline();
                continue;
            }
            [b'+', text @ ..] => (LineKind::Added, text),
            [b'-', text @ ..] => (LineKind::Removed, text),
            // Editors and mailers strip the space from a blank context line.
            [b' ', text @ ..] | text @ [] => (LineKind::Context, text),
            _ => {
                return Err(at_line
                    .build_syntax_error("the hunk is truncated: its header counts more lines"));
            }
        };
        let encoding = Encoding::detect_encoding(text);
        let mut has_bom = false;
        let sides = [
            (&mut old, &mut metadata.old, LineKind::Added),
            (&mut new, &mut metadata.new, LineKind::Removed),
        ];
        for ((range, side, absent), is_first) in sides.into_iter().zip(&mut is_first_line) {
            if kind == absent {
                continue;
            }
            let remaining_count = range.count.checked_sub(1);
            range.count =
                remaining_count.ok_or_else(|| at_line.build_syntax_error(LINE_COUNT_MISMATCH))?;
            if std::mem::take(is_first) && encoding == Encoding::Utf8WithBom {
                (side.encoding, has_bom) = (encoding, true);
            } else if encoding == Encoding::Unknown && side.encoding == Encoding::Utf8 {
                side.encoding = encoding;
            }
        }
        let text = if has_bom { &text['\u{feff}'.len_utf8()..] } else { text };
        let is_crlf = at_line.count_carriage_returns() > transport_return_count;
        let ending = if is_crlf { LineEnding::Crlf } else { LineEnding::Lf };
        hunk.push(kind, String::from_utf8_lossy(text).into_owned(), ending);
    }
    while cursor.consume_prefixed_line("\\").is_some() {
        hunk.mark_missing_newline();
    }
    Ok(hunk.build_hunk())
}

const LINE_COUNT_MISMATCH: &str = "the hunk's lines do not match the counts in its header";

/// Rejects changed lines beyond the header's counts, which would otherwise be silently unreviewed.
fn reject_extra_lines(mut cursor: Cursor) -> Result<(), Error> {
    while cursor.consume_prefixed_line(" ").is_some() {}
    // Two dashes start a file header, a mail's signature or a MIME boundary.
    if cursor.is_at("+") || (cursor.is_at("-") && !cursor.is_at("--")) {
        return Err(cursor.build_syntax_error(LINE_COUNT_MISMATCH));
    }
    Ok(())
}
