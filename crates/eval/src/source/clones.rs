//! Locates or fetches the repositories of the cases.

use std::collections::HashMap;
use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use firstpass_change::Git;

use super::git;
use crate::error::Error;

pub struct CloneDirectory {
    directory: PathBuf,
    /// The URL prefix for `owner/name`. If `None`, the clones are the user's and are read-only.
    remote: Option<String>,
    /// One fetch at a time for each repository.
    fetch_locks: Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

impl CloneDirectory {
    pub fn from_existing(directory: PathBuf) -> Self {
        Self { directory, remote: None, fetch_locks: Mutex::default() }
    }

    pub fn from_remote(directory: PathBuf, remote: &str) -> Self {
        let slash = if remote.ends_with(['/', ':']) { "" } else { "/" };
        Self { remote: Some(format!("{remote}{slash}")), ..Self::from_existing(directory) }
    }

    /// The git directory of a repository that holds the commits.
    pub(super) fn ensure_commits(&self, repo: &str, commits: [&str; 2]) -> Result<PathBuf, Error> {
        let flat = self.directory.join(repo.replace('/', "+"));
        let Some(remote) = &self.remote else {
            let locations = [self.directory.join(repo), flat];
            let Some(dir) = locations.iter().find(|dir| is_repository(dir)) else {
                let [nested, flat] = locations.each_ref().map(|dir| dir.display());
                return Err(Error::new(format!("there is no clone at {nested} or {flat}")));
            };
            return find_git_dir(dir);
        };
        let fetch_lock = {
            let mut fetch_locks = self.fetch_locks.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(fetch_locks.entry(repo.to_owned()).or_default())
        };
        let _guard = fetch_lock.lock().unwrap_or_else(PoisonError::into_inner);
        fetch_commits(&flat, &format!("{remote}{repo}"), commits)?;
        Ok(flat)
    }
}

fn is_repository(dir: &Path) -> bool {
    dir.join(".git").exists() || dir.join("HEAD").is_file()
}

fn find_git_dir(clone: &Path) -> Result<PathBuf, Error> {
    if !clone.join(".git").exists() {
        return Ok(clone.to_owned());
    }
    // In a linked worktree or a submodule, `.git` is a file that names the git directory.
    git::run_command(git::build_command_in(clone).args(["rev-parse", "--absolute-git-dir"]))
        .map(PathBuf::from)
}

fn fetch_commits(dir: &Path, url: &str, commits: [&str; 2]) -> Result<(), Error> {
    if !is_repository(dir) {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(dir);
        made.map_err(|cause| Error::new(format!("cannot create {}: {cause}", dir.display())))?;
        git::init_bare(dir)?;
    }
    // Check the ref, not the object: only the ref proves that an earlier fetch completed.
    let missing: Vec<String> = commits
        .iter()
        .filter(|commit| {
            Git::from_git_dir(dir).resolve_revision(&format!("refs/cases/{commit}")).is_err()
        })
        .map(|commit| format!("{commit}:refs/cases/{commit}"))
        .collect();
    if !missing.is_empty() {
        let options = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--end-of-options", url];
        git::run_command(git::build_command(dir).args(options).args(missing))
            .map_err(|error| error.with_hint("check --remote, or give a clone with --clones"))?;
    }
    Ok(())
}
