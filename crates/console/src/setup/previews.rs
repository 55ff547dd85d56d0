//! A review of a pull request or a pasted diff that is shown here and posted nowhere.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use firstpass_report::escape::escape_hidden;
use firstpass_report::{Coverage, FileReport, Finding, Report};
use firstpass_store::{ConsoleTaskKind, ConsoleTaskRecord};

use super::parse_task_result;
use crate::trial_form::{TaskForm, TaskFormFields, TaskFormSpec};
use crate::{HandlerResult, PageContext, render_page, ui};
use firstpass_server::Server;
use firstpass_server::console_tasks::{ConsoleTask, TaskResult};

static FORM_SPEC: TaskFormSpec = TaskFormSpec {
    kind: ConsoleTaskKind::Preview,
    task: ConsoleTask::Preview,
    page: |context, form| render_page(&PreviewListPage { context, form }),
    path: "/setup/previews",
    noun: "preview",
    empty_heading: "See a review without posting it",
    pull_help: "Nothing is posted. The repository’s own model reads it, and the tokens count against the budget.",
    diff_help: "Only the diff’s own lines are read.",
};

#[derive(Template)]
#[template(path = "setup/previews.html")]
struct PreviewListPage {
    context: PageContext,
    form: TaskForm,
}

#[derive(Template)]
#[template(path = "setup/preview.html")]
struct PreviewPage {
    context: PageContext,
    trial: ConsoleTaskRecord,
    finish: Option<TaskResult>,
}

pub async fn list_previews(State(server): State<Server>, context: PageContext) -> HandlerResult {
    FORM_SPEC.show_page(&server, context).await
}

pub async fn start_preview(
    State(server): State<Server>,
    context: PageContext,
    Form(fields): Form<TaskFormFields>,
) -> HandlerResult {
    FORM_SPEC.start_task(&server, context, fields).await
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let trial = FORM_SPEC.load_task(&server, id).await?;
    render_page(&PreviewPage { context, finish: parse_task_result(&trial), trial })
}

/// Each line's number and text, and whether it is in the finding's range.
fn list_code_lines(finding: &Finding) -> Vec<(u32, &str, bool)> {
    let numbered = (finding.code.first_line..=u32::MAX).zip(&finding.code.lines);
    let own = finding.start_line..=finding.end_line;
    numbered.map(|(number, line)| (number, line.as_str(), own.contains(&number))).collect()
}

fn list_unreviewed_files(report: &Report) -> Vec<&FileReport> {
    report.files.iter().filter(|file| file.status != Coverage::Reviewed).collect()
}
