//! The user's git configuration does not affect the result, and reading never writes a file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use firstpass_change::{Change, Target, open_change};
use firstpass_testkit::repo::Repo;

use crate::{create_repo_with_files, generate_lines, summarize_change};

fn create_repo_with_changes() -> Repo {
    let text = generate_lines(40).replace("line 4\n", "\n");
    let repo = create_repo_with_files(&[
        ("src/é", &text),
        ("one", &generate_lines(9)),
        ("two", &"other\n".repeat(9)),
    ]);
    repo.create_branch("topic");
    repo.write_file("src/é", text.replace("line 5\n", "five\n").replace("line 15\n", "fifteen\n"));
    repo.run_git(&["mv", "one", "first"]);
    repo.run_git(&["mv", "two", "second"]);
    repo.write_file("first", generate_lines(10));
    repo.write_file("second", "other\n".repeat(10));
    repo.create_commit("Édit");
    repo.write_file(".gitattributes", "* diff=custom\nsecond filter=x=y\n");
    repo.run_git(&["add", "-A"]);
    repo.write_file("first", generate_lines(11));
    repo.write_file("second", "other\n".repeat(11));
    repo
}

fn open_all_targets(dir: &Path) -> Vec<Change> {
    let read = |target| {
        let source = open_change(dir, target).unwrap();
        assert!(!source.new.list_paths().unwrap().is_empty());
        source.change
    };
    [Target::Branch, Target::Staged, Target::from_argument("HEAD")].map(read).into()
}

fn read_directory_contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => read_directory_contents(&path),
    };
    paths.flat_map(read).collect()
}

#[test]
fn hostile_settings_change_nothing_and_run_nothing() {
    let repo = create_repo_with_changes();
    // A configured filter exempts its files, so the expected changes have one too.
    repo.run_git(&["config", "filter.x=y.smudge", "cat"]);
    let expected = open_all_targets(repo.path());
    repo.write_file("../attributes", "* -diff\n");
    repo.write_file("../order", "src/*\n");
    for setting in [
        "color.ui always",
        "core.abbrev 4",
        "core.attributesFile ../attributes",
        "core.bigFileThreshold 1",
        "core.fsmonitor touch ran;",
        "core.quotePath false",
        "diff.algorithm patience",
        "diff.context 0",
        "diff.custom.command touch ran;",
        "diff.custom.textconv touch ran;",
        "diff.external touch ran;",
        "diff.interHunkContext 20",
        "diff.mnemonicPrefix true",
        "diff.noprefix true",
        "diff.orderFile ../order",
        "diff.relative true",
        "diff.renameLimit 1",
        "diff.renames false",
        "diff.submodule log",
        "diff.suppressBlankEmpty true",
        "filter.x=y.clean touch ran;",
        "filter.x=y.process touch ran;",
        "filter.x=y.required true",
        "format.pretty oneline",
        "i18n.logOutputEncoding latin1",
        "log.showSignature true",
        "status.showUntrackedFiles no",
    ] {
        let (key, value) = setting.split_once(' ').unwrap();
        repo.run_git(&["config", key, value]);
    }
    let before = read_directory_contents(repo.path());
    assert_eq!(open_all_targets(&repo.path().join("src")), expected);
    assert!(read_directory_contents(repo.path()) == before, "a file was written");
}

/// A process cannot safely change its own environment, so this test runs itself again.
#[test]
fn hostile_variables_change_nothing() {
    if std::env::var_os("GIT_DIFF_OPTS").is_none() {
        let again = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "settings::hostile_variables_change_nothing"])
            .envs([("GIT_DIFF_OPTS", "-u0"), ("GIT_EXTERNAL_DIFF", "false"), ("GIT_DIR", "absent")])
            .envs([("GIT_INDEX_FILE", "absent"), ("GIT_CONFIG_PARAMETERS", "'diff.renamelimit=1'")])
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&again.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let changes = open_all_targets(create_repo_with_changes().path());
    assert_eq!(summarize_change(&changes[1]), ["Added .gitattributes +2 -0"]);
    assert_eq!(
        summarize_change(&changes[2]),
        ["Renamed one > first +1 -0", "Renamed two > second +1 -0", "Modified src/é +2 -2"]
    );
    assert_eq!(changes[2].files[2].hunks[0].lines.len(), 8);
}
