//! Tests a tool outside any review, for `doctor` and the console.

use std::sync::Arc;

use firstpass_settings::{StorageSettings, ToolAllowlist, ToolKind, ToolSettings};
use serde_json::Map;

use crate::{ChangeMetadata, Error, Tool, ToolDefinition, Workspace};

#[derive(Debug)]
pub struct ProbedTool {
    pub definition: ToolDefinition,
    pub for_reviewer: bool,
    pub for_rules: bool,
}

/// Lists a tool's definitions, enabled or not. Connects to an MCP server, and tests a sandbox by
/// running `true` instead of the command. No tool is called, since it may have side effects.
pub async fn probe_tool(
    settings: &ToolSettings,
    storage: &StorageSettings,
) -> Result<Vec<ProbedTool>, Error> {
    let workspace = Workspace::create_workspace(storage, "")
        .map_err(|cause| Error::failed("its directory cannot be created", cause))?;
    let workspace = Arc::new(workspace);
    let tool = Tool::open_tool(settings, &workspace).await?;
    test_sandbox(settings, &workspace).await?;
    let named = [&settings.reviewer, &settings.rules].into_iter().flat_map(|it| match it {
        ToolAllowlist::Only(names) => names.as_slice(),
        ToolAllowlist::All => &[],
    });
    for name in named {
        if !tool.definitions.iter().any(|it| it.name == *name) {
            let offered: Vec<&str> = tool.definitions.iter().map(|it| it.name.as_str()).collect();
            let offered = offered.join(", ");
            return Err(Error::Failed(format!("it has no tool `{name}`; it offers {offered}")));
        }
    }
    let offer = |definition: &ToolDefinition| ProbedTool {
        for_reviewer: settings.reviewer.contains(&definition.name),
        for_rules: settings.rules.contains(&definition.name),
        definition: definition.clone(),
    };
    Ok(tool.definitions.iter().map(offer).collect())
}

async fn test_sandbox(settings: &ToolSettings, workspace: &Arc<Workspace>) -> Result<(), Error> {
    let mut test_settings = settings.clone();
    let (ToolKind::Command(program), Some(_)) = (&mut test_settings.kind, &test_settings.sandbox)
    else {
        return Ok(());
    };
    (program.name, program.arguments) = ("true".into(), Vec::new());
    test_settings.success_codes = vec![0];
    let tool = Tool::open_tool(&test_settings, workspace).await?;
    match tool
        .invoke_tool(&test_settings.name, Map::new(), &ChangeMetadata::default())
        .await?
        .failure
    {
        Some(cause) => Err(Error::failed("its sandbox does not work", cause)),
        None => Ok(()),
    }
}
