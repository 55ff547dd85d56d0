//! Decides from a value and its position whether to mask it, and whether to report it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::name::{SecretNameKind, classify_name};
use super::source::Evidence;
use super::{Confidence, value};
use crate::path_classification::{is_listed, split_words};

const MIN_VALUE_LENGTH: usize = 3;
const SEPARATORS: [char; 5] = ['_', '-', '.', '/', ':'];

/// Types, validation rules, modes, encodings and translations that are assigned to secret names.
const NON_SECRET_WORDS: &str = "required optional nullable sometimes confirmed present filled \
    hidden text str bytes int integer number bool boolean object array any unknown undefined \
    varchar char email input field default auto enabled disabled always never include omit \
    same-origin inherit read write basic bearer digest oauth oauth2 ldap plain plaintext prompt \
    empty blank invalid missing unset filtered masked error success fail failed passed skip \
    sensitive encrypted hashed bcrypt argon2 argon2id scrypt pbkdf2 md5 sha1 sha256 sha384 sha512 \
    hs256 hs384 hs512 rs256 es256 ed25519 aes128 aes256 base32 base64 base64url utf8 utf-8 utf8mb4 \
    latin1 ascii hex pkcs12 pkcs8 x509 key lock username user name value foo bar baz bad \
    passwort kennwort wachtwoord senha parola salasana heslo";
/// Function words, which make a phrase a message and not a passphrase.
const MESSAGE_WORDS: &str = "a an the is are be was not no must should can cannot to of for in or \
    and with enter please required invalid too does do password secret token key";
/// Prefixes of keys that are meant to be shipped to browsers, or that work only in a sandbox.
const PUBLIC_PREFIXES: &[&str] = &["pk_", "pk.", "phc_", "sk_test_", "rk_test_"];

pub(super) fn rate_value(
    text: &str,
    kind: SecretNameKind,
    evidence: Evidence,
) -> Option<Confidence> {
    if text.len() < MIN_VALUE_LENGTH || value::is_reference(text) || value::is_placeholder(text) {
        return None;
    }
    if evidence != Evidence::Exact && !should_mask(text, kind, evidence) {
        return None;
    }
    let is_reported = evidence > Evidence::Nearby
        && match decode_base64_text(text) {
            Some(decoded) => {
                let password = decoded.split_once(':').map_or(&*decoded, |(_, password)| password);
                kind != SecretNameKind::Key && should_report(password, SecretNameKind::Password)
            }
            None => should_report(text, kind),
        };
    Some(if is_reported { Confidence::Likely } else { Confidence::Possible })
}

/// The printable ASCII that `text` encodes in base64, if it does.
pub(super) fn decode_base64_text(text: &str) -> Option<String> {
    let decoded = String::from_utf8(STANDARD.decode(text).ok()?).ok()?;
    let decoded = decoded.trim_end_matches('\n');
    let is_printable = decoded.bytes().all(|byte| byte.is_ascii_graphic());
    (decoded.len() >= 5 && is_printable).then(|| decoded.to_owned())
}

fn should_mask(text: &str, kind: SecretNameKind, evidence: Evidence) -> bool {
    if value::is_digest(text) || is_syntax(text) || is_keyword_list(text) {
        return false;
    }
    let is_password = kind == SecretNameKind::Password;
    if text.contains(char::is_whitespace) {
        let is_strong_name = is_password || kind == SecretNameKind::Secret;
        return evidence == Evidence::Direct && is_strong_name && is_passphrase(text);
    }
    if !text.is_ascii() {
        return evidence == Evidence::Direct && is_password && value::has_digit(text);
    }
    let is_random = value::is_random(text);
    if evidence == Evidence::Nearby {
        let is_hash = value::is_uuid(text) || value::is_hex(text) && text.len() < 32;
        return is_likely_generated(text)
            && !is_hash
            && !is_identifier(text)
            && !value::is_dummy_value(text);
    }
    let is_password_like = is_random || is_likely_password(text) && !is_identifier(text);
    match kind {
        SecretNameKind::Key => {
            is_random && value::has_digit(text) && text.len() >= 20
                || is_likely_generated(text)
                    && !is_identifier(text)
                    && !text.contains([':', '/', '.'])
        }
        SecretNameKind::Token | SecretNameKind::Credentials => is_password_like && text.len() >= 8,
        _ if is_password_like || evidence == Evidence::Indirect => is_password_like,
        _ => !is_label(text),
    }
}

