//! One pass over a syntax tree that collects definitions, references and imports.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::{Node, Tree, TreeCursor};

use super::builder::{Definition, OutlineBuilder, RawReference};
use super::definitions::NodeReader;
use super::table::{NamePosition, NodeKindInfo, NodeKindTable, NodeRole};
use super::{ReferenceKind, SymbolKind, fallback, imports};
use crate::language::Language;
use crate::mask::{LexicalRules, mask_comments_and_strings};
use crate::source::parse_tree;

/// Nodes nested deeper than this are skipped.
const MAX_DEPTH: usize = 1000;
/// The maximum nesting depth of Rust macros that are searched for items.
const MAX_MACRO_NESTING: usize = 4;
/// The maximum number of macros searched per file, since each needs a separate parse.
const MAX_MACROS: usize = 500;

pub(super) fn walk_tree(language: Language, tree: &Tree, builder: &mut OutlineBuilder) {
    TreeWalker::new(language, 0, 0, builder).traverse_tree(tree);
}

struct TreeWalker<'d, 't> {
    language: Language,
    table: &'static NodeKindTable,
    /// Where the tree's text starts in the file. It is not 0 inside a macro.
    offset: usize,
    macro_nesting: usize,
    builder: &'d mut OutlineBuilder<'t>,
    frames: Vec<WalkFrame<'t>>,
    scopes: Vec<WalkScope<'t>>,
    /// The name offsets of the definitions seen so far.
    defined: HashSet<usize>,
    previous: PreviousToken<'t>,
}

/// The state of one node on the traversal stack.
struct WalkFrame<'t> {
    entry: &'static NodeKindInfo,
    /// How a name in this node is classified; none for a plain reference.
    position: Option<NamePosition>,
    declaration: Option<Range<usize>>,
    opens_scope: bool,
    /// The last name among the children so far, which would qualify the next one.
    last_name: Option<&'t str>,
    in_brackets: bool,
    previous_on_entry: PreviousToken<'t>,
    mentions_on_entry: usize,
}

struct WalkScope<'t> {
    is_function: bool,
    first_mention: usize,
    locals: HashSet<&'t str>,
}

/// The token before the current one.
#[derive(Clone, Copy)]
enum PreviousToken<'t> {
    Other,
    Mention(usize),
    Accessor(Option<&'t str>),
    New,
}

impl<'d, 't> TreeWalker<'d, 't> {
    fn new(
        language: Language,
        offset: usize,
        macro_nesting: usize,
        builder: &'d mut OutlineBuilder<'t>,
    ) -> Self {
        Self {
            language,
            table: NodeKindTable::for_language(language),
            offset,
            macro_nesting,
            builder,
            frames: Vec::new(),
            scopes: Vec::new(),
            defined: HashSet::new(),
            previous: PreviousToken::Other,
        }
    }

