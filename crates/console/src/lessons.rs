//! Lessons: list, edit, delete and export.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use firstpass_report::escape::escape_hidden;
use firstpass_review::lessons as limits;
use firstpass_store::{Error, Lesson, LessonSource, LessonState, LessonText, Page};

use super::{HandlerResult, PageContext, QueryParameters, Select, pull, render_page, ui};
use firstpass_server::{Server, lessons};

const PAGE_SIZE: u32 = 50;

#[derive(Template)]
#[template(path = "lessons.html")]
struct LessonListPage {
    context: PageContext,
    repos: Select,
    sources: Select,
    /// The repository whose file can be exported: the chosen one, or the only one.
    exportable: Option<String>,
    has_any: bool,
    is_off: bool,
    bot: String,
    lessons: Vec<Lesson>,
    next: Option<i64>,
}

#[derive(Template)]
#[template(path = "lesson.html")]
struct LessonEditorPage {
    context: PageContext,
    lesson: Lesson,
    /// The validation error of the submitted form.
    problem: Option<String>,
}

fn is_fix(lesson: &Lesson) -> bool {
    lesson.source == LessonSource::Fix
}

fn is_edited(lesson: &Lesson) -> bool {
    lesson.state == LessonState::Edited
}

fn describe_source(lesson: &Lesson) -> &'static str {
    match lesson.source {
        LessonSource::Fix => "Fixed by",
        LessonSource::ThumbsDown => "Thumbs-down from",
        LessonSource::Dispute => "Disputed by",
        LessonSource::Dismissal => "Dismissed by",
        LessonSource::FalseAlarm => "Marked as a false alarm by",
    }
}

fn build_list_path(lesson: &Lesson) -> String {
    ui::append_query("/lessons", [("repo", lesson.repo.as_str())])
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    mut query: QueryParameters,
) -> HandlerResult {
    let (repo, source, store) = (query.take_repo(&server)?, query.take("source")?, server.store());
    let page = Page { cursor: query.take("cursor")?, limit: PAGE_SIZE };
    let found = store.list_lessons(repo.as_deref(), source, page).await?;
    let (repos, config) = (store.list_repos_with_lessons().await?, server.config());
    let is_selected = |it: &&String| repo.as_ref().map_or(repos.len() == 1, |chosen| chosen == *it);
    render_page(&LessonListPage {
        context,
        exportable: repos.iter().find(is_selected).cloned(),
        has_any: !repos.is_empty(),
        is_off: !config.settings.review.learning,
        bot: config.settings.pull_request.name.trim_start_matches(['@', '/']).to_owned(),
        repos: Select::from_repos(repos, repo.as_deref()),
        sources: Select::from_names("Learned from", "source", LessonSource::ALL, source),
        lessons: found.items,
        next: found.next,
    })
}

pub async fn export_lessons(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> HandlerResult {
    let lessons::ExportedLessons { text, count, .. } =
        lessons::export_lessons(&server.store(), query.take_repo(&server)?.as_deref()).await?;
    if count == 0 {
        return Err(firstpass_store::Error::NotFound("lesson for this repository".into()).into());
    }
    let headers = [
        (header::CONTENT_TYPE, "application/toml; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"lessons.toml\""),
    ];
    Ok((headers, text).into_response())
}

pub async fn show_editor(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    render_page(&LessonEditorPage {
        context,
        lesson: server.store().get_lesson(id).await?,
        problem: None,
    })
}

#[derive(serde::Deserialize)]
pub struct LessonForm {
    path: String,
    title: String,
    reason: String,
    code: String,
}

pub async fn save_lesson(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
    Form(LessonForm { path, title, reason, code }): Form<LessonForm>,
) -> HandlerResult {
    let text = LessonText { path, title, reason, code };
    let lesson = server.store().get_lesson(id).await?;
    match lessons::edit_lesson(&server, context.require_operator()?, id, text.clone()).await {
        Ok(()) => {
            Ok(context.redirect_with_success(&build_list_path(&lesson), "The lesson is saved."))
        }
        Err(Error::Invalid(problem)) => {
            let config = server.config();
            let [path, title, reason, code] =
                [text.path, text.title, text.reason, text.code].map(|it| config.mask(&it));
            let lesson = Lesson { text: LessonText { path, title, reason, code }, ..lesson };
            let page = render_page(&LessonEditorPage { context, lesson, problem: Some(problem) })?;
            Ok((StatusCode::BAD_REQUEST, page).into_response())
        }
        Err(error) => Err(error.into()),
    }
}

pub async fn delete_lesson(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let lesson = server.store().get_lesson(id).await?;
    server.store().delete_lesson(context.require_operator()?, id).await?;
    Ok(context.redirect_with_success(
        &build_list_path(&lesson),
        "The lesson is deleted, and will not be learned again.",
    ))
}
