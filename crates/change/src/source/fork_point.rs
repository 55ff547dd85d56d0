//! Finds the commit at which the current branch forked from the default branch.

use crate::git::Branch;
use crate::{Error, Git};

const COMMON_DEFAULT_BRANCHES: &[&str] = &["main", "master", "trunk"];
const FALLBACK_DEFAULT_BRANCHES: &[&str] = &["default", "develop", "development", "mainline"];

/// Keeps the command line short in a repository with thousands of branches.
const MAX_CANDIDATES: usize = 500;

pub(super) struct ForkPoint {
    pub commit: String,
    /// The current branch, unless `HEAD` is detached.
    pub branch: Option<String>,
    pub note: Option<String>,
}

pub(super) fn find_fork_point(git: &Git, head: &str) -> Result<ForkPoint, Error> {
    let branches = git.list_branches()?;
    let current = branches.iter().find(|branch| branch.is_current);
    let current_name = current.map(|branch| get_branch_name(&branch.reference));
    let fork = |commit, note| ForkPoint { commit, branch: current_name.map(str::to_owned), note };
    let nearest = |is_candidate: &dyn Fn(&Branch) -> bool| {
        let candidates = branches.iter().filter(|branch| is_candidate(branch)).take(MAX_CANDIDATES);
        git.find_nearest_merge_base(
            head,
            &candidates.map(|branch| branch.commit.as_str()).collect::<Vec<_>>(),
        )
    };

    let defaults = list_default_branch_names(git, &branches)?;
    let is_default =
        |branch: &Branch| defaults.iter().any(|it| it == get_branch_name(&branch.reference));
    if defaults.is_empty() {
        if let Some(commit) =
            nearest(&|branch| Some(get_branch_name(&branch.reference)) != current_name)?
        {
            let note = format!(
                "found no default branch, so the review starts at {commit:.10}, where the nearest \
                 other branch meets this one; choose another start with `--base REV`"
            );
            return Ok(fork(commit, Some(note)));
        }
    } else if !current.is_some_and(is_default) {
        // The local branch and its remote-tracking branch may each be ahead of the other.
        let commit = nearest(&is_default)?;
        return Ok(fork(
            commit.ok_or_else(|| Git::build_unrelated_histories_error(&defaults[0], "HEAD"))?,
            None,
        ));
    }
    let pushed = nearest(&|branch| current.is_some_and(|it| it.upstream == branch.reference))?;
    Ok(fork(pushed.unwrap_or_else(|| head.to_owned()), None))
}

/// Candidate names of the default branch: a remote's `HEAD`, else the configured and common names
/// that exist, else `FALLBACK_DEFAULT_BRANCHES`.
fn list_default_branch_names(git: &Git, branches: &[Branch]) -> Result<Vec<String>, Error> {
    let remote_heads = || {
        branches.iter().filter(|it| it.reference.ends_with("/HEAD") && !it.symref_target.is_empty())
    };
    let origin = remote_heads().find(|head| head.reference == "refs/remotes/origin/HEAD");
    if let Some(head) = origin.or_else(|| remote_heads().next()) {
        return Ok(vec![get_branch_name(&head.symref_target).to_owned()]);
    }
    let existing = |names: &[&str]| -> Vec<String> {
        let exists = |candidate: &&&str| {
            branches.iter().any(|it| get_branch_name(&it.reference) == **candidate)
        };
        names.iter().filter(exists).map(|&name| name.to_owned()).collect()
    };
    let configured = git.get_config_value("init.defaultBranch")?;
    let common_names =
        existing(&[configured.as_deref().as_slice(), COMMON_DEFAULT_BRANCHES].concat());
    Ok(if common_names.is_empty() { existing(FALLBACK_DEFAULT_BRANCHES) } else { common_names })
}

/// A branch's name without its remote.
fn get_branch_name(reference: &str) -> &str {
    let remote = || Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1);
    reference.strip_prefix("refs/heads/").or_else(remote).unwrap_or(reference)
}
