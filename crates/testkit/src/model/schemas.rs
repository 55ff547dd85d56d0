//! The limits that real servers put on a reply's schema and on tools.

use serde_json::Value;

use super::{
    Protocol,
    request::get_items,
    validation::{ValidationResult, require_condition},
};

/// What strict mode takes at both OpenAI and Anthropic.
const STRICT_KEYWORDS: &str =
    "type properties required additionalProperties items enum anyOf description $defs $ref";

pub(super) fn check_format(protocol: Protocol, format: &Value) -> ValidationResult {
    if format["type"] != "json_schema" {
        return Ok(());
    }
    let format = format.get("json_schema").unwrap_or(format);
    require_condition(
        protocol == Protocol::Anthropic || is_name(&format["name"]),
        "a name is malformed",
    )?;
    require_condition(format["schema"]["type"] == "object", "the root is not an object")?;
    check_strict(&format["schema"])
}

fn check_strict(schema: &Value) -> ValidationResult {
    for keyword in schema.as_object().ok_or("a part is not an object")?.keys() {
        let is_known = STRICT_KEYWORDS.split(' ').any(|known| known == keyword);
        require_condition(is_known, &format!("stray keyword `{keyword}`"))?;
    }
    if schema["type"] == "object" {
        require_condition(
            schema["additionalProperties"] == false,
            "`additionalProperties` must be false",
        )?;
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let required = get_items(&schema["required"]).iter().any(|listed| listed == name);
        require_condition(required, &format!("property `{name}` must be required"))?;
        check_strict(property)?;
    }
    let definitions = schema["$defs"].as_object().into_iter().flat_map(|all| all.values());
    definitions
        .chain(get_items(&schema["anyOf"]))
        .chain(schema.get("items"))
        .try_for_each(check_strict)
}

pub(super) fn check_tool(protocol: Protocol, tool: &Value) -> ValidationResult {
    let (tool, field) = match protocol {
        Protocol::Chat | Protocol::Ollama => (&tool["function"], "parameters"),
        Protocol::Responses => (tool, "parameters"),
        Protocol::Anthropic => (tool, "input_schema"),
    };
    let schema = &tool[field];
    require_condition(is_name(&tool["name"]), "a name is malformed")?;
    require_condition(schema["type"] == "object", "the root is not an object")?;
    let is_composed = ["oneOf", "anyOf", "allOf"].iter().any(|it| schema.get(it).is_some());
    let mut properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
    if protocol == Protocol::Ollama {
        return require_condition(properties.all(Value::is_object), "a property is not an object");
    }
    require_condition(!is_composed, "the root is composed")?;
    if protocol == Protocol::Anthropic {
        return Ok(());
    }
    require_condition(schema["properties"].is_object(), "an object lacks properties")?;
    let has_items = |it: &Value| it["type"] != "array" || it.get("items").is_some();
    require_condition(properties.all(has_items), "an array lacks items")
}

fn is_name(name: &Value) -> bool {
    let name = name.as_str().unwrap_or_default();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    is_plain && (1..=64).contains(&name.len())
}
