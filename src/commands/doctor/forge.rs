//! Tests each configured forge: connectivity, the token's account, and missing permissions.

use firstpass_forge::RemoteAddress;
use firstpass_probe as probe;
use firstpass_pull_request::ForgeHost;
use firstpass_settings::{ForgeSettings, Settings};
use firstpass_types::ForgeKind;

use super::{TestReporter, print_skipped};
use crate::failure::Failure;

pub async fn test_forges(
    settings: &Settings,
    remotes: &[RemoteAddress],
    is_offline: bool,
    tests: &mut TestReporter,
) -> Result<(), Failure> {
    let sections: Vec<&ForgeSettings> = settings.forges.iter().filter(|it| it.is_set()).collect();
    if sections.is_empty() {
        let hint = format!("for pull requests, set {}", ForgeKind::list_variables("TOKEN"));
        return print_skipped("forge", &format!("none is set; {hint}"));
    }
    for section in sections {
        let name = &section.section;
        match ForgeHost::new(settings, section) {
            Err(error) => drop(tests.record_result(name, Err(error.into()))?),
            Ok(host) if is_offline => {
                print_skipped(
                    name,
                    &format!("{} is not called, because of --offline", host.name()),
                )?;
            }
            Ok(host) => {
                let repository = select_repository(&host, settings, remotes);
                tests.record_check(probe::check_forge(&host, repository.as_deref()).await)?;
            }
        }
    }
    Ok(())
}

/// The repository to test the token on: this clone's, or else the first in `server.repos`.
fn select_repository(
    host: &ForgeHost,
    settings: &Settings,
    remotes: &[RemoteAddress],
) -> Option<String> {
    let listed = || {
        let prefix = format!("{}/", host.name());
        let is_only_forge = settings.forges.iter().filter(|it| it.is_set()).count() == 1;
        let names = settings.server.repos.iter().filter(|it| !it.contains(['*', '!']));
        names.map(|name| name.to_ascii_lowercase()).find_map(|name| {
            let own = name.strip_prefix(&prefix).map(str::to_owned);
            let has_no_host = !name.split('/').next()?.contains(['.', ':']);
            own.or((is_only_forge && has_no_host).then_some(name))
        })
    };
    remotes.iter().find_map(|remote| host.resolve_repository(remote)).or_else(listed)
}
