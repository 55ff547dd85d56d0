//! Extracts search terms from the changed lines, with weights for their definitions and uses.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use firstpass_syntax::{Reference, ReferenceKind, Symbol, SymbolKind};
use firstpass_types::path::{get_directory, get_stem};
use firstpass_types::{Side, Span};

use super::affinity::get_path_weight;
use super::symbol_lookup::is_comment;
use super::term_matcher::MAX_LITERAL_BYTES;
use super::{ContextRequest, FileFocus};
use crate::input::ReviewInput;
use crate::input::reader::Document;
use crate::input::removed_definitions;
use crate::parallel;
use crate::text::{get_indentation, is_word_byte, split_words, split_words_with_offsets};

const CONSTRUCTORS: [&str; 4] = ["__init__", "constructor", "initialize", "__construct"];
const MAX_TERMS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TermRole {
    /// The change, or the code around it, uses the name.
    Used,
    /// A quoted string, such as a flag or a key.
    Literal,
    /// Declared next to an added symbol.
    Neighbour,
    /// The change edits or removes its definition.
    Changed,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub word: String,
    pub role: TermRole,
    /// The path of the file that it was extracted from.
    pub origin: String,
    /// The module name of `origin`.
    pub module: String,
    /// Its receiver or module at the use site, or the type that owns it.
    pub qualifier: Option<String>,
    /// Whether the change assigns to it.
    pub is_written: bool,
    pub definition: f32,
    pub uses: f32,
}

impl Term {
    /// Words whose presence in a file suggests that the file refers to the same symbol.
    pub fn list_hint_words(&self) -> impl Iterator<Item = &str> {
        [self.module.as_str()].into_iter().chain(self.qualifier.as_deref())
    }
}

/// `cart` for `src/cart.rs` and for `src/cart/mod.rs`.
pub fn get_module_name(path: &str) -> &str {
    let is_named_by_directory =
        path.ends_with(".go") || matches!(get_stem(path), "mod" | "index" | "__init__" | "lib");
    if is_named_by_directory { get_stem(get_directory(path)) } else { get_stem(path) }
}

pub fn extract_terms(input: &ReviewInput, focus: &ContextRequest) -> Vec<Term> {
    let terms_by_file = parallel::map_in_parallel(&focus.files, |file_focus| {
        let importance = get_path_weight(&file_focus.path);
        let mut terms =
            TermCollector { origin: &file_focus.path, importance, found: BTreeMap::new() };
        if let Some(document) = input.get_document(Side::New, &file_focus.path) {
            terms.add_from_new_lines(&document, file_focus);
            terms.add_from_changed_symbols(&document, file_focus);
            terms.add_from_supertypes(&document, file_focus);
            terms.add_from_surrounding_code(&document, file_focus);
        }
        terms.add_from_removed_lines(input, file_focus);
        for word in &focus.mentioned {
            terms.add_term(word, TermRole::Used, None, 0.9, 0.3);
        }
        terms.found
    });
    let mut all: Vec<Term> = terms_by_file.into_iter().flat_map(BTreeMap::into_values).collect();
    all.sort_by(|one, other| {
        (other.definition + other.uses).total_cmp(&(one.definition + one.uses))
    });
    let mut seen = HashSet::new();
    all.retain(|term| seen.insert((term.word.clone(), term.role == TermRole::Changed)));
    all.truncate(MAX_TERMS);
    all
}

struct TermCollector<'a> {
    origin: &'a str,
    importance: f32,
    found: BTreeMap<String, Term>,
}

