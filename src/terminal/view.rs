//! How a report is laid out for its reader.

use annotate_snippets::renderer::DEFAULT_TERM_WIDTH;
use firstpass_types::Locale;

/// For a file or a CI log.
const PLAIN_COLUMNS: usize = 80;
const MIN_COLUMNS: usize = 40;
/// Longer lines of prose are hard to read.
const MAX_TEXT_COLUMNS: usize = 100;

#[derive(Clone, Copy)]
pub struct RenderOptions {
    pub locale: Locale,
    pub verbose: bool,
    /// The terminal's width; none if the report goes elsewhere.
    pub columns: Option<usize>,
}

impl RenderOptions {
    pub(super) fn get_text_columns(self) -> usize {
        self.columns.map_or(PLAIN_COLUMNS, |it| it.clamp(MIN_COLUMNS, MAX_TEXT_COLUMNS))
    }

    pub(super) fn get_code_columns(self) -> usize {
        self.columns.map_or(DEFAULT_TERM_WIDTH, |it| it.max(MIN_COLUMNS))
    }
}
