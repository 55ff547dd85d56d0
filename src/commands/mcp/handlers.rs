//! Handles MCP tool calls. Nothing here prints to standard output or writes to a forge.

use firstpass_change::ChangeSource;
use firstpass_forge::PullAddress;
use firstpass_pull_request::ForgeHost;
use firstpass_report::{Report, render};
use firstpass_review::{PlanPurpose, Progress, ReviewRequest, prepare_review, run_blocking};
use firstpass_settings::Settings;
use firstpass_tools::{McpResponse, ProgressReporter};
use firstpass_types::Locale;

use super::tools::{LocalChange, parse_run_flags};
use crate::commands::committed_settings::revert_committed_exemptions;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::pull::{OpenOutcome, PullJob, PullRequestTarget};
use crate::run_flags::{ADD_MODEL_HINT, RunFlags};
use crate::terminal;

const NO_REVIEW_HINT: &str = "No review was found. If another account posts them, list it in \
    `pull_request.trusted_accounts` in the operator's settings.";

pub async fn handle_review(
    context: &CommandContext,
    change: &LocalChange,
    reporter: &ProgressReporter,
) -> Result<McpResponse, Failure> {
    let flags = change.to_run_flags(&[])?;
    let (settings, source) = open_local_change(context, change, &flags).await?;
    let models = flags.connect_models(&settings)?;
    let on_progress = |progress| {
        reporter.report_progress(match progress {
            Progress::Planning => "Reading the change".to_owned(),
            Progress::Reviewing { done, total } => format!("Reviewing: {done} of {total}"),
            Progress::Verifying { done, total } => format!("Verifying: {done} of {total}"),
        });
    };
    on_progress(Progress::Planning);
    let prepared =
        prepare_review(ReviewRequest::new(source, &settings), models.as_ref(), PlanPurpose::Review)
            .await?;
    let report = firstpass_review::run_review(&prepared, models.as_ref(), &on_progress).await;
    build_tool_result(&report, &settings, models.is_none().then_some(ADD_MODEL_HINT))
}

pub async fn handle_plan(
    context: &CommandContext,
    change: &LocalChange,
) -> Result<McpResponse, Failure> {
    let (settings, source) =
        open_local_change(context, change, &change.to_run_flags(&["--plan"])?).await?;
    let preview = prepare_review(ReviewRequest::new(source, &settings), None, PlanPurpose::Preview)
        .await?
        .build_preview();
    Ok(McpResponse {
        text: anstream::adapter::strip_str(&terminal::render_plan(&preview, false)).to_string(),
        data: Some(serde_json::to_value(preview).map_err(Failure::usage)?),
        is_error: false,
    })
}

pub async fn handle_open_findings(
    context: &CommandContext,
    address: PullAddress,
) -> Result<McpResponse, Failure> {
    let flags = parse_run_flags(["--checks-only".to_owned()])?;
    // Allow only configured forges: prompt injection could make an agent name any host.
    if address.site.is_some() {
        let operator = flags.load_operator_settings(context)?.settings;
        let (host, _) = ForgeHost::from_pull_address(&operator, &address, &[])?;
        if host.configuration_hint.is_some() || !host.settings.has_credentials() {
            return Err(Failure::usage(format!("{} is not a configured forge", host.name()))
                .hint("the operator sets a forge's address and token"));
        }
    }
    let job = PullJob {
        context,
        flags: &flags,
        target: PullRequestTarget::Named(address),
        commit: None,
        posts: false,
    };
    let opened = match job.open_pull().await? {
        OpenOutcome::Ready(opened) => opened,
        OpenOutcome::Closed(notice, _) => return Err(Failure::usage(notice)),
    };
    let report = opened.load_current_report().await?;
    let is_unreviewed = report.model.is_none() && report.findings.is_empty() && !report.complete;
    build_tool_result(&report, &opened.settings, is_unreviewed.then_some(NO_REVIEW_HINT))
}

async fn open_local_change(
    context: &CommandContext,
    change: &LocalChange,
    flags: &RunFlags,
) -> Result<(Settings, ChangeSource), Failure> {
    let mut settings = flags.load_settings(context)?;
    let (dir, target) = (context.dir.clone(), change.resolve_target()?);
    let mut source = run_blocking(move || firstpass_change::open_change(&dir, target)).await?;
    revert_committed_exemptions(context, flags, &mut source, &mut settings)?;
    Ok((settings, source))
}

fn build_tool_result(
    report: &Report,
    settings: &Settings,
    hint: Option<&str>,
) -> Result<McpResponse, Failure> {
    let markdown = render::render_markdown(report, Locale::from_code(&settings.review.language));
    Ok(McpResponse {
        text: markdown + &hint.map(|hint| format!("\n{hint}\n")).unwrap_or_default(),
        data: Some(serde_json::to_value(report).map_err(Failure::usage)?),
        is_error: !report.failures.is_empty(),
    })
}
