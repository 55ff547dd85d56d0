//! Read-only views of a repository's files. Every read goes through their path and size checks.

mod directory;
mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::{fmt, panic, thread};

use crate::limits::{FileContents, MAX_BLOB_BYTES};
use crate::parse::format_path_list;
use crate::text::{decode_path, is_binary, to_utf8};
use crate::{Error, Git, decode_text};

pub(crate) use directory::{Directory, relative_path};
use stored::GitStore;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blob {
    /// Decoded by [`decode_text`].
    Text(String),
    Binary,
    /// Over 2 MiB.
    TooLarge,
    Missing,
}

impl Blob {
    pub(crate) fn from_text(text: String) -> Self {
        if text.len() as u64 > MAX_BLOB_BYTES { Self::TooLarge } else { Self::Text(text) }
    }
}

/// The files of a commit, the index, the working tree or memory. Clones share their state.
#[derive(Clone)]
pub struct Snapshot(Arc<SnapshotLayers>);

struct SnapshotLayers {
    store: Option<Arc<BackingStore>>,
    /// Blobs that override the files in `store`.
    overlay: BTreeMap<String, Blob>,
    /// Files that read as text even with a NUL byte.
    known_text: BTreeSet<String>,
    paths: OnceLock<Result<Arc<[String]>, Error>>,
}

enum BackingStore {
    Git(Box<GitStore>),
    Disk(Directory),
}

impl Snapshot {
    pub fn empty() -> Self {
        Self::from_layers(None, BTreeMap::new(), BTreeSet::new())
    }

    /// Files in memory, as paths with their text.
    pub fn from_files(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let blob = |text: String| Blob::from_text(decode_text(text.as_bytes()));
        Self::empty()
            .with_overlay(files.into_iter().map(|(path, text)| (path, blob(text))).collect())
    }

    /// Files are read lazily.
    pub fn from_commit(git: &Git, commit: &str) -> Self {
        Self::from_store(BackingStore::Git(GitStore::new(git, Some(commit)).into()))
    }

    pub(crate) fn from_index(git: &Git) -> Self {
        Self::from_store(BackingStore::Git(GitStore::new(git, None).into()))
    }

    pub(crate) fn from_directory(directory: Directory) -> Self {
        Self::from_store(BackingStore::Disk(directory))
    }

    /// A snapshot of the same store with `overlay` in place of the current overlay.
    pub(crate) fn with_overlay(&self, mut overlay: BTreeMap<String, Blob>) -> Self {
        overlay.retain(|path, _| is_safe_path(path));
        Self::from_layers(self.0.store.clone(), overlay, BTreeSet::new())
    }

    pub(crate) fn with_known_text(&self, paths: BTreeSet<String>) -> Self {
        Self::from_layers(self.0.store.clone(), self.0.overlay.clone(), paths)
    }

