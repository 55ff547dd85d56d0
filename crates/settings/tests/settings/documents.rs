//! The table agrees with the types, and the committed documents with the table.

use firstpass_settings::{
    KeyScope, render_json_schema, render_markdown_reference, render_repository_template,
};
use firstpass_testkit::project::{assert_up_to_date, read_project_file};
use serde_json::{Value, json};

use crate::{TestSources, from_env_file, from_operator_file, from_repository_file};

#[test]
fn the_schemas_are_current() {
    assert_up_to_date("schema/operator.schema.json", &render_json_schema(KeyScope::Operator));
    assert_up_to_date("schema/repository.schema.json", &render_json_schema(KeyScope::Repository));
}

#[test]
fn the_manual_is_current() {
    const MARK: &str = "<!-- The rest is generated from crates/settings/src/table.rs. -->\n";
    let manual = read_project_file("docs/settings.md");
    let (written, _) = manual.split_once(MARK).unwrap();
    assert_up_to_date(
        "docs/settings.md",
        &format!("{written}{MARK}{}", render_markdown_reference()),
    );
}

fn uncomment_settings(text: &str, is_setting: fn(&str) -> bool) -> String {
    let line = |line: &str| {
        format!("{}\n", line.strip_prefix("# ").filter(|l| is_setting(l)).unwrap_or(line))
    };
    text.lines().map(line).collect()
}

#[test]
fn the_starter_files_change_nothing_and_are_valid_when_uncommented() {
    let template = render_repository_template();
    assert_eq!(
        format!("{:?}", from_repository_file(&template).load()),
        format!("{:?}", TestSources::default().load())
    );
    let active = uncomment_settings(&template, |line| line.contains(" = "));
    assert_eq!(from_repository_file(&active).load().settings.review.max_files, Some(500));

    let example = read_project_file(".env.example");
    assert!(from_env_file(&example).load().settings.model.is_none());
    let active = uncomment_settings(&example, |line| line.contains('='));
    assert_eq!(from_env_file(&active).load().settings.review.language, "zh-CN");
    assert_eq!(from_env_file(&active).render_warnings(), "");
}

/// Values that the schema allows, with how a row shows each.
fn list_sample_values(key: &str, schema: &Value) -> Vec<(Value, String)> {
    let plain = |value: Value| {
        let shown = value.as_str().map_or(value.to_string(), Into::into);
        (value, shown)
    };
    match (key, schema["type"].as_str()) {
        ("fail_on", _) => vec![plain(json!("blocker")), (json!("never"), "unset".into())],
        ("proxy", _) => vec![(json!("http://b.test"), "(hidden)".into())],
        ("headers", _) => vec![(json!("A: b"), r#"{"A":"(hidden)"}"#.into())],
        ("base_url" | "api_url" | "public_url" | "url", _) => vec![plain(json!("http://b.test"))],
        ("api_key_env", _) => vec![plain(json!("KEY"))],
        ("locked", _) => vec![plain(json!(["review.effort", "rule"]))],
        ("language", _) => vec![plain(json!("ko"))],
        ("context_tokens" | "max_output_tokens", _) => vec![plain(json!(5000))],
        (_, None) => schema["enum"].as_array().unwrap().iter().cloned().map(plain).collect(),
        (_, Some("boolean")) => vec![plain(json!(true)), plain(json!(false))],
        (_, Some("integer")) => {
            vec![plain(schema["minimum"].clone()), plain(schema["maximum"].clone())]
        }
        (_, Some("number")) => vec![plain(json!(1.5))],
        (_, Some("array")) => vec![plain(json!(["a", "b"]))],
        _ => vec![plain(json!("/text"))],
    }
}

#[test]
fn every_setting_reaches_its_field_from_a_file_and_from_a_variable() {
    let schema: Value = serde_json::from_str(&render_json_schema(KeyScope::Operator)).unwrap();
    let mut settings = Vec::new();
    for (name, entry) in
        schema["properties"].as_object().unwrap().iter().filter(|it| it.0 != "rule")
    {
        match entry["properties"].as_object() {
            Some(keys) => settings.extend(
                keys.iter().map(|(key, s)| (format!("{name}.{key}"), list_sample_values(key, s))),
            ),
            None => settings.push((name.clone(), list_sample_values(name, entry))),
        }
    }
    assert!(settings.len() > 50);
    for (path, samples) in settings {
        let needed = [
            ("model.name", "m"),
            ("model.base_url", "http://a.test"),
            ("verifier.base_url", "http://a.test"),
        ];
        let others = needed.iter().filter(|(key, _)| *key != path);
        let base: String = others.map(|(key, value)| format!("{key} = '{value}'\n")).collect();
        let variable = format!("FIRSTPASS_{}", path.replace('.', "_").to_uppercase());
        for (value, shown) in samples {
            let file = format!("{path} = {value}\n{base}");
            assert_eq!(
                from_operator_file(&file).render_row(&path),
                format!("{shown} from config.toml:1"),
                "{path}"
            );
            let text = value.as_str().map_or(value.to_string(), Into::into);
            let given =
                TestSources { variables: &[(&variable, &text)], ..from_operator_file(&base) };
            assert_eq!(given.render_row(&path), format!("{shown} from variable {variable}"));
        }
    }
}
