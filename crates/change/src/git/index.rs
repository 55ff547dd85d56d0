//! The file metadata that git's index records.

use std::collections::HashMap;
use std::fs::Metadata;
use std::time::{Duration, UNIX_EPOCH};

use super::Git;
use crate::Error;
use crate::text::decode_path;

pub(crate) struct IndexEntry {
    pub blob_id: String,
    /// The working file's modification time and size when git last stored or checked it out.
    modified: Duration,
    size: u64,
}

impl IndexEntry {
    pub fn matches_metadata(&self, metadata: &Metadata) -> bool {
        let modified = metadata.modified().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        modified == Some(self.modified) && metadata.len() == self.size
    }

    /// `header` is `MODE ID STAGE`, and `details` has the lines of `--debug`.
    fn parse(header: &str, details: &str) -> Option<Self> {
        let get_value = |key| details.split_whitespace().skip_while(|word| *word != key).nth(1);
        let (seconds, nanoseconds) = get_value("mtime:")?.split_once(':')?;
        Some(Self {
            blob_id: header.split(' ').nth(1)?.to_owned(),
            modified: Duration::new(seconds.parse::<u32>().ok()?.into(), nanoseconds.parse().ok()?),
            size: get_value("size:")?.parse().ok()?,
        })
    }
}

impl Git {
    /// By path. Git does not promise the format of `--debug`, so an entry that does not parse is
    /// left out.
    pub(crate) fn read_index_entries(&self) -> Result<HashMap<String, IndexEntry>, Error> {
        let output = self.run_command(&["ls-files", "-z", "--stage", "--debug"])?;
        // Each entry is `HEADER TAB PATH NUL`, followed by indented lines.
        let (mut remaining, mut entries) = (output.as_slice(), HashMap::new());
        while let Some((header, rest)) = split_at_byte(remaining, b'\t')
            && let Some((path, rest)) = split_at_byte(rest, 0)
        {
            let lines = rest.split_inclusive(|&byte| byte == b'\n');
            let length = lines.take_while(|line| line.starts_with(b" ")).map(<[u8]>::len).sum();
            let (header, details) =
                (String::from_utf8_lossy(header), String::from_utf8_lossy(&rest[..length]));
            entries.extend(IndexEntry::parse(&header, &details).map(|it| (decode_path(path), it)));
            remaining = &rest[length..];
        }
        Ok(entries)
    }
}

fn split_at_byte(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|index| (&bytes[..index], &bytes[index + 1..]))
}
