//! The choice between text for people and JSON for programs.

use clap::{Args, ValueEnum};
use serde_json::Value;

use crate::failure::Failure;
use crate::{streams, terminal};

#[derive(Args)]
pub struct FormatFlags {
    /// The output's format
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The same as --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl FormatFlags {
    pub fn get_format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

impl Format {
    pub fn print_output(self, json: &Value, text: impl FnOnce() -> String) -> Result<(), Failure> {
        streams::write_stdout(&match self {
            Self::Text => text(),
            Self::Json => terminal::render_json(json),
        })
    }
}
