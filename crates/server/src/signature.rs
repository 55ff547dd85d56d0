//! Identifies the forge that sent a delivery by verifying its signature.

use aws_lc_rs::hmac;
use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use firstpass_forge::WebhookHeaders;
use firstpass_pull_request::ForgeHost;
use firstpass_types::{ForgeKind, Secret};

use crate::Config;

/// Hookdeck also sends the second header during secret rotation.
const RELAY_HEADERS: [&str; 2] = ["x-hookdeck-signature", "x-hookdeck-signature-2"];

/// The unverified webhook headers of a request.
pub struct DeliveryHeaders {
    pub kind: ForgeKind,
    pub hook: WebhookHeaders,
    relay_tags: Vec<Vec<u8>>,
}

impl DeliveryHeaders {
    /// Returns `None` if no body could make the request valid, so that the body need not be read.
    pub fn from_headers(kind: ForgeKind, headers: &HeaderMap, config: &Config) -> Option<Self> {
        // Hookdeck signs for anyone who knows the source's address, unless it checked the sender itself.
        let is_verified = headers.get("x-hookdeck-verified").is_some_and(|value| value == "true");
        let tag = |name| BASE64_STANDARD.decode(headers.get(name).filter(|_| is_verified)?).ok();
        let relay_tags = RELAY_HEADERS.into_iter().filter_map(tag).collect();
        let claim = Self { kind, hook: WebhookHeaders::from_headers(kind, headers), relay_tags };
        let may_be_valid = claim.list_candidate_hosts(config).any(|host| {
            claim.hook.is_signed() && host.settings.webhook_secret.is_some()
                || !claim.relay_tags.is_empty() && config.get_relay_secret(host).is_some()
        });
        may_be_valid.then_some(claim)
    }

    /// Each comparison takes constant time.
    pub fn authenticate_sender<'a>(
        &self,
        body: &[u8],
        config: &'a Config,
    ) -> Option<&'a ForgeHost> {
        let has_signed = |host: &&ForgeHost| {
            let secret = host.settings.webhook_secret.as_ref();
            secret.is_some_and(|it| self.hook.verify_signature(body, it))
        };
        let is_relayed = |host: &&ForgeHost| {
            config.get_relay_secret(host).is_some_and(|secret| {
                let key = hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes());
                self.relay_tags.iter().any(|tag| hmac::verify(&key, body, tag).is_ok())
            })
        };
        self.list_candidate_hosts(config)
            .find(has_signed)
            .or_else(|| self.list_candidate_hosts(config).find(is_relayed))
    }

    fn list_candidate_hosts<'a>(
        &self,
        config: &'a Config,
    ) -> impl Iterator<Item = &'a ForgeHost> + use<'a> {
        let kind = self.kind;
        config.forges().iter().filter(move |host| host.forge.kind() == kind)
    }
}

impl Config {
    /// There is only one relay secret, so it applies to one host: that of `[github]`.
    pub(crate) fn get_relay_secret(&self, host: &ForgeHost) -> Option<&Secret> {
        let is_for_it = host.settings.section == self.settings.forges.github.section;
        self.settings.server.hookdeck_secret.as_ref().filter(|_| is_for_it)
    }

    pub fn accepts_webhooks_from(&self, host: &ForgeHost) -> bool {
        host.settings.webhook_secret.is_some() || self.get_relay_secret(host).is_some()
    }
}
