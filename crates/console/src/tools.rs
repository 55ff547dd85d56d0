//! The operator's tools and chat channels. Forms can only select configured ones. Their arguments,
//! variables and URLs are never displayed, since any may contain a secret.

use askama::Template;
use axum::Form;
use axum::extract::State;
use firstpass_settings::{ChannelSettings, Program, ToolAllowlist, ToolKind, ToolSettings};
use firstpass_store::{ConsoleTaskRecord, SettingsOverride, Store};
use serde::Deserialize;

use super::setup::{get_state_class, load_latest_task, parse_task_result, to_form_error};
use super::{ApiError, HandlerResult, PageContext, render_page, ui};
use firstpass_server::console_tasks::{ConsoleTask, TaskResult};
use firstpass_server::{OverrideKind, Server};

const PAGE_PATH: &str = "/tools";

#[derive(Template)]
#[template(path = "tools.html")]
struct ToolsPage {
    context: PageContext,
    tools: Vec<ToolView>,
    channels: Vec<ChannelView>,
}

struct ToolView {
    name: String,
    description: String,
    enabled: bool,
    switch: Option<SettingsOverride>,
    facts: Properties,
    test: LastTest,
}

struct ChannelView {
    name: String,
    facts: Properties,
    test: LastTest,
}

type Properties = Vec<(&'static str, String)>;

struct LastTest {
    subject: String,
    trial: Option<ConsoleTaskRecord>,
    finish: Option<TaskResult>,
}

#[derive(Deserialize)]
pub struct ToolSwitchForm {
    name: String,
    enabled: bool,
}

#[derive(Deserialize)]
pub struct ToolTestForm {
    subject: String,
}

pub async fn show_page(State(server): State<Server>, context: PageContext) -> HandlerResult {
    // The form may have been sent to another node.
    server.load_overrides().await?;
    let (store, config) = (server.store(), server.config());
    let (mut tools, mut channels) = (Vec::new(), Vec::new());
    for tool in &config.settings.tools {
        tools.push(ToolView {
            name: tool.name.clone(),
            description: config.mask(&tool.description),
            enabled: tool.enabled,
            switch: config.overrides.get(OverrideKind::Tool, &tool.name).cloned(),
            facts: list_tool_properties(tool),
            test: load_last_test(&store, ConsoleTask::TestTool(tool.name.clone())).await?,
        });
    }
    for channel in &config.settings.channels {
        let test = load_last_test(&store, ConsoleTask::TestChannel(channel.name.clone())).await?;
        channels.push(ChannelView {
            name: channel.name.clone(),
            facts: list_channel_properties(channel),
            test,
        });
    }
    render_page(&ToolsPage { context, tools, channels })
}

pub async fn switch_tool(
    State(server): State<Server>,
    context: PageContext,
    Form(ToolSwitchForm { name, enabled }): Form<ToolSwitchForm>,
) -> HandlerResult {
    let position = if enabled { "on" } else { "off" };
    Ok(match server.set_tool_enabled(context.require_operator()?, &name, enabled).await {
        Ok(()) => context
            .redirect_with_success(PAGE_PATH, format!("switched {position} the tool “{name}”")),
        Err(error) => context.redirect_with_failure(
            PAGE_PATH,
            format!("nothing was changed: {}", to_form_error(&server, error)?),
        ),
    })
}

pub async fn start_test(
    State(server): State<Server>,
    context: PageContext,
    Form(form): Form<ToolTestForm>,
) -> HandlerResult {
    let config = server.config();
    let tools = config.settings.tools.iter().map(|it| ConsoleTask::TestTool(it.name.clone()));
    let channels =
        config.settings.channels.iter().map(|it| ConsoleTask::TestChannel(it.name.clone()));
    let task = tools.chain(channels).find(|task| task.format_subject() == form.subject);
    let Some(task) = task else {
        return Ok(context
            .redirect_with_failure(PAGE_PATH, "the operator's file has no such tool or channel"));
    };
    let redirect_path = format!("{PAGE_PATH}#{}", form.subject);
    Ok(match server.start_console_task(context.require_operator()?, task).await {
        Ok(_) => context.redirect(&redirect_path),
        Err(error) => context.redirect_with_failure(PAGE_PATH, to_form_error(&server, error)?),
    })
}

async fn load_last_test(store: &Store, task: ConsoleTask) -> Result<LastTest, ApiError> {
    let (subject, trial) = (task.format_subject(), load_latest_task(store, &task).await?);
    Ok(LastTest { subject, finish: trial.as_ref().and_then(parse_task_result), trial })
}

impl ToolsPage {
    fn is_testing(&self) -> bool {
        let of_channels = self.channels.iter().map(|it| &it.test);
        let mut tests = self.tools.iter().map(|it| &it.test).chain(of_channels);
        tests.any(|test| test.trial.is_some() && test.finish.is_none())
    }
}

impl LastTest {
    fn get_state_class(&self) -> &'static str {
        self.trial.as_ref().map_or("", |trial| get_state_class(trial.state))
    }
}

fn list_tool_properties(tool: &ToolSettings) -> Properties {
    let name = |it: &Program| format!("`{}`", it.name.file_name().unwrap_or_default().display());
    let kind = match &tool.kind {
        ToolKind::Command(program) => format!("The command {}", name(program)),
        ToolKind::McpCommand(program) => format!("An MCP server, started with {}", name(program)),
        ToolKind::McpUrl(_) => "An MCP server over HTTP".to_owned(),
    };
    let allowed = |allowed: &ToolAllowlist| match allowed {
        ToolAllowlist::All => "Allowed".to_owned(),
        ToolAllowlist::Only(names) => format_name_list(names, "Not allowed"),
    };
    let sandbox = match (&tool.sandbox, tool.files) {
        (Some(sandbox), true) => format!("{}, with the reviewed files", name(sandbox)),
        (Some(sandbox), false) => name(sandbox),
        (None, true) => "None, though it gets the reviewed files".to_owned(),
        (None, false) => "None; it gets no files".to_owned(),
    };
    vec![
        ("Kind", kind),
        ("Reviewer", allowed(&tool.reviewer)),
        ("Rules", allowed(&tool.rules)),
        ("Repositories", format_name_list(&tool.repos, "All")),
        ("Sandbox", sandbox),
    ]
}

fn list_channel_properties(channel: &ChannelSettings) -> Properties {
    let on: Vec<_> = channel.on.iter().map(|it| format!("{it:?}").to_lowercase()).collect();
    vec![
        ("Service", format!("{:?}", channel.service)),
        ("Hears of", format_name_list(&on, "Only what a rule sends")),
        ("Repositories", format_name_list(&channel.repos, "All")),
    ]
}

fn format_name_list(names: &[String], if_none: &str) -> String {
    match names {
        [] => if_none.to_owned(),
        _ => format!("`{}`", names.join("`, `")),
    }
}
