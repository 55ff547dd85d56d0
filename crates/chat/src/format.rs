//! Encodes a message as each service's JSON, within its size limit, escaping markup and mentions.

use firstpass_settings::ChatService;
use reqwest::Url;
use serde_json::{Value, json};

use crate::Message;

/// DingTalk and Feishu accept 20,000 bytes per request. The rest is reserved for the signature.
const MAX_BODY_BYTES: usize = 19_000;
const MAX_LINE_CHARS: usize = 300;
const MAX_LINK_BYTES: usize = 2_000;

/// `keyword` prefixes the title, since a bot with a keyword rule rejects messages without it.
pub fn build_body(service: ChatService, keyword: Option<&str>, message: &Message) -> Value {
    if service == ChatService::Webhook {
        return json!(message);
    }
    let title = sanitize_line(&message.title);
    let link = message.link.as_deref().and_then(sanitize_url);
    let keyword = keyword.map(|it| format!("{} ", sanitize_line(it))).unwrap_or_default();
    let mut lines: Vec<String> = message.lines.iter().map(|it| sanitize_line(it)).collect();
    loop {
        let body = match service {
            ChatService::Slack => build_slack_body(&keyword, &title, &lines, link.as_deref()),
            ChatService::DingTalk => build_dingtalk_body(&keyword, &title, &lines, link.as_deref()),
            _ => build_feishu_body(&keyword, &title, &lines, link.as_deref()),
        };
        if lines.len() < 2 || body.to_string().len() <= MAX_BODY_BYTES {
            return body;
        }
        lines.truncate(lines.len() - 2);
        lines.push("…".to_owned());
    }
}

fn sanitize_line(text: &str) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control());
    let text = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    // Clients link a bare address, and some fetch it for a preview.
    let text = text.replace("://", "：//");
    match text.char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// Percent-encodes the characters that could terminate a link in markup.
fn sanitize_url(link: &str) -> Option<String> {
    let url = Url::parse(link).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let safe = |it: char| match it {
        '(' | ')' | '|' | '<' | '>' | '\\' => format!("%{:02X}", u32::from(it)),
        _ => it.to_string(),
    };
    Some(url.as_str().chars().map(safe).collect()).filter(|it: &String| it.len() <= MAX_LINK_BYTES)
}

/// Slack has no escape for `*` and `_`, so its markup is off. Links work without it.
fn build_slack_body(keyword: &str, title: &str, lines: &[String], link: Option<&str>) -> Value {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut text = escape(&format!("{keyword}{title}"));
    text.extend(lines.iter().map(|line| format!("\n{}", escape(line))));
    text.extend(link.map(|link| format!("\n<{}>", escape(link))));
    json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
}

/// DingTalk clients differ on backslash escapes, so markup characters are replaced with their
/// full-width forms.
fn build_dingtalk_body(keyword: &str, title: &str, lines: &[String], link: Option<&str>) -> Value {
    let escape = |text: &str| convert_to_full_width(text, "[]<>*`\\");
    let mut text = match link {
        Some(link) => format!("### {keyword}[{}]({link})", escape(title)),
        None => format!("### {keyword}{}", escape(title)),
    };
    text.extend(lines.iter().map(|line| format!("\n- {}", escape(line))));
    json!({"msgtype": "markdown", "markdown": {"title": format!("{keyword}{title}"), "text": text}})
}

/// Feishu parses `<at>` tags and `[text](url)` even in plain text, and has no escape syntax.
fn build_feishu_body(keyword: &str, title: &str, lines: &[String], link: Option<&str>) -> Value {
    let escape = |text: &str| convert_to_full_width(text, "[]<>");
    let mut text = format!("{keyword}{}", escape(title));
    text.extend(lines.iter().map(|line| format!("\n{}", escape(line))));
    text.extend(link.map(|link| format!("\n{link}")));
    json!({"msg_type": "text", "content": {"text": text}})
}

fn convert_to_full_width(text: &str, characters: &str) -> String {
    let to_full_width = |it: char| char::from_u32(u32::from(it) + 0xFEE0).unwrap_or(it);
    text.chars().map(|it| if characters.contains(it) { to_full_width(it) } else { it }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const PIECES: &str =
        "(<!channel>|<at user_id=\"all\">|!\\[a\\]\\(http://a.test\\)|\n|\"|汉😀|a|&){0,120}";

    proptest! {
        #![proptest_config(Config {
            cases: 24, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn any_text_fits_and_stays_text(
            title in PIECES,
            lines in prop::collection::vec(PIECES, 0..60),
        ) {
            let link = Some("https://git.test/a(b)|c".to_owned());
            let message = Message { title, lines, link, ..Message::default() };
            for (service, field) in [
                (ChatService::Slack, "/text"),
                (ChatService::DingTalk, "/markdown/text"),
                (ChatService::Feishu, "/content/text"),
            ] {
                let body = build_body(service, Some("[review]"), &message);
                prop_assert!(body.to_string().len() <= MAX_BODY_BYTES);
                let text = body.pointer(field).and_then(Value::as_str).unwrap_or_default();
                prop_assert!(text.contains("[review] ") && text.contains("/a%28b%29%7Cc"));
                prop_assert!(!text.contains("<!") && !text.contains("<at"));
                prop_assert!(service == ChatService::Slack || !text.contains("](http://a.test"));
                prop_assert!(text.lines().count() <= message.lines.len() + 2);
            }
        }
    }
}
