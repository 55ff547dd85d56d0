//! Files that git stores through a clean/smudge filter.

use std::fs::File;
use std::time::{Duration, SystemTime};

use firstpass_change::{
    Blob, ChangeSource, Content, Git, Snapshot, Target, WholeFiles, open_commits, open_whole_files,
};
use firstpass_testkit::repo::Repo;

use crate::{
    create_repo_with_files, create_text_blob, open_last_commit, open_target, summarize_change,
};

const ROT13: &str = "tr a-zA-Z n-za-mN-ZA-M";
const PLAINTEXT: &str = "salary = 100\n";

/// `private/pay.py` is committed encrypted, by `pattern` in `attributes_file`.
fn create_repo(attributes_file: &str, pattern: &str) -> Repo {
    let repo = Repo::new();
    repo.run_git(&["config", "filter.seal.clean", ROT13]);
    let user_attributes = repo.path().with_file_name("attributes");
    repo.run_git(&["config", "core.attributesFile", user_attributes.to_str().unwrap()]);
    repo.write_file(attributes_file, format!("{pattern} filter=seal\n"));
    repo.write_file("private/pay.py", PLAINTEXT);
    repo.write_file("app.py", "one\n");
    repo.create_commit("Start");
    assert_eq!(repo.run_git(&["cat-file", "blob", "HEAD:private/pay.py"]), "fnynel = 100");
    repo
}

fn set_modified_time(repo: &Repo, path: &str, time: SystemTime) {
    File::options().write(true).open(repo.path().join(path)).unwrap().set_modified(time).unwrap();
}

#[track_caller]
fn assert_hidden(snapshot: &Snapshot) {
    let paths = ["private/pay.py", "private/new.py"];
    for path in paths {
        assert_eq!(snapshot.read_path(path).unwrap(), Blob::Missing);
        assert!(!snapshot.list_paths().unwrap().contains(&path.to_owned()));
    }
    snapshot.visit_files(&paths, &|path, _| panic!("{path} was visited")).unwrap();
    assert!(matches!(snapshot.read_path("app.py").unwrap(), Blob::Text(_)));
}

#[track_caller]
fn assert_filtered(source: &ChangeSource) {
    assert_eq!(
        summarize_change(&source.change),
        [
            "Modified app.py +1 -1",
            "Added private/new.py Encrypted",
            "Modified private/pay.py Encrypted"
        ]
    );
    assert!(source.change.files[1..].iter().all(|file| file.hunks.is_empty()));
    assert_hidden(&source.old);
    assert_hidden(&source.new);
}

#[test]
fn every_attributes_source_hides_a_filtered_file_from_every_target() {
    for (attributes_file, pattern) in [
        (".gitattributes", "private/**"),
        ("private/.gitattributes", "*.py"),
        (".git/info/attributes", "private/**"),
        ("../attributes", "private/**"),
    ] {
        let repo = create_repo(attributes_file, pattern);
        repo.write_file("private/pay.py", "salary = 200\n");
        repo.write_file("private/new.py", "bonus = 5\n");
        repo.write_file("app.py", "two\n");
        assert_filtered(&open_target(&repo, Target::Branch));
        repo.run_git(&["add", "--all"]);
        assert_filtered(&open_target(&repo, Target::Staged));
        let diff = repo.run_git(&["diff", "--cached"]);
        assert_filtered(&open_target(&repo, Target::Diff(diff.into())));
        let files = open_whole_files(repo.path(), &["private".into()]).unwrap();
        assert!(files.paths.contains(&"private/pay.py".to_owned()));
        let file = files.read_file_diff("private/pay.py").unwrap().unwrap();
        assert_eq!((file.content, file.hunks.len()), (Content::Encrypted, 0));
        assert_hidden(&files.snapshot);
    }
}

#[test]
fn a_committed_filter_applies_without_its_driver() {
    let repo = create_repo(".gitattributes", "private/**");
    repo.run_git(&["config", "--remove-section", "filter.seal"]);
    repo.write_file("private/pay.py", "salary = 2000\n");
    repo.write_file("private/new.py", "bonus = 5\n");
    repo.write_file("app.py", "two\n");
    assert_filtered(&open_target(&repo, Target::Branch));
    let head = repo.create_commit("Edit");
    assert_filtered(&open_last_commit(&repo));
    assert_hidden(&WholeFiles::from_commit(&Git::new(repo.path()), &head).unwrap().snapshot);
}

#[test]
fn adding_or_deleting_the_attribute_does_not_expose_a_file() {
    let repo = create_repo(".gitattributes", "private/**");
    repo.delete_file(".gitattributes");
    repo.write_file("private/pay.py", "salary = 2000\n");
    repo.write_file("keys/.gitattributes", "* filter=seal\n");
    repo.write_file("keys/new", PLAINTEXT);
    assert_eq!(
        summarize_change(&open_target(&repo, Target::Branch).change),
        [
            "Deleted .gitattributes +0 -1",
            "Added keys/.gitattributes +1 -0",
            "Added keys/new Encrypted",
            "Modified private/pay.py Encrypted",
        ]
    );
}

