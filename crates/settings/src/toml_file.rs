//! Reads a TOML file into a layer, with errors that point at the line.
//!
//! A line is never quoted verbatim, since it may contain a credential: the excerpt is rebuilt.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use crate::channels::CHANNEL_SECTION;
use crate::forge_table::NAMED_FORGE_SECTION;
use crate::key::{Key, KeyScope, Section};
use crate::kind::{BaseDirectories, RawValue};
use crate::layer::{Layer, NamedSection, NamedSectionKind, SettingEntry};
use crate::problem::{HIDDEN, Origin, Problem, redact_if_sensitive};
use crate::rule::read::RULE_KEY;
use crate::table::{BINDING_SECTION, BOUND_REPOS, MODEL_SECTION, SECTIONS};
use crate::{SettingsFile, unknown_key};

pub(crate) fn read_layer(
    file: &SettingsFile,
    scope: KeyScope,
    directories: BaseDirectories<'_>,
) -> Result<Layer, Problem> {
    let file = &file.with_text(normalize_spaces(file.text()));
    let mut reader = LayerParser { file, scope, directories, layer: Layer::default() };
    let table = DeTable::parse(file.text()).map_err(|error| reader.build_syntax_error(&error))?;
    let top = &SECTIONS[0];
    for (name, value) in sort_by_position(table.get_ref()) {
        let section = SECTIONS[1..].iter().find(|section| section.name == name.get_ref());
        match (section, value.get_ref()) {
            _ if name.get_ref() == RULE_KEY => {}
            (Some(section), DeValue::Table(table)) => {
                for (name, value) in sort_by_position(table) {
                    reader.parse_entry(section, name, value)?;
                }
            }
            (None, DeValue::Table(_)) if name.get_ref() == crate::tools::SECTION => {
                if scope != KeyScope::Operator {
                    return Err(
                        reader.locate_at_name(crate::tools::build_operator_only_error(), name)
                    );
                }
            }
            (Some(section), _) => {
                return Err(reader.locate_at_name(
                    unknown_key::describe_section_used_as_key(section, scope),
                    name,
                ));
            }
            (None, DeValue::Table(models))
                if scope == KeyScope::Operator && has_named_models(name, models) =>
            {
                reader.parse_named_sections(NamedSectionKind::Models, models)?;
            }
            (None, DeValue::Table(forges)) if name.get_ref() == "forges" => {
                if scope != KeyScope::Operator || !forges.values().all(|it| it.get_ref().is_table())
                {
                    return Err(reader.locate_at_name(
                        unknown_key::describe_misplaced_section("forge", scope),
                        name,
                    ));
                }
                reader.parse_named_sections(NamedSectionKind::Forges, forges)?;
            }
            (None, DeValue::Table(all)) if name.get_ref() == "channels" => {
                if scope != KeyScope::Operator || !all.values().all(|it| it.get_ref().is_table()) {
                    return Err(reader.locate_at_name(
                        unknown_key::describe_misplaced_section("channel", scope),
                        name,
                    ));
                }
                reader.parse_named_sections(NamedSectionKind::Channels, all)?;
            }
            (None, DeValue::Table(_)) => {
                return Err(reader.locate_at_name(
                    unknown_key::describe_unknown_section(name.get_ref(), scope),
                    name,
                ));
            }
            (None, _) => reader.parse_entry(top, name, value)?,
        }
    }
    Ok(reader.layer)
}

/// Text pasted from a web page has no-break spaces, which TOML allows only within quotes.
pub(crate) fn normalize_spaces(text: &str) -> String {
    let line = |line: &str| {
        let (bare, rest) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
        bare.replace(|c: char| c.is_whitespace() && !c.is_ascii(), " ") + rest
    };
    text.split_inclusive('\n').map(line).collect()
}

/// A list or table that a variable holds in TOML's own syntax.
pub(crate) fn parse_inline_value(text: &str) -> Option<RawValue> {
    to_raw_value(DeValue::parse(text.trim()).ok()?.get_ref())
        .filter(|raw| !matches!(raw, RawValue::Text(_)))
}

type Name<'a> = Spanned<DeString<'a>>;

/// Whether it holds `[models.NAME]` sections, as opposed to being a misspelt `[model]`.
fn has_named_models(name: &Name<'_>, table: &DeTable<'_>) -> bool {
    let is_table = |value: &Spanned<DeValue<'_>>| value.get_ref().is_table();
    name.get_ref() == "models" && !table.is_empty() && table.values().all(is_table)
}

pub(crate) fn sort_by_position<'t, 'a>(
    table: &'t DeTable<'a>,
) -> Vec<(&'t Name<'a>, &'t Spanned<DeValue<'a>>)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    entries
}

pub(crate) fn to_raw_value(value: &DeValue<'_>) -> Option<RawValue> {
    match value {
        DeValue::Array(items) => items
            .iter()
            .map(|item| scalar_to_string(item.get_ref()))
            .collect::<Option<_>>()
            .map(RawValue::List),
        DeValue::Table(table) => sort_by_position(table)
            .into_iter()
            .map(|(name, value)| {
                Some((name.get_ref().to_string(), scalar_to_string(value.get_ref())?))
            })
            .collect::<Option<_>>()
            .map(RawValue::Table),
        _ => scalar_to_string(value).map(RawValue::Text),
    }
}

/// Scalars become text, so that files and variables are checked alike.
pub(crate) fn scalar_to_string(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => {
            Some(i128::from_str_radix(number.as_str(), number.radix()).ok()?.to_string())
        }
        DeValue::Float(number) => Some(number.as_str().into()),
        DeValue::Boolean(flag) => Some(flag.to_string()),
        DeValue::Datetime(date) => Some(date.to_string()),
        DeValue::Array(_) | DeValue::Table(_) => None,
    }
}

