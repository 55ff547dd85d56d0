//! The `firstpass` command.

mod binding;
mod change_selector;
mod ci_report;
mod cli;
mod client;
mod commands;
mod context;
mod failure;
mod files;
mod format_flags;
mod linter_findings;
mod local_server;
mod logging;
mod output;
mod pull;
mod remotes;
mod run_flags;
mod server_flags;
mod signals;
mod streams;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use crate::cli::Cli;
use crate::commands::Command;
use crate::context::CommandContext;
use crate::failure::Failure;

fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => run_command(cli),
        Err(usage_error) if usage_error.use_stderr() => usage_error.exit(),
        Err(help) => {
            streams::write_stdout(&help.render().ansi().to_string()).map(|()| ExitCode::SUCCESS)
        }
    };
    outcome.unwrap_or_else(|failure| failure.print_error())
}

fn run_command(cli: Cli) -> Result<ExitCode, Failure> {
    if matches!(cli.command, Command::Serve(_)) {
        return run_server(cli);
    }
    logging::init_logging(cli.global.verbose, cli.global.quiet);
    let stopped = signals::spawn_listener()?;
    let context = CommandContext::new(cli.global)?;
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        // Dropping the command's future kills its tools and deletes their copy of the code.
        tokio::select! {
            biased;
            Ok(status) = stopped => Ok(ExitCode::from(status)),
            outcome = cli.command.dispatch_command(&context) => outcome,
        }
    });
    // A hanging DNS lookup must not delay the exit.
    runtime.shutdown_background();
    signals::exit_if_stopped();
    outcome
}

/// A server reads `.env`, uses every core, and has its own logs and signals.
fn run_server(mut cli: Cli) -> Result<ExitCode, Failure> {
    let has_env_file = cli.global.dir.clone().unwrap_or_default().join(".env").is_file();
    cli.global.env_file = cli.global.env_file.or(has_env_file.then(|| ".env".into()));
    let (verbose, quiet) = (cli.global.verbose, cli.global.quiet);
    let context = CommandContext::new(cli.global)?;
    let is_json =
        commands::serve::get_settings_source(&context).load_config()?.settings.server.json_logs;
    logging::init_server_logging(verbose, quiet, is_json);
    let runtime = Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(cli.command.dispatch_command(&context));
    runtime.shutdown_background();
    outcome
}
