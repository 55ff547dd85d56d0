//! Classifies an identifier by what it implies about its value.

use std::ops::Range;

use super::source::Evidence;
use super::value;
use crate::path_classification::{is_listed, split_words};

/// Every secret name contains one of these, in any case.
pub(super) const KEYWORDS: &str =
    "pass pw secret token key auth cred psk salt pepper community 密码 密钥 口令 비밀번호";

/// Trailing words that leave a name's meaning unchanged, as in `SECRET_KEY_BASE`.
const NEUTRAL_SUFFIXES: &str =
    "value base b hex data string str bytes prod production live dev staging old new";
/// Words before `key` or `token` that rule out a map key or a lexer token.
const SECRET_QUALIFIERS: &str = "api secret private priv access auth signing sign encryption \
    encrypt master app application client account license hmac jwt aes shared preshared admin \
    bot bearer refresh oauth personal subscription consumer deploy service webhook";
/// Words that mark a value as public or derived, wherever they are in the name.
const PUBLIC_WORDS: &str = "public pub publishable site cache page next continuation idempotency \
    hashed gpg websocket socket existing csrf xsrf";
/// Last words of names that describe a secret without holding it, as in `password_file`.
const METADATA_SUFFIXES: &str = "name names id ids file files path dir url uri endpoint hash digest \
    sha checksum fingerprint length len size count type kind field label placeholder hint title \
    text message msg error regex regexp pattern policy format header param prefix suffix ref arn \
    version algorithm alg method mode provider class stdin env var ttl expiry timeout at chars \
    alphabet charset description help input selector icon color action";
/// Words that make a name a UI string or a flag at least as often as a secret.
const AMBIGUOUS_WORDS: &str = "show hide forgot reset change invalid wrong incorrect missing empty \
    enter ask prompt label lbl error err msg is has use no require allow enable need toggle get \
    type field action event route icon column col attr prop param header edit update copy \
    generate create delete remove encrypted";
/// Words before `pass` that give it another meaning.
const PASS_QUALIFIERS: &str = "first second third last single multi render compiler low high band \
    must should will all proxy fastcgi uwsgi scgi grpc";
/// Words that end like a secret word by accident.
const FALSE_MATCHES: &str = "bypass compass encompass surpass overpass lowpass highpass bandpass \
    subpass multipass sshpass getpass askpass htpasswd chpasswd oldpwd nopasswd";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SecretNameKind {
    Password,
    Secret,
    /// A token, or a `user:password` pair.
    Credentials,
    /// Lexers and paginators have tokens too.
    Token,
    /// Maps and caches have keys too.
    Key,
}

/// An identifier that implies a secret value.
#[derive(Clone, Debug)]
pub(super) struct SecretName {
    /// Byte range of the identifier in its line.
    pub range: Range<usize>,
    pub kind: SecretNameKind,
    /// The strongest evidence that this name can give a value.
    pub evidence: Evidence,
    /// Whether it is all uppercase, as environment variables and SQL keywords are.
    pub is_uppercase: bool,
}

impl SecretName {
    pub fn parse(line: &str, range: Range<usize>) -> Option<Self> {
        let (kind, evidence) = classify_name(&line[range.clone()])?;
        let last_segment = line[range.clone()].rsplit('.').next()?;
        let is_uppercase = !last_segment.contains(char::is_lowercase);
        Some(Self { range, kind, evidence, is_uppercase })
    }
}

pub(super) fn classify_name(name: &str) -> Option<(SecretNameKind, Evidence)> {
    const MAX_NAME_LENGTH: usize = 120;
    // Encoded data contains short keywords by chance.
    let is_encoded =
        name.len() >= 16 && !name.contains(['_', '-', '.']) && !value::is_word_like(name);
    if name.len() > MAX_NAME_LENGTH || is_encoded || name == "MASKED_SECRET" {
        return None;
    }
    if !name.is_ascii() {
        return Some((SecretNameKind::Password, Evidence::Indirect));
    }
    let is_significant = |word: &&str| {
        !word.starts_with(|c: char| c.is_ascii_digit()) && !is_listed(word, NEUTRAL_SUFFIXES)
    };
    let name_words: Vec<&str> = split_words(name).filter(is_significant).collect();
    let (index, kind) = (0..name_words.len()).rev().find_map(|index| {
        let qualifier = index.checked_sub(1).map_or("", |previous| name_words[previous]);
        Some((index, classify_word(qualifier, name_words[index])?))
    })?;
    // In `page.form.password` only the last segment qualifies the value.
    let has_word = |list| {
        split_words(name.rsplit('.').next().unwrap_or(name)).any(|word| is_listed(word, list))
    };
    let is_last = index + 1 == name_words.len();
    let is_weak = !matches!(kind, SecretNameKind::Password | SecretNameKind::Secret);
    if has_word(PUBLIC_WORDS) && kind != SecretNameKind::Password && !has_word("secret")
        || has_word("hashed existing")
        || is_listed(name_words.last()?, METADATA_SUFFIXES)
    {
        return None;
    }
    let is_plural = name_words[index].ends_with("ds") || name_words[index].ends_with("ts");
    let evidence = if !is_last && (is_weak || is_listed(name_words[index], "pass pw")) {
        Evidence::Nearby
    } else if !is_last || is_plural || has_word(AMBIGUOUS_WORDS) {
        Evidence::Indirect
    } else {
        Evidence::Direct
    };
    Some((kind, evidence))
}

fn classify_word(qualifier: &str, word: &str) -> Option<SecretNameKind> {
    let has_ending = |endings: &str| {
        endings.split(' ').any(|ending| {
            let tail = word.get(word.len().wrapping_sub(ending.len())..);
            tail.is_some_and(|tail| tail.eq_ignore_ascii_case(ending))
        })
    };
    let is_qualified = || is_listed(qualifier, SECRET_QUALIFIERS);
    Some(if has_ending("userpwd userpass") {
        SecretNameKind::Credentials
    } else if has_ending("password passwords passwd passphrase passcode pass pwd pw psk masterauth")
        || is_listed(word, "rocommunity rwcommunity")
    {
        let has_other_meaning = is_listed(word, FALSE_MATCHES)
            || is_listed(word, "pass") && is_listed(qualifier, PASS_QUALIFIERS);
        (!has_other_meaning).then_some(SecretNameKind::Password)?
    } else if has_ending("secret secrets apikey secretkey accesskey privatekey authkey appkey")
        || has_ending("authtoken apitoken accesstoken")
        || is_listed(word, "key keys token tokens") && is_qualified()
    {
        SecretNameKind::Secret
    } else if has_ending("credential credentials creds") || is_listed(word, "auth oauth cred") {
        SecretNameKind::Credentials
    } else if has_ending("token") || is_listed(word, "tokens authorization") {
        SecretNameKind::Token
    } else {
        is_listed(word, "key keys salt pepper").then_some(SecretNameKind::Key)?
    })
}
