//! Which commits and files each target covers.

use std::path::{Path, PathBuf};

use firstpass_change::{
    Change, Error, Target, find_repository_root, open_change, open_whole_files,
};
use firstpass_testkit::repo::Repo;

use crate::{
    create_repo_with_files, create_text_blob, open_last_commit, open_target, summarize_change,
};

/// The branch `default` has a commit after the fork point of `topic`, the current branch.
fn create_diverged_repo(default: &str) -> Repo {
    let repo = create_repo_with_files(&[("src/a", "a\n"), (".gitignore", "ignored\n")]);
    repo.run_git(&["branch", "-M", default]);
    repo.run_git(&["branch", "topic"]);
    repo.write_file("upstream", "u\n");
    repo.create_commit("Move on");
    repo.run_git(&["checkout", "-q", "topic"]);
    repo.write_file("src/a", "a\nb\n");
    repo.create_commit("Add b\n\nBecause.");
    repo
}

fn clone_repo(origin: &Repo, options: &[&str]) -> PathBuf {
    let url = format!("file://{}", origin.path().display());
    origin.run_git(&[&["clone", "-q", &url, "../clone"], options].concat());
    origin.path().with_file_name("clone")
}

fn summarize_target(dir: &Path, target: Target) -> Vec<String> {
    summarize_change(&open_change(dir, target).unwrap().change)
}

fn format_error_with_hint(error: Error) -> String {
    format!("{error}; {}", error.hint().unwrap())
}

const TOPIC: [&str; 1] = ["Modified src/a +1 -0"];

#[test]
fn a_branch_includes_staged_unstaged_and_untracked_work() {
    let repo = create_diverged_repo("trunk");
    repo.write_file("staged", "s\n");
    repo.run_git(&["add", "staged"]);
    repo.write_file("staged", "s\nmore\n");
    repo.write_file("untracked", "u\n");
    repo.write_file("ignored", "i\n");
    let source = open_change(&repo.path().join("src"), Target::Branch).unwrap();
    assert_eq!(
        summarize_change(&source.change),
        [TOPIC[0], "Added staged +2 -0", "Added untracked +1 -0"]
    );
    assert_eq!((&*source.change.title, &*source.change.description), ("Add b", "Because."));
    assert_eq!(
        (source.change.base, source.change.head),
        (Some(repo.run_git(&["rev-parse", "HEAD~"])), None)
    );
    assert_eq!(source.old.read_path("src/a").unwrap(), create_text_blob("a\n"));

    repo.run_git(&["add", "--intent-to-add", "untracked"]);
    let staged = open_target(&repo, Target::Staged);
    assert_eq!(summarize_change(&staged.change), ["Added staged +1 -0"]);
    assert_eq!(staged.new.read_path("staged").unwrap(), create_text_blob("s\n"));
}

#[test]
fn an_unusual_default_branch_is_found_and_the_guess_is_noted() {
    let repo = create_diverged_repo("stable");
    repo.run_git(&["update-ref", "refs/remotes/origin/topic", "HEAD"]);
    repo.create_commit("More");
    let source = open_target(&repo, Target::Branch);
    assert_eq!(summarize_change(&source.change), TOPIC);
    assert_eq!(
        (&*source.change.title, &*source.change.description),
        ("topic", "Add b\n\nBecause.\n\nMore")
    );
    assert!(source.notes[0].contains("--base"));

    repo.run_git(&["branch", "backup"]);
    repo.run_git(&["config", "init.defaultBranch", "stable"]);
    assert_eq!(summarize_target(repo.path(), Target::Branch), TOPIC);
}

#[test]
fn the_remote_head_takes_precedence_over_a_common_name() {
    let repo = create_diverged_repo("stable");
    repo.run_git(&["branch", "main"]);
    repo.run_git(&["update-ref", "refs/remotes/origin/stable", "stable"]);
    repo.run_git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/stable"]);
    assert_eq!(summarize_target(repo.path(), Target::Branch), TOPIC);
    repo.run_git(&["checkout", "-q", "--detach"]);
    assert_eq!(summarize_target(repo.path(), Target::Branch), TOPIC);
}

