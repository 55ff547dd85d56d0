//! The files of a commit or of the index, read from git's object store.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::is_safe_path;
use crate::git::ObjectReader;
use crate::limits::{FileContents, MAX_BLOB_BYTES};
use crate::{Error, Git};

/// Large enough for the changed files of all but the largest changes.
const MAX_CACHE_BYTES: usize = 8 << 20;

pub(super) struct GitStore {
    /// None for the index.
    commit: Option<String>,
    objects: ObjectReader,
    listing: OnceLock<Result<BlobIdIndex, Error>>,
    cache: Mutex<BlobCache>,
}

/// Blob ids by path.
#[derive(Default)]
struct BlobIdIndex {
    files: BTreeMap<String, String>,
    links: BTreeMap<String, String>,
}

#[derive(Default)]
struct BlobCache {
    by_id: HashMap<String, Arc<[u8]>>,
    bytes: usize,
}

impl BlobCache {
    /// Returns false if `bytes` would exceed `MAX_CACHE_BYTES`.
    fn insert(&mut self, id: &str, bytes: &[u8]) -> bool {
        let fits = self.bytes + bytes.len() <= MAX_CACHE_BYTES;
        if fits && !self.by_id.contains_key(id) {
            self.bytes += bytes.len();
            self.by_id.insert(id.to_owned(), bytes.into());
        }
        fits
    }
}

impl GitStore {
    pub fn new(git: &Git, commit: Option<&str>) -> Self {
        Self {
            commit: commit.map(str::to_owned),
            objects: ObjectReader::new(git),
            listing: OnceLock::new(),
            cache: Mutex::default(),
        }
    }

    pub fn list_paths(&self) -> Result<Vec<String>, Error> {
        Ok(self.get_blob_ids()?.keys().cloned().collect())
    }

    pub fn list_blob_ids(
        &self,
        is_match: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, String)>, Error> {
        let matches = self.get_blob_ids()?.iter().filter(|(path, _)| is_match(path));
        Ok(matches.map(|(path, id)| (path.clone(), id.clone())).collect())
    }

    pub fn read_file(&self, path: &str) -> Result<Option<FileContents>, Error> {
        let read = |id: &String| match self.get_cached_blob(id) {
            Some(bytes) => Ok(FileContents::from_bytes(bytes.to_vec())),
            None => self.objects.read_object(id, MAX_BLOB_BYTES),
        };
        self.get_blob_ids()?.get(path).map(read).transpose()
    }

    /// None unless `path` is a symbolic link.
    pub fn read_link(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let read = |id: &String| Ok(self.objects.read_object(id, MAX_BLOB_BYTES)?.bytes);
        self.get_listing()?.links.get(path).map(read).transpose()
    }

    /// Caches `bytes` for later reads of `path`, unless the cache is full.
    pub fn cache_blob(&self, path: &str, bytes: &[u8]) {
        if let Some(id) = self.get_blob_ids().ok().and_then(|ids| ids.get(path)) {
            self.lock_cache().insert(id, bytes);
        }
    }

    pub fn preload_blobs(&self, ids: &[&str]) {
        if !ids.is_empty() {
            let _ = self.objects.read_while(ids, |id, bytes| self.lock_cache().insert(id, bytes));
        }
        let _ = self.get_blob_ids();
    }

    /// Returns the paths that could not be read.
    pub fn visit_files(
        &self,
        paths: &[&str],
        visitor: impl Fn(&str, &[u8]),
    ) -> Result<Vec<String>, Error> {
        let ids = self.get_blob_ids()?;
        let mut from_git = Vec::new();
        for (path, id) in paths.iter().filter_map(|&path| Some((path, ids.get(path)?.as_str()))) {
            match self.get_cached_blob(id) {
                Some(bytes) => visitor(path, &bytes),
                None => from_git.push((path, id)),
            }
        }
        Ok(self.objects.visit_blobs(&from_git, visitor))
    }

    fn get_cached_blob(&self, id: &str) -> Option<Arc<[u8]>> {
        self.lock_cache().by_id.get(id).cloned()
    }

    fn lock_cache(&self) -> MutexGuard<'_, BlobCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_blob_ids(&self) -> Result<&BTreeMap<String, String>, Error> {
        Ok(&self.get_listing()?.files)
    }

    fn get_listing(&self) -> Result<&BlobIdIndex, Error> {
        let list = || {
            let files = self.objects.git().list_stored_files(self.commit.as_deref())?;
            let mut listing = BlobIdIndex::default();
            for file in files.into_iter().filter(|file| is_safe_path(&file.path)) {
                let ids = if file.is_link { &mut listing.links } else { &mut listing.files };
                ids.insert(file.path, file.id);
            }
            Ok(listing)
        };
        self.listing.get_or_init(list).as_ref().map_err(Error::clone)
    }
}
