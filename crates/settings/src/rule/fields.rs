//! The single definition of every condition and action. Validation, the schema and the translator's
//! prompt derive from it.

use serde_json::{Map, Value as Json, json};

use crate::kind::Kind;
use crate::problem::format_alternatives;

pub(super) const MAX_RULES: usize = 100;
pub(super) const MAX_ITEMS: usize = 100;
pub(super) const MAX_NAME_CHARS: usize = 60;
pub(super) const MAX_PHRASE_CHARS: usize = 200;
/// GitHub's maximum label length.
pub(super) const MAX_LABEL_CHARS: usize = 50;

pub(super) struct RuleField {
    pub name: &'static str,
    pub field_type: FieldType,
    pub description: &'static str,
}

#[derive(Clone, Copy)]
pub(super) enum FieldType {
    /// Validated like a setting of this kind.
    One(Kind),
    RuleName,
    /// Text of at most so many characters.
    Prose(usize),
    List(ListItemType),
    Table(&'static [RuleField]),
}

#[derive(Clone, Copy)]
pub(super) enum ListItemType {
    Word(&'static [&'static str]),
    Glob,
    Phrase,
    Label,
    Account,
    /// The name of a channel or tool that the operator has defined.
    Name,
}

const FLAG: FieldType = FieldType::One(Kind::Bool);
const COUNT: FieldType = FieldType::One(Kind::Count(0, 1_000_000_000));
const GLOBS: FieldType = FieldType::List(ListItemType::Glob);
const PHRASES: FieldType = FieldType::List(ListItemType::Phrase);
const SEVERITIES: &[&str] = &["suggestion", "warning", "blocker"];
const CATEGORIES: FieldType = FieldType::List(ListItemType::Word(&[
    "security",
    "logic",
    "performance",
    "maintainability",
    "style",
]));
#[rustfmt::skip]
const KINDS: FieldType = FieldType::List(ListItemType::Word(&[
    "code", "test", "configuration", "manifest", "lock", "prose", "minified", "generated", "vendored", "binary",
]));

#[rustfmt::skip]
pub(super) const RULE: &[RuleField] = &[
    define_field("name", FieldType::RuleName, "What reports call it. It replaces an earlier or built-in rule of this name."),
    define_field("sentence", FieldType::Prose(4_000), "The rule in plain language, for people to read."),
    define_field("enabled", FLAG, "`false` switches the rule of this name off."),
    define_field("when", FieldType::Table(WHEN), "Conditions, all of which must hold. With none, the rule always fires."),
    define_field("then", FieldType::Table(THEN), "Actions."),
];

#[rustfmt::skip]
pub(super) const WHEN: &[RuleField] = &[
    define_field("paths", GLOBS, "A changed file matches. Those that do are the rule's files."),
    define_field("only_paths", GLOBS, "Every changed file matches."),
    define_field("no_paths", GLOBS, "No changed file matches."),
    define_field("file_kinds", KINDS, "A changed file is of one of these kinds. Those that are, are the rule's files."),
    define_field("only_file_kinds", KINDS, "Every changed file is of one of these kinds."),
    define_field("no_file_kinds", KINDS, "No changed file is of one of these kinds."),
    define_field("beyond_riskiest", COUNT, "The rule's files are those after this many riskier ones. It goes only with `dimensions`."),
    define_field("title", PHRASES, "The title contains one of these; with a leading `^`, it starts with it."),
    define_field("author", PHRASES, "The author's login is one of these."),
    define_field("labels", PHRASES, "The pull request has one of these labels."),
    define_field("branch", PHRASES, "The branch that it is to be merged into is one of these."),
    define_field("source_branch", PHRASES, "The branch that it comes from is one of these."),
    define_field("draft", FLAG, "It is a draft, or is not."),
    define_field("fork", FLAG, "It comes from a fork, or does not."),
    define_field("min_lines", COUNT, "At least this many lines are added or removed."),
    define_field("max_lines", COUNT, "At most this many lines are added or removed."),
    define_field("min_files", COUNT, "At least this many files change."),
    define_field("max_files", COUNT, "At most this many files change."),
    define_field("ask", FieldType::Prose(500), "The model answers yes to this question about the change."),
    define_field("verdict", FieldType::List(ListItemType::Word(&["blocked", "incomplete", "comments", "clean"])), "After the review: its verdict is one of these."),
    define_field("finding_category", CATEGORIES, "After the review: an open finding is of one of these categories."),
    define_field("finding_severity", FieldType::List(ListItemType::Word(SEVERITIES)), "After the review: an open finding has one of these severities."),
];

