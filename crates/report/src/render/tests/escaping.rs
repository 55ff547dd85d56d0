use firstpass_types::Locale;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regex::Regex;

use super::build_report_with_text;
use crate::escape;
use crate::render::render_markdown;

#[test]
fn ordinary_text_and_code_read_as_written() {
    let text = "`a[i] < *b` fails when max_len is 0 (see ``x`y``), as in C#.";
    assert_eq!(escape::escape_inline(text), text);
    assert_eq!(
        escape::escape_paragraphs("Use:\n```suggestion\n/a\n```\n\nDone"),
        "Use:\n  ```\n  /a\n  ```\n\nDone"
    );
}

#[test]
fn markup_becomes_text() {
    for (text, expected) in [
        ("<img src=x>", "&lt;img src=x&gt;"),
        ("![a](https://b.test/c)", "!\\[a\\](`https://b.test/c`)"),
        ("ask @ann, or see www.b.test and #12.", "ask `@ann`, or see `www.b.test` and `#12`."),
        ("&#64;ann", "`&#64;ann`"),
        ("[[[a.png]] [[b]]", "`[[`\\[a.png\\]\\] `[[`b\\]\\]"),
        ("`<!-- mark -->`", "&lt;!-- mark --&gt;"),
        (" /merge and/or", "\\/merge and/or"),
        ("1. `open", "1\\. &#96;open"),
        ("a\n# b\u{1b}", "a # b&lt;U+001B&gt;"),
    ] {
        assert_eq!(escape::escape_inline(text), expected);
    }
    assert_eq!(escape::escape_cell("a | `b || c`"), "a &#124; `b \\|\\| c`");
    assert_eq!(escape::format_code_span("`a\nb"), "`` `a<U+000A>b ``");
    assert_eq!(escape::format_code_block("", "```\n/close"), "  ````\n  ```\n  /close\n  ````");
    assert_eq!(escape::truncate_with_ellipsis("密码", 4), "密…");
}

/// The lines outside fenced blocks, without their code spans and escaped characters.
fn list_markup_lines(page: &str) -> Vec<String> {
    let mut fence = None;
    let mut live = Vec::new();
    for line in page.lines().map(str::trim) {
        let is_fence = line.len() >= 3 && line.bytes().all(|byte| byte == b'`');
        match fence {
            Some(length) if is_fence && line.len() >= length => fence = None,
            Some(_) => {}
            None if is_fence => fence = Some(line.len()),
            None => live.push(strip_code_spans(line)),
        }
    }
    assert_eq!(fence, None, "{page}");
    live
}

fn strip_code_spans(line: &str) -> String {
    let (mut live, mut open, mut chars) = (String::new(), 0, line.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '`' => {
                let run = 1 + std::iter::from_fn(|| chars.next_if_eq(&'`')).count();
                open = if open == 0 { run } else { open * usize::from(run != open) };
                live.push('.');
            }
            _ if open > 0 => {}
            '\\' => live.extend(chars.next().map(|_| '.')),
            _ => live.push(c),
        }
    }
    assert_eq!(open, 0, "{line}");
    live
}

fn generate_hostile_text() -> impl Strategy<Value = String> {
    let pieces = "`,``,```,\n,\n\n,\r, ,    ,\t,\\,|,<b>,<!--,-->,[a],(,),!,@ann,@,ann,https://a.test,\
        www.,a.test,/merge,# ,~~~,*,_,&,\u{1b},\u{2028},\u{a0},密";
    let piece = prop::sample::select(pieces.split(',').collect::<Vec<_>>());
    prop::collection::vec(piece, 0..14).prop_map(|pieces| pieces.concat())
}

#[test]
fn untrusted_text_is_never_parsed_as_markup() {
    let ours = Regex::new(r"^(#{2,3} [A-Za-z]|- \[ \] |</?details>$|<summary>.*)").unwrap();
    let alive = Regex::new(r"[<\[\x1b\r]|@\w|://|www\.a|^[/#~]").unwrap();
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(1000)
    };
    proptest!(config, |(text in generate_hostile_text())| {
        let page = render_markdown(&build_report_with_text(&text), Locale::English);
        prop_assert!(!page.contains("\n/") && !page.contains("\n<!--"), "{}", page);
        for line in list_markup_lines(&page) {
            let line = ours.replace(&line, "");
            prop_assert!(!alive.is_match(&line), "{:?} in\n{}", line, page);
        }
        for row in page.lines().filter(|line| line.starts_with('|')) {
            prop_assert_eq!(row.replace("\\\\", "").replace("\\|", "").matches('|').count(), 5);
        }
    });
}
