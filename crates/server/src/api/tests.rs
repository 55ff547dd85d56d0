//! `tests/operate` checks the document's parameters and schemas against real responses.

use std::collections::BTreeSet;

use firstpass_store::{DeliveryState, Kind, Outcome, State};
use serde_json::{Value, json};

use super::{OPENAPI, list_routes};

fn parse_openapi_document() -> Value {
    serde_json::from_str(OPENAPI).unwrap()
}

#[test]
fn the_document_lists_exactly_the_routes() {
    let document = parse_openapi_document();
    let paths = document["paths"].as_object().unwrap();
    let described: BTreeSet<_> = paths
        .iter()
        .flat_map(|(path, methods)| {
            methods.as_object().unwrap().keys().map(|it| (it.to_uppercase(), path.as_str()))
        })
        .collect();
    let served =
        list_routes().into_iter().map(|(method, path, _)| (method.to_string(), path)).collect();
    assert_eq!(described, served);
}

#[test]
fn the_document_lists_exactly_the_kinds_and_states() {
    let schemas = &parse_openapi_document()["components"]["schemas"];
    assert_eq!(schemas["Kind"]["enum"], json!(Kind::ALL));
    assert_eq!(schemas["State"]["enum"], json!(State::ALL));
    assert_eq!(schemas["Outcome"]["enum"], json!(Outcome::ALL));
    assert_eq!(schemas["DeliveryState"]["enum"], json!(DeliveryState::ALL));
    assert_eq!(schemas["LessonSource"]["enum"], json!(firstpass_store::LessonSource::ALL));
}
