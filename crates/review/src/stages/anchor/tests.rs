use std::sync::Arc;

use firstpass_settings::Settings;
use firstpass_types::{Category, Severity, Side, Span};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::quote::Haystack;
use super::{anchor_claim, contains_quote};
use crate::fixtures::{build_file_diff, build_input, build_seeded_config};
use crate::input::ReviewInput;
use crate::reply::Claim;

const PATH: &str = "src/pay.py";
const PAY: &str = " def charge(order):
-    check_owner(order)
+    total = add_up(order.items, order.tax)
+    if total > 0:
+        save(order)
     return total
 
 def refund(order):
     save(order)";

fn build_changed_input(hunks: &[&str]) -> Arc<ReviewInput> {
    let hunks = Vec::from_iter(hunks.iter().map(|it| it.lines().map(str::to_owned).collect()));
    build_input(vec![build_file_diff(PATH, &hunks)], &Settings::default())
}

fn build_claim(quote: Option<&str>, lines: Option<Span>) -> Claim {
    Claim {
        path: PATH.to_owned(),
        lines,
        quote: quote.map(str::to_owned),
        severity: Severity::Warning,
        category: Category::Logic,
        title: "It fails".to_owned(),
        explanation: String::new(),
        fix: String::new(),
        suggestion: None,
        see: Vec::new(),
    }
}

fn locate_claim(input: &ReviewInput, claim: Claim) -> Option<(Side, u32, u32)> {
    let finding = anchor_claim(input, claim).ok()?.finding;
    Some((finding.side, finding.start_line, finding.end_line))
}

#[test]
fn the_quote_decides_and_the_number_breaks_ties() {
    let input = build_changed_input(&[PAY]);
    let cases = [
        ("if total > 0:", Some(8), Some((Side::New, 3, 3))),
        ("save(order)", None, Some((Side::New, 4, 4))),
        ("save(order)", Some(8), Some((Side::New, 8, 8))),
        ("check_owner(order)", Some(2), Some((Side::Old, 2, 2))),
        ("-    check_owner(order)\n+    total = add_up(", None, Some((Side::New, 2, 2))),
        ("total = add_up(...)", None, Some((Side::New, 2, 2))),
        ("def charge(order):\n    # ...\n    return total", None, Some((Side::New, 1, 5))),
        ("total = add_up([MASKED_SECRET], order.tax)", None, Some((Side::New, 2, 2))),
        ("order.tax ... total = add_up", None, None),
        ("total = add_up(... order.discount)", Some(2), None),
        ("t ... o ... t ... a ... l ... r", Some(2), None),
        ("tax", Some(2), None),
        ("...", Some(2), None),
    ];
    for (quote, line, expected) in cases {
        assert_eq!(
            locate_claim(&input, build_claim(Some(quote), line.map(Span::from_line))),
            expected,
            "{quote}"
        );
    }
}

#[test]
fn nothing_is_matched_or_claimed_across_the_gap_between_hunks() {
    let input = build_changed_input(&["+first = 1\n+second = 2", "+third = 3"]);
    assert_eq!(locate_claim(&input, build_claim(Some("second = 2\nthird = 3"), None)), None);
    assert_eq!(locate_claim(&input, build_claim(None, Some(Span::from_line(5)))), None);
    assert_eq!(
        locate_claim(&input, build_claim(None, Some(Span::new(2, 13)))),
        Some((Side::New, 2, 2))
    );
}

#[test]
fn a_path_may_be_written_loosely() {
    let input = build_changed_input(&[PAY]);
    let found = |path: &str| {
        locate_claim(
            &input,
            Claim { path: path.to_owned(), ..build_claim(Some("return total"), None) },
        )
    };
    for path in ["b/src/pay.py", "./src/pay.py", "src\\pay.py", "`src/pay.py:4-5`", "pay.py"] {
        assert_eq!(found(path), Some((Side::New, 5, 5)), "{path}");
    }
    for path in ["ay.py", "../src/pay.py", "other/pay.py", ""] {
        assert_eq!(found(path), None, "{path}");
    }
}

