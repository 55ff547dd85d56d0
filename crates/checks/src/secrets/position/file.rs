//! Files whose name or format says where the secrets are.

use std::sync::LazyLock;

use firstpass_types::path;
use regex::bytes::Regex;

use crate::path_classification::{self, Syntax, is_listed};
use crate::secrets::line::{Literal, ScannedLine, compile_pattern, measure_key_indent};
use crate::secrets::name::{SecretNameKind, classify_name};
use crate::secrets::source::{Evidence, SourceScan};
use crate::secrets::{Confidence, MASK, SecretKind, value};

#[derive(Clone, Copy)]
enum SecretFileFormat {
    /// Colon-separated fields; the secret starts after this many.
    Fields(usize),
    /// A host, whitespace and `user:password`.
    HostMap,
    /// Words, of which the one after `password` or `account` is secret.
    Netrc,
    /// The whole file is one secret, or it holds `key: value` entries of which any may be one.
    SecretStore,
    /// `NAME=value`, where a generated value is secret under any name.
    Environment,
}

/// File names, without a leading `.` or `_`.
const FORMATS: &[(&str, SecretFileFormat)] = &[
    ("pgpass pgpass.conf", SecretFileFormat::Fields(4)),
    ("htdigest passwd.client", SecretFileFormat::Fields(2)),
    ("sasl_passwd sasl_password relay_passwd", SecretFileFormat::HostMap),
    ("htpasswd shadow passwd-s3fs rsyncd.secrets", SecretFileFormat::Fields(1)),
    ("netrc authinfo", SecretFileFormat::Netrc),
    ("erlang.cookie userlist.txt chap-secrets pap-secrets", SecretFileFormat::SecretStore),
];
const SECRET_DIRECTORIES: &str = "secrets .secrets secret credentials .credentials";
const DATA_EXTENSIONS: &[&str] = &["json", "toml", "yml", "yaml", "ini", "properties", "tfvars"];

/// A key and its operator, at the start of a line.
static ENTRY_KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r#"^(?:export )?["']?[\w./-]{1,80}["']?(?:\s*:(?:\s+|$)|\s*=\s*)"#)
});

pub(super) fn find_secrets(source: &mut SourceScan) {
    let Some(format) = detect_format(source) else { return };
    for index in 0..source.lines.len() {
        let Some(line) = source.parse_line(index).filter(|it| !it.text.starts_with('#')) else {
            continue;
        };
        match format {
            SecretFileFormat::Fields(count) => add_field(source, &line, count),
            SecretFileFormat::HostMap => add_host_password(source, &line),
            SecretFileFormat::Netrc => add_netrc_words(source, &line),
            SecretFileFormat::Environment => {
                let (key, literal) = find_entry(&line);
                if !key.is_empty() {
                    source.add_candidate(&literal, SecretNameKind::Key, Evidence::Direct);
                }
            }
            SecretFileFormat::SecretStore => add_stored_secret(source, &line),
        }
    }
}

fn detect_format(source: &SourceScan) -> Option<SecretFileFormat> {
    let file_name = path::get_file_name(source.path).trim_start_matches(['.', '_']);
    let (stem, extension) = file_name.rsplit_once('.').unwrap_or((file_name, ""));
    let known = FORMATS
        .iter()
        .find(|(names, _)| is_listed(file_name, names) || is_listed(extension, names));
    if let Some((_, format)) = known {
        return Some(*format);
    }
    let is_plain =
        is_listed(extension, "txt key secret token pass password pwd") || extension.is_empty();
    let is_script = source.lines.first().is_some_and(|line| line.starts_with("#!"));
    let is_in_directory =
        source.path.rsplit('/').skip(1).any(|directory| is_listed(directory, SECRET_DIRECTORIES));
    let has_secret_name =
        |name| classify_name(name).is_some_and(|it| name.is_ascii() && it.1 > Evidence::Nearby);
    let is_store = if is_plain {
        let is_short = source.lines.len() <= 3;
        !is_script
            && (is_in_directory
                || is_short && (has_secret_name(stem) || has_secret_name(extension)))
    } else {
        (path_classification::has_extension(file_name, DATA_EXTENSIONS)
            || source.syntax == Syntax::Env)
            && (is_in_directory || is_listed(stem, "secrets credentials"))
    };
    if is_store {
        Some(SecretFileFormat::SecretStore)
    } else {
        (source.syntax == Syntax::Env).then_some(SecretFileFormat::Environment)
    }
}

