use firstpass_types::Locale;

use super::{build_clean_report, derive_report, load_sample_report};
use crate::render::render_markdown;
use crate::wording::Label;
use crate::{Coverage, FileReport};

#[test]
fn markdown_opens_with_the_verdict_and_ends_with_the_gaps() {
    insta::assert_snapshot!(render_markdown(&load_sample_report(), Locale::English));
}

#[test]
fn only_a_complete_review_by_a_model_is_lgtm() {
    let page = render_markdown(&build_clean_report(), Locale::English);
    assert!(page.starts_with("## firstpass: LGTM") && page.contains("- `uv.lock` (built-in"));
    for (report, expected) in [
        (derive_report(build_clean_report(), |parts| parts.complete = false), "Review incomplete"),
        (
            derive_report(build_clean_report(), |parts| parts.has_unlisted_findings = true),
            "Comments",
        ),
        (
            derive_report(build_clean_report(), |parts| parts.model = None),
            "No model read this change",
        ),
        (derive_report(build_clean_report(), |parts| parts.files = vec![]), "Nothing to review"),
    ] {
        let page = render_markdown(&report, Locale::English);
        assert!(page.contains(expected) && !page.contains("LGTM"), "{page}");
    }
}

#[test]
fn the_lack_of_a_model_is_said_once() {
    let summary = Label::NoModel.get_text(Locale::English);
    let report = derive_report(build_clean_report(), |parts| parts.model = None)
        .with_summary(summary.into());
    assert_eq!(render_markdown(&report, Locale::English).matches(summary).count(), 1);
}

#[test]
fn unread_files_are_bounded_and_a_failure_is_never_crowded_out() {
    let file = |n: usize, status| FileReport {
        path: format!("f{n}.c"),
        status,
        reason: Some(format!("{n} lines")),
    };
    let report = derive_report(build_clean_report(), |parts| {
        parts.files.extend((0..20_000).map(|n| file(n, Coverage::Skipped)));
        parts.files.push(file(20_000, Coverage::Failed));
    });
    let page = render_markdown(&report, Locale::English);
    assert!(page.contains("\n\n- `f20000.c` (failed: 20000 lines)\n"), "{page}");
    assert!(page.contains("and 19,972 more (skipped: other reasons)") && page.len() < 3000);
}

#[test]
fn no_fixed_wording_stays_english() {
    let report = derive_report(super::build_report_with_text("-"), |parts| parts.model = None);
    for locale in [Locale::Chinese, Locale::Korean] {
        let page = render_markdown(&report, locale);
        let words = page.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1);
        let kept = ["firstpass", "details", "summary", "token"];
        assert_eq!(words.filter(|word| !kept.contains(word)).collect::<Vec<_>>(), [""; 0]);
    }
}
