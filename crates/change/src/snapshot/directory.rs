//! Reads the files on disk that git tracks or does not ignore, without following symbolic links.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::is_safe_path;
use crate::limits::{FileContents, MAX_BLOB_BYTES};
use crate::text::decode_path;
use crate::{Error, Git, REGULAR_MODE, SYMLINK_MODE};

/// Maps each decoded path to its path on disk.
type DiskPathMap = BTreeMap<String, PathBuf>;

#[derive(Clone)]
pub(crate) struct Directory {
    root: PathBuf,
    /// None outside a repository.
    git: Option<Git>,
    names: Arc<OnceLock<Result<DiskPathMap, Error>>>,
}

impl Directory {
    pub fn new(root: &Path, git: Option<&Git>) -> Self {
        Self { root: root.to_owned(), git: git.cloned(), names: Arc::default() }
    }

    pub fn list_paths(&self) -> Result<Vec<String>, Error> {
        let mut verified_directories = HashSet::new();
        let files = self
            .get_disk_paths()?
            .iter()
            .filter(|(_, name)| self.is_file(name, &mut verified_directories));
        Ok(files.map(|(path, _)| path.clone()).collect())
    }

    pub fn read_file(&self, path: &str, limit: u64) -> Result<Option<FileContents>, Error> {
        self.get_disk_paths()?.get(path).map_or(Ok(None), |name| self.read_disk_path(name, limit))
    }

    /// None unless `path` is a listed regular file that can be opened.
    pub fn open_file(&self, path: &str) -> Result<Option<File>, Error> {
        let name =
            self.get_disk_paths()?.get(path).filter(|name| self.is_file(name, &mut HashSet::new()));
        Ok(name.and_then(|name| File::open(self.root.join(name)).ok()))
    }

    /// Skips the lookup in the listing, so `name` must come from git.
    pub fn read_disk_path(&self, name: &Path, limit: u64) -> Result<Option<FileContents>, Error> {
        self.is_file(name, &mut HashSet::new()).then(|| self.load_contents(name, limit)).transpose()
    }

    /// The mode that git would record for the file or link at `name`.
    pub fn get_mode(&self, name: &Path) -> Option<u32> {
        let metadata = fs::symlink_metadata(self.root.join(name)).ok()?;
        #[cfg(unix)]
        if metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0 {
            return Some(crate::EXECUTABLE_MODE);
        }
        Some(if metadata.is_symlink() { SYMLINK_MODE } else { REGULAR_MODE })
    }

    /// The target of a symbolic link, which git stores as its content.
    pub fn read_link_target(&self, name: &Path) -> Option<Vec<u8>> {
        Some(fs::read_link(self.root.join(name)).ok()?.into_os_string().into_encoded_bytes())
    }

    /// Returns the paths that could not be read.
    pub fn visit_files(
        &self,
        paths: &[&str],
        visitor: impl Fn(&str, &[u8]),
    ) -> Result<Vec<String>, Error> {
        let names = self.get_disk_paths()?;
        let (mut verified_directories, mut unread_paths) = (HashSet::new(), Vec::new());
        for &path in paths {
            if let Some(name) =
                names.get(path).filter(|name| self.is_file(name, &mut verified_directories))
            {
                match self.load_contents(name, MAX_BLOB_BYTES) {
                    Ok(contents) if contents.is_complete() => visitor(path, &contents.bytes),
                    Ok(_) => {}
                    Err(error) => {
                        tracing::warn!(%error, "a file was left out of a search");
                        unread_paths.push(path.to_owned());
                    }
                }
            }
        }
        Ok(unread_paths)
    }

    fn load_contents(&self, name: &Path, limit: u64) -> Result<FileContents, Error> {
        File::open(self.root.join(name))
            .and_then(|file| FileContents::from_reader(&file, file.metadata()?.len(), limit))
            .map_err(|cause| {
                Error::from_read_failure(format_args!("`{}`", name.display()), cause)
                    .with_hint("make the file readable, or have git ignore it")
            })
    }

    /// The index may still list files in a directory that a symbolic link has since replaced.
    fn is_file<'a>(&self, name: &'a Path, verified_directories: &mut HashSet<&'a Path>) -> bool {
        let metadata = |name| fs::symlink_metadata(self.root.join(name));
        let parent = name.parent().unwrap_or(Path::new(""));
        if !verified_directories.contains(parent) {
            if !parent
                .ancestors()
                .all(|ancestor| metadata(ancestor).is_ok_and(|found| found.is_dir()))
            {
                return false;
            }
            verified_directories.insert(parent);
        }
        metadata(name).is_ok_and(|found| found.is_file())
    }

    fn get_disk_paths(&self) -> Result<&DiskPathMap, Error> {
        let list = || {
            let names = match &self.git {
                Some(git) => git.list_tracked_and_untracked_names()?,
                None => self.walk_directory()?,
            };
            let named = names.iter().map(|name| (decode_path(name), relative_path(name)));
            Ok(named.filter(|(path, _)| is_safe_path(path)).collect())
        };
        self.names.get_or_init(list).as_ref().map_err(Error::clone)
    }

    /// Lists a directory outside a repository, applying its `.gitignore` files.
    fn walk_directory(&self) -> Result<Vec<Vec<u8>>, Error> {
        let walk = ignore::WalkBuilder::new(&self.root)
            .standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let mut names = Vec::new();
        for entry in walk {
            let entry = entry.map_err(|cause| {
                Error::from_read_failure("a folder", cause)
                    .with_hint("make it readable, or list it in a `.gitignore` file")
            })?;
            names.extend(entry.path().strip_prefix(&self.root).map(Self::to_git_path));
        }
        Ok(names)
    }

    /// A relative path in git's format, with `/` separators.
    pub fn to_git_path(path: &Path) -> Vec<u8> {
        path.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/')
    }
}

#[cfg(unix)]
pub(crate) fn relative_path(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
pub(crate) fn relative_path(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}
