//! Translates a sentence into rules, and displays them before they are saved.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use firstpass_settings::{KeyScope, Rule};
use firstpass_store::{self as store, ConsoleTaskKind, ConsoleTaskRecord};
use serde::Deserialize;

use super::{PAGE_PATH, RuleView};
use crate::setup::{parse_task_result, to_form_error};
use crate::{HandlerResult, PageContext, render_page, ui};
use firstpass_server::Server;
use firstpass_server::console_tasks::rules::RuleTranslation;
use firstpass_server::console_tasks::{ConsoleTask, TaskResult};

/// A coarse bound. The translation task enforces the exact, lower limit.
const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Template)]
#[template(path = "rules/translation.html")]
struct TranslationPage {
    context: PageContext,
    trial: ConsoleTaskRecord,
    /// None while it runs.
    translated: Option<RuleTranslation>,
    rules: Vec<RuleView>,
}

#[derive(Deserialize)]
pub struct TranslationForm {
    text: String,
}

pub async fn start_translation(
    State(server): State<Server>,
    context: PageContext,
    Form(form): Form<TranslationForm>,
) -> HandlerResult {
    if !(1..=MAX_TEXT_BYTES).contains(&form.text.trim().len()) {
        return Ok(context.redirect_with_failure(
            PAGE_PATH,
            "write what should happen and when, in 1 to 4,000 characters",
        ));
    }
    let task = ConsoleTask::Translate(form.text.trim().replace("\r\n", "\n"));
    Ok(match server.start_console_task(context.require_operator()?, task).await {
        Ok(id) => context.redirect(&format!("/rules/translations/{id}")),
        Err(error) => context.redirect_with_failure(PAGE_PATH, to_form_error(&server, error)?),
    })
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let trial = server
        .store()
        .get_console_task(id)
        .await?
        .filter(|it| it.kind == ConsoleTaskKind::Translation);
    let trial =
        trial.ok_or(store::Error::NotFound(format!("translation {id}; the last 50 are kept")))?;
    let translated = match parse_task_result(&trial) {
        Some(TaskResult::Translation(translated)) => Some(translated),
        Some(TaskResult::Error(reason)) => {
            let text = trial.subject.clone();
            Some(RuleTranslation { text, failure: Some(reason), ..RuleTranslation::default() })
        }
        _ => None,
    };
    let (config, mut rules) = (server.config(), Vec::new());
    for json in translated.iter().flat_map(|it| &it.rules) {
        let rule =
            Rule::from_json(json, KeyScope::Operator).map_err(firstpass_server::Error::from)?;
        rules.push(RuleView::from_rule(&config, &rule));
    }
    render_page(&TranslationPage { context, trial, translated, rules })
}

impl TranslationPage {
    fn join_rules_toml(&self) -> String {
        self.rules.iter().map(|rule| rule.toml.as_str()).collect::<Vec<_>>().join("\n")
    }
}
