//! A password in a command line, under an option that only that program uses for one.

use std::ops::Range;

use crate::path_classification::is_listed;
use crate::secrets::line::{QUOTES, ScannedLine};
use crate::secrets::name::SecretNameKind;
use crate::secrets::source::{Evidence, SourceScan};

const MAX_CONTINUATION_COUNT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ArgumentForm {
    /// `-p VALUE` or `-pVALUE`.
    Option,
    /// Only `-pVALUE`: after a space comes another argument.
    Attached,
    /// `-u USER:VALUE`, with this separator.
    UserPair(char),
    /// The argument after the program's name.
    FirstArgument,
    /// The last argument, if the option or subcommand is present.
    LastArgument,
    /// The argument after the operand that follows the option, as in `user NAME VALUE`.
    AfterOperand,
    /// `echo VALUE | program`, if the option is present.
    StandardInput,
}

/// Programs, their options, and where the password is.
const COMMANDS: &[(&str, &[&str], ArgumentForm)] = &[
    (
        "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlpump mysqlsh",
        &["-p"],
        ArgumentForm::Attached,
    ),
    ("mariadb mariadb-dump mariadb-admin 7z 7za unrar", &["-p"], ArgumentForm::Attached),
    (
        "sshpass login mongo mongosh mongodump mongorestore mongoimport",
        &["-p"],
        ArgumentForm::Option,
    ),
    (
        "mongoexport cqlsh cypher-shell rabbitmqadmin xfreerdp signtool",
        &["-p", "/p"],
        ArgumentForm::Option,
    ),
    ("sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip", &["-P"], ArgumentForm::Option),
    ("redis-cli valkey-cli redis-benchmark", &["-a"], ArgumentForm::Option),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", &["-w"], ArgumentForm::Option),
    ("openssl", &["-k"], ArgumentForm::Option),
    ("ssh-keygen", &["-N", "-P"], ArgumentForm::Option),
    ("security", &["-p", "-P"], ArgumentForm::Option),
    ("curl etcdctl", &["-u", "-su", "-U", "--user", "--proxy-user"], ArgumentForm::UserPair(':')),
    ("lftp", &["-u"], ArgumentForm::UserPair(',')),
    ("smbclient rpcclient", &["-U", "--user"], ArgumentForm::UserPair('%')),
    ("sqlplus expdp impdp", &[""], ArgumentForm::UserPair('/')),
    (
        "htpasswd",
        &["-b", "-bc", "-cb", "-nb", "-Bb", "-bB", "-nbB", "-Bbn", "-Bbc"],
        ArgumentForm::LastArgument,
    ),
    ("ConvertTo-SecureString", &[""], ArgumentForm::FirstArgument),
    ("rabbitmqctl", &["add_user", "change_password"], ArgumentForm::LastArgument),
    ("net", &[r"\\", "/user:", "/USER:", "user "], ArgumentForm::AfterOperand),
    ("mosquitto_passwd", &["-b"], ArgumentForm::LastArgument),
    ("login", &["--password-stdin", "--with-token"], ArgumentForm::StandardInput),
    ("chpasswd kinit", &[""], ArgumentForm::StandardInput),
    ("sudo passwd", &["-S", "--stdin"], ArgumentForm::StandardInput),
];

pub(super) fn list_programs() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|(programs, ..)| *programs)
}

pub(super) fn find_secrets(source: &mut SourceScan, line: &ScannedLine, identifier: Range<usize>) {
    let program = line.text[identifier.clone()].trim_end_matches(".exe");
    if !line.text[identifier.end..].starts_with([' ', '"', '\''])
        && identifier.end < line.text.len()
    {
        return;
    }
    for (_, options, form) in COMMANDS.iter().filter(|(list, ..)| is_listed(program, list)) {
        if *form == ArgumentForm::StandardInput {
            find_piped_secret(source, line, &identifier, options);
            continue;
        }
        find_option_value(source, line, identifier.end, options, *form);
        let is_list_item = line.find_enclosing_string(identifier.start) == Some(identifier.clone());
        let is_continued = |text: &str| {
            text.ends_with('\\') || text.ends_with(" `") || is_list_item && text.ends_with(',')
        };
        if is_continued(line.text) {
            for next in source.parse_lines_after(line, MAX_CONTINUATION_COUNT) {
                find_option_value(source, &next, 0, options, *form);
                if !is_continued(next.text) {
                    break;
                }
            }
        }
    }
}

