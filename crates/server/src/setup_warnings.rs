//! Warnings about missing configuration, which does not prevent the server from starting.

use firstpass_forge::get_descriptor;
use firstpass_pull_request::ForgeHost;
use firstpass_types::ForgeKind;

use crate::Config;

pub fn log_setup_warnings(config: &Config) {
    for warning in &config.warnings {
        tracing::warn!(hint = warning.hint(), "{warning}");
    }
    for advice in config.list_setup_warnings() {
        tracing::warn!("{advice}");
    }
}

impl Config {
    /// Each missing setting, with how to set it.
    pub fn list_setup_warnings(&self) -> Vec<String> {
        let (settings, allowed) = (&self.settings, self.overrides.allowed.patterns());
        let mut advice = Vec::new();
        if allowed.is_empty() {
            advice.push("no repository is allowed: set FIRSTPASS_REPOS".to_owned());
        }
        for pattern in allowed.iter().filter(|pattern| self.resolve_repo(pattern).is_none()) {
            advice
                .push(format!("{pattern} is on no configured forge: add a [forges.NAME] section"));
        }
        for kind in ForgeKind::ALL {
            let (section, descriptor) = (settings.forges.get_section(kind), get_descriptor(kind));
            if section.is_set() && section.api_url.is_none() && descriptor.public_api_url.is_none()
            {
                let (variable, path) = (kind.format_variable_name("API_URL"), descriptor.api_path);
                advice.push(format!("{kind} has no address: set {variable} to https://HOST{path}"));
            }
        }
        advice.extend(self.forges().iter().flat_map(|host| self.list_host_warnings(host)));
        for channel in &settings.channels {
            let format_warning =
                |variable| format!("the channel `{}` is inactive: set {variable}", channel.name);
            advice.extend(channel.unset.iter().map(format_warning));
        }
        if settings.model.is_none() && settings.named_models.is_empty() {
            let hint = "set LLM_BASE_URL, LLM_MODEL and LLM_API_KEY";
            advice.push(format!("reviews wait for a model: {hint}"));
        }
        advice
    }

    fn list_host_warnings(&self, host: &ForgeHost) -> Vec<String> {
        let (name, forge) = (host.name(), &host.settings);
        let mut warnings = Vec::new();
        if !self.accepts_webhooks_from(host) {
            let hint = forge.format_webhook_secret_hint();
            warnings.push(format!("every webhook from {name} is refused: {hint}"));
        }
        if !forge.has_credentials() {
            let hint = forge.format_token_hint();
            let or_app = if forge.kind == ForgeKind::GitHub { ", or a GitHub App" } else { "" };
            warnings.push(format!("nothing can be posted on {name}: {hint}{or_app}"));
        }
        warnings
    }
}