struct LayerParser<'a> {
    file: &'a SettingsFile,
    scope: KeyScope,
    directories: BaseDirectories<'a>,
    layer: Layer,
}

impl LayerParser<'_> {
    fn parse_named_sections(
        &mut self,
        family: NamedSectionKind,
        sections: &DeTable<'_>,
    ) -> Result<(), Problem> {
        for (label, table) in sort_by_position(sections) {
            let mut reader = LayerParser { layer: Layer::default(), ..*self };
            for (name, value) in table.get_ref().as_table().into_iter().flat_map(sort_by_position) {
                let section = match family {
                    NamedSectionKind::Channels => &CHANNEL_SECTION,
                    NamedSectionKind::Forges => &NAMED_FORGE_SECTION,
                    NamedSectionKind::Models if name.get_ref() == BOUND_REPOS.name => {
                        &BINDING_SECTION
                    }
                    NamedSectionKind::Models => &MODEL_SECTION,
                };
                reader.parse_entry(section, name, value)?;
            }
            let origin = self.get_origin(label.span().start);
            let label = redact_if_sensitive(label.get_ref()).to_owned();
            self.layer.1.push(NamedSection { family, label, origin, layer: reader.layer });
        }
        Ok(())
    }

    fn parse_entry(
        &mut self,
        section: &Section,
        name: &Name<'_>,
        value: &Spanned<DeValue<'_>>,
    ) -> Result<(), Problem> {
        let key = match section.find_key(name.get_ref()) {
            Some(key) if key.is_allowed_in(self.scope) => key,
            Some(key) => {
                return Err(self.locate_at_name(
                    unknown_key::describe_forbidden_key(section, key, self.scope),
                    name,
                ));
            }
            None => {
                return Err(self.locate_at_name(
                    unknown_key::describe_unknown_key(section, name.get_ref(), self.scope),
                    name,
                ));
            }
        };
        let path = section.format_key_path(key);
        let checked = match to_raw_value(value.get_ref()) {
            Some(RawValue::Text(text)) if text.trim().is_empty() => return Ok(()),
            Some(raw) => key.kind.validate_value(&path, &raw, self.directories),
            None => Err(Problem::new(format!(
                "`{path}` must be {}",
                key.kind.describe_expected_value()
            ))),
        };
        let checked = checked.map_err(|problem| self.locate_at_value(problem, key, value))?;
        let origin = self.get_origin(name.span().start);
        self.layer.insert(section, key, SettingEntry { value: checked, origin });
        Ok(())
    }

    fn get_origin(&self, offset: usize) -> Origin {
        let line = 1 + self.file.text().bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Origin::File { name: self.file.name().into(), line }
    }

    fn get_line_at(&self, offset: usize) -> &str {
        let text = self.file.text();
        let start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |at| at + 1);
        text[start..].lines().next().unwrap_or_default().trim()
    }

    fn get_source_text(&self, span: Range<usize>) -> &str {
        self.file.text().get(span).unwrap_or_default()
    }

    fn locate_at_name(&self, problem: Problem, name: &Name<'_>) -> Problem {
        let problem = problem.with_origin(&self.get_origin(name.span().start));
        if self.get_line_at(name.span().start).starts_with('[') {
            problem.with_excerpt("[", redact_if_sensitive(name.get_ref()), "]")
        } else {
            problem.with_excerpt("", redact_if_sensitive(name.get_ref()), &format!(" = {HIDDEN}"))
        }
    }

    fn locate_at_value(
        &self,
        problem: Problem,
        key: &Key,
        value: &Spanned<DeValue<'_>>,
    ) -> Problem {
        // In a list of many lines, the line that matters is that of the first wrong item.
        let is_wrong = |item: &&Spanned<DeValue<'_>>| {
            scalar_to_string(item.get_ref()).is_none_or(|text| {
                key.kind.validate_value("", &RawValue::List(vec![text]), self.directories).is_err()
            })
        };
        let item =
            value.get_ref().as_array().and_then(|items| items.iter().take(1000).find(is_wrong));
        let span = item.unwrap_or(value).span();
        let text = if key.kind.is_sensitive() {
            HIDDEN
        } else {
            redact_if_sensitive(self.get_source_text(span.clone()))
        };
        let (open, close) = if item.is_some() { ("[", "]") } else { ("", "") };
        problem.with_origin(&self.get_origin(span.start)).with_excerpt(
            &format!("{} = {open}", key.name),
            text,
            close,
        )
    }

    fn build_syntax_error(&self, error: &toml::de::Error) -> Problem {
        let offset = error.span().map_or(0, |span| span.start);
        let offset = offset.min(self.file.text().trim_end().len());
        let line = self.get_line_at(offset);
        let problem = Problem::new(format!("this is not valid TOML: {}", error.message()))
            .with_origin(&self.get_origin(offset))
            .with_hint(suggest_syntax_fix(line));
        match line.split_once('=') {
            Some((name, _)) => problem.with_excerpt(
                "",
                &format!("{} = {HIDDEN}", redact_if_sensitive(name.trim())),
                "",
            ),
            None if line.starts_with('[') => {
                problem.with_excerpt("", redact_if_sensitive(line), "")
            }
            None => problem,
        }
    }
}

fn suggest_syntax_fix(line: &str) -> &'static str {
    if line.starts_with("```") {
        "remove the Markdown fence around the settings"
    } else if line.contains(['“', '”', '„', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii() || c == '\u{200b}') {
        "this line holds a no-break or invisible space; type it again"
    } else if line.contains('\\') {
        "write `/` between directories, or put a path with `\\` in single quotes"
    } else {
        "each setting and each [section] stands once, as in `effort = \"deep\"` or `tools = true`"
    }
}
