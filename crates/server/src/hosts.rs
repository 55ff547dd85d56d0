//! Converts between a forge's repository names and the board's, which begin with the host.

use firstpass_forge::PullId;
use firstpass_pull_request::ForgeHost;
use firstpass_store::PullRequestKey;

use crate::repos::qualify_with_hosts;
use crate::{Config, Error};

/// Lowercases `repository`: forge names are case-insensitive and board names are not.
pub fn to_board_repo(host: &ForgeHost, repository: &str) -> String {
    format!("{}/{}", host.name(), repository.to_ascii_lowercase())
}

pub fn to_board_pull(host: &ForgeHost, id: &PullId) -> PullRequestKey {
    PullRequestKey::new(to_board_repo(host, &id.repository), id.number)
}

impl Config {
    pub fn find_forge(&self, host: &str) -> Option<&ForgeHost> {
        self.forges().iter().find(|it| it.name() == host)
    }

    /// Splits the board name `repo` into its forge and repository path. Returns `None` if the host
    /// is not configured.
    pub fn resolve_repo<'a>(&self, repo: &'a str) -> Option<(&ForgeHost, &'a str)> {
        let (host, repository) = repo.split_once('/')?;
        Some((self.find_forge(host)?, repository))
    }

    pub fn resolve_pull(&self, pull: &PullRequestKey) -> Option<(&ForgeHost, PullId)> {
        let (host, repository) = self.resolve_repo(&pull.repo)?;
        Some((host, PullId::new(repository, pull.number)))
    }

    /// Converts a user-supplied repository name, pattern or URL to a board name. The host is
    /// optional if only one is configured.
    pub fn normalize_repo_name(&self, given: &str) -> Result<String, Error> {
        let given = given.trim();
        let address = given.strip_prefix("https://").or_else(|| given.strip_prefix("http://"));
        let bare = address.map_or(given, |it| it.trim_end_matches('/').trim_end_matches(".git"));
        let hosts: Vec<&str> = self.forges().iter().map(ForgeHost::name).collect();
        let refused = |problem: String| Err(Error::Refused(self.mask(&problem)));
        match qualify_with_hosts(bare, &hosts).as_deref() {
            Some([name]) => Ok(name.clone()),
            Some(names) => {
                refused(format!("there are several forges; write {}", names.join(" or ")))
            }
            None => refused(
                "this names no repository; write `OWNER/REPO`, `OWNER/*` or `HOST/GROUP/**`".into(),
            ),
        }
    }
}

/// Rejects duplicate hosts, and equal webhook secrets among forges of one kind: they share a route,
/// so the secret identifies the sender.
pub fn validate_distinct_hosts(hosts: &[ForgeHost]) -> Result<(), Error> {
    for (index, host) in hosts.iter().enumerate() {
        for earlier in &hosts[..index] {
            let (one, other) = (&earlier.settings, &host.settings);
            let both = format!("[{}] and [{}]", one.section, other.section);
            if earlier.name() == host.name() {
                let problem = format!("{both} are both for {}", host.name());
                return Err(Error::usage(problem, "keep one section for each host"));
            }
            let share_a_secret =
                one.webhook_secret.is_some() && one.webhook_secret == other.webhook_secret;
            if share_a_secret && one.kind == other.kind {
                let problem = format!("{both} have the same webhook secret");
                return Err(Error::usage(
                    problem,
                    "set a distinct secret for each: it identifies the forge that sent a delivery",
                ));
            }
        }
    }
    Ok(())
}
