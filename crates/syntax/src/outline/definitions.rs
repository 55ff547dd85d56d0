//! Extracts the name, owner and supertypes from a definition node.

use std::ops::Range;

use tree_sitter::Node;

use super::SymbolKind;
use super::builder::{Definition, OutlineBuilder};
use super::table::{NodeKindInfo, NodeKindTable, NodeRole};
use crate::language::Language;
use crate::mask::is_upper_case;

const TEST_CALLS: [&str; 14] = [
    "describe",
    "context",
    "suite",
    "it",
    "test",
    "specify",
    "scenario",
    "bench",
    "before",
    "after",
    "beforeEach",
    "afterEach",
    "beforeAll",
    "afterAll",
];

const SUPERTYPE_CLAUSES: [&str; 11] = [
    "argument_list",
    "superclass",
    "super_interfaces",
    "extends_interfaces",
    "class_heritage",
    "extends_type_clause",
    "trait_bounds",
    "base_class_clause",
    "base_list",
    "base_clause",
    "class_interface_clause",
];

pub(super) struct NodeReader<'d, 't> {
    pub language: Language,
    pub table: &'static NodeKindTable,
    pub offset: usize,
    pub in_function: bool,
    pub builder: &'d OutlineBuilder<'t>,
}

pub(super) fn list_named_children(node: Node) -> std::vec::IntoIter<Node> {
    node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter()
}

pub(super) fn find_field<'n>(node: Node<'n>, names: &[&str]) -> Option<Node<'n>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