#[rustfmt::skip]
pub(super) const THEN: &[RuleField] = &[
    define_field("skip", FLAG, "No model reads the rule's files."),
    define_field("dimensions", CATEGORIES, "The rule's files are read for these alone."),
    define_field("effort", FieldType::One(Kind::Word(&["quick", "standard", "deep"])), "How hard the model looks at the whole change."),
    define_field("min_severity", FieldType::One(Kind::Word(SEVERITIES)), "Findings below this are withheld in the rule's files."),
    define_field("guidance", FieldType::Prose(2_000), "What the reviewer should know or look for in the rule's files."),
    define_field("convention", FieldType::Prose(2_000), "What the rule's files must keep to. A breach is a finding, even if nothing breaks."),
    define_field("severity", FieldType::One(Kind::Word(SEVERITIES)), "The severity of a breach of `convention`. Unset, it is `warning`."),
    define_field("labels", FieldType::List(ListItemType::Label), "Labels to add to the pull request."),
    define_field("reviewers", FieldType::List(ListItemType::Account), "Logins, or teams as `org/team`, to ask for a review."),
    define_field("codeowners", FLAG, "Ask those whom CODEOWNERS names for the rule's files for a review."),
    define_field("notify", FieldType::List(ListItemType::Name), "The operator's chat channels to tell."),
    define_field("tool", FieldType::List(ListItemType::Name), "The operator's tools to call."),
];

const fn define_field(
    name: &'static str,
    field_type: FieldType,
    description: &'static str,
) -> RuleField {
    RuleField { name, field_type, description }
}

impl FieldType {
    pub fn describe_expected_value(self) -> String {
        match self {
            Self::One(kind) => kind.describe_expected_value(),
            Self::RuleName => {
                format!("at most {MAX_NAME_CHARS} letters, digits, spaces, `-` and `_`")
            }
            Self::Prose(max_chars) => format!("text of at most {max_chars} characters"),
            Self::List(ListItemType::Word(words)) => {
                format!("a list of {}", format_alternatives(words.iter().copied()))
            }
            Self::List(ListItemType::Glob) => "a list of path patterns".into(),
            Self::List(ListItemType::Phrase) => "a list of text patterns".into(),
            Self::List(ListItemType::Label) => {
                format!("a list of labels of at most {MAX_LABEL_CHARS} characters, without commas")
            }
            Self::List(ListItemType::Account) => "a list of logins and teams".into(),
            Self::List(ListItemType::Name) => "a list of names from the operator's settings".into(),
            Self::Table(_) => "a table, as in `{ key = value }`".into(),
        }
    }

    fn build_json_schema(self) -> Json {
        match self {
            Self::One(Kind::Bool) => json!({ "type": "boolean" }),
            Self::One(Kind::Word(words)) => json!({ "enum": words }),
            Self::One(_) => json!({ "type": "integer", "minimum": 0 }),
            Self::RuleName => json!({ "type": "string", "maxLength": MAX_NAME_CHARS }),
            Self::Prose(max_chars) => json!({ "type": "string", "maxLength": max_chars }),
            Self::List(item) => {
                let one = match item {
                    ListItemType::Word(words) => json!({ "enum": words }),
                    _ => json!({ "type": "string" }),
                };
                let list =
                    json!({ "type": "array", "items": one, "minItems": 1, "maxItems": MAX_ITEMS });
                json!({ "anyOf": [list, one] })
            }
            Self::Table(fields) => {
                let property = |field: &RuleField| {
                    let mut schema = field.field_type.build_json_schema();
                    schema["description"] = json!(field.description);
                    (field.name.to_owned(), schema)
                };
                let properties: Map<String, Json> = fields.iter().map(property).collect();
                json!({ "type": "object", "additionalProperties": false, "properties": properties })
            }
        }
    }
}

pub(crate) fn build_json_schema() -> Json {
    let mut rule = FieldType::Table(RULE).build_json_schema();
    rule["required"] = json!(["name"]);
    let description = "Rules: when a change is like this, do that.";
    json!({ "description": description, "type": "array", "maxItems": MAX_RULES, "items": rule })
}

/// Every condition and action, as two Markdown tables.
pub fn render_rule_reference() -> String {
    let table = |heading: &str, fields: &[RuleField]| {
        let row = |it: &RuleField| {
            format!(
                "| `{}` | {} | {} |\n",
                it.name,
                it.description,
                it.field_type.describe_expected_value()
            )
        };
        let rows: Vec<String> = fields.iter().map(row).collect();
        format!("| {heading} | Meaning | Value |\n|---|---|---|\n{}", rows.concat())
    };
    format!("{}\n{}", table("In `when`", WHEN), table("In `then`", THEN))
}
