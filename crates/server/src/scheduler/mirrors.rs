//! Limits the total size of the git mirrors. File locks mark those in use, so that several
//! processes can share one data directory.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use firstpass_review::run_blocking;

use crate::Error;

/// Prevents eviction of a mirror until it is dropped.
pub struct MirrorGuard {
    _lock: File,
}

impl MirrorGuard {
    pub async fn acquire_lock(mirror: PathBuf) -> Result<Self, Error> {
        run_blocking(move || {
            let lock = open_lock(&mirror).and_then(|lock| {
                lock.lock_shared()?;
                lock.set_modified(SystemTime::now())?;
                Ok(Self { _lock: lock })
            });
            lock.map_err(|cause| {
                let problem = format!("cannot use {}: {cause}", mirror.display());
                Error::usage(problem, "set FIRSTPASS_DATA_DIR to a writable directory")
            })
        })
        .await
    }
}

/// The lock file is next to `mirror` and outlives it. Its mtime is the time of last use.
fn open_lock(mirror: &Path) -> io::Result<File> {
    let mut directory_builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut directory_builder, 0o700);
    directory_builder.recursive(true).create(mirror.parent().unwrap_or(mirror))?;
    File::options().create(true).read(true).append(true).open(mirror.with_extension("used"))
}

/// Removes the least recently used mirrors until the rest fit, or all the rest are in use.
pub fn evict_mirrors(directory: &Path, max_bytes: u64) {
    list_mirrors(directory).iter().for_each(|mirror| compact_with_lock(mirror));
    let last_use = |mirror: &Path| fs::metadata(mirror.with_extension("used"))?.modified();
    let mirrors = list_mirrors(directory).into_iter();
    let mut mirrors: Vec<_> =
        mirrors.map(|it| (last_use(&it).ok(), measure_directory(&it), it)).collect();
    mirrors.sort();
    let mut total: u64 = mirrors.iter().map(|it| it.1).sum();
    for (_, bytes, mirror) in mirrors {
        if total <= max_bytes {
            break;
        }
        let Some(_lock) = open_lock(&mirror).ok().filter(|it| it.try_lock().is_ok()) else {
            continue;
        };
        // Delete `refs` first: a partially deleted mirror must not reference missing commits.
        drop(fs::remove_dir_all(mirror.join("refs")));
        match fs::remove_dir_all(&mirror) {
            Ok(()) => {
                tracing::info!(mirror = %mirror.display(), bytes, "mirror removed");
                total -= bytes;
            }
            Err(cause) => tracing::warn!("cannot remove {}: {cause}", mirror.display()),
        }
    }
}

fn compact_with_lock(mirror: &Path) {
    let in_use = open_lock(mirror).ok().filter(|lock| lock.try_lock_shared().is_ok());
    if in_use.is_some()
        && let Err(cause) = firstpass_change::compact_mirror(mirror)
    {
        tracing::warn!("cannot compact {}: {cause}", mirror.display());
    }
}

fn list_entries(directory: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

fn list_mirrors(directory: &Path) -> Vec<PathBuf> {
    let is_mirror = |path: &Path| path.extension().is_some_and(|it| it == "git");
    let within =
        |(path, _): (PathBuf, _)| if is_mirror(&path) { vec![path] } else { list_mirrors(&path) };
    list_entries(directory).filter(|(_, metadata)| metadata.is_dir()).flat_map(within).collect()
}

fn measure_directory(directory: &Path) -> u64 {
    list_entries(directory)
        .map(|(path, it)| if it.is_dir() { measure_directory(&path) } else { it.len() })
        .sum()
}
