//! Reads a file's rules, with errors that point at the line.

use std::path::Path;

use serde_json::{Map, Value as Json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::fields::{
    FieldType, ListItemType, MAX_ITEMS, MAX_LABEL_CHARS, MAX_NAME_CHARS, MAX_PHRASE_CHARS,
    MAX_RULES, RULE, RuleField, THEN, WHEN,
};
use super::{Rule, RuleOwner, consistency};
use crate::kind::{BaseDirectories, Kind, RawValue};
use crate::problem::{
    HIDDEN, Origin, Problem, find_closest_match, format_alternatives, redact_if_sensitive,
};
use crate::toml_file::{self, normalize_spaces, scalar_to_string, sort_by_position};
use crate::{KeyScope, SettingsFile};

pub(crate) const RULE_KEY: &str = "rule";

type Value<'a> = Spanned<DeValue<'a>>;

fn empty_base_directories() -> BaseDirectories<'static> {
    BaseDirectories { base: Path::new(""), home: None }
}

/// The rules of a settings file, once all of the file has been found valid.
pub fn parse_rules(file: &SettingsFile, scope: KeyScope) -> Result<Vec<Rule>, Problem> {
    toml_file::read_layer(file, scope, empty_base_directories())?;
    read_rules(file, scope)
}

/// Like [`parse_rules`], for a text that must hold no other setting.
pub fn parse_only_rules(file: &SettingsFile, scope: KeyScope) -> Result<Vec<Rule>, Problem> {
    let text = normalize_spaces(file.text());
    if let Ok(top) = DeTable::parse(&text)
        && let Some(other) = top.get_ref().keys().find(|key| key.get_ref() != RULE_KEY)
    {
        let reader = RuleParser { name: file.name(), text: &text, scope };
        return Err(Problem::new(format!(
            "`{}` is not in a rule",
            redact_if_sensitive(other.get_ref())
        ))
        .with_origin(&reader.get_origin(other.span().start))
        .with_hint("begin each rule with [[rule]]; other settings belong in a settings file"));
    }
    parse_rules(file, scope)
}

/// For a file that is known to be TOML.
pub(crate) fn read_rules(file: &SettingsFile, scope: KeyScope) -> Result<Vec<Rule>, Problem> {
    let text = normalize_spaces(file.text());
    let top = DeTable::parse(&text).map_err(|error| Problem::new(error.message()))?;
    let mut entries = sort_by_position(top.get_ref()).into_iter();
    let Some((key, list)) = entries.find(|(key, _)| key.get_ref() == RULE_KEY) else {
        return Ok(Vec::new());
    };
    let reader = RuleParser { name: file.name(), text: &text, scope };
    let Some(tables) = list.get_ref().as_array() else {
        return Err(Problem::new("each rule is a table of its own")
            .with_origin(&reader.get_origin(key.span().start))
            .with_hint("begin each with [[rule]], in two pairs of brackets"));
    };
    let mut rules: Vec<Rule> = Vec::new();
    for table in tables.iter() {
        let rule = reader.parse_rule(table)?;
        if rules.len() == MAX_RULES {
            let problem = Problem::new(format!("a file can hold at most {MAX_RULES} rules"));
            return Err(problem.with_origin(&rule.origin).with_hint("join rules that do the same"));
        }
        if let Some(duplicate) = rules.iter().find(|other| other.name == rule.name) {
            return Err(Problem::new(format!(
                "two rules are called `{}`",
                redact_if_sensitive(&rule.name)
            ))
            .with_origin(&rule.origin)
            .with_hint(format!("rename this one, or the one at {}", duplicate.origin)));
        }
        rules.push(rule);
    }
    Ok(rules)
}

struct RuleParser<'a> {
    name: &'a str,
    text: &'a str,
    scope: KeyScope,
}

