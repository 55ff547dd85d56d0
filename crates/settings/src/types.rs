//! The settings in effect, after all layers are merged. The defaults are stated here only.

use std::path::PathBuf;

use firstpass_types::{Effort, Provider, Secret, Severity};

use crate::{Forges, Globs, NamedModel, PullRequestSettings, RuleSettings, ServerSettings};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub review: ReviewSettings,
    pub checks: CheckSettings,
    pub rules: RuleSettings,
    pub pull_request: PullRequestSettings,
    pub forges: Forges,
    /// None when no model is configured.
    pub model: Option<ModelSettings>,
    /// A separate model that verifies findings, with inherited values resolved.
    pub verifier: Option<ModelSettings>,
    pub named_models: Vec<NamedModel>,
    pub channels: Vec<crate::ChannelSettings>,
    pub tools: Vec<crate::ToolSettings>,
    pub reports: ReportSettings,
    pub storage: StorageSettings,
    pub server: ServerSettings,
    pub prompts_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct ReportSettings {
    pub url: Option<String>,
    pub token: Option<Secret>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct ReviewSettings {
    pub effort: Effort,
    pub min_severity: Severity,
    pub fail_on: Option<Severity>,
    /// A language code such as `en` or `zh-CN`.
    pub language: String,
    pub include: Globs,
    pub exclude: Globs,
    pub max_files: Option<usize>,
    /// Counted in changed lines.
    pub max_file_lines: Option<usize>,
    pub one_file_per_request: bool,
    pub max_input_tokens: u64,
    /// Related code handed over with each request.
    pub related_tokens: u32,
    pub max_tool_rounds: u32,
    pub learning: bool,
    pub unconfirmed_security: bool,
    pub show_unreadable_replies: bool,
}

impl Default for ReviewSettings {
    fn default() -> Self {
        Self {
            effort: Effort::Standard,
            min_severity: Severity::Warning,
            fail_on: None,
            language: "en".into(),
            include: Globs::default(),
            exclude: Globs::default(),
            max_files: None,
            max_file_lines: None,
            one_file_per_request: false,
            max_input_tokens: 500_000,
            related_tokens: 8_500,
            max_tool_rounds: 4,
            learning: true,
            unconfirmed_security: true,
            show_unreadable_replies: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct CheckSettings {
    /// Names of checks that do not run.
    pub disabled: Vec<String>,
    /// The repository's files with structural rules.
    pub rules: Globs,
    pub rules_dir: Option<PathBuf>,
    /// Further secret rules, in gitleaks' TOML format.
    pub secret_rules: Option<PathBuf>,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self {
            disabled: Vec::new(),
            rules: Globs::new(&[".firstpass/rules/*.yml", ".firstpass/rules/*.yaml"])
                .expect("the default patterns are valid"),
            rules_dir: None,
            secret_rules: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub provider: Provider,
    pub base_url: String,
    pub api_key: Option<Secret>,
    pub name: String,
    pub headers: Vec<(String, Secret)>,
    pub reasoning_effort: Option<String>,
    pub temperature: Option<f64>,
    pub context_tokens: u32,
    pub max_output_tokens: u32,
    pub silence_timeout_secs: u64,
    pub call_timeout_secs: u64,
    pub tries: u32,
    pub concurrency: usize,
    pub tools: bool,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<Secret>,
    /// Prices are per million tokens.
    pub input_price: Option<f64>,
    pub cached_input_price: Option<f64>,
    pub output_price: Option<f64>,
}

impl ModelSettings {
    /// A model with no key and every other setting at its default.
    pub fn new(provider: Provider, base_url: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            provider,
            base_url: base_url.into(),
            api_key: None,
            name: name.into(),
            headers: Vec::new(),
            reasoning_effort: None,
            temperature: None,
            context_tokens: 128_000,
            max_output_tokens: 8_192,
            silence_timeout_secs: 120,
            call_timeout_secs: 900,
            tries: 3,
            concurrency: 16,
            tools: true,
            ca_file: None,
            proxy: None,
            input_price: None,
            cached_input_price: None,
            output_price: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct StorageSettings {
    pub data_dir: PathBuf,
    pub cache_max_mb: u64,
    pub tool_cache_max_mb: u64,
}

impl Default for StorageSettings {
    /// Loading replaces the directory with the user's data directory, where the environment names
    /// one.
    fn default() -> Self {
        Self {
            data_dir: std::env::temp_dir().join("firstpass"),
            cache_max_mb: 256,
            tool_cache_max_mb: 1_024,
        }
    }
}
