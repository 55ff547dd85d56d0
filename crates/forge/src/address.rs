//! Reads the addresses of pull requests and of git remotes.

use firstpass_types::ForgeKind;
use reqwest::Url;

use crate::{Error, FORGES, PullId};

/// A pull request reference from user input: a URL or `OWNER/REPO#N`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullAddress {
    /// The start of a URL, such as `https://github.com`; none for `OWNER/REPO#N`.
    pub site: Option<String>,
    /// The forge kind inferred from the URL's route; `None` for `OWNER/REPO#N`.
    pub kind: Option<ForgeKind>,
    /// On GitLab, a site's sub-path is indistinguishable from a group and is included here.
    /// [`ForgeConfig::resolve_pull_id`](crate::ForgeConfig::resolve_pull_id) removes it.
    pub id: PullId,
}

/// The repository that a git remote points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteAddress {
    /// As [`Forge::host`](crate::Forge::host) gives it. An SSH port is left out.
    pub host: String,
    pub repository: String,
}

impl PullAddress {
    /// Parses a URL or `OWNER/REPO#N`. Returns `None` for other `text`, such as a revision, and an
    /// error for a URL that is not a pull request's.
    pub fn parse(text: &str) -> Result<Option<Self>, Error> {
        let text = text.trim();
        let Some(url) = parse_web_url(text) else {
            let id = text.rsplit_once('#').and_then(|(path, number)| parse_pull_id(path, number));
            return Ok(id.map(|id| Self { site: None, kind: None, id }));
        };
        let parts: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
        let address = (2..parts.len()).find_map(|route_index| {
            let (forge, number) = FORGES.iter().find_map(|forge| {
                let route: Vec<&str> = forge.pull_route.split('/').collect();
                Some((forge, *parts[route_index..].strip_prefix(route.as_slice())?.first()?))
            })?;
            let sub_path = if forge.has_nested_repositories { 0 } else { route_index - 2 };
            let number = number.trim_end_matches(".diff").trim_end_matches(".patch");
            let id = parse_pull_id(&parts[sub_path..route_index].join("/"), number)?;
            let origin = url.origin().ascii_serialization();
            let site = parts[..sub_path].iter().fold(origin, |site, part| format!("{site}/{part}"));
            Some(Self { site: Some(site), kind: Some(forge.kind), id })
        });
        // The error omits the URL, which may contain a password.
        address.map(Some).ok_or_else(|| {
            Error::invalid("this URL is not a pull request URL")
                .with_hint("write it as https://HOST/OWNER/REPO/pull/NUMBER or OWNER/REPO#NUMBER")
        })
    }
}

impl RemoteAddress {
    /// Reads `https://…`, `ssh://…`, `git://…` and `user@host:path`. None for a local path.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let url = match text.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(text).ok()?,
            // One letter is a Windows drive.
            (host, _) if host.contains('/') || host.len() == 1 => return None,
            (host, path) => Url::parse(&format!("ssh://{host}/{path}")).ok()?,
        };
        let host = match url.scheme() {
            "http" | "https" => format_host(&url),
            _ => url.host_str()?.to_ascii_lowercase(),
        };
        let path = url.path().trim_matches('/');
        let repository = path.strip_suffix(".git").unwrap_or(path);
        is_repository_path(repository).then(|| Self { host, repository: repository.to_owned() })
    }
}

/// Also accepts `github.com/o/r/pull/1`, because browsers hide the scheme.
fn parse_web_url(text: &str) -> Option<Url> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    Url::parse(text).ok().filter(is_web).or_else(|| {
        let (host, path) = text.split_once('/')?;
        let lacks_scheme = host.contains('.') && !text.contains("..") && has_pull_route(path);
        Url::parse(&format!("https://{text}")).ok().filter(|_| lacks_scheme)
    })
}

fn has_pull_route(path: &str) -> bool {
    FORGES.iter().any(|forge| path.contains(&format!("/{}/", forge.pull_route)))
}

fn parse_pull_id(repository: &str, number: &str) -> Option<PullId> {
    let is_decimal = number.bytes().all(|byte| byte.is_ascii_digit());
    let number = number.parse().ok().filter(|&number| is_decimal && number > 0)?;
    is_repository_path(repository).then(|| PullId::new(repository, number))
}

pub(crate) fn format_host(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// Whether `path` is a valid repository path, which is safe in a URL and as a directory name.
pub(crate) fn is_repository_path(path: &str) -> bool {
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    path.contains('/') && path.split('/').all(is_name)
}
