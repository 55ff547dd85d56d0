//! Commits a case's two directories, so that it is read like any other change.

use std::path::Path;

use tempfile::TempDir;

use super::git;
use crate::error::Error;

/// A temporary repository, with its base and head.
pub fn commit_directories(base: &Path, head: &Path) -> Result<(TempDir, String, String), Error> {
    let repository = TempDir::new()
        .map_err(|cause| Error::new(format!("cannot create a temporary directory: {cause}")))?;
    git::init_bare(repository.path())?;
    let base = commit_directory(repository.path(), base, &[])?;
    let head = commit_directory(repository.path(), head, &["-p", &base])?;
    Ok((repository, base, head))
}

fn commit_directory(repository: &Path, directory: &Path, parent: &[&str]) -> Result<String, Error> {
    if !directory.is_dir() {
        return Err(Error::new(format!("{} is not a directory", directory.display())));
    }
    let run = |arguments: &[&str]| {
        let mut command = git::build_command_in(directory);
        command.env("GIT_DIR", repository).env("GIT_WORK_TREE", ".");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "firstpass");
            command.env(format!("GIT_{role}_EMAIL"), "firstpass@localhost");
            command.env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        git::run_command(command.args(arguments))
    };
    // Clear the index: a file with equal size and mtime in both directories would look unchanged.
    run(&["read-tree", "--empty"])?;
    run(&["add", "--all", "--force"])?;
    let tree = run(&["write-tree"])?;
    run(&[&["commit-tree", "--no-gpg-sign", "-m", "Change", &tree], parent].concat())
}