    /// The same files, except that `paths` are neither listed nor readable.
    pub(crate) fn without_paths<'a>(
        &self,
        paths: impl ExactSizeIterator<Item = &'a String>,
    ) -> Self {
        if paths.len() == 0 {
            return self.clone();
        }
        let mut overlay = self.0.overlay.clone();
        overlay.extend(paths.map(|path| (path.clone(), Blob::Missing)));
        Self::from_layers(self.0.store.clone(), overlay, self.0.known_text.clone())
    }

    /// The paths in git's object store that `is_match` accepts, with their blob ids.
    pub(crate) fn list_blob_ids(
        &self,
        is_match: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, String)>, Error> {
        match self.0.store.as_deref() {
            Some(BackingStore::Git(stored)) => stored.list_blob_ids(is_match),
            Some(BackingStore::Disk(_)) | None => Ok(Vec::new()),
        }
    }

    fn from_store(store: BackingStore) -> Self {
        Self::from_layers(Some(Arc::new(store)), BTreeMap::new(), BTreeSet::new())
    }

    fn from_layers(
        store: Option<Arc<BackingStore>>,
        overlay: BTreeMap<String, Blob>,
        known_text: BTreeSet<String>,
    ) -> Self {
        Self(Arc::new(SnapshotLayers { store, overlay, known_text, paths: OnceLock::new() }))
    }

    /// The regular files, sorted: no links and no submodules.
    pub fn list_paths(&self) -> Result<Arc<[String]>, Error> {
        let list = || {
            let mut paths = match self.0.store.as_deref() {
                Some(BackingStore::Git(stored)) => stored.list_paths()?,
                Some(BackingStore::Disk(directory)) => directory.list_paths()?,
                None => Vec::new(),
            };
            paths.retain(|path| !self.0.overlay.contains_key(path));
            let overlaid = self.0.overlay.iter().filter(|(_, blob)| **blob != Blob::Missing);
            paths.extend(overlaid.map(|(path, _)| path.clone()));
            paths.sort();
            Ok(paths.into())
        };
        self.0.paths.get_or_init(list).clone()
    }

    /// Returns `Blob::Missing` for any `path` that is not in the snapshot's listing.
    pub fn read_path(&self, path: &str) -> Result<Blob, Error> {
        self.read_blob(path, |_| {})
    }

    /// Like [`Snapshot::read`], and follows symbolic links to other files of this snapshot.
    pub fn read_through_links(&self, path: &str) -> Result<Blob, Error> {
        const MAX_LINK_COUNT: usize = 4;
        let mut path = path.to_owned();
        for _ in 0..MAX_LINK_COUNT {
            let target = match self.0.store.as_deref().filter(|_| is_safe_path(&path)) {
                Some(BackingStore::Git(stored)) => stored.read_link(&path)?,
                Some(BackingStore::Disk(directory)) => directory.read_link_target(path.as_ref()),
                None => None,
            };
            let Some(target) = target.map(|bytes| decode_path(&bytes)) else { break };
            let mut components = Vec::from_iter(path.split('/'));
            components.pop();
            for component in target.split('/').filter(|component| *component != ".") {
                if component != ".." {
                    components.push(component);
                } else if components.pop().is_none() {
                    return Ok(Blob::Missing);
                }
            }
            path = components.join("/");
        }
        self.read_path(&path)
    }

    /// Like [`Snapshot::read`], for a file that will be read or visited again.
    pub fn read_and_cache(&self, path: &str) -> Result<Blob, Error> {
        self.read_blob(path, |bytes| {
            if let Some(BackingStore::Git(stored)) = self.0.store.as_deref() {
                stored.cache_blob(path, bytes);
            }
        })
    }

    /// The file's undecoded bytes. None if it is missing, too large, or known only from a diff.
    pub fn read_bytes(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        if self.0.overlay.contains_key(path) {
            return Ok(None);
        }
        Ok(self
            .read_from_store(path)?
            .filter(FileContents::is_complete)
            .map(|contents| contents.bytes))
    }

    /// Caches the listing and the blobs `ids`. Errors are ignored, since a later read reports them.
    pub(crate) fn preload_blobs<'a>(&self, ids: impl Iterator<Item = &'a str>) {
        if let Some(BackingStore::Git(stored)) = self.0.store.as_deref() {
            stored.preload_blobs(&ids.collect::<Vec<_>>());
        }
    }

    fn read_blob(&self, path: &str, on_text: impl FnOnce(&[u8])) -> Result<Blob, Error> {
        if let Some(blob) = self.0.overlay.get(path) {
            return Ok(blob.clone());
        }
        Ok(match self.read_from_store(path)? {
            None => Blob::Missing,
            Some(contents) if !contents.is_complete() => Blob::TooLarge,
            Some(FileContents { bytes, .. })
                if is_binary(&bytes) && !self.0.known_text.contains(path) =>
            {
                Blob::Binary
            }
            Some(FileContents { bytes, .. }) => {
                on_text(&bytes);
                Blob::Text(decode_text(&bytes))
            }
        })
    }

    pub(crate) fn read_from_store(&self, path: &str) -> Result<Option<FileContents>, Error> {
        match self.0.store.as_deref() {
            Some(BackingStore::Git(stored)) => stored.read_file(path),
            Some(BackingStore::Disk(directory)) => directory.read_file(path, MAX_BLOB_BYTES),
            None => Ok(None),
        }
    }

    /// Reads many files for a search, in any order and on several threads, keeping none. Missing
    /// files and those over 2 MiB are skipped. UTF-16 arrives as UTF-8.
    ///
    /// A file that cannot be read does not stop the others: the error comes after all of them were
    /// visited, and names the first few such files.
    pub fn visit_files(
        &self,
        paths: &[&str],
        visitor: &(dyn Fn(&str, &[u8]) + Sync),
    ) -> Result<(), Error> {
        const MIN_CHUNK_SIZE: usize = 200;
        let mut in_store = Vec::with_capacity(paths.len());
        for &path in paths {
            match self.0.overlay.get(path) {
                Some(Blob::Text(text)) => visitor(path, text.as_bytes()),
                Some(_) => {}
                None => in_store.push(path),
            }
        }
        let Some(store) = self.0.store.as_deref() else {
            return Ok(());
        };
        let visitor = |path: &str, bytes: &[u8]| visitor(path, &to_utf8(bytes));
        let visit = |chunk| match store {
            BackingStore::Git(stored) => stored.visit_files(chunk, visitor),
            BackingStore::Disk(directory) => directory.visit_files(chunk, visitor),
        };
        let workers = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4));
        let chunks = in_store.chunks(in_store.len().div_ceil(workers).max(MIN_CHUNK_SIZE));
        let results: Result<Vec<Vec<String>>, Error> = thread::scope(|scope| {
            let workers: Vec<_> = chunks.map(|chunk| scope.spawn(move || visit(chunk))).collect();
            let results = workers.into_iter().map(|worker| worker.join());
            results
                .map(|result| result.unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        });
        let unread_paths = results?.concat();
        if unread_paths.is_empty() {
            return Ok(());
        }
        let message = format!("cannot read {}", format_path_list(&unread_paths));
        Err(Error::new(message).with_hint(match store {
            BackingStore::Git(_) => "their git objects are missing or damaged; run `git fsck`",
            BackingStore::Disk(_) => "make the files readable, or have git ignore them",
        }))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

/// Rejects empty, `.`, `..` and `.git` components. A crafted tree, index or diff can hold any name.
pub(crate) fn is_safe_path(path: &str) -> bool {
    path.split('/')
        .all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}
