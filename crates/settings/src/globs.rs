//! Path patterns in the manner of `.gitignore`.

use std::fmt;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::problem::redact_if_sensitive;

/// Bounds the time and memory that a repository's patterns can consume.
const MAX_PATTERN_BYTES: usize = 1024;
const MAX_PATTERNS: usize = 1000;
const MAX_BRACES: usize = 16;

/// A list of patterns, of which the last that matches a path decides.
///
/// A pattern without a slash matches at any depth, one that names a directory matches all its
/// descendants, and a leading `!` negates the pattern.
#[derive(Clone, Default)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
    /// For each glob of `set`, whether it comes from a `!` pattern.
    negated: Vec<bool>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GlobError(String);

impl Globs {
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self, GlobError> {
        if patterns.len() > MAX_PATTERNS {
            return Err(GlobError(format!("a list can hold at most {MAX_PATTERNS} patterns")));
        }
        let patterns: Vec<String> = patterns.iter().map(|p| p.as_ref().trim().to_owned()).collect();
        let mut builder = GlobSetBuilder::new();
        let mut negated = Vec::new();
        for pattern in &patterns {
            let body = pattern.strip_prefix('!');
            for glob in expand_pattern(body.unwrap_or(pattern))? {
                let glob = GlobBuilder::new(&glob)
                    .literal_separator(true)
                    .backslash_escape(true)
                    .build()
                    .map_err(|e| {
                        GlobError(format!(
                            "`{}` is no pattern: {}",
                            redact_if_sensitive(pattern),
                            e.kind()
                        ))
                    })?;
                builder.add(glob);
                negated.push(body.is_some());
            }
        }
        let set = builder.build().map_err(|_| GlobError("the patterns are too complex".into()))?;
        Ok(Self { patterns, set, negated })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Whether a file's path, relative to the repository's root, is selected.
    pub fn matches(&self, path: &str) -> bool {
        self.set.matches(path).into_iter().max().is_some_and(|last| !self.negated[last])
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

impl fmt::Debug for Globs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.patterns, f)
    }
}

impl Serialize for Globs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.patterns.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Vec::<String>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

/// The globs whose union matches the same files as `pattern`.
fn expand_pattern(pattern: &str) -> Result<Vec<String>, GlobError> {
    if pattern.len() > MAX_PATTERN_BYTES || pattern.matches('{').count() > MAX_BRACES {
        return Err(GlobError(format!(
            "a pattern can have at most {MAX_PATTERN_BYTES} bytes and {MAX_BRACES} pairs of braces"
        )));
    }
    let is_directory_only = pattern.ends_with('/');
    let trimmed = pattern.trim_end_matches('/');
    let body = trimmed.strip_prefix("./").unwrap_or(trimmed).trim_start_matches('/');
    if body.is_empty() {
        return Err(GlobError("a pattern cannot be empty".into()));
    }
    // As an escape, the backslash of `src\gen` would quietly match nothing.
    if body.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric)) {
        return Err(GlobError(format!(
            "`{}` needs `/` between directories, not `\\`",
            redact_if_sensitive(pattern)
        )));
    }
    let path_glob = if trimmed.contains('/') { body.to_owned() } else { format!("**/{body}") };
    let descendant_glob = format!("{path_glob}/**");
    Ok(if is_directory_only { vec![descendant_glob] } else { vec![path_glob, descendant_glob] })
}
