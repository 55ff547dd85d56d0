//! The command line, and the flags that several commands share.

#[cfg(test)]
mod reference;

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{ArgAction, Args, Parser};
use firstpass_settings::RepositoryName;
use firstpass_types::{Effort, Severity};

use crate::binding::parse_repository_name;
use crate::commands::Command;

const EXIT_STATUS: &str = "\
Exit status:
    0  done
    1  a finding reached --fail-on
    2  wrong usage, settings or input
    3  a failure of the model or forge left the work incomplete,
       or --fail-on is set and the review is incomplete for any reason
  130  interrupted; 143 after SIGTERM";

#[derive(Parser)]
#[command(version, about, after_help = EXIT_STATUS, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: GlobalFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalFlags {
    /// Run as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// The operator's settings file, instead of the one in your configuration directory
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Read variables from this file; real ones win over it
    #[arg(long, global = true, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    /// For model bindings: the repository that the code belongs to, as [HOST/]OWNER/REPO
    #[arg(long, global = true, value_name = "REPO", value_parser = parse_repository_name)]
    pub as_repository: Option<RepositoryName>,
    /// Send unbound code to [models.NAME], or with `default` to the default model
    #[arg(long, global = true, value_name = "NAME")]
    pub use_model: Option<String>,
    /// Log more; repeat for details
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Show no progress and no warnings
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
}

/// Flags that override settings of `[review]`.
#[derive(Args, Default)]
pub struct ReviewFlags {
    /// How hard the model looks
    #[arg(long, ignore_case = true, value_parser = Effort::ALL.map(Effort::name))]
    effort: Option<String>,
    /// Withhold findings below this severity
    #[arg(long, value_name = "SEVERITY", ignore_case = true, value_parser = create_severity_parser(&[]))]
    min_severity: Option<String>,
    /// Exit with status 1 when a finding reaches this severity, and 3 when the review is incomplete
    #[arg(long, value_name = "SEVERITY", ignore_case = true, value_parser = create_severity_parser(&["never"]))]
    fail_on: Option<String>,
    /// The language of the findings, such as en, zh-CN or ko
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
}

impl ReviewFlags {
    /// The keys that were given, with their values.
    pub fn list_overrides(&self) -> Vec<(&str, &str)> {
        let flags = [
            ("effort", &self.effort),
            ("min_severity", &self.min_severity),
            ("fail_on", &self.fail_on),
            ("language", &self.language),
        ];
        flags.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?))).collect()
    }
}

fn create_severity_parser(extra_values: &[&'static str]) -> PossibleValuesParser {
    PossibleValuesParser::new(Severity::DESCENDING.map(Severity::name).iter().chain(extra_values))
}
