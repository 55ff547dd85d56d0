//! Saves unparsable replies for debugging.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use crate::retention::prune_old_files;
use crate::text::{compute_fingerprint, truncate_text};

const MAX_SAMPLES: usize = 100;
pub const MAX_SAMPLE_BYTES: usize = 256 * 1024;

pub fn save_sample(directory: &Path, role: &str, text: &str) -> io::Result<PathBuf> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)?;
    let path = directory.join(format!("{role}-{}.txt", compute_fingerprint(&[text])));
    let mut options = std::fs::OpenOptions::new();
    // A reply may quote the code.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .write(true)
        .create(true)
        .truncate(true)
        .open(&path)?
        .write_all(truncate_text(text, MAX_SAMPLE_BYTES).as_bytes())?;
    prune_old_files(directory, MAX_SAMPLES)?;
    Ok(path)
}
