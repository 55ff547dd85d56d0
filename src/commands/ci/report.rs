//! Sends a run's report to the server, if one is configured. A failure is only a warning.

use std::time::Duration;

use firstpass_api::v1::CiReport;
use firstpass_settings::ReportSettings;

use crate::client::ApiClient;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::run_flags::RunFlags;
use crate::streams::{self, MessageLevel};

const RETRY_DELAY: Duration = Duration::from_secs(1);

pub async fn send_report(context: &CommandContext, flags: &RunFlags, report: &CiReport) {
    let Ok(loaded) = flags.load_operator_settings(context) else { return };
    let settings = &loaded.settings.reports;
    let Some(url) = settings.url.as_ref().filter(|_| !flags.plan) else { return };
    if let Err(failure) = post_with_retry(settings, url, report).await {
        let message = format!("this run does not count in the trends: {}", failure.message());
        let hint = "check FIRSTPASS_REPORTS_URL, and FIRSTPASS_REPORTS_TOKEN, which \
            `firstpass operator add NAME --reporter` makes";
        streams::print_diagnostic(MessageLevel::Warning, &message, Some(hint));
    }
}

async fn post_with_retry(
    settings: &ReportSettings,
    url: &str,
    report: &CiReport,
) -> Result<(), Failure> {
    let token = settings.token.clone().ok_or_else(|| Failure::usage("there is no token"))?;
    let client = ApiClient::new(url, token, settings.ca_file.as_deref())?;
    if client.post_json("reports", report).await.is_ok() {
        return Ok(());
    }
    // Retry once: the server may be restarting, and it deduplicates reports by `run`.
    tokio::time::sleep(RETRY_DELAY).await;
    client.post_json("reports", report).await
}
