//! The node kind names of each grammar.
//!
//! Names are separated by spaces. A position is `kind.field`, or `kind` for children without a
//! field. Related grammars share a `NodeKindSpec` and ignore the names that they lack.

use super::SymbolKind::{Function, Module, Type, Value};
use super::table::{NamePosition, NodeRole};

pub(crate) struct NodeKindSpec {
    pub(super) accessors: &'static str,
    pub(super) roles: &'static [(NodeRole, &'static str)],
    pub(super) positions: &'static [(NamePosition, &'static str)],
    /// Kinds that can name a closure, each with the fields of the name and the value.
    pub(super) assignments: &'static [(&'static str, &'static str, &'static str)],
}

pub(crate) const PYTHON: NodeKindSpec = NodeKindSpec {
    accessors: ".",
    roles: &[
        (NodeRole::Comment, "comment"),
        (NodeRole::Attribute, "decorator"),
        (NodeRole::Defines(Function), "function_definition"),
        (NodeRole::Defines(Type), "class_definition type_alias_statement"),
        (NodeRole::Declares, "assignment"),
        (NodeRole::Closure, "lambda list_comprehension set_comprehension dictionary_comprehension"),
        (NodeRole::Import, "import_statement import_from_statement future_import_statement"),
        (NodeRole::Identifier, "identifier"),
        (NodeRole::Arguments, "argument_list generator_expression"),
    ],
    positions: &[
        (NamePosition::Variable, "assignment.left"),
        (
            NamePosition::Local,
            "parameters lambda_parameters for_statement.left for_in_clause.left as_pattern.alias
             named_expression.name except_clause.alias",
        ),
        (
            NamePosition::Pattern,
            "pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern
             typed_parameter default_parameter.name typed_default_parameter.name as_pattern_target
             tuple",
        ),
        (NamePosition::Type, "type class_definition.superclasses"),
        (NamePosition::Ignored, "keyword_argument.name"),
    ],
    assignments: &[("assignment", "left", "right")],
};

pub(crate) const JAVA: NodeKindSpec = NodeKindSpec {
    accessors: ". ::",
    roles: &[
        (NodeRole::Comment, "line_comment block_comment"),
        (
            NodeRole::Defines(Function),
            "method_declaration constructor_declaration compact_constructor_declaration
             annotation_type_element_declaration",
        ),
        (
            NodeRole::Defines(Type),
            "class_declaration interface_declaration enum_declaration record_declaration
             annotation_type_declaration",
        ),
        (NodeRole::Defines(Value), "enum_constant"),
        (NodeRole::Declares, "field_declaration constant_declaration"),
        (NodeRole::Closure, "lambda_expression static_initializer block"),
        (NodeRole::Import, "import_declaration"),
        (NodeRole::Identifier, "identifier"),
        (NodeRole::TypeIdentifier, "type_identifier"),
        (NodeRole::Receiver, "this super"),
        (NodeRole::Arguments, "argument_list"),
        (NodeRole::TypeArguments, "type_arguments"),
    ],
    positions: &[
        (NamePosition::Variable, "variable_declarator.name"),
        (
            NamePosition::Local,
            "formal_parameter.name catch_formal_parameter.name enhanced_for_statement.name
             resource.name lambda_expression.parameters inferred_parameters type_pattern
             instanceof_expression.name record_pattern_component",
        ),
        (NamePosition::Type, "annotation.name marker_annotation.name"),
        (NamePosition::Ignored, "package_declaration element_value_pair.key"),
    ],
    assignments: &[("variable_declarator", "name", "value")],
};

pub(crate) const GO: NodeKindSpec = NodeKindSpec {
    accessors: ".",
    roles: &[
        (NodeRole::Comment, "comment"),
        (NodeRole::Defines(Function), "function_declaration method_declaration method_elem"),
        (NodeRole::Defines(Type), "type_spec type_alias"),
        (NodeRole::Declares, "const_spec var_spec field_declaration"),
        (NodeRole::Closure, "func_literal"),
        (NodeRole::Import, "import_spec"),
        (NodeRole::Identifier, "identifier"),
        (NodeRole::TypeIdentifier, "type_identifier"),
        (NodeRole::MemberIdentifier, "field_identifier"),
        (NodeRole::Receiver, "package_identifier"),
        (NodeRole::Arguments, "argument_list"),
        (NodeRole::TypeArguments, "type_arguments"),
    ],
    positions: &[
        (NamePosition::Variable, "const_spec.name var_spec.name field_declaration.name"),
        (
            NamePosition::Local,
            "parameter_declaration.name variadic_parameter_declaration.name range_clause.left
             short_var_declaration.left type_switch_statement.alias receive_statement.left
             type_parameter_declaration.name",
        ),
        (NamePosition::Pattern, "expression_list"),
    ],
    assignments: &[("short_var_declaration", "left", "right"), ("var_spec", "name", "value")],
};

