//! Runs the tools that rules name. What one prints is findings if it is SARIF or rdjsonl, and
//! otherwise context for the models.

use std::sync::Arc;

use firstpass_settings::ToolKind;
use firstpass_tools::findings::LinterFinding;
use firstpass_tools::{Error, Tool, ToolDefinition, ToolOutput, WORKTREE_PLACEHOLDER, findings};
use futures_util::future::join_all;

use super::{ToolRegistry, imported, list_available_tools, messages, output};
use crate::draft::ReviewDraft;
use crate::input::ReviewInput;
use crate::parallel;
use crate::plan::Plan;

/// A rule's `NAME`, or `NAME.TOOL` for one of an MCP server's tools.
pub(super) struct ToolAction<'a> {
    pub tool: &'a str,
    offering: Option<&'a str>,
}

enum ActionOutput {
    Findings(Vec<LinterFinding>),
    Context(String),
}

/// The actions that the operator allows, and a note for each of the others. A tool that is
/// switched off needs none.
pub(super) fn list_allowed_actions(input: &ReviewInput) -> (Vec<ToolAction<'_>>, Vec<String>) {
    let (mut actions, mut notes) = (Vec::new(), Vec::new());
    for name in input.decision.list_tools() {
        let (tool, offering) =
            name.split_once('.').map_or((name.as_str(), None), |(tool, it)| (tool, Some(it)));
        let is_allowed = input.settings.find_tool_for_rule(name).is_ok()
            && list_available_tools(input).any(|it| it.name == tool);
        if is_allowed {
            actions.push(ToolAction { tool, offering });
        } else if !input.settings.tools.iter().any(|it| it.name == tool && !it.enabled) {
            notes.push(messages::describe_not_allowed(
                input.locale(),
                &input.reader.mask_text(name),
            ));
        }
    }
    (actions, notes)
}

impl ToolRegistry {
    pub(super) async fn run_actions(&self, actions: &[ToolAction<'_>], plan: &Plan) -> ReviewDraft {
        let opened = actions.iter().filter_map(|action| {
            Some((self.tools.iter().find(|it| it.settings.name == action.tool)?, action))
        });
        let runs = opened.map(|(tool, action)| async move {
            let action_output = self.run_action(tool, action).await;
            action_output.inspect_err(|error| self.record_failure(&tool.settings.name, error)).ok()
        });
        let (mut found, mut tool_output) = (Vec::new(), Vec::new());
        for action_output in join_all(runs.collect::<Vec<_>>()).await.into_iter().flatten() {
            match action_output {
                ActionOutput::Findings(findings) => found.extend(findings),
                ActionOutput::Context(text) => tool_output.push(text),
            }
        }
        let (input, plan) = (Arc::clone(&self.input), plan.clone());
        let mut claims =
            parallel::run_blocking(move || imported::draft_claims(&input, &plan, &found)).await;
        if output::is_truncated(&self.input, &tool_output) {
            claims.notes.push(messages::describe_truncated_output(self.input.locale()).to_owned());
        }
        ReviewDraft { tool_output, ..claims }
    }

    /// A rule requires each of these tools, so a failure makes the review incomplete.
    pub(super) fn describe_failed_actions(&self, actions: &[ToolAction<'_>]) -> Vec<String> {
        let failures = self.lock_failures();
        let required =
            failures.iter().filter(|(name, _)| actions.iter().any(|it| it.tool == *name));
        let locale = self.input.locale();
        required
            .map(|(name, error)| {
                messages::describe_required_failure(locale, name, &self.format_cause(error))
            })
            .collect()
    }

    async fn run_action(
        &self,
        tool: &Tool,
        action: &ToolAction<'_>,
    ) -> Result<ActionOutput, Error> {
        let (name, offering) = (&tool.settings.name, find_offering(tool, action)?);
        // Given no file, a linter would read them all.
        if let ToolKind::Command(program) = &tool.settings.kind
            && self.facts.files.is_empty()
            && program.arguments.iter().any(|it| it == "{files}")
        {
            return Ok(ActionOutput::Findings(Vec::new()));
        }
        tracing::info!(tool = name, "tool call");
        let arguments = self.facts.select_arguments(&offering.parameters);
        let ToolOutput { text, failure } = self.call_tool(tool, offering, arguments).await?;
        match (findings::parse_findings(&text, WORKTREE_PLACEHOLDER), failure) {
            (Ok(mut found), failure) if !found.is_empty() || failure.is_none() => {
                found.iter_mut().for_each(|finding| finding.linter.clone_from(name));
                Ok(ActionOutput::Findings(found))
            }
            (_, Some(failure)) => Err(failure),
            (Err(findings::Error::Broken(cause)), None) => {
                Err(Error::Failed(format!("its report cannot be read: {cause}")))
            }
            (_, None) => {
                let max_bytes = output::get_byte_limit(&self.input);
                Ok(ActionOutput::Context(output::quote_output(&self.input, name, &text, max_bytes)))
            }
        }
    }
}

/// The server name alone suffices if rules may run exactly one of its tools.
fn find_offering<'a>(tool: &'a Tool, action: &ToolAction<'_>) -> Result<&'a ToolDefinition, Error> {
    let is_match = |it: &&ToolDefinition| {
        tool.settings.rules.contains(&it.name) && action.offering.is_none_or(|name| name == it.name)
    };
    match tool.definitions.iter().filter(is_match).collect::<Vec<_>>().as_slice() {
        [offering] => Ok(offering),
        [] => Err(Error::Failed("it does not offer the tool that the rule names".to_owned())),
        [first, ..] => Err(Error::Failed(format!(
            "it has several tools; name one in the rule, as in `{}.{}`",
            action.tool, first.name
        ))),
    }
}
