//! `firstpass serve`

use std::process::ExitCode;

use clap::Args;
use firstpass_server::{Error, Server, SettingsSource};
use tokio::net::TcpListener;

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::{local_server, signals};

#[derive(Args)]
pub struct ServeArgs {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
}

pub async fn run_serve(context: &CommandContext, args: &ServeArgs) -> Result<ExitCode, Failure> {
    if !context.binding_overrides.is_empty() {
        return Err(Failure::usage("--as-repository and --use-model do not apply to `serve`")
            .hint("bind repositories with `repos` in a [models.NAME] section"));
    }
    let stop = signals::stop()?;
    signals::ignore_hangup()?;
    let listener = TcpListener::bind(&args.listen).await.map_err(|cause| {
        Failure::usage(format!("cannot listen on {}: {cause}", args.listen))
            .hint("give --listen a free address with its port, such as 127.0.0.1:8081")
    })?;
    let server = Server::start_server(get_settings_source(context)).await?;
    let data_dir = server.config().settings.storage.data_dir.clone();
    let _announcement = local_server::publish_address(&data_dir, listener.local_addr()?)
        .inspect_err(|error| tracing::debug!(%error, "local commands will need --url"));
    let console = firstpass_console::build_router(&server);
    server.run_server(listener, console, async { _ = stop.await }).await;
    Ok(ExitCode::SUCCESS)
}

/// The files that the server reads its settings from, at startup and whenever they change.
pub fn get_settings_source(context: &CommandContext) -> SettingsSource {
    SettingsSource {
        dir: context.dir.clone(),
        environment: context.environment.clone(),
        env_file: context.env_file.clone(),
        config_file: context.get_config_path(),
        config_must_exist: context.has_explicit_config(),
    }
}

impl From<firstpass_store::Error> for Failure {
    fn from(error: firstpass_store::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let failure =
            if error.is_transient() { Self::service(&error) } else { Self::usage(&error) };
        error.hint().into_iter().fold(failure, Self::hint)
    }
}
