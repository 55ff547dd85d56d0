//! What a file defines, uses and imports.

mod braces;
mod builder;
mod definitions;
mod fallback;
mod imports;
pub(crate) mod node_kinds;
mod table;
mod walk;

use firstpass_types::Span;

use crate::language::Language;
use crate::preprocessor::preprocess_source;
use crate::source::{SourceText, blank_ranges, parse_tree};
use builder::OutlineBuilder;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// In document order, outer before inner.
    pub symbols: Vec<Symbol>,
    /// Ordered by line.
    pub references: Vec<Reference>,
    pub imports: Vec<Import>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// A callback that has only a title is named like `it adds numbers`.
    pub name: String,
    pub kind: SymbolKind,
    /// 1-based. Includes the doc comment, decorators and attributes.
    pub start_line: u32,
    pub name_line: u32,
    pub end_line: u32,
    /// The index of the enclosing symbol.
    pub parent: Option<usize>,
    /// The type that it belongs to: a class, a Go receiver, the type of an `impl`, `A` in `A::f`.
    pub owner: Option<String>,
    /// What a type extends or implements, or the trait of an `impl`.
    pub supertypes: Vec<String>,
    /// False for prototypes, `extern` variables, and abstract or interface methods.
    pub has_body: bool,
}

impl From<&Symbol> for Span {
    fn from(symbol: &Symbol) -> Self {
        Self::new(symbol.start_line, symbol.end_line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SymbolKind {
    /// Also methods, constructors, named closures and function-like macros.
    Function,
    /// A class, struct, enum, interface, trait, `impl` or typedef.
    Type,
    /// A constant, module-level variable, field, enum member or object-like macro. Never a local.
    Value,
    Module,
}

/// A use of a name in code. A definition's own name is not one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub name: String,
    pub line: u32,
    pub kind: ReferenceKind,
    /// The name before `.`, `::` or `->`, skipping brackets: `open` in `open(x).read()`.
    pub qualifier: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ReferenceKind {
    /// Also `new` and the use of a macro.
    Call,
    Type,
    /// `b` in `a.b`, when it is not called.
    Member,
    /// Any other name that is not a local variable or a parameter.
    Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub line: u32,
    /// As written, without quotes: `a.b.C`, `./util`, `crate::io`, `sys/types.h`.
    pub module: String,
    /// What it brings into scope. A renamed import gives both names.
    pub names: Vec<String>,
}

impl Outline {
    /// Never fails: if no grammar can parse `text`, it is outlined by keywords and indentation.
    pub fn parse(path: &str, text: &str) -> Self {
        let source = SourceText::new(path, text);
        let mut builder = OutlineBuilder::new(&source.text);
        let parsed = match source.language {
            Some(language) if language.is_c_like() => {
                read_c_outline(language, &source, &mut builder)
            }
            Some(language) => parse_tree(&language.load_grammar(), &source.text)
                .map(|tree| walk::walk_tree(language, &tree, &mut builder))
                .is_some(),
            None => false,
        };
        if !parsed {
            fallback::read_outline(&source, &mut builder);
        }
        builder.build_outline()
    }

    /// The symbols that contain `line`, innermost first.
    pub fn iter_enclosing_symbols(&self, line: u32) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().rev().filter(move |it| (it.start_line..=it.end_line).contains(&line))
    }

    /// `Type.method` for a member, `outer.inner` for a nested function, else the plain name.
    pub fn format_qualified_name(&self, symbol: &Symbol) -> String {
        let parent = symbol.parent.and_then(|index| self.symbols.get(index));
        let outer = parent.filter(|it| it.kind != SymbolKind::Module).map(|it| &it.name);
        match symbol.owner.as_ref().or(outer) {
            Some(prefix) => format!("{prefix}.{}", symbol.name),
            None => symbol.name.clone(),
        }
    }
}

/// Macros often cause misparses, so brace matching overrides the grammar's ranges.
fn read_c_outline(language: Language, source: &SourceText, builder: &mut OutlineBuilder) -> bool {
    let masked = source.to_masked();
    let preprocessed = preprocess_source(&masked);
    let visible = blank_ranges(&source.text, preprocessed.hidden.iter().cloned());
    let Some(tree) = parse_tree(&language.load_grammar(), &visible) else { return false };
    walk::walk_tree(language, &tree, builder);
    for hidden in preprocessed.hidden {
        fallback::read_words(&masked[hidden.clone()], hidden.start, builder);
    }
    braces::repair_definitions(&preprocessed.code, builder);
    true
}
