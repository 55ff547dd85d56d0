//! Reduces a tool's parameter schema to the JSON Schema subset that every provider accepts.
//!
//! An MCP server may publish any valid schema, and one that is refused fails the whole request.
//! Loosening it is safe, because the server checks the arguments itself.

use serde_json::{Value, json};

/// OpenAI and Anthropic reject these keywords at the root of a schema.
const UNSUPPORTED_ROOT_KEYWORDS: [&str; 5] = ["oneOf", "anyOf", "allOf", "enum", "not"];

pub(super) fn to_portable_schema(parameters: &Value) -> Value {
    let mut fields = parameters.as_object().cloned().unwrap_or_default();
    fields.retain(|name, _| !UNSUPPORTED_ROOT_KEYWORDS.contains(&name.as_str()));
    let mut schema = Value::Object(fields);
    schema["type"] = json!("object");
    if !schema["properties"].is_object() {
        schema["properties"] = json!({});
    }
    expand_implicit_schemas(&mut schema);
    schema
}

/// Ollama rejects `true` as a schema, and OpenAI requires `items` on every array.
fn expand_implicit_schemas(schema: &mut Value) {
    if !schema.is_object() {
        *schema = json!({});
    }
    if schema["type"] == "array" {
        expand_implicit_schemas(&mut schema["items"]);
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(expand_implicit_schemas);
    }
}
