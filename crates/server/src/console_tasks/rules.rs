//! Translates natural language into rules, and tests rules on a change. Neither saves a rule.

use firstpass_pull_request::StepRunner;
use firstpass_review::rules::{self, Translation};
use firstpass_review::{
    PlanPurpose, PullRequestContext, ReviewRequest, prepare_review, run_blocking,
};
use firstpass_settings::{KeyScope, Rule, RuleOwner};
use firstpass_store::PullRequestKey;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{TaskInput, fetch_pull, require_models};
use crate::work::check_out_pull;
use crate::{Config, Error, Server};

/// Stored format: the serialized field names must not change.
#[derive(Default, Serialize, Deserialize)]
pub struct RuleTranslation {
    /// The operator's input.
    #[serde(rename = "text")]
    pub text: String,
    /// Each as [`Rule::to_json`] gives it.
    #[serde(rename = "rules")]
    pub rules: Vec<Value>,
    /// The names of existing rules that already cover part of `text`.
    #[serde(rename = "existing")]
    pub existing: Vec<String>,
    /// Each part of `text` that no rule expresses, with the reason.
    #[serde(rename = "not_expressed")]
    pub not_expressed: Vec<(String, String)>,
    #[serde(rename = "failure")]
    pub failure: Option<String>,
}

/// What is shown of the JSON that `firstpass rules test` publishes.
///
/// Stored format: the serialized field names must not change.
#[derive(Serialize, Deserialize)]
pub struct RuleTestReport {
    #[serde(rename = "rules")]
    pub rules: Vec<TestedRule>,
    #[serde(rename = "notes")]
    pub notes: Vec<String>,
}

/// Stored format: the serialized field names must not change.
#[derive(Serialize, Deserialize)]
pub struct TestedRule {
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "owner")]
    pub owner: RuleOwner,
    #[serde(rename = "status")]
    pub status: String,
    #[serde(rename = "conditions")]
    pub conditions: Vec<TestedCondition>,
    #[serde(rename = "files")]
    pub files: Vec<String>,
    #[serde(rename = "then")]
    pub then: Option<Map<String, Value>>,
    #[serde(rename = "reviewers")]
    pub reviewers: Vec<String>,
}

/// Stored format: the serialized field names must not change.
#[derive(Serialize, Deserialize)]
pub struct TestedCondition {
    #[serde(rename = "condition")]
    pub condition: String,
    #[serde(rename = "holds")]
    pub holds: Option<bool>,
    #[serde(rename = "detail")]
    pub detail: String,
}

/// On failure the result still contains `text`, so that the operator can edit it.
pub async fn translate_rules(server: &Server, config: &Config, text: String) -> RuleTranslation {
    match request_translation(server, config, &text).await {
        Ok(Translation { rules, existing, not_expressed }) => RuleTranslation {
            text,
            rules: rules.iter().map(Rule::to_json).collect(),
            existing,
            not_expressed: not_expressed.into_iter().map(|it| (it.text, it.reason)).collect(),
            failure: None,
        },
        Err(error) => RuleTranslation {
            text,
            failure: Some(config.format_error(&error)),
            ..RuleTranslation::default()
        },
    }
}

/// The text belongs to no repository, so it goes to `[model]`.
async fn request_translation(
    server: &Server,
    config: &Config,
    text: &str,
) -> Result<Translation, Error> {
    let models =
        require_models(server, config, &PullRequestKey::new("", 0), &config.settings).await?;
    let asked =
        rules::translate_to_rules(text, KeyScope::Operator, &config.settings, &models).await?;
    asked.result.map_err(Error::Failed)
}

pub async fn test_rules(
    server: &Server,
    config: &Config,
    task_input: TaskInput,
) -> Result<RuleTestReport, Error> {
    match task_input {
        TaskInput::Pull(pull) => {
            let (host, forge_pull) = fetch_pull(config, &pull).await?;
            let (code, settings, _mirror) = check_out_pull(config, host, &forge_pull).await?;
            let runner = StepRunner {
                forge: &*host.forge,
                pull: &forge_pull,
                code: &code,
                settings: &settings,
                models: None,
                learned_lessons: None,
                linter_findings: &[],
                on_progress: &|_| (),
            };
            explain_rules(
                server,
                config,
                &pull,
                runner.build_request(PullRequestContext::default()),
            )
            .await
        }
        TaskInput::Diff { repo, source } => {
            let pull = PullRequestKey::new(repo, 0);
            let request = ReviewRequest::new(*source, &config.resolve_settings(&pull, None)?);
            explain_rules(server, config, &pull, request).await
        }
    }
}

/// If no model is available, `ask` conditions stay undecided and the others are still evaluated.
async fn explain_rules(
    server: &Server,
    config: &Config,
    pull: &PullRequestKey,
    request: ReviewRequest,
) -> Result<RuleTestReport, Error> {
    let (mut answering_models, mut model_error) = (None, None);
    if request
        .settings
        .rules
        .user_defined
        .iter()
        .any(|rule| rule.enabled && rule.when.ask.is_some())
    {
        let available_models = require_models(server, config, pull, &request.settings).await;
        match available_models {
            Ok(models) => answering_models = Some(models),
            Err(error) => model_error = Some(config.format_error(&error)),
        }
    }
    let prepared = prepare_review(request, answering_models.as_ref(), PlanPurpose::Preview).await?;
    let mut explanation =
        run_blocking(move || rules::explain_review_rules(&prepared.input, &prepared.plan, None))
            .await;
    explanation.rules.sort_by_key(|rule| rule.status);
    explanation.notes.extend(model_error.map(|reason| format!("no question was asked: {reason}")));
    Ok(serde_json::from_value(json!(explanation))?)
}
