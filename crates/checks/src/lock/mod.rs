//! The `lock-source` check: a lock file that fetches from a new host, over plain HTTP, or from
//! another repository than before.

mod origin;

use std::collections::{HashMap, HashSet};

use firstpass_change::{FileDiff, LineKind};
use firstpass_messages::translate;
use firstpass_types::path;
use firstpass_types::{Category, Locale, Severity, Side};

use self::origin::PackageNameSyntax;
use crate::hit::{CheckHit, LOCK_SOURCE};
use crate::path_classification;
use crate::secrets::SecretScanner;
use crate::side_view::{self, AddedLines, LineBlock};

const MAX_NAME_CHARS: usize = 120;

struct LockFileFormat {
    /// The keys whose values are fetched; home pages and funding links are not. Empty means any.
    keys: &'static [&'static str],
    /// Packages from the default registry have no URL, so any explicit host is new.
    default_is_unnamed: bool,
    name_syntax: PackageNameSyntax,
}

fn detect_format(path: &str) -> Option<LockFileFormat> {
    let (keys, default_is_unnamed): (&[&str], bool) = match path::get_file_name(path) {
        "package-lock.json" | "npm-shrinkwrap.json" => (&["resolved"], false),
        "yarn.lock" => (&["resolved", "resolution"], false),
        "pnpm-lock.yaml" => (&["resolution", "tarball", "repo"], true),
        "bun.lock" | "deno.lock" | "mix.lock" => (&[], true),
        "Cargo.lock" => (&["source"], false),
        "poetry.lock" | "pdm.lock" => (&["url", "git"], true),
        "uv.lock" | "pylock.toml" => (&["source", "url", "sdist", "wheels", "index"], false),
        "Pipfile.lock" => (&["url", "git", "file"], false),
        "Gemfile.lock" | "gems.locked" => (&["remote"], false),
        "composer.lock" | "pubspec.lock" | "flake.lock" | "conda-lock.yml" => (&["url"], false),
        "pixi.lock" => (&["url", "conda", "pypi"], false),
        "Package.resolved" => (&["location", "repositoryURL"], false),
        _ => return None,
    };
    let name_syntax = match path::get_file_name(path) {
        "Gemfile.lock" | "gems.locked" => PackageNameSyntax::Below,
        "Cargo.lock" | "poetry.lock" | "pdm.lock" | "uv.lock" | "pylock.toml" | "composer.lock"
        | "Package.resolved" => PackageNameSyntax::Field,
        _ => PackageNameSyntax::Key,
    };
    Some(LockFileFormat { keys, default_is_unnamed, name_syntax })
}

struct DownloadSource {
    line: u32,
    host: String,
    is_unencrypted: bool,
}

/// The repository that a package is fetched from.
struct PackageOrigin<'a> {
    lines: [u32; 2],
    package: &'a str,
    repository: String,
    is_registry_entry: bool,
}

/// What one side of a lock file declares.
#[derive(Default)]
struct LockFileEntries<'a> {
    packages: HashSet<&'a str>,
    sources: Vec<DownloadSource>,
    origins: Vec<PackageOrigin<'a>>,
}

pub(crate) fn check_lock_sources(
    secrets: &SecretScanner,
    file: &FileDiff,
    old: Option<&str>,
    new: Option<&str>,
    locale: Locale,
) -> Vec<CheckHit> {
    let Some(format) = detect_format(&file.path) else { return Vec::new() };
    let old_blocks = side_view::collect_line_blocks(file, Side::Old, old);
    let old_entries = parse_entries(&format, &old_blocks);
    let old_sources = &old_entries.sources;
    let can_compare = match old_blocks.as_slice() {
        [LineBlock { is_whole_file: true, lines, .. }] if !lines.is_empty() => {
            let is_berry = lines.iter().any(|line| line.starts_with("__metadata:"));
            !old_sources.is_empty() || format.default_is_unnamed || is_berry
        }
        // Hunks do not list every host in use, so compare only if a source line was removed.
        _ => {
            let removed = file.lines().filter(|line| line.kind == LineKind::Removed);
            let removed: HashSet<u32> = removed.filter_map(|line| line.old).collect();
            old_sources.iter().any(|source| removed.contains(&source.line))
        }
    };
    let old_hosts: HashSet<&str> = old_sources.iter().map(|source| source.host.as_str()).collect();
    let mut seen: HashSet<(String, bool)> =
        old_sources.iter().map(|source| (source.host.clone(), source.is_unencrypted)).collect();
    let added = AddedLines::from_diff(file);
    let is_test_file = path_classification::is_test_or_support(&file.path);
    let severity = if is_test_file { Severity::Suggestion } else { Severity::Warning };
    let new_entries = parse_entries(&format, &side_view::collect_line_blocks(file, Side::New, new));
    let mut hits: Vec<CheckHit> = (new_entries.sources.iter())
        .filter(|it| it.is_unencrypted || can_compare && !old_hosts.contains(it.host.as_str()))
        .filter(|it| added.contains(it.line) && seen.insert((it.host.clone(), it.is_unencrypted)))
        .map(|source| create_source_hit(source, &secrets.mask("", &source.host), severity, locale))
        .collect();
    let reported: HashSet<u32> = hits.iter().map(|hit| hit.start_line).collect();
    for (origin, line) in find_moved_packages(&old_entries, &new_entries, &added) {
        if !reported.contains(&line) {
            let [package, repository] = [origin.package, &origin.repository].map(|text| {
                secrets.mask("", text).chars().take(MAX_NAME_CHARS).collect::<String>()
            });
            hits.push(create_move_hit(line, &package, &repository, severity, locale));
        }
    }
    hits
}

