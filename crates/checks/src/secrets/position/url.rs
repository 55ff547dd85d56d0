//! Credentials in URLs, and in data source names such as `user:password@tcp(host)/db`.

use crate::path_classification::is_one_of;
use crate::secrets::line::{Literal, get_last_identifier};
use crate::secrets::name::SecretNameKind;
use crate::secrets::source::{Evidence, SourceScan};
use crate::secrets::{Confidence, SecretKind, rating, value};

pub(super) fn find_secrets(source: &mut SourceScan, index: usize) {
    let line = source.lines[index];
    if !line.contains('@') {
        return;
    }
    let mut start = 0;
    for word in line.split_inclusive(is_delimiter) {
        if word.contains("://") {
            find_in_urls(source, index, start, word);
        } else if word.contains('@') {
            find_in_data_source_name(source, index, start, word);
        }
        start += word.len();
    }
}

fn is_delimiter(c: char) -> bool {
    !c.is_ascii_graphic() || "\"'`\\".contains(c)
}

fn find_in_urls(source: &mut SourceScan, index: usize, word_start: usize, word: &str) {
    let mut next_start = word_start;
    for (number, url) in word.split("://").enumerate() {
        let start = next_start;
        next_start += url.len() + "://".len();
        // An unescaped `/` in a password, as in base64, is before the first `@`.
        let Some(first_at) = url.find('@').filter(|_| number > 0) else { continue };
        let end = url[first_at..].find('/').map_or(url.len(), |length| first_at + length);
        let Some((credentials, host)) = url[..end].rsplit_once('@') else { continue };
        let Some((user, password)) = credentials.split_once(':') else {
            if !credentials.contains('/') && value::is_random(credentials) {
                let range = start..start + credentials.len();
                source.record_match(index, range, SecretKind::UrlPassword, Confidence::Possible);
            }
            continue;
        };
        // In `host:8080?to=a@b` the `@` is not part of the authority.
        let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_port =
            after_port.len() < password.len() && after_port.starts_with(['?', ',', ';', '/']);
        if is_port
            || user.contains(['?', '[', '(', '/'])
            || password.starts_with(['(', '['])
            || value::is_reference(password)
            || value::is_placeholder(password)
        {
            continue;
        }
        let is_real = password.len() >= 6
            && password != user
            && password != "x-oauth-basic"
            && !value::is_dummy_value(password)
            && (rating::should_report(password, SecretNameKind::Password) || is_remote(host));
        let from = start + user.len() + 1;
        let confidence = if is_real { Confidence::Likely } else { Confidence::Possible };
        source.record_match(
            index,
            from..from + password.len(),
            SecretKind::UrlPassword,
            confidence,
        );
    }
}

/// Finds `user:password@host` without a scheme, and Oracle's `thin:user/password@host`.
fn find_in_data_source_name(source: &mut SourceScan, index: usize, start: usize, word: &str) {
    let Some((credentials, host)) = word.rsplit_once('@') else { return };
    let oracle = credentials.split_once(":thin:").and_then(|(_, it)| it.split_once('/'));
    let Some((user, password)) = oracle.or_else(|| credentials.split_once(':')) else { return };
    let has_protocol = ["tcp(", "unix(", "(", "/"].iter().any(|it| host.starts_with(it));
    let evidence = if oracle.is_some() || has_protocol {
        Evidence::Direct
    } else if host.starts_with(char::is_alphanumeric)
        && !host.starts_with("sha")
        && !password.contains(['/', ':', '='])
        && !is_one_of(get_last_identifier(user), &["", "mailto", "npm", "sip", "xmpp", "acct"])
    {
        Evidence::Indirect
    } else {
        return;
    };
    let end = start + credentials.len();
    let literal = Literal { line: index, range: end - password.len()..end, is_quoted: false };
    source.add_candidate(&literal, SecretNameKind::Password, evidence);
}

/// Whether the host is a real one, and not this machine, a container's name or an example.
fn is_remote(host: &str) -> bool {
    const PLACEHOLDER_LABELS: &[&str] =
        &["example", "localhost", "test", "invalid", "host", "hostname", "domain", "foo", "127"];
    let host = host.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-').next();
    host.is_some_and(|host| {
        host.contains('.') && !host.split('.').any(|label| is_one_of(label, PLACEHOLDER_LABELS))
    })
}
