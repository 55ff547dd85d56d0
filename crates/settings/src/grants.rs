//! Refuses settings that grant trust to a name without saying on which forge.

use crate::repos::has_host;
use crate::{Problem, Settings};

/// With several `hosts`, a name without a host would trust whoever registers it on any of them.
/// Exclusions and `**` name no owner to trust.
pub fn check_grants(settings: &Settings, hosts: &[&str]) -> Result<(), Problem> {
    if hosts.len() < 2 {
        return Ok(());
    }
    let is_ambiguous = |pattern: &&String| {
        !pattern.starts_with('!') && pattern.trim() != "**" && !has_host(pattern, hosts)
    };
    let (server, accounts) = (&settings.server, &settings.pull_request.trusted_accounts);
    for (key, entry) in [
        ("server.repos", server.repos.iter().find(is_ambiguous)),
        ("server.report_repos", server.report_repos.iter().find(is_ambiguous)),
        ("pull_request.trusted_accounts", accounts.iter().find(|it| !it.contains('/'))),
    ] {
        let Some(entry) = entry else { continue };
        let choices = Vec::from_iter(hosts.iter().map(|host| format!("{host}/{entry}")));
        return Err(Problem::new(format!(
            "{entry} in `{key}` is ambiguous: it names no host, and {} forges are configured",
            hosts.len()
        ))
        .with_hint(format!("write {}, once for each host that you trust", choices.join(" or "))));
    }
    Ok(())
}
