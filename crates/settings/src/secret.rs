//! Lists the credentials in the settings, for masking.

use firstpass_types::Secret;

use crate::{ModelSettings, Settings};

/// A header whose name contains one of these words carries a credential. Other headers are not
/// masked.
const CREDENTIAL_WORDS: [&str; 11] = [
    "apikey",
    "auth",
    "authentication",
    "authorization",
    "cookie",
    "credential",
    "jwt",
    "key",
    "password",
    "secret",
    "token",
];

impl Settings {
    /// Every credential of ours, to be masked wherever text is sent, shown or stored.
    pub fn list_secrets(&self) -> impl Iterator<Item = &str> {
        let server = &self.server;
        let own = [
            &server.admin_token,
            &server.database_url,
            &server.hookdeck_secret,
            &self.reports.token,
        ];
        let channels = self.channels.iter().flat_map(|it| [&it.url, &it.secret]);
        let tools = self.tools.iter().flat_map(|tool| &tool.secrets);
        let whole = own.into_iter().chain(channels).flatten().chain(self.forges.list_secrets());
        let named = self.named_models.iter().map(|it| &it.model);
        let models = self.model.iter().chain(&self.verifier).chain(named);
        whole
            .chain(tools)
            .map(Secret::expose_secret)
            .chain(models.flat_map(ModelSettings::list_secrets))
    }
}

impl ModelSettings {
    /// A header's value comes without a scheme such as `Bearer`.
    fn list_secrets(&self) -> impl Iterator<Item = &str> {
        let is_credential = |name: &str| {
            name.to_ascii_lowercase().split(['-', '_']).any(|word| CREDENTIAL_WORDS.contains(&word))
        };
        let headers = self.headers.iter().filter(move |(name, _)| is_credential(name));
        let values = headers.filter_map(|(_, value)| value.expose_secret().rsplit(' ').next());
        self.api_key.iter().map(Secret::expose_secret).chain(values)
    }
}
