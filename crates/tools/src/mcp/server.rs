//! Serves tools on standard input and output.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};

use crate::{Error, ToolDefinition};

pub struct McpCall {
    /// The name of one of the served tool definitions.
    pub name: String,
    pub arguments: Map<String, Value>,
    pub reporter: ProgressReporter,
}

/// Sends progress notifications for a call, if the client requested them.
pub struct ProgressReporter(mpsc::UnboundedSender<String>);

impl ProgressReporter {
    pub fn report_progress(&self, message: String) {
        // A call that was cancelled has no listener.
        let _ = self.0.send(message);
    }
}

pub struct McpResponse {
    pub text: String,
    pub data: Option<Value>,
    pub is_error: bool,
}

/// Serves read-only tools until the client disconnects. A cancelled call's future is dropped.
pub async fn serve_tools(
    instructions: &str,
    definitions: Vec<ToolDefinition>,
    answer: impl AsyncFn(McpCall) -> McpResponse,
) -> Result<(), Error> {
    let (calls, mut waiting) = mpsc::unbounded_channel();
    let handler = McpHandler { instructions: instructions.to_owned(), definitions, calls };
    let service = match handler.serve(rmcp::transport::io::stdio()).await {
        Ok(service) => service,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(Error::failed("the client does not implement MCP", error)),
    };
    let answer = &answer;
    let mut ended = std::pin::pin!(service.waiting());
    let mut running = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some((call, mut reply)) = waiting.recv() => running.push(async move {
                tokio::select! {
                    answered = answer(call) => drop(reply.send(answered)),
                    () = reply.closed() => tracing::info!("a call was cancelled"),
                }
            }),
            Some(()) = running.next() => {}
            _ = &mut ended => return Ok(()),
        }
    }
}

/// Forwards calls to [`serve`], so that their futures need not be `'static` or `Send`.
struct McpHandler {
    instructions: String,
    definitions: Vec<ToolDefinition>,
    calls: mpsc::UnboundedSender<(McpCall, oneshot::Sender<McpResponse>)>,
}

impl ServerHandler for McpHandler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(super::build_implementation_info())
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |it: &ToolDefinition| {
            let schema = Arc::new(it.parameters.as_object().cloned().unwrap_or_default());
            rmcp::model::Tool::new(it.name.clone(), it.description.clone(), schema)
                .with_annotations(ToolAnnotations::new().read_only(true))
        };
        Ok(ListToolsResult::with_all_items(self.definitions.iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.definitions.iter().any(|it| it.name == request.name) {
            return Err(ErrorData::invalid_params("there is no such tool", None));
        }
        let ended = || ErrorData::internal_error("the call was cancelled", None);
        let (reporter, mut reports) = mpsc::unbounded_channel();
        let (reply, mut answered) = oneshot::channel();
        let call = McpCall {
            name: request.name.into_owned(),
            arguments: request.arguments.unwrap_or_default(),
            reporter: ProgressReporter(reporter),
        };
        self.calls.send((call, reply)).map_err(|_| ended())?;
        let (token, mut steps) = (context.meta.get_progress_token(), 0.0);
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(ended()),
                Some(message) = reports.recv() => if let Some(token) = &token {
                    steps += 1.0;
                    let progress = ProgressNotificationParam::new(token.clone(), steps);
                    // A failed progress notification does not affect the result.
                    let _ = context.peer.notify_progress(progress.with_message(message)).await;
                },
                answer = &mut answered => return Ok(to_call_result(answer.map_err(|_| ended())?).into()),
            }
        }
    }
}

fn to_call_result(answer: McpResponse) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(answer.text)]);
    (result.structured_content, result.is_error) = (answer.data, Some(answer.is_error));
    result
}
