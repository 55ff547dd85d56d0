//! A change parses to the same result in each of git's output formats.

use firstpass_testkit::repo::Repo;

use crate::{
    PNG_BYTES, create_repo_with_files, encode_utf16, generate_lines, open_last_commit,
    parse_valid_diff, summarize_change,
};

const SUBJECT: &str = "Réparer the very long subject line, which git has to fold and to encode";

fn create_mixed_commit() -> Repo {
    let repo = create_repo_with_files(&[
        ("a/edit me.txt", "one\n\ntwo\n\nthree\n"),
        ("b/gone.txt", "gone\n"),
        ("crlf.txt", "\u{feff}first\r\nsecond\r\n"),
        ("src/before.txt", &generate_lines(20)),
    ]);
    repo.write_file("a/edit me.txt", "one\n\n2\n\nthree\n");
    repo.delete_file("b/gone.txt");
    repo.write_file("b/né.txt", "new");
    repo.write_file("crlf.txt", "\u{feff}1st\r\nsecond\r\n");
    repo.write_file("empty", "");
    repo.write_file("picture", PNG_BYTES);
    repo.delete_file("src/before.txt");
    repo.write_file("src/after.txt", generate_lines(21));
    repo.create_commit(&format!("{SUBJECT}\n\nWhy:\n- a reason"));
    repo
}

#[test]
fn git_options_do_not_change_the_parsed_diff() {
    let repo = create_mixed_commit();
    let expected = open_last_commit(&repo).change;
    assert_eq!(
        summarize_change(&expected),
        [
            "Modified a/edit me.txt +1 -1",
            "Deleted b/gone.txt +0 -1",
            "Added b/né.txt +1 -0",
            "Modified crlf.txt +1 -1",
            "Added empty +0 -0",
            "Added picture Binary",
            "Renamed src/before.txt > src/after.txt +1 -0",
        ]
    );
    assert_eq!(expected.find_file("crlf.txt").unwrap().hunks[0].lines[1].text, "1st");
    for options in [
        &["--no-prefix"][..],
        &["--src-prefix=i/", "--dst-prefix=w/"],
        &["--src-prefix=tmp/old tree/", "--dst-prefix=new/"],
        &["--src-prefix=old:", "--dst-prefix=new:"],
        &["--color=always"],
        &["--binary"],
        &["--stat", "--summary", "--patch"],
    ] {
        let diff = repo.run_git(&[&["diff", "HEAD~", "HEAD"], options].concat());
        assert_eq!(parse_valid_diff(diff).files, expected.files, "{options:?}");
    }
    assert_eq!(
        summarize_change(&parse_valid_diff(repo.run_git(&["diff", "-U0", "HEAD~"]))),
        summarize_change(&expected)
    );
}

#[test]
fn encoding_and_whitespace_do_not_change_the_parsed_diff() {
    let repo = create_mixed_commit();
    let diff = repo.run_git(&["show"]);
    let windows = format!("\u{feff}{}", diff.replace('\n', "\r\n"));
    for (form, bytes) in [
        ("BOM and CRLF", windows.clone().into_bytes()),
        ("UTF-16 LE", encode_utf16(&windows, u16::to_le_bytes)),
        ("UTF-16 BE", encode_utf16(&windows, u16::to_be_bytes)),
        ("stripped blank lines", diff.replace("\n \n", "\n\n").into_bytes()),
        ("no final newline", diff.trim_end().into()),
        ("extra blank lines", format!("\n{diff}\n\n").into_bytes()),
    ] {
        assert_eq!(parse_valid_diff(bytes), parse_valid_diff(&diff), "{form}");
    }
}

#[test]
fn mail_and_log_headers_give_the_title() {
    let repo = create_mixed_commit();
    let files = open_last_commit(&repo).change.files;
    for command in [
        &["format-patch", "-1", "--stdout"][..],
        &["format-patch", "-1", "--stdout", "--no-stat"],
        &["show", "--color=always", "--format=fuller"],
    ] {
        let change = parse_valid_diff(repo.run_git(command));
        assert_eq!(
            (&*change.title, &*change.description),
            (SUBJECT, "Why:\n- a reason"),
            "{command:?}"
        );
        assert_eq!(change.files, files, "{command:?}");
    }
}

#[test]
fn a_series_is_combined_into_one_entry_per_path() {
    let repo = create_repo_with_files(&[("a", &generate_lines(30))]);
    repo.write_file("a", generate_lines(30).replace("line 3\n", "draft\n"));
    repo.write_file("scratch", "x\n");
    repo.create_commit("First");
    repo.delete_file("a");
    repo.write_file("b", generate_lines(31).replace("line 3\n", "final\n"));
    repo.delete_file("scratch");
    repo.create_commit("Second");
    let expected = parse_valid_diff(repo.run_git(&["diff", "HEAD~2"])).files;
    for command in [&["format-patch", "-2", "--stdout"][..], &["log", "-p", "-2"]] {
        let change = parse_valid_diff(repo.run_git(command));
        assert_eq!(change.files, expected, "{command:?}");
        assert_eq!((&*change.title, &*change.description), ("First", "First\n\nSecond"));
    }
}

#[test]
fn git_diff_of_two_directories_drops_their_names() {
    let repo = create_repo_with_files(&[
        ("old/x", "1\n"),
        ("new/x", "2\n"),
        ("old/y", "y\n"),
        ("new/z", "z\n"),
    ]);
    let diff =
        repo.build_command().args(["diff", "--no-index", "old", "new"]).output().unwrap().stdout;
    assert_eq!(
        summarize_change(&parse_valid_diff(diff)),
        ["Modified x +1 -1", "Deleted y +0 -1", "Added z +1 -0"]
    );
}

#[test]
fn spaces_after_header_lines_are_not_part_of_a_name() {
    let diff = "diff --git a/old.py b/new.py  \nsimilarity index 90% \nrename from old.py \nrename to new.py \n\
        --- a/old.py \n+++ b/new.py \n@@ -1 +1 @@ \n-a\n+b\n\
        diff --git a/kept  b/kept \nindex 1..2 100644\n--- a/kept \t\n+++ b/kept \t\n@@ -1 +1 @@\n-a\n+b\n";
    let change = firstpass_change::parse_diff(diff.as_bytes()).unwrap();
    assert_eq!(change.find_file("new.py").unwrap().base_path(), "old.py");
    assert!(change.find_file("kept ").is_some());
}
