//! Builds an outline. It uses byte offsets and borrows names from the text.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Import, Outline, Reference, ReferenceKind, Symbol, SymbolKind};

/// Longer names are truncated, since each member stores a copy of its owner's name.
const MAX_NAME_BYTES: usize = 200;

pub(super) struct OutlineBuilder<'t> {
    pub text: &'t str,
    pub definitions: Vec<Definition<'t>>,
    pub references: Vec<RawReference<'t>>,
    pub imports: Vec<Import>,
    pub macros_parsed: usize,
    line_starts: Vec<usize>,
    /// Maps the last line to the first line of comments and attributes that are on their own lines.
    preambles: HashMap<u32, u32>,
}

pub(super) struct Definition<'t> {
    pub name: Cow<'t, str>,
    pub name_offset: usize,
    pub kind: SymbolKind,
    pub range: Range<usize>,
    pub owner: Option<&'t str>,
    pub supertypes: Vec<&'t str>,
    pub has_body: bool,
    /// The name is defined elsewhere and only used here, as in `impl Name`.
    pub is_name_reference: bool,
}

pub(super) struct RawReference<'t> {
    pub name: &'t str,
    pub offset: usize,
    pub kind: ReferenceKind,
    pub qualifier: Option<&'t str>,
}

impl<'t> OutlineBuilder<'t> {
    pub fn new(text: &'t str) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
        Self {
            text,
            definitions: Vec::new(),
            references: Vec::new(),
            imports: Vec::new(),
            macros_parsed: 0,
            line_starts: line_starts.collect(),
            preambles: HashMap::new(),
        }
    }

    pub fn get_text(&self, range: Range<usize>) -> &'t str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn get_line_number(&self, at: usize) -> u32 {
        u32::try_from(self.line_starts.partition_point(|start| *start <= at)).unwrap_or(u32::MAX)
    }

    fn get_last_line_number(&self, range: &Range<usize>) -> u32 {
        self.get_line_number(
            range.start + self.get_text(range.clone()).trim_end().len().saturating_sub(1),
        )
    }

    pub fn create_definition(
        &self,
        kind: SymbolKind,
        name: Range<usize>,
        range: Range<usize>,
    ) -> Definition<'t> {
        Definition {
            name_offset: name.start,
            name: Cow::Borrowed(self.get_text(name)),
            kind,
            range,
            owner: None,
            supertypes: Vec::new(),
            has_body: true,
            is_name_reference: false,
        }
    }

    /// Records a comment or an attribute, which belongs to a definition directly below it.
    pub fn record_preamble(&mut self, range: Range<usize>) {
        let is_space = |c: char| c != '\n' && c.is_whitespace();
        let end = range.start + self.get_text(range.clone()).trim_end().len();
        let before = self.get_text(0..range.start).trim_end_matches(is_space);
        let after = self.get_text(end..self.text.len()).trim_start_matches(is_space);
        if (before.is_empty() || before.ends_with('\n'))
            && (after.starts_with(['\n', '#', '@']) || after.starts_with("//"))
        {
            let first = self.get_line_number(range.start);
            let first = self.preambles.get(&(first - 1)).copied().unwrap_or(first);
            self.preambles.entry(self.get_last_line_number(&range)).or_insert(first);
        }
    }

    pub fn build_outline(mut self) -> Outline {
        let mut definitions = std::mem::take(&mut self.definitions);
        definitions.retain(|definition| !definition.name.is_empty());
        definitions.sort_by_key(|it| (it.range.start, Reverse(it.range.end), it.name_offset));
        definitions.dedup_by_key(|definition| definition.name_offset);

        let own_names: HashSet<usize> = definitions
            .iter()
            .filter(|it| !it.is_name_reference)
            .map(|it| it.name_offset)
            .collect();
        self.references.retain(|it| !it.name.is_empty() && !own_names.contains(&it.offset));
        self.references.sort_by_key(|mention| mention.offset);
        let references = self.references.iter().map(|mention| Reference {
            name: truncate_name(mention.name),
            line: self.get_line_number(mention.offset),
            kind: mention.kind,
            qualifier: mention.qualifier.map(truncate_name),
        });
        Outline {
            references: references.collect(),
            symbols: self.nest_definitions(definitions),
            imports: self.imports,
        }
    }

    fn nest_definitions(&self, definitions: Vec<Definition>) -> Vec<Symbol> {
        let mut symbols: Vec<Symbol> = Vec::with_capacity(definitions.len());
        let mut open: Vec<(usize, Range<usize>)> = Vec::new();
        for definition in definitions {
            let range = definition.range;
            // `int a, b;` gives two definitions with one range. They are siblings.
            while open.pop_if(|(_, outer)| outer.end < range.end || *outer == range).is_some() {}
            let parent = open.last().map(|(index, _)| *index);
            let outer = parent.map(|index| &symbols[index]);
            let inherited = outer.filter(|it| it.kind == SymbolKind::Type).map(|it| &*it.name);
            let first = self.get_line_number(range.start);
            let is_inline =
                open.last().is_some_and(|(_, outer)| self.get_line_number(outer.start) == first);
            let preamble = self.preambles.get(&(first - 1)).filter(|_| !is_inline);
            let start_line = preamble.copied().unwrap_or(first);
            let start_line = start_line.max(symbols.last().map_or(1, |it| it.start_line));
            let end_line =
                self.get_last_line_number(&range).min(outer.map_or(u32::MAX, |it| it.end_line));
            let start_line = start_line.min(end_line);
            let symbol = Symbol {
                name: truncate_name(&definition.name),
                kind: definition.kind,
                start_line,
                name_line: self.get_line_number(definition.name_offset).clamp(start_line, end_line),
                end_line,
                parent,
                owner: definition.owner.or(inherited).map(truncate_name),
                supertypes: definition.supertypes.into_iter().map(truncate_name).collect(),
                has_body: definition.has_body,
            };
            open.push((symbols.len(), range));
            symbols.push(symbol);
        }
        symbols
    }
}

fn truncate_name(name: &str) -> String {
    name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned()
}