#[test]
fn a_change_cannot_exempt_its_own_files() {
    let repo = create_repo_with_files(&[("app.py", "one\n")]);
    let git = Git::new(repo.path());
    let base_tip = Snapshot::from_commit(&git, &git.resolve_revision("HEAD").unwrap());
    repo.write_file(".gitattributes", "* filter=invented\n");
    repo.write_file("app.py", "two\n");
    let expected = ["Added .gitattributes +1 -0", "Modified app.py +1 -1"];
    assert_eq!(summarize_change(&open_target(&repo, Target::Branch).change), expected);
    let merge_base = repo.create_commit("Declare a filter");
    assert_eq!(summarize_change(&open_last_commit(&repo).change), expected);
    assert_eq!(
        summarize_change(&open_target(&repo, Target::Diff(repo.run_git(&["show"]).into())).change),
        expected
    );

    repo.write_file("app.py", "three\n");
    let source = open_commits(&git, &merge_base, &repo.create_commit("Edit"), &base_tip).unwrap();
    assert_eq!(summarize_change(&source.change), ["Modified app.py +1 -1"]);
}

#[test]
fn an_untouched_filtered_file_is_not_changed_and_no_filter_runs() {
    let repo = create_repo(".gitattributes", "private/**");
    repo.run_git(&["config", "filter.seal.clean", "touch ran"]);
    // Git compares the content of every file that is not older than the index.
    set_modified_time(&repo, ".git/index", SystemTime::now() - Duration::from_secs(60));
    let source = open_target(&repo, Target::Branch);
    assert_eq!(source.change.files, []);
    assert_hidden(&source.new);

    // Without the filter, a new timestamp cannot be told from an edit that keeps the size.
    set_modified_time(&repo, "private/pay.py", SystemTime::now() + Duration::from_secs(60));
    assert_eq!(
        summarize_change(&open_target(&repo, Target::Branch).change),
        ["Modified private/pay.py Encrypted"]
    );
    assert!(!repo.path().join("ran").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_directory_whose_name_is_not_utf8_has_its_attributes_applied() {
    use std::os::unix::ffi::OsStrExt;
    let repo = create_repo(".gitattributes", "private/**");
    let directory = repo.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&directory).unwrap();
    std::fs::write(directory.join(".gitattributes"), "key filter=seal\n").unwrap();
    std::fs::write(directory.join("key"), PLAINTEXT).unwrap();
    assert_eq!(
        summarize_change(&open_target(&repo, Target::Branch).change)[1],
        "Added caf%E9/key Encrypted"
    );
}

#[test]
fn an_lfs_file_is_changed_only_if_it_differs_from_its_pointer() {
    let create_pointer = |sha256: &str, size: usize| {
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n")
    };
    let text_pointer =
        create_pointer("5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03", 6);
    let repo = create_repo_with_files(&[
        (".gitattributes", "*.dat filter=lfs -text\n"),
        ("text.dat", &text_pointer),
        ("edited.dat", &text_pointer),
        ("not-lfs.txt", &text_pointer),
        (
            "binary.dat",
            &create_pointer("6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d", 1),
        ),
    ]);
    repo.write_file("text.dat", "hello\n");
    repo.write_file("edited.dat", "jello\n");
    repo.write_file("not-lfs.txt", "hello\n");
    repo.write_file("binary.dat", "\0");
    let source = open_target(&repo, Target::Branch);
    assert_eq!(
        summarize_change(&source.change),
        ["Modified edited.dat +1 -3", "Modified not-lfs.txt +1 -3"]
    );
    assert_eq!(source.new.read_path("text.dat").unwrap(), create_text_blob("hello\n"));
}

#[test]
fn a_file_that_is_moved_out_of_its_filter_stays_hidden() {
    for (new_path, is_staged) in [("open/pay.py", false), ("open/pay.py", true), ("wages.py", true)]
    {
        let repo = create_repo(".gitattributes", "private/**");
        repo.write_file("open/.keep", "");
        if is_staged {
            repo.run_git(&["mv", "private/pay.py", new_path]);
        } else {
            repo.write_file(new_path, PLAINTEXT);
            repo.delete_file("private/pay.py");
        }
        let source = open_target(&repo, Target::Branch);
        assert_eq!(source.change.find_file(new_path).unwrap().content, Content::Encrypted);
        assert_eq!(source.new.read_path(new_path).unwrap(), Blob::Missing, "{new_path}");
    }
}
