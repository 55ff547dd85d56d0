//! The bot's messages in English, Chinese and Korean. Those shared with reports are in
//! `firstpass_report::wording`. Callers escape the arguments.

mod chat;
mod replies;
mod reviews;
mod server;

use firstpass_report::escape;
use firstpass_types::Locale;

#[derive(Clone, Copy)]
pub struct MessageCatalog(pub Locale);

/// Formats a bot command as inline code, so that it mentions nobody.
pub fn format_command(name: &str, command_text: &str) -> String {
    escape::format_code_span(&format!("@{} {command_text}", name.trim_start_matches(['@', '/'])))
}
