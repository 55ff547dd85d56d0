//! The served document drives these tests, so a new route is covered once it is described.

use std::collections::BTreeSet;

use firstpass_store::{
    Effect, Kind, LessonSource, LessonText, NewDelivery, NewFinding, NewLesson, NewReview,
    PullRequestKey, Revision,
};
use firstpass_testkit::http::Request;
use firstpass_testkit::node::ADMIN_TOKEN;
use serde_json::Value;

use crate::fixture::{Fixture, build_card, qualify_repo_name};

/// The method, path (with card id 1) and description of each operation.
fn list_operations(document: &Value) -> Vec<(String, String, &Value)> {
    let paths = document["paths"].as_object().unwrap();
    let all = paths.iter().flat_map(|(path, methods)| {
        let methods = methods.as_object().unwrap().iter();
        methods.map(|(method, about)| (method.to_uppercase(), path.replace("{id}", "1"), about))
    });
    all.collect()
}

fn resolve_reference<'a>(document: &'a Value, part: &'a Value) -> &'a Value {
    part["$ref"].as_str().map_or(part, |pointer| document.pointer(&pointer[1..]).unwrap())
}

/// Stricter than JSON Schema: every field must be described, and arrays must not be empty.
fn matches_schema(document: &Value, schema: &Value, value: &Value) -> bool {
    let schema = resolve_reference(document, schema);
    if let Some(options) = schema["oneOf"].as_array() {
        return options.iter().any(|option| matches_schema(document, option, value));
    }
    let (kind, parts_fit) = match value {
        Value::Null => ("null", true),
        Value::Bool(_) => ("boolean", true),
        Value::Number(number) => (if number.is_i64() { "integer" } else { "number" }, true),
        Value::String(_) => ("string", schema["enum"].as_array().is_none_or(|e| e.contains(value))),
        Value::Array(items) => {
            let all_fit = items.iter().all(|item| matches_schema(document, &schema["items"], item));
            ("array", all_fit && !items.is_empty())
        }
        Value::Object(fields) => {
            let all_fit = schema["properties"].as_object().is_none_or(|described| {
                BTreeSet::from_iter(described.keys()) == BTreeSet::from_iter(fields.keys())
                    && fields
                        .iter()
                        .all(|(name, field)| matches_schema(document, &described[name], field))
            });
            ("object", all_fit)
        }
    };
    let types = &schema["type"];
    types.is_null()
        || parts_fit
            && (types == kind || types.as_array().is_some_and(|it| it.contains(&kind.into())))
}

/// A review that adds an item to every list in the trends.
fn build_review_effect() -> Effect {
    let withheld = NewFinding { withheld: Some("refuted".into()), ..NewFinding::default() };
    Effect::Review(NewReview {
        pull: PullRequestKey::new(qualify_repo_name("shop"), 1),
        revision: Revision::new("head", "base"),
        verdict: "comments".into(),
        summary: String::new(),
        shadow: false,
        report: Value::Null,
        findings: vec![NewFinding::default(), withheld],
    })
}

fn build_lesson_effect() -> Effect {
    Effect::Lesson(NewLesson {
        pull: PullRequestKey::new(qualify_repo_name("shop"), 1),
        fingerprint: "print".into(),
        source: LessonSource::Dismissal,
        teacher: "maintainer".into(),
        category: "logic".into(),
        text: LessonText::default(),
    })
}

#[test]
fn every_route_refuses_a_missing_or_wrong_token() {
    let fixture = Fixture::start();
    fixture.add_cards([build_card(Kind::Approve, &qualify_repo_name("shop"), 1)]);
    let document = fixture.node.get("/api/v1/openapi.json").parse_json();
    let wrong = ["Bearer", "Bearer ", "Bearer é", &format!("Bearer {ADMIN_TOKEN}x"), ADMIN_TOKEN];
    for (method, path, _) in list_operations(&document) {
        let bare = Request::new(&method, &path);
        let signed = wrong.map(|value| bare.clone().header("authorization", value));
        for request in signed.iter().chain([&bare]) {
            assert_eq!(
                request.send_to_address(fixture.node.address).unwrap().status,
                401,
                "{request:?}"
            );
        }
    }
    assert_eq!(fixture.get_card_state(1), "blocked");
}

#[test]
fn answers_have_the_described_fields_and_lists_the_described_parameters() {
    let fixture = Fixture::start();
    fixture.add_cards([build_card(Kind::Approve, &qualify_repo_name("shop"), 1)]);
    fixture.with_store(async |store| {
        store
            .apply_effects("worker", &[build_review_effect(), build_lesson_effect()])
            .await
            .unwrap()
    });
    let delivery = NewDelivery { key: "github:1".into(), ..NewDelivery::default() };
    fixture.with_store(async |store| store.store_delivery(delivery).await.unwrap());
    let document = fixture.node.get("/api/v1/openapi.json").parse_json();
    for (method, path, about) in list_operations(&document) {
        let response = fixture.node.call_api(ADMIN_TOKEN, &method, &path);
        let described =
            resolve_reference(&document, &about["responses"][response.status.to_string()]);
        assert!(described.is_object(), "{path}: {response:?}");
        let Some(json) = described["content"].get("application/json") else { continue };
        assert!(
            matches_schema(&document, &json["schema"], &response.parse_json()),
            "{path}: {response:?}"
        );

        if response.parse_json().get("next").is_some() {
            let refusal = fixture.node.get(&format!("{path}?unknown=1")).parse_json();
            let known = refusal["error"].as_str().unwrap().split_once("; use ").unwrap().1;
            let parameters = about["parameters"].as_array().unwrap().iter();
            let names =
                parameters.map(|it| resolve_reference(&document, it)["name"].as_str().unwrap());
            assert_eq!(names.collect::<Vec<_>>().join(", "), known);
        }
    }
}
