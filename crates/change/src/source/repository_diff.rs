//! The change from a commit to another, to the index or to the working tree.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::ChangeSource;
use super::filters::{ContentSource, Filters, add_moved_paths, hide_filtered_content};
use super::unmodified::find_unmodified_paths;
use crate::compare::compute_file_diff;
use crate::git::{DiffOutput, NewSide, ObjectReader, RawDiffEntry, Repository};
use crate::limits::{DiffBudget, FileContents, check_file_count};
use crate::parse::parse_git_output;
use crate::snapshot::{Directory, relative_path};
use crate::text::{decode_path, is_binary_for_git};
use crate::threads::run_in_parallel;
use crate::{Change, Content, Error, FileDiff, FileStatus, Snapshot};
use firstpass_types::Side;

pub(super) fn read_change(
    repository: &Repository,
    base: Option<&str>,
    new_side: NewSide,
) -> Result<ChangeSource, Error> {
    read_with_attributes(repository, base, new_side, None)
}

/// `trusted_commit` declares which paths are filtered; without one, `base` does.
pub(super) fn read_with_attributes(
    repository: &Repository,
    base: Option<&str>,
    new_side: NewSide,
    trusted_commit: Option<&Snapshot>,
) -> Result<ChangeSource, Error> {
    let git = &repository.git;
    let (new, head, directory) = match new_side {
        NewSide::Commit(head) => (Snapshot::from_commit(git, head), Some(head.to_owned()), None),
        NewSide::Index => (Snapshot::from_index(git), None, None),
        NewSide::WorkingTree => {
            let directory = Directory::new(repository.require_working_tree()?, Some(git));
            (Snapshot::from_directory(directory.clone()), None, Some(directory))
        }
    };
    let old = base.map_or_else(Snapshot::empty, |base| Snapshot::from_commit(git, base));
    // Preload only for a working tree: a mirror is often opened only for its diff.
    let preload = |entries: &[RawDiffEntry]| {
        if repository.root.is_some() && !entries.is_empty() {
            run_in_parallel(
                || old.preload_blobs(entries.iter().filter_map(|it| it.old_blob.as_deref())),
                || new.preload_blobs(entries.iter().filter_map(|it| it.new_blob.as_deref())),
            );
        }
    };
    // The diff and the untracked listing each walk the working tree, so they run in parallel.
    let load_filters = || {
        let filters = Filters::from_commit(git, trusted_commit.unwrap_or(&old))?;
        if head.is_some() { Ok(filters) } else { filters.with_configured_drivers() }
    };
    let (listing, (untracked, filters)) = run_in_parallel(
        || git.compute_diff(base, new_side, preload),
        || run_in_parallel(|| directory.as_ref().map(|_| git.list_untracked_names()), load_filters),
    );
    let DiffOutput { entries, patch } = listing?;
    let mut builder = ChangeBuilder {
        files: parse_git_output(&patch)?
            .into_iter()
            .map(|file| (file.path.clone(), file))
            .collect(),
        objects: ObjectReader::new(git),
        budget: DiffBudget::from_diff(&patch),
        known_text: BTreeSet::new(),
    };
    let content_source =
        if directory.is_some() { ContentSource::WorkingTree } else { ContentSource::ObjectStore };
    let mut filtered_paths =
        filters?.find_paths(content_source, &[&old, &new], entries.iter().map(|it| &*it.path))?;
    if let Some(directory) = &directory {
        let ChangeBuilder { objects, files, .. } = &mut builder;
        for path in find_unmodified_paths(objects, directory, &entries, files, &filtered_paths)? {
            files.remove(&path);
        }
    }
    for entry in entries.iter().filter(|entry| !filtered_paths.contains_key(&entry.path)) {
        builder.check_content(entry, directory.as_ref())?;
    }
    if let Some((directory, names)) = directory.as_ref().zip(untracked) {
        builder.add_untracked(directory, &names?, &entries)?;
        add_moved_paths(git, &builder.files, &entries, &mut filtered_paths)?;
    }

    builder.files.values_mut().for_each(|file| hide_filtered_content(file, &filtered_paths));
    let (old, new) =
        (old.without_paths(filtered_paths.keys()), new.without_paths(filtered_paths.keys()));

    let old_text = builder.known_text.iter().filter_map(|path| builder.files.get(path));
    let old = old.with_known_text(old_text.map(|file| file.base_path().to_owned()).collect());
    let new = new.with_known_text(builder.known_text);
    let files = builder.files.into_values().collect();
    let change = Change { base: base.map(str::to_owned), head, files, ..Change::default() };
    Ok(ChangeSource { change, old, new, notes: Vec::new() })
}

struct ChangeBuilder {
    files: BTreeMap<String, FileDiff>,
    objects: ObjectReader,
    budget: DiffBudget,
    known_text: BTreeSet<String>,
}

