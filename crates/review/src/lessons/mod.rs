//! Lessons: a repository's earlier findings that were false positives or were fixed.

pub(crate) mod credentials;
pub(crate) mod file;
mod messages;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use firstpass_checks::CHECK_NAMES;
use firstpass_report::Finding;
use firstpass_report::escape::collapse_whitespace;
use firstpass_types::Category;
use serde::{Deserialize, Serialize};

pub use self::file::{LESSONS_FILE, LessonsFileError, parse_lessons_file, serialize_lessons};
pub(crate) use self::messages::LessonMessages;
use crate::text::{compute_fingerprint, quote_code, quote_text, remove_whitespace, split_words};

/// The most characters in each of a lesson's texts.
pub const MAX_PATH_CHARS: usize = 250;
pub const MAX_TITLE_CHARS: usize = 150;
pub const MAX_REASON_CHARS: usize = 500;
pub const MAX_CODE_CHARS: usize = 500;

/// Its serialised form is an entry of the lessons file, and so published: add, never rename.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    /// A fingerprint of the original path, category and code. Editing the lesson does not change
    /// it.
    #[serde(default)]
    pub id: String,
    #[serde(default)]
    pub kind: LessonKind,
    /// A file, a directory, or empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    pub category: Category,
    /// What was claimed.
    pub title: String,
    /// Why the claim was wrong, or right.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub code: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LessonKind {
    #[default]
    NotAProblem,
    Fixed,
}

/// The lessons that a server stores for one repository.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredLessons {
    pub lessons: Vec<Lesson>,
    /// The ids that an operator has edited or deleted. The file's copies of them are not used.
    pub overruled: BTreeSet<String>,
}

impl Lesson {
    /// `None` if `finding` concerns a secret or comes from a deterministic check.
    pub fn from_finding(
        finding: &Finding,
        kind: LessonKind,
        reason: &str,
        mask: impl Fn(&str) -> String,
    ) -> Option<Self> {
        let check = finding.source.strip_prefix("check:");
        if check.is_some_and(|name| CHECK_NAMES.contains(&name))
            || credentials::is_secret_finding(finding)
        {
            return None;
        }
        let lesson = Self {
            id: String::new(),
            kind,
            path: finding.path.clone(),
            category: finding.category,
            title: finding.title.clone(),
            reason: if kind == LessonKind::Fixed { finding.explanation.as_str() } else { reason }
                .into(),
            code: finding.list_flagged_lines().join("\n"),
        };
        Some(lesson.into_normalized(mask)).filter(|lesson| !lesson.is_about_a_secret())
    }

    /// Masks and truncates each field, and generates `id` if it is empty.
    pub fn into_normalized(self, mask: impl Fn(&str) -> String) -> Self {
        // Mask before truncating, since a truncated secret would not be detected.
        let line =
            |text: &str, max_chars| truncate_chars(&collapse_whitespace(&mask(text)), max_chars);
        let (path, title) = (line(&self.path, MAX_PATH_CHARS), line(&self.title, MAX_TITLE_CHARS));
        let code = truncate_chars(&sanitize_lines(&mask(&self.code)), MAX_CODE_CHARS);
        let id = match line(&self.id, MAX_TITLE_CHARS) {
            given if !given.is_empty() => given,
            _ => {
                let about = remove_whitespace(if code.is_empty() { &title } else { &code });
                compute_fingerprint(&[&path, self.category.name(), &about])
            }
        };
        Self { id, path, title, reason: line(&self.reason, MAX_REASON_CHARS), code, ..self }
    }

    pub fn is_about_a_secret(&self) -> bool {
        let words = format!("{} {}", self.title, self.reason);
        credentials::mentions_secret(self.category, &words)
            || self.code.lines().any(credentials::has_secret_in_code)
    }
}

fn truncate_chars(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(max_chars - 1).chain(['…']).collect()
}

/// Removes blank lines, and replaces control characters and Unicode line separators with spaces.
fn sanitize_lines(code: &str) -> String {
    let is_control_character =
        |c: char| c != '\t' && (c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'));
    let lines =
        code.lines().map(|line| line.replace(is_control_character, " ").trim_end().to_owned());
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

const STOP_WORDS: &str = "and are const def else false for from func function int into let mut \
    new nil none not null private pub public return self static str string that the this true var \
    void when with";

pub(crate) fn extract_terms(text: &str) -> impl Iterator<Item = String> {
    let is_significant =
        |word: &String| word.len() > 2 && !STOP_WORDS.split(' ').any(|common| common == word);
    split_words(text).map(str::to_lowercase).filter(is_significant)
}

pub(crate) fn render_example(lesson: &Lesson) -> String {
    let kind = match lesson.kind {
        LessonKind::NotAProblem => "Not a problem",
        LessonKind::Fixed => "Real defect",
    };
    let claim = match lesson.path.as_str() {
        "" => quote_text(&lesson.title),
        path => quote_text(&format!("{path}: {}", lesson.title)),
    };
    let mut text = format!("* {kind} ({}):\n{claim}", lesson.category.name());
    for (label, part) in [("Code", &lesson.code), ("Why", &lesson.reason)] {
        if !part.is_empty() {
            text += &format!("{label}:\n{}", quote_code(part));
        }
    }
    text
}
