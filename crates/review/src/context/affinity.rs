//! Scores how likely a word in another file is to refer to the same symbol as in the changed file.

use std::collections::{HashMap, HashSet};

use firstpass_syntax::SymbolKind;
use firstpass_types::path::get_directory;
use firstpass_types::{Side, Span};

use super::ContextRequest;
use super::terms::Term;
use super::word_index::{IndexedFile, Occurrence, WordIndex, count_shared_directories};
use crate::input::FileKind;
use crate::input::ReviewInput;
use crate::text::split_words;

const SAMPLE_DIRECTORIES: [&str; 7] =
    ["example", "examples", "samples", "bench", "benches", "benchmarks", "docs"];

/// From 0 to 1: the relevance of a file of this kind to the product's behaviour.
pub fn get_path_weight(path: &str) -> f32 {
    // In Java, `com/example` under `src` is a package, not a sample directory.
    let is_sample = || {
        path.split('/')
            .take_while(|part| *part != "src")
            .any(|part| SAMPLE_DIRECTORIES.contains(&part))
    };
    match FileKind::from_path(path) {
        FileKind::Code if is_sample() => 0.4,
        FileKind::Code => 1.0,
        FileKind::Test => 0.2,
        FileKind::Vendored | FileKind::Generated => 0.4,
        _ => 0.6,
    }
}

pub struct AffinityIndex<'a> {
    input: &'a ReviewInput,
    word_index: &'a WordIndex,
    /// By changed file: the words of its imports.
    imported: HashMap<&'a str, HashSet<String>>,
    /// By changed file: the files that define the types which its changed functions name.
    type_definition_files: HashMap<&'a str, HashSet<u32>>,
}

/// Scores other files for one term.
pub struct TermAffinity<'a> {
    input: &'a ReviewInput,
    word_index: &'a WordIndex,
    origin: IndexedFile,
    qualifier: &'a str,
    imported: Option<&'a HashSet<String>>,
    type_definition_files: Option<&'a HashSet<u32>>,
    module_occurrences: &'a [Occurrence],
    owner_occurrences: &'a [Occurrence],
}

impl<'a> AffinityIndex<'a> {
    pub fn new(
        input: &'a ReviewInput,
        word_index: &'a WordIndex,
        focus: &'a ContextRequest,
    ) -> Self {
        let imported = focus.files.iter().filter_map(|file_focus| {
            let document = input.get_document(Side::New, &file_focus.path)?;
            let outline = document.outline();
            let imports = outline
                .imports
                .iter()
                .flat_map(|import| import.names.iter().chain([&import.module]));
            let supertypes = outline.symbols.iter().flat_map(|symbol| &symbol.supertypes);
            Some((
                file_focus.path.as_str(),
                imports
                    .chain(supertypes)
                    .flat_map(|text| split_words(text))
                    .map(str::to_owned)
                    .collect(),
            ))
        });
        let type_definition_files = focus.files.iter().filter_map(|file_focus| {
            let document = input.get_document(Side::New, &file_focus.path)?;
            let find_enclosing_function = |line| {
                document
                    .outline()
                    .iter_enclosing_symbols(line)
                    .find(|it| it.kind == SymbolKind::Function)
            };
            let functions: HashSet<Span> = file_focus
                .list_positions()
                .into_iter()
                .filter_map(find_enclosing_function)
                .map(Span::from)
                .collect();
            let all = functions
                .into_iter()
                .flat_map(|span| document.lines(span))
                .flat_map(|(_, line)| split_words(line));
            let types: HashSet<&str> =
                all.filter(|word| word.starts_with(char::is_uppercase)).collect();
            let files = types.into_iter().flat_map(|name| {
                let definers: Vec<u32> = word_index
                    .get_occurrences(name)
                    .iter()
                    .filter(|it| it.defines)
                    .map(|it| it.file)
                    .collect();
                let is_unique = definers.len() <= 2;
                definers
                    .into_iter()
                    .filter(move |&file| is_unique || word_index.get_file(file).stem == name)
            });
            Some((file_focus.path.as_str(), files.collect()))
        });
        let (imported, type_definition_files) =
            (imported.collect(), type_definition_files.collect());
        Self { input, word_index, imported, type_definition_files }
    }

    pub fn for_term<'b>(&'b self, term: &'b Term) -> TermAffinity<'b> {
        let Self { input, word_index, .. } = *self;
        let qualifier = term.qualifier.as_deref().unwrap_or_default();
        let is_owner = qualifier.starts_with(char::is_uppercase);
        TermAffinity {
            input,
            word_index,
            origin: IndexedFile::new(term.origin.clone(), 0),
            qualifier,
            imported: self.imported.get(term.origin.as_str()),
            type_definition_files: self.type_definition_files.get(term.origin.as_str()),
            module_occurrences: word_index.get_occurrences(&term.module),
            owner_occurrences: if is_owner { word_index.get_occurrences(qualifier) } else { &[] },
        }
    }
}

impl TermAffinity<'_> {
    /// From 0 to 1. `ambiguous` is true if several files define the word, which makes a name match
    /// weak evidence.
    pub fn score_file(&self, file: u32, ambiguous: bool) -> f32 {
        let (origin, other) = (&self.origin, self.word_index.get_file(file));
        if other.path == origin.path {
            return 1.0;
        } else if other.family != origin.family {
            return 0.0;
        } else if self.qualifier.eq_ignore_ascii_case(&other.module) {
            return other.weight;
        }
        let occurs_in = |all: &[Occurrence]| all.binary_search_by_key(&file, |it| it.file).is_ok();
        // One imports the other, or they change together.
        let linked = self.input.find_file_index(&other.path).is_some()
            || origin.stem == other.stem
            || self.imported.is_some_and(|words| words.contains(&other.module))
            || occurs_in(self.module_occurrences);
        let shares_owner = occurs_in(self.owner_occurrences);
        let (if_unique, if_ambiguous) = match () {
            () if self.type_definition_files.is_some_and(|files| files.contains(&file)) => {
                (1.0, 0.9)
            }
            () if linked && shares_owner => (1.0, 0.8),
            () if linked || shares_owner => (0.95, 0.55),
            () if get_directory(&origin.path) == get_directory(&other.path) => (0.9, 0.45),
            () => (0.8, 0.15),
        };
        let link = if ambiguous { if_ambiguous } else { if_unique };
        let depth = origin.depth.max(other.depth).max(1);
        let closeness = count_shared_directories(&origin.path, &other.path) as f32 / depth as f32;
        other.weight * (link * (0.85 + 0.15 * closeness))
    }
}
