//! The kinds of value that settings take, and their validation.

use std::path::{Path, PathBuf};

use firstpass_types::Secret;
use url::Url;

use crate::Globs;
use crate::problem::{
    Problem, find_closest_match, format_alternatives, is_visible, redact_if_sensitive,
};
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Bool,
    /// A whole number between two inclusive bounds.
    Count(u64, u64),
    /// A number between two inclusive bounds.
    Number(f64, f64),
    Word(&'static [&'static str]),
    Text,
    Language,
    Names,
    Globs,
    Path,
    Url,
    Proxy,
    Token,
    /// A secret that may hold any text.
    Password,
    PrivateKey,
    VariableName,
    Headers,
}

/// A value as it was written, in a file or a variable.
pub(crate) enum RawValue {
    Text(String),
    List(Vec<String>),
    Table(Vec<(String, String)>),
}

/// The directories that a layer's relative paths and `~` resolve against.
#[derive(Clone, Copy)]
pub(crate) struct BaseDirectories<'a> {
    pub base: &'a Path,
    pub home: Option<&'a Path>,
}

impl BaseDirectories<'_> {
    pub fn resolve_path(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.base.join(path),
        }
    }
}

impl Kind {
    pub fn describe_expected_value(self) -> String {
        match self {
            Self::Bool => "`true` or `false`".into(),
            Self::Count(min, max) => format!("a whole number from {min} to {max}"),
            Self::Number(min, max) => format!("a number from {min} to {max}"),
            Self::Word(words) => format_alternatives(words.iter().copied()),
            Self::Text | Self::Password => "a line of text".into(),
            Self::Language => "a language code such as `en` or `zh-CN`".into(),
            Self::Names => "a list of names".into(),
            Self::Globs => "a list of patterns".into(),
            Self::Path => "a path".into(),
            Self::Url | Self::Proxy => "an `http://` or `https://` address".into(),
            Self::Token => "ASCII text without spaces".into(),
            Self::PrivateKey => "a private key in PEM form".into(),
            Self::VariableName => "the name of a variable, in capitals".into(),
            Self::Headers => "a table of header names and values".into(),
        }
    }

    /// Whether an invalid value is always redacted in messages.
    pub fn is_sensitive(self) -> bool {
        matches!(self, Self::Url | Self::Proxy | Self::Token | Self::VariableName | Self::Headers)
            || matches!(self, Self::PrivateKey | Self::Password)
    }

