//! Lists open pull requests, and submits an event for each change that a webhook may have missed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use firstpass_forge::{ListedPull, PullAction, PullId};
use firstpass_pull_request::ForgeHost;
use firstpass_store::{CardFilter, Kind, Page, SeenPull};
use tokio::task::JoinSet;

use super::{run_periodically, try_lock_interval};
use crate::config::Config;
use crate::hosts::to_board_repo;
use crate::intake::{self, IncomingEvent, POLL};
use crate::repos::{has_wildcard, matches_pattern};
use crate::{Error, Server};

/// Each host has its own schedule, so that an unresponsive host blocks no other.
pub async fn run_poller(server: Server) {
    let (mut reloads, mut schedules, mut started) =
        (server.watch_config(), JoinSet::new(), HashSet::new());
    loop {
        let config = reloads.borrow_and_update().clone();
        for host in config.forges().iter().map(|host| host.name().to_owned()) {
            if started.insert(host.clone()) {
                let poll = move |server, interval| poll_host(server, host.clone(), interval);
                schedules.spawn(run_periodically(server.clone(), "poll", |it| it.poll_secs, poll));
            }
        }
        reloads.changed().await.ok();
    }
}

async fn poll_host(server: Server, host: String, interval: Duration) -> Result<(), Error> {
    let (store, config) = (server.store(), server.config());
    let Some(host) = config.find_forge(&host) else { return Ok(()) };
    // Retry failed poll deliveries: an unchanged list would not generate them again.
    store.retry_deliveries(host.name(), POLL).await?;
    let patterns = config.overrides.allowed.patterns().iter();
    let (wildcards, mut repos): (BTreeSet<_>, BTreeSet<_>) = patterns
        .filter(|pattern| matches_pattern(&to_board_repo(host, "**"), pattern))
        .cloned()
        .partition(|pattern| has_wildcard(pattern));
    if !wildcards.is_empty()
        && try_lock_interval(&store, &format!("poll:{}", host.name()), interval).await?
    {
        repos.extend(discover_repositories(&server, &config, host).await?);
    }
    for repo in repos.iter().filter(|repo| config.is_active(repo)) {
        if try_lock_interval(&store, &format!("poll:{repo}"), interval).await? {
            let version =
                store.get_etag(&build_version_key(repo)).await?.filter(|it| !it.is_empty());
            log_poll_error(&config, repo, poll_repository(&server, &config, repo, version).await);
        }
    }
    Ok(())
}

/// Polls every repository that `pattern` matches, outside the schedule.
pub async fn poll_pattern(server: Server, pattern: String) {
    let config = server.config();
    let found = match config.resolve_repo(&pattern) {
        Some((host, _)) if has_wildcard(&pattern) => {
            discover_repositories(&server, &config, host).await
        }
        _ => Ok(BTreeSet::from([pattern.clone()])),
    };
    let repos = match found {
        Ok(repos) => repos,
        Err(error) => return log_poll_error(&config, &pattern, Err(error)),
    };
    for repo in
        repos.iter().filter(|repo| matches_pattern(&pattern, repo) && config.is_active(repo))
    {
        log_poll_error(&config, repo, force_poll(&server, &config, repo).await);
    }
}

/// Fetches the list without its cached ETag.
pub async fn force_poll(server: &Server, config: &Config, repo: &str) -> Result<(), Error> {
    poll_repository(server, config, repo, None).await
}

fn log_poll_error(config: &Config, repository: &str, polled: Result<(), Error>) {
    if let Err(error) = polled {
        tracing::warn!(repository, "not polled: {}", config.format_error(&error));
    }
}

