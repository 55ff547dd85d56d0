//! Lists of repositories, such as the allowlist.

use crate::Problem;

const PATTERN_HINT: &str =
    "write `owner/repo`, `owner/*` or `HOST/group/**`, with `!` in front to exclude";

/// Matches repository names. Patterns and names begin with their host, as on the board. Exclusions
/// take precedence regardless of order, and matching ignores case.
#[derive(Clone, Debug, Default)]
pub struct RepositoryMatcher {
    included: Vec<String>,
    excluded: Vec<String>,
}

impl RepositoryMatcher {
    /// A pattern without a host applies to each of `hosts`.
    pub fn new(setting: &str, patterns: &[String], hosts: &[&str]) -> Result<Self, Problem> {
        let mut repos = Self::default();
        for given in patterns {
            let (list, pattern) = match given.strip_prefix('!') {
                Some(rest) => (&mut repos.excluded, rest),
                None => (&mut repos.included, given.as_str()),
            };
            list.extend(qualify_with_hosts(pattern, hosts).ok_or_else(|| {
                let problem = format!("`{setting}` holds {given:?}, which names no repository");
                Problem::new(problem).with_hint(PATTERN_HINT)
            })?);
        }
        Ok(repos)
    }

    /// Adds `patterns`, which must already include their hosts.
    pub fn with_patterns(mut self, patterns: impl IntoIterator<Item = String>) -> Self {
        self.included.extend(patterns);
        self
    }

    /// `repo` is a name on the board: `HOST/OWNER/REPO`.
    pub fn matches(&self, repo: &str) -> bool {
        self.included.iter().any(|pattern| matches_pattern(pattern, repo)) && !self.excludes(repo)
    }

    /// A pattern that matches `repo` except for the host or a leading directory, as with an SSH
    /// alias or a forge under a path, or except for one typo.
    pub(crate) fn find_near_miss(&self, repo: &str) -> Option<&str> {
        let (host, path) = repo.split_once('/').filter(|_| !self.excludes(repo))?;
        let suffixes = || repo.match_indices('/').map(|(index, _)| &repo[index + 1..]);
        self.included.iter().map(String::as_str).find(|pattern| {
            let (pattern_host, pattern_path) = pattern.split_once('/').unwrap_or_default();
            if pattern_path.starts_with('*') {
                is_host_alias(host, pattern_host) && matches_pattern(pattern_path, path)
            } else {
                suffixes().any(|suffix| count_typos(pattern_path, suffix).is_some_and(|it| it <= 1))
            }
        })
    }

    /// The path of a pattern whose last segment is that of `repo`, as with a fork.
    pub(crate) fn find_same_name(&self, repo: &str) -> Option<&str> {
        let name = repo.rsplit('/').next().filter(|_| !self.excludes(repo))?;
        let mut paths = self.included.iter().filter_map(|it| Some(it.split_once('/')?.1));
        paths.find(|path| path.rsplit('/').next().is_some_and(|it| it.eq_ignore_ascii_case(name)))
    }

    /// For each pattern `OWNER/*` or `GROUP/**` on the host of `repo`, the path that it matches and
    /// that ends in the last segment of `repo`.
    pub(crate) fn list_possible_upstreams(&self, repo: &str) -> Vec<String> {
        let (host, _) = repo.split_once('/').unwrap_or_default();
        let (_, name) = repo.rsplit_once('/').unwrap_or_default();
        let upstreams = self.included.iter().filter_map(|pattern| {
            let (pattern_host, path) = pattern.split_once('/')?;
            let (owner, last_segment) = path.rsplit_once('/')?;
            let is_possible = has_wildcard(last_segment)
                && !has_wildcard(owner)
                && is_host_alias(host, pattern_host)
                && self.matches(&format!("{pattern_host}/{owner}/{name}"));
            is_possible.then(|| format!("{owner}/{name}"))
        });
        upstreams.filter(|_| !self.excludes(repo)).collect()
    }

    pub fn excludes(&self, repo: &str) -> bool {
        self.excluded.iter().any(|pattern| matches_pattern(pattern, repo))
    }

    pub fn patterns(&self) -> &[String] {
        &self.included
    }
}

/// The pattern in lower case, once for each host that it is for. None if it could never match.
pub fn qualify_with_hosts(pattern: &str, hosts: &[&str]) -> Option<Vec<String>> {
    let pattern = pattern.trim().to_ascii_lowercase();
    match pattern.split_once('/') {
        _ if has_host(&pattern, hosts) => Some(vec![pattern]),
        Some((first, _)) if hosts.contains(&first) => None,
        _ => is_pattern(&pattern)
            .then(|| hosts.iter().map(|host| format!("{host}/{pattern}")).collect()),
    }
}

/// Whether `pattern` begins with one of `hosts`, or with a name that has a dot or a port.
pub fn has_host(pattern: &str, hosts: &[&str]) -> bool {
    let pattern = pattern.trim().to_ascii_lowercase();
    let is_host = |first: &str| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:[]".contains(&byte);
        hosts.contains(&first) || first.contains(['.', ':']) && first.bytes().all(is_plain)
    };
    // A group's name can have a dot too, but a host must have a whole name after it.
    pattern.split_once('/').is_some_and(|(first, path)| is_host(first) && is_pattern(path))
}

/// Refuses a `pattern` of `setting` that ends in `.git`, which no forge allows in a name. It is
/// separate from [`RepositoryMatcher::new`] because a settings file with such a pattern must still
/// load.
pub fn check_git_suffix(setting: &str, pattern: &str) -> Result<(), Problem> {
    match pattern.trim().to_ascii_lowercase().strip_suffix(".git") {
        Some(stem) => Err(Problem::new(format!(
            "{pattern} in `{setting}` can never match: a repository's name does not end in .git"
        ))
        .with_hint(format!("write {stem}"))),
        None => Ok(()),
    }
}

