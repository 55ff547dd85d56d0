//! The file in which a repository keeps its lessons.

use serde::{Deserialize, Serialize};

use super::Lesson;

pub const LESSONS_FILE: &str = ".firstpass/lessons.toml";
pub(super) const MAX_LESSONS: usize = 2_000;

const HEADING: &str = "\
# Examples that firstpass shows its reviewer and verifier, read from the base of a change.
# `not_a_problem` is a finding that was wrong here, and `fixed` one that was right.
";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LessonsFile {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lesson: Vec<Lesson>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum LessonsFileError {
    /// `message` can contain text from the file.
    At {
        line: usize,
        message: String,
    },
    OverLimit,
    Unreadable,
}

/// Sorts by path and id, so that successive exports give minimal diffs.
pub fn serialize_lessons(mut lessons: Vec<Lesson>) -> String {
    lessons.sort_by(|one, other| (&one.path, &one.id).cmp(&(&other.path, &other.id)));
    let entries =
        toml::to_string(&LessonsFile { lesson: lessons }).expect("lessons hold only text");
    format!("{HEADING}\n{entries}")
}

pub fn parse_lessons_file(text: &str) -> Result<Vec<Lesson>, LessonsFileError> {
    let LessonsFile { lesson } = toml::from_str(text).map_err(|error| {
        let before = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(before).filter(|byte| *byte == b'\n').count();
        LessonsFileError::At { line, message: error.message().to_owned() }
    })?;
    if lesson.len() > MAX_LESSONS { Err(LessonsFileError::OverLimit) } else { Ok(lesson) }
}
