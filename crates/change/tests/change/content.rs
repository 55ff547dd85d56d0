//! Text and binary classification, symbolic links and submodules.

use firstpass_change::{Blob, Target, decode_text};

use crate::{
    PNG_BYTES, create_repo_with_files, create_text_blob, encode_utf16, generate_lines,
    open_last_commit, open_target, parse_valid_diff, summarize_change,
};

#[test]
fn a_change_cannot_hide_text_as_binary() {
    let repo = create_repo_with_files(&[
        ("marked.py", &generate_lines(20)),
        ("nul.sh", "safe\n"),
        ("fake.sh", "safe\n"),
    ]);
    repo.write_file("picture", PNG_BYTES);
    repo.create_commit("Picture");
    repo.write_file(".gitattributes", "*.py binary\npicture diff\n");
    repo.write_file("marked.py", generate_lines(20).replace("line 9\n", "hidden\n"));
    repo.write_file("added.py", "hidden\n");
    repo.write_file("nul.sh", "safe\n# \0\nhidden\n");
    repo.write_file("fake.sh", b"\xff\xfe\nhidden\n");
    repo.write_file("picture", [PNG_BYTES, b"more"].concat());
    let check = |target| {
        let source = open_target(&repo, target);
        assert_eq!(
            summarize_change(&source.change),
            [
                "Added .gitattributes +2 -0",
                "Added added.py +1 -0",
                "Modified fake.sh +2 -1",
                "Modified marked.py +1 -1",
                "Modified nul.sh +2 -0",
                "Modified picture Binary",
            ]
        );
        assert_eq!(
            source.new.read_path("nul.sh").unwrap(),
            create_text_blob("safe\n# \0\nhidden\n")
        );
        assert_eq!(
            source.new.read_path("fake.sh").unwrap(),
            create_text_blob("\u{fffd}\u{fffd}\nhidden\n")
        );
        let by_git = parse_valid_diff(repo.run_git(&[
            "diff",
            "--text",
            &source.change.base.clone().unwrap(),
            "marked.py",
        ]));
        assert_eq!(source.change.find_file("marked.py"), by_git.files.first());
    };
    check(Target::Branch);
    repo.run_git(&["add", "-A"]);
    check(Target::Staged);
    check(Target::Commit(repo.create_commit("Hide")));
}

#[test]
fn utf16_source_is_text() {
    let repo = create_repo_with_files(&[]);
    repo.write_file("a.ps1", encode_utf16("\u{feff}one\r\n上\r\n", u16::to_le_bytes));
    repo.create_commit("Add");
    repo.write_file("a.ps1", encode_utf16("\u{feff}one\r\n下\r\n", u16::to_le_bytes));
    repo.create_commit("Edit");
    let source = open_last_commit(&repo);
    let texts: Vec<_> = source.change.files[0].lines().map(|line| line.text.as_str()).collect();
    assert_eq!(texts, ["one", "上", "下"]);
    assert_eq!(source.new.read_path("a.ps1").unwrap(), create_text_blob("one\n下\n"));
}

#[test]
fn decoding_keeps_gits_line_numbers() {
    assert_eq!(decode_text(b"\xef\xbb\xbfa\r\nb\rc\x0c\xe9\n"), "a\nb\rc\x0c\u{fffd}\n");
}

#[test]
fn an_untracked_file_with_nul_bytes_is_binary() {
    let repo = create_repo_with_files(&[("empty", "")]);
    repo.write_file("core", b"ELF\0\0\x01");
    repo.write_file("empty", PNG_BYTES);
    assert_eq!(
        summarize_change(&open_target(&repo, Target::Branch).change),
        ["Added core Binary", "Modified empty Binary"]
    );
}

#[test]
fn a_binary_file_that_had_no_nul_byte_stays_binary() {
    let repo = create_repo_with_files(&[("table", "\n\x04\x08\x01\x10\x02")]);
    repo.write_file("table", "\n\x04\x08\x01\x10\0");
    assert_eq!(
        summarize_change(&open_target(&repo, Target::Branch).change),
        ["Modified table Binary"]
    );
}

