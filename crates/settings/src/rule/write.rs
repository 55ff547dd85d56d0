//! A rule as TOML and as JSON.

use serde::Serialize;
use serde_json::{Map, Value as Json, json};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value};

use super::Rule;
use super::read::{RULE_KEY, parse_rules};
use crate::{KeyScope, Problem, SettingsFile};

/// A longer `when` or `then` gets a line for each key.
const MAX_INLINE_BYTES: usize = 92;
/// The nesting levels: rule, `when` or `then`, list, item.
const MAX_DEPTH: usize = 4;

impl Rule {
    /// A `[[rule]]` that reads back as this rule.
    pub fn to_toml(&self) -> String {
        render_document(&self.to_json())
    }

    /// The same keys as in TOML, and only those that are set.
    pub fn to_json(&self) -> Json {
        let mut fields = Map::new();
        fields.insert("name".into(), json!(self.name));
        fields.extend(self.sentence.as_ref().map(|text| ("sentence".to_owned(), json!(text))));
        fields.extend((!self.enabled).then(|| ("enabled".to_owned(), json!(false))));
        for (name, part) in
            [("when", collect_set_fields(&self.when)), ("then", collect_set_fields(&self.then))]
        {
            fields.extend((!part.is_empty()).then(|| (name.to_owned(), part.into())));
        }
        fields.into()
    }

    /// Checks it exactly as a rule in a file. A null counts as left out.
    pub fn from_json(json: &Json, scope: KeyScope) -> Result<Self, Problem> {
        let file = SettingsFile::new("the rule", render_document(json).as_bytes())?;
        parse_rules(&file, scope)?.pop().ok_or_else(|| Problem::new("this is no rule"))
    }

    pub(super) fn to_inline_table(&self) -> InlineTable {
        to_toml_table(&self.to_json()).into_inline_table()
    }
}

/// The keys of a `when` or `then` that are set.
pub(super) fn collect_set_fields(part: &impl Serialize) -> Map<String, Json> {
    let Json::Object(mut fields) = json!(part) else { return Map::new() };
    fields.retain(|name, value| match value {
        // `false` is significant for a condition, but is the default for an action.
        Json::Bool(false) => name != "skip" && name != "codeowners",
        Json::Null => false,
        Json::Array(items) => !items.is_empty(),
        _ => true,
    });
    fields
}

fn render_document(rule: &Json) -> String {
    let mut document = DocumentMut::new();
    document.insert(RULE_KEY, Item::ArrayOfTables(ArrayOfTables::from_iter([to_toml_table(rule)])));
    document.to_string()
}

fn to_toml_table(rule: &Json) -> Table {
    let Some(Value::InlineTable(mut fields)) = to_toml_value(rule, MAX_DEPTH) else {
        return Table::new();
    };
    for (_, part) in fields.iter_mut() {
        if let Some(part) = part.as_inline_table_mut() {
            part.set_dotted(part.to_string().len() > MAX_INLINE_BYTES);
        }
    }
    fields.into_table()
}

fn to_toml_value(json: &Json, depth: usize) -> Option<Value> {
    let Some(depth) = depth.checked_sub(1) else {
        // No valid value is this deep. Emit an empty table, which validation rejects at this depth.
        return Some(InlineTable::new().into());
    };
    Some(match json {
        Json::Null => return None,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| number.to_string().into(), Value::from)
        }
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => {
            Value::Array(items.iter().filter_map(|item| to_toml_value(item, depth)).collect())
        }
        Json::Object(fields) => {
            let field =
                |(name, json): (&String, &Json)| Some((name.clone(), to_toml_value(json, depth)?));
            Value::InlineTable(fields.iter().filter_map(field).collect())
        }
    })
}
