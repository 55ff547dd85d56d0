//! Loads and indexes the lessons available to one review.

use std::collections::{BTreeMap, BTreeSet};

use firstpass_change::Blob;
use firstpass_model::estimate_tokens;
use firstpass_report::escape::collapse_whitespace;
use firstpass_types::Side;

use super::{LoadedChange, ReviewScope};
use crate::lessons::file::{LESSONS_FILE, LessonsFileError, parse_lessons_file};
use crate::lessons::{Lesson, LessonMessages, extract_terms, render_example};
use crate::text::truncate_text;

const MAX_MESSAGE_BYTES: usize = 200;

#[derive(Default)]
pub struct LessonIndex {
    /// In the order of their ids.
    pub(crate) entries: Vec<IndexedLesson>,
    /// Report notes about problems with the lessons file.
    pub notes: Vec<String>,
}

pub(crate) struct IndexedLesson {
    pub lesson: Lesson,
    pub tokens: u32,
    pub code_terms: BTreeSet<String>,
    pub title_terms: BTreeSet<String>,
}

impl LessonIndex {
    pub fn load_lessons(loaded: &LoadedChange) -> Self {
        if !loaded.settings.review.learning {
            return Self::default();
        }
        let (messages, stored) = (LessonMessages(loaded.locale()), &loaded.background.taught);
        let normalize =
            |lesson: Lesson| lesson.into_normalized(|text| loaded.reader.mask_text(text));
        let describe = |error| describe_error(loaded, error);
        let mut notes = Vec::new();
        let file_lessons = read_lessons_file(loaded).unwrap_or_else(|error| {
            notes.push(messages.describe_unused(&describe(error)));
            Vec::new()
        });
        let proposed =
            loaded.get_file(LESSONS_FILE).filter(|_| loaded.scope == ReviewScope::Change);
        let proposed = proposed.and_then(|_| loaded.reader.read_text(Side::New, LESSONS_FILE));
        let broken = proposed.and_then(|text| parse_lessons_file(&text).err());
        notes.extend(broken.map(|error| messages.describe_broken_by_change(&describe(error))));

        let file_lessons =
            file_lessons.into_iter().map(normalize).filter(|it| !stored.overruled.contains(&it.id));
        let (secret, file_lessons): (Vec<_>, Vec<_>) =
            file_lessons.partition(Lesson::is_about_a_secret);
        notes.extend((!secret.is_empty()).then(|| messages.describe_secret_lessons(secret.len())));
        let server_lessons =
            stored.lessons.iter().cloned().map(normalize).filter(|it| !it.is_about_a_secret());
        // The file's copy takes precedence, since the team may have edited it.
        let all: BTreeMap<_, _> =
            server_lessons.chain(file_lessons).map(|it| (it.id.clone(), it)).collect();
        Self { entries: all.into_values().map(IndexedLesson::new).collect(), notes }
    }
}

impl IndexedLesson {
    fn new(lesson: Lesson) -> Self {
        Self {
            tokens: estimate_tokens(&render_example(&lesson)) + 1,
            code_terms: extract_terms(&lesson.code).collect(),
            title_terms: extract_terms(&lesson.title).collect(),
            lesson,
        }
    }
}

fn read_lessons_file(loaded: &LoadedChange) -> Result<Vec<Lesson>, LessonsFileError> {
    match loaded.base_snapshot.read_path(LESSONS_FILE) {
        Ok(Blob::Text(text)) => parse_lessons_file(&text),
        Ok(Blob::Missing) => Ok(Vec::new()),
        Ok(Blob::TooLarge) => Err(LessonsFileError::OverLimit),
        Ok(Blob::Binary) | Err(_) => Err(LessonsFileError::Unreadable),
    }
}

fn describe_error(loaded: &LoadedChange, error: LessonsFileError) -> String {
    let messages = LessonMessages(loaded.locale());
    match error {
        LessonsFileError::At { line, message } => {
            let message = truncate_text(
                &collapse_whitespace(&loaded.reader.mask_text(&message)),
                MAX_MESSAGE_BYTES,
            );
            format!("`{LESSONS_FILE}:{line}`: {message}")
        }
        LessonsFileError::OverLimit => messages.describe_over_limit(),
        LessonsFileError::Unreadable => messages.describe_unreadable(),
    }
}
