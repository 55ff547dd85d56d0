//! Reports a change that makes the repository's settings file invalid, before it is merged.

use firstpass_checks::{CheckHit, SETTINGS_CHECK};
use firstpass_settings::{KeyScope, REPOSITORY_FILE, SettingsFile, parse_rules};
use firstpass_types::{Category, Locale, Severity};

use firstpass_rules::RuleMessages;

/// `text` is all of the file at `path`, after the change.
pub fn check_settings_file(path: &str, text: Option<&str>, locale: Locale) -> Option<CheckHit> {
    let text = text.filter(|_| path == REPOSITORY_FILE)?;
    let file = SettingsFile::new(path, text.as_bytes());
    let problem = file.and_then(|file| parse_rules(&file, KeyScope::Repository)).err()?;
    let line = problem.get_line().and_then(|line| u32::try_from(line).ok()).unwrap_or(1);
    let (title, consequence, fix) = RuleMessages(locale).describe_invalid_settings(line);
    Some(CheckHit {
        check: SETTINGS_CHECK,
        start_line: line,
        end_line: line,
        severity: Severity::Blocker,
        category: Category::Logic,
        title,
        explanation: format!("{}. {consequence}", problem.message()),
        fix: problem.hint().unwrap_or(fix).to_owned(),
    })
}
