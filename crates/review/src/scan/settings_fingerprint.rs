//! Fingerprints every input, other than the code, that affects a file's findings.

use firstpass_settings::{Globs, ModelSettings, ReviewSettings, Settings};

use super::target::ScanTarget;
use crate::error::Error;
use crate::input::templates::Prompts;
use crate::input::{read_operator_file, read_rule_files};
use crate::lessons::LESSONS_FILE;
use crate::text::compute_fingerprint;

pub fn fingerprint_settings(target: &ScanTarget, settings: &Settings) -> Result<String, Error> {
    let ScanTarget { files, linter_findings } = target;
    // Reset the settings that only affect file selection or the exit status. All others are
    // included, also those added later.
    let review = ReviewSettings {
        fail_on: None,
        include: Globs::default(),
        exclude: Globs::default(),
        max_files: None,
        max_file_lines: None,
        max_input_tokens: 0,
        show_unreadable_replies: false,
        ..settings.review.clone()
    };
    let models = [&settings.model, &settings.verifier]
        .map(|model| model.as_ref().map(select_output_settings));
    let prompts = Prompts::load_templates(settings.prompts_dir.as_deref())?;
    let rules = read_rule_files(&files.snapshot, settings)?;
    let secrets = settings.checks.secret_rules.as_deref().map(read_operator_file).transpose()?;
    let tools = (&settings.tools, linter_findings);
    let own_rules: Vec<_> = settings.rules.user_defined.iter().map(|rule| rule.to_toml()).collect();
    let lessons = files.snapshot.read_path(LESSONS_FILE)?;
    let all =
        (own_rules, review, &settings.checks, models, prompts, rules, secrets, lessons, tools);
    Ok(compute_fingerprint(&[env!("CARGO_PKG_VERSION"), &format!("{all:?}")]))
}

/// Omits keys, prices, timeouts and connection settings, which do not affect replies.
fn select_output_settings(model: &ModelSettings) -> ModelSettings {
    ModelSettings {
        reasoning_effort: model.reasoning_effort.clone(),
        temperature: model.temperature,
        context_tokens: model.context_tokens,
        max_output_tokens: model.max_output_tokens,
        tools: model.tools,
        ..ModelSettings::new(model.provider, &model.base_url, &model.name)
    }
}