/// Each existing package that an added line fetches from a repository that is new for it, with that line.
fn find_moved_packages<'a>(
    old: &LockFileEntries,
    new: &'a LockFileEntries,
    added: &AddedLines,
) -> Vec<(&'a PackageOrigin<'a>, u32)> {
    let mut known: HashMap<&str, HashSet<&str>> =
        old.packages.iter().map(|package| (*package, HashSet::new())).collect();
    for origin in &old.origins {
        known.entry(origin.package).or_default().insert(&origin.repository);
    }
    let moved =
        new.origins.iter().filter(|origin| !origin.is_registry_entry).filter_map(|origin| {
            let line = origin.lines.into_iter().find(|line| added.contains(*line))?;
            known.get_mut(origin.package)?.insert(&origin.repository).then_some((origin, line))
        });
    moved.collect()
}

fn parse_entries<'a>(format: &LockFileFormat, blocks: &[LineBlock<'a>]) -> LockFileEntries<'a> {
    let mut entries = LockFileEntries::default();
    blocks.iter().for_each(|block| parse_line_block(format, block, &mut entries));
    entries
}

fn parse_line_block<'a>(
    format: &LockFileFormat,
    block: &LineBlock<'a>,
    entries: &mut LockFileEntries<'a>,
) {
    let (mut in_funding, mut package) = (false, None);
    for (index, line) in block.lines.iter().enumerate() {
        let (number, remaining_lines) = (block.get_line_number(index), &block.lines[index..]);
        if let Some(name) = format.name_syntax.find_package(remaining_lines) {
            entries.packages.insert(name);
            package = Some(name);
        }
        if let Some((package, repository)) =
            package.zip(origin::parse_flake_repository(remaining_lines))
        {
            let lines = [number, block.get_line_number(index + 1)];
            entries.origins.push(PackageOrigin {
                lines,
                package,
                repository,
                is_registry_entry: false,
            });
        }
        let line = line.trim_start_matches([' ', '\t', '{', '-']);
        let key = line.trim_start_matches('"').split(['"', ':', ' ', '=']).next();
        // Composer lists donation pages under the same key as downloads.
        if key == Some("funding") || in_funding {
            in_funding = if in_funding { !line.starts_with(']') } else { line.ends_with('[') };
            continue;
        }
        let is_donation = block.lines.get(index + 1).is_some_and(|it| it.contains("\"type\":"));
        let is_fetched = format.keys.is_empty() || key.is_some_and(|it| format.keys.contains(&it));
        if !is_fetched || is_donation && !block.is_whole_file && key == Some("url") {
            continue;
        }
        let line = origin::expand_shorthand(line);
        for (offset, separator) in line.match_indices("://") {
            let scheme = line[..offset].rsplit(|c: char| !c.is_ascii_alphabetic()).next();
            let scheme = scheme.unwrap_or_default();
            let rest = &line[offset + separator.len()..];
            let authority = rest.split(['/', '\\', '"', '\'', ' ', '#', '?']).next();
            let address = authority.and_then(|it| it.rsplit('@').next()).unwrap_or_default();
            let ends_host = |c: char| !c.is_alphanumeric() && !".-_".contains(c);
            let host = address.split(ends_host).next().unwrap_or_default();
            if !host.is_empty() && scheme != "file" {
                let host = host.chars().take(253).collect::<String>().to_lowercase();
                let is_local = host == "localhost" || host == "127.0.0.1";
                let is_unencrypted =
                    path_classification::is_one_of(scheme, &["http", "git", "ftp"]) && !is_local;
                let url =
                    rest.split(['"', '\'', ' ', '#', '?', ',', '}']).next().unwrap_or_default();
                let path = url.split_once('/').unwrap_or_default().1;
                let is_git = scheme == "ssh" || line[..offset].contains("git");
                if let Some((package, repository)) =
                    package.zip(origin::parse_repository(&host, path, is_git))
                {
                    let is_registry_entry = origin::is_registry_entry(&repository, path, package);
                    let lines = [number; 2];
                    entries.origins.push(PackageOrigin {
                        lines,
                        package,
                        repository,
                        is_registry_entry,
                    });
                }
                entries.sources.push(DownloadSource { line: number, host, is_unencrypted });
            }
        }
    }
}

fn create_move_hit(
    line: u32,
    package: &str,
    repository: &str,
    severity: Severity,
    locale: Locale,
) -> CheckHit {
    let (title, explanation, fix) = (
        translate!(locale, "lock.changed_repository.title", package, repository),
        translate!(locale, "lock.changed_repository.explanation"),
        translate!(locale, "lock.changed_repository.fix"),
    );
    create_hit(line, severity, (title, explanation, fix))
}

fn create_source_hit(
    source: &DownloadSource,
    host: &str,
    severity: Severity,
    locale: Locale,
) -> CheckHit {
    let texts = if source.is_unencrypted {
        (
            translate!(locale, "lock.unencrypted_source.title", host),
            translate!(locale, "lock.unencrypted_source.explanation"),
            translate!(locale, "lock.unencrypted_source.fix"),
        )
    } else {
        (
            translate!(locale, "lock.new_host.title", host),
            translate!(locale, "lock.new_host.explanation"),
            translate!(locale, "lock.new_host.fix"),
        )
    };
    create_hit(source.line, severity, texts)
}

fn create_hit(
    line: u32,
    severity: Severity,
    (title, explanation, fix): (String, &str, &str),
) -> CheckHit {
    CheckHit {
        check: LOCK_SOURCE,
        start_line: line,
        end_line: line,
        severity,
        category: Category::Security,
        title,
        explanation: explanation.into(),
        fix: fix.into(),
    }
}
