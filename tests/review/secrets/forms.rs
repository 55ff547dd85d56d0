//! The ways that projects write secrets, and look-alikes, through the real binary.
//!
//! In the `.txt` files, `=== PATH` starts a file and `«KIND»` stands for a generated value. A file
//! must get a finding unless it has only a `«word»`, or its header ends with `(masked only)`.

use std::collections::BTreeSet;

use firstpass_testkit::model::FakeResponse;
use serde_json::json;

use crate::world::*;

const SAMPLE_SETS: &[&str] = &[
    include_str!("development.txt"),
    include_str!("holdout_1.txt"),
    include_str!("holdout_2.txt"),
    include_str!("holdout_3.txt"),
];
const UPPERCASE: &str = "ABCDEFGHJKLMNPQRSTUVWXYZ";
const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

struct SecretSample {
    path: String,
    text: String,
    values: Vec<String>,
    expects_finding: bool,
}

fn generate_text(alphabet: &str, length: usize, seed: usize) -> String {
    let mut state = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut next_char = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        char::from(alphabet.as_bytes()[(state >> 33) as usize % alphabet.len()])
    };
    (0..length).map(|_| next_char()).collect()
}

fn generate_value(kind: &str, seed: usize) -> String {
    let syllable =
        |index| generate_text("bdfglmnrv", 1, seed * 7 + index) + ["a", "o", "i", "u"][index];
    let word: String = (0..4).map(syllable).collect();
    match kind {
        "word" => word,
        "password" if seed.is_multiple_of(3) => format!("K{word}{}!", 10 + seed % 89),
        "password" => format!("q7{}Z", generate_text(BASE62, 11, seed)),
        "weak" => format!("W{word}{}", 1990 + seed % 35),
        "strong" => {
            let symbol = generate_text("!#%^", 1, seed);
            let [head, tail] = [seed, seed + 1].map(|seed| generate_text(BASE62, 5, seed));
            format!("k{head}{symbol}4R{tail}")
        }
        "token" => format!("x4{}", generate_text(BASE62, 30, seed)),
        "hex" => generate_text("0123456789abcdef", 32, seed),
        // Each group encodes three printable bytes.
        "base64" => (generate_text("01234567", 6, seed).bytes())
            .map(|digit| {
                ["cTda", "eDlL", "TTRw", "ajJW", "UjZ0", "dzNI", "Qjhu", "ZjVZ"]
                    [usize::from(digit - b'0')]
            })
            .collect(),
        "aws-id" => format!("AKIA{}", generate_text(UPPERCASE, 16, seed)),
        "aws-secret" => {
            format!("{}/7{}", generate_text(BASE62, 20, seed), generate_text(BASE62, 18, seed + 1))
        }
        other => panic!("unknown value kind {other:?}"),
    }
}

fn parse_samples(sets: &[&str]) -> Vec<SecretSample> {
    let parse_form = |(index, block): (usize, &str)| {
        let (header, template) = block.split_once('\n').unwrap();
        let path = header.trim_end_matches(" (masked only)");
        let mut form = SecretSample {
            path: format!("f{index}/{path}"),
            text: String::new(),
            values: Vec::new(),
            expects_finding: false,
        };
        for (number, piece) in template.split(['«', '»']).enumerate() {
            if number % 2 == 0 {
                form.text += piece;
                continue;
            }
            let value = generate_value(piece, index * 16 + number);
            form.text += &value;
            form.values.push(value);
            form.expects_finding |= piece != "word" && path == header;
        }
        form.text = format!("{}\n", form.text.trim_end());
        form
    };
    let blocks = sets.iter().flat_map(|set| set.strip_prefix("=== ").unwrap().split("\n=== "));
    blocks.enumerate().map(parse_form).collect()
}

fn list_files(forms: &[SecretSample]) -> Vec<(&str, &str)> {
    forms.iter().map(|form| (form.path.as_str(), form.text.as_str())).collect()
}

/// The paths of the forms of which `sent` contains the start or the end of a value.
fn list_leaks<'a>(forms: &'a [SecretSample], sent: &str) -> Vec<&'a str> {
    let is_sent =
        |value: &String| sent.contains(&value[..8]) || sent.contains(&value[value.len() - 8..]);
    forms.iter().filter(|form| form.values.iter().any(is_sent)).map(|form| &*form.path).collect()
}

#[test]
fn added_secrets_are_masked_and_reported() {
    let forms = parse_samples(SAMPLE_SETS);
    let fixture = Fixture::without_findings(create_change(&[], &list_files(&forms)));
    let report = fixture.get_report();
    let reported = BTreeSet::from_iter(collect_field(&report["findings"], "path"));
    let unreported = forms.iter().filter(|it| it.expects_finding && !reported.contains(&it.path));
    let unreported: Vec<&str> = unreported.map(|form| &*form.path).collect();
    assert_contains(fixture.get_sent_text(), "requirepass [MASKED_SECRET]");
    assert_eq!((list_leaks(&forms, &fixture.get_sent_text()), unreported), (vec![], vec![]));
    assert_eq!(list_leaks(&forms, &report.to_string()), NONE);
}

