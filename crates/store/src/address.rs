//! Connection options for the driver, and the files in SQLite's data directory.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;
use url::Url;

use crate::{Error, Result};

pub(crate) fn get_sqlite_path(directory: &Path) -> PathBuf {
    directory.join("firstpass.db")
}

pub(crate) fn build_sqlite_options(file: &Path) -> Result<AnyConnectOptions> {
    let path = utf8_percent_encode(&to_absolute_path(file)?, NON_ALPHANUMERIC).to_string();
    parse_driver_options(&format!("sqlite:{path}"))
        .ok_or_else(|| Error::from_file_error(file, "not a usable path"))
}

/// SQLite would read a relative path that starts with `file:` as an address.
pub(crate) fn to_absolute_path(file: &Path) -> Result<String> {
    let path = std::path::absolute(file).map_err(|cause| Error::from_file_error(file, cause))?;
    path.into_os_string()
        .into_string()
        .map_err(|_| Error::from_file_error(file, "the path is not UTF-8"))
}

pub(crate) fn build_postgres_options(url: &str) -> Result<AnyConnectOptions> {
    // An unescaped `/`, `?` or `#` moves the rest of a password, up to its `@`, to a part of the URL
    // that errors quote.
    let is_valid = |url: &Url| {
        matches!(url.scheme(), "postgres" | "postgresql")
            && !url.cannot_be_a_base()
            && !url.path().contains('@')
            && url.fragment().is_none()
            && url.query_pairs().all(|(name, value)| {
                !name.contains('@')
                    && (!value.contains('@') || name == "user" || name == "password")
            })
    };
    Url::parse(url).ok().filter(is_valid).and_then(|_| parse_driver_options(url)).ok_or_else(|| {
        Error::Invalid(
            "the database's URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME, \
             with special characters in the password percent-encoded"
                .to_owned(),
        )
    })
}

fn parse_driver_options(url: &str) -> Option<AnyConnectOptions> {
    sqlx::any::install_default_drivers();
    Some(url.parse::<AnyConnectOptions>().ok()?.disable_statement_logging())
}

/// Redacts the password in a connection error, which may quote parts of the URL.
pub(crate) fn redact_password(error: Error, address: &AnyConnectOptions) -> Error {
    let Error::Database(mut text) = error else { return error };
    let url = &address.database_url;
    let written = url.password().unwrap_or_default();
    let in_query = url.query_pairs().filter(|(name, _)| name == "password").map(|(_, value)| value);
    for password in
        in_query.chain([written.into(), percent_decode_str(written).decode_utf8_lossy()])
    {
        if !password.is_empty() {
            text = text.replace(&*password, "***");
        }
    }
    Error::Database(text)
}

/// Creates `directory` and an empty database file with owner-only permissions, unless they exist.
pub(crate) fn prepare_directory(directory: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(directory)
        .map_err(|cause| Error::from_write_error(directory, cause))?;
    let file = get_sqlite_path(directory);
    match create_private_file(&file) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
            Err(Error::from_write_error(&file, cause))
        }
        _ => Ok(()),
    }
}

/// Never opens an existing file: closing it would drop the locks that SQLite has on it.
pub(crate) fn create_private_file(file: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(file)
}

/// An exclusive lock on a data directory. The OS releases it when the process exits.
pub(crate) struct DirectoryLock(File);

impl DirectoryLock {
    pub fn acquire_lock(directory: &Path) -> Result<Self> {
        let path = directory.join("server.lock");
        let file = File::create(&path).map_err(|cause| Error::from_write_error(&path, cause))?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(Error::Held(directory.to_owned())),
            Err(TryLockError::Error(cause)) => Err(Error::from_file_error(&path, cause)),
        }
    }
}

impl Drop for DirectoryLock {
    fn drop(&mut self) {
        // Closing alone would leave the lock with a child process that has not yet called `exec`.
        let _ = self.0.unlock();
    }
}
