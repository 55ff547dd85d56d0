//! Classifies a value as random, word-like, a placeholder or a reference.

use super::MASK;
use crate::path_classification::{is_one_of, split_words};

/// Shannon entropy, in bits per byte.
pub(super) fn compute_entropy(value: &str) -> f64 {
    let mut counts = [0u32; 256];
    value.bytes().for_each(|byte| counts[usize::from(byte)] += 1);
    let frequencies = counts.iter().filter(|n| **n > 0).map(|n| f64::from(*n) / value.len() as f64);
    frequencies.map(|frequency| -frequency * frequency.log2()).sum()
}

/// Whether it is mostly pronounceable words, as identifiers are. Entropy cannot tell: a long
/// identifier has as much as a short token.
pub(super) fn is_word_like(value: &str) -> bool {
    let (mut count, mut length, mut pronounceable_length) = (0, 0, 0);
    for word in split_words(value) {
        count += 1;
        length += word.len();
        pronounceable_length += if is_pronounceable(word) { word.len() } else { 0 };
    }
    pronounceable_length * 10 >= length * 6 && length >= count * 3
}

fn is_pronounceable(word: &str) -> bool {
    let is_vowel = |c: char| "aeiouy".contains(c.to_ascii_lowercase());
    word.len() >= 2 && word.contains(is_vowel) && word.split(is_vowel).all(|run| run.len() <= 4)
}

pub(super) fn has_digit(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
}

pub(super) fn has_letter(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

pub(super) fn has_both_cases(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_lowercase())
        && value.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// Punctuation that names and paths don't have.
pub(super) fn has_symbol(value: &str) -> bool {
    value.contains(['!', '@', '#', '$', '%', '^', '&', '*', '+', '?', '~'])
}

/// Whether `value` appears to be machine-generated.
pub(super) fn is_random(value: &str) -> bool {
    let generated = |part: &str| {
        let is_mixed = has_digit(part) && has_letter(part) || has_both_cases(part);
        part.len() >= 8 && is_mixed && !is_word_like(part)
    };
    value.len() >= 16
        && compute_entropy(value) >= 3.0
        && !is_word_like(value)
        && (is_uuid(value) || value.split(['-', '_', '.', '/', ':']).any(generated))
}

/// Whether a person could have chosen it as a real password.
pub(super) fn is_strong_password(value: &str) -> bool {
    let traits = [has_digit(value), has_both_cases(value), has_symbol(value), !is_word_like(value)];
    value.len() >= 10 && has_letter(value) && traits.into_iter().filter(|has| *has).count() >= 3
}

/// Whether `value` is unique enough that any other occurrence is the same secret.
pub(super) fn is_distinctive(value: &str) -> bool {
    (is_random(value) || is_strong_password(value))
        && !is_dummy_value(value)
        && !value.contains(MASK)
}

pub(super) fn is_hex(value: &str) -> bool {
    value.strip_prefix("0x").unwrap_or(value).bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && value.split('-').all(is_hex)
}

/// A password hash, a digest with its algorithm's name, or an encrypted value.
pub(super) fn is_digest(value: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$argon2", "$scrypt", "pbkdf2", "sha1-", "sha256",
        "sha384", "sha512", "h1:", "ENC[", "ENC(",
    ];
    PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

/// Whether `value` is a variable, a template interpolation, a path or a URL.
pub(super) fn is_reference(value: &str) -> bool {
    const INTERPOLATION_MARKERS: &[&str] = &["${", "{{", "#{", "%{", "<%", "{}", "/$", "://", MASK];
    const REFERENCE_PREFIXES: &[&str] =
        &["$$", "&lt;", "./", "../", "~/", "process.env", "os.environ", "env:", "arn:"];
    let is_name = |name: &str| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/[]()'\"".contains(c))
            && (name.len() <= 4 || !has_both_cases(name) || is_word_like(name))
    };
    let encloses = |open, close| {
        let inside = value.split_once(open).and_then(|(_, rest)| rest.split_once(close));
        inside.is_some_and(|(name, _)| {
            is_name(name) && (value.starts_with(open) || is_word_like(name))
        })
    };
    // Generated passwords contain `$(` and `%(` by chance.
    let has_substitution = ["$(", "%("].iter().any(|open| {
        value.split_once(open).is_some_and(|(before, rest)| {
            before.is_empty() || is_word_like(rest.split(')').next().unwrap_or(rest))
        })
    });
    INTERPOLATION_MARKERS.iter().any(|marker| value.contains(marker))
        || has_substitution
        || REFERENCE_PREFIXES.iter().any(|start| value.starts_with(start))
        || value.strip_prefix(['$', '%', '@', '*', '&', '!', ':', '/']).is_some_and(|name| {
            let name = name.trim_end_matches(['%', '@']);
            // `@dmin2024` is a password, and `$PASSWORD2` and `@db_password2` are variables.
            let is_variable = value.starts_with('/')
                || name.contains(['_', '.'])
                || value.starts_with('$') && !has_both_cases(name);
            is_name(name)
                && (name.len() <= 4 || !has_digit(name) || is_variable && is_word_like(name))
        })
        || encloses('{', '}')
        || encloses('<', '>')
        || encloses('[', ']')
}

/// Whether `value` is a placeholder such as `changeme`, which needs no masking.
pub(super) fn is_placeholder(value: &str) -> bool {
    const WORDS: &[&str] = &[
        "your",
        "here",
        "changeme",
        "change",
        "replace",
        "placeholder",
        "redacted",
        "example",
        "todo",
        "xxx",
    ];
    const EXACT_PLACEHOLDERS: &[&str] = &[
        "true", "false", "null", "none", "nil", "yes", "no", "on", "off", "password", "passwd",
        "pass", "pwd", "pw", "secret", "token", "string",
    ];
    is_one_of(value, EXACT_PLACEHOLDERS)
        || value.bytes().all(|byte| b"*xX.-_#?".contains(&byte))
        || value.contains("...")
        || value.contains("***")
        || is_word_like(value) && split_words(value).any(|word| is_one_of(word, WORDS))
}

/// Whether `value` has a secret's format but is example or test data.
pub(super) fn is_dummy_value(value: &str) -> bool {
    const PARTS: &[&str] = &[
        "example", "sample", "dummy", "xxxxx", "changeme", "redacted", "deadbeef", "qwerty",
        "foobar", "abc123", "invalid", "notreal",
    ];
    const WORDS: &[&str] = &["test", "testing", "fake", "mock", "your", "demo", "wrong"];
    let lower = value.to_ascii_lowercase();
    // Long encoded values contain runs legitimately, such as `AAAAAAAA` for zero bytes.
    let has_run = |step: u8, length: usize| {
        let is_run = |run: &[u8]| run.windows(2).all(|pair| pair[0].wrapping_add(step) == pair[1]);
        value.len() < 128 && lower.as_bytes().windows(length).any(is_run)
    };
    PARTS.iter().any(|part| lower.contains(part))
        || split_words(value).any(|word| is_one_of(word, WORDS))
        || has_run(0, 8)
        || has_run(1, 8)
        || value.len() >= 16 && compute_entropy(value) < 2.5
}