pub(super) fn should_report(text: &str, kind: SecretNameKind) -> bool {
    let is_id = value::is_uuid(text) || value::is_hex(text) && text.len() < 20;
    let is_token = value::is_random(text) || is_strong(text) && !is_identifier(text);
    let is_secret = match kind {
        SecretNameKind::Password => is_token && !value::is_uuid(text),
        SecretNameKind::Secret => is_token && !is_id,
        SecretNameKind::Token | SecretNameKind::Credentials => {
            is_token && !is_id && !value::is_hex(text) && text.len() >= 12
        }
        SecretNameKind::Key => false,
    };
    is_secret
        && text.bytes().all(|byte| byte.is_ascii_graphic())
        && !text.contains("://")
        && !value::is_digest(text)
        && !value::is_placeholder(text)
        && !is_example(text)
}

/// Whether `text` looks like a secret regardless of its position.
fn is_likely_generated(text: &str) -> bool {
    let is_generated_segment = |segment: &str| {
        // `is_wordy` alone misses a short name with a number, such as `lastDay4`.
        is_strong(segment) && !value::is_word_like(segment) && !is_short_numbered_name(segment)
    };
    let is_policy_password =
        value::has_symbol(text) && value::has_digit(text) && value::has_both_cases(text);
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !text.trim_end_matches('=').contains(['=', '"', ';', ','])
        && (is_policy_password && is_strong(text)
            || text.split(SEPARATORS).any(is_generated_segment))
}

fn is_short_numbered_name(text: &str) -> bool {
    let letter_count: usize =
        split_words(text).filter(|word| value::is_word_like(word)).map(str::len).sum();
    letter_count + 2 >= text.len()
}

/// Whether `text` has the character mix that a password policy asks for.
fn is_strong(text: &str) -> bool {
    let is_mixed = value::has_both_cases(text)
        || value::has_symbol(text)
        || !value::is_word_like(text) && split_words(text).count() >= 4;
    let is_number =
        text.trim_start_matches("0x").bytes().filter(u8::is_ascii_alphabetic).count() < 3;
    value::is_strong_password(text)
        || text.len() >= 8 && value::has_digit(text) && is_mixed && !is_number
}

/// Whether `text` is more than a word: it has a digit, a symbol or irregular case.
fn is_likely_password(text: &str) -> bool {
    let has_irregular_case = value::has_both_cases(text) && !value::is_word_like(text);
    text.len() >= 6
        && value::has_letter(text)
        && (value::has_digit(text)
            || value::has_symbol(text.trim_end_matches(['!', '?']))
            || has_irregular_case)
}

/// Whether `text` reads as a name in a program, a path, a host or an email address.
fn is_identifier(text: &str) -> bool {
    let is_email = text.split_once('@').is_some_and(|(_, host)| {
        host.rsplit_once('.').is_some_and(|(_, domain)| {
            domain.len() >= 2 && domain.bytes().all(|byte| byte.is_ascii_lowercase())
        })
    });
    let is_word_like = value::is_word_like(text);
    let is_expression = is_word_like && text.contains(['(', '[', '<', '=']);
    let is_markup = text.starts_with(['{', '(', '<', '~', '^']) && !value::is_random(text)
        || text.starts_with("**");
    if is_email || is_expression || is_markup || text.contains("@sha") {
        return true;
    }
    if text.contains(['/', '.', ':']) && is_word_like {
        return !text.contains(['!', '#', '%', '^', '&']);
    }
    if value::has_symbol(text) {
        return false;
    }
    let is_plain_segment = |segment: &str| {
        segment.len() <= 4
            || value::is_word_like(segment)
            || !value::has_both_cases(segment)
                && (segment.len() <= 7 || !value::has_letter(segment))
    };
    let is_segmented_name = text.contains(SEPARATORS)
        && (!value::has_both_cases(text) || text.contains(['.', '/', ':']))
        && text.split(SEPARATORS).all(is_plain_segment);
    is_segmented_name
        || contains_secret_word(text) && !value::has_digit(text)
        || is_word_like && (contains_secret_word(text) || is_numbered_name(text))
}

