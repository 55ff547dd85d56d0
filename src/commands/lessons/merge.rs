//! Merges a server's lessons into a lessons file that people edit too.

use std::collections::BTreeSet;

use firstpass_api::v1::LessonExport;
use firstpass_review::lessons::{Lesson, LessonsFileError, parse_lessons_file};
use firstpass_settings::Problem;
use toml_edit::{ArrayOfTables, DocumentMut, RawString, Table};

const ENTRY_KEY: &str = "lesson";

/// Appends the lessons that `text` lacks, and updates or removes those that an operator has edited
/// or deleted. Every other entry and every comment outside a removed entry stays as it is.
pub fn merge_lessons(name: &str, text: &str, export: &LessonExport) -> Result<String, Problem> {
    let existing = parse_lessons(name, text)?;
    let exported = parse_document("the server's export", &export.text)?;
    if text.trim().is_empty() {
        return Ok(export.text.clone());
    }
    let exported = Vec::from_iter(exported[ENTRY_KEY].as_array_of_tables().into_iter().flatten());
    let mut document = parse_document(name, text)?;
    let entries = document[ENTRY_KEY].as_array_of_tables_mut().expect("parse_document adds it");
    let orphaned_comments =
        apply_overrides(entries, &exported, &export.overruled.iter().cloned().collect());
    let trailing = orphaned_comments + document.trailing().as_str().unwrap_or_default();
    document.set_trailing(trailing);

    let mut merged = document.to_string();
    // An entry without an id has the one that the server would give it.
    let known_ids: BTreeSet<String> =
        existing.into_iter().map(|it| it.into_normalized(str::to_owned).id).collect();
    for entry in exported.into_iter().filter(|entry| !known_ids.contains(get_id(entry))) {
        let separator = if merged.ends_with('\n') { "\n" } else { "\n\n" };
        merged += &format!("{separator}[[{ENTRY_KEY}]]\n{entry}");
    }
    parse_lessons(name, &merged)?;
    Ok(merged)
}

/// Returns the comments above removed entries that no later entry could take.
fn apply_overrides(
    entries: &mut ArrayOfTables,
    exported: &[&Table],
    overridden_ids: &BTreeSet<String>,
) -> String {
    let find_exported = |entry: &Table| exported.iter().find(|it| get_id(it) == get_id(entry));
    let is_deleted =
        |entry: &Table| overridden_ids.contains(get_id(entry)) && find_exported(entry).is_none();
    let mut orphaned_comments = String::new();
    for entry in entries.iter_mut() {
        let prefix = entry.decor().prefix().and_then(RawString::as_str).unwrap_or_default();
        if is_deleted(entry) {
            orphaned_comments.extend(prefix.contains('#').then_some(prefix));
            continue;
        }
        let prefix = std::mem::take(&mut orphaned_comments) + prefix;
        entry.decor_mut().set_prefix(prefix);
        if let Some(edited) =
            find_exported(entry).filter(|_| overridden_ids.contains(get_id(entry)))
        {
            update_entry(entry, edited);
        }
    }
    entries.retain(|entry| !is_deleted(entry));
    orphaned_comments
}

fn update_entry(entry: &mut Table, edited: &Table) {
    entry.retain(|key, _| edited.contains_key(key));
    for (key, item) in edited {
        match (entry.get_mut(key).and_then(|it| it.as_value_mut()), item.as_value()) {
            (Some(old), Some(new)) if old.as_str() == new.as_str() => {}
            (Some(old), Some(new)) => {
                let comments = old.decor().clone();
                old.clone_from(new);
                *old.decor_mut() = comments;
            }
            _ => entry[key] = item.clone(),
        }
    }
}

fn get_id(entry: &Table) -> &str {
    entry.get("id").and_then(|id| id.as_str()).unwrap_or_default()
}

/// The document always has the array of tables `lesson`, which prints as nothing while it is empty.
fn parse_document(name: &str, text: &str) -> Result<DocumentMut, Problem> {
    let mut document: DocumentMut =
        text.parse().map_err(|_| create_merge_error(format!("{name} is not valid TOML")))?;
    if !document.entry(ENTRY_KEY).or_insert(ArrayOfTables::new().into()).is_array_of_tables() {
        return Err(create_merge_error(format!(
            "{name} must hold each lesson as a [[{ENTRY_KEY}]] table"
        )));
    }
    Ok(document)
}

fn parse_lessons(name: &str, text: &str) -> Result<Vec<Lesson>, Problem> {
    parse_lessons_file(text).map_err(|fault| match fault {
        LessonsFileError::At { line, message } => {
            create_merge_error(format!("{name}:{line}: {message}"))
        }
        LessonsFileError::OverLimit | LessonsFileError::Unreadable => {
            create_merge_error(format!("{name} would be over the limit of 2,000 lessons"))
        }
    })
}

fn create_merge_error(message: String) -> Problem {
    Problem::new(message)
        .with_hint("nothing was written; correct the file, or give --output another one")
}