#[test]
fn the_default_branch_shows_only_what_is_not_pushed() {
    let repo = create_diverged_repo("trunk");
    repo.run_git(&["checkout", "-q", "trunk"]);
    repo.write_file("draft", "d\n");
    assert_eq!(summarize_target(repo.path(), Target::Branch), ["Added draft +1 -0"]);
    repo.run_git(&["remote", "add", "origin", "."]);
    repo.run_git(&["update-ref", "refs/remotes/origin/trunk", "HEAD~"]);
    repo.run_git(&["branch", "--set-upstream-to=origin/trunk"]);
    assert_eq!(
        summarize_target(repo.path(), Target::Branch),
        ["Added draft +1 -0", "Added upstream +1 -0"]
    );
}

#[test]
fn a_first_commit_is_read_before_and_after_it_is_made() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let repo = Repo::init(&[format]);
        repo.write_file("a", "a\n");
        assert_eq!(summarize_target(repo.path(), Target::Branch), ["Added a +1 -0"]);
        repo.run_git(&["add", "a"]);
        assert_eq!(summarize_target(repo.path(), Target::Staged), ["Added a +1 -0"]);
        let id = repo.create_commit("Root");
        let source = open_last_commit(&repo);
        assert_eq!(summarize_change(&source.change), ["Added a +1 -0"]);
        assert_eq!((source.change.base, source.change.head), (None, Some(id)));
        assert_eq!(source.new.read_path("a").unwrap(), create_text_blob("a\n"));
    }
}

#[test]
fn ranges_and_bases_start_at_the_merge_base() {
    let repo = create_diverged_repo("trunk");
    repo.write_file("draft", "d\n");
    for range in ["trunk..topic", "trunk...topic", "trunk..", "topic"] {
        assert_eq!(summarize_target(repo.path(), Target::from_argument(range)), TOPIC, "{range}");
    }
    assert_eq!(
        summarize_target(repo.path(), Target::from_argument("..trunk")),
        ["Added upstream +1 -0"]
    );
    let base =
        |head: Option<&str>| Target::Base { base: "trunk".into(), head: head.map(Into::into) };
    assert_eq!(summarize_target(repo.path(), base(Some("topic"))), TOPIC);
    assert_eq!(summarize_target(repo.path(), base(None)), ["Added draft +1 -0", TOPIC[0]]);
    assert!(open_target(&repo, Target::from_argument("HEAD..HEAD~")).notes[0].contains("swapped"));
}

#[test]
fn a_merge_is_read_against_its_first_parent() {
    let repo = create_diverged_repo("trunk");
    repo.run_git(&["checkout", "-q", "trunk"]);
    repo.run_git(&["merge", "-q", "topic", "-m", "Merge it"]);
    let change = open_last_commit(&repo).change;
    assert_eq!(summarize_change(&change), TOPIC);
    assert_eq!(change.title, "Merge it");
}

#[test]
fn a_conflict_is_shown_in_the_working_tree_and_refused_in_the_index() {
    let repo = create_diverged_repo("trunk");
    repo.run_git(&["checkout", "-q", "trunk"]);
    repo.write_file("src/a", "a\nc\n");
    repo.create_commit("Add c");
    assert!(!repo.build_command().args(["merge", "topic"]).output().unwrap().status.success());
    assert_eq!(summarize_target(repo.path(), Target::Branch), ["Modified src/a +4 -0"]);
    assert!(
        format_error_with_hint(open_change(repo.path(), Target::Staged).unwrap_err())
            .contains("conflict")
    );
}

#[test]
fn linked_worktrees_and_bare_repositories_work() {
    let repo = create_diverged_repo("trunk");
    repo.run_git(&["worktree", "add", "-q", "-b", "other", "../linked"]);
    let linked = repo.path().with_file_name("linked");
    assert_eq!(summarize_target(&linked, Target::Branch), TOPIC);
    assert_eq!(find_repository_root(&linked.join("src")).unwrap(), Some(linked));

    let bare = clone_repo(&repo, &["--bare"]);
    let source = open_change(&bare, Target::from_argument("trunk..topic")).unwrap();
    assert_eq!(source.new.read_path("src/a").unwrap(), create_text_blob("a\nb\n"));
    assert!(
        format_error_with_hint(open_change(&bare, Target::Branch).unwrap_err())
            .contains("no working tree")
    );
}

