//! Resolves a review target to a change and the snapshots of its old and new sides.

mod filters;
mod fork_point;
mod overlay;
mod repository_diff;
mod unmodified;
mod whole_files;

use std::path::Path;

use crate::git::{NewSide, Repository};
use crate::parse::build_title_and_description;
use crate::threads::run_in_parallel;
use crate::{Change, Error, Git, Snapshot};

pub use whole_files::{WholeFiles, open_whole_files};

/// The maximum number of commit messages in a change's description.
const MAX_MESSAGES: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The current branch with its uncommitted and untracked work.
    Branch,
    Staged,
    /// One commit, against its first parent.
    Commit(String),
    /// The change from the merge base of `from` and `to` to `to`.
    Range {
        from: String,
        to: String,
    },
    /// Like a range; without a head, up to the working tree and untracked files.
    Base {
        base: String,
        head: Option<String>,
    },
    Diff(Vec<u8>),
}

impl Target {
    /// Parses `REV`, `A..B` or `A...B`. An omitted endpoint is `HEAD`.
    pub fn from_argument(text: &str) -> Self {
        let end = |name: &str| if name.is_empty() { "HEAD" } else { name }.to_owned();
        match text.split_once("...").or_else(|| text.split_once("..")) {
            Some((from, to)) => Self::Range { from: end(from), to: end(to) },
            None => Self::Commit(text.to_owned()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ChangeSource {
    pub change: Change,
    pub old: Snapshot,
    pub new: Snapshot,
    /// Warnings for the user, such as that a diff does not match the local files.
    pub notes: Vec<String>,
}

/// Reads a change. `dir` is any directory of the repository; paths are relative to its root.
pub fn open_change(dir: &Path, target: Target) -> Result<ChangeSource, Error> {
    let repository = || {
        Repository::discover_repository(dir)?.ok_or_else(|| {
            Error::new(format!("`{}` is not in a git repository", dir.display()))
                .with_hint("run this in a repository, or pass a diff with `--diff FILE`")
        })
    };
    match target {
        Target::Diff(bytes) => overlay::open_with_overlay(Some(dir), &bytes),
        Target::Branch => open_branch(&repository()?),
        Target::Staged => open_staged(&repository()?),
        Target::Commit(revision) => open_commit(&repository()?, &revision),
        Target::Range { from, to } => open_range(&repository()?, &from, Some(&to)),
        Target::Base { base, head } => open_range(&repository()?, &base, head.as_deref()),
    }
}

/// Reads the change between two commits of a repository that needs no working tree. The caller has
/// checked that `base` and `head` are full ids of commits in it.
///
/// The attributes of `base_tip` decide which files are [`crate::Content::Encrypted`], since the
/// author of a pull request chooses `base`.
pub fn open_commits(
    git: &Git,
    base: &str,
    head: &str,
    base_tip: &Snapshot,
) -> Result<ChangeSource, Error> {
    let repository = Repository { git: git.clone(), root: None };
    repository_diff::read_with_attributes(
        &repository,
        Some(base),
        NewSide::Commit(head),
        Some(base_tip),
    )
}

/// Like [`Target::Range`], in a repository that needs no working tree.
pub fn open_commit_range(git: &Git, from: &str, to: &str) -> Result<ChangeSource, Error> {
    open_range(&Repository { git: git.clone(), root: None }, from, Some(to))
}

/// Reads a diff without a repository.
pub fn open_diff(diff: &[u8]) -> Result<ChangeSource, Error> {
    overlay::open_with_overlay(None, diff)
}

fn open_branch(repository: &Repository) -> Result<ChangeSource, Error> {
    repository.require_working_tree()?;
    let git = &repository.git;
    let Some(head) = git.find_commit("HEAD")? else {
        let source = repository_diff::read_change(repository, None, NewSide::WorkingTree)?;
        return Ok(
            source.with_description((git.get_current_branch()?.unwrap_or_default(), String::new()))
        );
    };
    let fork = fork_point::find_fork_point(git, &head)?;
    let (source, messages) = run_in_parallel(
        || repository_diff::read_change(repository, Some(&fork.commit), NewSide::WorkingTree),
        || git.read_commit_messages(Some(&fork.commit), &head, MAX_MESSAGES),
    );
    let mut source = source?;
    source.notes.extend(fork.note);
    Ok(source.with_description(build_title_and_description(&messages?, fork.branch.as_deref())))
}

fn open_staged(repository: &Repository) -> Result<ChangeSource, Error> {
    repository.require_working_tree()?;
    let git = &repository.git;
    let source = repository_diff::read_change(
        repository,
        git.find_commit("HEAD")?.as_deref(),
        NewSide::Index,
    )?;
    Ok(source.with_description((git.get_current_branch()?.unwrap_or_default(), String::new())))
}

fn open_commit(repository: &Repository, revision: &str) -> Result<ChangeSource, Error> {
    let git = &repository.git;
    let head = git.resolve_revision(revision)?;
    let base = git.find_first_parent(&head)?;
    let source = repository_diff::read_change(repository, base.as_deref(), NewSide::Commit(&head))?;
    Ok(source.with_description(build_title_and_description(
        &git.read_commit_messages(None, &head, 1)?,
        None,
    )))
}

fn open_range(
    repository: &Repository,
    from: &str,
    to: Option<&str>,
) -> Result<ChangeSource, Error> {
    let git = &repository.git;
    let head_name = to.unwrap_or("HEAD");
    let (start, head) =
        run_in_parallel(|| git.resolve_revision(from), || git.resolve_revision(head_name));
    let (start, head) = (start?, head?);
    let base = git.find_merge_base(&start, &head)?;
    let base = base.ok_or_else(|| Git::build_unrelated_histories_error(from, head_name))?;
    let (new, branch) = match to {
        Some(_) => (NewSide::Commit(&head), None),
        None => (NewSide::WorkingTree, git.get_current_branch()?),
    };
    let (source, messages) = run_in_parallel(
        || repository_diff::read_change(repository, Some(&base), new),
        || git.read_commit_messages(Some(&base), &head, MAX_MESSAGES),
    );
    let mut source = source?;
    if to.is_some() && base == head && start != head {
        source.notes.push(format!("`{from}` already contains `{head_name}`; are the two swapped?"));
    }
    Ok(source.with_description(build_title_and_description(&messages?, branch.as_deref())))
}

impl ChangeSource {
    fn with_description(self, (title, description): (String, String)) -> Self {
        Self { change: Change { title, description, ..self.change }, ..self }
    }
}
