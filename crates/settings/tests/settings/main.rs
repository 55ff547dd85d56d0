//! Settings, from bytes and variables to the values in effect.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod documents;
mod env_files;
mod errors;
mod forges;
mod globs;
mod layers;
mod models;
mod properties;
mod rules;

use std::path::Path;

use firstpass_settings::{
    Environment, LoadedSettings, ModelSettings, Problem, SettingsFile, SettingsSources,
    load_settings,
};

/// The sources of one case.
#[derive(Clone, Copy, Default)]
struct TestSources<'a> {
    operator: &'a str,
    repository: &'a str,
    env_file: &'a str,
    variables: &'a [(&'a str, &'a str)],
    flags: &'a [(&'a str, &'a str)],
}

fn from_operator_file(text: &str) -> TestSources<'_> {
    TestSources { operator: text, ..TestSources::default() }
}

fn from_repository_file(text: &str) -> TestSources<'_> {
    TestSources { repository: text, ..TestSources::default() }
}

fn from_env_file(text: &str) -> TestSources<'_> {
    TestSources { env_file: text, ..TestSources::default() }
}

fn from_variables<'a>(variables: &'a [(&'a str, &'a str)]) -> TestSources<'a> {
    TestSources { variables, ..TestSources::default() }
}

impl TestSources<'_> {
    fn try_load(self) -> Result<LoadedSettings, Problem> {
        let environment = Environment::new(self.variables.iter().copied())
            .with_file(&SettingsFile::new(".env", self.env_file.as_bytes())?)?;
        load_settings(SettingsSources {
            dir: Path::new("/project"),
            operator: Some(&SettingsFile::new("config.toml", self.operator.as_bytes())?),
            repository: Some(&SettingsFile::new(".firstpass.toml", self.repository.as_bytes())?),
            environment: &environment,
            flags: self.flags,
        })
    }

    #[track_caller]
    fn load(self) -> LoadedSettings {
        self.try_load().unwrap()
    }

    #[track_caller]
    fn load_model(self) -> ModelSettings {
        self.load().settings.model.unwrap()
    }

    /// The error as a user sees it.
    #[track_caller]
    fn render_error(self) -> String {
        render_problem(&self.try_load().unwrap_err())
    }

    fn render_warnings(self) -> String {
        self.load().warnings.iter().map(render_problem).collect()
    }

    /// `VALUE from ORIGIN`
    #[track_caller]
    fn render_row(self, key: &str) -> String {
        let row = self.load().rows.into_iter().find(|row| row.key == key).unwrap();
        format!("{} from {}", row.value.as_deref().unwrap_or("unset"), row.origin)
    }
}

fn render_problem(problem: &Problem) -> String {
    format!("{problem}\nhint: {}", problem.hint().unwrap_or_default())
}

fn get_api_key(model: &ModelSettings) -> Option<&str> {
    model.api_key.as_ref().map(|key| key.expose_secret())
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
