//! A replacement is offered only if it applies unmodified. The finding is kept either way.

use firstpass_testkit::model::FakeResponse;
use serde_json::{Value, json};

use crate::world::*;

const FIXED: &str = "    mean = total / len(items) if items else 0";

#[track_caller]
fn get_offered_replacement(fixture: Fixture) -> Value {
    let report = fixture.get_report();
    let findings = report["findings"].as_array().unwrap();
    findings.iter().find(|finding| finding["title"] == TITLE).unwrap()["suggestion"].clone()
}

fn get_cart_replacement(fields: Value) -> Value {
    get_offered_replacement(Fixture::with_claims(create_cart_repo(), vec![build_claim(fields)]))
}

#[test]
fn a_replacement_takes_the_files_indentation() {
    for given in
        [FIXED.to_owned(), FIXED.trim().to_owned(), format!("```py\n\t{}\n```", FIXED.trim())]
    {
        assert_eq!(get_cart_replacement(json!({"suggestion": given})), FIXED, "{given}");
    }
    assert_eq!(
        get_cart_replacement(
            json!({"suggestion": "if not items:\n    return 0, 0\nmean = total / len(items)"})
        ),
        "    if not items:\n        return 0, 0\n    mean = total / len(items)"
    );
}

#[test]
fn spaces_become_tabs_in_a_file_of_tabs() {
    let code = "package cart\nfunc Mean(sum, n int) int {\n\treturn sum / n\n}\n";
    let given = "    if n == 0 {\n        return 0\n    }\n    return sum / n";
    let fields = json!({"path": "cart.go", "quote": "return sum / n", "suggestion": given});
    let fixture =
        Fixture::with_claims(create_change(&[], &[("cart.go", code)]), vec![build_claim(fields)]);
    assert_eq!(
        get_offered_replacement(fixture),
        "\tif n == 0 {\n\t\treturn 0\n\t}\n\treturn sum / n"
    );
}

#[test]
fn a_harmful_or_no_op_replacement_is_dropped() {
    let cases = [
        json!({"suggestion": "    mean = total / max(len(items), 1"}),
        json!({"suggestion": "Check whether the list is empty first."}),
        json!({"suggestion": "N/A"}),
        json!({"suggestion": "None"}),
        json!({"suggestion": format!("    {FIXED}")}),
        json!({"suggestion": DIVISION.trim()}),
        json!({"suggestion": "    mean = fetch('[MASKED_SECRET]')"}),
        json!({"suggestion": format!("{FIXED}\n    return total, mean")}),
        json!({"suggestion": "max(len(items), 1)", "quote": "len(items)"}),
        json!({"suggestion": FIXED, "start_line": 2, "end_line": 4}),
    ];
    for fields in cases {
        assert_eq!(get_cart_replacement(fields.clone()), Value::Null, "{fields}");
    }
}

#[test]
fn a_replacement_from_repaired_json_is_dropped() {
    let fixture = Fixture::new(create_cart_repo(), |seen| match seen.role.as_str() {
        "reviewer" => FakeResponse::from_text(format!(
            "{{\"findings\": [{},]}}",
            build_claim(json!({"suggestion": FIXED}))
        )),
        _ => answer_request(seen, &[]),
    });
    assert_eq!(get_offered_replacement(fixture), Value::Null);
}

#[test]
fn the_verifier_may_reject_the_replacement_alone() {
    let verdicts = json!([{"id": 1, "verdict": "confirmed", "suggestion_ok": false}]);
    let fixture = Fixture::with_verdicts(
        create_cart_repo(),
        vec![build_claim(json!({"suggestion": FIXED}))],
        verdicts,
    );
    fixture.get_report();
    assert_contains(&fixture.list_requests("verifier")[0].user, FIXED);
    assert_eq!(get_offered_replacement(fixture), Value::Null);
}

/// Reviews a new file of these bytes, on whose `quote` the model suggests `replacement`.
fn create_suggestion_fixture(
    path: &str,
    bytes: impl AsRef<[u8]>,
    quote: &str,
    replacement: &str,
) -> Fixture {
    let repo = create_change(&[], &[]);
    repo.write_file(path, bytes);
    let fields = json!({
        "path": path, "quote": quote, "suggestion": replacement, "start_line": null, "end_line": null,
    });
    Fixture::with_claims(repo, vec![build_claim(fields)])
}

