//! Selects the forge for a target. Credentials go only to the host they were configured for.

use firstpass_forge::{CiRun, ForgeConfig, PullAddress, PullId, RemoteAddress, get_descriptor};
use firstpass_settings::{ForgeSettings, Forges, Settings};
use firstpass_types::ForgeKind;

use super::{ForgeHost, build_forge_config, get_host_name, list_configured_forges};
use crate::error::Error;

impl ForgeHost {
    /// The forge of a pull request, and its id there. For `OWNER/REPO#N` the git remotes decide.
    pub fn from_pull_address(
        settings: &Settings,
        address: &PullAddress,
        remotes: &[RemoteAddress],
    ) -> Result<(Self, PullId), Error> {
        let forges = &settings.forges;
        let (Some(site), Some(kind)) = (&address.site, address.kind) else {
            let section = select_by_remotes(forges, &address.id.repository, remotes)?;
            return Ok((Self::new(settings, section)?, address.id.clone()));
        };
        if let Some((section, id)) = find_by_address(forges, address) {
            return Ok((Self::new(settings, section)?, id));
        }
        let config = build_forge_config(forges.get_section(kind));
        let api_url = ForgeConfig { api_url: None, ..config }.for_site(Some(site))?.api_url;
        Ok((Self::new_unconfigured(settings, kind, api_url)?, address.id.clone()))
    }

    /// The forge that runs `job`. A settings section without `api_url` uses the job's.
    pub fn from_ci_job(settings: &Settings, job: &CiRun) -> Result<Self, Error> {
        let default_section = settings.forges.get_section(job.kind);
        let Some(api_url) = &job.api_url else { return Self::new(settings, default_section) };
        let adopted = ForgeSettings { api_url: Some(api_url.clone()), ..default_section.clone() };
        let host = get_host_name(&adopted);
        let mut candidates: Vec<_> = list_configured_forges(&settings.forges)
            .into_iter()
            .filter(|it| get_host_name(it) == host)
            .collect();
        candidates.extend(default_section.api_url.is_none().then_some(&adopted));
        // Gitea's runner fills in GITHUB_API_URL, so [github] can be for this host too.
        let best = candidates
            .into_iter()
            .min_by_key(|it| (!it.has_credentials(), it.kind != default_section.kind));
        let Some(best) = best else {
            return Self::new_unconfigured(settings, job.kind, job.api_url.clone());
        };
        let ca_file = best.ca_file.clone().or_else(|| job.ca_file.clone());
        Self::new(settings, &ForgeSettings { kind: default_section.kind, ca_file, ..best.clone() })
    }

    /// A host absent from the settings. It gets no other host's token, certificates or proxy.
    fn new_unconfigured(
        settings: &Settings,
        kind: ForgeKind,
        api_url: Option<String>,
    ) -> Result<Self, Error> {
        let default_section = settings.forges.get_section(kind);
        let retry_pause_ms = default_section.retry_pause_ms;
        let section =
            ForgeSettings { api_url, retry_pause_ms, ..ForgeSettings::new(default_section.kind) };
        let host = Self::new(settings, &section)?;
        let hint = match &section.api_url {
            Some(url) if !default_section.is_set() => {
                format!(
                    "set {}={url} and {}",
                    kind.format_variable_name("API_URL"),
                    kind.format_variable_name("TOKEN")
                )
            }
            _ => {
                "give it a [forges.NAME] section with its `kind`, `api_url` and `token_env`".into()
            }
        };
        let unknown = format!("{} is not configured, so it was sent no token; {hint}", host.name());
        Ok(Self { configuration_hint: Some(unknown), ..host })
    }
}

/// The configured forges, then github.com and gitlab.com with their sections' other settings.
fn list_reachable_forges(forges: &Forges) -> impl Iterator<Item = &ForgeSettings> {
    let public =
        ForgeKind::ALL.into_iter().filter(|it| get_descriptor(*it).public_api_url.is_some());
    list_configured_forges(forges).into_iter().chain(public.map(|kind| forges.get_section(kind)))
}

fn find_by_address<'a>(
    forges: &'a Forges,
    address: &PullAddress,
) -> Option<(&'a ForgeSettings, PullId)> {
    let exact = |it| Some((it, build_forge_config(it).resolve_pull_id(address)?));
    let loose = |it: &'a ForgeSettings| {
        let config =
            get_descriptor(it.kind).accepts_both_pull_routes.then(|| build_forge_config(it))?;
        Some((
            it,
            config.resolve_pull_id(&PullAddress { kind: Some(config.kind), ..address.clone() })?,
        ))
    };
    list_reachable_forges(forges)
        .find_map(exact)
        .or_else(|| list_reachable_forges(forges).find_map(loose))
}

/// Selects the forge of a remote for `repository`. Without one, there must be a single candidate.
fn select_by_remotes<'a>(
    forges: &'a Forges,
    repository: &str,
    remotes: &[RemoteAddress],
) -> Result<&'a ForgeSettings, Error> {
    let by_url = "name the pull request by its URL";
    let matches_repository = |name: &str| name.eq_ignore_ascii_case(repository);
    let hosts_repository = |section: &&ForgeSettings, remote| {
        build_forge_config(section)
            .resolve_repository(remote)
            .is_some_and(|name| matches_repository(&name))
    };
    if let Some(section) = remotes
        .iter()
        .find_map(|at| list_reachable_forges(forges).find(|it| hosts_repository(it, at)))
    {
        return Ok(section);
    }
    let configured = list_configured_forges(forges);
    // An SSH alias has no dot, or is made from the host's name, as `github.com-work` is.
    let is_alias = |host: &str| {
        let names = configured.iter().filter_map(|it| get_host_name(it));
        let is_like =
            |name: String| host.starts_with(&format!("{name}-")) || host == format!("ssh.{name}");
        !host.contains(['.', ':']) || { names }.any(is_like)
    };
    if let Some(remote) =
        remotes.iter().find(|it| matches_repository(&it.repository) && !is_alias(&it.host))
    {
        let problem = format!("{repository} is on {}, which is not configured", remote.host);
        let variables = ForgeKind::list_variables("API_URL");
        let hint = format!("set {variables} with its token, or add a [forges.NAME] section");
        return Err(Error::usage(problem, format!("{hint}; or {by_url}")));
    }
    let matches_remote = |section: &&ForgeSettings| {
        remotes
            .iter()
            .any(|remote| build_forge_config(section).resolve_repository(remote).is_some())
    };
    let candidates: Vec<_> = configured.iter().copied().filter(matches_remote).collect();
    match (candidates.as_slice(), configured.as_slice()) {
        ([only], _) | (_, [only]) => Ok(only),
        _ => {
            let hosts: Vec<String> = configured.iter().filter_map(|it| get_host_name(it)).collect();
            let problem = format!("{repository} could be on {}", hosts.join(" or "));
            Err(Error::usage(problem, format!("{by_url}, or run this in a clone of it")))
        }
    }
}
