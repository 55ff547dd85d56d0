//! Reads what a node imports.

use tree_sitter::Node;

use super::builder::{OutlineBuilder, RawReference};
use super::definitions::{NodeReader, find_field, list_named_children};
use super::table::NodeRole;
use super::{Import, ReferenceKind};
use crate::language::Language;

pub(super) struct RawImport<'t> {
    offset: usize,
    module: &'t str,
    /// Each with its offset.
    names: Vec<(&'t str, usize)>,
}

/// Empty if `node` is not an import.
pub(super) fn read_imports<'t>(
    reader: &NodeReader<'_, 't>,
    node: Node,
    role: NodeRole,
) -> Vec<RawImport<'t>> {
    match (role, node.kind()) {
        (NodeRole::Import, "import_statement") if reader.language == Language::Python => {
            let import = |it| {
                let module = find_field(it, &["name"]).unwrap_or(it);
                build_import(reader, node, reader.get_text(module), find_field(it, &["alias"]))
            };
            list_named_children(node).map(import).collect()
        }
        (NodeRole::Import, "namespace_use_declaration")
            if find_field(node, &["body"]).is_none() =>
        {
            let clauses = list_named_children(node).filter_map(|clause| {
                Some(build_import(reader, node, reader.get_text(clause.named_child(0)?), [clause]))
            });
            clauses.collect()
        }
        (NodeRole::Import, _) => read_import_statement(reader, node).into_iter().collect(),
        (NodeRole::Call, _) => {
            let module = find_required_module(reader, node);
            module.map(|module| build_import(reader, node, module, None)).into_iter().collect()
        }
        (NodeRole::Declares, "variable_declarator") => {
            let module =
                find_field(node, &["value"]).and_then(|call| find_required_module(reader, call));
            let names = find_field(node, &["name"]);
            module.map(|module| build_import(reader, node, module, names)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// An imported name also counts as a use of it.
pub(super) fn record_imports<'t>(imports: Vec<RawImport<'t>>, builder: &mut OutlineBuilder<'t>) {
    for RawImport { offset: at, module, names } in imports {
        let mention = |&(name, at)| RawReference {
            name,
            offset: at,
            kind: ReferenceKind::Name,
            qualifier: None,
        };
        builder.references.extend(names.iter().map(mention));
        builder.imports.push(Import {
            line: builder.get_line_number(at),
            module: module.to_owned(),
            names: names.into_iter().map(|(name, _)| name.to_owned()).collect(),
        });
    }
}

fn read_import_statement<'t>(reader: &NodeReader<'_, 't>, node: Node) -> Option<RawImport<'t>> {
    let beside = |module: Node<'_>| {
        let path = reader.get_unquoted_text(module).trim_matches(['<', '>']);
        build_import(
            reader,
            node,
            path,
            list_named_children(node).filter(|it| it.id() != module.id()),
        )
    };
    match reader.language {
        Language::Python if node.kind() == "future_import_statement" => {
            Some(build_import(reader, node, "__future__", None))
        }
        Language::Java | Language::CSharp => {
            let path =
                list_named_children(node).rfind(|it| reader.find_last_name(*it).is_some())?;
            let is_class =
                reader.language == Language::Java && !reader.get_text(node).contains('*');
            let name = if is_class { Some(path) } else { find_field(node, &["name"]) };
            Some(build_import(reader, node, reader.get_text(path), name))
        }
        Language::Rust => {
            let tree = find_field(node, &["argument"])?;
            let module = match tree.kind() {
                "scoped_use_list" | "use_as_clause" => find_field(tree, &["path"]),
                "use_wildcard" => tree.named_child(0),
                "use_list" => None,
                _ => Some(tree),
            };
            Some(build_import(reader, node, module.map_or("", |it| reader.get_text(it)), [tree]))
        }
        Language::Php if node.kind() == "namespace_use_declaration" => {
            Some(beside(node.named_child(0)?))
        }
        Language::Php => {
            let argument = node.named_child(0)?;
            let mut parts = [argument].into_iter().chain(list_named_children(argument).rev());
            let path = parts.find(|it| it.kind().ends_with("string"))?;
            Some(build_import(reader, node, reader.get_unquoted_text(path), None))
        }
        _ => {
            let required =
                || list_named_children(node).find(|it| it.kind() == "import_require_clause");
            let module = find_field(node, &["module_name", "source", "path"]);
            Some(beside(module.or_else(|| find_field(required()?, &["source"]))?))
        }
    }
}

/// `require("x")`, `import("x")` or `require_relative "x"`.
fn find_required_module<'t>(reader: &NodeReader<'_, 't>, call: Node) -> Option<&'t str> {
    let callee = reader.get_text(find_field(call, &["function", "method"])?);
    if !matches!(callee, "require" | "require_relative" | "import") {
        return None;
    }
    let path = find_field(call, &["arguments"])?.named_child(0)?;
    (path.kind() == "string").then(|| reader.get_unquoted_text(path))
}

/// Collects the last identifier of every path under `roots`.
fn build_import<'t, 'n>(
    reader: &NodeReader<'_, 't>,
    node: Node,
    module: &'t str,
    roots: impl IntoIterator<Item = Node<'n>>,
) -> RawImport<'t> {
    let mut pending: Vec<Node> = roots.into_iter().collect();
    let mut names = Vec::new();
    while let Some(next) = pending.pop() {
        match next.kind() {
            _ if reader.is_name(next) => {
                names.push((reader.get_text(next), reader.get_range(next).start))
            }
            "package_identifier" => {
                names.push((reader.get_text(next), reader.get_range(next).start))
            }
            "scoped_identifier" | "qualified_name" => pending.extend(reader.find_last_name(next)),
            "scoped_use_list" => pending.extend(find_field(next, &["list"])),
            "use_wildcard" | "import_attribute" => {}
            _ => pending.extend(list_named_children(next)),
        }
    }
    names.sort_by_key(|(_, at)| *at);
    RawImport { offset: reader.get_range(node).start, module, names }
}
