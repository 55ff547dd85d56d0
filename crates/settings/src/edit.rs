//! Edits a text file of the user's, leaving the rest of it as it was saved.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::Path;

use crate::files::{encode_like, read_bytes};
use crate::{Problem, SettingsFile};

/// Atomically replaces the text of `path` with the result of `edit`, keeping the encoding and line
/// endings. A missing file counts as empty. On error the file is unchanged.
pub fn edit_file(
    path: &Path,
    name: &str,
    edit: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<(), Problem> {
    let to_write_error = |error: io::Error| {
        Problem::new(format!("cannot write {name}: {error}"))
            .with_hint("check that you may write to the file and its directory")
    };
    // Resolve symlinks: the operator's file often links into a dotfiles directory, and the link
    // must survive.
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Problem::new(format!("cannot write {name}: it is not a regular file")));
    }
    let directory = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(directory).map_err(to_write_error)?;
    // Where directories can be locked, this serializes concurrent edits.
    let _lock = File::open(directory).and_then(|directory| directory.lock().map(|()| directory));
    let before = read_bytes(path, name)?.unwrap_or_default();
    let file = SettingsFile::new(name, &before)?;
    let text = edit(file.text())?;
    let after = match text.strip_prefix(file.text()) {
        Some(added) => [&before[..], &encode_like(&before, added, false)].concat(),
        None => encode_like(&before, &text, true),
    };
    if SettingsFile::new(name, &after)?.text() != text {
        return Err(Problem::new(format!("{name} would not read back as it was written"))
            .with_hint("nothing was written; save the file as UTF-8, without control characters"));
    }
    replace_file(path, directory, &after).map_err(to_write_error)
}

fn replace_file(path: &Path, directory: &Path, bytes: &[u8]) -> io::Result<()> {
    let permissions = path.metadata().ok().map(|metadata| metadata.permissions());
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // `File::create_new` applies the user's umask, unlike `tempfile`'s default mode.
    let mut temporary_file =
        tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        temporary_file.as_file().set_permissions(permissions)?;
    }
    temporary_file.write_all(bytes)?;
    temporary_file.as_file().sync_all()?;
    temporary_file.persist(path)?;
    Ok(())
}