impl TermCollector<'_> {
    fn add_term(
        &mut self,
        word: &str,
        role: TermRole,
        qualifier: Option<&str>,
        definition: f32,
        uses: f32,
    ) {
        if word.len() < 3 || word.bytes().all(|byte| byte.is_ascii_digit()) {
            return;
        }
        let term = self.found.entry(word.to_owned()).or_insert_with(|| Term {
            word: word.to_owned(),
            role,
            origin: self.origin.to_owned(),
            module: get_module_name(self.origin).to_owned(),
            qualifier: None,
            is_written: false,
            definition: 0.0,
            uses: 0.0,
        });
        term.role = term.role.max(role);
        term.qualifier = term.qualifier.take().or(qualifier.map(str::to_owned));
        term.definition = term.definition.max(definition * self.importance);
        term.uses = term.uses.max(uses * self.importance);
    }

    fn add_reference(&mut self, reference: &Reference, weight: f32) {
        let (definition, uses) = match reference.kind {
            ReferenceKind::Call => (1.0, 0.3),
            ReferenceKind::Name => (0.8, 0.4),
            ReferenceKind::Type => (0.45, 0.0),
            ReferenceKind::Member => (0.5, 0.45),
        };
        self.add_term(
            &reference.name,
            TermRole::Used,
            reference.qualifier.as_deref(),
            definition * weight,
            uses * weight,
        );
    }

    fn add_literals(&mut self, line: &str) {
        for quote in ['"', '\''] {
            for literal in line.split(quote).skip(1).step_by(2) {
                let is_name =
                    literal.bytes().all(|byte| is_word_byte(byte) || b"-.:/".contains(&byte));
                if is_name && (4..MAX_LITERAL_BYTES).contains(&literal.len()) {
                    self.add_term(literal, TermRole::Literal, None, 0.0, 0.75);
                }
            }
        }
    }

    fn add_from_new_lines(&mut self, document: &Document, file_focus: &FileFocus) {
        let before: HashSet<&str> =
            file_focus.removed.iter().flat_map(|(_, line)| split_words(&line.text)).collect();
        let imports: HashSet<u32> =
            document.outline().imports.iter().map(|import| import.line).collect();
        let references = document.outline().references.iter();
        for reference in references
            .filter(|it| file_focus.lines.contains(&it.line) && !imports.contains(&it.line))
        {
            // A name that the removed lines also used is less likely to be misused.
            self.add_reference(
                reference,
                if before.contains(reference.name.as_str()) { 0.8 } else { 1.0 },
            );
            let line = document.get_line(reference.line).unwrap_or_default();
            if reference.kind != ReferenceKind::Call && is_assigned(line, &reference.name) {
                self.add_term(&reference.name, TermRole::Used, None, 0.5, 0.7);
                self.found.entry(reference.name.clone()).and_modify(|term| term.is_written = true);
            }
        }
        for line in file_focus.lines.iter().filter_map(|&number| document.get_line(number)) {
            self.add_literals(line);
        }
    }

    fn add_from_changed_symbols(&mut self, document: &Document, file_focus: &FileFocus) {
        let outline = document.outline();
        let is_new = |symbol: &Symbol| {
            (symbol.name_line..=symbol.end_line).all(|line| file_focus.lines.contains(&line))
                && !file_focus
                    .removed
                    .iter()
                    .any(|(_, line)| split_words(&line.text).any(|word| word == symbol.name))
        };
        let changed: BTreeMap<_, &Symbol> = (file_focus.list_code_positions(document).into_iter())
            .flat_map(|line| {
                let innermost = outline.iter_enclosing_symbols(line).next();
                innermost.into_iter().chain(
                    outline
                        .iter_enclosing_symbols(line)
                        .filter(|it| it.kind == SymbolKind::Function),
                )
            })
            .map(|symbol| ((symbol.name_line, &symbol.name), symbol))
            .collect();
        for symbol in changed.into_values() {
            let (siblings, uses) = match symbol.kind {
                SymbolKind::Function if is_new(symbol) => (0.5, 0.5),
                SymbolKind::Function if file_focus.lines.contains(&symbol.name_line) => (0.7, 1.1),
                SymbolKind::Function => (0.5, 0.85),
                SymbolKind::Value => (0.3, 0.9),
                SymbolKind::Type => (0.2, 0.4),
                SymbolKind::Module => continue,
            };
            match &symbol.owner {
                // A constructor is called by its type's name.
                Some(owner) if CONSTRUCTORS.contains(&symbol.name.as_str()) => {
                    self.add_term(owner, TermRole::Changed, None, 0.0, uses * 0.7)
                }
                owner => {
                    self.add_term(&symbol.name, TermRole::Changed, owner.as_deref(), siblings, uses)
                }
            }
            if is_new(symbol) && (symbol.kind == SymbolKind::Value || symbol.parent.is_none()) {
                self.add_neighbours(&outline.symbols, symbol, file_focus);
            }
        }
    }

    /// Adds the supertypes of changed classes, weighted higher if a changed line calls `super`.
    fn add_from_supertypes(&mut self, document: &Document, file_focus: &FileFocus) {
        for position in file_focus.list_positions() {
            let calls_super = document.get_line(position).is_some_and(|line| {
                split_words(line).any(|it| matches!(it, "super" | "base" | "parent"))
            });
            let class = document
                .outline()
                .iter_enclosing_symbols(position)
                .find(|symbol| symbol.kind == SymbolKind::Type);
            for name in class.iter().flat_map(|class| &class.supertypes) {
                self.add_term(
                    name,
                    TermRole::Used,
                    None,
                    if calls_super { 1.0 } else { 0.35 },
                    0.0,
                );
            }
        }
    }

    /// An added enum member, constant or export must often appear wherever the adjacent ones do.
    fn add_neighbours(&mut self, symbols: &[Symbol], new: &Symbol, file_focus: &FileFocus) {
        let is_peer = |symbol: &&Symbol| {
            (symbol.kind, symbol.parent) == (new.kind, new.parent)
                && !file_focus.lines.contains(&symbol.name_line)
        };
        let mut peers: Vec<&Symbol> = symbols.iter().filter(is_peer).collect();
        peers.sort_by_key(|peer| peer.name_line.abs_diff(new.name_line));
        for peer in
            peers.into_iter().take(3).filter(|peer| peer.name_line.abs_diff(new.name_line) <= 30)
        {
            // Adjacent fields and functions are less often related than adjacent constants.
            let is_constant =
                new.kind == SymbolKind::Value && new.name.starts_with(char::is_uppercase);
            let uses = if is_constant { 0.7 } else { 0.3 };
            self.add_term(&peer.name, TermRole::Neighbour, peer.owner.as_deref(), 0.0, uses);
        }
    }

    /// Adds the references in the enclosing function, weighted higher for calls that receive a
    /// variable which the change assigns.
    fn add_from_surrounding_code(&mut self, document: &Document, file_focus: &FileFocus) {
        let outline = document.outline();
        let positions = file_focus.list_positions();
        let outermost = |&line: &u32| {
            outline.iter_enclosing_symbols(line).filter(|it| it.kind == SymbolKind::Function).last()
        };
        let functions: BTreeSet<Span> =
            positions.iter().filter_map(outermost).map(Span::from).collect();
        for function in functions {
            let changed = file_focus
                .lines
                .range(function.lines())
                .filter_map(|&line| document.get_line(line));
            let assigned: HashSet<&str> = changed
                .flat_map(|line| {
                    split_words(line).filter(|word| word.len() > 2 && is_assigned(line, word))
                })
                .collect();
            let flows = document
                .lines(function)
                .filter(|(_, line)| split_words(line).any(|word| assigned.contains(word)));
            let flows =
                flows.map(|(number, _)| number).chain(positions.range(function.lines()).copied());
            let heads: HashSet<u32> =
                flows.flat_map(|line| [line, find_statement_start(document, line)]).collect();
            for reference in
                outline.references.iter().filter(|reference| function.contains(reference.line))
            {
                let distance = positions
                    .range(function.lines())
                    .map(|position| position.abs_diff(reference.line))
                    .min();
                let nearness = 0.45 / (1.0 + distance.unwrap_or_default() as f32 / 40.0);
                let carries_value =
                    reference.kind == ReferenceKind::Call && heads.contains(&reference.line);
                self.add_reference(reference, if carries_value { 0.65 } else { nearness });
            }
        }
    }

    fn add_from_removed_lines(&mut self, input: &ReviewInput, file_focus: &FileFocus) {
        let new = input.get_document(Side::New, &file_focus.path);
        let symbols = new.iter().flat_map(|document| &document.outline().symbols);
        let values: HashSet<&str> =
            symbols.filter(|it| it.kind == SymbolKind::Value).map(|it| it.name.as_str()).collect();
        for (_, line) in file_focus.removed.iter().filter(|(_, line)| !is_comment(&line.text)) {
            let is_shared =
                |word: &str| values.contains(word) || line.text.contains(&format!(".{word}"));
            self.add_literals(&line.text);
            for (at, word) in split_words_with_offsets(&line.text) {
                if line.text[at + word.len()..].starts_with('(') {
                    self.add_term(word, TermRole::Used, None, 0.7, 0.15);
                } else if is_shared(word) && is_assigned(&line.text, word) {
                    // Readers of the variable may depend on the removed assignment.
                    self.add_term(word, TermRole::Used, None, 0.5, 0.75);
                } else if line.text[..at].ends_with(['.', '>'])
                    || word.contains(char::is_uppercase) && word.contains('_')
                {
                    self.add_term(word, TermRole::Used, None, 0.4, 0.35);
                }
            }
        }
        if !may_remove_symbols(input, file_focus) {
            return;
        }
        let removed: HashSet<u32> =
            file_focus.removed.iter().filter_map(|(_, line)| line.old).collect();
        let removed_symbols = removed_definitions::get_for_file(input, &file_focus.path);
        for symbol in removed_symbols.iter().filter(|symbol| removed.contains(&symbol.name_line)) {
            // A definition that only moved does not break its users.
            let moved =
                self.found.get(&symbol.name).is_some_and(|term| term.role == TermRole::Changed);
            self.add_term(
                &symbol.name,
                TermRole::Changed,
                symbol.owner.as_deref(),
                0.4,
                if moved { 0.0 } else { 1.1 },
            );
        }
    }
}

