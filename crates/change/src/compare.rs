//! Diffs the files that git does not: untracked files, and text that git classifies as binary.

use imara_diff::{Algorithm, Diff, InternedInput, Token};

use crate::hunk_builder::HunkBuilder;
use crate::limits::{DiffBudget, FileContents, MAX_BLOB_BYTES, MAX_DIFF_BYTES, count_lines};
use crate::text::{has_few_control_bytes, is_binary, to_utf8};
use crate::{Content, Encoding, Error, FileDiff, Hunk, LineKind};
use firstpass_types::{LineEnding, Side};

const CONTEXT_LINES: usize = 3;

/// Sets `file.content` and `file.hunks` from both sides. `load` reads one side up to a byte limit.
pub(crate) fn compute_file_diff(
    file: &mut FileDiff,
    budget: &mut DiffBudget,
    load: impl Fn(Side, u64) -> Result<FileContents, Error>,
) -> Result<(), Error> {
    let (old, new) = (load(Side::Old, MAX_BLOB_BYTES)?, load(Side::New, MAX_BLOB_BYTES)?);
    if !is_text_change(&old.bytes, &new.bytes) {
        file.content = Content::Binary;
        if is_text_with_nul_bytes(&new.bytes) {
            file.metadata.new.encoding = Encoding::Unknown;
        }
        file.hunks.clear();
        return Ok(());
    }
    budget.consume_bytes(&file.path, old.size.max(new.size))?;
    let text = |side, start: FileContents| {
        let whole = if start.is_complete() { start } else { load(side, MAX_DIFF_BYTES)? };
        let text = String::from_utf8_lossy(&to_utf8(&whole.bytes)).into_owned();
        Ok::<_, Error>((text, Encoding::detect_encoding(&whole.bytes)))
    };
    let (old, old_encoding) = text(Side::Old, old)?;
    let (new, new_encoding) = text(Side::New, new)?;
    (file.metadata.old.encoding, file.metadata.new.encoding) = (old_encoding, new_encoding);
    let lines = count_lines(old.as_bytes()).max(count_lines(new.as_bytes()));
    budget.consume_lines(&file.path, lines)?;
    file.hunks = compute_hunks(&old, &new);
    file.content = Content::Text;
    Ok(())
}

/// Whether `bytes` are lines of text but for NUL bytes, as UTF-16 without a byte order mark is. Real
/// binary formats have other control bytes too.
fn is_text_with_nul_bytes(bytes: &[u8]) -> bool {
    bytes.contains(&b'\n')
        && bytes.iter().all(|byte| matches!(byte, 0 | b'\t'..=b'\r' | b' '..))
        && bytes.iter().filter(|byte| **byte == 0).count() * 2 <= bytes.len()
}

/// A few NUL bytes do not make text binary, so that a change cannot hide code from review with them.
fn is_text_change(old: &[u8], new: &[u8]) -> bool {
    match (is_binary(old), is_binary(new)) {
        // An interpreter runs a script whatever bytes follow its code.
        _ if new.starts_with(b"#!") => true,
        (false, false) => true,
        (false, true) if old.is_empty() => {
            has_few_control_bytes(new) && str::from_utf8(new).is_ok()
        }
        (false, true) => {
            has_few_control_bytes(old) && !old.starts_with(b"version https://git-lfs.")
        }
        (true, false) => !new.is_empty() && str::from_utf8(old).is_ok(),
        (true, true) => {
            [old, new].iter().all(|it| has_few_control_bytes(it) && str::from_utf8(it).is_ok())
        }
    }
}

/// `line` includes its terminator.
fn push_line(hunk: &mut HunkBuilder, kind: LineKind, line: &str) {
    let ending = match line.as_bytes() {
        [.., b'\r', b'\n'] => LineEnding::Crlf,
        [.., b'\n'] => LineEnding::Lf,
        _ => LineEnding::Missing,
    };
    hunk.push(kind, line.trim_end_matches(['\r', '\n']).to_owned(), ending);
}

fn compute_hunks(old: &str, new: &str) -> Vec<Hunk> {
    let mut hunk = Hunk::builder(1, 1);
    if old.is_empty() && !new.is_empty() {
        new.split_inclusive('\n').for_each(|line| push_line(&mut hunk, LineKind::Added, line));
        return vec![hunk.build_hunk()];
    }
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let push = |hunk: &mut HunkBuilder, kind, lines: &[Token]| {
        for &line in lines {
            push_line(hunk, kind, input.interner[line]);
        }
    };

    let mut hunks = Vec::new();
    let mut previous_end = None;
    for edit in diff.hunks() {
        let removed = edit.before.start as usize..edit.before.end as usize;
        let mut unchanged = &input.before[previous_end.unwrap_or(0)..removed.start];
        let trailing = previous_end.map_or(0, |_| CONTEXT_LINES);
        if unchanged.len() > trailing + CONTEXT_LINES {
            let skipped_count = unchanged.len() - trailing - CONTEXT_LINES;
            push(&mut hunk, LineKind::Context, &unchanged[..trailing]);
            hunks.push(hunk.skip_lines(skipped_count as u32));
            unchanged = &unchanged[trailing + skipped_count..];
        }
        previous_end = Some(removed.end);
        push(&mut hunk, LineKind::Context, unchanged);
        push(&mut hunk, LineKind::Removed, &input.before[removed]);
        let added = edit.after.start as usize..edit.after.end as usize;
        push(&mut hunk, LineKind::Added, &input.after[added]);
    }
    if let Some(previous_end) = previous_end {
        let rest = &input.before[previous_end..];
        push(&mut hunk, LineKind::Context, &rest[..rest.len().min(CONTEXT_LINES)]);
        hunks.push(hunk.build_hunk());
    }
    hunks.retain(|hunk| !hunk.lines.is_empty());
    hunks
}
