//! A diff target gets its context from the local files.

use firstpass_change::{Blob, ChangeSource, Target, open_change};
use firstpass_testkit::repo::Repo;

use crate::{
    PNG_BYTES, create_repo_with_files, create_text_blob, generate_lines, open_target,
    summarize_change,
};

fn create_edited_repo() -> (Repo, Target) {
    let repo = create_repo_with_files(&[
        ("src/a", &generate_lines(20)),
        ("gone", "gone\n"),
        ("was", "moved\n"),
        ("same", "same\n"),
    ]);
    repo.write_file("src/a", generate_lines(21));
    repo.write_file("new", "new\n");
    repo.delete_file("gone");
    repo.run_git(&["mv", "was", "is"]);
    repo.create_commit("Edit");
    let diff = repo.run_git(&["show"]);
    (repo, Target::Diff(diff.into()))
}

#[track_caller]
fn assert_both_sides(source: &ChangeSource) {
    assert_eq!(source.notes, [""; 0]);
    assert_eq!(*source.old.list_paths().unwrap(), ["gone", "same", "src/a", "was"]);
    assert_eq!(*source.new.list_paths().unwrap(), ["is", "new", "same", "src/a"]);
    assert_eq!(source.old.read_path("src/a").unwrap(), create_text_blob(&generate_lines(20)));
    assert_eq!(source.new.read_path("src/a").unwrap(), create_text_blob(&generate_lines(21)));
    assert_eq!(source.new.read_path("is").unwrap(), create_text_blob("moved\n"));
}

#[test]
fn local_files_may_match_either_side() {
    let (repo, diff) = create_edited_repo();
    assert_both_sides(&open_target(&repo, diff.clone()));
    repo.run_git(&["checkout", "-q", "HEAD~"]);
    assert_both_sides(&open_target(&repo, diff.clone()));
    repo.write_file("src/a", "unrelated work\n");
    assert_both_sides(&open_target(&repo, diff));
}

#[test]
fn a_file_that_matches_neither_side_is_missing_and_noted() {
    let (repo, diff) = create_edited_repo();
    repo.write_file("src/a", format!("shifted\n{}", generate_lines(21)));
    repo.create_commit("Move on");
    let source = open_target(&repo, diff);
    assert_eq!(source.old.read_path("src/a").unwrap(), Blob::Missing);
    assert_eq!(source.new.read_path("src/a").unwrap(), Blob::Missing);
    assert_eq!(source.new.read_path("same").unwrap(), create_text_blob("same\n"));
    assert!(source.notes[0].contains("does not match `src/a`"));
}

#[test]
fn without_a_repository_only_whole_files_are_known() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("same"), "private").unwrap();
    let source = open_change(directory.path(), create_edited_repo().1).unwrap();
    assert_eq!(*source.old.list_paths().unwrap(), ["gone"]);
    assert_eq!(*source.new.list_paths().unwrap(), ["new"]);
    assert_eq!(source.new.read_path("new").unwrap(), create_text_blob("new\n"));
}

#[test]
fn ambiguous_paths_are_resolved_against_the_repository() {
    let (repo, _) = create_edited_repo();
    for options in [&["--relative=src"][..], &["--src-prefix=x/", "--dst-prefix=x/"]] {
        let diff = repo.run_git(&[&["diff", "HEAD~"], options, &["src"]].concat());
        let source = open_change(&repo.path().join("src"), Target::Diff(diff.into())).unwrap();
        assert_eq!(summarize_change(&source.change), ["Modified src/a +1 -0"], "{options:?}");
    }
}

#[test]
fn paths_in_a_diff_read_nothing_outside_the_repository() {
    let repo = create_repo_with_files(&[(".gitignore", ".env\n")]);
    repo.write_file("../outside", "private\n");
    repo.write_file(".env", "private\n");
    let absolute = repo.path().with_file_name("outside");
    for path in ["../outside", absolute.to_str().unwrap(), ".env", ".git/HEAD"] {
        let diff = format!("--- {path}\n+++ {path}\n@@ -0,0 +1 @@\n+fits any file\n");
        let source = open_target(&repo, Target::Diff(diff.into()));
        assert_eq!(
            source.new.read_path(&source.change.files[0].path).unwrap(),
            Blob::Missing,
            "{path}"
        );
        assert_eq!(*source.old.list_paths().unwrap(), [".gitignore"]);
    }
}

#[test]
fn what_a_diff_leaves_out_is_noted() {
    let repo = create_repo_with_files(&[("code", "x\n")]);
    repo.write_file("picture", PNG_BYTES);
    repo.create_commit("Picture");
    let diff = "Only in new/src: extra.c\nBinary files a/code and b/code differ\n\
                Binary files a/picture and b/picture differ\n";
    let notes = open_target(&repo, Target::Diff(diff.into())).notes;
    assert!(notes[0].contains("`new/src/extra.c`"), "{notes:?}");
    assert!(notes[1].contains("text of `code` as binary"), "{notes:?}");
}
