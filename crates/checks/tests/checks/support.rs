//! Diff builders and dummy secrets. Secrets are generated, so that none is stored in a file.

use firstpass_change::{Content, FileDiff, FileStatus, Hunk, Line, LineKind};
use firstpass_checks::{CheckHit, SecretScanner, check_file};
use firstpass_types::{Locale, Severity};

pub const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
pub const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
pub const HEX: &str = "0123456789abcdef";

pub fn generate_random_string(alphabet: &str, length: usize, seed: u64) -> String {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ length as u64;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        char::from(alphabet.as_bytes()[(state >> 33) as usize % alphabet.len()])
    };
    (0..length).map(|_| next()).collect()
}

pub fn generate_token(prefix: &str, length: usize) -> String {
    format!("{prefix}{}", generate_random_string(BASE62, length, 1))
}

/// The lines of a PEM block: a marker, five full lines, a short one and a marker.
pub fn generate_pem(label: &str, seed: u64) -> Vec<String> {
    let mut lines = vec![format!("-----BEGIN {label}-----")];
    lines.extend((0..5).map(|line| generate_random_string(BASE64, 64, seed.wrapping_add(line))));
    lines.extend([
        generate_random_string(BASE62, 18, seed) + "==",
        format!("-----END {label}-----"),
    ]);
    lines
}

/// One hunk that begins at `start` on both sides; each line begins with ` `, `+` or `-`.
pub fn build_diff<T: AsRef<str>>(
    path: &str,
    start: u32,
    lines: impl IntoIterator<Item = T>,
) -> FileDiff {
    let (mut old, mut new) = (start.., start..);
    let lines = lines.into_iter().map(|line| {
        let (sign, text) = line.as_ref().split_at(1);
        Line {
            kind: match sign {
                "+" => LineKind::Added,
                "-" => LineKind::Removed,
                _ => LineKind::Context,
            },
            old: if sign == "+" { None } else { old.next() },
            new: if sign == "-" { None } else { new.next() },
            text: text.into(),
            ending: Default::default(),
        }
    });
    let hunks = vec![Hunk { old_start: start, new_start: start, lines: lines.collect() }];
    let (status, content) = (FileStatus::Modified, Content::Text);
    FileDiff { status, content, hunks, ..FileDiff::added(path.into()) }
}

pub fn build_added_file(path: &str, text: &str) -> FileDiff {
    let lines = text.lines().map(|line| format!("+{line}"));
    FileDiff { status: FileStatus::Added, ..build_diff(path, 1, lines) }
}

pub fn run_checks(file: &FileDiff, old: Option<&str>) -> Vec<CheckHit> {
    check_file(get_scanner(), file, old, None, Locale::English)
}

pub fn collect_severities(path: &str, text: &str) -> Vec<Severity> {
    run_checks(&build_added_file(path, text), None).iter().map(|hit| hit.severity).collect()
}

pub fn get_scanner() -> &'static SecretScanner {
    static SECRETS: std::sync::LazyLock<SecretScanner> =
        std::sync::LazyLock::new(SecretScanner::with_built_in_rules);
    &SECRETS
}
