//! A range of related code, and the reason for its inclusion in a prompt.

use std::fmt;

use firstpass_types::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Snippet {
    pub path: String,
    pub span: Span,
    pub why: InclusionReason,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InclusionReason {
    Guideline,
    ChangedProse,
    Cited,
    Encloses(String),
    Defines(String),
    Uses(String),
    /// Another definition of a changed symbol: an override, or a variant for another platform.
    Sibling(String),
    /// Uses a symbol adjacent to an added one, so it may need to handle the added one too.
    UsesNeighbour(String),
    /// Shares rare words with the change; the value is the highest-weighted one.
    Resembles(String),
    Nearby,
}

impl fmt::Display for InclusionReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guideline => formatter.write_str("the team's guidelines"),
            Self::ChangedProse => formatter.write_str("changed prose"),
            Self::Cited => formatter.write_str("cited by a claim"),
            Self::Encloses(name) => write!(formatter, "rest of {name}"),
            Self::Defines(name) => write!(formatter, "defines {name}"),
            Self::Uses(name) => write!(formatter, "uses {name}"),
            Self::Sibling(name) => write!(formatter, "another {name}"),
            Self::UsesNeighbour(name) => write!(formatter, "uses the neighbouring {name}"),
            Self::Resembles(word) => write!(formatter, "also mentions {word}"),
            Self::Nearby => formatter.write_str("near the change"),
        }
    }
}
