//! The only source of repository text for prompts and reports. It masks secrets and reads only the
//! reviewed commits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use firstpass_change::{Blob, Snapshot};
use firstpass_checks::SecretScanner;
use firstpass_settings::Globs;
use firstpass_syntax::Outline;
use firstpass_types::{Side, Span};

use super::classify::kind::is_review_configuration;

/// A text file with its secrets masked.
pub struct Document {
    pub path: String,
    pub text: String,
    line_starts: Vec<usize>,
    outline: OnceLock<Outline>,
}

impl Document {
    pub fn new(path: &str, text: String) -> Self {
        let after_breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts =
            std::iter::once(0).chain(after_breaks).filter(|&at| at < text.len()).collect();
        Self { path: path.to_owned(), text, line_starts, outline: OnceLock::new() }
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    pub fn full_span(&self) -> Span {
        Span::new(1, self.line_count())
    }

    pub fn get_line(&self, number: u32) -> Option<&str> {
        let index = (number as usize).checked_sub(1)?;
        let end = self.line_starts.get(index + 1).copied().unwrap_or(self.text.len());
        Some(self.text[*self.line_starts.get(index)?..end].trim_end_matches(['\n', '\r']))
    }

    pub fn lines(&self, span: Span) -> impl Iterator<Item = (u32, &str)> {
        span.lines().map_while(|number| Some((number, self.get_line(number)?)))
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::parse(&self.path, &self.text))
    }
}

type DocumentCache = HashMap<(Side, String), Option<Arc<Document>>>;

pub struct RepositoryReader {
    old: Snapshot,
    new: Snapshot,
    secrets: SecretScanner,
    exclude: Globs,
    documents: Mutex<DocumentCache>,
    failure: OnceLock<String>,
    listing_failure: OnceLock<String>,
    /// Set to the number of files searched for related code, if the repository has more.
    pub search_limit: OnceLock<usize>,
    /// Caches `guidelines::count_reserved_tokens`.
    pub guideline_tokens: OnceLock<u32>,
}

impl RepositoryReader {
    pub fn new(old: Snapshot, new: Snapshot, secrets: SecretScanner, exclude: Globs) -> Self {
        Self {
            old,
            new,
            secrets,
            exclude,
            documents: Mutex::default(),
            failure: OnceLock::new(),
            listing_failure: OnceLock::new(),
            search_limit: OnceLock::new(),
            guideline_tokens: OnceLock::new(),
        }
    }

    /// `None` if the file is missing, excluded, binary, too large, a link or outside the commit.
    pub fn get_document(&self, side: Side, path: &str) -> Option<Arc<Document>> {
        let key = (side, path.to_owned());
        let documents = || self.documents.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = documents().get(&key) {
            return known.clone();
        }
        let document = self.read_text(side, path).map(|text| Arc::new(Document::new(path, text)));
        documents().entry(key).or_insert(document).clone()
    }

    /// Like `get_document`, but not cached.
    pub fn read_text(&self, side: Side, path: &str) -> Option<String> {
        if self.is_excluded(path) {
            return None;
        }
        match self.record_failure(self.get_snapshot(side).read_path(path))? {
            Blob::Text(text) => Some(self.secrets.mask(path, &text).into_owned()),
            Blob::Binary | Blob::TooLarge | Blob::Missing => None,
        }
    }

    /// The new side's paths that `predicate` accepts, sorted.
    pub fn list_paths(&self, predicate: impl Fn(&str) -> bool) -> Vec<String> {
        let listing = self
            .new
            .list_paths()
            .inspect_err(|error| _ = self.listing_failure.set(error.to_string()));
        let paths = self.record_failure(listing).unwrap_or_default();
        paths.iter().filter(|path| predicate(path) && !self.is_excluded(path)).cloned().collect()
    }

    pub fn has_path(&self, predicate: impl Fn(&str) -> bool) -> bool {
        self.record_failure(self.new.list_paths())
            .is_some_and(|paths| paths.iter().any(|path| predicate(path)))
    }

    /// The new side's unmasked bytes, for comparison only. They must not reach a prompt or report.
    pub fn read_bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.new.read_bytes(path).ok().flatten()
    }

    /// Streams unmasked files to `callback`, to select those to open. Their content must not reach
    /// a prompt or report. Returns the error that prevented listing or reading any of them.
    pub fn scan_files(
        &self,
        paths: &[String],
        callback: &(dyn Fn(&str, &[u8]) + Sync),
    ) -> Option<String> {
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let result = self.new.visit_files(&paths, callback);
        let error = result.as_ref().err().map(ToString::to_string);
        self.record_failure(result);
        error.or_else(|| self.listing_failure.get().cloned())
    }

    /// Distinguishes an unreadable file from a missing one.
    pub fn find_read_error(&self, side: Side, path: &str) -> Option<String> {
        let error =
            (!self.is_excluded(path)).then(|| self.get_snapshot(side).read_path(path).err());
        error.flatten().map(|error| error.to_string())
    }

    pub fn has_listing_failed(&self) -> bool {
        self.listing_failure.get().is_some()
    }

    pub fn mask_text(&self, text: &str) -> String {
        self.secrets.mask("", text).into_owned()
    }

    /// The first read error. It only reduces context, unless the listing failed.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    fn is_excluded(&self, path: &str) -> bool {
        self.exclude.matches(path) && !is_review_configuration(path)
    }

    fn get_snapshot(&self, side: Side) -> &Snapshot {
        match side {
            Side::New => &self.new,
            Side::Old => &self.old,
        }
    }

    fn record_failure<T>(&self, result: Result<T, firstpass_change::Error>) -> Option<T> {
        result.map_err(|error| self.failure.get_or_init(|| error.to_string())).ok()
    }
}
