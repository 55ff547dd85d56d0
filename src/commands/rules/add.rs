//! `firstpass rules add`

use std::path::PathBuf;

use clap::Args;
use firstpass_review::Models;
use firstpass_review::rules::{Translation, translate_to_rules};
use firstpass_settings::{KeyScope, REPOSITORY_FILE, Rule, Settings, SettingsFile, save_rules};
use serde_json::json;

use super::list_unknown_name_warnings;
use crate::binding::{CodeOrigin, ModelUse, announce_binding, apply_binding};
use crate::cli::ReviewFlags;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::format_flags::Format;
use crate::run_flags::ADD_MODEL_HINT;
use crate::streams::{self, MessageLevel};
use crate::terminal::plain;

#[derive(Args)]
pub struct AddArgs {
    /// What should happen and when, in any language
    #[arg(value_name = "SENTENCE", required = true)]
    words: Vec<String>,
    /// Save to the operator's file, for every repository, instead of .firstpass.toml
    #[arg(long)]
    operator: bool,
    /// Show the rules and save nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask the model again, even where an earlier reply is stored
    #[arg(long)]
    no_cache: bool,
}

pub async fn run_rules_add(
    context: &CommandContext,
    args: &AddArgs,
    format: Format,
) -> Result<(), Failure> {
    let (scope, path, name) = args.resolve_destination(context)?;
    let settings = load_settings(context, scope)?;
    let translation = args.translate_sentence(scope, &settings).await?;
    let Translation { rules, existing, not_expressed } = &translation;
    let saves = !args.dry_run && !rules.is_empty();
    if saves {
        save_rules(&path, &name, scope, rules)?;
    }
    let json = json!({
        "rules": rules.iter().map(Rule::to_json).collect::<Vec<_>>(),
        "existing": existing,
        "not_expressed": not_expressed,
        "saved_to": saves.then_some(&name),
    });
    let toml =
        || plain(&rules.iter().map(Rule::to_toml).collect::<Vec<_>>().join("\n")).into_owned();
    format.print_output(&json, toml)?;

    for warning in list_warnings(&translation, &settings) {
        streams::print_diagnostic(MessageLevel::Warning, &warning, None);
    }
    if rules.is_empty() && existing.is_empty() {
        return Err(Failure::usage("none of this can be a rule, so nothing was saved")
            .hint("docs/rules.md lists the conditions and actions"));
    }
    if saves && scope == KeyScope::Repository {
        // Reload the settings, to warn about parts of the new rules that the operator's locks
        // remove.
        context.load_settings(&ReviewFlags::default())?;
    }
    if !context.quiet && !rules.is_empty() {
        streams::write_stderr(&match saves {
            true => format!("\nSaved to {}. Try it with `firstpass rules test`.\n", plain(&name)),
            false => {
                "\nNothing was saved. Run this again without --dry-run to keep it.\n".to_owned()
            }
        });
    }
    Ok(())
}

fn load_settings(context: &CommandContext, scope: KeyScope) -> Result<Settings, Failure> {
    let repository = match scope {
        KeyScope::Repository => SettingsFile::read_repository(context.find_root())?,
        KeyScope::Operator => None,
    };
    let mut loaded = context.load_silently(repository.as_ref(), &ReviewFlags::default())?;
    apply_binding(context, &mut loaded, CodeOrigin::WorkingDirectory, ModelUse::SendsCode)?;
    announce_binding(context, &loaded);
    loaded.missing_key.map_or(Ok(loaded.settings), |problem| Err(problem.into()))
}

/// Warnings for requested behaviour that `translation` does not add.
fn list_warnings(translation: &Translation, settings: &Settings) -> Vec<String> {
    let unsupported = translation.not_expressed.iter();
    let unsupported =
        unsupported.map(|it| format!("no rule was made of \"{}\": {}", it.text, it.reason));
    let existing =
        translation.existing.iter().map(|name| format!("the rule `{name}` does that already"));
    unsupported
        .chain(existing)
        .chain(list_unknown_name_warnings(&translation.rules, settings))
        .collect()
}

impl AddArgs {
    fn resolve_destination(
        &self,
        context: &CommandContext,
    ) -> Result<(KeyScope, PathBuf, String), Failure> {
        if !self.operator {
            let path = context.find_root().join(REPOSITORY_FILE);
            return Ok((KeyScope::Repository, path, REPOSITORY_FILE.to_owned()));
        }
        let path = context.get_config_path().ok_or_else(|| {
            Failure::usage("there is no home directory for the operator's file")
                .hint("name it with --config")
        })?;
        let name = path.display().to_string();
        Ok((KeyScope::Operator, path, name))
    }

    async fn translate_sentence(
        &self,
        scope: KeyScope,
        settings: &Settings,
    ) -> Result<Translation, Failure> {
        let models = Models::connect_models(settings)?.ok_or_else(|| {
            Failure::usage("no model is configured to translate the sentence").hint(ADD_MODEL_HINT)
        })?;
        let models = if self.no_cache { models.without_cache() } else { models };
        let model_result =
            translate_to_rules(&self.words.join(" "), scope, settings, &models).await?;
        model_result.result.map_err(|cause| {
            Failure::service(format!("nothing was saved: {cause}"))
                .hint("try again in other words, or write the rule by hand as in docs/rules.md")
        })
    }
}
