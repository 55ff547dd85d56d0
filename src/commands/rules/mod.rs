//! `firstpass rules`

mod add;
mod list;
mod test;

use std::process::ExitCode;

use anstyle::Style;
use clap::{Args, Subcommand};
use firstpass_report::escape;
use firstpass_settings::{Rule, Settings};
use serde_json::Value;

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::format_flags::FormatFlags;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

#[derive(Args)]
pub struct RulesArgs {
    #[command(subcommand)]
    action: RulesAction,
    #[command(flatten)]
    format: FormatFlags,
}

#[derive(Subcommand)]
enum RulesAction {
    /// Have the model turn a sentence or a paragraph into rules, and save them
    Add(add::AddArgs),
    /// Show every rule, the built-in ones too
    List,
    /// Show which rules fire on a change, and why the others do not
    Test(Box<test::TestArgs>),
}

pub async fn run_rules(context: &CommandContext, args: &RulesArgs) -> Result<ExitCode, Failure> {
    let format = args.format.get_format();
    match &args.action {
        RulesAction::Add(add) => add::run_rules_add(context, add, format).await,
        RulesAction::List => list::run_rules_list(context, format),
        RulesAction::Test(test) => test::run_rules_test(context, test, format).await,
    }
    .map(|()| ExitCode::SUCCESS)
}

/// A rule's `when` or `then` on one line.
fn format_pairs(part: &Value) -> String {
    let fields = part.as_object().into_iter().flatten();
    let pairs: Vec<String> = fields.map(|(name, value)| format!("{name} = {value}")).collect();
    escape::to_single_line(&pairs.join(", "))
}

/// A warning for each tool or channel that `rules` reference and `settings` do not provide.
fn list_unknown_name_warnings(rules: &[Rule], settings: &Settings) -> Vec<String> {
    let is_allowed = |name: &str| settings.find_tool_for_rule(name).is_ok();
    let is_channel = |name: &str| settings.channels.iter().any(|channel| channel.name == name);
    let mut warnings = Vec::new();
    for rule in rules.iter().filter(|rule| rule.enabled) {
        let tools = rule.then.tool.iter().filter(|name| !is_allowed(name)).map(|name| {
            format!("the tool `{name}` runs only where the operator allows it for rules")
        });
        let channels = rule.then.notify.iter().filter(|name| !is_channel(name)).map(|name| {
            format!("the channel `{name}` is told only where the operator has set it up")
        });
        let messages = tools.chain(channels).map(|it| format!("rule `{}`: {it}", rule.name));
        warnings.extend(messages.map(|it| escape::to_single_line(&it)));
    }
    warnings
}
