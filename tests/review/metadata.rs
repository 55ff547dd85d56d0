//! The facts of a diff that are not line text reach the reviewer and the verifier.

use serde_json::json;

use crate::exemptions::set_mode;
use crate::world::*;

const SCRIPT: &str = "#!/bin/sh\necho one\necho two\n";
const LOST_EXECUTABLE_BIT: &str =
    "mode changed from 100755 (executable) to 100644 (not executable)";

#[test]
fn a_mode_change_is_reviewed_and_can_be_reported_with_or_without_an_edit() {
    for new_text in [SCRIPT.replace("two", "three"), SCRIPT.to_owned()] {
        let repo = create_change(&[], &[("setup.sh", SCRIPT)]);
        set_mode(&repo, "setup.sh", 0o755);
        repo.create_commit("Add");
        repo.write_file("setup.sh", new_text);
        set_mode(&repo, "setup.sh", 0o644);
        repo.create_commit("Edit");
        let finding = json!({"path": "setup.sh", "start_line": 1, "end_line": 1, "quote": null});
        let fixture = Fixture::with_claims(repo, vec![build_claim(finding)]);
        assert_eq!(list_locations(&fixture.get_report_with_status(0, &["HEAD"])), ["setup.sh:1-1"]);
        for role in ["reviewer", "verifier"] {
            let prompt = &fixture.list_requests(role)[0].user;
            assert_contains(prompt, LOST_EXECUTABLE_BIT);
            assert_contains(prompt, "#!/bin/sh");
        }
    }
}

#[test]
fn a_mode_change_of_a_binary_or_generated_file_is_reviewed() {
    let files = [("tool", "\0\0\0"), ("run.sh", "#!/bin/sh\n# @generated\n")];
    let repo = create_change(&[], &files);
    files.iter().for_each(|(path, _)| set_mode(&repo, path, 0o755));
    repo.create_commit("Add");
    files.iter().for_each(|(path, _)| set_mode(&repo, path, 0o644));
    repo.create_commit("Edit");
    let fixture = Fixture::without_findings(repo);
    assert_eq!(
        collect_field(&fixture.get_report_with_status(0, &["HEAD"])["files"], "status"),
        ["reviewed"; 2]
    );
    assert_contains(
        fixture.get_sent_text(),
        &format!("tool (modified): no changed lines; {LOST_EXECUTABLE_BIT}"),
    );
}

#[test]
fn line_endings_encodings_and_final_newlines_are_stated() {
    let utf16 = |text: &str| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes))
    };
    let crlf = SCRIPT.replace('\n', "\r\n");
    let cases: [(&str, &str, Vec<u8>, &str); 8] = [
        (
            "run.sh",
            SCRIPT,
            crlf.clone().into(),
            "line endings changed from LF to CRLF on added lines 1-3",
        ),
        (
            "one.sh",
            SCRIPT,
            SCRIPT.replace("one\n", "one\r\n").into(),
            "line endings changed from LF to CRLF on added lines 2",
        ),
        (
            "back.bat",
            &crlf,
            SCRIPT.into(),
            "line endings changed from CRLF to LF on added lines 1-3",
        ),
        (
            "hidden.sh",
            SCRIPT,
            crlf.clone().into(),
            "line endings changed from LF to CRLF on added lines 1-3",
        ),
        (
            "bom.sh",
            SCRIPT,
            format!("\u{feff}{SCRIPT}").into(),
            "encoding changed from UTF-8 without a byte order mark to UTF-8 with a byte order mark",
        ),
        (
            "wide.sh",
            SCRIPT,
            utf16(SCRIPT),
            "no changed lines; encoding changed from UTF-8 without a byte order mark to UTF-16LE",
        ),
        (
            "latin.py",
            "a = 'é'\n",
            b"a = '\xe9'\n".into(),
            "encoding changed from UTF-8 without a byte order mark to a non-UTF-8",
        ),
        ("crontab", "@daily job\n", "@daily job".into(), "no newline at the end of the file"),
    ];
    let mut before = Vec::from_iter(cases.iter().map(|(path, text, ..)| (*path, *text)));
    before.extend([(".gitattributes", "hidden.sh -diff\n"), ("same.bat", &crlf)]);
    let repo = create_change(&before, &[("same.bat", &crlf.replace("two", "three"))]);
    cases.iter().for_each(|(path, _, bytes, _)| repo.write_file(path, bytes));
    repo.create_commit("Convert");
    let fixture = Fixture::without_findings(repo);
    fixture.get_report();
    for (path, _, _, fact) in cases {
        assert_contains(
            fixture.get_sent_text(),
            &format!("## {path} (modified)\nMetadata: {fact}"),
        );
    }
    assert_not_contains(fixture.get_sent_text(), "same.bat (modified)\nMetadata");
}

