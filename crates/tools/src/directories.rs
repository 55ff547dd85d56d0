//! Measures, changes the mode of and removes tool directories, without following symlinks.

use std::path::Path;
use std::{fs, io};

/// Whether some process holds a lock on the file.
pub(crate) fn is_locked(file: &Path) -> bool {
    fs::File::open(file).is_ok_and(|file| file.try_lock().is_err())
}

/// The total bytes under `root`. Unreadable entries count as 0.
pub(crate) fn compute_directory_size(root: &Path) -> u64 {
    let (mut pending, mut bytes) = (vec![root.to_owned()], 0_u64);
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(metadata) if metadata.is_dir() => pending.push(entry.path()),
                Ok(metadata) => bytes = bytes.saturating_add(metadata.len()),
                Err(_) => {}
            }
        }
    }
    bytes
}

pub(crate) fn remove_directory(directory: &Path) {
    match set_folder_modes(directory, 0o700).and_then(|()| fs::remove_dir_all(directory)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            tracing::warn!("cannot remove {}: {error}", directory.display());
        }
        _ => {}
    }
}

#[cfg(unix)]
pub(crate) fn set_folder_modes(root: &Path, mode: u32) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mut pending = vec![root.to_owned()];
    while let Some(directory) = pending.pop() {
        if fs::symlink_metadata(&directory)?.is_dir() {
            fs::set_permissions(&directory, fs::Permissions::from_mode(mode))?;
            for entry in fs::read_dir(&directory)? {
                let entry = entry?;
                pending.extend(entry.file_type()?.is_dir().then(|| entry.path()));
            }
        }
    }
    Ok(())
}

#[cfg(not(unix))]
pub(crate) fn set_folder_modes(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
