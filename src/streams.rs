//! Standard output and standard error. Colour is stripped where it is unsupported or disabled.

use std::io::{ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};

use crate::failure::Failure;
use crate::terminal::plain;

#[derive(Clone, Copy)]
pub enum MessageLevel {
    Error,
    Warning,
}

/// Writes a result. A broken pipe, such as from `head`, does not change the exit status.
pub fn write_stdout(text: &str) -> Result<(), Failure> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// The width of standard output, if it is a terminal.
pub fn get_terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into())
}

/// Erases the current line, so that the next output does not follow a progress bar.
pub fn clear_line() {
    if std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|it| it != "dumb") {
        std::io::stderr().write_all(b"\r\x1b[2K").ok();
    }
}

/// Writes to standard error, and ignores write errors, which cannot be reported.
pub fn write_stderr(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}

pub fn print_diagnostic(level: MessageLevel, message: &str, hint: Option<&str>) {
    let (word, colour) = match level {
        MessageLevel::Error => ("error", AnsiColor::Red),
        MessageLevel::Warning => ("warning", AnsiColor::Yellow),
    };
    let mut text = format_labelled(word, colour.on_default(), message);
    text.extend(hint.map(format_hint));
    write_stderr(&text);
}

/// Prints a hint without an error. `-q` suppresses it like a warning.
pub fn print_hint(hint: &str) {
    if tracing::enabled!(tracing::Level::WARN) {
        write_stderr(&format_hint(hint));
    }
}

fn format_hint(hint: &str) -> String {
    format_labelled("hint", AnsiColor::Cyan.on_default(), hint)
}

fn format_labelled(label: &str, style: Style, text: &str) -> String {
    let style = style.bold();
    format!("{style}{label}:{style:#} {}\n", plain(text))
}
