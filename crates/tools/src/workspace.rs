//! The directories for one review's tools: an empty one, and a read-only copy of the reviewed
//! files.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write as _};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use firstpass_settings::StorageSettings;

use crate::cache::RepositoryCache;
use crate::directories::{is_locked, remove_directory, set_folder_modes};

/// Replaces the worktree's path in all output, so that identical runs give identical prompts.
pub const WORKTREE_PLACEHOLDER: &str = "/worktree";
const MAX_WORKTREE_BYTES: u64 = 1 << 30;
const LOCK: &str = "lock";

/// Removed when dropped. One left by a crash is removed when the next is created.
pub struct Workspace {
    directory: PathBuf,
    cache: RepositoryCache,
    written_bytes: AtomicU64,
    /// Signals to other processes that the directory is in use.
    _lock: File,
}

impl Workspace {
    /// Tools share their cache between the reviews of one `repository`, and never across two.
    pub fn create_workspace(storage: &StorageSettings, repository: &str) -> io::Result<Self> {
        let data_dir = &storage.data_dir;
        let mut private = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(data_dir.join("tools/runs"))?;
        let tools_directory = data_dir.join("tools").canonicalize()?;
        let runs = tools_directory.join("runs");
        // Prevents another process from removing the new directory as stale before it is locked.
        let global_lock = File::create(tools_directory.join(LOCK))?;
        global_lock.lock()?;
        remove_stale_workspaces(&runs)?;
        let directory = tempfile::Builder::new().prefix("run-").tempdir_in(&runs)?.keep();
        let lock = File::create(directory.join(LOCK))?;
        lock.lock()?;
        let max_bytes = storage.tool_cache_max_mb.saturating_mul(1 << 20);
        let cache =
            RepositoryCache::open_cache(&tools_directory.join("cache"), repository, max_bytes)?;
        global_lock.unlock()?;
        let workspace = Self { directory, cache, written_bytes: AtomicU64::new(0), _lock: lock };
        fs::create_dir(workspace.get_empty_directory())?;
        fs::create_dir(workspace.get_worktree_path())?;
        Ok(workspace)
    }

    /// Writes only regular files, so no path can escape the worktree through a symlink.
    pub fn add_file(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other("a file's path leads out of the repository"));
        }
        if self.written_bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed) > MAX_WORKTREE_BYTES
        {
            return Err(io::Error::other("they are over the limit of 1 GiB"));
        }
        let file = self.get_worktree_path().join(path);
        fs::create_dir_all(file.parent().unwrap_or(&file))?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o444);
        options.write(true).create_new(true).open(file)?.write_all(bytes)
    }

    /// Makes the worktree's directories read-only. No file can be added afterwards.
    pub fn make_read_only(&self) -> io::Result<()> {
        set_folder_modes(&self.get_worktree_path(), 0o555)
    }

    pub(crate) fn get_worktree_path(&self) -> PathBuf {
        self.directory.join("worktree")
    }

    /// The working directory of a tool with `files = false`.
    pub(crate) fn get_empty_directory(&self) -> PathBuf {
        self.directory.join("empty")
    }

    pub(crate) fn get_cache_directory(&self, tool: &str) -> PathBuf {
        self.cache.get_tool_directory(tool)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        remove_directory(&self.directory);
    }
}

fn remove_stale_workspaces(runs: &Path) -> io::Result<()> {
    for entry in fs::read_dir(runs)? {
        let directory = entry?.path();
        if !is_locked(&directory.join(LOCK)) {
            remove_directory(&directory);
        }
    }
    Ok(())
}
