//! Methods of a single finding.

use std::collections::HashSet;

use firstpass_types::{LineEnding, Location, REVIEWER_INSTRUCTION, Side};

use crate::{Finding, Withheld, WithheldReason};

/// The placeholder `path` of a finding in each kind of non-file text.
pub const MESSAGE_PATHS: [&str; 4] =
    ["(title)", "(description)", "(commit message)", "(linked issue)"];

/// The Jaccard similarity of two texts' character trigrams, from 0 to 1, in any language.
pub fn compute_similarity(one: &str, other: &str) -> f32 {
    let trigrams = |text: &str| {
        let text: Vec<char> = text.to_lowercase().chars().collect();
        text.windows(3).map(|three| [three[0], three[1], three[2]]).collect::<HashSet<_>>()
    };
    let (one, other) = (trigrams(one), trigrams(other));
    one.intersection(&other).count() as f32 / one.union(&other).count().max(1) as f32
}

impl Finding {
    pub fn to_location(&self) -> Location {
        let Self { side, start_line, end_line, .. } = *self;
        Location { path: self.path.clone(), side, start_line, end_line }
    }

    pub fn is_reviewer_instruction(&self) -> bool {
        self.source.strip_prefix("check:") == Some(REVIEWER_INSTRUCTION)
    }

    /// Whether `path` names a text that accompanies the change, and not a file.
    pub fn is_in_message(&self) -> bool {
        self.is_reviewer_instruction() && MESSAGE_PATHS.contains(&self.path.as_str())
    }

    /// The lines `start_line..=end_line`, without context lines.
    pub fn list_flagged_lines(&self) -> Vec<&str> {
        let numbered = self.code.lines.iter().zip(self.code.first_line..=u32::MAX);
        let own = numbered.filter(|(_, number)| (self.start_line..=self.end_line).contains(number));
        own.map(|(line, _)| line.as_str()).collect()
    }

    /// The suggestion with the file's line endings, if it was validated against the file's bytes.
    pub fn get_applicable_suggestion(&self) -> Option<String> {
        let text = self.suggestion.as_deref().filter(|_| self.side == Side::New)?;
        let is_crlf = self.suggestion_line_ending? == LineEnding::Crlf;
        Some(if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() })
    }

    /// Whether a forge may apply the suggestion. No forge guarantees to preserve CRLF.
    pub fn allows_one_click(&self) -> bool {
        self.suggestion_line_ending == Some(LineEnding::Lf)
    }

    pub fn compute_similarity(&self, other: &Self) -> f32 {
        let text = |finding: &Self| format!("{} {}", finding.title, finding.explanation);
        compute_similarity(&text(self), &text(other))
    }

    pub fn into_withheld(self, reason: WithheldReason) -> Withheld {
        Withheld {
            path: self.path,
            title: self.title,
            reason,
            severity: self.severity,
            category: self.category,
            explanation: self.explanation,
            side: Some(self.side),
            start_line: Some(self.start_line),
            end_line: Some(self.end_line),
            detail: self.verification,
        }
    }
}
