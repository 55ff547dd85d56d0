//! The operator's tools: commands and MCP servers, and the findings that linters print.
//!
//! This crate is independent of reviews. Only `mcp` implements the protocol, as client and server.

mod arguments;
mod cache;
mod directories;
mod error;
pub mod findings;
mod mcp;
mod probe;
mod process;
mod tool;
mod workspace;

pub use arguments::ChangeMetadata;
pub use error::Error;
pub use mcp::server::{McpCall, McpResponse, ProgressReporter, serve_tools};
pub use probe::{ProbedTool, probe_tool};
pub use tool::{Tool, ToolDefinition, ToolOutput};
pub use workspace::{WORKTREE_PLACEHOLDER, Workspace};

/// ANSI escape codes are useless to a model, and could split a secret so that masking misses it.
fn strip_ansi_codes(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
