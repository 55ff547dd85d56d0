//! A report in each output format.

mod diagnostic;
mod gitlab;
mod markdown;
mod rdjsonl;
mod sarif;
#[cfg(test)]
mod tests;

pub use gitlab::render_gitlab;
pub use markdown::render_markdown;
pub use rdjsonl::render_rdjsonl;
pub use sarif::render_sarif;

use crate::{Report, escape};

pub fn render_json(report: &Report) -> String {
    let text = serde_json::to_string_pretty(report).expect("a report has only string keys");
    escape::escape_json(&text) + "\n"
}
