use std::time::Duration;

use anstream::adapter::strip_str;
use firstpass_report::{Code, Coverage, FileReport, Report, ReportParts};
use firstpass_types::Locale;

use super::wrap::{measure_width, wrap_text};
use super::{RenderOptions, plain, render_report};

fn load_sample_report() -> Report {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/report/src/render/sample.json");
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// Builds a report from the edited parts of `report`, with the same summary.
fn derive_report(report: Report, edit: impl FnOnce(&mut ReportParts)) -> Report {
    let summary = report.summary.clone();
    let mut parts = report.into_parts();
    edit(&mut parts);
    Report::new(parts, Locale::English).with_summary(summary)
}

fn create_clean_report() -> Report {
    derive_report(load_sample_report(), |parts| {
        parts.complete = true;
        parts.findings.clear();
        parts.unconfirmed.clear();
        parts.unreadable_replies.clear();
        parts.failures.clear();
        parts.files.pop();
    })
}

fn render_plain(it: &Report, locale: Locale, verbose: bool) -> String {
    strip_str(&render_report(
        it,
        Duration::from_millis(4200),
        RenderOptions { locale, verbose, columns: None },
    ))
    .to_string()
}

fn render_at_width(it: &Report, columns: usize) -> String {
    let view = RenderOptions { locale: Locale::English, verbose: false, columns: Some(columns) };
    strip_str(&render_report(it, Duration::ZERO, view)).to_string()
}

fn render_last_line(it: &Report) -> String {
    render_plain(it, Locale::English, false).lines().last().unwrap().to_owned()
}

#[test]
fn a_report_reads_like_a_compiler() {
    insta::assert_snapshot!(render_plain(&load_sample_report(), Locale::English, false));
}

#[test]
fn verbose_lists_what_was_withheld_and_why() {
    let text = render_plain(&load_sample_report(), Locale::English, true);
    assert!(text.contains("shop/orders.py:13 `rows` may be None\n    refuted: `run` always"));
    assert!(text.contains("verifier: No caller cleans the value."));
}

#[test]
fn only_a_complete_review_by_a_model_is_lgtm() {
    assert!(render_last_line(&create_clean_report()).starts_with("LGTM · 2 of 3 files reviewed"));
    assert!(render_plain(&create_clean_report(), Locale::English, false).contains("uv.lock"));
    assert!(
        render_last_line(&derive_report(create_clean_report(), |parts| parts.complete = false))
            .starts_with("Review incomplete")
    );
    assert!(
        render_last_line(&derive_report(create_clean_report(), |parts| parts.files = vec![]))
            .starts_with("Nothing to review")
    );
    let unread = render_plain(
        &derive_report(create_clean_report(), |parts| parts.model = None),
        Locale::English,
        false,
    );
    assert!(unread.contains("No model read this change") && !unread.contains("LGTM"));
}

#[test]
fn thousands_of_unread_files_take_a_few_lines() {
    let it = derive_report(create_clean_report(), |parts| {
        parts.files.extend((0..20_000).map(|n| FileReport {
            path: format!("vendor/{n}.c"),
            status: Coverage::Skipped,
            reason: Some("vendored".into()),
        }));
    });
    let text = render_plain(&it, Locale::English, false);
    assert!(text.contains("19,990") && text.lines().count() < 25, "{text}");
}

#[test]
fn no_text_can_control_the_terminal() {
    let json = serde_json::to_string(&load_sample_report()).unwrap();
    // Each of these words occurs in a different field.
    let mut hostile = json;
    for word in ["orders", "cart", "name", "reply", "rates", "merging", "rows", "cursor", "fine"] {
        let tail = r"\u001b]0;x\u0007\r\u009b2J\u202e";
        for before in [' ', '/', '`'] {
            hostile = hostile.replace(&format!("{before}{word}"), &format!("{before}{word}{tail}"));
        }
    }
    let view = RenderOptions { locale: Locale::English, verbose: true, columns: None };
    let text = render_report(&serde_json::from_str(&hostile).unwrap(), Duration::ZERO, view);
    assert!(text.contains("<U+001B>]0;x<U+0007><U+000D><U+009B>2J<U+202E>"));
    assert!(!text.contains("\u{1b}]") && !text.contains(['\u{7}', '\r', '\u{9b}', '\u{202e}']));
    assert_eq!(plain("a\tb\r\n\u{1b}[2J"), "a\tb\n<U+001B>[2J");
}

#[test]
fn any_code_and_lines_can_be_drawn() {
    let long = "长\t".repeat(300);
    let indented = format!("{}x", " ".repeat(200));
    let texts = ["", " ", "\u{301}", "é\r", "a\nb", &long, &indented];
    let line_ranges =
        [(0, 0, 0), (1, 1, 1), (1, 2, 40), (5, 1, 2), (1, 3, 2), (u32::MAX, u32::MAX, 0)];
    for (text, count) in texts.into_iter().flat_map(|text| [0, 1, 3, 30].map(|n| (text, n))) {
        for (first_line, start_line, end_line) in line_ranges {
            let it = derive_report(load_sample_report(), |parts| {
                let finding = &mut parts.findings[0];
                finding.code = Code { first_line, lines: vec![text.into(); count] };
                (finding.start_line, finding.end_line) = (start_line, end_line);
                finding.suggestion = Some(if count == 3 { "" } else { "新\n\tx" }.into());
            });
            assert!(render_plain(&it, Locale::Korean, false).contains("SQL injection"));
            assert!(render_at_width(&it, 1).contains("SQL injection"));
        }
    }
}

#[test]
fn wrapping_counts_columns_and_loses_nothing() {
    assert_eq!(wrap_text("one two three\n\n  x", 8), "one two\nthree\n\n  x");
    assert_eq!(wrap_text("see a/very/long/path.rs now", 8), "see\na/very/long/path.rs\nnow");
    assert_eq!(wrap_text("so `a OR b` is", 8), "so\n`a OR b`\nis");
    assert_eq!(wrap_text("빈 장바구니는 나눗셈", 14), "빈 장바구니는\n나눗셈");
    let chinese = "空购物车会导致除以零，请保留提前返回。".repeat(5);
    let wrapped = wrap_text(&chinese, 20);
    assert_eq!(wrapped.replace('\n', ""), chinese);
    assert!(
        wrapped.lines().all(|line| measure_width(line) <= 20 && !line.starts_with(['，', '。']))
    );
}

#[test]
fn prose_follows_the_terminals_width() {
    let it = derive_report(load_sample_report(), |parts| {
        parts.findings[0].explanation = "lorem ".repeat(60);
        parts.notes = vec!["lorem ".repeat(60)];
    });
    for (columns, expected) in [(50, 45..=50), (200, 95..=100)] {
        let text = render_at_width(&it, columns);
        let widest =
            text.lines().filter(|line| line.contains("lorem")).map(measure_width).max().unwrap();
        assert!(expected.contains(&widest), "{text}");
    }
}
