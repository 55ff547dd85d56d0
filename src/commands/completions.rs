//! `firstpass completions`

use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::cli::Cli;
use crate::failure::Failure;
use crate::streams;

#[derive(Args)]
#[command(
    after_help = "For bash, add this line to ~/.bashrc:\n  source <(firstpass completions bash)"
)]
pub struct CompletionsArgs {
    /// The shell that will load the script
    shell: Shell,
}

pub fn run_completions(args: &CompletionsArgs) -> Result<ExitCode, Failure> {
    // Buffer the script, because the generator panics on a failed write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "firstpass", &mut script);
    streams::write_stdout(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}