/// The repositories that the credentials of `host` can list, and those that already have cards.
async fn discover_repositories(
    server: &Server,
    config: &Config,
    host: &ForgeHost,
) -> Result<BTreeSet<String>, Error> {
    let store = server.store();
    let roots = CardFilter { kind: Some(Kind::Root), ..CardFilter::default() };
    let roots = store.list_cards(&roots, Page { cursor: None, limit: 500 }).await?.items;
    let mut found: BTreeSet<String> = roots.into_iter().map(|root| root.repo).collect();
    found.retain(|repo| matches_pattern(&to_board_repo(host, "**"), repo));
    match host.forge.list_repositories().await {
        Ok(listed) => found.extend(listed.iter().map(|it| to_board_repo(host, it))),
        Err(error) => {
            let cause = config.format_error(&error.into());
            tracing::warn!(host = host.name(), "only known repositories are polled: {cause}");
        }
    }
    Ok(found)
}

fn build_version_key(repo: &str) -> String {
    format!("pulls:{repo}")
}

async fn poll_repository(
    server: &Server,
    config: &Config,
    repo: &str,
    version: Option<String>,
) -> Result<(), Error> {
    let Some((host, repository)) = config.resolve_repo(repo) else { return Ok(()) };
    let (store, time_key) = (server.store(), format!("updated:{repo}"));
    // Read before listing: a pull request that a webhook adds during the request must not appear
    // closed.
    let is_new = store.get_registration_time(repo).await?.is_none();
    let seen = store.list_seen_pulls(repo).await?;
    let Some(mut open) = host.forge.list_open_pulls(repository, version.as_deref()).await? else {
        return Ok(());
    };
    let since = store.get_etag(&time_key).await?.unwrap_or_default();
    let mut newest = open.pulls.iter().map(|it| it.updated_at.clone()).max().unwrap_or_default();
    if is_new {
        // The `~` suffix sorts after the timestamp, so even the newest pull request counts as
        // unchanged. It is stored first, for a concurrent poll that sees the seen marks.
        newest.extend((!open.pulls.is_empty()).then_some('~'));
        store.set_etag(&time_key, &newest).await?;
        let heads =
            open.pulls.iter().map(|it| SeenPull { number: it.number, head: it.head.clone() });
        if store.register_repository(repo, &heads.collect::<Vec<_>>()).await? {
            let open = open.pulls.len();
            tracing::info!(repository = repo, open, "open pull requests marked as seen");
        }
        // Pull requests that a webhook already reported do not predate the repository's addition.
        open.pulls.retain(|pull| seen.iter().any(|it| it.number == pull.number));
    }
    for (number, action, stamp) in detect_changes(&open.pulls, seen, &since, store.now()) {
        let (key, id) = (format!("poll:{repo}#{number}:{stamp}"), PullId::new(repository, number));
        intake::submit_event(server, host, IncomingEvent::new_synthetic(key, POLL, id, action))
            .await?;
    }
    store.set_etag(&time_key, &newest.max(since)).await?;
    Ok(store.set_etag(&build_version_key(repo), &open.version.unwrap_or_default()).await?)
}

/// Returns `(number, action, stamp)` for each change. `stamp` deduplicates repeated detections.
fn detect_changes(
    open: &[ListedPull],
    seen: Vec<SeenPull>,
    since: &str,
    now: i64,
) -> Vec<(u64, PullAction, String)> {
    let mut seen: HashMap<_, _> = seen.into_iter().map(|it| (it.number, it.head)).collect();
    let mut changes = Vec::new();
    for pull in open {
        let stamp = format!("{}:{}", pull.head, pull.updated_at);
        let (action, stamp) = match seen.remove(&pull.number) {
            // An empty `head` means that an event of unknown kind arrived during a pause.
            Some(head) if head.is_empty() => (PullAction::Reopened, now.to_string()),
            Some(head) if head == pull.head && *pull.updated_at < *since => continue,
            Some(head) if head == pull.head => (PullAction::Edited, stamp),
            _ => (PullAction::Pushed, stamp),
        };
        changes.push((pull.number, action, stamp));
    }
    changes.extend(seen.into_keys().map(|number| (number, PullAction::Closed, now.to_string())));
    changes
}