impl ChangeBuilder {
    /// Reclassifies a file as text or binary from its bytes: git's classification depends on
    /// attributes, which the change controls.
    fn check_content(
        &mut self,
        entry: &RawDiffEntry,
        directory: Option<&Directory>,
    ) -> Result<(), Error> {
        let Some(file) = self.files.get_mut(&entry.path) else {
            if entry.is_on_disk {
                return Ok(());
            }
            return Err(Error::new(format!(
                "git lists `{}` as changed but shows no diff",
                entry.path
            )));
        };
        let load = |side, limit| {
            let blob = if side == Side::Old { &entry.old_blob } else { &entry.new_blob };
            match (blob, directory) {
                (Some(id), _) => self.objects.read_object(id, limit),
                (None, Some(directory)) if side == Side::New && entry.is_on_disk => {
                    Ok(directory.read_file(&entry.path, limit)?.unwrap_or_default())
                }
                (None, _) => Ok(FileContents::default()),
            }
        };
        let starts_binary = |side| load(side, 0).map(|start| is_binary_for_git(&start.bytes));
        let may_be_binary = file.content == Content::Binary
            || (file.lines().any(|line| line.text.contains('\0'))
                && (starts_binary(Side::Old)? || starts_binary(Side::New)?));
        if may_be_binary {
            compute_file_diff(file, &mut self.budget, load)?;
            if file.content == Content::Text {
                self.known_text.insert(entry.path.clone());
            }
        }
        Ok(())
    }

    fn add_untracked(
        &mut self,
        directory: &Directory,
        names: &[Vec<u8>],
        entries: &[RawDiffEntry],
    ) -> Result<(), Error> {
        check_file_count(self.files.len() + names.len())?;
        let old_blobs: HashMap<&str, &str> = entries
            .iter()
            .filter_map(|it| Some((it.path.as_str(), it.old_blob.as_deref()?)))
            .collect();
        let mut added = Vec::new();
        for name in names {
            let path = decode_path(name.strip_suffix(b"/").unwrap_or(name));
            // After `git rm --cached`, a file is both deleted and untracked.
            let old_blob = old_blobs.get(path.as_str()).copied();
            let mut file = FileDiff::added(path);
            if name.ends_with(b"/") {
                file.content = Content::Submodule;
            } else {
                self.read_untracked(&mut file, directory, &relative_path(name), old_blob)?;
            }
            if self.files.remove(&file.path).is_none() {
                added.push(file);
            } else if !file.hunks.is_empty() || file.content != Content::Text {
                added.push(FileDiff { status: FileStatus::Modified, ..file });
            }
        }
        self.detect_renames(&mut added);
        self.files.extend(added.into_iter().map(|file| (file.path.clone(), file)));
        Ok(())
    }

    fn read_untracked(
        &mut self,
        file: &mut FileDiff,
        directory: &Directory,
        name: &Path,
        old_blob: Option<&str>,
    ) -> Result<(), Error> {
        let link = directory.read_link_target(name);
        compute_file_diff(file, &mut self.budget, |side, limit| match (side, old_blob, &link) {
            (Side::Old, Some(id), _) => self.objects.read_object(id, limit),
            (Side::Old, None, _) => Ok(FileContents::default()),
            (Side::New, _, Some(target)) => Ok(FileContents::from_bytes(target.clone())),
            (Side::New, _, None) => Ok(directory.read_disk_path(name, limit)?.unwrap_or_default()),
        })?;
        file.metadata.new.mode = directory.get_mode(name);
        if link.is_some() {
            file.content = Content::Symlink;
        }
        Ok(())
    }

    /// Git detects no rename until it is staged. Pairs deleted and untracked files of equal
    /// content.
    fn detect_renames(&mut self, untracked: &mut [FileDiff]) {
        let is_text = |file: &FileDiff, status| {
            file.status == status && file.content == Content::Text && !file.hunks.is_empty()
        };
        let text = |file: &FileDiff| {
            file.lines().map(|line| (line.text.clone(), line.ending as u8)).collect::<Vec<_>>()
        };
        let deleted = self.files.values().filter(|file| is_text(file, FileStatus::Deleted));
        let mut deleted: HashMap<_, _> = deleted.map(|it| (text(it), it.path.clone())).collect();
        for file in untracked.iter_mut().filter(|file| is_text(file, FileStatus::Added)) {
            if deleted.is_empty() {
                return;
            }
            if let Some(origin) = deleted.remove(&text(file)) {
                if let Some(removed) = self.files.remove(&origin) {
                    file.metadata.old = removed.metadata.old;
                }
                (file.status, file.old_path) = (FileStatus::Renamed, Some(origin));
                file.hunks.clear();
            }
        }
    }
}
