//! Parses CODEOWNERS in each forge's syntax. Invalid lines are ignored, as the forges do.

#[cfg(test)]
mod tests;

use firstpass_types::ForgeKind;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::{Regex, RegexBuilder};

const GITHUB: &str = ".github/CODEOWNERS";
const GITLAB: &str = ".gitlab/CODEOWNERS";
const GITEA: &str = ".gitea/CODEOWNERS";
const FORGEJO: &str = ".forgejo/CODEOWNERS";
const ROOT: &str = "CODEOWNERS";
const DOCS: &str = "docs/CODEOWNERS";
pub const CODEOWNERS_PATHS: [&str; 6] = [GITHUB, ROOT, DOCS, GITLAB, GITEA, FORGEJO];

/// These bound the time and memory that parsing a repository's file can use.
const MAX_LINES: usize = 10_000;
const MAX_PATTERN_BYTES: usize = 1_024;
const MAX_REGEX_BYTES: usize = 1 << 16;

/// GitHub's patterns are much as in `.gitignore`, and the last that matches decides. GitLab does the
/// same within each `[Section]`, and every section counts. Gitea's are regular expressions, of which
/// all that match count.
pub enum CodeOwners {
    Globs { set: GlobSet, entries: Vec<OwnerRule> },
    Expressions(Vec<(Regex, OwnerRule)>),
}

#[derive(Clone, Default)]
pub struct OwnerRule {
    section: String,
    is_negated: bool,
    owners: Vec<String>,
}

impl CodeOwners {
    /// A file in a forge-specific directory is parsed in that forge's syntax, regardless of
    /// `forge`.
    pub fn find(forge: Option<ForgeKind>, read: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let get_forge_kind = |path: &str| match path {
            GITHUB => ForgeKind::GitHub,
            GITLAB => ForgeKind::GitLab,
            GITEA | FORGEJO => ForgeKind::Gitea,
            _ => forge.unwrap_or(ForgeKind::GitHub),
        };
        let mut paths = CODEOWNERS_PATHS;
        paths.sort_by_key(|path| forge.is_some_and(|forge| forge != get_forge_kind(path)));
        paths.into_iter().find_map(|path| Some(Self::parse(&read(path)?, get_forge_kind(path))))
    }

    fn parse(text: &str, forge_kind: ForgeKind) -> Self {
        let lines = text.split(['\n', '\r']).map(str::trim);
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).take(MAX_LINES);
        if forge_kind == ForgeKind::Gitea {
            return Self::Expressions(lines.filter_map(parse_regex_rule).collect());
        }
        let (mut section, mut builder, mut entries) =
            (OwnerRule::default(), GlobSetBuilder::new(), Vec::new());
        for line in lines {
            if let Some(next) = parse_section_heading(line) {
                section = next;
                continue;
            }
            let Some((pattern, mut entry)) = parse_rule(line) else { continue };
            if entry.is_negated && forge_kind == ForgeKind::GitHub {
                continue;
            }
            entry.section.clone_from(&section.section);
            if pattern.len() + usize::from(entry.is_negated) == line.len() {
                entry.owners.clone_from(&section.owners);
            }
            for glob in expand_globs(pattern, forge_kind) {
                let glob =
                    GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
                if let Ok(glob) = glob {
                    builder.add(glob);
                    entries.push(entry.clone());
                }
            }
        }
        Self::Globs { set: builder.build().unwrap_or_default(), entries }
    }

    /// The logins and teams that own `path`, without the `@`. May contain duplicates.
    pub fn find_owners(&self, path: &str) -> Vec<&str> {
        let deciding: Vec<&OwnerRule> = match self {
            Self::Expressions(lines) => {
                let matching =
                    lines.iter().filter(|(it, entry)| it.is_match(path) != entry.is_negated);
                matching.map(|(_, entry)| entry).collect()
            }
            Self::Globs { set, entries } => {
                let mut last: Vec<&OwnerRule> = Vec::new();
                for entry in set.matches(path).into_iter().map(|index| &entries[index]) {
                    match last.iter_mut().find(|earlier| earlier.section == entry.section) {
                        // A later line cannot override an exclusion in the same section.
                        Some(earlier) if earlier.is_negated => {}
                        Some(earlier) => *earlier = entry,
                        None => last.push(entry),
                    }
                }
                last.into_iter().filter(|entry| !entry.is_negated).collect()
            }
        };
        deciding.into_iter().flat_map(|entry| &entry.owners).map(String::as_str).collect()
    }
}

/// `[Name] @default`, `^[Optional]` or `[Name][2]`.
fn parse_section_heading(line: &str) -> Option<OwnerRule> {
    let (name, rest) = line.trim_start_matches('^').strip_prefix('[')?.split_once(']')?;
    let rest = rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |it| it.1);
    // `[Dd]ocs/` is a pattern.
    let is_heading = rest.is_empty() || rest.starts_with(char::is_whitespace);
    is_heading.then(|| OwnerRule {
        section: name.to_lowercase(),
        is_negated: false,
        owners: parse_owners(rest),
    })
}

/// The pattern ends at the first space that is not escaped.
fn parse_rule(line: &str) -> Option<(&str, OwnerRule)> {
    let mut is_escaped = false;
    let end = line.find(|c: char| {
        let ends = c.is_whitespace() && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    let (pattern, rest) = line.split_at(end.unwrap_or(line.len()));
    let bare = pattern.strip_prefix('!');
    let entry = OwnerRule {
        section: String::new(),
        is_negated: bare.is_some(),
        owners: parse_owners(rest),
    };
    (pattern.len() <= MAX_PATTERN_BYTES).then_some((bare.unwrap_or(pattern), entry))
}

/// An e-mail address or one of GitLab's `@@roles` cannot be asked for a review.
fn parse_owners(text: &str) -> Vec<String> {
    let is_account = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name.len() <= 255
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
    };
    let words = text.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.filter_map(|word| word.strip_prefix('@')).filter(is_account).map(str::to_owned).collect()
}

fn parse_regex_rule(line: &str) -> Option<(Regex, OwnerRule)> {
    let (pattern, entry) = parse_rule(line)?;
    // Gitea takes one level of backslashes off before it reads the expression.
    let pattern =
        pattern.split(r"\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join(r"\");
    let expression = RegexBuilder::new(&format!("^{pattern}$")).size_limit(MAX_REGEX_BYTES).build();
    Some((expression.ok()?, entry))
}

fn expand_globs(pattern: &str, forge_kind: ForgeKind) -> Vec<String> {
    let pattern = pattern.replace('{', "\\{").replace('}', "\\}");
    let body = pattern.trim_matches('/');
    if body.is_empty() {
        return vec!["**".to_owned()];
    }
    let is_anchored =
        pattern.starts_with('/') || forge_kind == ForgeKind::GitHub && body.contains('/');
    let itself = if is_anchored { body.to_owned() } else { format!("**/{body}") };
    let below = format!("{itself}/**");
    if pattern.ends_with('/') {
        vec![below]
    } else if pattern.ends_with("/*") {
        // Unlike in `.gitignore`, `docs/*` does not match files in subdirectories.
        vec![itself]
    } else {
        vec![itself, below]
    }
}
