use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

/// No variant holds a database's URL or password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The lease expired, or its card was superseded or cancelled. Stop: nothing was written.
    #[error("the lease has ended, so this worker no longer owns the work")]
    LeaseLost,
    #[error("there is no {0}")]
    NotFound(String),
    /// The request does not fit the present state (HTTP 409).
    #[error("{0}")]
    Conflict(String),
    /// HTTP 403.
    #[error("the token of `{0}` is a viewer's or was revoked, so it can change nothing")]
    Forbidden(String),
    /// HTTP 403.
    #[error("the token of `{0}` can only read /metrics; use a viewer's or an operator's token")]
    MetricsOnly(String),
    /// The input can never be stored (HTTP 400).
    #[error("{0}")]
    Invalid(String),
    #[error("a running firstpass server holds {}; stop it, or use another data directory", .0.display())]
    Held(PathBuf),
    #[error(
        "the database has schema version {found} and this firstpass knows {known}; \
         it was left untouched, so upgrade firstpass"
    )]
    Newer { found: i64, known: i64 },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    /// Usually transient, as when PostgreSQL restarts: retry (HTTP 503). A write whose commit was
    /// interrupted may have been applied.
    #[error("the database failed: {0}")]
    Database(String),
}

const DISK_HINT: &str = "check that the directory is writable and that its disk has free space";
/// SQLite's codes for read-only, a failed write, a full disk and a file that cannot be opened.
const DISK_CODES: [u32; 4] = [8, 10, 13, 14];

impl Error {
    pub(crate) fn from_write_error(path: &Path, cause: std::io::Error) -> Self {
        Self::from_file_error(path, format!("{cause}; {DISK_HINT}"))
    }

    pub(crate) fn from_driver_error(error: sqlx::Error) -> Self {
        let sqlx::Error::Database(database_error) = &error else {
            return Self::from_database_error(error);
        };
        // PostgreSQL's codes have five characters. SQLite's keep their kind in the low byte.
        let code =
            database_error.code().filter(|code| code.len() < 5).and_then(|code| code.parse().ok());
        match code.is_some_and(|code: u32| DISK_CODES.contains(&(code & 0xff))) {
            true => Self::Database(format!("{}; {DISK_HINT}", database_error.message())),
            false => Self::from_database_error(database_error.message()),
        }
    }

    pub(crate) fn from_file_error(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn from_database_error(cause: impl ToString) -> Self {
        Self::Database(cause.to_string())
    }
}
