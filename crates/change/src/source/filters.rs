//! Keeps files that git stores through a clean/smudge filter out of a change and its snapshots.
//!
//! git-crypt, transcrypt and similar tools encrypt through such a filter, so the working tree holds
//! plaintext that the repository does not. A filter whose name does not tell whether it encrypts
//! hides only the working tree's content: what git stores is either ciphertext or no secret.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::git::{AttributeSource, RawDiffEntry};
use crate::snapshot::is_safe_path;
use crate::{Blob, Content, Error, FileDiff, FileStatus, Git, Snapshot};

pub(super) const LFS_DRIVER: &str = "lfs";
/// Parts of the names of drivers that encrypt.
const ENCRYPTION_NAMES: [&str; 8] =
    ["crypt", "gpg", "openssl", "pgp", "seal", "sops", "strongbox", "vault"];
/// Parts of the names of drivers that strip a notebook's outputs.
const NOTEBOOK_NAMES: [&str; 5] = ["ipynb", "jupyter", "nb-clean", "nbstrip", "notebook"];

/// Hidden paths, each with [`Content::Encrypted`] or [`Content::Filtered`].
pub(super) type FilteredPaths = BTreeMap<String, Content>;

/// Where the content under review comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ContentSource {
    ObjectStore,
    /// Also a diff, which a textconv driver may have decrypted.
    WorkingTree,
}

/// None for a driver that is known not to encrypt.
fn classify_driver(driver: &str) -> Option<Content> {
    let name = driver.to_ascii_lowercase();
    let contains_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if contains_any(&ENCRYPTION_NAMES) || matches!(&*name, "age" | "git-age") {
        Some(Content::Encrypted)
    } else {
        (name != LFS_DRIVER && !contains_any(&NOTEBOOK_NAMES)).then_some(Content::Filtered)
    }
}

/// The attributes that decide which paths are filtered.
///
/// An encrypted file is exempt from review, so a change must not be able to declare one. A filter
/// counts only if a trusted commit declares it, or if its driver is configured on this machine.
pub(super) struct Filters {
    git: Git,
    /// The trusted commit's `.gitattributes` files with their blob ids; empty if none has a filter.
    attribute_blobs: Vec<(String, String)>,
    /// The configured drivers that may encrypt.
    drivers: BTreeSet<String>,
}

impl Filters {
    /// The filters that `trusted_commit` declares.
    pub fn from_commit(git: &Git, trusted_commit: &Snapshot) -> Result<Self, Error> {
        let mut attribute_blobs = trusted_commit.list_blob_ids(is_attributes_file)?;
        let mut names_filter = false;
        for (path, _) in &attribute_blobs {
            if let Blob::Text(text) = trusted_commit.read_and_cache(path)? {
                let mut values =
                    text.split_whitespace().filter_map(|it| it.strip_prefix("filter="));
                names_filter |= values.any(|driver| classify_driver(driver).is_some());
            }
        }
        if !names_filter {
            attribute_blobs.clear();
        }
        Ok(Self { git: git.clone(), attribute_blobs, drivers: BTreeSet::new() })
    }

    /// Adds the filters that git would run on this machine's working tree.
    pub fn with_configured_drivers(self) -> Result<Self, Error> {
        let mut drivers = self.git.list_filter_drivers()?;
        drivers.retain(|driver| classify_driver(driver).is_some());
        Ok(Self { drivers, ..self })
    }

    /// The filtered paths among those of `snapshots` and `changed_paths`. Without any filter, git is
    /// not run.
    pub fn find_paths<'a>(
        &self,
        content_source: ContentSource,
        snapshots: &[&Snapshot],
        changed_paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<FilteredPaths, Error> {
        let mut filtered = FilteredPaths::new();
        if self.attribute_blobs.is_empty() && self.drivers.is_empty() {
            return Ok(filtered);
        }
        let listings: Vec<_> =
            snapshots.iter().map(|it| it.list_paths()).collect::<Result<_, _>>()?;
        let listed = listings.iter().flat_map(|paths| paths.iter().map(String::as_str));
        let changed: Vec<&str> = changed_paths.into_iter().filter(|it| is_safe_path(it)).collect();
        // Git reads `.gitattributes` as it is stored, so one that takes effect is not encrypted.
        let paths: BTreeSet<&str> =
            listed.chain(changed).filter(|path| !is_attributes_file(path)).collect();
        let mut add_matches = |source, is_match: &dyn Fn(&str) -> bool| {
            let matches =
                self.git.find_paths_with_filter(source, paths.iter().copied(), is_match)?;
            for (path, driver) in matches {
                match classify_driver(&driver) {
                    Some(Content::Encrypted) => _ = filtered.insert(path, Content::Encrypted),
                    Some(content) if content_source == ContentSource::WorkingTree => {
                        filtered.entry(path).or_insert(content);
                    }
                    _ => {}
                }
            }
            Ok::<_, Error>(())
        };
        if !self.attribute_blobs.is_empty() {
            add_matches(AttributeSource::Blobs(&self.attribute_blobs), &|_| true)?;
        }
        if !self.drivers.is_empty() {
            for source in [AttributeSource::WorkingTree, AttributeSource::Index] {
                add_matches(source, &|driver| self.drivers.contains(driver))?;
            }
        }
        Ok(filtered)
    }
}

/// Adds the working files that a filtered file was moved to, since they hold its plaintext although
/// no attribute matches them. A move is detected by the file name, or by the blob id in the index.
pub(super) fn add_moved_paths(
    git: &Git,
    files: &BTreeMap<String, FileDiff>,
    entries: &[RawDiffEntry],
    filtered_paths: &mut FilteredPaths,
) -> Result<(), Error> {
    let get_name = |path: &str| path.rsplit('/').next().map(str::to_owned);
    let is_removed =
        |file: &&FileDiff| file.status == FileStatus::Deleted || file.old_path.is_some();
    let (mut content_by_name, mut content_by_blob) = (HashMap::new(), HashMap::new());
    for file in files.values().filter(is_removed) {
        let Some(&content) = filtered_paths.get(file.base_path()) else { continue };
        content_by_name.insert(get_name(file.base_path()), content);
        filtered_paths.entry(file.path.clone()).or_insert(content);
    }
    if content_by_name.is_empty() {
        return Ok(());
    }
    for entry in entries {
        content_by_blob
            .extend(entry.old_blob.as_ref().zip(filtered_paths.get(&entry.path).copied()));
    }
    let index = git.read_index_entries()?;
    for file in files.values().filter(|file| file.status == FileStatus::Added) {
        let by_blob = || content_by_blob.get(&index.get(&file.path)?.blob_id);
        if let Some(&content) = content_by_name.get(&get_name(&file.path)).or_else(by_blob) {
            filtered_paths.entry(file.path.clone()).or_insert(content);
        }
    }
    Ok(())
}

pub(super) fn is_attributes_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(".gitattributes")
}

/// Drops the lines of `file` if it is among `filtered_paths`. Git filters neither links nor
/// submodules.
pub(super) fn hide_filtered_content(file: &mut FileDiff, filtered_paths: &FilteredPaths) {
    if let Some(&content) =
        filtered_paths.get(&file.path).or_else(|| filtered_paths.get(file.base_path()))
        && matches!(file.content, Content::Text | Content::Binary)
    {
        file.content = content;
        file.hunks.clear();
    }
}
