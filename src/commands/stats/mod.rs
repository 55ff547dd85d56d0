//! `firstpass stats`: a running server's trends, through its API.

mod view;

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use firstpass_api::v1::{Period, Trends};

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::server_flags::ServerFlags;
use crate::{streams, terminal};

#[derive(Args)]
pub struct StatsArgs {
    /// Only this repository: OWNER/REPO or HOST/OWNER/REPO
    #[arg(long)]
    repo: Option<String>,
    /// 7d, 30d, 13w, 12m or all; it ends today, in UTC
    #[arg(long, default_value = "30d")]
    period: Period,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: StatsFormat,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum StatsFormat {
    Text,
    Json,
    Csv,
}

pub async fn run_stats(context: &CommandContext, args: &StatsArgs) -> Result<ExitCode, Failure> {
    let query = [("repo", args.repo.clone()), ("period", Some(args.period.to_string()))];
    let trends: Trends = args.server.create_client(context)?.get("stats", &query).await?;
    streams::write_stdout(&match if args.json { StatsFormat::Json } else { args.format } {
        StatsFormat::Text => view::render_trends(&trends),
        StatsFormat::Json => terminal::render_json(&trends),
        StatsFormat::Csv => firstpass_api::format_trends_csv(&trends),
    })?;
    Ok(ExitCode::SUCCESS)
}
