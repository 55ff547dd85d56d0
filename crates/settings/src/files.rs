//! Finds, reads and decodes the files that hold settings.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::problem::Problem;

/// The name of a repository's own settings file, in its root.
pub const REPOSITORY_FILE: &str = ".firstpass.toml";

const MAX_BYTES: usize = 1 << 20;

/// The text of a settings or env file, with `\n` between its lines.
#[derive(Clone)]
pub struct SettingsFile {
    name: String,
    text: String,
    /// The base of its relative paths; empty for a file that was not read from disk.
    pub(crate) directory: PathBuf,
}

impl SettingsFile {
    /// `name` identifies the file in messages.
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Result<Self, Problem> {
        let name = name.into();
        if bytes.len() > MAX_BYTES {
            return Err(Problem::new(format!(
                "{name} is over the limit of 1 MiB for a settings file"
            ))
            .with_hint("check that this is the file you meant"));
        }
        let (text, encoding, has_errors) = UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err(Problem::new(format!(
                "{name} is not a text file, or is in UTF-32 or UTF-16 without a byte order mark"
            ))
            .with_hint("save it as UTF-8"));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if has_errors {
            let valid_lines =
                text.lines().take_while(|it| !it.contains(char::REPLACEMENT_CHARACTER));
            let (line, encoding) = (valid_lines.count() + 1, encoding.name());
            return Err(Problem::new(format!("line {line} of {name} is not valid {encoding}"))
                .with_hint("save the file as UTF-8"));
        }
        // DOS tools end a file with Ctrl-Z.
        Ok(Self { name, text: text.trim_end_matches('\u{1a}').into(), directory: PathBuf::new() })
    }

    /// Reads a file that the operator chose. None if it does not exist.
    pub fn read(path: &Path, name: impl Into<String>) -> Result<Option<Self>, Problem> {
        let name = name.into();
        let Some(bytes) = read_bytes(path, &name)? else { return Ok(None) };
        let directory = path.parent().unwrap_or(path).to_owned();
        Ok(Some(Self { directory, ..Self::new(name, &bytes)? }))
    }

    /// Reads the repository's file from its working tree. Rejects a symlink, which could point
    /// outside it.
    pub fn read_repository(root: &Path) -> Result<Option<Self>, Problem> {
        let path = root.join(REPOSITORY_FILE);
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Problem::new(format!(
                "{REPOSITORY_FILE} is a link or a directory, not a file"
            ))
            .with_hint("replace it with a plain file; links in a repository are never followed"));
        }
        Self::read(&path, REPOSITORY_FILE)
    }

    pub(crate) fn with_text(&self, text: String) -> Self {
        Self { name: self.name.clone(), text, directory: self.directory.clone() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Reads at most `MAX_BYTES + 1` bytes. `None` if the file does not exist.
pub(crate) fn read_bytes(path: &Path, name: &str) -> Result<Option<Vec<u8>>, Problem> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    match read {
        Ok(_) => Ok(Some(bytes)),
        Err(e) if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(Problem::new(format!("cannot read {name}: {error}"))),
    }
}

/// Warns about files in `directory` or `root` that resemble the repository's settings file but are
/// not read.
pub fn find_misnamed_files(
    directory: &Path,
    root: &Path,
    operator_file: Option<&Path>,
) -> Vec<Problem> {
    let list =
        |dir: &Path| std::fs::read_dir(dir).into_iter().flatten().flatten().map(|e| e.path());
    let is_read = |path: &Path| {
        let canonical_path = path.canonicalize().ok();
        [Some(root.join(REPOSITORY_FILE).as_path()), operator_file]
            .into_iter()
            .flatten()
            .any(|read| read.canonicalize().ok() == canonical_path)
    };
    let mut paths: Vec<PathBuf> =
        list(root).chain(list(directory)).filter(|p| resembles_settings_file(p)).collect();
    paths.extend(Some(root.join(".firstpass/config.toml")).filter(|path| path.is_file()));
    paths.sort();
    paths.dedup();
    let warning = |path: &PathBuf| {
        Problem::new(format!("{} is not read", path.strip_prefix(root).unwrap_or(path).display()))
            .with_hint(format!(
                "a repository's settings are TOML, in {REPOSITORY_FILE} at its root"
            ))
    };
    paths.iter().filter(|path| !is_read(path)).map(warning).collect()
}

fn resembles_settings_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.replace(['-', '_'], "");
    // `firstpass.json` and `firstpass.yml` are more often a report and a CI job.
    let hidden = name.strip_prefix(".firstpass");
    let is_similar = hidden.is_some_and(|rest| {
        ["", "rc", ".toml", ".toml.txt", ".yml", ".yaml", ".json"].contains(&rest)
    });
    (is_similar || name == "firstpass.toml") && path.is_file()
}

/// `text` in the encoding and line endings of `original`. With `is_whole_file`, it also gets the
/// byte order mark of `original`.
pub(crate) fn encode_like(original: &[u8], text: &str, is_whole_file: bool) -> Vec<u8> {
    let (original_text, encoding, _) = UTF_8.decode(original);
    let ending = ["\r\n", "\n", "\r"].into_iter().find(|ending| original_text.contains(ending));
    let text = text.replace('\n', ending.unwrap_or("\n"));
    let bom = Encoding::for_bom(original).filter(|_| is_whole_file);
    let mut bytes = original[..bom.map_or(0, |(_, length)| length)].to_vec();
    // `encoding_rs` has no UTF-16 encoder.
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.bytes());
    }
    bytes
}
