//! JSON schemas of the replies, for servers that support structured output.

use firstpass_model::Schema;
use firstpass_types::{Category, Severity};
use serde_json::{Value, json};

/// Strict mode requires every property to be in `required`, and forbids additional ones.
fn build_object(properties: Value) -> Value {
    let required: Vec<&String> =
        properties.as_object().into_iter().flat_map(|map| map.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn build_type(kind: &str) -> Value {
    json!({"type": kind})
}

fn build_nullable(kind: &str) -> Value {
    json!({"anyOf": [build_type(kind), build_type("null")]})
}

fn build_enum(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

fn build_array(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub fn build_reviewer_schema() -> Schema {
    let finding = build_object(json!({
        "path": build_type("string"),
        "start_line": build_type("integer"),
        "end_line": build_type("integer"),
        "quote": build_type("string"),
        "severity": build_enum(&Severity::DESCENDING.map(Severity::name)),
        "category": build_enum(&Category::ALL.map(Category::name)),
        "confidence": build_enum(&["high", "medium", "low"]),
        "title": build_type("string"),
        "explanation": build_type("string"),
        "fix": build_type("string"),
        "suggestion": build_nullable("string"),
        "see": build_array(build_type("string")),
    }));
    Schema {
        name: "review",
        schema: build_object(
            json!({"summary": build_type("string"), "findings": build_array(finding)}),
        ),
    }
}

pub fn build_verifier_schema() -> Schema {
    // `reason` precedes `verdict`, so that the model generates its reasoning first.
    let verdict = build_object(json!({
        "id": build_type("integer"),
        "reason": build_type("string"),
        "evidence": build_array(build_object(json!({"path": build_type("string"), "quote": build_type("string")}))),
        "verdict": build_enum(&["confirmed", "refuted", "uncertain"]),
        "severity": build_enum(&Severity::DESCENDING.map(Severity::name)),
        "suggestion_ok": build_type("boolean"),
        "duplicate_of": build_nullable("integer"),
    }));
    Schema { name: "verdicts", schema: build_object(json!({"verdicts": build_array(verdict)})) }
}

pub fn build_closer_schema() -> Schema {
    let verdict = build_object(json!({
        "id": build_type("integer"),
        "reason": build_type("string"),
        "verdict": build_enum(&["resolved", "open", "withdrawn"]),
        "disputed": build_type("boolean"),
    }));
    Schema { name: "verdicts", schema: build_object(json!({"verdicts": build_array(verdict)})) }
}

pub fn build_asker_schema() -> Schema {
    let answer = build_enum(&["yes", "no", "unknown"]);
    let entry = build_object(
        json!({"id": build_type("integer"), "reason": build_type("string"), "answer": answer}),
    );
    Schema { name: "answers", schema: build_object(json!({"answers": build_array(entry)})) }
}

pub fn build_answerer_schema() -> Schema {
    Schema { name: "answer", schema: build_object(json!({"answer": build_type("string")})) }
}

pub fn build_summarizer_schema() -> Schema {
    Schema { name: "summary", schema: build_object(json!({"summary": build_type("string")})) }
}
