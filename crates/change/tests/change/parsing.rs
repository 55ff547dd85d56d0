//! Handwritten diffs: unusual headers, other tools' formats, and malformed input.

use std::io::{self, Read};

use firstpass_change::{check_line_count, parse_diff, read_diff};
use firstpass_types::Side;

use crate::{parse_valid_diff, summarize_change};

const HUNK: &str = "@@ -1 +1 @@\n-a\n+b\n";

#[track_caller]
fn assert_parses_to(diff: &str, expected: &[&str]) {
    assert_eq!(summarize_change(&parse_valid_diff(diff.replace("HUNK", HUNK))), expected);
}

#[track_caller]
fn assert_rejected(diff: &str, reason: &str) {
    let error = parse_diff(diff.replace("HUNK", HUNK).as_bytes()).unwrap_err();
    assert!(error.to_string().contains(reason), "{error}");
    assert!(error.hint().is_some());
}

#[test]
fn quoted_names_are_unescaped_each_on_its_own() {
    assert_parses_to(
        "--- \"a/caf\\303\\251\\t\\\".md\"\n+++ \"b/caf\\303\\251\\t\\\".md\"\nHUNK",
        &["Modified café\t\".md +1 -1"],
    );
    assert_parses_to(
        "diff --git a/x \"b/\\303\\251\"\nsimilarity index 100%\nrename from x\nrename to \"\\303\\251\"\n",
        &["Renamed x > é +0 -0"],
    );
    assert_parses_to(
        "--- \"a/\\351\"\n+++ \"b/\\351\"\nHUNK--- \"a/\\352\"\n+++ \"b/\\352\"\nHUNK",
        &["Modified %E9 +1 -1", "Modified %EA +1 -1"],
    );
}

#[test]
fn names_may_hold_spaces() {
    assert_parses_to(
        "diff --git a/a b b/a b\n--- a/a b\t\n+++ b/a b\t\nHUNK",
        &["Modified a b +1 -1"],
    );
    assert_parses_to(
        "diff --git a/x b/y b/x b/y\nold mode 100644\nnew mode 100755\n",
        &["Modified x b/y +0 -0"],
    );
    assert_parses_to(
        "Binary files a/this and that and b/this and that differ\n",
        &["Modified this and that Binary"],
    );
}

#[test]
fn content_that_looks_like_a_header_is_content() {
    let change = parse_valid_diff(
        "--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n--- note\n+++ x\n diff --git a/x b/x\n",
    );
    let texts: Vec<_> = change.files[0].lines().map(|line| line.text.as_str()).collect();
    assert_eq!(texts, ["-- note", "++ x", "diff --git a/x b/x"]);
}

#[test]
fn no_newline_markers_are_not_lines() {
    assert_parses_to(
        "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n\\ Kein Zeilenumbruch\n",
        &["Modified x +1 -1"],
    );
}

#[test]
fn zero_counts_point_at_the_following_line() {
    let change =
        parse_valid_diff("--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+top\n@@ -5,2 +5,0 @@\n-e\n-f\n");
    assert_eq!(summarize_change(&change), ["Modified x +1 -2"]);
    let file = &change.files[0];
    let moved: Vec<_> = (0..8).map(|line| file.map_to_new_line(line)).collect();
    assert_eq!(moved, [None, Some(2), Some(3), Some(4), Some(5), None, None, Some(6)]);
    assert_eq!(file.find_hunk_index(Side::New, 6), None);
    assert_eq!(file.find_hunk_index(Side::Old, 6), Some(1));
}

#[test]
fn files_without_hunks_take_their_paths_from_the_extended_headers() {
    assert_parses_to(
        "diff --git a/a b/b\nsimilarity index 100%\ncopy from a\ncopy to b\n\
         diff --git a/p.png b/p.png\nindex 111..222 100644\nBinary files a/p.png and b/p.png differ\n\
         diff --git a/m b/n\nold mode 100644\nnew mode 100755\nsimilarity index 50%\nrename from m\nrename to n\nindex 111..222\n--- a/m\n+++ b/n\nHUNK\
         diff --git a/e b/e\nnew file mode 100644\nindex 0000000..e69de29\n",
        &["Copied a > b +0 -0", "Modified p.png Binary", "Renamed m > n +1 -1", "Added e +0 -0"],
    );
}

#[test]
fn a_recursive_plain_diff_is_read_whole() {
    assert_parses_to(
        "diff -ruN v1/src/x v2/src/x\n--- v1/src/x\t2024-01-01 10:00:00.0 +0000\n+++ v2/src/x\t2024-01-02 10:00:00.0 +0000\nHUNK\
         --- v1/y\t1969-12-31 19:00:00.0 -0500\n+++ v2/y\t2024-01-02 10:00:00.0 -0500\n@@ -0,0 +1 @@\n+y\n\
         --- v1/z    2024-01-01 10:00:00.0 +0000\n+++ v2/z    1970-01-01 00:00:00.0 +0000\n@@ -1 +0,0 @@\n-z\n\
         --- /dev/null\n+++ v2/w\n@@ -0,0 +1 @@\n+w\nBinary files v1/p and v2/p differ\n",
        &[
            "Modified src/x +1 -1",
            "Added y +1 -0",
            "Deleted z +0 -1",
            "Added w +1 -0",
            "Modified p Binary",
        ],
    );
}

