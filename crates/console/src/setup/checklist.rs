//! The setup checklist, and connection tests of models and forges.

use askama::Template;
use axum::Form;
use axum::extract::State;
use firstpass_forge::get_descriptor;
use firstpass_store::{
    ConsoleTaskKind, ConsoleTaskRecord, ConsoleTaskState, DeliveryFilter, Page, Store,
};
use firstpass_types::ForgeKind;
use serde::Deserialize;

use super::{load_latest_task, parse_task_result};
use crate::{ApiError, HandlerResult, PageContext, render_page, ui};
use firstpass_server::console_tasks::{ConsoleTask, TaskResult};
use firstpass_server::{Config, Error, Server};

#[derive(Template)]
#[template(path = "setup/checklist.html")]
struct ChecklistPage {
    context: PageContext,
    steps: Vec<SetupStep>,
    services: Vec<Service>,
    warnings: Vec<String>,
}

struct SetupStep {
    title: &'static str,
    is_done: bool,
    /// The current status, or instructions.
    text: String,
    /// The link's label and path.
    link: (&'static str, &'static str),
}

/// A model or a forge, with its last test.
struct Service {
    kind: ConsoleTaskKind,
    subject: String,
    title: String,
    trial: Option<ConsoleTaskRecord>,
    finish: Option<TaskResult>,
}

#[derive(Deserialize)]
pub struct ServiceTestForm {
    subject: String,
}

pub async fn show_page(State(server): State<Server>, context: PageContext) -> HandlerResult {
    let (store, config) = (server.store(), server.config());
    let mut services = Vec::new();
    for (task, title) in list_service_tests(&config) {
        let (kind, subject) = (task.kind(), task.format_subject());
        let trial = load_latest_task(&store, &task).await?;
        let finish = trial.as_ref().and_then(parse_task_result);
        services.push(Service { kind, subject, title, trial, finish });
    }
    let steps = vec![
        build_model_step(&services),
        build_forge_step(&config, &services),
        build_repository_step(&config),
        build_webhook_step(&config, &store).await?,
        build_review_step(&store).await?,
    ];
    let warnings = config.warnings.iter().map(|it| config.format_error(&it.clone().into()));
    let mut warnings: Vec<_> = warnings.collect();
    // While a step is incomplete, the steps already give this advice.
    if steps.iter().all(|step| step.is_done) {
        warnings.extend(config.list_setup_warnings());
    }
    render_page(&ChecklistPage { context, steps, services, warnings })
}

pub async fn start_service_test(
    State(server): State<Server>,
    context: PageContext,
    Form(form): Form<ServiceTestForm>,
) -> HandlerResult {
    let mut tasks = list_service_tests(&server.config()).into_iter().map(|(task, _)| task);
    let Some(task) = tasks.find(|task| task.format_subject() == form.subject) else {
        return Ok(
            context.redirect_with_failure("/setup", "the settings have no such model or forge")
        );
    };
    Ok(match server.start_console_task(context.require_operator()?, task).await {
        Ok(_) => context.redirect("/setup"),
        Err(Error::Store(firstpass_store::Error::Conflict(reason))) => {
            context.redirect_with_failure("/setup", reason)
        }
        Err(error) => return Err(error.into()),
    })
}

/// The test task and title of each configured model and forge.
fn list_service_tests(config: &Config) -> Vec<(ConsoleTask, String)> {
    let settings = &config.settings;
    let main =
        settings.model.iter().map(|model| (ConsoleTask::TestModel(None), model.name.clone()));
    let named = settings.named_models.iter().map(|named| {
        let title = format!("{} ({})", named.model.name, named.label);
        (ConsoleTask::TestModel(Some(named.label.clone())), title)
    });
    let forges = config.forges().iter().filter(|host| host.settings.is_set());
    let forges =
        forges.map(|host| (ConsoleTask::TestForge(host.name().into()), host.name().to_owned()));
    main.chain(named).chain(forges).collect()
}

/// Whether the last test of any service of `kind` failed, and those services' titles.
fn summarize_services(services: &[Service], kind: ConsoleTaskKind) -> (bool, String) {
    let mut own = services.iter().filter(|service| service.kind == kind);
    let titles: Vec<_> = own.clone().map(|service| service.title.as_str()).collect();
    let has_failed = own.any(|it| it.trial.iter().any(|it| it.state == ConsoleTaskState::Failed));
    (has_failed, titles.join(", "))
}