#[test]
fn a_shallow_clone_says_how_to_deepen_it() {
    let repo = create_diverged_repo("trunk");
    let clone = clone_repo(&repo, &["--depth=1", "--no-single-branch"]);
    for target in ["HEAD", "origin/trunk..HEAD"] {
        let error = open_change(&clone, Target::from_argument(target)).unwrap_err();
        assert!(format_error_with_hint(error).contains("--unshallow"), "{target}");
    }
}

#[test]
fn a_bad_revision_or_directory_is_an_error() {
    let repo = create_diverged_repo("trunk");
    for revision in ["nope", "", "--all", "^HEAD", "HEAD:src/a", "nope..HEAD"] {
        let error = open_change(repo.path(), Target::from_argument(revision)).unwrap_err();
        assert!(format_error_with_hint(error).contains("is not a commit"), "{revision}");
    }
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(find_repository_root(directory.path()).unwrap(), None);
    assert!(
        format_error_with_hint(open_change(directory.path(), Target::Branch).unwrap_err())
            .contains("--diff")
    );
    assert!(open_change(&directory.path().join("absent"), Target::Branch).is_err());
}

#[test]
fn whole_files_are_chosen_by_path_with_or_without_git() {
    let repo =
        create_repo_with_files(&[(".gitignore", "*.log\n"), ("src/a", "a\n"), ("src2/b", "b\n")]);
    repo.write_file("src/new", "1\n2\n");
    repo.write_file("src/x.log", "x\n");
    let scan = |dir: &str, paths: &[&str]| {
        let paths: Vec<PathBuf> = paths.iter().map(PathBuf::from).collect();
        open_whole_files(&repo.path().join(dir), &paths).map(|whole| {
            let files = whole
                .paths
                .iter()
                .map(|path| whole.read_file_diff(path).unwrap().unwrap())
                .collect();
            summarize_change(&Change { files, ..Change::default() })
        })
    };
    let in_src = ["Added src/a +1 -0", "Added src/new +2 -0"];
    assert_eq!(scan("src", &[]).unwrap(), in_src);
    assert_eq!(scan("src", &["../src2/b"]).unwrap(), ["Added src2/b +1 -0"]);
    for path in ["absent", "src/x.log", "..", ".git"] {
        assert!(scan("", &["src", path]).is_err(), "{path}");
    }
    std::fs::remove_dir_all(repo.path().join(".git")).unwrap();
    assert_eq!(scan("", &["./src/", "src/a"]).unwrap(), in_src);
}

#[test]
fn a_commit_of_too_many_files_is_refused() {
    let repo = create_repo_with_files(&[("a", "a\n")]);
    let blob = repo.run_git(&["rev-parse", "HEAD:a"]);
    repo.write_file(
        "../list",
        (0..20_001).map(|n| format!("100644 {blob}\t{n}\n")).collect::<String>(),
    );
    let list = std::fs::File::open(repo.path().with_file_name("list")).unwrap();
    assert!(
        repo.build_command()
            .args(["update-index", "--index-info"])
            .stdin(list)
            .status()
            .unwrap()
            .success()
    );
    assert!(
        format_error_with_hint(open_change(repo.path(), Target::Staged).unwrap_err())
            .contains("20,000 files")
    );
}

#[test]
fn too_much_text_is_refused_tracked_or_not() {
    let repo = create_repo_with_files(&[("a", "a\n")]);
    let huge = format!("{}\n", "x".repeat(1 << 20)).repeat(65);
    for path in ["untracked", "a"] {
        repo.write_file(path, &huge);
        assert!(
            format_error_with_hint(open_change(repo.path(), Target::Branch).unwrap_err())
                .contains("64 MiB")
        );
        repo.delete_file(path);
    }
}

#[test]
fn too_many_lines_are_refused_tracked_or_not() {
    let repo = create_repo_with_files(&[("a", "a\n")]);
    let empty_lines = "\n".repeat(3_000_001);
    for path in ["untracked", "a"] {
        repo.write_file(path, &empty_lines);
        let message = format_error_with_hint(open_change(repo.path(), Target::Branch).unwrap_err());
        assert!(message.contains("3 million lines"), "{message}");
        repo.delete_file(path);
    }
}
