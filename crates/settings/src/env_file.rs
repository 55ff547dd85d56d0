//! Reads `NAME=value` files as shells and Docker Compose write them.

use crate::SettingsFile;
use crate::environment::{Variable, Variables};
use crate::kind::is_variable_name;
use crate::problem::{Origin, Problem, redact_if_sensitive};

/// References can double a value with each line, so what they add is bounded.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

/// The file's variables and warnings. References such as `${NAME}` also see `process_variables`.
pub(crate) fn parse_env_file(
    file: &SettingsFile,
    process_variables: &Variables,
) -> Result<(Variables, Vec<Problem>), Problem> {
    let mut reader = EnvFileParser {
        process_variables,
        variables: Variables::new(),
        unset: None,
        expanded_bytes: 0,
    };
    let mut warnings = Vec::new();
    let mut lines = (1..).zip(file.text().lines());
    while let Some((number, line)) = lines.next() {
        let line_origin = || Origin::File { name: file.name().into(), line: number };
        let Some((name, rest)) =
            parse_assignment(line).map_err(|problem| problem.with_origin(&line_origin()))?
        else {
            continue;
        };
        let following = lines.by_ref().map(|(_, line)| line);
        let text = reader
            .parse_value(rest, following)
            .map_err(|problem| problem.with_origin(&line_origin()))?;
        if let Some(unset) = reader.unset.take() {
            let warning = Problem::new(format!(
                "{} refers to {unset}, which is not set",
                redact_if_sensitive(name)
            ));
            warnings.push(
                warning
                    .with_origin(&line_origin())
                    .with_hint("within single quotes, `$` is plain text"),
            );
        }
        if text.trim().is_empty() {
            reader.variables.remove(name);
        } else {
            let origin =
                Origin::EnvFile { variable: name.into(), name: file.name().into(), line: number };
            reader.variables.insert(name.into(), Variable { text, origin });
        }
    }
    Ok((reader.variables, warnings))
}

/// The name and the text after `=`; `None` for a line that sets nothing.
fn parse_assignment(line: &str) -> Result<Option<(&str, &str)>, Problem> {
    let line = line.trim_start();
    let line = match line.split_once(char::is_whitespace) {
        Some(("export", rest)) => rest.trim_start(),
        _ => line,
    };
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    match line.split_once('=') {
        // Other programs that share the file may have names with dots and dashes.
        Some((name, rest)) if is_variable_name(&name.trim().replace(['.', '-'], "_")) => {
            Ok(Some((name.trim(), rest)))
        }
        // A bare name forwards the process variable, which applies anyway.
        None if is_uppercase_name(line.trim_end()) => Ok(None),
        _ => Err(Problem::new("this line is not of the form NAME=value")
            .with_hint("start a comment with `#`, and put quotes around a value of several lines")),
    }
}

fn is_uppercase_name(text: &str) -> bool {
    is_variable_name(text) && !text.contains(char::is_lowercase)
}

struct EnvFileParser<'a> {
    process_variables: &'a Variables,
    variables: Variables,
    /// An unset variable that the last value referenced.
    unset: Option<String>,
    expanded_bytes: usize,
}

impl EnvFileParser<'_> {
    fn parse_value<'t>(
        &mut self,
        rest: &'t str,
        following: impl Iterator<Item = &'t str>,
    ) -> Result<String, Problem> {
        let start = rest.trim_start();
        if let Some(quoted) = start.strip_prefix('\'') {
            parse_quoted_text('\'', quoted, following)
        } else if let Some(quoted) = start.strip_prefix('"') {
            self.expand_references(&parse_quoted_text('"', quoted, following)?)
        } else if start.starts_with(['“', '”', '„', '‘', '’']) {
            Err(Problem::new("this value is in curly quotes")
                .with_hint("use straight quotes, or none"))
        } else {
            let comment =
                rest.match_indices('#').find(|(at, _)| rest[..*at].ends_with(char::is_whitespace));
            self.expand_references(rest[..comment.map_or(rest.len(), |(at, _)| at)].trim())
        }
    }

    /// Fills in `${NAME}`, `${NAME:-default}`, and a `$NAME` that is all of the value or starts a path.
    /// Any other `$` is more likely part of a password.
    fn expand_references(&mut self, mut text: &str) -> Result<String, Problem> {
        let mut expanded = String::new();
        let (head, tail) = text.split_at(text.find('/').unwrap_or(text.len()));
        if let Some(name) = head.strip_prefix('$').filter(|name| is_uppercase_name(name)) {
            expanded = self.resolve_variable(name, None)?;
            text = tail;
        }
        while let Some((before, after)) = text.split_once("${") {
            let Some((reference, after)) = after.split_once('}') else { break };
            expanded += before;
            expanded += &match reference.split_once(":-") {
                Some((name, default)) => self.resolve_variable(name, Some(default))?,
                None => self.resolve_variable(reference, None)?,
            };
            text = after;
        }
        Ok((expanded + text).replace(ESCAPED_DOLLAR, "$"))
    }

    fn resolve_variable(&mut self, name: &str, default: Option<&str>) -> Result<String, Problem> {
        let variable = self.process_variables.get(name).or_else(|| self.variables.get(name));
        let Some(text) = variable.map(|variable| variable.text.as_str()).or(default) else {
            self.unset = Some(redact_if_sensitive(name).into());
            return Ok(String::new());
        };
        self.expanded_bytes += text.len();
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            return Err(Problem::new("references make this file grow past the limit of 1 MiB"));
        }
        Ok(text.into())
    }
}

/// Placeholder for `\$` until references are expanded. `SettingsFile` rejects this character.
const ESCAPED_DOLLAR: char = '\0';

/// The text up to the closing quote, which may be on a later line.
fn parse_quoted_text<'t>(
    quote: char,
    first: &'t str,
    following: impl Iterator<Item = &'t str>,
) -> Result<String, Problem> {
    let mut text = String::new();
    for line in std::iter::once(first).chain(following) {
        let mut chars = line.chars();
        while let Some(c) = chars.next() {
            if c == quote {
                let after = chars.as_str().trim_start();
                if after.is_empty() || after.starts_with('#') {
                    return Ok(text);
                }
                return Err(Problem::new("this value goes on after its closing quote")
                    .with_hint("look for a missing quote, or one inside the value"));
            }
            let escaped = match (quote, c, chars.clone().next()) {
                ('"', '\\', Some('n')) => Some('\n'),
                ('"', '\\', Some('$')) => Some(ESCAPED_DOLLAR),
                ('"', '\\', Some(next @ ('"' | '\\'))) => Some(next),
                _ => None,
            };
            if escaped.is_some() {
                chars.next();
            }
            text.push(escaped.unwrap_or(c));
        }
        text.push('\n');
    }
    Err(Problem::new("this value's quote is never closed")
        .with_hint(format!("end it with {quote}")))
}