#[test]
fn a_diff_that_was_converted_to_crlf_in_transit_states_no_conversion() {
    let fixture = Fixture::without_findings(create_cart_repo());
    let diff = fixture.repo.run_git(&["diff", "trunk"]).trim_end().replace('\n', "\r\n") + "\r\n";
    let outcome =
        fixture.user.run_with_input(fixture.repo.path(), &["review", "--diff", "-"], diff);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    assert_contains(fixture.get_sent_text(), DIVISION);
    assert_not_contains(fixture.get_sent_text(), "CRLF on added");
}

#[test]
fn links_submodules_binaries_and_empty_files_reach_both_roles() {
    let before =
        [("cart.py", CART_BEFORE), ("config", "a = 1\n"), ("old.png", "\0a"), ("logo.png", "\0b")];
    let after =
        [("cart.py", CART), ("logo.png", "\0c"), ("new.bin", "\0\0\0d"), ("pkg/__init__.py", "")];
    let repo = create_change(&before, &after);
    repo.delete_file("old.png");
    repo.delete_file("config");
    std::os::unix::fs::symlink("../shared/config", repo.path().join("config")).unwrap();
    repo.write_file("tool.sh", SCRIPT);
    set_mode(&repo, "tool.sh", 0o755);
    repo.write_file("forgotten.sh", "#!/bin/sh\n");
    repo.run_git(&["add", "--all"]);
    let commit = "1234567890".repeat(4);
    repo.run_git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},library")]);
    repo.run_git(&["commit", "--quiet", "--message", "Link"]);
    let fixture = Fixture::with_claims(repo, build_division_claims());
    let report = fixture.get_report_with_status(0, &["trunk..feature"]);
    for path in ["config", "library", "pkg/__init__.py"] {
        assert_eq!(find_file_entry(&report, path)["status"], "reviewed", "{path}");
    }
    assert_contains(fixture.get_sent_text(), &format!("+Subproject commit {commit}"));
    let facts = [
        "config (modified): mode changed from 100644 (not executable) to 120000 (symbolic link)",
        "library (new): submodule",
        "logo.png (modified): binary file",
        "new.bin (new): binary file",
        "old.png (deleted): binary file",
        "pkg/__init__.py (new): no changed lines",
        "tool.sh (new): mode 100755 (executable)",
        "forgotten.sh (new): mode 100644 (not executable)",
    ];
    for role in ["reviewer", "verifier"] {
        facts.iter().for_each(|fact| assert_contains(&fixture.list_requests(role)[0].user, fact));
    }
}

#[test]
fn the_current_month_is_outside_the_cacheable_prefix() {
    let get_month = || {
        let output =
            std::process::Command::new("date").args(["-u", "+%B %Y"]).env("LC_ALL", "C").output();
        format!(
            "The current month is {}.",
            String::from_utf8(output.unwrap().stdout).unwrap().trim()
        )
    };
    let (fixture, month_before) =
        (Fixture::with_claims(create_cart_repo(), build_division_claims()), get_month());
    fixture.get_report();
    for role in ["reviewer", "verifier"] {
        let request = &fixture.list_requests(role)[0];
        let (_, tail) = request.user.rsplit_once("</change>").unwrap();
        assert!(tail.contains(&month_before) || tail.contains(&get_month()), "{tail}");
        assert_not_contains(&request.system, "The current month");
    }
}
