//! Pages for setting up and troubleshooting a server.

pub mod checklist;
pub mod deliveries;
pub mod previews;
pub mod repositories;
pub mod samples;
pub mod settings;

use firstpass_store::{self as store, ConsoleTaskRecord, ConsoleTaskState, Store};

use super::{ApiError, PageContext};
use firstpass_server::console_tasks::{ConsoleTask, TaskResult};
use firstpass_server::{Error, Server};

const TABS: [(&str, &str); 6] = [
    ("Checklist", "/setup"),
    ("Repositories", "/setup/repositories"),
    ("Webhooks", "/setup/deliveries"),
    ("Preview", "/setup/previews"),
    ("Unreadable replies", "/setup/samples"),
    ("Settings", "/setup/settings"),
];

/// Each tab's name and path, and whether this page belongs to it.
fn list_tabs(context: &PageContext) -> [(&'static str, &'static str, bool); 6] {
    let own = TABS.iter().rfind(|(_, path)| context.get_current_path().starts_with(path));
    TABS.map(|(name, path)| (name, path, own.is_some_and(|own| own.1 == path)))
}

/// Converts `error` to a message for the form, or returns `Err` if it needs an error page.
pub fn to_form_error(server: &Server, error: Error) -> Result<String, ApiError> {
    match error {
        Error::Store(store::Error::Conflict(reason) | store::Error::Invalid(reason)) => Ok(reason),
        Error::Store(_) => Err(error.into()),
        _ => Ok(server.config().format_error(&error)),
    }
}

/// The latest run of `task`, with its result.
pub async fn load_latest_task(
    store: &Store,
    task: &ConsoleTask,
) -> Result<Option<ConsoleTaskRecord>, ApiError> {
    let (subject, tried) = (task.format_subject(), store.list_console_tasks(task.kind()).await?);
    match tried.into_iter().find(|it| it.subject == subject) {
        Some(last) => Ok(store.get_console_task(last.id).await?),
        None => Ok(None),
    }
}

/// `None` while the task is running.
pub fn parse_task_result(trial: &ConsoleTaskRecord) -> Option<TaskResult> {
    let error = |text: &str| TaskResult::Error(text.to_owned());
    match trial.state {
        ConsoleTaskState::Running => None,
        ConsoleTaskState::Lost => Some(error("the server stopped before it ended; start it again")),
        ConsoleTaskState::Passed | ConsoleTaskState::Failed => {
            let finish = serde_json::from_value(trial.result.clone());
            Some(finish.unwrap_or_else(|_| error("this version cannot read it; start it again")))
        }
    }
}

/// The CSS class for the state of a console task or a delivery.
pub fn get_state_class(state: impl ToString) -> &'static str {
    match state.to_string().as_str() {
        "passed" | "accepted" => "good",
        "running" | "pending" => "info",
        "ignored" => "",
        _ => "bad",
    }
}
