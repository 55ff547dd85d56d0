//! Runs the operator's external tools, for rule actions and for the reviewer's tool calls.
//!
//! Tool output is never cached. It is part of the next request, so a cached reply is reused only
//! while the output is the same.

mod actions;
mod calls;
pub(crate) mod imported;
pub(crate) mod messages;
pub(crate) mod output;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use firstpass_model::{ModelRequest, ToolCall};
use firstpass_report::escape::collapse_whitespace;
use firstpass_settings::ToolSettings;
use firstpass_settings::repos::RepositoryMatcher;
use firstpass_tools::{ChangeMetadata, Error, Tool, ToolDefinition, ToolOutput, Workspace};
use firstpass_types::{Effort, Side};
use futures_util::future::join_all;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use self::calls::CallableTool;
use crate::draft::ReviewDraft;
use crate::input::ReviewInput;
use crate::input::pull_request::RepositoryRef;
use crate::parallel;
use crate::plan::Plan;
use crate::text::truncate_text;

const MAX_CONCURRENT_CALLS: usize = 4;
const MAX_CAUSE_BYTES: usize = 300;

/// The tools of one review. Dropping it ends their processes and removes their directories.
pub struct ToolRegistry {
    input: Arc<ReviewInput>,
    tools: Vec<Tool>,
    facts: ChangeMetadata,
    callable: Vec<CallableTool>,
    /// What the rules' tools printed, ready for a prompt.
    context: Vec<String>,
    /// The first failure of each tool.
    failures: Mutex<BTreeMap<String, Error>>,
    call_permits: Semaphore,
}

impl ToolRegistry {
    /// Starts the tools and runs the rules' actions, whose findings are in the returned draft. Call
    /// it only with a model, which must read or verify the tools' output.
    pub async fn open_tools(input: &Arc<ReviewInput>, plan: &Plan) -> (Self, ReviewDraft) {
        let mut tool_registry = Self {
            input: Arc::clone(input),
            tools: Vec::new(),
            facts: ChangeMetadata::default(),
            callable: Vec::new(),
            context: Vec::new(),
            failures: Mutex::default(),
            call_permits: Semaphore::new(MAX_CONCURRENT_CALLS),
        };
        let is_offered =
            |tool: &ToolSettings| !plan.units.is_empty() && is_for_reviewer(input, tool);
        let (actions, mut notes) = actions::list_allowed_actions(input);
        let mut needed: Vec<&ToolSettings> = list_available_tools(input)
            .filter(|tool| is_offered(tool) || actions.iter().any(|it| it.tool == tool.name))
            .collect();
        let is_fork =
            input.background.home.as_ref().is_some_and(|repository_ref| repository_ref.is_fork);
        let mut is_incomplete = false;
        for tool in needed.extract_if(.., |tool| tool.files && is_fork) {
            // Otherwise an author could avoid a tool that a rule requires by using a fork.
            is_incomplete |= actions.iter().any(|action| action.tool == tool.name);
            notes.push(messages::describe_fork_restriction(input.locale(), &tool.name));
        }
        let mut draft = ReviewDraft { notes, is_incomplete, ..ReviewDraft::default() };
        if !needed.is_empty() {
            tool_registry.start_tools(&needed).await;
            draft.merge_draft(tool_registry.run_actions(&actions, plan).await);
            draft.failed_tools = tool_registry.describe_failed_actions(&actions);
            tool_registry.context.clone_from(&draft.tool_output);
            tool_registry.callable = tool_registry.list_callable_tools(&mut draft.notes);
        }
        (tool_registry, draft)
    }

    /// Adds the tools, and what they have printed, to a reviewer's request.
    pub fn add_to_request(&self, request: &mut ModelRequest) {
        if !self.callable.is_empty() || !self.context.is_empty() {
            request.system =
                format!("{}\n\n{}", request.system, self.input.prompts.get("custom-tools"));
            request.tools.extend(self.callable.iter().map(|it| it.definition.clone()));
            output::prepend_outputs(&self.input, request, &self.context);
        }
    }

    /// The output or the error for a reviewer's call; none if it names none of these tools.
    pub async fn handle_call(
        &self,
        call: &ToolCall,
        max_bytes: usize,
    ) -> Option<Result<String, String>> {
        let callable = self.callable.iter().find(|it| it.definition.name == call.name)?;
        Some(self.execute_call(callable, call, max_bytes).await)
    }

    /// A note for each tool that failed.
    pub async fn close(self) -> Vec<String> {
        let note = |(name, error): (&String, &Error)| {
            messages::describe_failure(self.input.locale(), name, &self.format_cause(error))
        };
        let notes = self.lock_failures().iter().map(note).collect();
        if !self.tools.is_empty() {
            // Removing a worktree is blocking I/O.
            parallel::run_blocking(move || drop(self)).await;
        }
        notes
    }