    /// Checks a value of the setting called `name`.
    pub fn validate_value(
        self,
        name: &str,
        raw: &RawValue,
        directories: BaseDirectories<'_>,
    ) -> Result<Value, Problem> {
        let build_error =
            || Problem::new(format!("`{name}` must be {}", self.describe_expected_value()));
        match (self, raw) {
            (Self::Names | Self::Globs, RawValue::List(items)) => self.check_list(name, items),
            (Self::Names | Self::Globs, RawValue::Text(text)) => {
                self.check_list(name, &split_list(text))
            }
            (Self::Headers, RawValue::Table(pairs)) => parse_headers(pairs).ok_or_else(build_error),
            (_, RawValue::Text(text)) if text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(build_utf8_error(name))
            }
            (_, RawValue::Text(text)) => {
                let text = text.trim();
                self.parse_scalar(text, directories).ok_or_else(|| match self.suggest_fix(text) {
                    Some(hint) => build_error().with_hint(hint),
                    None => build_error(),
                })
            }
            _ => Err(build_error()),
        }
    }

    fn check_list(self, name: &str, items: &[String]) -> Result<Value, Problem> {
        if items.iter().any(|item| item.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(build_utf8_error(name));
        }
        if items.iter().any(|item| item.trim().contains(char::is_control)) {
            return Err(Problem::new(format!("`{name}` holds a control character")).with_hint(
                "write `/` between directories; in double quotes, `\\` starts an escape",
            ));
        }
        match self {
            Self::Globs => Globs::new(items)
                .map(Value::Globs)
                .map_err(|error| Problem::new(format!("in `{name}`, {error}"))),
            _ => Ok(Value::Names(items.iter().map(|item| item.trim().to_owned()).collect())),
        }
    }

    fn parse_scalar(self, text: &str, directories: BaseDirectories<'_>) -> Option<Value> {
        let text_if = |valid: bool| valid.then(|| Value::Text(text.into()));
        let secret_if = |valid: bool| valid.then(|| Value::Secret(Secret::new(text)));
        match self {
            Self::Bool => match text.to_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Some(Value::Bool(true)),
                "false" | "no" | "off" | "0" => Some(Value::Bool(false)),
                _ => None,
            },
            Self::Count(min, max) => {
                let count = text.replace('_', "").parse().ok()?;
                (min..=max).contains(&count).then_some(Value::Count(count))
            }
            Self::Number(min, max) => {
                let number = text.parse().ok()?;
                (min..=max).contains(&number).then_some(Value::Number(number))
            }
            Self::Word(words) => {
                let text = text.to_lowercase().replace('-', "_");
                words.contains(&text.as_str()).then_some(Value::Text(text))
            }
            Self::Text => text_if(text.chars().all(is_visible)),
            Self::Language => parse_language_code(text).map(Value::Text),
            Self::Path => (!text.contains(char::is_control))
                .then(|| Value::Path(directories.resolve_path(text))),
            Self::Url => {
                let url = parse_http_url(text).filter(|url| !has_userinfo(url))?;
                Some(Value::Text(url.as_str().trim_end_matches('/').into()))
            }
            Self::Proxy => secret_if(parse_http_url(text).is_some()),
            Self::Token => secret_if(text.chars().all(|c| c.is_ascii_graphic())),
            Self::Password => secret_if(true),
            Self::PrivateKey => secret_if(text.contains("PRIVATE KEY")),
            Self::VariableName => {
                text_if(is_variable_name(text) && !text.contains(char::is_lowercase))
            }
            Self::Headers => {
                let pair = |item: &String| {
                    item.split_once([':', '=']).map(|(name, value)| (name.into(), value.into()))
                };
                parse_headers(&split_list(text).iter().map(pair).collect::<Option<Vec<_>>>()?)
            }
            Self::Names | Self::Globs => None,
        }
    }

    fn suggest_fix(self, text: &str) -> Option<String> {
        match self {
            _ if text.contains(|c| ('！'..='～').contains(&c)) => {
                Some("it holds full-width characters; type it again in plain ASCII".into())
            }
            Self::Word(words) => find_closest_match(text, words.iter().copied())
                .map(|word| format!("did you mean `{word}`?")),
            Self::Count(..) | Self::Number(..) if text.contains(',') => Some(format!(
                "write `{}` without a comma; decimals follow a point",
                redact_if_sensitive(text)
            )),
            Self::Url if parse_http_url(text).is_some() => Some(
                "take the user and password out, and send an `Authorization` header with `headers`"
                    .into(),
            ),
            Self::VariableName => {
                Some("put the key in a variable such as LLM_API_KEY, and only its name here".into())
            }
            Self::Token => Some("look for a space, a line break or curly quotes in it".into()),
            _ => None,
        }
    }
}

fn build_utf8_error(name: &str) -> Problem {
    Problem::new(format!("`{name}` is not valid UTF-8")).with_hint("save it as UTF-8")
}

pub(crate) fn is_variable_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Splits at commas and line breaks, but not within the braces of `*.{js,ts}`.
fn split_list(text: &str) -> Vec<String> {
    let mut depth = 0usize;
    let separates = |c: char| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == '\n' || c == ',' && depth == 0
    };
    text.split(separates).map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
}

/// The code is inserted into prompts, so its format must exclude free text.
fn parse_language_code(text: &str) -> Option<String> {
    let parts: Vec<&str> = text.split(['-', '_']).collect();
    let (language, rest) = parts.split_first()?;
    let valid = (2..=3).contains(&language.len())
        && language.chars().all(|c| c.is_ascii_alphabetic())
        && rest.len() <= 2
        && rest.iter().all(|part| {
            (2..=4).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric())
        });
    valid.then(|| [&[language.to_lowercase().as_str()], rest].concat().join("-"))
}

fn parse_http_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let valid = matches!(url.scheme(), "http" | "https") && !text.contains(char::is_whitespace);
    valid.then_some(url)
}

fn has_userinfo(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn parse_headers(pairs: &[(String, String)]) -> Option<Value> {
    let header = |(name, value): &(String, String)| {
        let (name, value) = (name.trim(), value.trim());
        let valid = !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && value.chars().all(|c| c.is_ascii_graphic() || c == ' ');
        valid.then(|| (name.to_owned(), Secret::new(value)))
    };
    pairs.iter().map(header).collect::<Option<_>>().map(Value::Headers)
}