#[test]
fn removed_secrets_are_masked_in_a_diff_without_a_repository() {
    let forms = parse_samples(SAMPLE_SETS);
    let fixture = Fixture::without_findings(create_change(&[], &[]));
    let mut diff = String::new();
    for SecretSample { path, text, .. } in &forms {
        let line_count = text.lines().count();
        diff += &format!("--- a/{path}\n+++ b/{path}\n@@ -1,{line_count} +1 @@\n");
        diff.extend(text.lines().flat_map(|line| ["-", line, "\n"]).chain(["+removed\n"]));
    }
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("change.diff"), diff).unwrap();
    let outcome = fixture.user.run_command(directory.path(), &["review", "--diff", "change.diff"]);
    assert_contains(fixture.get_sent_text(), "requirepass [MASKED_SECRET]");
    assert_eq!(list_leaks(&forms, &(fixture.get_sent_text() + &outcome.stdout)), NONE);
}

#[test]
fn unchanged_secrets_are_masked_in_tool_results() {
    let forms = parse_samples(SAMPLE_SETS);
    let mut leaks = Vec::new();
    for batch in forms.chunks(24) {
        let calls: Vec<_> =
            (batch.iter()).map(|form| ("read_file", json!({"path": form.path}))).collect();
        let repo = create_change(&list_files(batch), &[("cart.py", CART)]);
        let fixture = Fixture::new(repo, move |seen| match calls.chunks(8).nth(seen.turn) {
            Some(calls) => FakeResponse::from_tool_calls(calls),
            None => answer_request(seen, &[]),
        });
        let fixture = fixture.with_config("[review]\neffort = \"deep\"");
        fixture.get_report();
        let last_request = fixture.list_requests("reviewer").pop().unwrap().prompt;
        let unread = batch.iter().filter(|form| !last_request.contains(&form.path));
        assert_eq!(Vec::from_iter(unread.map(|form| &form.path)), NONE);
        leaks.extend(list_leaks(batch, &fixture.get_sent_text()));
    }
    assert_eq!(leaks, NONE);
}

#[test]
fn look_alikes_stay_readable_and_unreported() {
    let forms = parse_samples(&[include_str!("readable.txt")]);
    let fixture = Fixture::without_findings(create_change(&[], &list_files(&forms)));
    let report = fixture.get_report();
    let sent = fixture.get_sent_text();
    let lines = forms.iter().flat_map(|form| form.text.lines());
    assert_eq!(Vec::from_iter(lines.filter(|line| !sent.contains(line))), NONE);
    assert_eq!(list_locations(&report), NONE);
}

#[test]
fn secrets_in_the_title_and_description_are_masked() {
    let templates = [
        "Set DB_PASSWORD=«word» in staging",
        "Try `mysql -u root -p«password» shop` or curl -u bob:«password» localhost.",
        "The admin password is «password».",
        "- name: DB_PASSWORD\n  value: «password»",
        "<password>«password»</password> and root:«password»@tcp(db:3306)/shop",
        "数据库密码：«password»，请勿外传",
    ];
    let forms = parse_samples(&[&format!("=== message\n{}", templates.join("\n\n"))]);
    let repo = create_change(&[], &[]);
    repo.write_file("cart.py", CART);
    repo.create_commit(&forms[0].text);
    let fixture = Fixture::without_findings(repo);
    fixture.get_report_with_status(0, &["HEAD"]);
    assert_contains(fixture.get_sent_text(), "Set DB_PASSWORD=[MASKED_SECRET] in staging");
    assert_contains(fixture.get_sent_text(), "数据库密码：[MASKED_SECRET]，请勿外传");
    assert_eq!(list_leaks(&forms, &fixture.get_sent_text()), NONE);
}

#[test]
fn a_private_key_or_provider_token_is_shown_in_any_file() {
    let paths = [
        "deploy/template.yaml",
        "docs/runbook.md",
        "tests/login.py",
        "examples/a.js",
        "testdata/id",
        "vendor/lib/a.go",
    ];
    let marker = |word: &str| format!("-----{word} RSA PRIVATE KEY-----\n");
    let body: String = (0..4).map(|seed| generate_text(BASE62, 64, seed) + "\n").collect();
    for text in [
        marker("BEGIN") + &body + &marker("END"),
        format!("ghp_{}\n", generate_text(BASE62, 36, 1)),
        format!("AIza{}\n", generate_text(BASE62, 35, 2)),
    ] {
        let report =
            Fixture::without_findings(create_change(&[], &paths.map(|path| (path, text.as_str()))))
                .get_report();
        let reported = BTreeSet::from_iter(collect_field(&report["findings"], "path"));
        assert_eq!(reported, BTreeSet::from(paths.map(String::from)), "{text}");
    }
}
