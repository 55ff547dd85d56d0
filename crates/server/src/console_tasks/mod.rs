//! Previews and tests. They can take minutes, so one node runs each in the background and keeps
//! its result in the database, where any node finds it. Nothing here writes to a forge.

pub mod rules;
mod tools;

use std::sync::Arc;

use firstpass_api::v1::RepositorySource;
use firstpass_change::ChangeSource;
use firstpass_probe::{self as probe, ProbeResult};
use firstpass_pull_request::{ForgeHost, StepRunner};
use firstpass_report::Report;
use firstpass_report::escape::truncate_with_ellipsis;
use firstpass_review::{Models, PlanPurpose, ReviewRequest, prepare_review};
use firstpass_settings::Settings;
use firstpass_store::{ConsoleTaskKind, Operator, PullRequestKey, RunEnd};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use self::rules::{RuleTestReport, RuleTranslation};
use crate::repos::has_wildcard;
use crate::work::{check_out_pull, connect_models};
use crate::{Config, Error, Server, pool};

const MAX_SUBJECT_BYTES: usize = 300;

pub enum ConsoleTask {
    /// The label of a `[models.NAME]`, or none for `[model]`.
    TestModel(Option<String>),
    /// The forge's host name.
    TestForge(String),
    Preview(TaskInput),
    TestRules(TaskInput),
    /// The operator's natural-language description of the rules.
    Translate(String),
    /// The tool's name.
    TestTool(String),
    /// The channel's name.
    TestChannel(String),
}

/// The change that a preview or rule test runs on.
pub enum TaskInput {
    Pull(PullRequestKey),
    /// The diff is never stored, since it is not masked yet.
    Diff {
        repo: String,
        source: Box<ChangeSource>,
    },
}

/// The result of a console task.
///
/// Stored format: the serialized variant names must not change.
#[derive(Serialize, Deserialize)]
pub enum TaskResult {
    #[serde(rename = "checks")]
    Checks(Vec<ProbeResult>),
    #[serde(rename = "report")]
    Report(Box<Report>),
    #[serde(rename = "translation")]
    Translation(RuleTranslation),
    #[serde(rename = "rules")]
    Rules(RuleTestReport),
    #[serde(rename = "error")]
    Error(String),
}

impl ConsoleTask {
    pub fn kind(&self) -> ConsoleTaskKind {
        match self {
            Self::TestModel(_) => ConsoleTaskKind::Model,
            Self::TestForge(_) => ConsoleTaskKind::Forge,
            Self::Preview(_) => ConsoleTaskKind::Preview,
            Self::TestRules(_) => ConsoleTaskKind::Rules,
            Self::Translate(_) => ConsoleTaskKind::Translation,
            Self::TestTool(_) => ConsoleTaskKind::Tool,
            Self::TestChannel(_) => ConsoleTaskKind::Channel,
        }
    }

    pub fn format_subject(&self) -> String {
        match self {
            Self::TestModel(None) => "model".to_owned(),
            Self::TestModel(Some(label)) => format!("models.{label}"),
            Self::TestForge(host) => host.clone(),
            Self::Preview(task_input) | Self::TestRules(task_input) => task_input.format_name(),
            Self::Translate(text) => text.clone(),
            Self::TestTool(name) => format!("tools.{name}"),
            Self::TestChannel(name) => format!("channels.{name}"),
        }
    }

    async fn run(self, server: &Server, config: &Config) -> Result<TaskResult, Error> {
        Ok(match self {
            Self::TestModel(label) => TaskResult::Checks(test_model(server, config, label).await?),
            Self::TestForge(host) => {
                TaskResult::Checks(vec![test_forge(server, config, &host).await?])
            }
            Self::TestTool(name) => TaskResult::Checks(tools::test_tool(config, &name).await?),
            Self::TestChannel(name) => tools::test_channel(server, config, &name).await?,
            Self::Translate(text) => {
                TaskResult::Translation(rules::translate_rules(server, config, text).await)
            }
            Self::TestRules(task_input) => {
                TaskResult::Rules(rules::test_rules(server, config, task_input).await?)
            }
            Self::Preview(TaskInput::Pull(pull)) => {
                TaskResult::Report(preview_review(server, config, &pull).await?.into())
            }
            Self::Preview(TaskInput::Diff { repo, source }) => {
                let pull = PullRequestKey::new(repo, 0);
                let settings = config.resolve_settings(&pull, None)?;
                let models = require_models(server, config, &pull, &settings).await?;
                let request = ReviewRequest::new(*source, &settings);
                let prepared = prepare_review(request, Some(&models), PlanPurpose::Review).await?;
                let report = firstpass_review::run_review(&prepared, Some(&models), &|_| ());
                TaskResult::Report(report.await.into())
            }
        })
    }
}

impl TaskInput {
    fn repo(&self) -> &str {
        let (Self::Pull(PullRequestKey { repo, .. }) | Self::Diff { repo, .. }) = self;
        repo
    }

    fn format_name(&self) -> String {
        match self {
            Self::Pull(pull) => pull.to_string(),
            Self::Diff { repo, source } => {
                let first = source.change.files.first().map_or("", |file| &file.path);
                let more = if source.change.files.len() > 1 { " and more" } else { "" };
                format!("A diff of {first}{more}, for {repo}")
            }
        }
    }
}

impl TaskResult {
    fn has_passed(&self) -> bool {
        match self {
            Self::Checks(checks) => checks.iter().all(|check| check.result.is_ok()),
            Self::Report(report) => report.complete,
            Self::Translation(translated) => translated.failure.is_none(),
            Self::Rules(_) => true,
            Self::Error(_) => false,
        }
    }
}

