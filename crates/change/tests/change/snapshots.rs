//! Which files a snapshot exposes, and which it must not.

use std::sync::Mutex;

use firstpass_change::{Blob, Git, Snapshot, Target};
use firstpass_testkit::repo::Repo;

use crate::{
    PNG_BYTES, create_repo_with_files, create_text_blob, encode_utf16, open_last_commit,
    open_target,
};

fn open_all_snapshot_kinds(repo: &Repo) -> [Snapshot; 3] {
    [
        open_last_commit(repo).new,
        open_target(repo, Target::Staged).new,
        open_target(repo, Target::Branch).new,
    ]
}

fn collect_visited_files(snapshot: &Snapshot, paths: &[&str]) -> Vec<(String, String)> {
    let seen = Mutex::new(Vec::new());
    let note = |path: &str, bytes: &[u8]| {
        seen.lock().unwrap().push((path.to_owned(), String::from_utf8_lossy(bytes).into_owned()));
    };
    snapshot.visit_files(paths, &note).unwrap();
    let mut seen = seen.into_inner().unwrap();
    seen.sort();
    seen
}

#[cfg(unix)]
#[test]
fn only_listed_regular_files_are_read() {
    use std::os::unix::fs::symlink;
    let repo = create_repo_with_files(&[(".gitignore", ".env\n"), ("src/a", "a\n")]);
    repo.write_file(".env", "private");
    repo.write_file("../outside/a", "private");
    symlink("../outside/a", repo.path().join("link")).unwrap();
    symlink("../outside", repo.path().join("folder")).unwrap();
    repo.create_commit("Links");
    let absolute = repo.path().join("src/a");
    let forbidden_paths = [
        "link",
        "folder/a",
        ".env",
        ".git/HEAD",
        "../outside/a",
        "src/../src/a",
        "src",
        "",
        "a\nb",
        absolute.to_str().unwrap(),
    ];
    for snapshot in open_all_snapshot_kinds(&repo) {
        assert_eq!(*snapshot.list_paths().unwrap(), [".gitignore", "src/a"]);
        for path in forbidden_paths {
            assert_eq!(snapshot.read_path(path).unwrap(), Blob::Missing, "{path}");
        }
        assert_eq!(collect_visited_files(&snapshot, &forbidden_paths), []);
    }

    let working_tree = open_target(&repo, Target::Branch).new;
    assert_eq!(working_tree.read_path("src/a").unwrap(), create_text_blob("a\n"));
    std::fs::remove_dir_all(repo.path().join("src")).unwrap();
    symlink("../outside", repo.path().join("src")).unwrap();
    assert_eq!(working_tree.read_path("src/a").unwrap(), Blob::Missing);
    assert_eq!(collect_visited_files(&working_tree, &["src/a"]), []);
}

#[test]
fn large_and_binary_files_do_not_disturb_later_reads() {
    let repo = create_repo_with_files(&[("large", &"x".repeat((2 << 20) + 1)), ("empty", "")]);
    repo.write_file("picture", PNG_BYTES);
    repo.write_file("wide", encode_utf16("\u{feff}wide\n", u16::to_be_bytes));
    repo.create_commit("More");
    for snapshot in open_all_snapshot_kinds(&repo) {
        let blobs =
            ["large", "picture", "empty", "wide"].map(|path| snapshot.read_path(path).unwrap());
        assert_eq!(
            blobs,
            [Blob::TooLarge, Blob::Binary, create_text_blob(""), create_text_blob("wide\n")]
        );
        assert_eq!(
            collect_visited_files(&snapshot, &["large", "wide"]),
            [("wide".into(), "wide\n".into())]
        );
    }
}

#[test]
fn a_long_list_is_visited_once_each() {
    let files: Vec<_> =
        (100..600).map(|n| (format!("d/{n}"), format!("{n}\n").repeat(200))).collect();
    let repo = create_repo_with_files(
        &files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>(),
    );
    let paths: Vec<&str> = files.iter().map(|(path, _)| path.as_str()).collect();
    for snapshot in
        open_all_snapshot_kinds(&repo).into_iter().chain([Snapshot::from_files(files.clone())])
    {
        assert!(collect_visited_files(&snapshot, &paths) == files);
    }
}

