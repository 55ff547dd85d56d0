//! The allowlist: add, pause, resume and remove.

use askama::Template;
use axum::Form;
use axum::extract::State;
use serde::Deserialize;

use crate::{HandlerResult, PageContext, render_page, ui};
use firstpass_api::v1::{Repository, RepositorySource};
use firstpass_server::{Error, Server};

const PAGE_PATH: &str = "/setup/repositories";

#[derive(Template)]
#[template(path = "setup/repositories.html")]
struct RepositoryListPage {
    context: PageContext,
    repositories: Vec<Repository>,
    example: String,
}

#[derive(Deserialize)]
pub struct RepositoryActionForm {
    name: String,
    #[serde(default)]
    deed: RepositoryAction,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RepositoryAction {
    #[default]
    Add,
    Pause,
    Resume,
    Remove,
}

pub async fn show_page(State(server): State<Server>, context: PageContext) -> HandlerResult {
    let example = match server.config().forges() {
        [first, _, ..] => format!("{}/owner/repo", first.name()),
        _ => "owner/repo".to_owned(),
    };
    render_page(&RepositoryListPage {
        context,
        repositories: server.list_repositories().await?,
        example,
    })
}

pub async fn change_repository(
    State(server): State<Server>,
    context: PageContext,
    Form(form): Form<RepositoryActionForm>,
) -> HandlerResult {
    Ok(match apply_repository_action(&server, context.require_operator()?, &form).await {
        Ok(notice) => context.redirect_with_success(PAGE_PATH, notice),
        Err(Error::Refused(reason)) => {
            context.redirect_with_failure(PAGE_PATH, format!("nothing was changed: {reason}"))
        }
        Err(error) => return Err(error.into()),
    })
}

async fn apply_repository_action(
    server: &Server,
    operator: &firstpass_store::Operator,
    change: &RepositoryActionForm,
) -> Result<String, Error> {
    let name = server.config().normalize_repo_name(&change.name)?;
    Ok(match change.deed {
        RepositoryAction::Add => {
            server.add_repository(operator, &name).await?;
            format!("added {name}. Pull requests that are open now are reviewed when they change")
        }
        RepositoryAction::Pause => {
            server.pause_repository(operator, &name).await?;
            format!("paused {name}. Its cards wait until it is resumed")
        }
        RepositoryAction::Resume => {
            server.resume_repository(operator, &name).await?;
            format!("resumed {name}")
        }
        RepositoryAction::Remove => {
            server.remove_repository(operator, &name).await?;
            format!("removed {name}. Its history stays")
        }
    })
}