/// The key and value of a `key: value` or `key=value` line. Any other line is a value with no key.
pub(super) fn find_entry<'a>(line: &ScannedLine<'a>) -> (&'a str, Literal) {
    let start = measure_key_indent(line.text);
    // The `=` of base64 padding is not an operator.
    let is_padding = |end: &usize| {
        line.text[..*end].ends_with('=')
            && line.text[*end..].bytes().all(|byte| byte == b'=')
            && end - start > 12
    };
    let end = line.skip_pattern(&ENTRY_KEY, start).filter(|end| !is_padding(end)).unwrap_or(start);
    (&line.text[start..end], line.read_to_end(end))
}

fn add_stored_secret(source: &mut SourceScan, line: &ScannedLine) {
    let (key, literal) = find_entry(line);
    let is_data = path_classification::has_extension(source.path, DATA_EXTENSIONS);
    if !key.is_empty() || is_data {
        let is_id = path_classification::split_words(key)
            .any(|word| is_listed(word, "id user username host name"));
        let kind = if is_id { SecretNameKind::Key } else { SecretNameKind::Secret };
        source.add_candidate(&literal, kind, Evidence::Indirect);
    } else if !line.text.trim().contains([' ', '\t']) && source.lines.len() <= 3 {
        source.add_candidate(&literal, SecretNameKind::Password, Evidence::Exact);
    } else {
        // A key or certificate in PEM format is left to its own recognizer.
        let is_pem = source.lines.first().is_some_and(|first| first.starts_with("-----"));
        let start = line.text.trim_end().rfind([' ', '\t']).map_or(0, |index| index + 1);
        if !is_pem {
            source.add_candidate(
                &line.read_to_end(start),
                SecretNameKind::Password,
                Evidence::Indirect,
            );
        }
    }
}

fn add_field(source: &mut SourceScan, line: &ScannedLine, field_count: usize) {
    let Some(secret) = line.text.splitn(field_count + 1, ':').nth(field_count) else { return };
    let range = line.text.len() - secret.len()..line.text.len();
    // A password hash can be cracked offline. It starts with `$` or `{`, as a reference does.
    let is_hash = secret.matches('$').count() >= 3 || secret.starts_with("{SHA}");
    if is_hash && !secret.contains(MASK) && !value::is_dummy_value(secret) {
        source.record_match(line.index, range, SecretKind::Credential, Confidence::Likely);
    } else {
        source.add_candidate(&line.slice_literal(range), SecretNameKind::Password, Evidence::Exact);
    }
}

fn add_host_password(source: &mut SourceScan, line: &ScannedLine) {
    let text = line.text.trim_end();
    if let Some((_, credentials)) = text.split_once([' ', '\t'])
        && let Some((_, password)) = credentials.split_once(':')
    {
        let literal = line.slice_literal(text.len() - password.len()..text.len());
        source.add_candidate(&literal, SecretNameKind::Password, Evidence::Exact);
    }
}

fn add_netrc_words(source: &mut SourceScan, line: &ScannedLine) {
    static KEYWORD: LazyLock<Regex> =
        LazyLock::new(|| compile_pattern(r"(?:^|\s)(?:password|account)\s+"));
    for keyword in KEYWORD.find_iter(line.text.as_bytes()) {
        let word = line.text[keyword.end()..].split_whitespace().next().unwrap_or_default();
        let end = line.text.floor_char_boundary(keyword.end() + word.len());
        let literal =
            line.read_quoted(keyword.end()).unwrap_or(line.slice_literal(keyword.end()..end));
        source.add_candidate(&literal, SecretNameKind::Password, Evidence::Exact);
    }
}