/// Whether some repository could match both patterns.
pub fn patterns_overlap(first: &str, second: &str) -> bool {
    let (mut first, mut second) = (first.split('/'), second.split('/'));
    loop {
        match (first.next(), second.next()) {
            (Some("**"), Some(_)) | (Some(_), Some("**")) | (None, None) => return true,
            (Some(a), Some(b)) if a == "*" || b == "*" || a.eq_ignore_ascii_case(b) => {}
            _ => return false,
        }
    }
}

/// Whether the host of a git remote may stand for `host`: an SSH alias has no dot or contains the
/// host's name, and an SSH address lacks the port.
fn is_host_alias(remote_host: &str, host: &str) -> bool {
    let name = host.split(':').next().unwrap_or_default();
    !remote_host.contains(['.', ':']) || remote_host.contains(name)
}

/// The edit distance between the literal segments of `pattern` and those of `path`, ignoring case
/// and punctuation. None if their numbers of segments are incompatible.
fn count_typos(pattern: &str, path: &str) -> Option<usize> {
    let normalize = |segment: &str| segment.to_ascii_lowercase().replace(['-', '_', '.'], "");
    let (mut segments, mut typo_count) = (path.split('/'), 0);
    for expected in pattern.split('/') {
        let actual = segments.next()?;
        match expected {
            "**" => return Some(typo_count),
            "*" => {}
            _ => {
                typo_count += strsim::damerau_levenshtein(&normalize(expected), &normalize(actual))
            }
        }
    }
    segments.next().is_none().then_some(typo_count)
}

pub fn matches_pattern(pattern: &str, repo: &str) -> bool {
    matches_segments(&pattern.split('/').collect::<Vec<_>>(), &repo.split('/').collect::<Vec<_>>())
}

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains('*')
}

fn is_pattern(path: &str) -> bool {
    let is_name = |part: &str| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        part == "*" || !matches!(part, "" | "." | "..") && part.bytes().all(is_plain)
    };
    match path.strip_suffix("/**") {
        Some(group) => group.split('/').all(is_name),
        None => path == "**" || path.contains('/') && path.split('/').all(is_name),
    }
}

fn matches_segments(pattern: &[&str], name: &[&str]) -> bool {
    match (pattern, name) {
        (["**"], [_, ..]) | ([], []) => true,
        ([expected, pattern @ ..], [part, name @ ..]) => {
            let is_match = *expected == "*" && *part != "**" || expected.eq_ignore_ascii_case(part);
            is_match && matches_segments(pattern, name)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_matcher(list: &str) -> Result<RepositoryMatcher, Problem> {
        RepositoryMatcher::new(
            "repos",
            &list.split(',').map(Into::into).collect::<Vec<_>>(),
            &["git.test", "lab"],
        )
    }

    #[test]
    fn only_whole_names_match() {
        for (list, repository, is_in) in [
            ("acme/shop", "Acme/Shop", true),
            ("acme/shop", "acme/shop2", false),
            ("acme/shop", "other/shop", false),
            ("acme/*", "acme/shop", true),
            ("acme/*", "acme-two/shop", false),
            ("acme/*", "acme/team/shop", false),
            ("git.test/acme/**", "acme/team/shop", true),
            ("elsewhere.test/acme/**", "acme/shop", false),
            ("!acme/shop,acme/*", "acme/shop", false),
            ("acme/*,!elsewhere.test/acme/shop", "acme/shop", true),
            ("!acme/shop", "acme/site", false),
            ("**", "acme/shop", true),
            ("my.group/shop", "my.group/shop", true),
            ("my.group/*", "my.group/shop", true),
        ] {
            assert_eq!(
                build_matcher(list).is_ok_and(|it| it.matches(&format!("git.test/{repository}"))),
                is_in,
                "{list} {repository}"
            );
        }
    }

    #[test]
    fn a_pattern_without_a_host_matches_on_every_forge() {
        for (list, expected) in [
            ("acme/shop", [true, true, false]),
            ("LAB/acme/shop", [false, true, false]),
            ("acme/*,!git.test/acme/shop", [false, true, false]),
            ("lab/**,git.test/**,!acme/shop", [false, false, false]),
            ("**", [true, true, false]),
        ] {
            let repos = build_matcher(list).unwrap();
            let matched = ["git.test", "lab", "other.test"]
                .map(|it| repos.matches(&format!("{it}/acme/shop")));
            assert_eq!(matched, expected, "{list}");
        }
    }

    #[test]
    fn patterns_overlap_if_one_name_can_match_both() {
        for (first, second, expected) in [
            ("h/acme/*", "h/Acme/shop", true),
            ("h/*/shop", "h/acme/*", true),
            ("h/**", "h/acme/team/shop", true),
            ("h/acme/*", "h/acme/team/shop", false),
            ("h/acme/shop", "h/acme/shpo", false),
            ("h/**", "other/**", false),
        ] {
            assert_eq!(
                [patterns_overlap(first, second), patterns_overlap(second, first)],
                [expected; 2],
                "{first}"
            );
        }
    }

    #[test]
    fn what_could_never_match_is_refused() {
        for list in [
            "shop",
            "acme/",
            "acme/sh*",
            "https://git.test/acme/shop",
            "**/shop",
            "!",
            "a/..",
            "lab/shop",
        ] {
            assert!(build_matcher(list).is_err(), "{list}");
        }
    }
}
