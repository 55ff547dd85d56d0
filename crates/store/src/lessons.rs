//! Each repository's lessons, and operators' changes to them.

use crate::audit::NewAuditEvent;
use crate::db::{LockArea, Tx};
use crate::names::named;
use crate::row::{Flattened, map_columns};
use crate::sql::{sql, validate_indexed_text};
use crate::{Error, Millis, Operator, Page, Paged, PullRequestKey, Result, Store};

/// Limits per repository. Lessons from fixes are frequent and must not evict those from human
/// feedback.
const MAX_FIX_LESSONS: u32 = 100;
const MAX_OTHER_LESSONS: u32 = 400;

named! {
    /// In ascending order of precedence.
    LessonSource {
        Fix = "fix",
        ThumbsDown = "thumbs_down",
        Dispute = "dispute",
        Dismissal = "dismissal",
        FalseAlarm = "false_alarm",
    }
}

named! {
    LessonState {
        Learned = "learned",
        Edited = "edited",
        Deleted = "deleted",
    }
}

/// What an operator can edit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LessonText {
    pub path: String,
    pub title: String,
    pub reason: String,
    pub code: String,
}

map_columns! {
    LessonText { path: "path", title: "title", reason: "reason", code: "code" }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewLesson {
    pub pull: PullRequestKey,
    /// A repository has one lesson for each.
    pub fingerprint: String,
    pub source: LessonSource,
    pub teacher: String,
    pub category: String,
    pub text: LessonText,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lesson {
    pub id: i64,
    pub at: Millis,
    pub repo: String,
    /// The pull request that it came from.
    pub number: u64,
    pub fingerprint: String,
    pub state: LessonState,
    pub source: LessonSource,
    pub teacher: String,
    pub category: String,
    pub text: LessonText,
}

map_columns! {
    Lesson {
        id: "id", at: "at", repo: "repo", number: "number", fingerprint: "fingerprint",
        state: "state", source: "source", teacher: "teacher", category: "category", text: Flattened,
    }
}

impl Lesson {
    /// Only a `source` of higher precedence replaces a lesson, and never one that an operator
    /// edited or deleted.
    pub fn is_replaceable_by(&self, source: LessonSource) -> bool {
        self.state == LessonState::Learned && self.source < source
    }
}

pub(crate) async fn upsert_lesson(tx: &mut Tx, actor: &str, new: &NewLesson) -> Result<()> {
    let NewLesson { pull, fingerprint, source, teacher, category, text } = new;
    let known = sql("SELECT * FROM lessons WHERE repo = $1 AND fingerprint = $2");
    if let Some(known) = known.bind(&pull.repo).bind(fingerprint).fetch_row::<Lesson>(tx).await? {
        if !known.is_replaceable_by(*source) {
            return Ok(());
        }
        sql("DELETE FROM lessons WHERE id = $1").bind(known.id).execute(tx).await?;
    }
    sql("INSERT INTO lessons (at, repo, number, fingerprint, state, source, teacher, category,
             path, title, reason, code)
         VALUES ($1, $2, $3, $4, 'learned', $5, $6, $7, $8, $9, $10, $11)")
    .bind(tx.now)
    .bind(validate_indexed_text(&pull.repo)?)
    .bind(pull.number)
    .bind(validate_indexed_text(fingerprint)?)
    .bind(*source)
    .bind(teacher)
    .bind(category)
    .bind(&text.path)
    .bind(&text.title)
    .bind(&text.reason)
    .bind(&text.code)
    .execute(tx)
    .await?;
    evict_oldest_lessons(tx, &pull.repo, *source).await?;
    append_audit_event(tx, actor, "learn", pull, &format!("{source} by {teacher}: {}", text.title))
        .await
}

/// Edited lessons count towards the limit but are never evicted.
async fn evict_oldest_lessons(tx: &mut Tx, repo: &str, source: LessonSource) -> Result<()> {
    let (group, max_count) = match source {
        LessonSource::Fix => ("repo = $1 AND source = 'fix'", MAX_FIX_LESSONS),
        _ => ("repo = $1 AND source <> 'fix'", MAX_OTHER_LESSONS),
    };
    let delete = sql(format!(
        "DELETE FROM lessons WHERE {group} AND state = 'learned' AND id NOT IN (
             SELECT id FROM lessons WHERE {group} AND state <> 'deleted'
             ORDER BY state = 'edited' DESC, id DESC LIMIT $2)"
    ));
    delete.bind(repo).bind(max_count).execute(tx).await.map(drop)
}

async fn append_audit_event(
    tx: &mut Tx,
    actor: &str,
    action: &str,
    pull: &PullRequestKey,
    note: &str,
) -> Result<()> {
    NewAuditEvent { actor, action, pull: Some(pull), note: Some(note), ..NewAuditEvent::default() }
        .append_event(tx)
        .await
}

fn build_not_found_error(id: i64) -> Error {
    Error::NotFound(format!("lesson {id}"))
}

impl Store {
    pub async fn list_lessons(
        &self,
        repo: Option<&str>,
        source: Option<LessonSource>,
        page: Page,
    ) -> Result<Paged<Lesson>> {
        let select = sql("SELECT * FROM lessons WHERE state <> 'deleted'");
        self.fetch_page(select.and("repo =", repo).and("source =", source), page).await
    }

    /// Includes the tombstones of deleted lessons.
    pub async fn list_repository_lessons(&self, repo: &str) -> Result<Vec<Lesson>> {
        let select = sql("SELECT * FROM lessons WHERE repo = $1 ORDER BY id").bind(repo);
        select.fetch_rows(&mut *self.db.acquire_reader().await?).await
    }

    pub async fn list_repos_with_lessons(&self) -> Result<Vec<String>> {
        struct RepositoryRow {
            repo: String,
        }

        map_columns! {
            RepositoryRow { repo: "repo" }
        }
        let select = sql("SELECT DISTINCT repo FROM lessons WHERE state <> 'deleted'");
        let rows: Vec<RepositoryRow> =
            select.fetch_rows(&mut *self.db.acquire_reader().await?).await?;
        let mut repos: Vec<String> = rows.into_iter().map(|row| row.repo).collect();
        repos.sort();
        Ok(repos)
    }

    pub async fn get_lesson(&self, id: i64) -> Result<Lesson> {
        let select = sql("SELECT * FROM lessons WHERE id = $1 AND state <> 'deleted'").bind(id);
        select
            .fetch_row(&mut *self.db.acquire_reader().await?)
            .await?
            .ok_or_else(|| build_not_found_error(id))
    }

    pub async fn edit_lesson(&self, operator: &Operator, id: i64, text: &LessonText) -> Result<()> {
        self.update_lesson(operator, id, Some(text)).await
    }

    pub async fn delete_lesson(&self, operator: &Operator, id: i64) -> Result<()> {
        self.update_lesson(operator, id, None).await
    }

    async fn update_lesson(
        &self,
        operator: &Operator,
        id: i64,
        new: Option<&LessonText>,
    ) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        operator.check_may_write(&mut tx).await?;
        let select = sql("SELECT * FROM lessons WHERE id = $1 AND state <> 'deleted'").bind(id);
        let old: Lesson =
            select.fetch_row(&mut tx).await?.ok_or_else(|| build_not_found_error(id))?;
        let empty_text = LessonText::default();
        let (state, action, text) = match new {
            Some(text) => (LessonState::Edited, "edit_lesson", text),
            None => (LessonState::Deleted, "delete_lesson", &empty_text),
        };
        sql("UPDATE lessons SET state = $1, path = $2, title = $3, reason = $4, code = $5
             WHERE id = $6")
        .bind(state)
        .bind(&text.path)
        .bind(&text.title)
        .bind(&text.reason)
        .bind(&text.code)
        .bind(id)
        .execute(&mut tx)
        .await?;
        let LessonText { path, title, reason, .. } = new.unwrap_or(&old.text);
        let note = format!("lesson {id}: {title} ({path}) {reason}");
        let pull = PullRequestKey::new(&old.repo, old.number);
        append_audit_event(&mut tx, operator.name(), action, &pull, note.trim_end()).await?;
        tx.commit().await
    }
}
