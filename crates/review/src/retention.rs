//! Limits the number of files kept in the data directory.

use std::path::Path;
use std::{fs, io};

/// Removes all but the `count` most recently modified files of `directory`.
pub fn prune_old_files(directory: &Path, count: usize) -> io::Result<()> {
    let mut files: Vec<_> = (fs::read_dir(directory)?.flatten())
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    files.sort();
    for (_, oldest) in files.iter().rev().skip(count) {
        // Another run may have removed it first.
        let _ = fs::remove_file(oldest);
    }
    Ok(())
}
