//! A secret passed as an argument: to a setter, a constructor, a login call, or after its name.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::path_classification::{is_listed, split_words};
use crate::secrets::line::{Literal, QUOTES, ScannedLine, compile_pattern, get_last_identifier};
use crate::secrets::name::{SecretName, SecretNameKind, classify_name};
use crate::secrets::source::{Evidence, SourceScan};
use crate::secrets::value;

/// Parts of the names of functions that take secrets, beside the secret names themselves.
pub(super) const KEYWORDS: &str = "login logon sign connect bind client hmac cipher crypt fernet \
    jwt hash mysqli pdo sequelize cookie session user wifi datasource driver twilio ftp tochararray";

/// Functions that take a password by position: the end of the name, and the argument's index.
const PASSWORD_PARAMETERS: &[(&str, usize)] = &[
    ("getconnection mysqli mysqli_connect mysql_connect pdo sequelize ftp_login ldap_bind", 2),
    ("dbi.connect create_user create_superuser plainauth ftp ftp_tls ftp.new ftp.open", 2),
    ("login logon signin authenticate basicauth basic_auth digestauth ntlmauth auth.basic", 1),
    ("credential credentials credentials.basic passwordauthentication userpassword", 1),
    ("simple_bind simple_bind_s wifi.begin username_pw_set jwt.sign jwt.encode jwt.verify", 1),
    ("cookieparser hashpw bcrypt.hash bcrypt.hashsync password_hash", 0),
    ("symmetricsecuritykey secretkeyspec newcookiestore", 0),
];
/// Words of functions in which any argument that is more than a plain word is a secret.
const AUTHENTICATION_WORDS: &str = "login logon connect connection authenticate hmac cipher \
    cipheriv decipheriv fernet jwt encrypt decrypt bcrypt";
/// Words of functions that may take a secret, which is then recognized by its value alone.
const CLIENT_WORDS: &str = "client sign signer bind session cookie datasource driver twilio";
/// Words of functions whose arguments name a secret, and do not hold it.
const LOOKUP_WORDS: &str = "get read load fetch find lookup has is ask prompt input require \
    delete remove describe error exception log";
/// Last words of functions that take a key and then its value or default.
const KEY_VALUE_WORDS: &str = "get getenv env fetch put putenv set setenv setdefault default define \
    property config setting variable var header attribute";

const MAX_ARGUMENT_COUNT: usize = 8;

/// A conversion around a string argument, as in `[]byte("…")`.
static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"^(?:\[\]byte|Some|String::from|Buffer\.from|[\w.]*GetBytes|new String)\(")
});
static NEXT_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r#"^["'`]?\s*,\s*"#));
/// The end of a selector, and the method that enters text into the selected field.
static INPUT_METHOD: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r#"(?i)^["'`\]]{1,3}\){1,2}\.(?:send_?keys|type|fill(?:async)?|set_?value)\("#)
});
/// A value and the label of the next argument, at the end of the text before that argument.
static VALUE_BEFORE_LABEL: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"",?\s*for(?:HTTPHeaderField|Key):\s*@?"$"#));

/// Returns whether `identifier` is called, and so may have a secret among its arguments.
pub(super) fn find_secrets(
    source: &mut SourceScan,
    line: &ScannedLine,
    identifier: Range<usize>,
) -> bool {
    let (callee, open) = (&line.text[identifier.clone()], identifier.end);
    if !line.text[open..].starts_with('(') || line.text[open..].starts_with("()") {
        return false;
    }
    let method = callee.rsplit('.').next().unwrap_or(callee);
    let lowercase = callee.to_ascii_lowercase();
    let password_index = (PASSWORD_PARAMETERS.iter())
        .find(|(endings, _)| endings.split(' ').any(|ending| lowercase.ends_with(ending)))
        .map(|(_, index)| *index);
    let is_lookup = split_words(method).any(|word| is_listed(word, LOOKUP_WORDS));
    let receiver = callee.strip_suffix(method).filter(|_| is_listed(method, "equals eq"));
    let name = classify_name(receiver.unwrap_or(callee)).filter(|_| !is_lookup);
    let authenticates = split_words(callee).any(|word| is_listed(word, AUTHENTICATION_WORDS));
    if password_index.is_none() && name.is_none() && !authenticates {
        return !is_lookup && split_words(method).any(|word| is_listed(word, CLIENT_WORDS));
    }
    let arguments = parse_arguments(source, line, open);
    for (index, argument) in arguments.iter().enumerate() {
        let Some(literal) = argument else { continue };
        let is_last = index + 1 == arguments.len();
        let (kind, evidence) = match (password_index, name) {
            (Some(expected), _) if index == expected && !(is_lookup && index == 1) => {
                (SecretNameKind::Password, Evidence::Direct)
            }
            (Some(expected), _) if index < expected && !is_last => continue,
            (_, Some((SecretNameKind::Password, evidence))) if is_last => {
                (SecretNameKind::Password, evidence)
            }
            (_, Some((kind, evidence))) if arguments.len() == 1 && method.starts_with("set") => {
                (kind, evidence)
            }
            (_, Some((kind, evidence))) if evidence > Evidence::Nearby => {
                (kind, Evidence::Indirect)
            }
            _ if authenticates || password_index.is_some() => {
                (SecretNameKind::Secret, Evidence::Indirect)
            }
            _ => (SecretNameKind::Secret, Evidence::Nearby),
        };
        source.add_candidate(literal, kind, evidence);
    }
    true
}