#[test]
fn evidence_may_be_short_or_scattered_but_not_invented() {
    let input = build_changed_input(&[PAY]);
    for quote in
        ["tax", "def charge(order):\n    return total", "check_owner(order)\nif total > 0:"]
    {
        assert!(contains_quote(&input, PATH, quote), "{quote}");
    }
    for quote in ["vat", "def charge(order):\n    assert order", "+    check_owner(order)"] {
        assert!(!contains_quote(&input, PATH, quote), "{quote}");
    }
}

/// Each line that is not blank is unique, and none holds a `z`.
fn generate_code() -> impl Strategy<Value = Vec<String>> {
    let line = prop::option::weighted(0.8, ("[ \t]{0,4}", "[a-y0-9 é漢(){}=+;\"-]{0,20}"));
    vec(line, 1..30).prop_map(|lines| {
        let unique = |(index, line): (usize, Option<(String, String)>)| {
            line.map(|(margin, rest)| format!("{margin}LINE{index}_{rest}")).unwrap_or_default()
        };
        lines.into_iter().enumerate().map(unique).chain(["END_OF_CODE".to_owned()]).collect()
    })
}

fn number_lines(code: &[String]) -> Vec<(u32, &str)> {
    (1..).zip(code.iter().map(String::as_str)).collect()
}

const MANGLINGS: [fn(u32, &str) -> String; 7] = [
    |_, line| format!("{line}\n"),
    |_, line| format!("{}\r\n\r\n", line.trim()),
    |_, line| format!("{} ", line.replace(' ', "")),
    |_, line| line.replace(['\t', ' '], "\u{a0} ").replace('(', "(\n  ") + "\n",
    |_, line| format!("+{line}\n"),
    |number, line| format!("{number} +{line}\n"),
    |number, line| format!("  {number}: {line}\n"),
];

proptest! {
    #![proptest_config(build_seeded_config(256))]

    #[test]
    fn a_real_quote_lands_on_its_lines_whatever_its_layout(
        code in generate_code(),
        (one, other) in any::<(Index, Index)>(),
        mangle in select(&MANGLINGS[..]),
        fenced in any::<bool>(),
    ) {
        let lines = number_lines(&code);
        let filled = Vec::from_iter(lines.iter().filter(|(_, line)| !line.is_empty()));
        let (one, other) = (one.index(filled.len()), other.index(filled.len()));
        let quoted = &filled[one.min(other)..=one.max(other)];
        let quote: String = quoted.iter().map(|(number, line)| mangle(*number, line)).collect();
        let quote = if fenced { format!("```python\n{quote}\n```") } else { quote };
        let found = Haystack::new(&lines).find_quote(&quote, '+');
        let span = Span::new(quoted[0].0, quoted[quoted.len() - 1].0);
        prop_assert_eq!(Vec::from_iter(found.iter().map(|it| (it.span, it.whole_lines))), [(span, true)]);
    }

    #[test]
    fn a_quote_with_one_invented_letter_never_anchors(
        code in generate_code(),
        at in any::<Index>(),
        invented in select(&["z", " ... z", "z ... ", "\nz\n"][..]),
    ) {
        let mut quote = code.join("\n");
        quote.insert_str(quote.floor_char_boundary(at.index(quote.len())), invented);
        prop_assert_eq!(Haystack::new(&number_lines(&code)).find_quote(&quote, '+'), []);
    }
}

#[test]
fn any_numbers_give_lines_that_exist_or_no_finding() {
    let subjects =
        [build_changed_input(&[PAY]), build_changed_input(&[PAY, "-gone()", "+save(order)"])];
    let number = || prop_oneof![0..40u32, any::<u32>(), Just(u32::MAX)];
    let quote = prop::option::of("(save\\(order\\)|gone\\(\\)|total|[ .…`+\n0-9é-]{0,12})");
    proptest!(build_seeded_config(256), |(first in number(), last in number(), quote in quote, text in "[ \t\nxé(]{0,12}")| {
        for input in &subjects {
            let claim = build_claim(quote.as_deref(), Some(Span::new(first, last)));
            let Ok(candidate) = anchor_claim(input, Claim { suggestion: Some(text.clone()), ..claim }) else {
                continue;
            };
            let shows = |line| input.change.files[0].find_line(candidate.finding.side, line).is_some();
            prop_assert!(shows(candidate.span().first) && shows(candidate.span().last));
        }
    });
}
