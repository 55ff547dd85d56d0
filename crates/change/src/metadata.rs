//! The facts of a diff that are not line text: modes, encodings and line endings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Content, FileDiff, FileStatus, Line, LineKind};
use firstpass_types::{LineEnding, Side};

pub const REGULAR_MODE: u32 = 0o100_644;
pub const EXECUTABLE_MODE: u32 = 0o100_755;
pub const SYMLINK_MODE: u32 = 0o120_000;
pub const SUBMODULE_MODE: u32 = 0o160_000;

/// Further line ranges are only counted.
const MAX_LISTED_RANGES: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileMetadata {
    pub old: SideMetadata,
    pub new: SideMetadata,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SideMetadata {
    /// The git file mode. None if the side does not exist or the diff does not state it.
    pub mode: Option<u32>,
    pub encoding: Encoding,
}

/// For a parsed diff, the encoding of the lines that it shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
    /// Not valid UTF-8 and without a byte order mark, such as Latin-1. On a binary file, it
    /// means text that its NUL bytes keep from being decoded.
    Unknown,
}

impl SideMetadata {
    pub fn is_executable(self) -> bool {
        self.mode == Some(EXECUTABLE_MODE)
    }
}

impl Encoding {
    /// Detects the encoding of a file from all of its bytes.
    pub(crate) fn detect_encoding(bytes: &[u8]) -> Self {
        match bytes {
            [0xef, 0xbb, 0xbf, ..] => Self::Utf8WithBom,
            [0xff, 0xfe, ..] => Self::Utf16Le,
            [0xfe, 0xff, ..] => Self::Utf16Be,
            _ if str::from_utf8(bytes).is_ok() => Self::Utf8,
            _ => Self::Unknown,
        }
    }

    fn get_name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8 without a byte order mark",
            Self::Utf8WithBom => "UTF-8 with a byte order mark",
            Self::Utf16Le => "UTF-16LE",
            Self::Utf16Be => "UTF-16BE",
            Self::Unknown => "a non-UTF-8 encoding (undecodable bytes are shown as U+FFFD)",
        }
    }
}

impl FileDiff {
    pub fn has_mode_change(&self) -> bool {
        self.metadata.old.mode.zip(self.metadata.new.mode).is_some_and(|(old, new)| old != new)
    }

    /// One English phrase for each fact that the lines' text does not show. Empty for an ordinary
    /// edit. Patch fingerprints hash these phrases, so rewording one repeats reviews once.
    pub fn describe_metadata(&self) -> Vec<String> {
        if self.status == FileStatus::Deleted {
            return Vec::new();
        }
        let mut facts = Vec::from_iter(self.describe_mode());
        if self.content == Content::Text {
            facts.extend(self.describe_encoding());
            facts.extend(self.describe_line_endings());
            facts.extend(self.describe_final_newline().map(str::to_owned));
        }
        facts
    }

    fn describe_mode(&self) -> Option<String> {
        let describe = |mode: u32| {
            let name = match mode {
                EXECUTABLE_MODE => "executable",
                SYMLINK_MODE => "symbolic link",
                SUBMODULE_MODE => "submodule",
                _ => "not executable",
            };
            format!("{mode:o} ({name})")
        };
        let new_mode = self.metadata.new.mode?;
        let has_shebang =
            || self.find_line(Side::New, 1).is_some_and(|it| it.text.starts_with("#!"));
        match self.metadata.old.mode {
            Some(old_mode) if old_mode == new_mode => None,
            Some(old_mode) => {
                Some(format!("mode changed from {} to {}", describe(old_mode), describe(new_mode)))
            }
            None => (new_mode == EXECUTABLE_MODE || has_shebang())
                .then(|| format!("mode {}", describe(new_mode))),
        }
    }

    fn describe_encoding(&self) -> Option<String> {
        let (old, new) = (self.metadata.old.encoding, self.metadata.new.encoding);
        (old != new).then(|| match self.status {
            FileStatus::Added => format!("encoded as {}", new.get_name()),
            _ => format!("encoding changed from {} to {}", old.get_name(), new.get_name()),
        })
    }

    fn describe_line_endings(&self) -> Option<String> {
        let has_ending = |side, ending| {
            self.lines().any(|line| line.ending == ending && line.get_number(side).is_some())
        };
        let has_old_lf = has_ending(Side::Old, LineEnding::Lf);
        let old_description = match (has_old_lf, has_ending(Side::Old, LineEnding::Crlf)) {
            (true, true) => "a mix of LF and CRLF",
            (false, true) => "CRLF",
            (_, false) => "LF",
        };
        let mut added_numbers: BTreeMap<LineEnding, Vec<u32>> = BTreeMap::new();
        for line in self.lines().filter(|line| line.kind == LineKind::Added) {
            added_numbers.entry(line.ending).or_default().extend(line.new);
        }
        added_numbers.retain(|ending, _| {
            *ending != LineEnding::Missing && ending.get_name() != old_description
        });
        let lists = Vec::from_iter(added_numbers.iter().map(|(ending, numbers)| {
            format!("{} on added lines {}", ending.get_name(), format_ranges(numbers))
        }));
        (!lists.is_empty()).then(|| match self.status {
            FileStatus::Added => format!("line endings: {}", lists.join(" and ")),
            _ => format!("line endings changed from {old_description} to {}", lists.join(" and ")),
        })
    }

    fn describe_final_newline(&self) -> Option<&'static str> {
        let lacks_newline = |side| {
            let is_unterminated =
                |line: &Line| line.ending == LineEnding::Missing && line.get_number(side).is_some();
            self.lines().any(is_unterminated)
        };
        let was_symlink = self.metadata.old.mode == Some(SYMLINK_MODE);
        match (lacks_newline(Side::Old), lacks_newline(Side::New)) {
            _ if was_symlink || self.metadata.new.mode == Some(SYMLINK_MODE) => None,
            (false, true) => Some("no newline at the end of the file"),
            (true, false) => Some("the missing newline at the end of the file was added"),
            _ => None,
        }
    }
}

/// Formats ascending line numbers as `1-3, 7`.
fn format_ranges(numbers: &[u32]) -> String {
    let runs = Vec::from_iter(numbers.chunk_by(|one, next| one.saturating_add(1) == *next));
    let mut ranges = Vec::from_iter(runs.iter().take(MAX_LISTED_RANGES).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    }));
    if runs.len() > MAX_LISTED_RANGES {
        ranges.push(format!("and {} more ranges", runs.len() - MAX_LISTED_RANGES));
    }
    ranges.join(", ")
}