fn build_model_step(services: &[Service]) -> SetupStep {
    let (is_done, text) = match summarize_services(services, ConsoleTaskKind::Model) {
        (_, none) if none.is_empty() => {
            let instructions = "Set `LLM_BASE_URL`, `LLM_MODEL` and `LLM_API_KEY` in the server’s environment or \
                its `.env` file. Until then, reviews wait.";
            (false, instructions.to_owned())
        }
        (true, _) => (false, "The last test failed. Mend what it names, and test again.".into()),
        (false, names) => (true, format!("Reviews go to {names}.")),
    };
    SetupStep { title: "Choose a model", is_done, text, link: ("Settings", "/setup/settings") }
}

fn format_required_variables(kind: ForgeKind) -> String {
    let token = kind.format_variable_name("TOKEN");
    match get_descriptor(kind).public_api_url {
        Some(_) => format!("`{token}`"),
        None => format!("`{token}` with `{}`", kind.format_variable_name("API_URL")),
    }
}

fn build_forge_step(config: &Config, services: &[Service]) -> SetupStep {
    let host_without_credentials =
        config.forges().iter().find(|host| !host.settings.has_credentials());
    let (is_done, text) =
        match (host_without_credentials, summarize_services(services, ConsoleTaskKind::Forge)) {
            (_, (_, none)) if none.is_empty() => {
                let [others @ .., last] = ForgeKind::ALL.map(format_required_variables);
                (false, format!("Set {}, or {last}.", others.join(", ")))
            }
            (Some(host), _) => {
                let instructions = host.settings.format_token_hint();
                (false, format!("Nothing can be posted on {}: {instructions}.", host.name()))
            }
            (None, (true, _)) => {
                (false, "The last test failed. Mend what it names, and test again.".into())
            }
            (None, (false, names)) => (true, format!("Reviews are posted on {names}.")),
        };
    SetupStep { title: "Connect a forge", is_done, text, link: ("Settings", "/setup/settings") }
}

fn build_repository_step(config: &Config) -> SetupStep {
    let (is_done, text) = match config.overrides.allowed.patterns() {
        [] => (false, "Only repositories on the allowlist are reviewed, and it is empty.".into()),
        [only] => (true, format!("The allowlist has {only}.")),
        [first, rest @ ..] => (true, format!("The allowlist has {first} and {} more.", rest.len())),
    };
    SetupStep {
        title: "Add a repository",
        is_done,
        text,
        link: ("Repositories", "/setup/repositories"),
    }
}

async fn build_webhook_step(config: &Config, store: &Store) -> Result<SetupStep, ApiError> {
    let page = Page { cursor: None, limit: 200 };
    let recent = store.list_deliveries(&DeliveryFilter::default(), page).await?.items;
    // Exclude internal events, whose keys do not start with a forge's section name.
    let is_from = |key: &str, section: &str| key.split(':').next() == Some(section);
    let sent = |key: &str| config.forges().iter().any(|it| is_from(key, &it.settings.section));
    let unsigned = config.forges().iter().find(|host| !config.accepts_webhooks_from(host));
    let (is_done, text) = match (recent.iter().find(|it| sent(&it.key)), unsigned) {
        (Some(last), _) => {
            (true, format!("The last delivery came on {}.", ui::format_date(last.received_at)))
        }
        (None, Some(host)) => {
            let instructions = host.settings.format_webhook_secret_hint();
            (
                false,
                format!(
                    "Choose a secret and {instructions}; then give the forge the address and the secret."
                ),
            )
        }
        (None, None) => (
            false,
            "No delivery has come lately. Give the forge the address and the secret.".into(),
        ),
    };
    Ok(SetupStep {
        title: "Send webhooks here",
        is_done,
        text,
        link: ("Webhooks", "/setup/deliveries"),
    })
}

async fn build_review_step(store: &Store) -> Result<SetupStep, ApiError> {
    let is_done = !store.list_reviewed_repositories().await?.is_empty();
    let (text, link) = match is_done {
        true => ("The trends show what reviews find.", ("Trends", "/trends")),
        false => (
            "Open a pull request or push to one. A preview shows a review without posting it.",
            ("Preview", "/setup/previews"),
        ),
    };
    Ok(SetupStep { title: "Get a first review", is_done, text: text.to_owned(), link })
}

impl ChecklistPage {
    fn count_done_steps(&self) -> usize {
        self.steps.iter().filter(|step| step.is_done).count()
    }
}