    fn traverse_tree(mut self, tree: &Tree) {
        let mut cursor = tree.walk();
        loop {
            if self.enter_node(&cursor)
                && self.frames.len() < MAX_DEPTH
                && cursor.goto_first_child()
            {
                continue;
            }
            self.leave_node();
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                self.leave_node();
            }
        }
    }

    fn get_range(&self, node: Node) -> Range<usize> {
        self.offset + node.start_byte()..self.offset + node.end_byte()
    }

    fn is_in_function(&self) -> bool {
        self.scopes.last().is_some_and(|scope| scope.is_function)
    }

    /// Returns whether to visit the node's children.
    fn enter_node(&mut self, cursor: &TreeCursor) -> bool {
        let node = cursor.node();
        let entry = self.table.get_entry(node);
        let parent = self.frames.last();
        let position = parent.and_then(|parent| {
            match parent.entry.find_position(|| cursor.field_id().map_or(0, u16::from)) {
                Some(NamePosition::Pattern) => parent.position,
                None => parent.position.filter(|position| *position == NamePosition::Type),
                position => position,
            }
        });
        let declaration = match entry.role {
            NodeRole::Declares => Some(self.get_range(node)),
            _ => parent.and_then(|parent| parent.declaration.clone()),
        };
        self.frames.push(WalkFrame {
            entry,
            position,
            declaration,
            opens_scope: false,
            last_name: None,
            in_brackets: false,
            previous_on_entry: self.previous,
            mentions_on_entry: self.builder.references.len(),
        });
        if position == Some(NamePosition::Ignored) {
            self.previous = PreviousToken::Other;
            return false;
        }
        match entry.role {
            NodeRole::Comment => self.builder.record_preamble(self.get_range(node)),
            NodeRole::Identifier
            | NodeRole::TypeIdentifier
            | NodeRole::MemberIdentifier
            | NodeRole::Receiver => {
                self.visit_name(node, entry.role, position);
            }
            NodeRole::Accessor | NodeRole::OpeningBracket | NodeRole::New => {
                self.visit_token(entry.role)
            }
            NodeRole::MacroBody => {
                let range = self.get_range(node);
                let masked = mask_comments_and_strings(
                    self.builder.get_text(range.clone()),
                    LexicalRules::C,
                );
                fallback::read_words(&masked, range.start, self.builder);
            }
            _ if node.child_count() == 0 => self.previous = PreviousToken::Other,
            NodeRole::Arguments => return self.visit_arguments(node),
            NodeRole::Other if entry.assignment_fields.is_none() => return true,
            _ => return self.visit_structural_node(node, entry),
        }
        false
    }

    fn leave_node(&mut self) {
        let Some(frame) = self.frames.pop() else { return };
        if frame.entry.role == NodeRole::TypeArguments {
            self.previous = frame.previous_on_entry;
            // Rust puts an accessor in between: `name::<T>(…)`.
            if let (PreviousToken::Accessor(Some(name)), Some(first)) =
                (self.previous, frame.mentions_on_entry.checked_sub(1))
                && self.builder.references.get(first).is_some_and(|it| it.name == name)
            {
                self.previous = PreviousToken::Mention(first);
            }
        }
        if frame.entry.role != NodeRole::Arguments
            && let Some(parent) = self.frames.last_mut().filter(|parent| !parent.in_brackets)
        {
            parent.last_name = frame.last_name.or(parent.last_name);
        }
        if frame.opens_scope
            && let Some(scope) = self.scopes.pop().filter(|scope| !scope.locals.is_empty())
        {
            // A name may be used before its binding, so references to locals are removed on scope
            // exit.
            let is_local = |it: &mut RawReference| {
                it.kind == ReferenceKind::Name && scope.locals.contains(it.name)
            };
            self.builder.references.extract_if(scope.first_mention.., is_local).for_each(drop);
            self.previous = PreviousToken::Other;
        }
    }

    fn visit_token(&mut self, role: NodeRole) {
        let [.., parent, _] = self.frames.as_mut_slice() else { return };
        self.previous = match role {
            NodeRole::Accessor => PreviousToken::Accessor(parent.last_name),
            NodeRole::New => PreviousToken::New,
            _ => {
                // A Rust macro's tokens are one flat list, in which names still qualify each other.
                parent.in_brackets = parent.entry.role != NodeRole::Arguments;
                PreviousToken::Other
            }
        };
    }

    fn visit_arguments(&mut self, node: Node) -> bool {
        let range = self.get_range(node);
        let text = self.builder.get_text(range.clone());
        let before = self.builder.get_text(0..range.start);
        let callee = match self.previous {
            PreviousToken::Mention(index) if text.starts_with('(') => {
                self.builder.references.get_mut(index)
            }
            // `name!(…)` among another macro's tokens.
            _ if self.language == Language::Rust => {
                let end = before.trim_end().strip_suffix('!').map(str::len);
                self.builder
                    .references
                    .last_mut()
                    .filter(|it| Some(it.offset + it.name.len()) == end)
            }
            _ => None,
        };
        if let Some(callee) = callee {
            callee.kind = ReferenceKind::Call;
        }
        !(self.language == Language::Rust && text.starts_with('{') && self.parse_macro_items(range))
    }

    /// Reads a macro's braces as items, as in `cfg_io! { fn read() {} }`, if they parse as such.
    fn parse_macro_items(&mut self, braces: Range<usize>) -> bool {
        let lists =
            self.frames.iter().filter(|frame| frame.entry.role == NodeRole::Arguments).count();
        let nesting = self.macro_nesting + lists;
        if self.is_in_function()
            || nesting > MAX_MACRO_NESTING
            || self.builder.macros_parsed == MAX_MACROS
        {
            return false;
        }
        self.builder.macros_parsed += 1;
        let inside = self.builder.get_text(braces.start + 1..braces.end - 1);
        let tree = parse_tree(&self.language.load_grammar(), inside);
        let Some(tree) = tree.filter(|tree| !tree.root_node().has_error()) else { return false };
        TreeWalker::new(self.language, braces.start + 1, nesting, self.builder)
            .traverse_tree(&tree);
        self.previous = PreviousToken::Other;
        true
    }

    /// Handles a node that may define or import something.
    fn visit_structural_node(&mut self, node: Node, entry: &NodeKindInfo) -> bool {
        let reader = NodeReader {
            language: self.language,
            table: self.table,
            offset: self.offset,
            in_function: self.is_in_function(),
            builder: self.builder,
        };
        let imported = imports::read_imports(&reader, node, entry.role);
        if !imported.is_empty() {
            imports::record_imports(imported, self.builder);
            return false;
        }
        let definition = reader.read_definition(node, entry);
        let scope = match (entry.role, &definition) {
            (NodeRole::Closure | NodeRole::Defines(SymbolKind::Function), _) => Some(true),
            (NodeRole::Defines(SymbolKind::Type | SymbolKind::Module), Some(_)) => Some(false),
            _ => None,
        };
        if entry.role == NodeRole::Attribute {
            // The preamble of a C++ template is only its `template <…>`.
            let last = node.child_by_field_name("parameters").unwrap_or(node);
            self.builder.record_preamble(self.get_range(node).start..self.get_range(last).end);
        }
        if let Some(definition) = definition {
            self.add_definition(definition);
        }
        if let (Some(is_function), Some(frame)) = (scope, self.frames.last_mut()) {
            frame.opens_scope = true;
            frame.declaration = None;
            frame.position = None;
            let first_mention = self.builder.references.len();
            self.scopes.push(WalkScope { is_function, first_mention, locals: HashSet::new() });
        }
        true
    }

    fn add_definition(&mut self, definition: Definition<'t>) {
        if definition.is_name_reference || self.defined.insert(definition.name_offset) {
            self.builder.definitions.push(definition);
        }
    }

    fn visit_name(&mut self, node: Node, role: NodeRole, position: Option<NamePosition>) {
        let mut range = self.get_range(node);
        if self.language == Language::Php && self.builder.get_text(range.clone()).starts_with('$') {
            range.start += 1;
        }
        let name = self.builder.get_text(range.clone());
        let previous = std::mem::replace(&mut self.previous, PreviousToken::Other);
        if let Some(frame) = self.frames.last_mut() {
            frame.last_name = Some(name);
        }
        // In a Rust pattern, a capital marks a variant or a constant.
        let is_constant = self.language == Language::Rust && name.starts_with(char::is_uppercase);
        let is_field = name.starts_with('@') && self.is_in_function();
        if let Some(position @ (NamePosition::Variable | NamePosition::Local)) = position
            && !(is_constant || is_field)
        {
            return self.bind_name(range, role, position);
        }
        let kind = match (role, position, previous) {
            (NodeRole::Receiver, ..) => return,
            (_, Some(NamePosition::Callee), _) => ReferenceKind::Call,
            (_, _, PreviousToken::New) if !self.is_followed_by_dot(&range) => ReferenceKind::Call,
            (NodeRole::TypeIdentifier, ..) | (_, Some(NamePosition::Type), _) => {
                ReferenceKind::Type
            }
            (NodeRole::MemberIdentifier, ..) | (_, _, PreviousToken::Accessor(_)) => {
                ReferenceKind::Member
            }
            _ => ReferenceKind::Name,
        };
        if matches!(name, "self" | "cls" | "_") || self.defined.contains(&range.start) {
            return;
        }
        let qualifier = if let PreviousToken::Accessor(name) = previous { name } else { None };
        self.previous = PreviousToken::Mention(self.builder.references.len());
        self.builder.references.push(RawReference { name, offset: range.start, kind, qualifier });
    }

    fn is_followed_by_dot(&self, name: &Range<usize>) -> bool {
        matches!(self.builder.text.as_bytes().get(name.end), Some(b'.' | b':'))
    }

    fn bind_name(&mut self, name: Range<usize>, role: NodeRole, position: NamePosition) {
        let text = self.builder.get_text(name.clone());
        if self.defined.contains(&name.start) || text == "_" {
            return;
        }
        if let Some(scope) = self.scopes.last_mut().filter(|scope| scope.is_function) {
            scope.locals.insert(text);
        } else if position == NamePosition::Variable {
            let declaration = self.frames.last().and_then(|frame| frame.declaration.clone());
            let range = declaration.unwrap_or(name.clone());
            let is_typedef = role == NodeRole::TypeIdentifier;
            let kind = if is_typedef { SymbolKind::Type } else { SymbolKind::Value };
            let has_body = !self.builder.get_text(range.clone()).starts_with("extern ");
            self.add_definition(Definition {
                has_body,
                ..self.builder.create_definition(kind, name, range)
            });
        }
    }
}
