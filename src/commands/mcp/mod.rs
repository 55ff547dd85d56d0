//! `firstpass mcp`

mod handlers;
mod tools;

use std::io::IsTerminal;
use std::process::ExitCode;

use firstpass_tools::{McpCall, McpResponse, serve_tools};

use self::tools::{INSTRUCTIONS, ToolRequest};
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::streams;

pub async fn run_mcp(context: &CommandContext) -> Result<ExitCode, Failure> {
    if std::io::stdin().is_terminal() {
        streams::write_stderr(
            "Serving MCP on standard input and output; a coding agent starts this itself.\n",
        );
    }
    let served = serve_tools(INSTRUCTIONS, tools::list_tools(), async |call| {
        handle_call(context, call).await.unwrap_or_else(|failure| McpResponse {
            text: format!(
                "This failed, so nothing is known about the code: {}",
                failure.format_with_hint()
            ),
            data: None,
            is_error: true,
        })
    });
    served.await.map_err(Failure::usage)?;
    Ok(ExitCode::SUCCESS)
}

async fn handle_call(context: &CommandContext, call: McpCall) -> Result<McpResponse, Failure> {
    match ToolRequest::parse(&call.name, call.arguments)? {
        ToolRequest::Review(change) => {
            handlers::handle_review(context, &change, &call.reporter).await
        }
        ToolRequest::Plan(change) => handlers::handle_plan(context, &change).await,
        ToolRequest::OpenFindings(address) => {
            handlers::handle_open_findings(context, address).await
        }
    }
}