impl RuleParser<'_> {
    fn parse_rule(&self, table: &Value<'_>) -> Result<Rule, Problem> {
        let origin = self.get_origin(table.span().start);
        let whole =
            RuleField { name: RULE_KEY, field_type: FieldType::Table(RULE), description: "" };
        let fields = self.parse_value(&whole, table)?;
        let text = |key: &str| fields[key].as_str().map(str::to_owned);
        let part = |key: &str| fields.get(key).cloned().unwrap_or_else(|| Map::new().into());
        let invalid =
            |error: serde_json::Error| Problem::new(error.to_string()).with_origin(&origin);
        let nameless = || {
            Problem::new("this rule has no `name`")
                .with_origin(&origin)
                .with_hint("add one, as in `name = \"billing\"`")
        };
        let rule = Rule {
            name: text("name").ok_or_else(nameless)?,
            sentence: text("sentence"),
            enabled: fields["enabled"] != false,
            when: serde_json::from_value(part("when")).map_err(invalid)?,
            then: serde_json::from_value(part("then")).map_err(invalid)?,
            owner: match self.scope {
                KeyScope::Operator => RuleOwner::Operator,
                KeyScope::Repository => RuleOwner::Repository,
            },
            origin: origin.clone(),
            locked: false,
        };
        match consistency::find_inconsistency(&rule) {
            None => Ok(rule),
            Some(inconsistency) => {
                let problem = Problem::new(inconsistency.message).with_hint(inconsistency.hint);
                Err(match find_key_offset(table, inconsistency.key) {
                    Some((name, offset)) => self.locate_at_key(problem, name, offset),
                    None => problem.with_origin(&origin),
                })
            }
        }
    }

    fn parse_value(&self, field: &RuleField, value: &Value<'_>) -> Result<Json, Problem> {
        let build_error = || {
            Problem::new(format!(
                "`{}` must be {}",
                field.name,
                field.field_type.describe_expected_value()
            ))
        };
        let here = |problem| self.locate_at_value(problem, field, value, false);
        match (field.field_type, value.get_ref()) {
            (FieldType::Table(fields), DeValue::Table(table)) => {
                self.parse_table(field.name, fields, table)
            }
            (FieldType::List(_), DeValue::Array(items)) if items.is_empty() => {
                Err(here(build_error().with_hint("give it an entry, or leave the key out")))
            }
            (FieldType::List(_), DeValue::Array(items)) if items.len() > MAX_ITEMS => Err(here(
                build_error().with_hint(format!("a list holds at most {MAX_ITEMS} entries")),
            )),
            (FieldType::List(item), DeValue::Array(items)) => {
                let checked = items.iter().map(|entry| {
                    let text = scalar_to_string(entry.get_ref()).ok_or_else(build_error);
                    let checked = text.and_then(|text| check_item(field, item, &text));
                    checked.map_err(|problem| self.locate_at_value(problem, field, entry, true))
                });
                Ok(build_list(item, checked.collect::<Result<_, _>>()?))
            }
            (_, other) => {
                let text = scalar_to_string(other).ok_or_else(|| here(build_error()))?;
                match field.field_type {
                    FieldType::One(kind) => check_as_setting(field.name, kind, &text),
                    FieldType::List(item) => {
                        check_item(field, item, &text).map(|only| build_list(item, vec![only]))
                    }
                    FieldType::RuleName if is_rule_name(text.trim()) => Ok(text.trim().into()),
                    FieldType::Prose(max_chars) if is_prose(text.trim(), max_chars) => {
                        Ok(text.trim().into())
                    }
                    _ => Err(build_error()),
                }
                .map_err(here)
            }
        }
    }

    fn parse_table(
        &self,
        table_name: &str,
        fields: &[RuleField],
        table: &DeTable<'_>,
    ) -> Result<Json, Problem> {
        let mut checked = Map::new();
        for (key, value) in sort_by_position(table) {
            let name: &str = key.get_ref();
            let Some(field) = fields.iter().find(|field| field.name == name) else {
                return Err(self.locate_at_key(
                    build_unknown_key_error(table_name, name, fields),
                    name,
                    key.span().start,
                ));
            };
            checked.insert(name.to_owned(), self.parse_value(field, value)?);
        }
        Ok(checked.into())
    }

    fn get_origin(&self, offset: usize) -> Origin {
        let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Origin::File { name: self.name.into(), line }
    }

    fn locate_at_key(&self, problem: Problem, name: &str, offset: usize) -> Problem {
        problem.with_origin(&self.get_origin(offset)).with_excerpt(
            "",
            redact_if_sensitive(name),
            &format!(" = {HIDDEN}"),
        )
    }

    fn locate_at_value(
        &self,
        problem: Problem,
        field: &RuleField,
        value: &Value<'_>,
        listed: bool,
    ) -> Problem {
        let (open, close) = if listed { ("[", "]") } else { ("", "") };
        let text = redact_if_sensitive(self.text.get(value.span()).unwrap_or_default());
        let problem = problem.with_origin(&self.get_origin(value.span().start));
        problem.with_excerpt(&format!("{} = {open}", field.name), text, close)
    }
}

