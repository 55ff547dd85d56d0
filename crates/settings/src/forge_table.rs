//! The part of the table that is about forges.

use crate::key::KeyAccess::{Operator, Variable};
use crate::key::{Key, Section};
use crate::kind::Kind;
use crate::table::key;

/// The keys of a forge's section: its own, and then those that all forges have.
macro_rules! forge_keys {
    ($forge:ident, $($own:expr),+ $(,)?) => {&[
        $($own,)+
        key("ca_file", Kind::Path, Operator, |s| &mut s.forges.$forge.ca_file,
            "PEM certificates to trust beside the system's."),
        key("proxy", Kind::Proxy, Operator, |s| &mut s.forges.$forge.proxy,
            "A proxy for the API and for git."),
        key("write_pause_ms", Kind::Count(0, 60_000), Operator, |s| &mut s.forges.$forge.write_pause_ms,
            "The pause between two writes, which keeps them under the forge's rate limit."),
        key("retry_pause_ms", Kind::Count(0, 60_000), Operator, |s| &mut s.forges.$forge.retry_pause_ms,
            "The pause before a failed request is tried again."),
    ]};
}

pub(crate) const GITHUB_SECTION: Section =
    Section { name: "github", about: "GitHub or GitHub Enterprise Server.", keys: GITHUB };
pub(crate) const GITLAB_SECTION: Section =
    Section { name: "gitlab", about: "gitlab.com or a GitLab of your own.", keys: GITLAB };
pub(crate) const GITEA_SECTION: Section =
    Section { name: "gitea", about: "A Gitea or Forgejo.", keys: GITEA };

/// Its keys access the field `github` of a temporary `Settings`.
pub(crate) const NAMED_FORGE_SECTION: Section = Section {
    name: "forges.NAME",
    about: "A further host. It inherits nothing, and its pauses default to those of its kind.",
    keys: NAMED,
};

#[rustfmt::skip]
const GITHUB: &[Key] = forge_keys![github,
    key("api_url", Kind::Url, Operator, |s| &mut s.forges.github.api_url,
        "`https://HOST/api/v3` for Enterprise Server. Unset, it is github.com."),
    key("token", Kind::Token, Variable, |s| &mut s.forges.github.token,
        "A personal access token, or the token of GitHub Actions."),
    APP_ID,
    key("app_key", Kind::PrivateKey, Variable, |s| &mut s.forges.github.app_key,
        "The App's private key."),
    APP_KEY_FILE,
    key("webhook_secret", Kind::Password, Variable, |s| &mut s.forges.github.webhook_secret,
        "The secret that signs webhook deliveries."),
];

#[rustfmt::skip]
const GITLAB: &[Key] = forge_keys![gitlab,
    key("api_url", Kind::Url, Operator, |s| &mut s.forges.gitlab.api_url,
        "`https://HOST/api/v4` for a GitLab of your own. Unset, it is gitlab.com."),
    key("token", Kind::Token, Variable, |s| &mut s.forges.gitlab.token,
        "A personal, group or project access token with the scope `api`."),
    key("webhook_secret", Kind::Password, Variable, |s| &mut s.forges.gitlab.webhook_secret,
        "The webhook's secret token or signing token."),
];

#[rustfmt::skip]
const GITEA: &[Key] = forge_keys![gitea,
    key("api_url", Kind::Url, Operator, |s| &mut s.forges.gitea.api_url,
        "`https://HOST/api/v1`. It has no default."),
    key("token", Kind::Token, Variable, |s| &mut s.forges.gitea.token,
        "An access token with the scopes `write:repository`, `write:issue` and `read:user`."),
    key("webhook_secret", Kind::Password, Variable, |s| &mut s.forges.gitea.webhook_secret,
        "The secret that signs webhook deliveries."),
];

#[rustfmt::skip]
const NAMED: &[Key] = forge_keys![github,
    Key { name: "kind", kind: Kind::Word(&["github", "gitlab", "gitea", "forgejo"]),
        access: Operator, field: None, about: "What the host runs. It is required." },
    key("api_url", Kind::Url, Operator, |s| &mut s.forges.github.api_url,
        "The API's address, as in the section of its kind. It is required."),
    key("token_env", Kind::VariableName, Operator, |s| &mut s.forges.github.token_env,
        "The variable that holds the token."),
    key("webhook_secret_env", Kind::VariableName, Operator, |s| &mut s.forges.github.webhook_secret_env,
        "The variable that holds the webhook's secret."),
    APP_ID,
    Key { name: "app_key_env", kind: Kind::VariableName, access: Operator, field: None,
        about: "The variable that holds the App's private key." },
    APP_KEY_FILE,
];

#[rustfmt::skip]
const APP_ID: Key = key("app_id", Kind::Text, Operator, |s| &mut s.forges.github.app_id,
    "The id or client id of a GitHub App. With its key, it is used instead of the token.");

#[rustfmt::skip]
const APP_KEY_FILE: Key = key("app_key_file", Kind::Path, Operator, |s| &mut s.forges.github.app_key_file,
    "The file that holds the App's private key.");
