//! Commit messages: from mail and `git show` headers, and as a change's title and description.

use super::cursor::Cursor;
use crate::Error;

#[derive(Default)]
pub(crate) struct CommitMessage {
    subject: String,
    body: String,
}

impl CommitMessage {
    pub fn from_text(text: &str) -> Self {
        let (subject, body) = text.trim().split_once('\n').unwrap_or((text, ""));
        Self { subject: subject.trim().to_owned(), body: body.trim().to_owned() }
    }
}

/// The title and description for `messages`, oldest first. A single message gives both; otherwise
/// the title is `branch`, or the first subject without one.
pub(crate) fn build_title_and_description(
    messages: &[CommitMessage],
    branch: Option<&str>,
) -> (String, String) {
    if let [only] = messages {
        return (only.subject.clone(), only.body.clone());
    }
    let title = branch.or(messages.first().map(|first| first.subject.as_str()));
    let texts: Vec<String> = messages
        .iter()
        .map(|CommitMessage { subject, body }| format!("{subject}\n\n{body}").trim().to_owned())
        .collect();
    (title.unwrap_or_default().to_owned(), texts.join("\n\n"))
}

pub(super) fn is_at_mail(cursor: &Cursor) -> bool {
    let is_header = |line: &[u8]| {
        let name = line.split(|&byte| byte == b' ').next().unwrap_or_default();
        !line.is_empty() && (name.ends_with(b":") || name == b"From" || line[0] <= b' ')
    };
    (cursor.is_at_start() || cursor.is_at("From ") || cursor.is_at("From: "))
        && cursor.clone().take(500).take_while(|line| is_header(line)).any(is_subject)
}

fn is_subject(line: &[u8]) -> bool {
    line.starts_with(b"Subject:")
}

pub(super) fn is_at_commit(cursor: &Cursor) -> bool {
    let id = cursor.clone().consume_prefixed_line("commit ").and_then(|rest| rest.get(..7));
    id.is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
}

pub(super) fn read_mail(
    cursor: &mut Cursor,
    is_at_patch: impl Fn(&Cursor) -> bool,
) -> Result<CommitMessage, Error> {
    let mut subject = String::new();
    while let Some(line) = read_next_header(cursor, &is_at_patch) {
        let line = String::from_utf8_lossy(line);
        let (name, value) = line.split_once(':').unwrap_or_default();
        let value = value.trim();
        if name == "Subject" {
            subject = value.to_owned();
            while let Some(more) =
                cursor.consume_prefixed_line(" ").or_else(|| cursor.consume_prefixed_line("\t"))
            {
                subject.push(' ');
                subject.push_str(String::from_utf8_lossy(more).trim());
            }
        } else if name.eq_ignore_ascii_case("Content-Transfer-Encoding")
            && ["base64", "quoted-printable"].iter().any(|name| value.eq_ignore_ascii_case(name))
        {
            return Err(Error::new(format!("the mail is encoded as {value}"))
                .with_hint("apply it with `git am` and review the commit"));
        }
    }
    let mut body = Vec::new();
    while cursor.peek_line().is_some_and(|line| line != b"---")
        && !is_at_patch(cursor)
        && !(cursor.is_at("From ") && is_at_mail(cursor))
    {
        body.extend(cursor.next().map(String::from_utf8_lossy));
    }
    let subject = decode_encoded_words(&subject);
    let subject = strip_patch_tag(&subject).to_owned();
    Ok(CommitMessage { subject, body: body.join("\n").trim().to_owned() })
}

pub(super) fn read_commit(
    cursor: &mut Cursor,
    is_at_patch: impl Fn(&Cursor) -> bool,
) -> CommitMessage {
    while read_next_header(cursor, &is_at_patch).is_some() {}
    let mut lines = Vec::new();
    while cursor.is_at("    ") || cursor.peek_line().is_some_and(<[u8]>::is_empty) {
        let line = cursor.next().and_then(|line| line.get(4..));
        lines.push(String::from_utf8_lossy(line.unwrap_or_default()));
    }
    CommitMessage::from_text(&lines.join("\n"))
}

fn read_next_header<'a>(
    cursor: &mut Cursor<'a>,
    is_at_patch: impl Fn(&Cursor) -> bool,
) -> Option<&'a [u8]> {
    if is_at_patch(cursor) { None } else { cursor.next().filter(|line| !line.is_empty()) }
}

fn strip_patch_tag(subject: &str) -> &str {
    match subject.split_once(']') {
        Some((tag, rest)) if tag.starts_with('[') && tag.contains("PATCH") => rest.trim_start(),
        _ => subject,
    }
}

/// Decodes the `=?UTF-8?q?…?=` words in which git writes a subject that is not ASCII.
fn decode_encoded_words(subject: &str) -> String {
    let mut bytes = Vec::new();
    let mut follows_encoded = false;
    for word in subject.split(' ') {
        let encoded = word
            .split_at_checked(10)
            .filter(|(start, _)| start.eq_ignore_ascii_case("=?utf-8?q?"))
            .and_then(|(_, rest)| rest.strip_suffix("?="));
        if !(follows_encoded && encoded.is_some()) {
            bytes.push(b' ');
        }
        follows_encoded = encoded.is_some();
        let Some(encoded) = encoded else {
            bytes.extend(word.bytes());
            continue;
        };
        for (index, piece) in encoded.replace('_', " ").split('=').enumerate() {
            let digits = piece.get(..2).filter(|_| index > 0);
            let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
            bytes.extend(escaped);
            bytes.extend(piece.bytes().skip(if escaped.is_some() { 2 } else { 0 }));
        }
    }
    String::from_utf8_lossy(&bytes).trim().to_owned()
}
