//! `firstpass rules list`

use std::fmt::Write as _;

use firstpass_report::escape::to_single_line;
use firstpass_settings::{Rule, RuleOwner};
use serde_json::{Value, json};

use super::{BOLD, DIM, format_pairs};
use crate::cli::ReviewFlags;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::format_flags::Format;

pub fn run_rules_list(context: &CommandContext, format: Format) -> Result<(), Failure> {
    let rules = context.load_settings(&ReviewFlags::default())?.settings.list_rules();
    let json = json!({"rules": rules.iter().map(serialize_rule).collect::<Vec<_>>()});
    format.print_output(&json, || rules.iter().map(render_rule).collect::<Vec<_>>().join("\n"))
}

fn serialize_rule(rule: &Rule) -> Value {
    let mut entry = rule.to_json();
    entry["enabled"] = json!(rule.enabled);
    entry["locked"] = json!(rule.locked);
    entry["owner"] = json!(rule.owner);
    entry["origin"] = json!(rule.origin.to_string());
    entry
}

fn render_rule(rule: &Rule) -> String {
    let origin = match rule.owner {
        RuleOwner::BuiltIn => "built in".to_owned(),
        RuleOwner::Operator | RuleOwner::Repository => to_single_line(&rule.origin.to_string()),
    };
    let tags =
        [Some(origin.as_str()), rule.locked.then_some("locked"), (!rule.enabled).then_some("off")];
    let tags: Vec<&str> = tags.into_iter().flatten().collect();
    let mut text = format!("{BOLD}{}{BOLD:#} {DIM}({}){DIM:#}\n", rule.name, tags.join(", "));
    if let Some(sentence) = &rule.sentence {
        let _ = writeln!(text, "  {}", to_single_line(sentence));
    }
    let json = rule.to_json();
    for part in ["when", "then"].into_iter().filter(|part| json.get(part).is_some()) {
        let _ = writeln!(text, "  {DIM}{part}{DIM:#} {}", format_pairs(&json[part]));
    }
    text
}
