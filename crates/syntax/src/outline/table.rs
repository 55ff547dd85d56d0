//! Compiles a `NodeKindSpec` into a table indexed by node kind, so traversal compares no strings.

use std::collections::HashMap;
use std::sync::OnceLock;

use tree_sitter::Node;

use super::SymbolKind;
use super::node_kinds::NodeKindSpec;
use crate::language::Language;

/// The role of a node kind in an outline.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum NodeRole {
    #[default]
    Other,
    Comment,
    Attribute,
    /// Defines a symbol with its own name.
    Defines(SymbolKind),
    /// Its range is the range of the variables that it declares.
    Declares,
    Closure,
    Import,
    /// May be a definition or an import, depending on its children.
    Call,
    Identifier,
    TypeIdentifier,
    MemberIdentifier,
    /// Can qualify a name but is no reference: `this`, `self`, a PHP variable.
    Receiver,
    Accessor,
    /// Marks the preceding name as a call.
    Arguments,
    /// May occur between a name and its arguments.
    TypeArguments,
    OpeningBracket,
    New,
    /// Code that the grammar leaves unparsed.
    MacroBody,
}

/// How a name is classified by its position in the parent node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NamePosition {
    /// Declares a local in a function, and a value anywhere else.
    Variable,
    /// Declares a name that is never a symbol, such as a parameter.
    Local,
    /// Inherits the position of its parent.
    Pattern,
    Type,
    Callee,
    Ignored,
}

#[derive(Clone, Default)]
pub(super) struct NodeKindInfo {
    pub role: NodeRole,
    /// By field id; 0 is for children without a field.
    positions: Vec<(u16, NamePosition)>,
    /// The fields of a name and of a value that may be a closure.
    pub assignment_fields: Option<(&'static str, &'static str)>,
}

impl NodeKindInfo {
    pub fn find_position(&self, field: impl FnOnce() -> u16) -> Option<NamePosition> {
        if self.positions.is_empty() {
            return None;
        }
        let field = field();
        self.positions.iter().find(|(id, _)| *id == field).map(|(_, position)| *position)
    }
}

pub(super) struct NodeKindTable {
    entries: Vec<NodeKindInfo>,
    default_entry: NodeKindInfo,
}

impl NodeKindTable {
    pub fn for_language(language: Language) -> &'static Self {
        static TABLES: [OnceLock<NodeKindTable>; Language::ALL.len()] =
            [const { OnceLock::new() }; Language::ALL.len()];
        TABLES[language as usize]
            .get_or_init(|| Self::new(language, language.get_parser().node_kinds))
    }

    pub fn get_entry(&self, node: Node) -> &NodeKindInfo {
        self.entries.get(usize::from(node.kind_id())).unwrap_or(&self.default_entry)
    }

    pub fn get_role(&self, node: Node) -> NodeRole {
        self.get_entry(node).role
    }

    fn new(language: Language, spec: &NodeKindSpec) -> Self {
        let grammar = language.load_grammar();
        let mut kinds: HashMap<(&str, bool), NodeKindInfo> = HashMap::new();
        let tokens = [(NodeRole::OpeningBracket, "( [ { <"), (NodeRole::New, "new")];
        for (role, tokens) in tokens.into_iter().chain([(NodeRole::Accessor, spec.accessors)]) {
            for token in tokens.split_whitespace() {
                kinds.entry((token, false)).or_default().role = role;
            }
        }
        for (role, names) in spec.roles {
            for name in names.split_whitespace() {
                kinds.entry((name, true)).or_default().role = *role;
            }
        }
        for (position, names) in spec.positions {
            for name in names.split_whitespace() {
                let (kind, field) = match name.split_once('.') {
                    Some((kind, field)) => (kind, grammar.field_id_for_name(field).map(u16::from)),
                    None => (name, Some(0)),
                };
                kinds
                    .entry((kind, true))
                    .or_default()
                    .positions
                    .extend(field.map(|id| (id, *position)));
            }
        }
        for (kind, name, value) in spec.assignments {
            kinds.entry((kind, true)).or_default().assignment_fields = Some((name, value));
        }
        let entries = (0..=u16::MAX).take(grammar.node_kind_count()).map(|id| {
            let name = grammar.node_kind_for_id(id).unwrap_or_default();
            kinds.get(&(name, grammar.node_kind_is_named(id))).cloned().unwrap_or_default()
        });
        Self { entries: entries.collect(), default_entry: NodeKindInfo::default() }
    }
}
