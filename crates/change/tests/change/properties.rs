//! Round-trip tests of random files through real diffs.

use firstpass_change::{FileDiff, Target, decode_text, parse_diff};
use firstpass_types::Side;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{
    create_repo_with_files, create_text_blob, open_last_commit, open_target, parse_valid_diff,
};

const LINES: &[&str] = &[
    "",
    " ",
    "a",
    "b",
    "é",
    "-- x",
    "++ x",
    "- ",
    "--",
    "@@ -1 +1 @@",
    "diff --git a/x b/x",
    "\\ No newline at end of file",
    "From me",
    "\tz",
];

const FRAGMENTS: &[&str] = &[
    "diff --git a/x b/x",
    "diff --git \"a/\\3",
    "diff --git é ü",
    "--- a/x\n+++ b/x",
    "--- /dev/null",
    "+++ /dev/null",
    "+++ \"",
    "@@ -1 +1 @@\n-a\n+b",
    "@@ -0,0 +1 @@\n+a",
    "@@ -1,2 +0,0 @@",
    "@@ -4294967294 +4294967294 @@\n-b\n+a",
    "@@ -9,0 +3,0 @@",
    "+a",
    "-a",
    " a",
    "",
    "\\",
    "rename from x\nrename to y",
    "copy from y\ncopy to x",
    "new file mode 120000",
    "deleted file mode 100644",
    "index 1..2",
    "Subject: =?utf-8?q?=é=?=",
    "From: x",
    "commit 1234567",
    "Binary files x and  differ",
    "Submodule  ..",
    "\x1b[",
    "Index: x",
];

fn create_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Three versions of a file. Most lines are in all of them, so there are gaps between hunks.
fn generate_versions() -> impl Strategy<Value = [String; 3]> {
    let presence = prop_oneof![5 => Just(0b111_u8), 1 => 0..8_u8];
    vec((select(LINES), presence), 0..50).prop_map(|lines| {
        [1, 2, 4].map(|version| {
            let present = lines.iter().filter(|(_, presence)| presence & version != 0);
            present.flat_map(|(line, _)| [line, "\n"]).collect()
        })
    })
}

/// The hunks and line maps must account for every line of both files.
fn assert_diff_matches_files(file: Option<&FileDiff>, old: &str, new: &str) {
    let Some(file) = file else { return assert_eq!(old, new) };
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    for (side, here, there) in [(Side::Old, &old, &new), (Side::New, &new, &old)] {
        for (number, line) in (1..).zip(here) {
            let shown = file.find_line(side, number);
            let has_it = |hunk: &firstpass_change::Hunk| {
                hunk.lines.iter().any(|it| it.get_number(side) == Some(number))
            };
            assert_eq!(file.find_hunk_index(side, number), file.hunks.iter().position(has_it));
            assert_eq!(shown.is_some(), file.hunks.iter().any(has_it));
            assert!(shown.is_none_or(|shown| shown.text == *line));
            let (opposite, back) = match side {
                Side::Old => (
                    file.map_to_new_line(number),
                    file.map_to_new_line(number).and_then(|n| file.map_to_old_line(n)),
                ),
                Side::New => (
                    file.map_to_old_line(number),
                    file.map_to_old_line(number).and_then(|n| file.map_to_new_line(n)),
                ),
            };
            assert_eq!(opposite.is_none(), shown.is_some_and(|shown| shown.is_changed()));
            assert!(
                opposite.is_none_or(|n| there[n as usize - 1] == *line && back == Some(number))
            );
        }
        assert!(
            file.lines().all(|line| line.get_number(side).is_none_or(|n| n as usize <= here.len()))
        );
    }
}

proptest! {
    #![proptest_config(create_config(6))]

    #[test]
    fn real_diffs_explain_both_files(files in vec(generate_versions(), 25), context in 0..4) {
        let repo = create_repo_with_files(&[]);
        for version in 0..3 {
            for (name, versions) in files.iter().enumerate() {
                repo.write_file(&name.to_string(), &versions[version]);
            }
            repo.create_commit("Version");
        }
        let context = format!("-U{context}");
        let series = parse_valid_diff(repo.run_git(&["format-patch", "-2", "--stdout", &context]));
        let diff = open_target(&repo, Target::Diff(repo.run_git(&["show", &context]).into()));
        let by_git = open_last_commit(&repo).change;
        repo.write_file(".git/info/attributes", "* -diff\n");
        let compared_here = open_last_commit(&repo).change;
        for (name, [first, second, third]) in files.iter().enumerate() {
            let name = name.to_string();
            assert_diff_matches_files(series.find_file(&name), first, third);
            for change in [&diff.change, &by_git, &compared_here] {
                assert_diff_matches_files(change.find_file(&name), second, third);
            }
            prop_assert_eq!(diff.old.read_path(&name).unwrap(), create_text_blob(second));
            prop_assert_eq!(diff.new.read_path(&name).unwrap(), create_text_blob(third));
        }
    }
}

proptest! {
    #![proptest_config(create_config(4000))]

    #[test]
    fn arbitrary_bytes_are_no_diff_and_keep_their_lines(bytes in vec(any::<u8>(), 16..200)) {
        prop_assert!(parse_diff(&bytes).is_err());
        let marked = [b"\xff\xfe", &bytes[..]].concat();
        prop_assert!(parse_diff(&marked).is_err());
        let lines = bytes.split(|&byte| byte == b'\n').count();
        prop_assert_eq!(decode_text(&bytes).split('\n').count(), lines);
    }

    #[test]
    fn shuffled_fragments_give_an_error_or_a_sound_change(lines in vec(select(FRAGMENTS), 0..10), start in select(&FRAGMENTS[..4])) {
        match parse_diff(format!("{start}\n{}", lines.join("\n")).as_bytes()) {
            Err(error) => prop_assert!(error.hint().is_some()),
            Ok(change) => for file in &change.files {
                prop_assert_eq!(change.files.iter().filter(|it| it.path == file.path).count(), 1);
                prop_assert_eq!(file.map_to_new_line(0), None);
                prop_assert_ne!(file.map_to_old_line(u32::MAX), Some(0));
            },
        }
    }
}
