//! The operator's `[channels.NAME]` sections: where chat messages go.

use std::path::PathBuf;

use firstpass_types::Secret;
use strum::VariantNames;

use crate::key::{Key, KeyAccess, Section};
use crate::kind::Kind;
use crate::layer::NamedSection;
use crate::load::{SettingRow, apply_entries};
use crate::problem::{Problem, format_alternatives, redact_if_sensitive};
use crate::repos::RepositoryMatcher;
use crate::value::Stored;
use crate::{Environment, Settings};

#[derive(Clone, Debug)]
pub struct ChannelSettings {
    pub name: String,
    pub service: ChatService,
    pub url: Option<Secret>,
    pub secret: Option<Secret>,
    /// Names of its unset variables. They make sending fail, not loading the settings.
    pub unset: Vec<String>,
    pub keyword: Option<String>,
    pub on: Vec<NotificationTrigger>,
    /// Patterns as in the server's allowlist. Empty means all.
    pub repos: Vec<String>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatService {
    Slack,
    DingTalk,
    Feishu,
    Webhook,
}

/// An event that notifies a channel without a rule.
///
/// The variant names, in snake case, are the values of the `on` setting. Do not rename them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum NotificationTrigger {
    Result,
    Blockers,
    Approval,
    Failure,
    Digest,
}

const fn define_key(name: &'static str, kind: Kind, about: &'static str) -> Key {
    Key { name, kind, access: KeyAccess::Operator, about, field: None }
}

#[rustfmt::skip]
pub(crate) const CHANNEL_SECTION: Section = Section {
    name: "channels.NAME",
    about: "A chat channel or a webhook of your own.",
    keys: &[
        define_key("kind", Kind::Word(&["slack", "dingtalk", "feishu", "lark", "webhook"]),
            "The service. It is required."),
        define_key("url_env", Kind::VariableName,
            "The variable that holds the address, which is a credential. It is required."),
        define_key("secret_env", Kind::VariableName,
            "The variable that holds the signing secret. A `webhook` requires it; Slack has none."),
        define_key("keyword", Kind::Text, "Opens every message, for a bot with a keyword rule."),
        define_key("on", Kind::Names,
            "Any of `result`, `blockers`, `approval`, `failure` and `digest`. Unset, only rules use it."),
        define_key("repos", Kind::Names, "The only repositories that it hears of."),
        define_key("ca_file", Kind::Path, "PEM certificates to trust beside the system's."),
        define_key("proxy", Kind::Proxy, "The proxy to go through."),
    ],
};

impl ChannelSettings {
    /// Whether `repos` matches `repository`, which is `HOST/OWNER/REPO`.
    pub fn accepts_repository(&self, repository: &str) -> bool {
        let (host, _) = repository.split_once('/').unwrap_or_default();
        self.repos.is_empty()
            || RepositoryMatcher::new("", &self.repos, &[host])
                .is_ok_and(|it| it.matches(repository))
    }

    pub fn is_subscribed_to(&self, trigger: NotificationTrigger, repository: &str) -> bool {
        self.on.contains(&trigger) && self.accepts_repository(repository)
    }
}

pub(crate) fn parse_channel_section(
    named: &NamedSection,
    environment: &Environment,
) -> Result<(ChannelSettings, Vec<SettingRow>), Problem> {
    let (section, entries) =
        (format!("channels.{}", named.label), named.layer.get_section(&CHANNEL_SECTION));
    let text = |key: &str| entries.get(key)?.value.text();
    let names = |key: &str| entries.get(key).and_then(|it| Vec::<String>::from_value(&it.value));
    let origin = |key: &str| entries.get(key).map_or(&named.origin, |entry| &entry.origin);
    let build_error = |key: &str, message: &str, hint: &str| {
        Problem::new(format!("[{section}] {message}")).with_origin(origin(key)).with_hint(hint)
    };

    let service = match (text("kind"), text("url_env"), text("secret_env")) {
        (None, ..) | (_, None, _) => {
            let hint = "write `kind = \"slack\"` and `url_env = \"SLACK_HOOK_URL\"`";
            return Err(build_error("", "needs a `kind` and a `url_env`", hint));
        }
        (Some("webhook"), _, None) => {
            let hint = "name the variable that holds a long random text";
            return Err(build_error("", "is signed, so it needs a `secret_env`", hint));
        }
        (Some("slack"), _, Some(_)) => {
            return Err(build_error(
                "secret_env",
                "is on Slack, which has no signature",
                "remove it",
            ));
        }
        (Some("slack"), ..) => ChatService::Slack,
        (Some("dingtalk"), ..) => ChatService::DingTalk,
        (Some("webhook"), ..) => ChatService::Webhook,
        (Some(_), ..) => ChatService::Feishu,
    };
    let trigger = |word: &String| {
        word.parse::<NotificationTrigger>().map_err(|_| {
            let hint = format!(
                "expected {}",
                format_alternatives(NotificationTrigger::VARIANTS.iter().copied())
            );
            build_error(
                "on",
                &format!("has the unknown occasion `{}`", redact_if_sensitive(word)),
                &hint,
            )
        })
    };
    let on = names("on").unwrap_or_default().iter().map(trigger).collect::<Result<_, _>>()?;
    let repos = names("repos").unwrap_or_default();
    RepositoryMatcher::new(&format!("{section}.repos"), &repos, &[])
        .map_err(|it| it.with_origin(origin("repos")))?;

    let secret = |key: &str| Some(Secret::new(environment.get(text(key)?)?.text.trim()));
    let unset = ["url_env", "secret_env"].into_iter().filter(|key| secret(key).is_none());
    let channel = ChannelSettings {
        name: named.label.clone(),
        service,
        url: secret("url_env"),
        secret: secret("secret_env"),
        unset: unset.filter_map(text).map(str::to_owned).collect(),
        keyword: text("keyword").map(str::to_owned),
        on,
        repos,
        ca_file: entries.get("ca_file").and_then(|it| PathBuf::from_value(&it.value)),
        proxy: entries.get("proxy").and_then(|it| Secret::from_value(&it.value)),
    };
    let rows = apply_entries(&mut Settings::default(), &CHANNEL_SECTION, &entries);
    Ok((channel, rows.into_iter().map(|row| row.with_section(&section)).collect()))
}
