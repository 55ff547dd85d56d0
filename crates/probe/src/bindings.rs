//! Verifies that a pattern of `[models.NAME]` matches a repository. A misspelt pattern would send
//! the intended repository's code to the default model.

use firstpass_forge::ErrorKind;
use firstpass_pull_request::ForgeHost;
use firstpass_settings::repos::{
    RepositoryMatcher, has_wildcard, matches_pattern, patterns_overlap, qualify_with_hosts,
};
use firstpass_settings::{Problem, RepositoryName, Settings};

/// An entry of `models.NAME.repos` that is not an exclusion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindingPattern {
    key: String,
    text: String,
    /// The pattern with a host, once for each host that it applies to.
    expansions: Vec<String>,
}

pub enum BindingStatus {
    Verified,
    /// No forge could be queried. The text names the pattern and the cause.
    Unverified(String),
    Unmatched(Problem),
}

impl BindingPattern {
    pub fn list_all(settings: &Settings, hosts: &[&str]) -> Vec<Self> {
        let patterns = settings.named_models.iter().flat_map(|model| {
            model.list_inclusions().map(|text| Self {
                key: model.get_repos_key(),
                text: text.to_owned(),
                expansions: qualify_with_hosts(text, hosts).unwrap_or_default(),
            })
        });
        patterns.collect()
    }

    /// `name` may be on a host that is not a configured forge.
    pub fn matches_name(&self, name: &RepositoryName) -> bool {
        let repo = format!("{}/{}", name.host, name.path);
        qualify_with_hosts(&self.text, &[&name.host])
            .iter()
            .flatten()
            .any(|it| matches_pattern(it, &repo))
    }

    /// `repo` is `HOST/OWNER/REPO`.
    fn matches_repo(&self, repo: &str) -> bool {
        self.expansions.iter().any(|pattern| matches_pattern(pattern, repo))
    }

    pub fn applies_to_host_of(&self, repo: &str) -> bool {
        self.expansions.iter().any(|it| it.split('/').next() == repo.split('/').next())
    }

    /// Makes requests only to those of `forges` that have credentials.
    pub async fn verify_binding(
        &self,
        allowlist: &RepositoryMatcher,
        forges: &[ForgeHost],
    ) -> BindingStatus {
        if self.is_confirmed_by(allowlist) {
            return BindingStatus::Verified;
        }
        let mut failure = None;
        for pattern in &self.expansions {
            match look_up_pattern(pattern, forges).await {
                Ok(true) => return BindingStatus::Verified,
                Ok(false) => {}
                Err(cause) => failure = Some(cause),
            }
        }
        let (Self { key, text, expansions }, allowed) = (self, allowlist.patterns());
        let is_allowed =
            expansions.iter().any(|it| allowed.iter().any(|entry| patterns_overlap(it, entry)));
        let problem = match failure {
            None if !expansions.is_empty() => {
                "matches no repository that the forge's token can read"
            }
            _ if !is_allowed && !allowed.is_empty() && !expansions.is_empty() => {
                "matches nothing in `server.repos`, and no forge confirmed that it exists"
            }
            cause => {
                let cause = cause.unwrap_or_else(|| "no forge is configured".to_owned());
                return BindingStatus::Unverified(format!(
                    "the model binding {text} in `{key}` is not verified: {cause}"
                ));
            }
        };
        BindingStatus::Unmatched(
            Problem::new(format!("{text} in `{key}` {problem}")).with_hint(
                "correct or remove the pattern, or give the token access to the repository",
            ),
        )
    }

    /// Whether it matches an entry of `allowlist` and no wider entry exists. A typo in both would
    /// then leave the intended repository off the allowlist.
    fn is_confirmed_by(&self, allowlist: &RepositoryMatcher) -> bool {
        let allowed = allowlist.patterns();
        let is_wider = |entry: &String| {
            self.expansions
                .iter()
                .any(|pattern| entry != pattern && matches_pattern(entry, pattern))
        };
        allowed.iter().any(|entry| self.matches_repo(entry)) && !allowed.iter().any(is_wider)
    }
}

/// Whether a repository matches `pattern`, which has a host. The error is why that is unknown.
async fn look_up_pattern(pattern: &str, forges: &[ForgeHost]) -> Result<bool, String> {
    let (host_name, path) = pattern.split_once('/').unwrap_or_default();
    let host = forges.iter().find(|it| it.name() == host_name && it.settings.has_credentials());
    let host = host.ok_or_else(|| format!("no request with a token can be made to {host_name}"))?;
    let result = if has_wildcard(path) {
        let repositories = host.forge.list_repositories().await;
        repositories.map(|all| {
            all.iter().any(|it| {
                matches_pattern(pattern, &format!("{host_name}/{}", it.to_ascii_lowercase()))
            })
        })
    } else {
        check_repository_exists(host, path).await
    };
    result.map_err(|error| error.to_string())
}

/// False also for a repository that the credentials of `host` cannot read.
pub async fn check_repository_exists(
    host: &ForgeHost,
    repository: &str,
) -> Result<bool, firstpass_forge::Error> {
    // Listing pull requests needs no permission beyond those of a review.
    match host.forge.list_open_pulls(repository, None).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        result => result.map(|_| true),
    }
}
