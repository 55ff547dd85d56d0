//! What the base's `.gitattributes` files say about the changed paths.

use std::collections::BTreeSet;

use firstpass_change::{Blob, FileDiff, Snapshot};
use globset::{GlobBuilder, GlobMatcher};

use firstpass_types::path::iter_ancestor_directories;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    Generated,
    Vendored,
    Documentation,
}

struct AttributeRule {
    directory: String,
    pattern: GlobMatcher,
    values: Vec<(Attribute, Option<bool>)>,
}

#[derive(Default)]
pub struct Attributes(Vec<AttributeRule>);

impl Attributes {
    pub fn read_attributes(
        base: &Snapshot,
        files: &[FileDiff],
    ) -> Result<Self, firstpass_change::Error> {
        // Sorted, so that a deeper directory's rules come later and take precedence.
        let paths = files.iter().flat_map(|file| [file.path.as_str(), file.base_path()]);
        let directories: BTreeSet<&str> = paths.flat_map(iter_ancestor_directories).collect();
        let mut entries = Vec::new();
        for directory in directories {
            if let Blob::Text(text) = base.read_path(&format!("{directory}.gitattributes"))? {
                entries.extend(text.lines().filter_map(|line| parse_rule(directory, line)));
            }
        }
        Ok(Self(entries))
    }

    pub fn get(&self, path: &str, requested: Attribute) -> Option<bool> {
        let applies = |entry: &&AttributeRule| {
            path.strip_prefix(&entry.directory).is_some_and(|rest| entry.pattern.is_match(rest))
        };
        let mut values = self.0.iter().filter(applies).flat_map(|entry| &entry.values);
        values.rfind(|(attribute, _)| *attribute == requested)?.1
    }
}

fn parse_rule(directory: &str, line: &str) -> Option<AttributeRule> {
    let line = line.trim();
    let (pattern, rest) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => line.split_once(char::is_whitespace)?,
    };
    let values: Vec<_> = rest.split_whitespace().filter_map(parse_attribute).collect();
    if values.is_empty() || line.starts_with('#') {
        return None;
    }
    let glob = if pattern.contains('/') {
        pattern.trim_start_matches('/').to_owned()
    } else {
        format!("**/{pattern}")
    };
    let pattern = GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher();
    Some(AttributeRule { directory: directory.to_owned(), pattern, values })
}

fn parse_attribute(word: &str) -> Option<(Attribute, Option<bool>)> {
    let (name, set) = word
        .split_once('=')
        .map_or((word, !word.starts_with('-')), |(name, to)| (name, to != "false"));
    let attribute = match name.trim_start_matches(['-', '!']) {
        "linguist-generated" | "gitlab-generated" => Attribute::Generated,
        "linguist-vendored" => Attribute::Vendored,
        "linguist-documentation" => Attribute::Documentation,
        _ => return None,
    };
    Some((attribute, (!word.starts_with('!')).then_some(set)))
}
