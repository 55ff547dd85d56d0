//! A progress bar on standard error.

use std::io::IsTerminal;
use std::time::Duration;

use firstpass_report::escape;
use indicatif::{ProgressFinish, ProgressStyle};

const SPINNER: &str = "{spinner:.cyan} {msg} {elapsed:.dim}";
const BAR: &str = "{spinner:.cyan} {msg} [{bar:24.cyan/dim}] {pos}/{len} {elapsed:.dim}";
/// The spinner's interval. It ticks on a timer, since a model can send nothing for minutes.
const TICK: Duration = Duration::from_millis(120);

/// Draws nothing unless standard error is a terminal, and clears its line when dropped.
pub struct ProgressBar(Option<indicatif::ProgressBar>);

impl ProgressBar {
    pub fn new(enabled: bool) -> Self {
        let bar = || indicatif::ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        Self((enabled && std::io::stderr().is_terminal()).then(bar))
    }

    /// A `total` of zero means that the amount of work is not known.
    pub fn update_progress(&self, label: &str, done: u64, total: u64) {
        let Some(bar) = self.0.as_ref().filter(|bar| !bar.is_finished()) else { return };
        let is_first = bar.length().is_none();
        let style = ProgressStyle::with_template(if total == 0 { SPINNER } else { BAR });
        bar.set_style(style.expect("a fixed template").progress_chars("=> "));
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
        bar.set_message(escape::to_single_line(label));
        if is_first {
            bar.enable_steady_tick(TICK);
        }
    }

    pub fn finish_progress(&self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}
