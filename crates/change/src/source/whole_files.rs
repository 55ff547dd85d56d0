//! Presents whole files as diffs that add them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::filters::{ContentSource, FilteredPaths, Filters, hide_filtered_content};
use crate::compare::compute_file_diff;
use crate::git::Repository;
use crate::limits::{DiffBudget, FileContents, MAX_BLOB_BYTES};
use crate::snapshot::Directory;
use crate::text::{decode_path, is_binary};
use crate::{Content, Error, FileDiff, FileStatus, Git, Snapshot};
use firstpass_types::Side;

/// Files are read one at a time, so memory use does not depend on their total size.
pub struct WholeFiles {
    pub root: PathBuf,
    /// The requested files, sorted.
    pub paths: Vec<String>,
    /// All the files under `root`, except the filtered ones.
    pub snapshot: Snapshot,
    /// None for the files of a commit.
    directory: Option<Directory>,
    filtered_paths: FilteredPaths,
}

/// Every file under `paths` that git tracks or does not ignore. `paths` are relative to `dir`; an
/// empty list means `dir` itself. Outside a repository, `dir` is the root.
pub fn open_whole_files(dir: &Path, paths: &[PathBuf]) -> Result<WholeFiles, Error> {
    let dir = Repository::canonicalize_directory(dir)?;
    let repository = Repository::discover_repository(&dir)?;
    let root = repository.as_ref().map_or(Ok(dir.as_path()), Repository::require_working_tree)?;
    let directory = Directory::new(root, repository.as_ref().map(|repository| &repository.git));
    let snapshot = Snapshot::from_directory(directory.clone());
    let all = snapshot.list_paths()?;

    let mut selected_paths = BTreeSet::new();
    let current_directory = [PathBuf::from(".")];
    for path in if paths.is_empty() { &current_directory } else { paths } {
        let start = resolve_relative_path(root, &dir, path)?;
        let mut matches = all.iter().filter(|file| Path::new(file).starts_with(&start)).peekable();
        if matches.peek().is_none() {
            return Err(Error::new(format!("`{}` matches no file to review", path.display()))
                .with_hint("links and files that git ignores are left out"));
        }
        selected_paths.extend(matches);
    }
    let paths = selected_paths.into_iter().cloned().collect();
    let mut filtered_paths = FilteredPaths::new();
    if let Some(Repository { git, .. }) = &repository {
        let head = git.find_commit("HEAD")?;
        let head = head.map_or_else(Snapshot::empty, |head| Snapshot::from_commit(git, &head));
        let filters = Filters::from_commit(git, &head)?.with_configured_drivers()?;
        filtered_paths = filters.find_paths(ContentSource::WorkingTree, &[&snapshot], [])?;
    }
    let snapshot = snapshot.without_paths(filtered_paths.keys());
    Ok(WholeFiles {
        root: root.to_owned(),
        paths,
        snapshot,
        directory: Some(directory),
        filtered_paths,
    })
}

impl WholeFiles {
    /// Every file of a commit.
    pub fn from_commit(git: &Git, commit: &str) -> Result<Self, Error> {
        let (root, snapshot) = (git.dir().to_owned(), Snapshot::from_commit(git, commit));
        let paths = snapshot.list_paths()?.to_vec();
        let filtered_paths = Filters::from_commit(git, &snapshot)?.find_paths(
            ContentSource::ObjectStore,
            &[&snapshot],
            [],
        )?;
        let snapshot = snapshot.without_paths(filtered_paths.keys());
        Ok(Self { root, paths, snapshot, directory: None, filtered_paths })
    }

    /// None for text over 2 MiB. A missing file has no lines.
    pub fn read_file_diff(&self, path: &str) -> Result<Option<FileDiff>, Error> {
        let mut file = FileDiff::added(path.to_owned());
        if self.filtered_paths.contains_key(path) {
            hide_filtered_content(&mut file, &self.filtered_paths);
            return Ok(Some(file));
        }
        let contents = match &self.directory {
            Some(directory) => directory.read_file(path, MAX_BLOB_BYTES)?.unwrap_or_default(),
            None => self.snapshot.read_from_store(path)?.unwrap_or_default(),
        };
        if !contents.is_complete() && !is_binary(&contents.bytes) {
            return Ok(None);
        }
        compute_file_diff(&mut file, &mut DiffBudget::from_diff(&[]), |side, _| match side {
            Side::Old => Ok(FileContents::default()),
            Side::New => Ok(FileContents { bytes: contents.bytes.clone(), size: contents.size }),
        })?;
        Ok(Some(file))
    }
}

fn resolve_relative_path(root: &Path, dir: &Path, path: &Path) -> Result<String, Error> {
    let display_path = path.display();
    let canonical_path = dir.join(path).canonicalize().map_err(|cause| {
        Error::new(format!("`{display_path}` matches no file: {cause}")).with_hint("check the path")
    })?;
    let relative_path = canonical_path.strip_prefix(root).map_err(|_| {
        Error::new(format!("`{display_path}` is outside `{}`", root.display()))
            .with_hint("choose the directory that contains it with `-C DIR`")
    })?;
    Ok(decode_path(&Directory::to_git_path(relative_path)))
}

impl FileDiff {
    pub fn added(path: String) -> Self {
        let (status, content) = (FileStatus::Added, Content::Text);
        Self {
            path,
            old_path: None,
            status,
            content,
            metadata: Default::default(),
            hunks: Vec::new(),
        }
    }
}
