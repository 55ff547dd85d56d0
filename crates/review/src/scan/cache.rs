//! Caches the results of finished files between scans: one file in the data directory for each
//! repository and settings fingerprint. `FileResult` is its format: never rename its fields.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use firstpass_change::{FileDiff, WholeFiles};
use firstpass_report::{Finding, Withheld};
use firstpass_settings::Settings;
use serde::{Deserialize, Serialize};

use super::settings_fingerprint::fingerprint_settings;
use super::target::ScanTarget;
use crate::error::Error;
use crate::retention::prune_old_files;
use crate::text::compute_fingerprint;

/// Each change of settings or version leaves an unused cache file.
const MAX_CACHE_FILES: usize = 500;

/// The results of reviewing one file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileResult {
    /// The content fingerprint of that file, and of each other file that a finding refers to.
    #[serde(rename = "contents")]
    pub contents: BTreeMap<String, String>,
    #[serde(rename = "findings")]
    pub findings: Vec<Finding>,
    #[serde(rename = "unconfirmed")]
    pub unconfirmed: Vec<Finding>,
    #[serde(rename = "withheld")]
    pub withheld: Vec<Withheld>,
}

type FileResults = BTreeMap<String, FileResult>;

pub struct ScanCache {
    path: PathBuf,
    cached_entries: FileResults,
    /// Paths whose entries the next save removes.
    stale_paths: Vec<String>,
}

pub fn fingerprint_content(file: &FileDiff) -> String {
    compute_fingerprint(&file.lines().map(|line| line.text.as_str()).collect::<Vec<_>>())
}

pub fn fingerprint_current_content(files: &WholeFiles, path: &str) -> Option<String> {
    Some(fingerprint_content(&files.read_file_diff(path).ok()??))
}

impl ScanCache {
    pub fn open_cache(
        target: &ScanTarget,
        settings: &Settings,
        ignore_cache: bool,
    ) -> Result<Self, Error> {
        let files = &target.files;
        let name = compute_fingerprint(&[
            &files.root.to_string_lossy(),
            &fingerprint_settings(target, settings)?,
        ]);
        let path = settings.storage.data_dir.join("scans").join(name + ".json");
        let present = files.snapshot.list_paths()?;
        let mut cached_entries = read_entries(&path);
        let is_stale = |path: &String, _: &mut FileResult| {
            present.binary_search(path).is_err()
                || (ignore_cache && files.paths.binary_search(path).is_ok())
        };
        let stale_paths = cached_entries.extract_if(.., is_stale).map(|(path, _)| path).collect();
        Ok(Self { path, cached_entries, stale_paths })
    }

    /// `None` unless the file, and every other file that its findings refer to, is unchanged.
    pub fn get_valid_entry(
        &self,
        path: &str,
        content: &str,
        files: &WholeFiles,
    ) -> Option<FileResult> {
        let entry =
            self.cached_entries.get(path).filter(|entry| entry.contents.contains_key(path))?;
        let is_current = |(other, cached_fingerprint): (&String, &String)| {
            if other == path {
                cached_fingerprint == content
            } else {
                fingerprint_current_content(files, other).as_ref() == Some(cached_fingerprint)
            }
        };
        entry.contents.iter().all(is_current).then(|| entry.clone())
    }

    /// Reads the file again first, since a scan of other paths may have added to it.
    pub fn save_entries(&mut self, entries: Vec<(String, FileResult)>) -> io::Result<()> {
        let mut all = read_entries(&self.path);
        for path in self.stale_paths.drain(..) {
            all.remove(&path);
        }
        all.extend(entries);
        let directory = self.path.parent().unwrap_or(Path::new("."));
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(&serde_json::to_vec(&all)?)?;
        file.persist(&self.path)?;
        prune_old_files(directory, MAX_CACHE_FILES)
    }
}

/// A missing or corrupt cache file reads as empty, so its files are reviewed again.
fn read_entries(path: &Path) -> FileResults {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
