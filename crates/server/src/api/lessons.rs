//! Handlers that list and export lessons.

use axum::Json;
use axum::extract::State;
use firstpass_api::v1::{LessonExport, LessonPage};
use firstpass_review::lessons::LESSONS_FILE;

use super::{ApiError, IntoApi, QueryParameters};
use crate::{Server, lessons};

type JsonResponse<T> = Result<Json<T>, ApiError>;

pub async fn list_lessons(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> JsonResponse<LessonPage> {
    let (repo, source) = (query.take_repo(&server)?, query.take("source")?);
    let found = server.store().list_lessons(repo.as_deref(), source, query.into_page()?).await?;
    Ok(Json(LessonPage { lessons: found.items.into_api(), next: found.next }))
}

pub async fn export_lessons(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> JsonResponse<LessonExport> {
    let repo = query.take_repo(&server)?;
    query.reject_unknown()?;
    let lessons::ExportedLessons { text, count, overruled } =
        lessons::export_lessons(&server.store(), repo.as_deref()).await?;
    Ok(Json(LessonExport { path: LESSONS_FILE.to_owned(), count, text, overruled }))
}
