//! Other users of the machine must not be able to read what firstpass stores.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use firstpass_testkit::github::{FakeGitHub, Token};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::node::ServerProcess;
use firstpass_testkit::scenario::{commit_to_work_branch, create_sample_repo};
use firstpass_testkit::shop::TWO_DEFECTS;

use crate::create_sandbox;

fn is_private(path: &Path) -> bool {
    matches!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600 | 0o700)
}

#[test]
fn every_command_creates_the_data_directory_and_its_contents_private() {
    let repo = create_sample_repo(&[]);
    let forge = FakeGitHub::start(&repo);
    commit_to_work_branch(&repo, &TWO_DEFECTS);
    let pull_url = forge.open_pull(&repo).get_url();
    let model = FakeModel::start(|_| FakeResponse::from_text("This reply is not JSON."));
    let create_user = || {
        create_sandbox()
            .model(model.get_url())
            .env("GITHUB_API_URL", forge.get_api_url())
            .env("GITHUB_TOKEN", forge.create_token(Token::App))
    };
    let commands: [(&[&str], &str); 4] = [
        (&["doctor", "--offline"], ""),
        (&["review", "--no-cache", "-C", repo.path().to_str().unwrap()], "samples"),
        (&["review", &pull_url], "mirrors"),
        (&["operator", "add", "lead", "--viewer"], "firstpass.db"),
    ];
    for (arguments, expected_entry) in commands {
        let user = create_user();
        let outcome = user.run_command(user.home(), arguments);
        assert!(user.get_data_dir().join(expected_entry).exists(), "{outcome:#?}");
        assert!(is_private(&user.get_data_dir()), "{arguments:?}");
    }

    // An existing directory, such as a mounted volume, keeps its mode.
    let user = create_user();
    fs::create_dir_all(user.get_data_dir()).unwrap();
    fs::set_permissions(user.get_data_dir(), fs::Permissions::from_mode(0o755)).unwrap();
    commands.iter().for_each(|(arguments, _)| drop(user.run_command(user.home(), arguments)));
    let _node = ServerProcess::start(&user);
    let paths = fs::read_dir(user.get_data_dir()).unwrap().map(|entry| entry.unwrap().path());
    let mut readable_paths: Vec<PathBuf> = paths.filter(|path| !is_private(path)).collect();
    // The lock is empty, and the address file holds only a port.
    readable_paths.retain(|path| !path.ends_with("server.lock") && !path.ends_with("address"));
    assert!(user.get_data_dir().join("admin-token").exists());
    assert_eq!(readable_paths, [] as [PathBuf; 0]);
}
