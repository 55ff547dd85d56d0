//! The form that starts a preview or a test of the rules, on a pull request or a pasted diff.

use askama::Template;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use firstpass_forge::PullAddress;
use firstpass_review::run_blocking;
use firstpass_store::{
    ConsoleTaskKind, ConsoleTaskRecord, ConsoleTaskState, Error::NotFound, PullRequestKey,
};
use serde::Deserialize;

use super::setup::{self, to_form_error};
use super::{ApiError, HandlerResult, PageContext, ui};
use firstpass_server::console_tasks::{ConsoleTask, TaskInput};
use firstpass_server::hosts::to_board_pull;
use firstpass_server::{Config, Error, Server};
use firstpass_settings::repos::has_wildcard;

const MAX_DIFF_BYTES: usize = 4 << 20;

/// The task that a form starts, and the form's texts.
pub struct TaskFormSpec {
    pub kind: ConsoleTaskKind,
    pub task: fn(TaskInput) -> ConsoleTask,
    /// Renders the page around the form.
    pub page: fn(PageContext, TaskForm) -> HandlerResult,
    /// The path of the form's page. Each task's page is at `{path}/{id}`.
    pub path: &'static str,
    /// The task's name, also used as the submit button's label.
    pub noun: &'static str,
    pub empty_heading: &'static str,
    pub pull_help: &'static str,
    pub diff_help: &'static str,
}

#[derive(Template)]
#[template(path = "trial_form.html")]
pub struct TaskForm {
    context: PageContext,
    purpose: &'static TaskFormSpec,
    /// Autocomplete suggestions. `None` if the allowlist is empty.
    repositories: Option<Vec<String>>,
    earlier: Vec<ConsoleTaskRecord>,
    typed: TaskFormFields,
    problem: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaskFormFields {
    pull: String,
    repo: String,
    diff: String,
}

impl TaskFormSpec {
    pub async fn show_page(&'static self, server: &Server, context: PageContext) -> HandlerResult {
        self.render_form(server, context, TaskFormFields::default(), None).await
    }

    /// Starts the task and redirects to its page, or redisplays the form with the error.
    pub async fn start_task(
        &'static self,
        server: &Server,
        context: PageContext,
        fields: TaskFormFields,
    ) -> HandlerResult {
        let config = server.config();
        let (input, fields) = run_blocking(move || (fields.to_task_input(&config), fields)).await;
        let started = match input {
            Ok(input) => {
                server.start_console_task(context.require_operator()?, (self.task)(input)).await
            }
            Err(error) => Err(error),
        };
        let problem = match started {
            Ok(id) => return Ok(context.redirect(&format!("{}/{id}", self.path))),
            Err(error) => to_form_error(server, error)?,
        };
        let config = server.config();
        let typed = run_blocking(move || fields.mask_secrets(&config)).await;
        let page = self.render_form(server, context, typed, Some(problem)).await?;
        Ok((StatusCode::BAD_REQUEST, page).into_response())
    }

    pub async fn load_task(&self, server: &Server, id: i64) -> Result<ConsoleTaskRecord, ApiError> {
        let trial = server.store().get_console_task(id).await?.filter(|it| it.kind == self.kind);
        Ok(trial.ok_or_else(|| NotFound(format!("{} {id}; the last 50 are kept", self.noun)))?)
    }

    async fn render_form(
        &'static self,
        server: &Server,
        context: PageContext,
        typed: TaskFormFields,
        problem: Option<String>,
    ) -> HandlerResult {
        let allowed = Some(server.list_repositories().await?).filter(|all| !all.is_empty());
        let repositories: Option<Vec<String>> = allowed
            .map(|all| all.into_iter().map(|it| it.name).filter(|it| !has_wildcard(it)).collect());
        let earlier = server.store().list_console_tasks(self.kind).await?;
        let form = TaskForm {
            context: context.clone(),
            purpose: self,
            repositories,
            earlier,
            typed,
            problem,
        };
        (self.page)(context, form)
    }
}

impl TaskFormFields {
    fn to_task_input(&self, config: &Config) -> Result<TaskInput, Error> {
        let refused = |problem: &str| Err(Error::Refused(problem.to_owned()));
        if !self.pull.trim().is_empty() {
            return parse_pull_reference(config, self.pull.trim()).map(TaskInput::Pull);
        }
        if self.diff.len() > MAX_DIFF_BYTES {
            return refused("the diff is over the limit of 4 MiB; use `firstpass review --diff`");
        }
        // A browser sends every line break as CRLF, and may have lost the last.
        let diff = self.diff.replace("\r\n", "\n").trim_end_matches('\n').to_owned() + "\n";
        let source = firstpass_change::open_diff(diff.as_bytes());
        let source = Box::new(source.map_err(firstpass_review::Error::from)?);
        if source.change.files.is_empty() {
            return refused("name a pull request, or paste what `git diff` prints");
        }
        Ok(TaskInput::Diff { repo: config.normalize_repo_name(&self.repo)?, source })
    }

    /// Masks secrets, so that the input can be redisplayed after an error.
    fn mask_secrets(self, config: &Config) -> Self {
        let kept = |text: String| match text.len() {
            ..=MAX_DIFF_BYTES => config.mask(&text),
            _ => String::new(),
        };
        Self { pull: kept(self.pull), repo: kept(self.repo), diff: kept(self.diff) }
    }
}

/// Parses a pull request URL or `OWNER/REPO#N`. Only configured forges are ever contacted, whatever
/// host `text` names.
fn parse_pull_reference(config: &Config, text: &str) -> Result<PullRequestKey, Error> {
    if let Some(address) = PullAddress::parse(text)?.filter(|address| address.site.is_some()) {
        let locate = |host| Some(to_board_pull(host, &host.resolve_pull_id(&address)?));
        let unknown_forge = || Error::Refused("this address is on no configured forge".to_owned());
        return config.forges().iter().find_map(locate).ok_or_else(unknown_forge);
    }
    let named = text.rsplit_once('#').and_then(|(repo, number)| Some((repo, number.parse().ok()?)));
    match named {
        Some((repo, number @ 1..)) => {
            Ok(PullRequestKey::new(config.normalize_repo_name(repo)?, number))
        }
        _ => Err(Error::Refused("write a pull request's address, or `OWNER/REPO#N`".to_owned())),
    }
}