    async fn start_tools(&mut self, needed: &[&ToolSettings]) {
        self.facts = collect_facts(&self.input);
        let (input, with_files) = (Arc::clone(&self.input), needed.iter().any(|it| it.files));
        let workspace =
            match parallel::run_blocking(move || create_workspace(&input, with_files)).await {
                Ok(workspace) => Arc::new(workspace),
                Err(cause) => {
                    let error = Error::Failed(format!("its files cannot be laid out: {cause}"));
                    return needed.iter().for_each(|tool| self.record_failure(&tool.name, &error));
                }
            };
        let opened = join_all(needed.iter().map(|tool| Tool::open_tool(tool, &workspace))).await;
        for (settings, tool) in needed.iter().zip(opened) {
            match tool {
                Ok(tool) => self.tools.push(tool),
                Err(error) => self.record_failure(&settings.name, &error),
            }
        }
    }

    /// After a tool times out once, later calls return that error immediately.
    async fn call_tool(
        &self,
        tool: &Tool,
        offering: &ToolDefinition,
        arguments: Map<String, Value>,
    ) -> Result<ToolOutput, Error> {
        let _permit = self.call_permits.acquire().await;
        let earlier = self.lock_failures().get(&tool.settings.name).cloned();
        match earlier {
            Some(error @ Error::TimedOut(_)) => Err(error),
            _ => tool.invoke_tool(&offering.name, arguments, &self.facts).await,
        }
    }

    fn record_failure(&self, tool: &str, error: &Error) {
        tracing::info!(tool, cause = self.format_cause(error), "a tool failed");
        let mut failures = self.lock_failures();
        if matches!(error, Error::TimedOut(_)) || !failures.contains_key(tool) {
            failures.insert(tool.to_owned(), error.clone());
        }
    }

    fn lock_failures(&self) -> std::sync::MutexGuard<'_, BTreeMap<String, Error>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn format_cause(&self, error: &Error) -> String {
        truncate_text(
            &collapse_whitespace(&self.input.reader.mask_text(&error.to_string())),
            MAX_CAUSE_BYTES,
        )
    }
}

/// The tokens that a plan reserves for what [`ToolRegistry::add_to_request`] adds.
pub fn count_reserved_tokens(input: &ReviewInput) -> u32 {
    let has_offers = list_available_tools(input).any(|tool| is_for_reviewer(input, tool));
    let has_actions = !actions::list_allowed_actions(input).0.is_empty();
    let sections = u32::from(has_offers) + u32::from(has_actions);
    sections * (output::get_byte_limit(input) / 3) as u32
}

/// A local change has no repository name, so tools restricted by `repos` are unavailable for it.
fn list_available_tools(input: &ReviewInput) -> impl Iterator<Item = &ToolSettings> {
    let serves = |tool: &ToolSettings, repository_ref: &RepositoryRef| {
        RepositoryMatcher::new("repos", &tool.repos, &[&repository_ref.host])
            .is_ok_and(|it| it.matches(&repository_ref.format_full_name()))
    };
    input.settings.tools.iter().filter(move |tool| {
        let repository_ref = input.background.home.as_ref();
        tool.enabled
            && (tool.repos.is_empty()
                || repository_ref.is_some_and(|repository_ref| serves(tool, repository_ref)))
    })
}

fn is_for_reviewer(input: &ReviewInput, tool: &ToolSettings) -> bool {
    let (review, model) = (&input.settings.review, input.settings.model.as_ref());
    !tool.reviewer.is_empty()
        && input.limits.effort != Effort::Quick
        && review.max_tool_rounds > 0
        && model.is_none_or(|it| it.tools)
}

fn collect_facts(input: &ReviewInput) -> ChangeMetadata {
    let change = &input.change;
    let included = change.files.iter().zip(&input.kinds).filter(|(_, kind)| kind.is_some());
    let readable =
        included.filter(|(file, _)| input.reader.read_text(Side::New, &file.path).is_some());
    ChangeMetadata {
        files: readable.map(|(file, _)| file.path.clone()).collect(),
        repository: input.background.home.iter().map(|it| it.repository.as_str()).collect(),
        base: change.base.clone().unwrap_or_default(),
        head: change.head.clone().unwrap_or_default(),
    }
}

/// Copies the reviewed commit's files through `RepositoryReader` instead of a git checkout, so no
/// hook or filter runs and no links are created.
fn create_workspace(input: &ReviewInput, with_files: bool) -> std::io::Result<Workspace> {
    let name =
        input.background.home.as_ref().map(RepositoryRef::format_full_name).unwrap_or_default();
    let workspace = Workspace::create_workspace(&input.settings.storage, &name)?;
    if with_files {
        let failure = std::sync::OnceLock::new();
        input.reader.scan_files(&input.reader.list_paths(|_| true), &|path, bytes| {
            if failure.get().is_none()
                && let Err(cause) = workspace.add_file(path, bytes)
            {
                failure.get_or_init(|| cause);
            }
        });
        let unread = input.reader.failure().map(std::io::Error::other);
        failure.into_inner().or(unread).map_or_else(|| workspace.make_read_only(), Err)?;
    }
    Ok(workspace)
}
