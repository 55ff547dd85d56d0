//! Opens a case as a change. The reviewer gets the base and head commits and no later history.

mod clones;
mod directories;
mod git;
mod widen;

use std::path::Path;

use firstpass_change::{ChangeSource, Git, open_commit_range};
use firstpass_types::Side;
use tempfile::TempDir;

pub use self::clones::CloneDirectory;
use crate::case::{Case, CaseOrigin};
use crate::error::Error;
use crate::schema_v1::Label;

pub(crate) struct OpenedCase {
    pub source: ChangeSource,
    /// With the paths and line numbers of this change.
    pub labels: Vec<Label>,
    /// Must outlive every read of `source`.
    pub repository: Option<TempDir>,
}

pub(crate) fn open_case(
    case: &Case,
    clones: &CloneDirectory,
    widen_to: Option<u64>,
) -> Result<OpenedCase, Error> {
    let (dir, base, head, repository) = match &case.origin {
        CaseOrigin::Commits { repo, base, head } => {
            (clones.ensure_commits(repo, [base, head])?, base.clone(), head.clone(), None)
        }
        CaseOrigin::Directories { base, head } => {
            let (repository, base, head) = directories::commit_directories(base, head)?;
            (repository.path().to_owned(), base, head, Some(repository))
        }
    };
    let mut source = open_range(&dir, &base, &head)?;
    if source.change.files.is_empty() {
        return Err(Error::new("nothing changes between its base and its head"));
    }
    let mut labels = case.labels.clone();
    // Findings name a renamed file by its new path, on both sides.
    for location in labels.iter_mut().map(|label| &mut label.place) {
        let renamed = source.change.files.iter().find(|file| file.base_path() == location.path);
        if let Some(file) = renamed.filter(|_| location.side == Side::Old) {
            location.path.clone_from(&file.path);
        }
    }
    if let Some(lines) = widen_to {
        source = widen::widen_change(&dir, &source.change, [&base, &head], lines, &mut labels)?;
    } else if let Some(title) = &case.title {
        source.change.title.clone_from(title);
    }
    Ok(OpenedCase { source, labels, repository })
}

fn open_range(git_dir: &Path, base: &str, head: &str) -> Result<ChangeSource, Error> {
    let source = open_commit_range(&Git::from_git_dir(git_dir), base, head)?;
    if source.change.base.as_deref() != Some(base) {
        return Err(Error::new("its `base` is no ancestor of its `head`")
            .with_hint("give the merge base as `base`"));
    }
    Ok(source)
}