pub(crate) const SCRIPT: NodeKindSpec = NodeKindSpec {
    accessors: ". ?.",
    roles: &[
        (NodeRole::Comment, "comment"),
        (NodeRole::Attribute, "decorator"),
        (
            NodeRole::Defines(Function),
            "function_declaration generator_function_declaration function_signature
             method_definition method_signature abstract_method_signature",
        ),
        (
            NodeRole::Defines(Type),
            "class_declaration abstract_class_declaration class interface_declaration
             enum_declaration type_alias_declaration",
        ),
        (NodeRole::Defines(Value), "enum_assignment"),
        (NodeRole::Defines(Module), "internal_module module"),
        (
            NodeRole::Declares,
            "variable_declarator field_definition public_field_definition property_signature",
        ),
        (
            NodeRole::Closure,
            "arrow_function function_expression generator_function class_static_block",
        ),
        (NodeRole::Import, "import_statement export_statement"),
        (NodeRole::Call, "call_expression"),
        (NodeRole::Identifier, "identifier shorthand_property_identifier"),
        (NodeRole::TypeIdentifier, "type_identifier"),
        (
            NodeRole::MemberIdentifier,
            "property_identifier private_property_identifier shorthand_property_identifier_pattern",
        ),
        (NodeRole::Receiver, "this super"),
        (NodeRole::Accessor, "optional_chain"),
        (NodeRole::Arguments, "arguments"),
        (NodeRole::TypeArguments, "type_arguments"),
    ],
    positions: &[
        (
            NamePosition::Variable,
            "variable_declarator.name field_definition.property public_field_definition.name
             property_signature.name enum_body.name",
        ),
        (
            NamePosition::Local,
            "formal_parameters arrow_function.parameter catch_clause.parameter
             for_in_statement.left",
        ),
        (
            NamePosition::Pattern,
            "object_pattern array_pattern rest_pattern pair_pattern.value assignment_pattern.left
             object_assignment_pattern.left required_parameter.pattern optional_parameter.pattern",
        ),
        (NamePosition::Type, "class_heritage"),
        (NamePosition::Ignored, "jsx_closing_element.name"),
    ],
    assignments: &[
        ("variable_declarator", "name", "value"),
        ("assignment_expression", "left", "right"),
        ("pair", "key", "value"),
        ("field_definition", "property", "value"),
        ("public_field_definition", "name", "value"),
    ],
};

pub(crate) const RUST: NodeKindSpec = NodeKindSpec {
    accessors: ". ::",
    roles: &[
        (NodeRole::Comment, "line_comment block_comment"),
        (NodeRole::Attribute, "attribute_item"),
        (NodeRole::Defines(Function), "function_item function_signature_item macro_definition"),
        (
            NodeRole::Defines(Type),
            "struct_item enum_item union_item trait_item impl_item type_item associated_type",
        ),
        (NodeRole::Defines(Value), "const_item static_item field_declaration enum_variant"),
        (NodeRole::Defines(Module), "mod_item"),
        (NodeRole::Closure, "closure_expression"),
        (NodeRole::Import, "use_declaration"),
        (NodeRole::Identifier, "identifier"),
        (NodeRole::TypeIdentifier, "type_identifier"),
        (NodeRole::MemberIdentifier, "field_identifier shorthand_field_identifier"),
        (NodeRole::Receiver, "self super crate"),
        (NodeRole::Arguments, "arguments token_tree"),
        (NodeRole::TypeArguments, "type_arguments"),
    ],
    positions: &[
        (
            NamePosition::Local,
            "parameter.pattern let_declaration.pattern let_condition.pattern match_pattern
             for_expression.pattern closure_parameters",
        ),
        (
            NamePosition::Pattern,
            "tuple_pattern tuple_struct_pattern struct_pattern slice_pattern mut_pattern
             ref_pattern reference_pattern or_pattern captured_pattern field_pattern.pattern
             field_pattern.name",
        ),
        (NamePosition::Callee, "macro_invocation.macro"),
        (NamePosition::Ignored, "lifetime label attribute attribute.arguments"),
    ],
    assignments: &[("let_declaration", "pattern", "value")],
};

pub(crate) const C: NodeKindSpec = NodeKindSpec {
    accessors: ". -> ::",
    roles: &[
        (NodeRole::Comment, "comment"),
        (NodeRole::Attribute, "template_declaration"),
        (NodeRole::Defines(Function), "function_definition preproc_function_def"),
        (
            NodeRole::Defines(Type),
            "struct_specifier union_specifier enum_specifier class_specifier alias_declaration
             concept_definition",
        ),
        (NodeRole::Defines(Value), "enumerator preproc_def"),
        (NodeRole::Defines(Module), "namespace_definition"),
        (NodeRole::Declares, "declaration field_declaration type_definition"),
        (NodeRole::Closure, "lambda_expression compound_statement"),
        (NodeRole::Import, "preproc_include"),
        (NodeRole::Identifier, "identifier namespace_identifier"),
        (NodeRole::TypeIdentifier, "type_identifier"),
        (NodeRole::MemberIdentifier, "field_identifier"),
        (NodeRole::Receiver, "this"),
        (NodeRole::Arguments, "argument_list"),
        (NodeRole::TypeArguments, "template_argument_list"),
        (NodeRole::MacroBody, "preproc_arg"),
    ],
    positions: &[
        (
            NamePosition::Variable,
            "declaration.declarator field_declaration.declarator type_definition.declarator",
        ),
        (
            NamePosition::Local,
            "parameter_declaration.declarator optional_parameter_declaration.declarator
             for_range_loop.declarator preproc_params",
        ),
        (
            NamePosition::Pattern,
            "init_declarator.declarator pointer_declarator.declarator array_declarator.declarator
             function_declarator.declarator parenthesized_declarator reference_declarator
             structured_binding_declarator attributed_declarator",
        ),
    ],
    assignments: &[("init_declarator", "declarator", "value")],
};

