//! The case format: a change, and the defects that it is known to have.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use firstpass_settings::Globs;

use crate::error::{Error, read_text};
use crate::location::is_valid_location;
use crate::schema_v1::{CaseLine, Label};

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub source: Option<String>,
    pub language: Option<String>,
    pub title: Option<String>,
    pub origin: CaseOrigin,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug)]
pub enum CaseOrigin {
    Commits { repo: String, base: String, head: String },
    Directories { base: PathBuf, head: PathBuf },
}

pub fn read_cases(path: &Path) -> Result<Vec<Case>, Error> {
    let (text, directory) = (read_text(path)?, path.parent().unwrap_or(Path::new("")));
    let (mut cases, mut ids) = (Vec::new(), HashSet::new());
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let at = |problem: String| {
            Error::new(format!("{}:{}: {problem}", path.display(), index + 1))
                .with_hint("each line holds one case as a JSON object; see docs/eval.md")
        };
        let case = parse_case(line, directory).map_err(at)?;
        if !ids.insert(case.id.clone()) {
            return Err(at(format!("the id `{}` is used twice", case.id)));
        }
        cases.push(case);
    }
    if cases.is_empty() {
        return Err(Error::new(format!("{} contains no case", path.display())));
    }
    Ok(cases)
}

/// Filters `cases` by `ids` and `sources`; an empty list selects all. A filter that matches no case
/// is an error.
pub fn select_cases(
    mut cases: Vec<Case>,
    ids: &[String],
    sources: &[String],
) -> Result<Vec<Case>, Error> {
    let none = |what: String| Error::new(format!("no case has {what}"));
    let is_from = |case: &Case, source: &String| case.source.as_ref() == Some(source);
    if let Some(source) = sources.iter().find(|it| !cases.iter().any(|case| is_from(case, it))) {
        return Err(none(format!("the source `{source}`")));
    }
    for id in ids.iter().filter(|id| !id.starts_with('!')) {
        let pattern = Globs::new(&[id]).map_err(Error::new)?;
        if !cases.iter().any(|case| pattern.matches(&case.id)) {
            return Err(none(format!("an id like `{id}`")));
        }
    }
    let patterns = Globs::new(ids).map_err(Error::new)?;
    cases.retain(|case| {
        (ids.is_empty() || patterns.matches(&case.id))
            && (sources.is_empty() || sources.iter().any(|source| is_from(case, source)))
    });
    if cases.is_empty() { Err(none("such an id and source".to_owned())) } else { Ok(cases) }
}

fn parse_case(text: &str, directory: &Path) -> Result<Case, String> {
    let line: CaseLine = serde_json::from_str(text)
        .map_err(|error| error.to_string().replace(" at line 1 column", " at column"))?;
    if !is_safe_name(&line.id) {
        return Err("an `id` has only letters, digits and `-_.+`".to_owned());
    }
    let origin = match (line.repo, line.base, line.head, line.base_dir, line.head_dir) {
        (Some(repo), Some(base), Some(head), None, None) => {
            if !repo.contains('/') || !repo.split('/').all(is_safe_name) {
                return Err("`repo` must look like `owner/name`".to_owned());
            }
            if !is_commit_id(&base) || !is_commit_id(&head) {
                return Err("`base` and `head` must be full commit ids".to_owned());
            }
            CaseOrigin::Commits { repo, base: base.to_lowercase(), head: head.to_lowercase() }
        }
        (_, None, None, Some(base), Some(head)) => {
            CaseOrigin::Directories { base: directory.join(base), head: directory.join(head) }
        }
        _ => {
            return Err(
                "give either `repo`, `base` and `head`, or `base_dir` and `head_dir`".into()
            );
        }
    };
    let locations = line.expected.iter().flat_map(|label| label.needs.iter().chain([&label.place]));
    if let Some(location) = locations.into_iter().find(|location| !is_valid_location(location)) {
        return Err(format!(
            "{location} is not a valid line range: lines are 1-based, and the \
         start must not exceed the end"
        ));
    }
    let CaseLine { id, source, language, title, expected: labels, .. } = line;
    Ok(Case { id, source, language, title, origin, labels })
}

/// Whether `text` is safe as one segment of a path or URL.
fn is_safe_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text.chars().all(|it| it.is_alphanumeric() || "-_.+".contains(it))
}

fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