/// Whether a removed line could have defined a symbol that the new file lacks. It is a cheap test
/// that avoids parsing the old file.
fn may_remove_symbols(input: &ReviewInput, file_focus: &FileFocus) -> bool {
    let new = input.get_document(Side::New, &file_focus.path);
    let added = file_focus.lines.iter().filter_map(|&line| new.as_ref()?.get_line(line));
    let kept: HashSet<&str> = added.flat_map(split_words).collect();
    let shallow = file_focus
        .removed
        .iter()
        .filter(|(_, line)| get_indentation(&line.text).replace('\t', "    ").len() <= 4);
    shallow.flat_map(|(_, line)| split_words(&line.text)).any(|word| !kept.contains(word))
}

/// Whether `name` is the target of an assignment in `line`.
pub fn is_assigned(line: &str, name: &str) -> bool {
    split_words_with_offsets(line).filter(|(_, word)| *word == name).any(|(at, _)| {
        let rest = line[at + name.len()..].trim_start();
        let rest = match rest.strip_prefix(": ") {
            Some(typed) => typed.trim_start_matches(|character| character != '='),
            None => rest.trim_start_matches(['+', '-', '|', '&', ':']),
        };
        rest.starts_with('=') && !rest.starts_with("==") && !rest.starts_with("=>")
    })
}

/// The first line of the call whose argument list contains `line`, else `line`.
fn find_statement_start(document: &Document, line: u32) -> u32 {
    let depth = get_indentation(document.get_line(line).unwrap_or_default()).len();
    let above = (line.saturating_sub(15)..line)
        .rev()
        .filter_map(|number| Some((number, document.get_line(number)?)));
    let mut outer =
        above.filter(|(_, text)| !text.trim().is_empty() && get_indentation(text).len() < depth);
    outer
        .next()
        .filter(|(_, text)| text.matches('(').count() > text.matches(')').count())
        .map_or(line, |head| head.0)
}