impl Server {
    /// Returns the task's id without waiting for it to finish.
    pub async fn start_console_task(
        &self,
        operator: &Operator,
        task: ConsoleTask,
    ) -> Result<i64, Error> {
        // Another node may have saved a rule a moment ago.
        self.load_overrides().await?;
        let config = self.config();
        if let ConsoleTask::Preview(task_input) | ConsoleTask::TestRules(task_input) = &task
            && let repo = task_input.repo()
            && (has_wildcard(repo) || !config.is_allowed(repo))
        {
            let problem = format!("{repo} is not a repository on the allowlist; add it first");
            return Err(Error::Refused(config.mask(&problem)));
        }
        let subject = config.mask(&task.format_subject());
        let subject = truncate_with_ellipsis(&subject, MAX_SUBJECT_BYTES);
        let id = self
            .store()
            .start_console_task(operator, task.kind(), &subject, config.get_lease_duration())
            .await?;
        tokio::spawn(run_console_task(self.clone(), config, id, task));
        Ok(id)
    }
}

async fn run_console_task(server: Server, config: Arc<Config>, id: i64, task: ConsoleTask) {
    let (store, lease) = (server.store(), config.get_lease_duration());
    let mut work = Box::pin(task.run(&server, &config));
    let ended = loop {
        match timeout(lease / 4, &mut work).await {
            Ok(ended) => break ended,
            // Spawn the lease renewal: awaiting it here stops polling `work`, which may hold the
            // lock that the renewal needs.
            Err(_) => drop(tokio::spawn(renew_lease(server.clone(), id))),
        }
    };
    let task_result = ended.unwrap_or_else(|error| TaskResult::Error(config.format_error(&error)));
    let mut result = json!(task_result);
    config.mask_json(&mut result);
    let has_passed = task_result.has_passed();
    if let Err(error) =
        pool::retry_write(&server, || store.end_console_task(id, has_passed, &result)).await
    {
        tracing::warn!(id, "the result of a preview or test was not stored: {error}");
    }
}

async fn renew_lease(server: Server, id: i64) {
    drop(server.store().renew_console_task(id, server.config().get_lease_duration()).await);
}

/// Connects as a card does: usage is recorded, and the token budget and concurrency limit apply.
async fn require_models(
    server: &Server,
    config: &Config,
    pull: &PullRequestKey,
    settings: &Settings,
) -> Result<Models, Error> {
    connect_models(server, config, pull, settings).await?.map_err(|wait| match wait {
        RunEnd::Deferred { reason, .. } => Error::Refused(reason),
        _ => Error::Refused("no model can be called now".to_owned()),
    })
}

async fn fetch_pull<'a>(
    config: &'a Config,
    pull: &PullRequestKey,
) -> Result<(&'a ForgeHost, firstpass_forge::Pull), Error> {
    let elsewhere = || Error::Refused(format!("{} is on no configured forge", pull.repo));
    let (host, id) = config.resolve_pull(pull).ok_or_else(elsewhere)?;
    let forge_pull = host.forge.get_pull(&id).await?;
    // Its new name may be off the allowlist, or bound to another model.
    if crate::hosts::to_board_pull(host, &forge_pull.id) != *pull {
        return Err(Error::Refused(format!("the repository is now {}", forge_pull.id.repository)));
    }
    Ok((host, forge_pull))
}

async fn preview_review(
    server: &Server,
    config: &Config,
    pull: &PullRequestKey,
) -> Result<Report, Error> {
    let (host, forge_pull) = fetch_pull(config, pull).await?;
    let (code, settings, _mirror) = check_out_pull(config, host, &forge_pull).await?;
    let models = require_models(server, config, pull, &settings).await?;
    let learned_lessons = crate::lessons::load_lessons(&server.store(), pull).await?;
    let (forge, models, learned_lessons) = (&*host.forge, Some(&models), Some(&learned_lessons));
    let runner = StepRunner {
        forge,
        pull: &forge_pull,
        code: &code,
        settings: &settings,
        models,
        learned_lessons,
        linter_findings: &[],
        on_progress: &|_| (),
    };
    Ok(runner.review_without_posting().await?)
}

async fn test_model(
    server: &Server,
    config: &Config,
    label: Option<String>,
) -> Result<Vec<ProbeResult>, Error> {
    let mut settings = config.settings.clone();
    let mut named = config.settings.named_models.iter();
    if let Some(named) = named.find(|it| Some(&it.label) == label.as_ref()) {
        named.assign_to_all_roles(&mut settings);
    }
    let models = require_models(server, config, &PullRequestKey::new("", 0), &settings).await?;
    let mut checks = probe::check_model_connections(&settings, &models).await;
    if checks.iter().all(|check| check.result.is_ok()) {
        checks.push(probe::check_seeded_bug(&settings, models).await);
    }
    Ok(checks)
}

async fn test_forge(server: &Server, config: &Config, name: &str) -> Result<ProbeResult, Error> {
    let host =
        config.find_forge(name).ok_or_else(|| Error::Refused("it is not configured".into()))?;
    let mut known = server.list_repositories().await?;
    // Prefer explicitly listed repositories: one that a pattern matched may have been deleted.
    known.sort_by_key(|it| matches!(it.source, RepositorySource::Matched { .. }));
    let whole_names = known.iter().filter(|it| !has_wildcard(&it.name));
    let sample =
        whole_names.filter_map(|it| config.resolve_repo(&it.name)).find(|it| it.0.name() == name);
    let sample = sample.map(|(_, repository)| repository);
    // The server's own client caches its user, and would not detect a revoked token.
    let fresh = ForgeHost::new(&config.settings, &host.settings)?;
    Ok(probe::check_forge(&fresh, sample).await)
}
