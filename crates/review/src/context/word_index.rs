//! An inverted index from words to files, built in one pass over the commit for each review.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use firstpass_syntax::get_language_family;
use firstpass_types::path::{get_directory, get_stem};

use super::affinity::get_path_weight;
use super::term_matcher::TermMatcher;
use super::terms::get_module_name;
use crate::input::reader::RepositoryReader;

/// In a larger repository, only the files nearest to the changed paths are indexed.
const MAX_FILES: usize = 8_000;

#[derive(Clone, Copy)]
pub struct Occurrence {
    pub file: u32,
    pub count: u16,
    /// Whether any occurrence looks like a definition. This is a heuristic; parsing confirms it.
    pub defines: bool,
}

/// A file with its path properties precomputed, since they are read once for each word in it.
pub struct IndexedFile {
    pub path: String,
    pub byte_count: u32,
    pub weight: f32,
    pub family: String,
    pub module: String,
    pub stem: String,
    pub depth: usize,
}

impl IndexedFile {
    pub fn new(path: String, bytes: u32) -> Self {
        Self {
            byte_count: bytes,
            weight: get_path_weight(&path),
            family: get_language_family(&path),
            module: get_module_name(&path).to_owned(),
            stem: get_stem(&path).to_owned(),
            depth: path.matches('/').count(),
            path,
        }
    }
}

#[derive(Default)]
pub struct WordIndex {
    files: Vec<IndexedFile>,
    /// By word, in the order of `files`.
    occurrences: HashMap<String, Vec<Occurrence>>,
    /// Why some of the files were not searched.
    pub read_error: Option<String>,
}

impl WordIndex {
    /// Indexes the files in the language families of `origins`. Definitions are detected only for
    /// `names`.
    pub fn build_index<'a>(
        reader: &RepositoryReader,
        origins: &BTreeSet<&str>,
        names: impl Iterator<Item = &'a str>,
        other_words: impl Iterator<Item = &'a str>,
    ) -> Self {
        let families: HashSet<String> =
            origins.iter().map(|path| get_language_family(path)).collect();
        let mut paths = reader.list_paths(|path| {
            families.contains(&get_language_family(path)) && !path.contains(".min.")
        });
        if paths.len() > MAX_FILES {
            let directories: BTreeSet<&str> =
                origins.iter().map(|path| get_directory(path)).collect();
            paths.sort_by_cached_key(|path| {
                Reverse(directories.iter().map(|near| count_shared_directories(near, path)).max())
            });
            paths.truncate(MAX_FILES);
            reader.search_limit.get_or_init(|| MAX_FILES);
            paths.sort();
        }
        Self::index_files(reader, paths, TermMatcher::new(names, other_words))
    }

    /// `paths` must be sorted.
    pub fn from_files<'a>(
        reader: &RepositoryReader,
        paths: Vec<String>,
        words: impl Iterator<Item = &'a str>,
    ) -> Self {
        Self::index_files(reader, paths, TermMatcher::new(words, std::iter::empty()))
    }

    fn index_files(reader: &RepositoryReader, paths: Vec<String>, matcher: TermMatcher) -> Self {
        if matcher.words.is_empty() {
            return Self::default();
        }
        let found = Mutex::new((vec![0; paths.len()], vec![Vec::new(); matcher.words.len()]));
        let read_error = reader.scan_files(&paths, &|path, text| {
            let Ok(file) = paths.binary_search_by(|known| known.as_str().cmp(path)) else { return };
            let seen = matcher.find_occurrences(text, file as u32);
            let (sizes, occurrences) = &mut *found.lock().unwrap_or_else(PoisonError::into_inner);
            sizes[file] = text.len() as u32;
            for (word, occurrence) in seen {
                occurrences[word].push(occurrence);
            }
        });
        let (sizes, mut occurrences) = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        for word_occurrences in &mut occurrences {
            word_occurrences.sort_by_key(|occurrence| occurrence.file);
        }
        let words = matcher.words.into_iter().map(|(word, _)| word.to_owned());
        let searched = |(path, bytes)| IndexedFile::new(path, bytes);
        Self {
            files: paths.into_iter().zip(sizes).map(searched).collect(),
            occurrences: words.zip(occurrences).collect(),
            read_error,
        }
    }

    pub fn get_occurrences(&self, word: &str) -> &[Occurrence] {
        self.occurrences.get(word).map_or(&[], Vec::as_slice)
    }

    /// From 0 for a word in every file to nearly 1 for a word in one.
    pub fn compute_rarity(&self, word: &str) -> f32 {
        let files = self.files.len() as f32 + 20.0;
        (files / (self.get_occurrences(word).len() as f32 + 1.0)).ln() / files.ln()
    }

    pub fn contains_word(&self, file: u32, word: &str) -> bool {
        self.get_occurrences(word).binary_search_by_key(&file, |occurrence| occurrence.file).is_ok()
    }

    pub fn get_file(&self, file: u32) -> &IndexedFile {
        &self.files[file as usize]
    }

    pub fn get_path(&self, file: u32) -> &str {
        &self.files[file as usize].path
    }

    pub fn get_byte_count(&self, file: u32) -> u32 {
        self.files[file as usize].byte_count
    }

    pub fn get_weight(&self, file: u32) -> f32 {
        self.files[file as usize].weight
    }
}

pub fn count_shared_directories(one: &str, other: &str) -> usize {
    let parts = |path| str::as_bytes(path).split(|&byte| byte == b'/');
    parts(one).zip(parts(other)).take_while(|(one, other)| one == other).count()
}
