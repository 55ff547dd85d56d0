//! Tests of the operator's tools and chat channels.

use firstpass_chat::Message;
use firstpass_checks::MASK;
use firstpass_probe::ProbeResult;
use firstpass_pull_request::{MessageCatalog, send_message};
use firstpass_report::escape::truncate_with_ellipsis;
use firstpass_settings::ToolKind;
use firstpass_tools::ProbedTool;
use firstpass_types::Locale;
use serde_json::json;

use super::TaskResult;
use crate::{Config, Error, Server};

const MAX_TEXT_BYTES: usize = 2_000;

/// Returns one result for each operation that the tool offers.
pub async fn test_tool(config: &Config, name: &str) -> Result<Vec<ProbeResult>, Error> {
    let tool = config.find_configured_tool(name)?;
    let sanitize = |mut text: String| {
        // The URL can contain an API key, and error messages quote it.
        if let ToolKind::McpUrl(url) = &tool.kind {
            let query = url.expose_secret().split_once('?').map(|(_, query)| query);
            for private in
                [url.expose_secret()].into_iter().chain(query.filter(|it| !it.is_empty()))
            {
                text = text.replace(private, MASK);
            }
        }
        truncate_with_ellipsis(&config.mask(&text), MAX_TEXT_BYTES).to_string()
    };
    let offers = firstpass_tools::probe_tool(tool, &config.settings.storage).await;
    let offers = offers.map_err(|error| Error::Failed(sanitize(error.to_string())))?;
    let check = |ProbedTool { definition: offering, for_reviewer, for_rules }| {
        let users = match (for_reviewer, for_rules) {
            (true, true) => "for the reviewer and rules",
            (true, false) => "for the reviewer",
            (false, true) => "for rules",
            (false, false) => "not allowed",
        };
        let notes = Some(sanitize(offering.description)).filter(|it| *it != tool.description);
        ProbeResult {
            name: offering.name,
            result: Ok(users.to_owned()),
            notes: Vec::from_iter(notes),
        }
    };
    Ok(offers.into_iter().map(check).collect())
}

pub async fn test_channel(
    server: &Server,
    config: &Config,
    name: &str,
) -> Result<TaskResult, Error> {
    let channel = config.settings.channels.iter().find(|channel| channel.name == name);
    let channel = channel.ok_or_else(|| Error::Refused("it is not configured".into()))?;
    let catalog = MessageCatalog(Locale::from_code(&config.settings.review.language));
    let message = Message {
        id: format!("test:{}", server.store().now()),
        event: "test".to_owned(),
        title: catalog.format_chat_test().to_owned(),
        lines: Vec::new(),
        link: config.settings.server.public_url.clone(),
        data: json!({}),
    };
    let sent = send_message(channel, &message).await;
    sent.map_err(|failure| Error::Failed(failure.to_string()))?;
    Ok(TaskResult::Checks(Vec::new()))
}