fn find_option_value(
    source: &mut SourceScan,
    line: &ScannedLine,
    start: usize,
    options: &[&str],
    form: ArgumentForm,
) {
    let arguments = [" | ", " && ", "; ", " > ", " ssh ", " scp "]
        .iter()
        .fold(line.get_window_after(start), |text, end| text.split(end).next().unwrap_or(text));
    let separators = arguments.match_indices([' ', '\t', '"', '\'']);
    for offset in separators.map(|(index, _)| start + index + 1) {
        let rest = line.get_window_after(offset);
        if form == ArgumentForm::FirstArgument && (offset > start + 1 || start == 0) {
            return;
        }
        let Some(after) = options.iter().find_map(|option| rest.strip_prefix(option)) else {
            continue;
        };
        // In an argument list such as `["-p", "…"]`, a quote and a comma follow the option.
        let in_list = after.strip_prefix(QUOTES).and_then(|it| it.strip_prefix(','));
        let value = match form {
            ArgumentForm::Attached | ArgumentForm::FirstArgument => after,
            ArgumentForm::AfterOperand => match after.split_once(' ') {
                Some((_, value)) if !value.starts_with(['/', '>']) => value,
                _ => continue,
            },
            ArgumentForm::LastArgument => {
                let text = line.text[offset..start + arguments.len()].trim_end();
                &rest[text.rfind(' ').map_or(rest.len(), |index| index + 1).min(rest.len())..]
            }
            _ => in_list.unwrap_or(after).trim_start_matches([' ', '=']),
        };
        let Some(mut literal) = line.read_literal(offset + rest.len() - value.len()) else {
            continue;
        };
        if let ArgumentForm::UserPair(separator) = form {
            let Some((user, password)) = line.text[literal.range.clone()].split_once(separator)
            else {
                continue;
            };
            // An Oracle connect string ends with `@service`.
            let host = password.rsplit_once('@').filter(|_| separator == '/');
            let start = literal.range.start + user.len() + 1;
            literal.range = start..start + host.map_or(password, |(password, _)| password).len();
        }
        // `-keyout` is another option, not `-k` with a value.
        let is_attached = value.len() == after.len() && form == ArgumentForm::Option;
        let is_ambiguous = is_attached || form == ArgumentForm::AfterOperand;
        let evidence = if is_ambiguous { Evidence::Indirect } else { Evidence::Direct };
        source.add_candidate(&literal, SecretNameKind::Password, evidence);
    }
}

fn find_piped_secret(
    source: &mut SourceScan,
    line: &ScannedLine,
    program: &Range<usize>,
    options: &[&str],
) {
    let before = line.get_window_before(program.start);
    if options.iter().any(|option| line.get_window_after(program.end).contains(option))
        && let Some((producer, _)) = before.rsplit_once('|')
        && let Some((_, argument)) = producer.rsplit_once("echo ")
    {
        let argument = argument.trim_start_matches("-n ").trim_start_matches("-e ");
        let offset = program.start - before.len() + producer.len() - argument.len();
        let Some(mut literal) = line.read_literal(offset) else { return };
        if &line.text[program.clone()] == "chpasswd" {
            literal.range.start +=
                line.text[literal.range.clone()].find(':').map_or(0, |it| it + 1);
        }
        source.add_candidate(&literal, SecretNameKind::Password, Evidence::Direct);
    }
}
