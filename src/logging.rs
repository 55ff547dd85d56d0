//! Logging to standard error, at the level that `-v` and `-q` select.

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::{FormatFields, time};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;

use crate::streams;

pub fn init_logging(verbose: u8, quiet: bool) {
    let level = match verbose {
        _ if quiet => LevelFilter::ERROR,
        0 => LevelFilter::WARN,
        1 => LevelFilter::INFO,
        2 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| {
            streams::clear_line();
            std::io::stderr()
        })
        .with_timer(time::uptime())
        .with_target(verbose > 1)
        .log_internal_errors(false);
    let output = if verbose == 0 { DiagnosticLayer.boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(output).with(create_target_filter(level)).init();
}

pub fn init_server_logging(verbose: u8, quiet: bool, is_json: bool) {
    let level = match verbose {
        _ if quiet => LevelFilter::WARN,
        0 => LevelFilter::INFO,
        1 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = lines.log_internal_errors(false);
    let lines = match is_json {
        true => lines.json().flatten_event(true).with_span_list(false).boxed(),
        false => lines.boxed(),
    };
    tracing_subscriber::registry().with(lines).with(create_target_filter(level)).init();
}

/// Disables library logs at every level, since they can contain headers and URLs with keys.
fn create_target_filter(level: LevelFilter) -> Targets {
    Targets::new().with_target("firstpass", level)
}

/// Formats log events like the command's other diagnostics. Used without `-v`.
struct DiagnosticLayer;

impl<S: Subscriber> Layer<S> for DiagnosticLayer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        if DefaultFields::new().format_fields(Writer::new(&mut message), event).is_ok() {
            let is_error = *event.metadata().level() == Level::ERROR;
            let level = if is_error {
                streams::MessageLevel::Error
            } else {
                streams::MessageLevel::Warning
            };
            streams::clear_line();
            streams::print_diagnostic(level, &message, None);
        }
    }
}
