//! Settings diagnostics: a message, a location and a hint.

use std::fmt;
use std::ops::Range;

/// An error or a warning. Its text holds no secret; `Display` leaves out the hint.
#[derive(Clone, Debug)]
pub struct Problem {
    message: String,
    location: Option<Box<ProblemLocation>>,
    hint: Option<String>,
}

#[derive(Clone, Debug)]
struct ProblemLocation {
    origin: Origin,
    /// A source line rebuilt without sensitive text, and the character range to underline.
    excerpt: Option<(String, Range<usize>)>,
}

/// Where a value was set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    File { name: String, line: usize },
    Variable(String),
    EnvFile { variable: String, name: String, line: usize },
    Flag(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::File { name, line } => write!(f, "{name}:{line}"),
            Self::Variable(name) => write!(f, "variable {name}"),
            Self::EnvFile { variable, name, line } => write!(f, "{name}:{line} ({variable})"),
            Self::Flag(name) => write!(f, "flag {name}"),
        }
    }
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), location: None, hint: None }
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_origin(mut self, origin: &Origin) -> Self {
        if *origin != Origin::Default {
            self.location =
                Some(Box::new(ProblemLocation { origin: origin.clone(), excerpt: None }));
        }
        self
    }

    /// Adds a source excerpt to the location, with `marked` underlined.
    pub(crate) fn with_excerpt(mut self, before: &str, marked: &str, after: &str) -> Self {
        if let Some(location) = &mut self.location {
            let start = before.chars().count();
            let underline = start..start + marked.chars().count();
            location.excerpt = Some((format!("{before}{marked}{after}"), underline));
        }
        self
    }

    /// The line number, if the location is in a settings file.
    pub fn get_line(&self) -> Option<usize> {
        match self.location.as_ref()?.origin {
            Origin::File { line, .. } => Some(line),
            _ => None,
        }
    }

    /// The message without the location.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        let Some(location) = &self.location else { return Ok(()) };
        let (Origin::File { line, .. }, Some((text, underline))) =
            (&location.origin, &location.excerpt)
        else {
            return write!(f, "\n --> {}", location.origin);
        };
        let gutter = " ".repeat(line.to_string().len());
        let marks = " ".repeat(underline.start) + &"^".repeat(underline.len());
        write!(
            f,
            "\n{gutter}--> {}\n{gutter} |\n{line} | {text}\n{gutter} | {marks}",
            location.origin
        )
    }
}

impl std::error::Error for Problem {}

pub(crate) const HIDDEN: &str = "…";

/// `text` if it is short and cannot be a misplaced credential, else `…`.
pub(crate) fn redact_if_sensitive(text: &str) -> &str {
    let looks_random = |word: &str| {
        let has = |class: fn(char) -> bool| word.contains(class);
        let mixed_case = has(char::is_lowercase) && word.matches(char::is_uppercase).count() > 3;
        word.len() > 24
            || word.len() >= 10 && has(char::is_alphabetic) && has(char::is_numeric)
            || word.len() >= 10 && mixed_case
    };
    let is_safe = text.len() <= 60
        && !text.contains(|c: char| matches!(c, '@' | ':' | '=') || !is_visible(c))
        && !text.split(|c: char| !c.is_alphanumeric() && c != '-').any(looks_random);
    if is_safe { text } else { HIDDEN }
}

pub(crate) fn is_visible(c: char) -> bool {
    c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric()
}

/// The candidate that `word` is most likely a misspelling or a part of.
pub fn find_closest_match<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if word.len() > 80 {
        return None;
    }
    let normalize = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let word = normalize(word);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let other = normalize(candidate);
            let distance = strsim::damerau_levenshtein(&word, &other);
            let overlaps = word.len() >= 3 && (other.contains(&word) || word.contains(&other));
            (distance <= other.len().div_ceil(4).min(3) || overlaps)
                .then_some((distance, candidate))
        })
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "`a`, `b` or `c`".
pub(crate) fn format_alternatives<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| format!("`{word}`")).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}
