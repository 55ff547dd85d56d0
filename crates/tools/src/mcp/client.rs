//! Calls an MCP server's tools. The client declares no capabilities: no roots, no sampling.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use firstpass_change::decode_text;
use firstpass_settings::ToolSettings;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ContentBlock,
    ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use serde_json::{Map, Value};
use tokio::process::{Child, Command};

use crate::process::{self, Group};
use crate::{Error, ToolDefinition};

/// The tool list must fit in a message, however low `max_output_kb` is.
const MIN_MESSAGE_BYTES: usize = 1 << 20;
const STDERR_DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

type AnyError = dyn std::error::Error + 'static;

pub(crate) struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    max_output_kb: u64,
    _process: Option<(Child, Group)>,
}

impl Connection {
    pub async fn connect_stdio(mut command: Command, tool: &ToolSettings) -> Result<Self, Error> {
        command.stdin(Stdio::piped());
        let (mut child, group) = process::spawn_process(command)?;
        let stderr_task = tokio::spawn(process::read_stderr(child.stderr.take()));
        let Some((output, input)) = child.stdout.take().zip(child.stdin.take()) else {
            return Err(Error::Failed("it has no pipes".to_owned()));
        };
        let transport = AsyncRwTransport::new_client(output, input)
            .with_max_line_length(compute_max_message_bytes(tool));
        match build_client_config().serve_with_lifecycle(transport, build_lifecycle_mode()).await {
            Ok(service) => Ok(Self {
                service,
                max_output_kb: tool.max_output_kb,
                _process: Some((child, group)),
            }),
            Err(error) => {
                drop((child, group));
                let stderr = tokio::time::timeout(STDERR_DRAIN_TIMEOUT, stderr_task).await;
                let stderr = decode_text(&stderr.ok().and_then(Result::ok).unwrap_or_default());
                Err(match stderr.lines().rfind(|line| !line.trim().is_empty()) {
                    Some(line) => Error::failed("it did not answer as an MCP server", line),
                    None => convert_handshake_error(&error),
                })
            }
        }
    }

    pub async fn connect_http(url: &str, tool: &ToolSettings) -> Result<Self, Error> {
        let mut builder = firstpass_http::create_client_builder(tool.ca_file.as_deref(), None)
            .map_err(|cause| Error::Failed(cause.to_string()))?;
        if url.starts_with("http:") {
            // Loading system root certificates is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().map_err(|it| Error::failed("TLS cannot be set up", it))?;
        let config = StreamableHttpClientTransportConfig::with_uri(url)
            .custom_headers(build_headers(tool)?)
            .max_sse_event_size(compute_max_message_bytes(tool))
            .max_json_response_size(compute_max_message_bytes(tool));
        let transport = StreamableHttpClientTransport::with_client(client, config);
        let service =
            build_client_config().serve_with_lifecycle(transport, build_lifecycle_mode()).await;
        let service = service.map_err(|error| convert_handshake_error(&error))?;
        Ok(Self { service, max_output_kb: tool.max_output_kb, _process: None })
    }

    pub async fn list_tools(&self) -> Result<Vec<ToolDefinition>, Error> {
        let tools = self.service.list_all_tools().await.map_err(|it| self.convert_error(&it))?;
        let to_definition = |tool: rmcp::model::Tool| ToolDefinition {
            parameters: tool.schema_as_json_value(),
            name: tool.name.into_owned(),
            description: tool.description.unwrap_or_default().into_owned(),
        };
        Ok(tools.into_iter().map(to_definition).collect())
    }

    pub async fn call_tool(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<String, Error> {
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let result = self.service.call_tool(request).await.map_err(|it| self.convert_error(&it))?;
        let text = extract_text(&result);
        if text.len() as u64 > self.max_output_kb << 10 {
            Err(Error::TooMuchOutput(self.max_output_kb))
        } else if result.is_error == Some(true) {
            Err(Error::failed("it answered with an error", text))
        } else {
            Ok(text)
        }
    }

    fn convert_error(&self, error: &ServiceError) -> Error {
        match error {
            ServiceError::ResponseTooLarge { .. } => Error::TooMuchOutput(self.max_output_kb),
            ServiceError::TransportClosed => Error::Failed("it closed the connection".to_owned()),
            _ => Error::Failed(describe_root_cause(error)),
        }
    }
}

fn build_client_config() -> ClientConfig {
    ClientConfig::new(ClientCapabilities::default(), super::build_implementation_info())
}

/// Negotiates the version with newer servers, and falls back to the `initialize` handshake.
fn build_lifecycle_mode() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    }
}

/// Four times `max_output_kb`: escaping adds bytes, and a result may hold both text and data.
fn compute_max_message_bytes(tool: &ToolSettings) -> usize {
    ((tool.max_output_kb as usize) << 12).max(MIN_MESSAGE_BYTES)
}

fn build_headers(tool: &ToolSettings) -> Result<HashMap<HeaderName, HeaderValue>, Error> {
    let mut headers = HashMap::new();
    for (name, value) in &tool.headers {
        let header =
            HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose_secret()).ok());
        let (name, mut value) = header.ok_or_else(|| {
            Error::Failed(format!("the value for the header {name} is not valid"))
        })?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

fn extract_text(result: &CallToolResult) -> String {
    let text = |block: &ContentBlock| match block {
        ContentBlock::Text(it) => Some(it.text.clone()),
        ContentBlock::Resource(it) => Some(it.get_text()),
        _ => None,
    };
    let texts: Vec<String> = result.content.iter().filter_map(text).collect();
    match &result.structured_content {
        Some(data) if texts.is_empty() => data.to_string(),
        _ => texts.join("\n"),
    }
}

fn convert_handshake_error(error: &ClientInitializeError) -> Error {
    let cause = match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            return convert_handshake_error(fallback);
        }
        ClientInitializeError::TransportError { error, .. } => describe_root_cause(error),
        _ => describe_root_cause(error),
    };
    Error::failed("it did not answer as an MCP server", cause)
}

/// Removes URLs, which are private and may hold a key: errors are posted on pull requests.
fn describe_root_cause(error: &AnyError) -> String {
    let last = std::iter::successors(Some(error), |it| get_error_source(*it)).last();
    let text = last.unwrap_or(error).to_string();
    let words = text.split(' ').map(|word| if word.contains("://") { "…" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// The SDK does not give its HTTP client's error as a source.
fn get_error_source(error: &AnyError) -> Option<&AnyError> {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(cause)) => Some(cause),
        _ => error.source(),
    }
}
