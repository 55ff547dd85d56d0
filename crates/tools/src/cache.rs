//! Tool caches that persist between reviews: one directory per repository, with a shared size
//! limit.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::directories;

/// Locked while the cache is in use; its mtime is the last use. No tool name contains a dot.
const LAST_USED_FILE: &str = ".used";

/// One repository's cache, which is not evicted until this value is dropped.
pub(crate) struct RepositoryCache {
    directory: PathBuf,
    _used: File,
}

impl RepositoryCache {
    /// Evicts caches in `cache_root` down to `max_bytes` first. Callers must hold a cross-process
    /// lock.
    pub fn open_cache(cache_root: &Path, repository: &str, max_bytes: u64) -> io::Result<Self> {
        evict_caches(cache_root, max_bytes);
        let directory = cache_root.join(encode_directory_name(repository));
        fs::create_dir_all(&directory)?;
        let mut options = File::options();
        let used = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(directory.join(LAST_USED_FILE))?;
        used.set_modified(SystemTime::now())?;
        used.lock_shared()?;
        Ok(Self { directory, _used: used })
    }

    pub fn get_tool_directory(&self, tool: &str) -> PathBuf {
        self.directory.join(tool)
    }
}

fn encode_directory_name(repository: &str) -> String {
    match repository {
        "" => "local".to_owned(),
        _ => utf8_percent_encode(&repository.to_lowercase(), NON_ALPHANUMERIC).to_string(),
    }
}

/// Evicts entire caches, oldest first, since a partial cache may break a tool.
fn evict_caches(cache_root: &Path, max_bytes: u64) {
    let entries = fs::read_dir(cache_root).into_iter().flatten().flatten();
    let mut caches: Vec<(PathBuf, u64)> =
        entries.map(|it| (it.path(), directories::compute_directory_size(&it.path()))).collect();
    caches.sort_by_cached_key(|(directory, _)| get_last_used_time(directory));
    let mut total = caches.iter().map(|(_, size)| *size).fold(0, u64::saturating_add);
    for (directory, size) in caches {
        if total > max_bytes && !directories::is_locked(&directory.join(LAST_USED_FILE)) {
            directories::remove_directory(&directory);
            total = total.saturating_sub(size);
        }
    }
}

fn get_last_used_time(directory: &Path) -> Option<SystemTime> {
    fs::metadata(directory.join(LAST_USED_FILE)).ok()?.modified().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn least_recently_used_caches_are_evicted_unless_locked() {
        let cache_root = tempfile::tempdir().unwrap();
        let create_cache = |repository: &str, used_at: u64| {
            let cache =
                RepositoryCache::open_cache(cache_root.path(), repository, u64::MAX).unwrap();
            fs::create_dir(cache.get_tool_directory("linter")).unwrap();
            fs::write(cache.get_tool_directory("linter").join("data"), [0; 100]).unwrap();
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(used_at);
            cache._used.set_modified(time).unwrap();
            cache
        };
        let _in_use = create_cache("busy", 1);
        drop([create_cache("old", 2), create_cache("recent", 3)]);
        RepositoryCache::open_cache(cache_root.path(), "another", 200).unwrap();
        let kept = ["busy", "old", "recent"].map(|name| cache_root.path().join(name).exists());
        assert_eq!(kept, [true, false, true]);
    }
}
