//! Discovers the repository that contains a directory, and lists its files.

use std::path::{Path, PathBuf};

use super::{Git, build_exit_error, build_spawn_error};
use crate::Error;
use crate::text::decode_path;

/// The root of the working tree that contains `dir`; none outside git and in a bare repository.
pub fn find_repository_root(dir: &Path) -> Result<Option<PathBuf>, Error> {
    Ok(Repository::discover_repository(dir)?.and_then(|repository| repository.root))
}

pub(crate) struct Repository {
    pub git: Git,
    /// The root of the working tree, if there is one.
    pub root: Option<PathBuf>,
}

/// A regular file or a symbolic link in a commit or the index.
pub(crate) struct StoredFile {
    pub path: String,
    pub id: String,
    pub is_link: bool,
}

impl Repository {
    pub fn discover_repository(dir: &Path) -> Result<Option<Self>, Error> {
        let dir = Self::canonicalize_directory(dir)?;
        let arguments = ["rev-parse", "--is-inside-work-tree", "--show-cdup", "--absolute-git-dir"];
        let output = match Git::new(&dir).build_command(&arguments).output() {
            Ok(output) => output,
            // A diff or a directory can be reviewed on a machine without git.
            Err(_) if !dir.ancestors().any(|ancestor| ancestor.join(".git").exists()) => {
                return Ok(None);
            }
            Err(cause) => return Err(build_spawn_error(cause)),
        };
        if !output.status.success() {
            let is_outside = String::from_utf8_lossy(&output.stderr).contains("repository (or any");
            return if is_outside { Ok(None) } else { Err(build_exit_error(&output.stderr)) };
        }
        let stdout = String::from_utf8_lossy(&output.stdout);
        let Some((relative_root, git_dir)) =
            stdout.strip_prefix("true\n").and_then(|a| a.split_once('\n'))
        else {
            return Ok(Some(Self { git: Git::new(dir), root: None }));
        };
        let root = Self::canonicalize_directory(&dir.join(relative_root))?;
        // During `git commit -a`, a hook gets the content to be committed in a temporary index.
        let index_file = std::env::var_os("GIT_INDEX_FILE")
            .and_then(|file| root.join(file).canonicalize().ok())
            .filter(|file| {
                let git_dir = Path::new(git_dir.trim_end_matches('\n')).canonicalize();
                git_dir.is_ok_and(|git_dir| file.starts_with(git_dir))
            });
        Ok(Some(Self { git: Git { index_file, ..Git::new(&root) }, root: Some(root) }))
    }

    pub fn canonicalize_directory(dir: &Path) -> Result<PathBuf, Error> {
        let dir = if dir.as_os_str().is_empty() { Path::new(".") } else { dir };
        dir.canonicalize().map_err(|cause| {
            Error::from_read_failure(format_args!("the directory `{}`", dir.display()), cause)
                .with_hint("check the path")
        })
    }

    pub fn require_working_tree(&self) -> Result<&Path, Error> {
        self.root.as_deref().ok_or_else(|| {
            Error::new("this repository has no working tree here")
                .with_hint("name a commit or a range, or run this in a checkout")
        })
    }
}

impl Git {
    /// The regular files and symbolic links of `commit`, or of the index if it is none.
    pub(crate) fn list_stored_files(&self, commit: Option<&str>) -> Result<Vec<StoredFile>, Error> {
        let (listing, id_field) = match commit {
            Some(commit) => (self.run_command(&["ls-tree", "-r", "-z", "--full-tree", commit])?, 2),
            None => (self.run_command(&["ls-files", "-z", "--stage"])?, 1),
        };
        let file = |record: &[u8]| {
            let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
            let id = str::from_utf8(fields).ok()?.split(' ').nth(id_field)?;
            let is_link = fields.starts_with(b"120");
            (is_link || fields.starts_with(b"100")).then(|| StoredFile {
                path: decode_path(&path[1..]),
                id: id.to_owned(),
                is_link,
            })
        };
        Ok(listing.split(|&byte| byte == 0).filter_map(file).collect())
    }

    /// Untracked files that are not ignored. The name of a nested repository ends in a slash.
    pub(crate) fn list_untracked_names(&self) -> Result<Vec<Vec<u8>>, Error> {
        self.list_names(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    pub(crate) fn list_tracked_and_untracked_names(&self) -> Result<Vec<Vec<u8>>, Error> {
        self.list_names(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    }

    fn list_names(&self, arguments: &[&str]) -> Result<Vec<Vec<u8>>, Error> {
        let listing = self.run_command(arguments)?;
        Ok(listing
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(Vec::from)
            .collect())
    }
}