/// The replacement in SARIF and in rdjsonl.
fn get_fixes(fixture: &Fixture, arguments: &[&str]) -> [Value; 2] {
    let render =
        |format| fixture.run_review(&[&["--format", format], arguments].concat()).parse_json();
    let sarif = "/runs/0/results/0/fixes/0/artifactChanges/0/replacements/0/insertedContent/text";
    [("sarif", sarif), ("rdjsonl", "/suggestions/0/text")]
        .map(|(format, pointer)| render(format).pointer(pointer).cloned().unwrap_or_default())
}

#[test]
fn a_replacement_never_changes_bytes_that_were_not_decoded_exactly() {
    let (quote, fixed) = ("mean = total / n", "mean = total / max(n, 1)");
    let utf16: Vec<u8> =
        format!("\u{feff}n = 0\n{quote}\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1_elsewhere = b"# caf\xe9\nmean = total / n\n";
    let cases: [(&[u8], &str, &str); 7] = [
        (
            b"mean = total / n # caf\xe9\n",
            "mean = total / n # caf\u{fffd}",
            "mean = 0 # caf\u{fffd}",
        ),
        (b"mean = total / n # caf\xe9\n", "mean = total / n # caf\u{fffd}", "mean = 0 # café"),
        // GBK, whose second line happens to be valid UTF-8 too.
        (b"# \xd6\xd0\nmean = total / n # \xc4\xa3\n", "mean = total / n # ģ", "mean = 0 # ģ"),
        (latin1_elsewhere, quote, "mean = 0 # 空"),
        (&utf16, quote, fixed),
        (b"\xef\xbb\xbfmean = total / n\n", quote, fixed),
        (b"n = 0\r\nmean = total / n\n", "n = 0\nmean = total / n", "n = 1\nmean = total / n"),
    ];
    for (bytes, quote, replacement) in cases {
        let fixture = create_suggestion_fixture("mean.py", bytes, quote, replacement);
        assert_eq!(get_offered_replacement(fixture), Value::Null, "{}", bytes.escape_ascii());
    }
    for bytes in [&latin1_elsewhere[..], b"\xef\xbb\xbfn = 0\nmean = total / n"] {
        assert_eq!(
            get_fixes(&create_suggestion_fixture("mean.py", bytes, quote, fixed), &[]),
            [fixed; 2]
        );
    }
    let unicode = "mean = 0 # 空";
    assert_eq!(
        get_offered_replacement(create_suggestion_fixture(
            "mean.py",
            format!("{quote}\n"),
            quote,
            unicode
        )),
        unicode
    );
}

#[test]
fn a_fix_keeps_crlf_and_is_not_left_to_a_forge() {
    let fixture = create_suggestion_fixture(
        "mean.py",
        "a = 0\r\nb = 1 / a\r\n",
        "b = 1 / a",
        "assert a\nb = 1 / a",
    );
    assert_eq!(get_fixes(&fixture, &[]), [json!("assert a\r\nb = 1 / a"), Value::Null]);
    assert_eq!(get_offered_replacement(fixture), "assert a\nb = 1 / a");
}

#[test]
fn a_review_of_a_bare_diff_shows_the_replacement_but_offers_no_fix() {
    let fixture =
        Fixture::with_claims(create_cart_repo(), vec![build_claim(json!({"suggestion": FIXED}))]);
    assert_eq!(get_fixes(&fixture, &[]), [FIXED; 2]);
    let diff = fixture.repo.run_git(&["diff", "trunk"]) + "\n";
    let render = |format| {
        fixture.user.run_with_input(
            fixture.user.home(),
            &["review", "-", "--format", format],
            diff.clone(),
        )
    };
    assert_eq!(render("json").parse_json()["findings"][0]["suggestion"], FIXED);
    assert_not_contains(render("sarif").stdout, "\"fixes\"");
    assert_not_contains(render("rdjsonl").stdout, "\"suggestions\"");
}

/// Lua has no grammar here, so no syntax error hides a missing guard.
const SCRIPT: &str = "function pay(order)\n  lock()\n\n  charge(order)\n  total = sum(order)\n  \
    log()\n  unlock()\nend\n";

#[test]
fn a_replacement_that_repeats_lines_around_its_range_is_dropped() {
    let suggest = |text| {
        get_offered_replacement(create_suggestion_fixture(
            "pay.lua",
            SCRIPT,
            "total = sum(order)",
            text,
        ))
    };
    for replacement in [
        "  lock()\n\n  charge(order)\n  total = 0",
        "lock()\ncharge(order, true)\ntotal = 0",
        "  -- Charge first.\n  charge(order)\n  total = 0",
        "  total = 0\n  log()",
        "  total = 0\n  log()\n  unlock()",
        "  total = 0\n  log(total)\n  unlock()",
    ] {
        assert_eq!(suggest(replacement), Value::Null, "{replacement}");
    }
    let guarded = "  if order then\n    total = sum(order)\n  end";
    assert_eq!(suggest(guarded), guarded);
}

#[test]
fn a_replacement_with_a_prefix_an_elision_or_an_invisible_character_is_dropped() {
    for replacement in [
        "5 +  total = 0",
        "5: total = 0",
        "+  total = 0",
        "-  total = sum(order)\n+  total = 0",
        "> total = 0",
        "`total = 0`",
        "```lua\n  total = 0",
        "  total = 0\n  -- ... rest unchanged",
        "  total = 0\n  -- existing code",
        "  total = 0 -- 其余不变",
        "  total = 0\n  ...",
        "  total = sum(...)",
        "  total = sum(order) + fee…",
        "  total\u{200b} = 0",
        "  total =\u{a0}0",
        "  total = 0 -- \u{202e}",
    ] {
        let fixture =
            create_suggestion_fixture("pay.lua", SCRIPT, "total = sum(order)", replacement);
        assert_eq!(get_offered_replacement(fixture), Value::Null, "{replacement}");
    }
    let with_joiner = "name = 'a\u{200c}b' + 1\n";
    assert_eq!(
        get_offered_replacement(create_suggestion_fixture(
            "a.lua",
            with_joiner,
            with_joiner,
            "name = 'ab' .. 1"
        )),
        Value::Null
    );
    let list = "- retries: 0\n- timeout: 5\n";
    assert_eq!(
        get_offered_replacement(create_suggestion_fixture(
            "a.yaml",
            list,
            "- retries: 0",
            "- retries: 3"
        )),
        "- retries: 3"
    );
}

#[test]
fn lost_indentation_is_restored_or_the_replacement_is_dropped() {
    let yaml = "server:\n  tls:\n    verify: false\n  port: 80\n";
    let suggest = |text| {
        get_offered_replacement(create_suggestion_fixture(
            "a.yaml",
            yaml,
            "verify: false\n  port: 80",
            text,
        ))
    };
    assert_eq!(suggest("verify: true\nport: 443"), Value::Null);
    assert_eq!(suggest("verify: true\n  port: 443"), "    verify: true\n  port: 443");
}

#[test]
fn an_unquoted_replacement_of_a_line_that_the_prompt_cut_is_dropped() {
    let long_line = format!("NAMES = '{}'", "name ".repeat(100));
    let (before, after) = (format!("{long_line}\n"), format!("{long_line}\nCOUNT = 1\n"));
    let fields = json!({
        "path": "a.py", "start_line": 1, "end_line": 1, "quote": null, "suggestion": "NAMES = 'name'",
    });
    let repo = create_change(&[("a.py", &before)], &[("a.py", &after)]);
    assert_eq!(
        get_offered_replacement(Fixture::with_claims(repo, vec![build_claim(fields)])),
        Value::Null
    );
}

#[test]
fn advice_or_an_edit_of_the_next_call_is_not_offered() {
    let cases = [
        ("job.sh", "cd build\nrm -r $DIR\n", "rm -r $DIR", "Quote the variable and check it"),
        ("job.py", "n = x + 1\nsend(n)\n", "n = x + 1", "n = x + 2\nsend(n, retry=True)"),
    ];
    for (path, code, quote, suggestion) in cases {
        let fields = json!({"path": path, "quote": quote, "suggestion": suggestion});
        let fixture =
            Fixture::with_claims(create_change(&[], &[(path, code)]), vec![build_claim(fields)]);
        assert_eq!(get_offered_replacement(fixture), Value::Null, "{path}");
    }
}
