//! SARIF 2.1.

use std::collections::HashMap;

use firstpass_types::{Category, Severity};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{
    Error, LinterFinding, MAX_TEXT_BYTES, extract_text, get_array, infer_category,
    parse_line_range, parse_number, push_finding,
};

/// `uriBaseId` references may form a cycle.
const MAX_URI_BASE_DEPTH: usize = 8;
const MAX_TAGS: usize = 20;

/// False if the document is in another format.
pub fn read_findings(document: &Value, findings: &mut Vec<LinterFinding>) -> Result<bool, Error> {
    let Some(runs) = document["runs"].as_array() else { return Ok(false) };
    match document["version"].as_str() {
        Some(version) if version.starts_with("1.") => {
            return Err(Error::Broken("it is SARIF 1, and only 2.1 is read".to_owned()));
        }
        None if !runs.iter().any(|run| run["tool"].is_object()) => return Ok(false),
        _ => {}
    }
    for run in runs {
        let results = get_array(&run["results"]);
        // Some linters set `executionSuccessful` to false whenever there are findings.
        let has_failed =
            get_array(&run["invocations"]).iter().any(|it| it["executionSuccessful"] == false);
        if has_failed && results.is_empty() {
            return Err(Error::Broken("it says that the linter's run failed".to_owned()));
        }
        let run = SarifRun::from_json(run);
        for finding in
            results.iter().filter(|it| is_active_result(it)).filter_map(|it| run.parse_finding(it))
        {
            push_finding(findings, finding)?;
        }
    }
    Ok(true)
}

/// Whether `result` is a current, unsuppressed problem.
fn is_active_result(result: &Value) -> bool {
    let is_accepted =
        |it: &Value| !matches!(it["status"].as_str(), Some("rejected" | "underReview"));
    !matches!(result["kind"].as_str(), Some("pass" | "notApplicable"))
        && result["baselineState"] != "absent"
        && !get_array(&result["suppressions"]).iter().any(is_accepted)
}

struct SarifRun<'a> {
    run: &'a Value,
    rules: HashMap<&'a str, &'a Value>,
}

impl<'a> SarifRun<'a> {
    fn from_json(run: &'a Value) -> Self {
        let components =
            get_array(&run["tool"]["extensions"]).iter().chain([&run["tool"]["driver"]]);
        let rules = components.flat_map(|component| get_array(&component["rules"]));
        Self { run, rules: rules.filter_map(|it| Some((it["id"].as_str()?, it))).collect() }
    }

    fn parse_finding(&self, result: &Value) -> Option<LinterFinding> {
        let linter = extract_text(&self.run["tool"]["driver"]["name"]).unwrap_or_default();
        let id = extract_text(&result["ruleId"]).or_else(|| extract_text(&result["rule"]["id"]));
        let rule = match id.as_deref().and_then(|id| self.rules.get(id)) {
            Some(rule) => rule,
            None => get_by_index(&self.run["tool"]["driver"]["rules"], &result["ruleIndex"]),
        };
        let id = id.or_else(|| extract_text(&rule["id"])).unwrap_or_default();
        let physical_location = &result["locations"][0]["physicalLocation"];
        let region = &physical_location["region"];
        let level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());
        let tags =
            get_array(&rule["properties"]["tags"]).iter().take(MAX_TAGS).filter_map(extract_text);
        let category = match rule["properties"].get("security-severity") {
            Some(_) => Category::Security,
            None => infer_category(&linter, &id, &tags.collect::<Vec<_>>().join(" ")),
        };
        Some(LinterFinding {
            path: self.resolve_path(&physical_location["artifactLocation"]).unwrap_or_default(),
            lines: parse_line_range(&region["startLine"], &region["endLine"], &region["endColumn"]),
            // Many linters report everything as an error, so only the verifier assigns a blocker.
            severity: match level.map(str::to_lowercase).as_deref() {
                Some("note" | "none") => Severity::Suggestion,
                _ => Severity::Warning,
            },
            category,
            message: format_message(&result["message"], rule)
                .or((!id.is_empty()).then(|| id.clone()))?,
            fix: extract_text(&result["fixes"][0]["description"]["text"]).unwrap_or_default(),
            linter,
            rule: id,
        })
    }

    fn resolve_path(&self, location: &Value) -> Option<String> {
        let listed = &get_by_index(&self.run["artifacts"], &location["index"])["location"];
        let mut location = if location["uri"].is_string() { location } else { listed };
        let mut uri = extract_text(&location["uri"])?;
        for _ in 0..MAX_URI_BASE_DEPTH {
            let is_absolute = uri.starts_with(['/', '\\']) || uri.contains(":/");
            let Some(id) = location["uriBaseId"].as_str().filter(|_| !is_absolute) else { break };
            location = &self.run["originalUriBaseIds"][id];
            let Some(base) = extract_text(&location["uri"]) else { break };
            uri = format!("{base}/{uri}");
        }
        let bare = uri.strip_prefix("file://localhost").or_else(|| uri.strip_prefix("file://"));
        let bare = bare.or_else(|| uri.strip_prefix("file:")).unwrap_or(&uri);
        extract_text(&percent_decode_str(bare).decode_utf8_lossy().into())
    }
}

fn get_by_index<'a>(items: &'a Value, index: &Value) -> &'a Value {
    &items[parse_number(index).map_or(usize::MAX, |index| index as usize)]
}

fn format_message(message: &Value, rule: &Value) -> Option<String> {
    let by_id = &rule["messageStrings"][message["id"].as_str().unwrap_or_default()]["text"];
    let candidates =
        [&message["text"], &message["markdown"], message, by_id, &rule["shortDescription"]["text"]];
    let mut formatted = candidates.into_iter().find_map(extract_text)?;
    for (index, argument) in get_array(&message["arguments"]).iter().take(10).enumerate() {
        if formatted.len() <= MAX_TEXT_BYTES {
            formatted = formatted.replacen(
                &format!("{{{index}}}"),
                &extract_text(argument).unwrap_or_default(),
                3,
            );
        }
    }
    extract_text(&formatted.into())
}