/// Adds the argument after a secret name, as in `getenv("PASSWORD", "…")`.
pub(super) fn find_argument_after_name(
    source: &mut SourceScan,
    line: &ScannedLine,
    name: &SecretName,
) {
    let Some(offset) = line.skip_pattern(&NEXT_ARGUMENT, name.range.end) else { return };
    let before = line.get_window_before(name.range.start);
    let is_quoted = line.text[name.range.end..].starts_with(QUOTES);

    if !is_quoted && !name.is_uppercase && !before.ends_with(':') {
        return;
    }
    let callee = before.trim_end_matches(QUOTES).trim_end_matches(':').trim_end();
    let callee = get_last_identifier(callee.strip_suffix('(').unwrap_or(callee));
    let is_key_value =
        split_words(callee).last().is_some_and(|word| is_listed(word, KEY_VALUE_WORDS));
    let literal = if offset == line.text.len() {
        let next = source.parse_lines_after(line, 1).pop();
        next.and_then(|next| read_argument(&next, 0))
    } else {
        read_argument(line, offset)
    };
    if let Some(literal) = literal {
        let evidence = if is_key_value { Evidence::Direct } else { Evidence::Indirect };
        source.add_named(name, &literal, evidence);
    }
}

/// Adds the text entered into a secret field, as in `find("#password").send_keys("…")`.
pub(super) fn find_field_input(source: &mut SourceScan, line: &ScannedLine, name: &SecretName) {
    if let Some(offset) = line.skip_pattern(&INPUT_METHOD, name.range.end)
        && let Some(literal) = read_argument(line, offset)
    {
        source.add_named(name, &literal, Evidence::Indirect);
    }
}

/// Adds the argument before a secret name, as in Swift's `setValue("…", forKey: "password")`.
pub(super) fn find_argument_before_name(
    source: &mut SourceScan,
    line: &ScannedLine,
    name: &SecretName,
) {
    let before = line.get_window_before(name.range.start);
    if before.ends_with('"')
        && let Some(label) = VALUE_BEFORE_LABEL.find(before.as_bytes())
        && let Some(range) =
            line.find_string_ending_at(name.range.start - before.len() + label.start())
    {
        source.add_named(name, &line.slice_literal(range), Evidence::Indirect);
    }
}

/// Adds the string in `load(stream, "…".toCharArray())`: Java's APIs take passwords as `char[]`,
/// after the key store, alias or user that they belong to.
pub(super) fn find_char_array_argument(
    source: &mut SourceScan,
    line: &ScannedLine,
    identifier: Range<usize>,
) {
    if &line.text[identifier.clone()] == ".toCharArray"
        && line.text[..identifier.start].ends_with('"')
        && let Some(range) = line.find_string_ending_at(identifier.start - 1)
        && line.get_window_before(range.start - 1).trim_end().ends_with(',')
        && !value::is_dummy_value(&line.text[range.clone()])
    {
        source.add_candidate(
            &line.slice_literal(range),
            SecretNameKind::Password,
            Evidence::Indirect,
        );
    }
}

/// Adds the second item of the `(user, password)` tuple that opens at `open`.
pub(super) fn add_user_password_pair(source: &mut SourceScan, line: &ScannedLine, open: usize) {
    if let [_, Some(password)] = &parse_arguments(source, line, open)[..] {
        let is_tuple = line.text[open..].starts_with('(');
        let evidence = if is_tuple { Evidence::Direct } else { Evidence::Indirect };
        source.add_candidate(password, SecretNameKind::Password, evidence);
    }
}

/// The arguments after the bracket at `open`, with `None` for each that is not a string.
pub(super) fn parse_arguments(
    source: &SourceScan,
    line: &ScannedLine,
    open: usize,
) -> Vec<Option<Literal>> {
    let (mut arguments, mut depth, mut is_argument_start) = (Vec::new(), 0, true);
    let mut parse_line = |line: &ScannedLine, mut offset: usize| loop {
        if line.get_window_after(offset).trim().is_empty() {
            return true;
        }
        let end = find_expression_end(line, offset, &mut depth);
        if is_argument_start && !line.text[offset..end].trim().is_empty() {
            arguments.push(read_argument(line, offset));
        }
        is_argument_start = line.text[end..].starts_with(',');
        if !is_argument_start || arguments.len() >= MAX_ARGUMENT_COUNT || end == offset {
            return end == line.text.len();
        }
        offset = end + 1;
    };
    if parse_line(line, open + 1) {
        let following = source.parse_lines_after(line, MAX_ARGUMENT_COUNT);
        following.iter().all(|next| parse_line(next, 0));
    }
    arguments
}

fn read_argument(line: &ScannedLine, offset: usize) -> Option<Literal> {
    let offset = line.text.len() - line.text[offset..].trim_ascii_start().len();
    let literal = line.read_quoted(line.skip_pattern(&CONVERSION, offset).unwrap_or(offset))?;
    let after = line.get_window_after(literal.range.end).trim_start_matches(QUOTES).trim_start();
    (!after.starts_with([':', '='])).then_some(literal)
}

/// The offset of the `,`, `;` or closing bracket that ends the expression at `start`, or the end
/// of the window. `depth` counts the open brackets, across lines.
pub(super) fn find_expression_end(line: &ScannedLine, start: usize, depth: &mut usize) -> usize {
    let window = line.get_window_after(start);
    let is_end = |(index, byte): &(usize, u8)| {
        let is_in_string =
            || line.find_enclosing_string(start + index).is_some_and(|it| it.start > start);
        match byte {
            b'(' | b'[' | b'{' | b')' | b']' | b'}' | b',' | b';' if is_in_string() => {}
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' | b',' | b';' if *depth == 0 => return true,
            b')' | b']' | b'}' => *depth -= 1,
            _ => {}
        }
        false
    };
    start + window.bytes().enumerate().find(is_end).map_or(window.len(), |(index, _)| index)
}