#[test]
fn a_backup_copy_does_not_name_the_file() {
    assert_parses_to(
        "--- src/x.c.orig\n+++ src/x.c\nHUNK--- ./y.c\n+++ ./y.c.new\nHUNK",
        &["Modified src/x.c +1 -1", "Modified y.c +1 -1"],
    );
}

#[test]
fn subversion_and_mercurial_styles_are_read() {
    assert_parses_to(
        "Index: b/x\n=====\n--- b/x\t(revision 4)\n+++ b/x\t(working copy)\nHUNK\
         Index: b/n\n=====\n--- b/n\t(nonexistent)\n+++ b/n\t(working copy)\n@@ -0,0 +1 @@\n+n\n\n\
         Property changes on: b/n\n_____\nAdded: svn:eol-style\n## -0,0 +1 ##\n+native\n\
         Index: p\n=====\nCannot display: file marked as a binary type.\n",
        &["Modified b/x +1 -1", "Added b/n +1 -0", "Modified p Binary"],
    );
    assert_parses_to(
        "diff -r 1a -r 2b x\n--- a/x\tMon Jan 01 10:00:00 2024 +0000\n+++ b/x\tMon Jan 01 11:00:00 2024 +0000\nHUNK\
         diff -r 1a -r 2b p\nBinary file p has changed\n",
        &["Modified x +1 -1", "Modified p Binary"],
    );
}

#[test]
fn only_invalid_utf8_bytes_are_replaced() {
    let change = parse_valid_diff(b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-caf\xe9\n+\x1b[1mcafe\n");
    let texts: Vec<_> = change.files[0].lines().map(|line| line.text.as_str()).collect();
    assert_eq!(texts, ["caf\u{fffd}", "\x1b[1mcafe"]);
}

#[test]
fn only_blank_input_is_an_empty_change() {
    assert_parses_to("", &[]);
    assert_parses_to("\u{feff}\r\n", &[]);
    assert_rejected("fatal: bad revision\n", "no changed file");
    assert_rejected(
        "*** a\n--- b\n***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n",
        "no changed file",
    );
}

#[test]
fn malformed_diffs_are_rejected() {
    assert_rejected("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n-a\n+b\n", "truncated");
    assert_rejected("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n-a\n+b\ndiff --git a/y b/y\n", "line 6");
    assert_rejected("--- a/x\n+++ b/x\nHUNK--- a/y\n", "truncated");
    assert_rejected("--- a/x\n+++ b/x\nHUNKdiff --git a/y b/y\nindex 1..2 100644\n", "truncated");
    assert_rejected("--- a/x\n+++ b/x\nHUNK c\n+unseen\n", "do not match the counts");
    assert_rejected("--- a/x\n+++ b/x\nHUNKHUNK", "overlaps");
    assert_rejected("--- a/x\n+++ b/x\n@@ -4294967295,2 +1 @@\n", "hunk header");
    assert_rejected("HUNK", "no `---`");
    assert_rejected("diff --cc x\nindex 1,2..3\n--- a/x\n+++ b/x\n@@@ -1 -1 +1 @@@\n", "combined");
    assert_rejected("--- a/x\n+++ b/x\nHUNK--- a/x\n+++ b/x\nHUNK", "contradict");
    assert_rejected(
        "Subject: x\nContent-Transfer-Encoding: quoted-printable\n\n--- a/x\n+++ b/x\nHUNK",
        "encoded",
    );
}

#[test]
fn limit_errors_name_the_limit() {
    let files =
        |count| (0..count).map(|n| format!("Binary file {n} has changed\n")).collect::<String>();
    assert_eq!(parse_valid_diff(files(20_000)).files.len(), 20_000);
    assert_rejected(&files(20_001), "20,000 files");

    let mut endless = io::repeat(b'x').take(u64::MAX);
    assert!(read_diff(&mut endless).unwrap_err().to_string().contains("64 MiB"));
    assert_eq!(u64::MAX - endless.limit(), (64 << 20) + 1);
}

#[test]
fn lines_are_limited_however_they_end_and_in_however_many_parts() {
    for end in ["\n", "\r"] {
        assert_rejected(&end.repeat(3_000_001), "3 million lines");
    }
    let half = "\n".repeat(1_500_000);
    assert_eq!(check_line_count([half.as_str(), half.as_str()]), Ok(()));
    assert!(check_line_count([half.as_str(), half.as_str(), "\n"]).is_err());
}
