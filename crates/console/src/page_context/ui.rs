//! Template helpers that format numbers, times, links and icons. All times are in UTC.

use std::fmt::Display;

use askama::filters::{Html, Safe, escape};
pub use firstpass_api::format::{Number, compact, count, counted, money, words};
use firstpass_store::Millis;
use jiff::Timestamp;
use serde::Serialize;

pub use super::assets::{ICON, SCRIPT, STYLE};

pub fn format_bytes(size: impl Number) -> String {
    match size.as_f64() {
        size @ 1_048_576.0.. => format!("{:.0} MiB", size / 1_048_576.0),
        size @ 1024.0.. => format!("{:.0} KiB", size / 1024.0),
        size => counted(size, "byte"),
    }
}

/// Formats `millis` as `850 ms`, `4.2 s`, `12 min`, `3.5 h` or `2.0 days`.
pub fn format_duration(millis: impl Number) -> String {
    match millis.as_f64() / 1000.0 {
        seconds @ 172_800.0.. => format!("{:.1} days", seconds / 86_400.0),
        seconds @ 5_400.0.. => format!("{:.1} h", seconds / 3_600.0),
        seconds @ 100.0.. => format!("{:.0} min", seconds / 60.0),
        seconds @ 1.0.. => format!("{seconds:.1} s"),
        seconds => format!("{:.0} ms", seconds * 1000.0),
    }
}

fn format_timestamp(at: impl Number, format: &str) -> String {
    let time = Timestamp::from_millisecond(at.as_f64() as Millis);
    time.map_or_else(|_| "?".to_owned(), |time| time.strftime(format).to_string())
}

/// `2026-03-01`
pub fn format_date(at: impl Number) -> String {
    format_timestamp(at, "%F")
}

/// `2026-03-01T14:05:09Z`, for programs.
pub fn format_iso_time(at: impl Number) -> String {
    format_timestamp(at, "%FT%TZ")
}

/// `2026-03-01 14:05:09`
pub fn render_time(at: impl Number) -> Safe<String> {
    render_time_element(at.as_f64() as Millis, &format_timestamp(at, "%F %T"))
}

pub(super) fn render_time_element(at: Millis, text: &str) -> Safe<String> {
    let exact = format_timestamp(at, "%F %T UTC");
    Safe(format!(r#"<time datetime="{}" title="{exact}">{text}</time>"#, format_iso_time(at)))
}

pub(super) fn format_relative_time(at: Millis, now: Millis) -> String {
    let span = match at.abs_diff(now) / 60_000 {
        0 if at > now.saturating_add(1000) => return "in a moment".to_owned(),
        0 => return "just now".to_owned(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes @ ..1440 => format!("{} h", minutes / 60),
        minutes @ ..43_200 => counted(minutes / 1440, "day"),
        _ => return format_date(at),
    };
    if at > now { format!("in {span}") } else { format!("{span} ago") }
}

/// `follow_up` as `Follow up`.
pub fn format_heading(name: impl Display) -> String {
    capitalize_first(&words(name))
}

/// Capitalizes the error message `message` and adds a final period.
pub fn format_sentence(message: impl AsRef<str>) -> String {
    let message = message.as_ref().trim();
    capitalize_first(message) + if message.ends_with(['.', '?', '!']) { "" } else { "." }
}

fn capitalize_first(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The JSON string that `value` serializes to.
pub fn get_json_name(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

/// Escapes `text` as HTML and renders backtick spans as `<code>`.
pub fn render_inline_code(text: impl AsRef<str>) -> Safe<String> {
    let Ok(escaped) = escape(text.as_ref(), Html);
    let escaped = escaped.to_string();
    let (mut html, mut rest) = (String::new(), escaped.as_str());
    while let Some((before, after)) = rest.split_once('`') {
        match after.split_once('`').filter(|(code, _)| !code.is_empty() && !code.contains('\n')) {
            Some((code, after)) => {
                (html, rest) = (html + before + "<code>" + code + "</code>", after)
            }
            None => (html, rest) = (html + before + "`", after),
        }
    }
    Safe(html + rest)
}

/// `HOST/OWNER/REPO` as `OWNER/REPO`.
pub fn strip_repo_host(repo: &str) -> &str {
    repo.split_once('/').map_or(repo, |(_, name)| name)
}

pub fn abbreviate_commit(commit: &str) -> &str {
    &commit[..commit.floor_char_boundary(7)]
}

/// Whether the untrusted `url` is HTTP(S), and so safe to link to.
pub fn is_http_url(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// The class for a card's state or a finding's outcome.
pub fn get_state_class(state: impl Display) -> &'static str {
    match state.to_string().as_str() {
        "failed" => "bad",
        "blocked" => "accent",
        "waiting" | "open" | "merged_open" => "warn",
        "running" => "info",
        "done" | "fixed" => "good",
        _ => "",
    }
}

pub fn get_verdict_class(verdict: &str) -> &'static str {
    match verdict {
        "clean" => "good",
        "comments" => "info",
        "blocked" => "bad",
        _ => "warn",
    }
}

/// Renders the symbol `name` from `templates/icons.html`, hidden from screen readers.
pub fn render_icon(name: &'static str) -> Safe<String> {
    Safe(format!(r##"<svg class="icon" aria-hidden="true"><use href="#i-{name}"/></svg>"##))
}

/// Percent-encodes `text` for a query value or a path. Slashes are not encoded.
pub fn encode_url_part(text: impl AsRef<str>) -> String {
    let letter = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.as_ref().bytes().map(letter).collect()
}

/// Empty values are left out.
pub fn append_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut link = path.to_owned();
    for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
        let separator = if link.len() == path.len() { '?' } else { '&' };
        link += &format!("{separator}{}={}", encode_url_part(name), encode_url_part(value));
    }
    link
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_use_the_nearest_unit() {
        assert_eq!([850, 4200, 720_000].map(format_duration), ["850 ms", "4.2 s", "12 min"]);
    }

    #[test]
    fn prose_makes_only_code_of_its_text() {
        let html = render_inline_code("<b> `a<b` ``` é `x\ny").0;
        assert_eq!(html, "&#60;b&#62; <code>a&#60;b</code> ``<code> é </code>x\ny");
    }

    #[test]
    fn times_read_well_both_ways() {
        let now = 100 * 86_400_000;
        let spans = [-5, -120_000, 7_200_000, -86_400_000, -now];
        let read = spans.map(|span| format_relative_time(now + span, now));
        assert_eq!(read, ["just now", "2 min ago", "in 2 h", "1 day ago", "1970-01-01"]);
        assert_eq!(format_date(i64::MAX), "?");
    }
}
