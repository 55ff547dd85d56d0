//! Finds secrets in text. Every match is masked; only confident matches are reported.

mod known;
mod line;
mod mask;
mod name;
mod position;
mod private_key;
mod rating;
mod rules;
mod source;
mod value;

use std::ops::Range;

use known::KnownSecrets;
pub use rules::RuleError;
use rules::Rules;

/// The replacement text for a secret.
pub const MASK: &str = "[MASKED_SECRET]";

/// The rules that recognise secrets, and the values already known to be secret.
pub struct SecretScanner {
    rules: Rules,
    known: KnownSecrets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SecretKind<'a> {
    /// A rule matched. `has_provider` is false for a format that anyone can issue, such as a JWT.
    Token {
        description: &'a str,
        has_provider: bool,
    },
    /// The number distinguishes the keys within one text.
    PrivateKey(usize),
    UrlPassword,
    /// A value in a position that holds secrets.
    Credential,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    /// Masked, but not reported.
    Possible,
    /// Both the value and its position indicate a secret.
    Likely,
    /// The format is unique to secrets.
    Certain,
}

#[derive(Clone, Debug)]
pub(crate) struct SecretMatch<'a> {
    /// An index into the scanned lines.
    pub line: usize,
    pub range: Range<usize>,
    pub kind: SecretKind<'a>,
    pub confidence: Confidence,
}

impl SecretScanner {
    pub fn with_built_in_rules() -> Self {
        Self { rules: Rules::with_built_in_rules(), known: KnownSecrets::default() }
    }

    /// Adds rules in gitleaks' TOML format. On an error none is added.
    pub fn add_rules(&mut self, toml: &str) -> Result<(), RuleError> {
        self.rules.add_toml_rules(toml)
    }

    /// Masks `value` wherever it appears. Under eight bytes, it is masked only as a whole word,
    /// and only if it has four or more bytes and mixes letters with digits or symbols.
    pub fn add_known(&mut self, value: &str) {
        self.known.add_secret(value);
    }

    /// The secrets in consecutive `lines`. `is_whole_file` is false for a hunk, which may lie
    /// inside a private key.
    pub(crate) fn scan_secrets(
        &self,
        path: &str,
        lines: &[&str],
        is_whole_file: bool,
    ) -> Vec<SecretMatch<'_>> {
        let mut found = private_key::find_private_keys(lines, is_whole_file);
        for (line, text) in lines.iter().enumerate() {
            self.rules.find_matches(path, text, |kind, range, confidence| {
                found.push(SecretMatch { line, range, kind, confidence });
            });
        }
        found.extend(position::find_secrets(path, lines, is_whole_file));
        found
    }
}
