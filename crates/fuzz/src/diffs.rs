//! Fuzzes diff parsing, line mapping, secret masking and line checks.

use std::collections::HashSet;
use std::sync::LazyLock;

use firstpass_change::{Change, FileDiff, FileStatus, LineKind, decode_text, parse_diff};
use firstpass_checks::{SecretScanner, check_file};
use firstpass_types::{Locale, Side};

const KNOWN_SECRET: &str = "known-to-be-secret";

static SECRETS: LazyLock<SecretScanner> = LazyLock::new(|| {
    let mut secrets = SecretScanner::with_built_in_rules();
    secrets.add_known(KNOWN_SECRET);
    secrets
});

pub fn run_target(input: &[u8]) -> bool {
    assert!(!decode_text(input).contains("\r\n"));
    let Ok(change) = parse_diff(input) else { return false };
    assert_utf16_parses_equally(input, &change);
    assert_text_masked("", &change.description);
    let mut paths = HashSet::new();
    for file in &change.files {
        assert!(!file.path.is_empty() && paths.insert(&file.path), "one entry a path");
        assert_line_numbers_ordered(file);
        assert_line_mapping(file);
        assert_diff_masked(file);
    }
    true
}

fn assert_utf16_parses_equally(input: &[u8], change: &Change) {
    let Ok(text) = str::from_utf8(input) else { return };
    if text.contains('\n') && !text.contains(['\0', '\u{feff}']) {
        let marked = format!("\u{feff}{text}");
        let saved: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(parse_diff(&saved).ok().as_ref(), Some(change));
    }
}

fn assert_line_numbers_ordered(file: &FileDiff) {
    for line in file.lines() {
        assert_eq!(line.old.is_none(), line.kind == LineKind::Added);
        assert_eq!(line.new.is_none(), line.kind == LineKind::Removed);
        assert!(!line.text.contains('\n'));
    }
    for side in [Side::Old, Side::New] {
        let numbers = file.lines().filter_map(|line| line.get_number(side));
        assert!([0].into_iter().chain(numbers).is_sorted_by(|one, next| one < next));
    }
}

fn assert_line_mapping(file: &FileDiff) {
    for (index, hunk) in file.hunks.iter().enumerate() {
        for line in &hunk.lines {
            for side in [Side::Old, Side::New] {
                let Some(number) = line.get_number(side) else { continue };
                assert_eq!(file.find_line(side, number), Some(line));
                assert_eq!(file.find_hunk_index(side, number), Some(index));
            }
        }
    }
    if matches!(file.status, FileStatus::Added | FileStatus::Deleted) {
        return;
    }
    for line in file.lines() {
        if let Some(old) = line.old {
            assert_eq!(file.map_to_new_line(old), line.new);
            assert!(file.find_nearest_new_line(old).is_some_and(|new| new > 0));
        }
        if let Some(new) = line.new {
            assert_eq!(file.map_to_old_line(new), line.old);
        }
    }
}

fn assert_diff_masked(file: &FileDiff) {
    let side = |side| -> String {
        let lines = file.lines().filter(|line| line.get_number(side).is_some());
        lines.flat_map(|line| [line.text.as_str(), "\n"]).collect()
    };
    // These are the full file contents if the hunks cover the file; otherwise they are ignored.
    let (old, new) = (side(Side::Old), side(Side::New));
    for hit in check_file(&SECRETS, file, Some(&old), Some(&new), Locale::default()) {
        assert!((1..=hit.end_line).contains(&hit.start_line), "{hit:?}");
        assert!(!format!("{hit:?}").contains(KNOWN_SECRET), "{hit:?}");
    }
    let mut masked = file.clone();
    SECRETS.mask_diff(&mut masked, Some(&old), Some(&new));
    assert!(masked.lines().all(|line| !line.text.contains(KNOWN_SECRET)));
    assert!(
        SECRETS.collect_secret_values(file).iter().all(|it| old.contains(it) || new.contains(it))
    );
    assert_text_masked(&file.path, &new);
}

fn assert_text_masked(path: &str, text: &str) {
    let masked = SECRETS.mask(path, text);
    assert!(!masked.contains(KNOWN_SECRET));
    assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
    if masked != text {
        assert_eq!(SECRETS.mask(path, &masked), masked, "one masking finds all");
    }
}