pub(crate) const C_SHARP: NodeKindSpec = NodeKindSpec {
    accessors: ". ::",
    roles: &[
        (NodeRole::Comment, "comment documentation_comment"),
        (
            NodeRole::Defines(Function),
            "method_declaration constructor_declaration destructor_declaration
             local_function_statement operator_declaration",
        ),
        (
            NodeRole::Defines(Type),
            "class_declaration struct_declaration interface_declaration enum_declaration
             record_declaration delegate_declaration",
        ),
        (
            NodeRole::Defines(Value),
            "property_declaration event_declaration enum_member_declaration",
        ),
        (NodeRole::Defines(Module), "namespace_declaration"),
        (NodeRole::Declares, "field_declaration event_field_declaration"),
        (NodeRole::Closure, "lambda_expression anonymous_method_expression block"),
        (NodeRole::Import, "using_directive"),
        (NodeRole::Identifier, "identifier"),
        (NodeRole::Arguments, "argument_list"),
        (NodeRole::TypeArguments, "type_argument_list"),
    ],
    positions: &[
        (NamePosition::Variable, "variable_declarator.name"),
        (
            NamePosition::Local,
            "parameter.name foreach_statement.left catch_declaration.name declaration_pattern.name
             declaration_expression.name lambda_expression.parameters tuple_pattern.name",
        ),
        (
            NamePosition::Type,
            "base_list type_argument_list variable_declaration.type parameter.type attribute.name
             method_declaration.returns property_declaration.type cast_expression.type
             object_creation_expression.type catch_declaration.type declaration_pattern.type
             foreach_statement.type typeof_expression.type",
        ),
        (
            NamePosition::Ignored,
            "argument.name namespace_declaration.name file_scoped_namespace_declaration.name",
        ),
    ],
    assignments: &[],
};

pub(crate) const RUBY: NodeKindSpec = NodeKindSpec {
    accessors: ". &. ::",
    roles: &[
        (NodeRole::Comment, "comment"),
        (NodeRole::Defines(Function), "method singleton_method"),
        (NodeRole::Defines(Type), "class"),
        (NodeRole::Defines(Module), "module"),
        (NodeRole::Declares, "assignment"),
        (NodeRole::Closure, "lambda block do_block"),
        (NodeRole::Call, "call"),
        (NodeRole::Identifier, "identifier constant"),
        (NodeRole::MemberIdentifier, "instance_variable class_variable"),
        (NodeRole::Receiver, "self"),
    ],
    positions: &[
        (NamePosition::Variable, "assignment.left"),
        (
            NamePosition::Local,
            "method_parameters block_parameters lambda_parameters exception_variable for.pattern
             operator_assignment.left",
        ),
        (
            NamePosition::Pattern,
            "left_assignment_list destructured_parameter optional_parameter.name
             keyword_parameter.name splat_parameter.name hash_splat_parameter.name
             block_parameter.name",
        ),
        (NamePosition::Type, "superclass"),
        (NamePosition::Callee, "call.method"),
    ],
    assignments: &[("assignment", "left", "right")],
};

pub(crate) const PHP: NodeKindSpec = NodeKindSpec {
    accessors: "-> ?-> ::",
    roles: &[
        (NodeRole::Comment, "comment"),
        (NodeRole::Defines(Function), "function_definition method_declaration"),
        (
            NodeRole::Defines(Type),
            "class_declaration interface_declaration trait_declaration enum_declaration",
        ),
        (NodeRole::Defines(Value), "enum_case"),
        (NodeRole::Declares, "property_declaration const_declaration"),
        (NodeRole::Closure, "anonymous_function arrow_function"),
        (
            NodeRole::Import,
            "namespace_use_declaration require_expression require_once_expression
             include_expression include_once_expression",
        ),
        (NodeRole::Identifier, "name"),
        (NodeRole::Receiver, "variable_name relative_scope"),
        (NodeRole::Arguments, "arguments"),
    ],
    positions: &[
        (NamePosition::Variable, "property_element.name const_element"),
        (NamePosition::Type, "named_type base_clause class_interface_clause use_declaration"),
        (NamePosition::Ignored, "namespace_name argument.name"),
    ],
    assignments: &[("assignment_expression", "left", "right")],
};