impl<'t> NodeReader<'_, 't> {
    pub fn get_range(&self, node: Node) -> Range<usize> {
        self.offset + node.start_byte()..self.offset + node.end_byte()
    }

    pub fn get_text(&self, node: Node) -> &'t str {
        self.builder.get_text(self.get_range(node))
    }

    pub fn get_unquoted_text(&self, node: Node) -> &'t str {
        self.get_text(node).trim_matches(['"', '\'', '`'])
    }

    pub fn is_name(&self, node: Node) -> bool {
        let role = self.table.get_role(node);
        matches!(role, NodeRole::Identifier | NodeRole::TypeIdentifier | NodeRole::MemberIdentifier)
    }

    fn create_definition(&self, kind: SymbolKind, name: Node, node: Node) -> Definition<'t> {
        self.builder.create_definition(kind, self.get_range(name), self.get_range(node))
    }

    pub fn read_definition(&self, node: Node, entry: &NodeKindInfo) -> Option<Definition<'t>> {
        if let Some(definition) =
            entry.assignment_fields.and_then(|fields| self.read_assignment(node, fields))
        {
            return Some(definition);
        }
        match entry.role {
            NodeRole::Defines(SymbolKind::Function) | NodeRole::Declares
                if self.language.is_c_like() && node.kind() != "preproc_function_def" =>
            {
                self.read_c_function(node)
            }
            NodeRole::Defines(SymbolKind::Function) => self.read_function(node),
            NodeRole::Defines(SymbolKind::Type) => self.read_type(node),
            NodeRole::Defines(kind) => {
                let name = node.child_by_field_name("name")?;
                let mut definition =
                    self.create_definition(kind, self.find_last_name(name).unwrap_or(name), node);
                definition.has_body =
                    kind == SymbolKind::Value || find_field(node, &["body"]).is_some();
                Some(definition)
            }
            NodeRole::Call => self.read_callback(node),
            NodeRole::Closure if self.language.is_script() => Some(self.create_definition(
                SymbolKind::Function,
                node.child_by_field_name("name")?,
                node,
            )),
            NodeRole::Import if self.language.is_script() => self.read_default_export(node),
            _ => None,
        }
    }

    fn read_function(&self, node: Node) -> Option<Definition<'t>> {
        let name = find_field(node, &["name", "operator"])?;
        let mut definition = self.create_definition(SymbolKind::Function, name, node);
        definition.has_body = find_field(node, &["body"]).is_some()
            || self.language == Language::Ruby
            || matches!(node.kind(), "macro_definition" | "preproc_function_def");
        let receiver = find_field(node, &["receiver"]).and_then(|list| list.named_child(0));
        definition.owner =
            receiver.and_then(|it| self.find_last_name(it)).map(|it| self.get_text(it));
        if self.language == Language::Ruby {
            // A module is the owner of its methods, like a class.
            let module = node.parent().and_then(|body| body.parent());
            let name =
                module.filter(|it| it.kind() == "module").and_then(|it| self.find_last_name(it));
            definition.owner = name.map(|name| self.get_text(name));
        }
        Some(definition)
    }

    fn read_type(&self, node: Node) -> Option<Definition<'t>> {
        if node.kind() == "impl_item" {
            let target = node.child_by_field_name("type")?;
            let name = self.find_last_name(target).unwrap_or(target);
            let implemented = find_field(node, &["trait"]).and_then(|it| self.find_last_name(it));
            return Some(Definition {
                supertypes: implemented.map(|it| self.get_text(it)).into_iter().collect(),
                is_name_reference: true,
                ..self.create_definition(SymbolKind::Type, name, node)
            });
        }
        // Without a body, `struct name` is only a reference to the type.
        if node.kind().ends_with("_specifier") {
            node.child_by_field_name("body")?;
        }
        let name = self.find_last_name(find_field(node, &["name", "left"])?)?;
        let supertypes = self.read_supertypes(node);
        Some(Definition { supertypes, ..self.create_definition(SymbolKind::Type, name, node) })
    }

    fn read_supertypes(&self, node: Node) -> Vec<&'t str> {
        let listed: Vec<Node> = if self.language == Language::Go {
            // The embedded types of a struct or an interface.
            let members = find_field(node, &["type"]).into_iter().flat_map(list_named_children);
            members
                .flat_map(|it| match it.kind() {
                    "field_declaration_list" => list_named_children(it),
                    _ => vec![it].into_iter(),
                })
                .filter(|it| matches!(it.kind(), "field_declaration" | "type_elem"))
                .filter(|it| find_field(*it, &["name"]).is_none())
                .collect()
        } else {
            list_named_children(node)
                .filter(|it| SUPERTYPE_CLAUSES.contains(&it.kind()))
                .flat_map(list_named_children)
                .flat_map(|it| match it.kind() {
                    "type_list" | "extends_clause" | "implements_clause" => list_named_children(it),
                    _ => vec![it].into_iter(),
                })
                .filter(|it| !matches!(it.kind(), "keyword_argument" | "lifetime"))
                .filter(|it| self.table.get_role(*it) != NodeRole::TypeArguments)
                .collect()
        };
        listed
            .into_iter()
            .filter_map(|it| self.find_last_name(it))
            .map(|it| self.get_text(it))
            .collect()
    }

    /// The last identifier of a type or a path: `C` in `&a::b::C<T>`.
    pub fn find_last_name<'n>(&self, mut node: Node<'n>) -> Option<Node<'n>> {
        while !self.is_name(node) {
            let is_part = |it: &Node| {
                !matches!(
                    self.table.get_role(*it),
                    NodeRole::TypeArguments | NodeRole::Arguments | NodeRole::Comment
                ) && it.kind() != "type_parameter"
            };
            node = match node.kind() {
                "parameter_declaration" => find_field(node, &["type"]),
                _ => find_field(
                    node,
                    &["name", "attribute", "property", "type", "value", "function"],
                ),
            }
            .or_else(|| list_named_children(node).rfind(is_part))?;
        }
        Some(node)
    }

    /// `name = closure`, and in JavaScript also `Type.prototype.name = …` and `exports.name = …`.
    fn read_assignment(&self, node: Node, (target, value): (&str, &str)) -> Option<Definition<'t>> {
        let only = |node| match Node::kind(&node) {
            "expression_list" | "parenthesized_expression" => node.named_child(0),
            _ => Some(node),
        };
        let target = only(node.child_by_field_name(target)?)?;
        let value = only(node.child_by_field_name(value)?)?;
        let kind = match self.table.get_role(value) {
            NodeRole::Closure if !value.kind().ends_with("comprehension") => SymbolKind::Function,
            NodeRole::Defines(SymbolKind::Type) if find_field(value, &["name"]).is_none() => {
                SymbolKind::Type
            }
            _ if self.is_export(target) => SymbolKind::Value,
            _ => return None,
        };
        let (name, owner) = match target.kind() {
            "member_expression" if self.get_text(target) == "module.exports" => {
                let is_anonymous = find_field(value, &["name"]).is_none();
                (is_anonymous.then_some(find_field(target, &["property"])?)?, None)
            }
            "member_expression" => {
                let object = self.get_text(find_field(target, &["object"])?);
                let owner = object.trim_end_matches(".prototype").rsplit('.').next();
                let owner = owner.filter(|owner| !matches!(*owner, "exports" | "this"));
                (find_field(target, &["property"])?, owner)
            }
            "string" | "variable_name" => (target.named_child(0)?, None),
            _ if self.is_name(target) => (target, None),
            _ => return None,
        };
        let mut definition = Definition { owner, ..self.create_definition(kind, name, node) };
        if kind == SymbolKind::Type {
            definition.supertypes = self.read_supertypes(value);
        }
        Some(definition)
    }

    fn is_export(&self, target: Node) -> bool {
        let object = find_field(target, &["object"]).map(|object| self.get_text(object));
        self.language.is_script() && matches!(object, Some("exports" | "module.exports"))
    }

    fn read_default_export(&self, export: Node) -> Option<Definition<'t>> {
        let value = export.child_by_field_name("value")?;
        let kind = match self.table.get_role(value) {
            _ if self.is_name(value) || find_field(value, &["name"]).is_some() => return None,
            NodeRole::Closure => SymbolKind::Function,
            NodeRole::Defines(kind) => kind,
            _ => SymbolKind::Value,
        };
        Some(Definition { name: "default".into(), ..self.create_definition(kind, export, export) })
    }

    /// A test such as `it("adds", () => …)`, or a top-level handler such as `app.get("/", …)`.
    fn read_callback(&self, call: Node) -> Option<Definition<'t>> {
        let callee = find_field(call, &["function", "method"])?;
        let text = self.get_text(callee);
        let is_test = text.split(['.', '(']).next().is_some_and(|it| TEST_CALLS.contains(&it));
        if self.in_function && !is_test {
            return None;
        }
        let arguments: Vec<Node> =
            find_field(call, &["arguments"]).into_iter().flat_map(list_named_children).collect();
        let mut parts = arguments.iter().copied().chain(find_field(call, &["block"]));
        parts.find(|it| self.table.get_role(*it) == NodeRole::Closure)?;
        let title = arguments.first().filter(|it| {
            it.kind().ends_with("string")
                || (is_test && self.table.get_role(**it) != NodeRole::Closure)
        });
        let label = text.split(['(', '\n', '\r', '`']).next().unwrap_or_default();
        let name = match title {
            Some(title) => format!("{label} {}", self.get_unquoted_text(*title).lines().next()?),
            None if is_test => format!("{label} callback"),
            None => return None,
        };
        let definition = self.create_definition(SymbolKind::Function, callee, call);
        Some(Definition { name: name.into(), is_name_reference: true, ..definition })
    }

    /// A C or C++ function or prototype, whose name is in the innermost declarator.
    fn read_c_function(&self, node: Node) -> Option<Definition<'t>> {
        let has_body = node.kind() == "function_definition";
        if node.kind() == "type_definition" || (self.in_function && !has_body) {
            return None;
        }
        let mut name = node.child_by_field_name("declarator")?;
        let (mut is_function, mut owner) = (false, None);
        loop {
            name = match name.kind() {
                "qualified_identifier" => {
                    let scope = find_field(name, &["scope"]).and_then(|it| self.find_last_name(it));
                    owner = scope.map(|it| self.get_text(it));
                    find_field(name, &["name"])?
                }
                "template_function" => find_field(name, &["name"])?,
                "parenthesized_declarator" => name.named_child(0)?,
                kind if kind.ends_with("_declarator") => {
                    // The innermost declarator decides: `(*name)(int)` is a pointer.
                    is_function = kind == "function_declarator";
                    find_field(name, &["declarator"]).or_else(|| name.named_child(0))?
                }
                _ => break,
            };
        }
        let is_macro_use = !has_body
            && find_field(node, &["type"]).is_none()
            && is_upper_case(self.get_text(name).as_bytes());
        let mut definition = self.create_definition(SymbolKind::Function, name, node);
        if name.kind() == "operator_cast" {
            definition.name =
                self.get_text(name).split('(').next().unwrap_or_default().trim().into();
        } else if is_macro_use || !is_function {
            return None;
        }
        Some(Definition { owner, has_body, ..definition })
    }
}
