//! A module for each command.

mod board;
mod ci;
mod committed_settings;
mod completions;
mod database;
mod doctor;
mod eval;
mod init;
mod lessons;
mod man;
mod mcp;
mod operator;
mod review;
mod rules;
mod scan;
pub mod serve;
mod stats;

use std::process::ExitCode;

use clap::Subcommand;

use crate::context::CommandContext;
use crate::failure::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// Review a change
    Review(review::ReviewArgs),
    /// Review whole files, going on from where the last scan ended
    Scan(scan::ScanArgs),
    /// Write the team's rules in plain language, list them, and test them on a change
    Rules(rules::RulesArgs),
    /// In a CI job: review the pull request that its event is about, and answer commands
    Ci(ci::CiArgs),
    /// Review the pull requests of many repositories, from webhooks
    Serve(serve::ServeArgs),
    /// List, show, unblock, retry and cancel a server's cards
    Board(board::BoardArgs),
    /// Show a server's trends: findings, their outcomes, waits and cost
    Stats(stats::StatsArgs),
    /// List a server's lessons, and export them for CI and the terminal
    Lessons(lessons::LessonsArgs),
    /// Add, list and revoke the tokens of a server's operators
    Operator(operator::OperatorArgs),
    /// Back up a server's SQLite database, or move it to PostgreSQL
    Database(database::DatabaseArgs),
    /// Serve reviews to a coding agent, with MCP on standard input and output
    Mcp,
    /// Measure reviews against labelled cases
    Eval(eval::EvalArgs),
    /// Write starter settings for a model and for this repository
    Init(init::InitArgs),
    /// Show what is set, and test git, the data directory, tools, forges and the model
    Doctor(doctor::DoctorArgs),
    /// Print a completion script for a shell
    Completions(completions::CompletionsArgs),
    /// Write a manual page for each command
    Man(man::ManArgs),
}

impl Command {
    pub async fn dispatch_command(self, context: &CommandContext) -> Result<ExitCode, Failure> {
        match self {
            Self::Review(args) => review::run_review_command(context, &args).await,
            Self::Scan(args) => scan::run_scan_command(context, &args).await,
            Self::Rules(args) => rules::run_rules(context, &args).await,
            Self::Ci(args) => ci::run_ci(context, &args).await,
            Self::Serve(args) => serve::run_serve(context, &args).await,
            Self::Board(args) => board::run_board(context, &args).await,
            Self::Stats(args) => stats::run_stats(context, &args).await,
            Self::Lessons(args) => lessons::run_lessons(context, &args).await,
            Self::Operator(args) => operator::run_operator(context, &args).await,
            Self::Database(args) => database::run_database(context, &args).await,
            Self::Mcp => mcp::run_mcp(context).await,
            Self::Eval(args) => eval::run_eval(context, &args).await,
            Self::Init(args) => init::run_init(context, &args),
            Self::Doctor(args) => doctor::run_doctor(context, &args).await,
            Self::Completions(args) => completions::run_completions(&args),
            Self::Man(args) => man::run_man(context, &args),
        }
    }
}
