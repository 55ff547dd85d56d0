//! Terminal output.

pub mod eval;
mod finding;
mod plan;
mod progress;
mod report;
pub mod table;
#[cfg(test)]
mod tests;
mod view;
mod wrap;

pub use firstpass_report::escape::escape_hidden as plain;
pub use plan::render_plan;
pub use progress::ProgressBar;
pub use report::render_report;
pub use view::RenderOptions;

/// Pretty-printed JSON with terminal control characters escaped.
pub fn render_json(value: &impl serde::Serialize) -> String {
    firstpass_report::escape::escape_json(&format!("{:#}\n", serde_json::json!(value)))
}
