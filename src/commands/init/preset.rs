//! The providers that `init` can set up, and the files that it writes for them.

use std::io::{BufRead, IsTerminal};

use clap::ValueEnum;

use crate::failure::Failure;
use crate::streams;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Preset {
    Deepseek,
    Openai,
    Anthropic,
    Ollama,
}

const CHOICES: &str = "deepseek, openai, anthropic or ollama";

impl Preset {
    /// Prompts for a preset on the terminal.
    pub fn prompt_user() -> Result<Self, Failure> {
        let unanswered = || {
            Failure::usage("no provider was chosen").hint(format!("pass --preset with {CHOICES}"))
        };
        let stdin = std::io::stdin();
        if !stdin.is_terminal() {
            return Err(unanswered());
        }
        let mut answers = stdin.lock().lines();
        loop {
            streams::write_stderr(&format!("Which provider: {CHOICES}? "));
            let answer = answers.next().ok_or_else(unanswered)??;
            if let Ok(preset) = Self::from_str(answer.trim(), true) {
                return Ok(preset);
            }
        }
    }

    pub fn get_default_model(self) -> &'static str {
        match self {
            Self::Deepseek => "deepseek-flash",
            Self::Openai => "gpt-6.2-sol",
            Self::Anthropic => "claude-opus-5-5",
            Self::Ollama => "qwen3-coder:30b",
        }
    }

    pub fn needs_key(self) -> bool {
        self != Self::Ollama
    }

    /// The provider's name, and its base URL unless that is the default.
    fn get_endpoint(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Deepseek => ("openai_compatible", Some("https://api.deepseek.com/v1")),
            Self::Openai => ("openai", None),
            Self::Anthropic => ("anthropic", None),
            Self::Ollama => ("ollama", Some("http://localhost:11434")),
        }
    }

    pub fn render_operator_file(self, model: &str) -> String {
        let (provider, url) = self.get_endpoint();
        let url = url.map(|url| format!("base_url = \"{url}\"\n")).unwrap_or_default();
        let rest = if self.needs_key() { HOSTED_MODEL_SETTINGS } else { LOCAL_MODEL_SETTINGS };
        // A JSON string is a TOML string too.
        let name = serde_json::Value::from(model);
        format!(
            "# The operator's settings for firstpass. `firstpass doctor --all` shows all that are in effect.\n\
             \n[model]\nprovider = \"{provider}\"\n{url}name = {name}\n{rest}"
        )
    }

    /// The variables that configure `model` in a CI job, with YAML-encoded values.
    pub fn list_workflow_variables(self, model: &str) -> Vec<(&'static str, String)> {
        let (provider, url) = self.get_endpoint();
        let rest: &[(&str, &str)] = match self.needs_key() {
            true => &[
                ("LLM_API_KEY", "${{ secrets.LLM_API_KEY }}"),
                ("FIRSTPASS_MODEL_MAX_OUTPUT_TOKENS", "32000"),
            ],
            false => &[
                ("FIRSTPASS_MODEL_CONTEXT_TOKENS", "32768"),
                ("FIRSTPASS_MODEL_CONCURRENCY", "1"),
                ("FIRSTPASS_MODEL_SILENCE_TIMEOUT_SECS", "600"),
                ("FIRSTPASS_MODEL_CALL_TIMEOUT_SECS", "1800"),
            ],
        };
        let mut variables = vec![("LLM_PROVIDER", provider.to_owned())];
        variables.extend(url.map(|url| ("LLM_BASE_URL", url.to_owned())));
        variables.push(("LLM_MODEL", serde_json::Value::from(model).to_string()));
        variables.extend(rest.iter().map(|(name, value)| (*name, (*value).to_owned())));
        variables
    }

    pub fn render_env_file(self) -> String {
        let key = if self.needs_key() {
            "LLM_API_KEY="
        } else {
            "# Ollama needs no key.\n# LLM_API_KEY="
        };
        format!(
            "# firstpass reads this file when given `--env-file .env`. Never commit it.\n{key}\n"
        )
    }
}

const HOSTED_MODEL_SETTINGS: &str = "\
# The variable that holds the key.
api_key_env = \"LLM_API_KEY\"
# Thinking counts towards the length of a reply.
max_output_tokens = 32000

# With your prices for a million tokens, each review reports its cost.
# input_price = 1.0
# cached_input_price = 0.1
# output_price = 4.0
";

const LOCAL_MODEL_SETTINGS: &str = "\
# Ollama is asked for this context; its own default can be too small for a review.
context_tokens = 32768
# One machine answers in turn, and a waiting call would run into its timeout.
concurrency = 1
# Loading the model and reading a long prompt are silent.
silence_timeout_secs = 600
call_timeout_secs = 1800
";
