//! `firstpass operator`: manages operator tokens. It opens the database directly, so it works
//! without a token, such as after the last one is lost.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use firstpass_store::{DatabaseLocation, OperatorToken, Role, Store, StoreOptions};

use crate::cli::ReviewFlags;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::streams;
use crate::terminal::table::{format_age, render_table};

/// The actor in the audit log. It cannot collide, since operator names contain no spaces.
const ACTOR: &str = "command line";

#[derive(Args)]
pub struct OperatorArgs {
    #[command(subcommand)]
    action: OperatorAction,
}

#[derive(Subcommand)]
enum OperatorAction {
    /// Make a token and print it; it cannot be shown again
    Add {
        /// Who the audit log says acted with it
        name: String,
        /// The token can read everything, source code included, and change nothing
        #[arg(long)]
        viewer: bool,
        /// The token is for CI jobs: it can send their reports, and nothing else
        #[arg(long, conflicts_with = "viewer")]
        reporter: bool,
        /// The token is for a metrics scraper: it can read /metrics, and nothing else
        #[arg(long, conflicts_with_all = ["viewer", "reporter"])]
        metrics: bool,
    },
    /// List the tokens' names, roles and ages
    List,
    /// Revoke all tokens of a name, at once and on every node
    Revoke {
        /// A name from `operator list`
        name: String,
    },
}

pub async fn run_operator(
    context: &CommandContext,
    args: &OperatorArgs,
) -> Result<ExitCode, Failure> {
    context.warn_of_unread_env_file();
    let settings = context.load_without_repository(&ReviewFlags::default())?.settings;
    let location = match settings.server.database_url {
        Some(url) => DatabaseLocation::Postgres(url.expose_secret().to_owned()),
        None => DatabaseLocation::Sqlite(settings.storage.data_dir),
    };
    let store = Store::attach_database(&location, StoreOptions::default()).await?;
    let result = execute_action(&store, &args.action).await;
    store.close_database().await;
    if !context.quiet {
        // Name the database, since settings that differ from the server's select another one.
        streams::write_stderr(&format!("Database: {location:?}\n"));
    }
    streams::write_stdout(&result?)?;
    Ok(ExitCode::SUCCESS)
}

async fn execute_action(store: &Store, action: &OperatorAction) -> Result<String, Failure> {
    Ok(match action {
        OperatorAction::Add { name, viewer, reporter, metrics } => {
            let role = match (viewer, reporter, metrics) {
                (true, ..) => Role::Viewer,
                (_, true, _) => Role::Reporter,
                (.., true) => Role::Metrics,
                _ => Role::Operator,
            };
            format!("{}\n", store.add_operator(ACTOR, name, role).await?)
        }
        OperatorAction::List => render_tokens(&store.list_operators().await?),
        OperatorAction::Revoke { name } => {
            store.revoke_operator(ACTOR, name).await?;
            format!("Revoked the tokens of {name}.\n")
        }
    })
}

fn render_tokens(tokens: &[OperatorToken]) -> String {
    if tokens.is_empty() {
        return "No operators. Add one with `firstpass operator add NAME`.\n".to_owned();
    }
    let row = |token: &OperatorToken| {
        let revoked = token.revoked_at.map(format_age).unwrap_or_default();
        [token.name.clone(), token.role.to_string(), format_age(token.created_at), revoked]
    };
    let heading = ["NAME", "ROLE", "ADDED", "REVOKED"].map(Into::into);
    render_table([heading].into_iter().chain(tokens.iter().map(row)))
}