#[test]
fn a_missing_object_is_an_error_and_not_a_missing_file() {
    let repo = create_repo_with_files(&[("a", "a\n")]);
    // Changed files are preloaded, so the deleted object must be from the previous commit.
    repo.write_file("b", "b\n");
    repo.create_commit("Add another");
    let snapshot = open_last_commit(&repo).new;
    let id = repo.run_git(&["rev-parse", "HEAD:a"]);
    repo.delete_file("a");
    repo.delete_file(&format!(".git/objects/{}/{}", &id[..2], &id[2..]));
    assert!(snapshot.read_path("a").unwrap_err().to_string().contains(&id));
    assert!(snapshot.visit_files(&["a"], &|_, _| {}).is_err());
    assert!(firstpass_change::open_change(repo.path(), Target::from_argument("HEAD^")).is_err());
}

#[test]
fn a_visit_reads_the_other_files_and_names_those_with_a_missing_or_damaged_object() {
    let files: Vec<_> = (100..600)
        .map(|n| {
            (format!("d/{n}"), (0..300).map(|line| format!("{}\n", n * line)).collect::<String>())
        })
        .collect();
    let repo = create_repo_with_files(
        &files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>(),
    );
    let snapshot = Snapshot::from_commit(&Git::new(repo.path()), "HEAD");
    // Each path has the number of bytes that remain of its object file, or none if it is deleted.
    let damage = [("d/100", None), ("d/150", Some(300)), ("d/151", Some(0)), ("d/599", None)];
    for (path, length) in damage {
        let id = repo.run_git(&["rev-parse", &format!("HEAD:{path}")]);
        let object = format!(".git/objects/{}/{}", &id[..2], &id[2..]);
        let bytes = std::fs::read(repo.path().join(&object)).unwrap();
        repo.delete_file(&object);
        if let Some(length) = length {
            repo.write_file(&object, &bytes[..length]);
        }
    }
    let paths: Vec<&str> = files.iter().map(|(path, _)| path.as_str()).collect();
    let actual = Mutex::new(Vec::new());
    let record = |path: &str, bytes: &[u8]| {
        actual.lock().unwrap().push((path.to_owned(), String::from_utf8(bytes.into()).unwrap()));
    };
    let error = snapshot.visit_files(&paths, &record).unwrap_err();
    assert_eq!(error.to_string(), "cannot read `d/100`, `d/150`, `d/151`, `d/599`");
    let mut actual = actual.into_inner().unwrap();
    actual.sort();
    let unread_paths = ["d/100", "d/150", "d/151", "d/599"];
    let expected = files.iter().filter(|(path, _)| !unread_paths.contains(&path.as_str()));
    assert!(actual.iter().eq(expected));
    assert!(snapshot.read_path("d/150").is_err());
    assert_eq!(snapshot.read_path("d/101").unwrap(), create_text_blob(&files[1].1));
}

#[test]
fn changed_files_read_alike_before_and_after_one_that_is_too_large_to_keep() {
    let repo = create_repo_with_files(&[("a", "old a\n"), ("b", "old b\n"), ("c", "old c\n")]);
    repo.write_file("a", "new a\n");
    repo.write_file("b", "a line of some length\n".repeat(100_000));
    repo.write_file("c", "new c\n");
    repo.create_commit("Grow one");
    let source = open_last_commit(&repo);
    for path in ["a", "c"] {
        assert_eq!(source.old.read_path(path).unwrap(), Blob::Text(format!("old {path}\n")));
        assert_eq!(source.new.read_path(path).unwrap(), Blob::Text(format!("new {path}\n")));
    }
    assert_eq!(source.new.read_path("b").unwrap(), Blob::TooLarge);
    let expected = ["a", "c"].map(|path| (path.to_owned(), format!("new {path}\n")));
    assert_eq!(collect_visited_files(&source.new, &["a", "b", "c"]), expected);
}
