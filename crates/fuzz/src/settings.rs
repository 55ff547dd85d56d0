//! Fuzzes settings loading, with the input as the operator file, repository file and env file.

use std::path::Path;
use std::sync::LazyLock;

use firstpass_settings::{
    Environment, KeyScope, LoadedSettings, Problem, Rule, Settings, SettingsFile, SettingsSources,
    parse_rules,
};

const KEY: &str = "the-operators-own-key";

static BASELINE_SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    load_settings(None, None, &build_environment()).expect("it is valid").settings
});

fn build_environment() -> Environment {
    Environment::new([("HOME", "/home/operator"), ("LLM_MODEL", "coder"), ("LLM_API_KEY", KEY)])
}

fn load_settings(
    operator: Option<&SettingsFile>,
    repository: Option<&SettingsFile>,
    environment: &Environment,
) -> Result<LoadedSettings, Problem> {
    firstpass_settings::load_settings(SettingsSources {
        dir: Path::new("/project"),
        operator,
        repository,
        environment,
        flags: &[],
    })
}

pub fn run_target(input: &[u8]) -> bool {
    let Ok(file) = SettingsFile::new("the file", input) else { return false };
    let as_operator = load_settings(Some(&file), None, &build_environment());
    let as_repository = load_settings(None, Some(&file), &build_environment());
    let as_env_file = Environment::new([("HOME", "/home/operator")]).with_file(&file);
    let as_env_file = as_env_file.and_then(|environment| load_settings(None, None, &environment));

    if let Ok(LoadedSettings { settings, .. }) = &as_repository {
        assert_eq!(
            format_operator_settings(settings),
            format_operator_settings(&BASELINE_SETTINGS)
        );
        assert!(settings.review.max_input_tokens <= BASELINE_SETTINGS.review.max_input_tokens);
    }
    if let Ok(LoadedSettings { settings, .. }) = &as_operator {
        settings.rules.user_defined.iter().for_each(assert_rule_round_trips);
        for path in ["a", "src/語/a b.rs"] {
            settings.review.exclude.matches(path);
        }
    }
    let results = [as_operator, as_repository, as_env_file];
    for result in &results {
        let shown = match result {
            Ok(loaded) => format!("{:?} {:?}", loaded.rows, loaded.warnings),
            Err(problem) => {
                let lines = 1..=file.text().split('\n').count();
                assert!(problem.get_line().is_none_or(|line| lines.contains(&line)), "{problem}");
                format!("{problem} {:?}", problem.hint())
            }
        };
        assert!(!shown.contains(KEY) || file.text().contains(KEY), "{shown}");
    }
    results.iter().any(Result::is_ok)
}

/// Formats every setting that specifies a host, secret, program or path.
fn format_operator_settings(settings: &Settings) -> String {
    let Settings { model, verifier, named_models, forges, channels, tools, .. } = settings;
    let Settings { reports, storage, server, prompts_dir, checks, .. } = settings;
    let hosts = (model, verifier, named_models, forges, channels, tools, reports, server);
    format!("{hosts:?} {:?}", (storage, prompts_dir, &checks.rules_dir, &checks.secret_rules))
}

fn assert_rule_round_trips(rule: &Rule) {
    let written = rule.to_toml();
    let file = SettingsFile::new("the rule", written.as_bytes());
    let read = file.and_then(|file| parse_rules(&file, KeyScope::Operator));
    let read = read.unwrap_or_else(|problem| panic!("{problem} in\n{written}"));
    assert_eq!(read.iter().map(Rule::to_json).collect::<Vec<_>>(), [rule.to_json()]);
}
