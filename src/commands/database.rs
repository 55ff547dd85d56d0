//! `firstpass database`: backing up SQLite, and moving from it to PostgreSQL.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use firstpass_store::{backup_sqlite, copy_to_postgres};

use crate::cli::ReviewFlags;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::streams;
use crate::terminal::table::render_table;

#[derive(Args)]
pub struct DatabaseArgs {
    #[command(subcommand)]
    action: DatabaseAction,
}

#[derive(Subcommand)]
enum DatabaseAction {
    /// Copy the SQLite database to a new file; the server may keep running
    Backup {
        /// It must not exist yet
        file: PathBuf,
    },
    /// Copy the SQLite database to the empty PostgreSQL at DATABASE_URL; stop the server first
    ToPostgres,
}

pub async fn run_database(
    context: &CommandContext,
    args: &DatabaseArgs,
) -> Result<ExitCode, Failure> {
    context.warn_of_unread_env_file();
    let settings = context.load_without_repository(&ReviewFlags::default())?.settings;
    let data_directory = &settings.storage.data_dir;
    let text = match (&args.action, &settings.server.database_url) {
        (DatabaseAction::Backup { file }, None) => {
            backup_sqlite(data_directory, &context.dir.join(file)).await?;
            format!("Wrote {}.\n", file.display())
        }
        // The data directory may hold a stale SQLite database, which must not be backed up instead.
        (DatabaseAction::Backup { .. }, Some(_)) => {
            return Err(Failure::usage(
                "DATABASE_URL is set, so the server's data is not in SQLite",
            )
            .hint("back up PostgreSQL with pg_dump"));
        }
        (DatabaseAction::ToPostgres, Some(url)) => {
            let copied = copy_to_postgres(data_directory, url.expose_secret()).await?;
            let rows = copied.into_iter().map(|(name, count)| [name, count.to_string()]);
            let rows = render_table([["TABLE", "ROWS"].map(Into::into)].into_iter().chain(rows));
            format!("{rows}\nCopied. Start the server with this DATABASE_URL.\n")
        }
        (DatabaseAction::ToPostgres, None) => {
            return Err(Failure::usage("there is no PostgreSQL database to copy to")
                .hint("set DATABASE_URL to postgres://USER:PASSWORD@HOST:PORT/NAME"));
        }
    };
    streams::write_stdout(&text)?;
    Ok(ExitCode::SUCCESS)
}
