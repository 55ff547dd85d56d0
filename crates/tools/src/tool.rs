//! A callable tool, backed by a command or an MCP server.

use std::sync::Arc;
use std::time::Duration;

use firstpass_change::decode_text;
use firstpass_checks::MASK;
use firstpass_settings::{Program, ToolKind, ToolSettings};
use serde_json::{Map, Value, json};

use crate::mcp::client::Connection;
use crate::{ChangeMetadata, Error, WORKTREE_PLACEHOLDER, Workspace, process};

/// Replacing a shorter value everywhere would garble the output.
const MIN_SECRET_BYTES: usize = 4;

/// A callable function: a plain command, or one of an MCP server's tools.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Value,
}

/// The output of a call, with the tool's secrets masked.
#[derive(Debug)]
pub struct ToolOutput {
    pub text: String,
    /// Set if the exit status is not in `success_codes`. Linters exit non-zero on any finding.
    pub failure: Option<Error>,
}

/// Its processes are killed when it is dropped.
pub struct Tool {
    pub settings: ToolSettings,
    /// Sorted by name.
    pub definitions: Vec<ToolDefinition>,
    backend: ToolBackend,
    workspace: Arc<Workspace>,
}

enum ToolBackend {
    Command(Program),
    Server(Box<Connection>),
}

impl Tool {
    /// Starts or connects to an MCP server and lists its tools. A plain command is only located.
    pub async fn open_tool(
        settings: &ToolSettings,
        workspace: &Arc<Workspace>,
    ) -> Result<Self, Error> {
        let opened = run_with_timeout(settings, connect_backend(settings, workspace)).await;
        let (backend, mut definitions) =
            opened.map_err(|it| sanitize_error(settings, workspace, it))?;
        definitions.sort_by(|one, other| one.name.cmp(&other.name));
        for definition in &mut definitions {
            definition.description = sanitize_text(settings, workspace, &definition.description);
        }
        Ok(Self {
            settings: settings.clone(),
            definitions,
            backend,
            workspace: Arc::clone(workspace),
        })
    }

    pub async fn invoke_tool(
        &self,
        definition: &str,
        arguments: Map<String, Value>,
        facts: &ChangeMetadata,
    ) -> Result<ToolOutput, Error> {
        let call = async {
            match &self.backend {
                ToolBackend::Command(program) => self.run_command(program, &arguments, facts).await,
                ToolBackend::Server(server) => Ok(ToolOutput {
                    text: server.call_tool(definition, arguments).await?,
                    failure: None,
                }),
            }
        };
        let clean = |error| sanitize_error(&self.settings, &self.workspace, error);
        let ToolOutput { text, failure } =
            run_with_timeout(&self.settings, call).await.map_err(clean)?;
        let text = sanitize_text(&self.settings, &self.workspace, &text);
        Ok(ToolOutput { text, failure: failure.map(clean) })
    }

    async fn run_command(
        &self,
        program: &Program,
        arguments: &Map<String, Value>,
        facts: &ChangeMetadata,
    ) -> Result<ToolOutput, Error> {
        let command =
            process::build_command(&self.settings, program, &self.workspace, facts, arguments)?;
        let output = process::run_command(command, self.settings.max_output_kb).await?;
        let (text, stderr_text) = (decode_text(&output.stdout), decode_text(&output.stderr));
        let Some(code) = output.status.code() else {
            return Err(Error::Failed(format!("it was ended by {}", output.status)));
        };
        let failure = (!self.settings.success_codes.contains(&code)).then(|| {
            let detail = [stderr_text.trim(), text.trim()].into_iter().find(|it| !it.is_empty());
            let detail = detail.map(|it| format!(": {it}")).unwrap_or_default();
            Error::Failed(format!("it exited with status {code}{detail}"))
        });
        Ok(ToolOutput { text, failure })
    }
}

async fn connect_backend(
    settings: &ToolSettings,
    workspace: &Workspace,
) -> Result<(ToolBackend, Vec<ToolDefinition>), Error> {
    if let Some(name) = settings.unset.first() {
        return Err(Error::Failed(format!("the variable {name} is not set")));
    }
    let server = match &settings.kind {
        ToolKind::Command(program) => {
            process::locate_program(settings.sandbox.as_ref().unwrap_or(program))?;
            return Ok((
                ToolBackend::Command(program.clone()),
                vec![build_command_definition(settings)],
            ));
        }
        ToolKind::McpCommand(program) => {
            let (facts, arguments) = (ChangeMetadata::default(), Map::new());
            let command = process::build_command(settings, program, workspace, &facts, &arguments)?;
            Connection::connect_stdio(command, settings).await?
        }
        ToolKind::McpUrl(url) => Connection::connect_http(url.expose_secret(), settings).await?,
    };
    let definitions = server.list_tools().await?;
    Ok((ToolBackend::Server(Box::new(server)), definitions))
}

fn build_command_definition(settings: &ToolSettings) -> ToolDefinition {
    let property = |(name, description): (&String, &String)| {
        (name.clone(), json!({"type": "string", "description": description}))
    };
    let properties: Map<String, Value> = settings.parameters.iter().map(property).collect();
    let required: Vec<&String> = settings.parameters.keys().collect();
    ToolDefinition {
        name: settings.name.clone(),
        description: settings.description.clone(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    }
}

/// Fails after `settings.timeout_secs`. Dropping `work` kills its processes.
async fn run_with_timeout<T>(
    settings: &ToolSettings,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let timed = tokio::time::timeout(Duration::from_secs(settings.timeout_secs), work).await;
    timed.unwrap_or(Err(Error::TimedOut(settings.timeout_secs)))
}

fn sanitize_text(settings: &ToolSettings, workspace: &Workspace, text: &str) -> String {
    let text = crate::strip_ansi_codes(text);
    let text =
        text.replace(&*workspace.get_worktree_path().to_string_lossy(), WORKTREE_PLACEHOLDER);
    let text = text.replace(&*workspace.get_empty_directory().to_string_lossy(), ".");
    let secrets = settings.secrets.iter().map(|secret| secret.expose_secret());
    secrets.filter(|it| it.len() >= MIN_SECRET_BYTES).fold(text, |text, it| text.replace(it, MASK))
}

fn sanitize_error(settings: &ToolSettings, workspace: &Workspace, error: Error) -> Error {
    match error {
        Error::Failed(text) => Error::Failed(sanitize_text(settings, workspace, &text)),
        other => other,
    }
}
