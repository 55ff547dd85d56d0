//! The software that a forge runs.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    /// Forgejo too.
    Gitea,
}

impl ForgeKind {
    pub const ALL: [Self; 3] = [Self::GitHub, Self::GitLab, Self::Gitea];

    /// In lower case, as in settings and in `/webhook/NAME`.
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
            Self::Gitea => "gitea",
        }
    }

    /// The inverse of [`Self::name`].
    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// Like [`Self::parse`], but also accepts the names of compatible forks.
    pub fn parse_with_aliases(name: &str) -> Option<Self> {
        if name == "forgejo" { Some(Self::Gitea) } else { Self::parse(name) }
    }

    /// The environment variable for `suffix`, such as `GITLAB_TOKEN` for `TOKEN`.
    pub fn format_variable_name(self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name().to_ascii_uppercase())
    }

    /// Every forge's variable for `suffix`, as in `A_TOKEN, B_TOKEN or C_TOKEN`.
    pub fn list_variables(suffix: &str) -> String {
        let [others @ .., last] = Self::ALL.map(|kind| kind.format_variable_name(suffix));
        format!("{} or {last}", others.join(", "))
    }
}

/// Prints the product's name, such as `GitLab`.
impl fmt::Display for ForgeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}
