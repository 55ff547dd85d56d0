//! Scores files by the likelihood and impact of a defect.

use std::sync::LazyLock;

use firstpass_change::{FileDiff, FileStatus, LineKind};
use regex::bytes::{Regex, RegexBuilder};

use crate::input::classify::kind::{FileKind, is_review_configuration};

fn compile_pattern(pattern: &str) -> Regex {
    RegexBuilder::new(pattern)
        .unicode(false)
        .case_insensitive(true)
        .build()
        .expect("the pattern is a constant")
}

static SENSITIVE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        "auth|login|session|secur|crypt|secret|token|passw|permission|admin|pay|billing|migrat|upload|sql",
    )
});
static SENSITIVE_CODE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"auth|passw|token|crypt|permission|exec|eval|query|unsafe|alloc|free\(|\block|mutex|atomic|thread|transaction",
    )
});
static GUARD: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^\s*(if|unless|assert|raise|throw|require|guard)\b"));

pub fn compute_risk(file: &FileDiff, kind: FileKind) -> u32 {
    let kind_score = match kind {
        _ if is_review_configuration(&file.path) => 200,
        FileKind::Code => 100,
        FileKind::Manifest | FileKind::Submodule => 80,
        FileKind::Configuration | FileKind::NoLines => 50,
        _ => 10,
    };
    let matching = |pattern: &Regex, kind: LineKind| {
        file.lines()
            .filter(|line| line.kind == kind && pattern.is_match(line.text.as_bytes()))
            .take(5)
            .count() as u32
    };
    let size = (file.count_changed_lines() + 1).ilog2().min(9);
    kind_score
        + 4 * size
        + 20 * u32::from(SENSITIVE_PATH.is_match(file.path.as_bytes()))
        + 3 * matching(&SENSITIVE_CODE, LineKind::Added)
        + 3 * matching(&GUARD, LineKind::Removed)
        // Edited code has callers that rely on what it did.
        + 8 * u32::from(file.status != FileStatus::Added)
}