#[test]
fn unstaged_moves_and_untracked_files_give_one_entry_each() {
    let repo = create_repo_with_files(&[
        ("was", "moved\n"),
        ("kept", "1\n"),
        ("edited", "1\n2\n"),
        ("touched", "t\n"),
    ]);
    repo.delete_file("was");
    repo.write_file("is", "moved\n");
    repo.run_git(&["rm", "-q", "--cached", "kept", "edited"]);
    repo.write_file("edited", "1\n3\n");
    repo.delete_file("touched");
    repo.write_file("touched", "t\n");
    let change = open_target(&repo, Target::Branch).change;
    assert_eq!(summarize_change(&change), ["Modified edited +1 -1", "Renamed was > is +0 -0"]);
}

#[test]
fn a_submodule_is_never_read_as_a_file() {
    let repo = create_repo_with_files(&[]);
    for digit in ["1", "2"] {
        repo.run_git(&[
            "update-index",
            "--add",
            "--cacheinfo",
            &format!("160000,{},lib", digit.repeat(40)),
        ]);
        repo.run_git(&["commit", "-qm", "Bump"]);
    }
    repo.run_git(&["config", "diff.ignoreSubmodules", "all"]);
    let source = open_last_commit(&repo);
    assert_eq!(summarize_change(&source.change), ["Modified lib Submodule"]);
    assert_eq!(source.new.read_path("lib").unwrap(), Blob::Missing);
    let log = repo.run_git(&["show", "--submodule=log", "--ignore-submodules=none"]);
    assert_eq!(summarize_change(&parse_valid_diff(log)), ["Modified lib Submodule"]);
}

#[cfg(unix)]
#[test]
fn a_link_replaced_by_a_file_keeps_both_sides() {
    let repo = create_repo_with_files(&[]);
    std::os::unix::fs::symlink("target", repo.path().join("x")).unwrap();
    assert_eq!(summarize_change(&open_target(&repo, Target::Branch).change), ["Added x Symlink"]);
    repo.create_commit("Link");
    repo.delete_file("x");
    repo.write_file("x", "1\n2\n");
    repo.create_commit("File");
    assert_eq!(summarize_change(&open_last_commit(&repo).change), ["Modified x +2 -1"]);
}

#[cfg(target_os = "linux")]
#[test]
fn unusual_file_names_are_preserved() {
    use std::os::unix::ffi::OsStrExt;
    let repo = create_repo_with_files(&[]);
    for name in [&b" a b "[..], b"-\n\"\\\t\r", b"caf\xe9"] {
        std::fs::write(repo.path().join(std::ffi::OsStr::from_bytes(name)), "x\n").unwrap();
    }
    let untracked = open_target(&repo, Target::Branch);
    repo.create_commit("Names");
    for source in [untracked, open_last_commit(&repo)] {
        let paths: Vec<_> = source.change.files.iter().map(|file| file.path.as_str()).collect();
        assert_eq!(paths, [" a b ", "-\n\"\\\t\r", "caf%E9"]);
        assert!(
            paths.iter().all(|path| source.new.read_path(path).unwrap() == create_text_blob("x\n"))
        );
    }
}

#[cfg(unix)]
#[test]
fn an_untracked_file_has_the_mode_that_git_would_record() {
    use std::os::unix::fs::PermissionsExt;
    let repo = create_repo_with_files(&[("old.sh", "moved\n")]);
    repo.delete_file("old.sh");
    repo.write_file("new.sh", "moved\n");
    std::fs::set_permissions(repo.path().join("new.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let change = open_target(&repo, Target::Branch).change;
    assert_eq!(summarize_change(&change), ["Renamed old.sh > new.sh +0 -0"]);
    let metadata = &change.files[0].metadata;
    assert_eq!((metadata.old.mode, metadata.new.mode), (Some(0o100644), Some(0o100755)));
}
