//! Tests each of the operator's tools.

use firstpass_settings::Settings;
use firstpass_tools::{ProbedTool, probe_tool};

use super::{TestReporter, print_skipped};
use crate::failure::Failure;

pub async fn test_tools(
    settings: &Settings,
    offline: bool,
    tests: &mut TestReporter,
) -> Result<(), Failure> {
    for tool in &settings.tools {
        let name = format!("tool {}", tool.name);
        if !tool.enabled {
            print_skipped(&name, "it is switched off")?;
        } else if offline {
            print_skipped(&name, "not started, because of --offline")?;
        } else {
            let offers = probe_tool(tool, &settings.storage).await.map_err(|error| {
                Failure::usage(format!("the tool `{}` does not work: {error}", tool.name))
                    .hint(format!("correct [tools.{}] in the operator's file", tool.name))
            });
            tests.record_result(
                &name,
                offers.map(|it| Vec::from_iter(it.iter().map(format_tool_function)).join(", ")),
            )?;
        }
    }
    Ok(())
}

fn format_tool_function(offer: &ProbedTool) -> String {
    let users = match (offer.for_reviewer, offer.for_rules) {
        (true, true) => "reviewer and rules",
        (true, false) => "reviewer",
        (false, true) => "rules",
        (false, false) => "not allowed",
    };
    format!("{} ({users})", offer.definition.name)
}