/// Whether the only numbers in `text` are those of standards, as in `Base64Encoder`.
fn is_numbered_name(text: &str) -> bool {
    let numbers: Vec<&str> = split_words(text).filter(|word| value::has_digit(word)).collect();
    split_words(text).count() >= 3
        && numbers.len() <= 2
        && numbers
            .iter()
            .all(|number| is_listed(number, "1 2 3 4 5 8 16 32 64 128 256 384 509 512"))
}

fn contains_secret_word(text: &str) -> bool {
    split_words(text)
        .any(|word| is_listed(word, "password passwd secret token key apikey credentials"))
}

/// Whether plain words at a secret's position name or describe the secret.
fn is_label(text: &str) -> bool {
    let is_constant = text.contains('_') && !text.contains(|c: char| c.is_ascii_lowercase());
    let is_path = text.contains(['/', '.', ':', '(', '[', '<', '=']) && value::is_word_like(text);
    let has_password_prefix =
        split_words(text).any(|word| is_listed(word, "my super top very ultra dev prod"));
    let names_secret = split_words(text).count() > 1
        && !value::has_digit(text)
        && (contains_secret_word(text) || classify_name(text).is_some());
    let is_small_number = !value::has_letter(text) && text.len() < 4;
    is_constant
        || is_path
        || is_small_number
        || text.starts_with(['-', '#', '[', '<', '~', '^'])
        || names_secret && !has_password_prefix
        || value::is_dummy_value(text) && !value::has_digit(text)
}

fn is_passphrase(text: &str) -> bool {
    let is_sentence = text.starts_with(char::is_uppercase) && !value::has_digit(text);
    text.is_ascii()
        && !is_sentence
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !text.contains(['(', '[', '{', '<', '=', '|', ',', ':', '$'])
        && !split_words(text).any(|word| is_listed(word, MESSAGE_WORDS))
}

/// Whether `text` is a keyword, or a list of validation rules such as `required|min:8`.
fn is_keyword_list(text: &str) -> bool {
    let is_rule = |rule: &str| {
        is_listed(rule.trim_end_matches(['!', '?']), NON_SECRET_WORDS)
            || rule.split_once([':', '=']).is_some_and(|(name, _)| is_listed(name, "min max size"))
    };
    text.split(['|', ',']).any(is_rule) && (!text.contains(['|', ',']) || !value::is_random(text))
        || text.starts_with("required|")
}

/// A regular expression, a format string, a call, markup, or the text between two strings.
fn is_syntax(text: &str) -> bool {
    const PIECES: &[&str] = &["\\d", "\\w", "\\s", "\\n", "\\x", "\\u", "[^"];
    // Generated passwords contain these by chance.
    const WEAK_PIECES: &[&str] = &[".*", ".+", "(?", "()", "%s", "%d", "%v", "->", "=>", "::"];
    let has_piece = |pieces: &[&str]| pieces.iter().any(|piece| text.contains(piece));
    has_piece(PIECES)
        || has_piece(&["a-z", "A-Z", "0-9", "</"]) && text.contains(['[', '<'])
        || (has_piece(WEAK_PIECES)
            || text.starts_with(['+', '.', ',', ')', ';'])
                && text.ends_with(['+', '.', ',', '(', '=']))
            && !value::is_random(text)
}

/// Whether `text` is a dummy value, a public key, or non-random and contains a word like
/// `password`.
fn is_example(text: &str) -> bool {
    value::is_dummy_value(text)
        || PUBLIC_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
        || contains_secret_word(text) && !value::is_random(text)
}
