//! Reads another tool's findings, as rdjsonl or SARIF.

use std::path::Path;
use std::sync::LazyLock;

use firstpass_checks::SecretScanner;
use firstpass_types::Side;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::error::{Error, read_text};
use crate::schema_v1::{Claim, Label};

static SECRETS: LazyLock<SecretScanner> = LazyLock::new(SecretScanner::with_built_in_rules);

/// A missing file is an error: only an empty file means that the tool found nothing.
pub fn read_claims(directory: &Path, id: &str, labels: &[Label]) -> Result<Vec<Claim>, Error> {
    let [lines, log] =
        ["rdjsonl", "sarif"].map(|extension| directory.join(format!("{id}.{extension}")));
    let (claims, path) = match (lines.exists(), log.exists()) {
        (true, false) => (parse_rdjsonl(&read_text(&lines)?), lines),
        (false, true) => (parse_sarif(&read_text(&log)?), log),
        (true, true) => {
            return Err(
                Error::new(format!("both {id}.rdjsonl and {id}.sarif exist")).with_hint("keep one")
            );
        }
        (false, false) => {
            return Err(Error::new(format!("there is no {id}.rdjsonl or {id}.sarif"))
                .with_hint("if the tool found nothing, give an empty .rdjsonl"));
        }
    };
    let mut claims = claims.map_err(|cause| Error::new(format!("{}: {cause}", path.display())))?;
    for claim in &mut claims {
        claim.path = to_repository_path(&claim.path, labels);
        claim.text = SECRETS.mask(&claim.path, &claim.text).into_owned();
    }
    Ok(claims)
}

fn parse_rdjsonl(text: &str) -> Result<Vec<Claim>, String> {
    let diagnostic = |(index, line): (usize, &str)| {
        let at = |cause: String| format!("line {}: {cause}", index + 1);
        let value: Value = serde_json::from_str(line).map_err(|error| at(error.to_string()))?;
        let text = value["message"].as_str().ok_or_else(|| at("it has no `message`".into()))?;
        let (path, range) = (value["location"]["path"].as_str(), &value["location"]["range"]);
        Ok(build_claim(
            path.unwrap_or_default(),
            &range["start"]["line"],
            &range["end"]["line"],
            text,
        ))
    };
    text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()).map(diagnostic).collect()
}

fn parse_sarif(text: &str) -> Result<Vec<Claim>, String> {
    let log: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let runs = log["runs"].as_array().filter(|runs| !runs.is_empty());
    let mut claims = Vec::new();
    for run in runs.ok_or("it has no `runs`")? {
        if iter_array(&run["invocations"]).any(|it| it["executionSuccessful"] == false) {
            return Err("the tool says that its run failed".to_owned());
        }
        let results = run["results"].as_array().ok_or("a run has no `results`")?;
        for result in results.iter().filter(|result| is_reported(result)) {
            let location = &result["locations"][0]["physicalLocation"];
            let artifact = &location["artifactLocation"];
            let listed = || {
                run["artifacts"][artifact["index"].as_u64()? as usize]["location"]["uri"].as_str()
            };
            let uri = artifact["uri"].as_str().or_else(listed).unwrap_or_default();
            let path = percent_decode_str(uri.trim_start_matches("file://")).decode_utf8_lossy();
            let texts =
                [&result["message"]["text"], &result["message"]["markdown"], &result["ruleId"]];
            let text = texts.into_iter().find_map(Value::as_str).unwrap_or_default();
            let region = &location["region"];
            claims.push(build_claim(&path, &region["startLine"], &region["endLine"], text));
        }
    }
    Ok(claims)
}

fn iter_array(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn is_reported(result: &Value) -> bool {
    !matches!(result["kind"].as_str(), Some("pass" | "notApplicable"))
        && result["baselineState"] != "absent"
        && iter_array(&result["suppressions"]).all(|it| it["status"] == "rejected")
}

fn build_claim(path: &str, start: &Value, end: &Value, text: &str) -> Claim {
    let line = |value: &Value| u32::try_from(value.as_u64()?).ok().filter(|line| *line > 0);
    let lines = line(start).map(|start| (start, line(end).unwrap_or(start).max(start)));
    let (path, text) = (path.to_owned(), text.to_owned());
    Claim { path, side: Side::New, lines, category: None, text, withheld: None }
}

/// An absolute `path` depends on where the tool ran, so it is matched to `labels` by suffix.
fn to_repository_path(path: &str, labels: &[Label]) -> String {
    let path = path.replace('\\', "/");
    let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
    let labelled = labels.iter().map(|label| label.place.path.as_str());
    let ends = labelled.filter(|known| is_absolute && path.ends_with(&format!("/{known}")));
    ends.max_by_key(|known| known.len()).unwrap_or(path.trim_start_matches("./")).to_owned()
}
