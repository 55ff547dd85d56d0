//! Which package a line of a lock file belongs to, and which repository its URL names.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Keys that open a block inside a package's entry.
const NESTED_KEYS: [&str; 5] = ["description", "inputs", "locked", "original", "resolution"];
/// On these, the first two path segments are always the owner and the repository.
const FORGE_HOSTS: [&str; 3] = ["github.com", "bitbucket.org", "codeberg.org"];
const CRATES_IO_INDEX: &str = "github.com/rust-lang/crates.io-index";

/// Where a format states the name of a package.
#[derive(Clone, Copy)]
pub(super) enum PackageNameSyntax {
    /// `name = "serde"`, above its source.
    Field,
    /// The key of the entry, as in `"node_modules/left-pad": {`.
    Key,
    /// Bundler lists gems below their source.
    Below,
}

impl PackageNameSyntax {
    /// The package whose entry `lines[0]` starts or, for [`Self::Below`], whose source it is.
    pub fn find_package<'a>(self, lines: &[&'a str]) -> Option<&'a str> {
        let line = lines[0].trim();
        match self {
            Self::Field => {
                let (key, value) = line.split_once(['=', ':'])?;
                let is_name =
                    ["name", "identity", "package"].contains(&key.trim_matches([' ', '"']));
                value.split('"').nth(1).filter(|_| is_name)
            }
            Self::Key => {
                let opens_entry =
                    line.ends_with([':', '{']) || line.contains(": {:") || line.contains(": [\"");
                let key = line.trim_start_matches(['"', '\'']).split(['"', '\'', ':']).next()?;
                // A version or a URL may follow the name, which may itself start with `@`.
                let version_start = key.match_indices('@').map(|(index, _)| index);
                let mut version_start =
                    version_start.filter(|&it| it > 0 && !key[..it].ends_with('/'));
                let name = &key[..version_start.next().unwrap_or(key.len())];
                (opens_entry && !NESTED_KEYS.contains(&name)).then_some(name)
            }
            Self::Below => {
                line.strip_prefix("remote:")?;
                let gem = lines.iter().take(8).find_map(|line| line.strip_prefix("    "))?;
                gem.split(' ').next()
            }
        }
    }
}

/// Rewrites `git@host:owner/repo` and `github:owner/repo` as URLs.
pub(super) fn expand_shorthand(line: &str) -> Cow<'_, str> {
    static SCP_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"git@([A-Za-z0-9.-]+):([A-Za-z~_])").expect("the pattern is a constant")
    });
    match line {
        _ if line.contains("://") => line.into(),
        _ if line.contains("git@") => SCP_ADDRESS.replace(line, "ssh://git@$1/$2"),
        _ if line.contains("@github:") => line.replace("@github:", "@https://github.com/").into(),
        _ => line.into(),
    }
}

/// `HOST/OWNER/REPO` of a git URL or of a repository's archive, or `HOST/PACKAGE` of an npm tarball.
/// `None` for any other download URL, whose path does not identify an owner.
pub(super) fn parse_repository(host: &str, path: &str, is_git: bool) -> Option<String> {
    let path = path.to_lowercase().replace("%2f", "/");
    let (host, path) = match host {
        "codeload.github.com" | "raw.githubusercontent.com" => ("github.com", path.as_str()),
        "api.github.com" => ("github.com", path.strip_prefix("repos/")?),
        _ => (host, path.as_str()),
    };
    let end = if path.contains("..") {
        // A client resolves `..`, so the leading segments prove nothing.
        path.len()
    } else if FORGE_HOSTS.contains(&host) {
        path.match_indices('/').nth(1).map_or(path.len(), |(index, _)| index)
    } else {
        let markers = ["/-/", "/archive/", "/releases/", "/repository/"];
        let marker = markers.iter().filter_map(|marker| path.find(marker)).min();
        marker.or((is_git || path.ends_with(".git")).then_some(path.len()))?
    };
    Some(format!("{host}/{}", path[..end].trim_end_matches('/').trim_end_matches(".git")))
}

/// Whether `repository` is the entry of `package` in a registry, where it is expected to be.
pub(super) fn is_registry_entry(repository: &str, url_path: &str, package: &str) -> bool {
    let package = package.rsplit("node_modules/").next().unwrap_or(package).to_lowercase();
    let is_npm_tarball = url_path.contains("/-/") && url_path.ends_with(".tgz");
    let scope = repository.strip_suffix(&package).and_then(|it| it.strip_suffix('/'));
    let is_own_name = scope.is_some_and(|it| !it.contains('@'));
    repository == CRATES_IO_INDEX || is_npm_tarball && is_own_name
}

/// A Nix flake gives `owner` and `repo` on consecutive lines, and no URL.
pub(super) fn parse_flake_repository(lines: &[&str]) -> Option<String> {
    let get_value =
        |index: usize, key| lines.get(index)?.trim().strip_prefix(key)?.split('"').nth(1);
    Some(format!("{}/{}", get_value(0, "\"owner\":")?, get_value(1, "\"repo\":")?).to_lowercase())
}
