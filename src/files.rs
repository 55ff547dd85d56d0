//! Writes report files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Removes a partially written file, since an empty report could be mistaken for a clean one.
pub fn write_report_file(path: &Path, text: &str) -> io::Result<()> {
    File::create(path)?.write_all(text.as_bytes()).inspect_err(|_| {
        if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            drop(fs::remove_file(path));
        }
    })
}
