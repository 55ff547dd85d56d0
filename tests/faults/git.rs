//! A missing or outdated git.

use firstpass_testkit::assert_contains;
use firstpass_testkit::shop::DIVISION;

use crate::fixture::{Fixture, assert_success, run_command};

/// A git stub that rejects every option except `--version`.
const OLD_GIT: &str = r#"[ "$1" = --version ] && exec echo 'git version 2.31.1 (Vendor Git-7)'
    echo 'usage: git' >&2; exit 129"#;

#[test]
fn a_local_command_says_which_git_to_install() {
    let fixture = Fixture::new();
    let paths = [
        (fixture.user.home().join("empty").display().to_string(), "install git and put it"),
        (fixture.install_git_wrapper(OLD_GIT), "install git 2.32 or newer"),
    ];
    for (path, hint) in paths {
        for arguments in ["review", "review HEAD", "scan", "doctor"] {
            let outcome = run_command(fixture.build_command(arguments).env("PATH", &path));
            assert_ne!(outcome.code, 0, "{arguments}");
            assert_contains(&(outcome.stdout + &outcome.stderr), hint);
        }
    }
}

#[test]
fn a_pull_request_is_read_from_the_api_and_the_report_says_so() {
    let fixture = Fixture::new();
    let is_old = r#"[ "$1" = --version ] && exec echo 'git version 2.30.2'"#;
    let paths = [
        (fixture.user.home().join("empty").display().to_string(), "cannot run git"),
        (fixture.install_git_wrapper(is_old), "git version 2.30.2 is too old"),
    ];
    for (path, cause) in paths {
        let mut review = fixture.build_pull_review_command();
        let outcome = run_command(review.current_dir(fixture.user.home()).env("PATH", path));
        assert_eq!(outcome.code, 3);
        assert_contains(&outcome.stdout, DIVISION.title);
        assert_contains(&outcome.stdout, "Git could not fetch the code");
        assert_contains(&outcome.stderr, cause);
    }
    assert!(fixture.shop.forge.list_git_requests().is_empty());
}

#[test]
fn a_diff_and_a_directory_need_no_git() {
    let fixture = Fixture::new();
    let (repo, directory) = (&fixture.shop.repo, fixture.user.home().join("plain"));
    std::fs::create_dir(&directory).unwrap();
    std::fs::copy(repo.path().join("price.py"), directory.join("price.py")).unwrap();
    std::fs::write(fixture.user.home().join("a.diff"), repo.run_git(&["diff", "trunk"])).unwrap();
    for arguments in ["review --diff ../a.diff", "scan"] {
        let outcome = assert_success(
            fixture.build_command(arguments).current_dir(&directory).env("PATH", &directory),
        );
        assert_contains(&outcome.stdout, DIVISION.title);
    }
}
