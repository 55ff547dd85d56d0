//! The list of the server's rules, and the handler that enables, disables or deletes one.

pub mod editor;
pub mod test_runs;
pub mod translations;

use askama::Template;
use axum::Form;
use axum::extract::State;
use firstpass_settings::{Rule, RuleOwner, Settings};
use firstpass_store::SettingsOverride;
use serde::Deserialize;

use super::setup::to_form_error;
use super::{HandlerResult, PageContext, render_page, ui};
use firstpass_server::rules::is_disable_only;
use firstpass_server::{Config, OverrideKind, Server};

const PAGE_PATH: &str = "/rules";

#[derive(Template)]
#[template(path = "rules/list.html")]
struct RuleListPage {
    context: PageContext,
    /// Each group's heading, empty-state text and rows.
    groups: [(&'static str, &'static str, Vec<RuleRow>); 3],
    /// Saved rules that this version cannot read.
    unreadable: Vec<String>,
}

/// A rule for display, with secrets masked and with its warnings.
struct RuleView {
    name: String,
    sentence: Option<String>,
    toml: String,
    warnings: Vec<String>,
}

struct RuleRow {
    rule: RuleView,
    /// Where its text comes from.
    source: RuleSource,
    origin: String,
    /// The latest override made in the console.
    adjustment: Option<SettingsOverride>,
    enabled: bool,
    locked: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum RuleSource {
    Console,
    File,
    BuiltIn,
}

#[derive(Deserialize)]
pub struct RuleActionForm {
    name: String,
    deed: RuleAction,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RuleAction {
    On,
    Off,
    Delete,
}

pub async fn show_page(State(server): State<Server>, context: PageContext) -> HandlerResult {
    // The form may have been sent to another node.
    server.load_overrides().await?;
    let config = server.config();
    let mut groups = [
        ("Made here", "", Vec::new()),
        ("From the operator’s file", "The file has no `[[rule]]` that is in force.", Vec::new()),
        ("Built in", "All of them are overridden.", Vec::new()),
    ];
    for entry in list_rule_rows(&config) {
        groups[entry.source as usize].2.push(entry);
    }
    let saved = config.overrides.iter_kind(OverrideKind::Rule).map(|it| it.name.clone());
    let unreadable = saved.filter(|name| config.find_saved_rule(name).is_none()).collect();
    render_page(&RuleListPage { context, groups, unreadable })
}

pub async fn apply_rule_action(
    State(server): State<Server>,
    context: PageContext,
    Form(RuleActionForm { name, deed }): Form<RuleActionForm>,
) -> HandlerResult {
    let operator = context.require_operator()?;
    let (result, done) = match deed {
        RuleAction::On => (server.set_rule_enabled(operator, &name, true).await, "switched on"),
        RuleAction::Off => (server.set_rule_enabled(operator, &name, false).await, "switched off"),
        RuleAction::Delete => {
            (server.set_override(operator, OverrideKind::Rule, &name, None).await, "deleted")
        }
    };
    Ok(match result {
        Ok(()) => context.redirect_with_success(PAGE_PATH, format!("{done} the rule “{name}”")),
        Err(error) => context.redirect_with_failure(
            PAGE_PATH,
            format!("nothing was changed: {}", to_form_error(&server, error)?),
        ),
    })
}

fn list_rule_rows(config: &Config) -> Vec<RuleRow> {
    let base_rules = config.base.settings.list_rules();
    let entry = |rule: &Rule| {
        let base_rule = base_rules.iter().find(|it| it.name == rule.name);
        let get_origin = |rule: &Rule| match rule.owner {
            RuleOwner::BuiltIn => (RuleSource::BuiltIn, "Built in".to_owned()),
            _ => (RuleSource::File, rule.origin.to_string()),
        };
        let (text, (source, origin)) = match (config.find_saved_rule(&rule.name), base_rule) {
            (None, _) => (rule, get_origin(rule)),
            (Some(saved), Some(other)) if is_disable_only(saved) => (other, get_origin(other)),
            (Some(_), Some(other)) if other.owner == RuleOwner::BuiltIn => {
                (rule, (RuleSource::Console, "Overrides the built-in rule".to_owned()))
            }
            (Some(_), Some(other)) => {
                (rule, (RuleSource::Console, format!("Overrides {}", other.origin)))
            }
            (Some(_), None) => (rule, (RuleSource::Console, String::new())),
        };
        RuleRow {
            rule: RuleView::from_rule(config, text),
            source,
            origin,
            adjustment: config.overrides.get(OverrideKind::Rule, &rule.name).cloned(),
            enabled: rule.enabled,
            locked: rule.locked,
        }
    };
    config.settings.list_rules().iter().map(entry).collect()
}

impl RuleRow {
    fn is_from_console(&self) -> bool {
        self.source == RuleSource::Console
    }

    fn build_edit_path(&self) -> String {
        ui::append_query("/rules/edit", [("name", self.rule.name.as_str())])
    }
}

impl RuleView {
    fn from_rule(config: &Config, rule: &Rule) -> Self {
        Self {
            name: rule.name.clone(),
            sentence: rule.sentence.as_deref().map(|text| config.mask(text)),
            toml: config.mask(&rule.to_toml()),
            warnings: list_rule_warnings(&config.settings, rule)
                .iter()
                .map(|it| config.mask(it))
                .collect(),
        }
    }
}

/// A warning for each tool or channel that `rule` names but cannot use.
fn list_rule_warnings(settings: &Settings, rule: &Rule) -> Vec<String> {
    let of_tool = |action: &String| {
        let reason = settings.find_tool_for_rule(action).err()?;
        Some(format!("The tool `{action}` {reason}, so it will not run."))
    };
    let is_missing = |name: &&String| settings.channels.iter().all(|it| it.name != **name);
    let channels = rule.then.notify.iter().filter(is_missing);
    let channels = channels.map(|name| format!("The operator’s file has no channel `{name}`."));
    rule.then.tool.iter().filter_map(of_tool).chain(channels).collect()
}
