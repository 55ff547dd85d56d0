//! Loads, edits and exports a repository's stored lessons.

pub mod learn;

use firstpass_review::lessons::{
    Lesson, LessonKind, MAX_CODE_CHARS, MAX_PATH_CHARS, MAX_REASON_CHARS, MAX_TITLE_CHARS,
    StoredLessons, serialize_lessons,
};
use firstpass_store::{
    Error, LessonSource, LessonState, LessonText, Operator, PullRequestKey, Result, Store,
};
use firstpass_types::Category;

use crate::Server;

/// Excludes lessons from `pull` itself: its review state covers them, and its prompts stay stable.
pub async fn load_lessons(store: &Store, pull: &PullRequestKey) -> Result<StoredLessons> {
    let mut learned_lessons = StoredLessons::default();
    for row in store.list_repository_lessons(&pull.repo).await? {
        if row.state != LessonState::Learned {
            learned_lessons.overruled.insert(row.fingerprint.clone());
        }
        if row.state != LessonState::Deleted && row.number != pull.number {
            learned_lessons.lessons.push(from_row(row));
        }
    }
    Ok(learned_lessons)
}

pub struct ExportedLessons {
    /// The text of the repository's lessons file, and how many lessons it holds.
    pub text: String,
    pub count: usize,
    /// The ids that an operator has edited or deleted.
    pub overruled: Vec<String>,
}

pub async fn export_lessons(store: &Store, repo: Option<&str>) -> Result<ExportedLessons> {
    let unnamed = || Error::Invalid("lessons belong to one repository; name it as `repo`".into());
    let repo = repo.ok_or_else(unnamed)?;
    let mut rows = store.list_repository_lessons(repo).await?;
    if rows.is_empty() {
        return Err(Error::NotFound(format!("lesson for {repo}")));
    }
    let overruled = rows.iter().filter(|row| row.state != LessonState::Learned);
    let overruled = overruled.map(|row| row.fingerprint.clone()).collect();
    rows.retain(|row| row.state != LessonState::Deleted);
    let count = rows.len();
    Ok(ExportedLessons {
        text: serialize_lessons(rows.into_iter().map(from_row).collect()),
        count,
        overruled,
    })
}

pub async fn edit_lesson(
    server: &Server,
    operator: &Operator,
    id: i64,
    text: LessonText,
) -> Result<()> {
    let (store, config) = (server.store(), server.config());
    for (name, text, limit) in [
        ("path", &text.path, MAX_PATH_CHARS),
        ("claim", &text.title, MAX_TITLE_CHARS),
        ("reason", &text.reason, MAX_REASON_CHARS),
        ("code", &text.code, MAX_CODE_CHARS),
    ] {
        // A browser sends each line break as two characters.
        if text.chars().filter(|c| *c != '\r').count() > limit {
            return Err(Error::Invalid(format!(
                "a lesson's {name} has at most {limit} characters"
            )));
        }
    }
    let row = firstpass_store::Lesson { text, ..store.get_lesson(id).await? };
    let lesson = from_row(row).into_normalized(|text| config.mask(text));
    if lesson.title.is_empty() {
        return Err(Error::Invalid(
            "a lesson needs a claim; to remove the lesson, delete it".into(),
        ));
    }
    if lesson.is_about_a_secret() {
        return Err(Error::Invalid("a lesson cannot be about a secret or a credential".into()));
    }
    store.edit_lesson(operator, id, &into_lesson_text(lesson)).await
}

pub fn to_lesson_kind(source: LessonSource) -> LessonKind {
    if source == LessonSource::Fix { LessonKind::Fixed } else { LessonKind::NotAProblem }
}

fn from_row(row: firstpass_store::Lesson) -> Lesson {
    let LessonText { path, title, reason, code } = row.text;
    let category = serde_json::from_value(row.category.into()).unwrap_or(Category::Logic);
    Lesson {
        id: row.fingerprint,
        kind: to_lesson_kind(row.source),
        path,
        category,
        title,
        reason,
        code,
    }
}

fn into_lesson_text(Lesson { path, title, reason, code, .. }: Lesson) -> LessonText {
    LessonText { path, title, reason, code }
}