/// The last segment of a `path` such as `then.skip`, and its byte offset.
fn find_key_offset(rule: &Value<'_>, path: &'static str) -> Option<(&'static str, usize)> {
    let (mut value, mut found) = (rule, None);
    for name in path.split('.') {
        let mut entries = sort_by_position(value.get_ref().as_table()?).into_iter();
        let (key, inner) = entries.find(|(key, _)| key.get_ref() == name)?;
        (value, found) = (inner, Some((name, key.span().start)));
    }
    found
}

fn build_unknown_key_error(table_name: &str, name: &str, fields: &[RuleField]) -> Problem {
    if ["approv", "merge", "lgtm"].iter().any(|word| name.to_lowercase().contains(word)) {
        return Problem::new("no rule can approve or merge: a person decides that")
            .with_hint("a rule can add a label or request reviewers instead");
    }
    let names = || fields.iter().map(|field| field.name);
    let mut homes = [("when", WHEN), ("then", THEN)].into_iter();
    let home = homes.find(|(_, fields)| fields.iter().any(|field| field.name == name));
    let hint = match (home, find_closest_match(name, names())) {
        (Some((home, _)), _) => format!("`{name}` belongs in `{home}`"),
        _ if name.starts_with("lock") => {
            "the operator locks a rule with `locked = [\"rule.NAME\"]` at the top of the file"
                .into()
        }
        (None, Some(suggestion)) => format!("did you mean `{suggestion}`?"),
        (None, None) => format!("expected {}", format_alternatives(names())),
    };
    Problem::new(format!("unknown key `{}` in `{table_name}`", redact_if_sensitive(name)))
        .with_hint(hint)
}

fn check_as_setting(name: &str, kind: Kind, text: &str) -> Result<Json, Problem> {
    Ok(kind.validate_value(name, &RawValue::Text(text.into()), empty_base_directories())?.to_json())
}

fn check_item(field: &RuleField, item: ListItemType, text: &str) -> Result<Json, Problem> {
    let text = text.trim();
    let is_line = |max_chars| is_prose(text, max_chars) && !text.contains(char::is_control);
    let is_made_of = |text: &str, marks: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && text.len() <= MAX_PHRASE_CHARS
            && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    let valid = match item {
        ListItemType::Word(words) => return check_as_setting(field.name, Kind::Word(words), text),
        ListItemType::Glob => {
            Kind::Globs.validate_value(
                field.name,
                &RawValue::List(vec![text.into()]),
                empty_base_directories(),
            )?;
            Some(text)
        }
        ListItemType::Phrase => {
            let says_something = !text.trim_start_matches(['!', '^']).is_empty();
            (is_line(MAX_PHRASE_CHARS) && says_something).then_some(text)
        }
        // GitLab reads a comma as the start of another label.
        ListItemType::Label => (is_line(MAX_LABEL_CHARS) && !text.contains(',')).then_some(text),
        ListItemType::Account => {
            Some(text.trim_start_matches('@')).filter(|it| is_made_of(it, "-_./"))
        }
        ListItemType::Name => is_made_of(text, "-_.").then_some(text),
    };
    let build_error = || {
        Problem::new(format!(
            "`{}` must be {}",
            field.name,
            field.field_type.describe_expected_value()
        ))
    };
    valid.map(Json::from).ok_or_else(build_error)
}

/// A list of only negated path patterns would match nothing, so `**` is prepended to it.
fn build_list(item: ListItemType, mut entries: Vec<Json>) -> Json {
    let is_negated = |entry: &Json| entry.as_str().is_some_and(|text| text.starts_with('!'));
    if matches!(item, ListItemType::Glob) && entries.iter().all(is_negated) {
        entries.insert(0, "**".into());
    }
    entries.into()
}

fn is_rule_name(text: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&text.chars().count())
        && text.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c))
}

fn is_prose(text: &str, max_chars: usize) -> bool {
    let is_invalid =
        |c: char| c == char::REPLACEMENT_CHARACTER || c.is_control() && !c.is_whitespace();
    (1..=max_chars).contains(&text.chars().count()) && !text.contains(is_invalid)
}
