//! Which server a command talks to, and with which token.

use std::path::{Path, PathBuf};

use clap::Args;
use firstpass_settings::SettingsFile;
use firstpass_types::Secret;

use crate::cli::ReviewFlags;
use crate::client::{ApiClient, TOKEN_HINT};
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::local_server::LocalServer;

const DEFAULT_URL: &str = "http://127.0.0.1:8080";

#[derive(Args)]
pub struct ServerFlags {
    /// The server's address [default: the server that runs from your data directory, else http://127.0.0.1:8080]
    #[arg(long, global = true)]
    url: Option<String>,
    /// Read your token from this file [default: FIRSTPASS_ADMIN_TOKEN, else the token that a server on this machine wrote]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl ServerFlags {
    pub fn create_client(&self, context: &CommandContext) -> Result<ApiClient, Failure> {
        if let (Some(url), Some(file)) = (&self.url, &self.token_file) {
            return ApiClient::new(url, read_token(context, file)?, None);
        }
        let settings = context.load_without_repository(&ReviewFlags::default())?.settings;
        let local = LocalServer::find_server(&settings.storage.data_dir)
            .filter(|server| self.url.as_deref().is_none_or(|url| server.is_at(url)));
        let own_file = local.as_ref().and_then(LocalServer::find_token_file);
        let token = match (&self.token_file, settings.server.admin_token, &own_file) {
            (Some(file), ..) | (None, None, Some(file)) => read_token(context, file)?,
            (None, Some(token), _) => token,
            (None, None, None) => {
                return Err(self.create_missing_token_error(context, local.is_some()));
            }
        };
        let url = local.map(|server| server.url()).or_else(|| self.url.clone());
        ApiClient::new(url.as_deref().unwrap_or(DEFAULT_URL), token, None)
    }

    fn create_missing_token_error(&self, context: &CommandContext, is_local: bool) -> Failure {
        context.warn_of_unread_env_file();
        let failure = Failure::usage("there is no token to sign in with");
        match is_local || self.url.is_some() {
            true => failure.hint(TOKEN_HINT),
            false => failure.hint(format!("start `firstpass serve` here, or {TOKEN_HINT}")),
        }
    }
}

fn read_token(context: &CommandContext, path: &Path) -> Result<Secret, Failure> {
    let name = path.display().to_string();
    let file = SettingsFile::read(&context.dir.join(path), &name)?
        .ok_or_else(|| Failure::usage(format!("the token file {name} does not exist")))?;
    let token = file.text().trim();
    if token.is_empty() || token.contains(char::is_control) || !token.is_ascii() {
        return Err(Failure::usage(format!("{name} must hold one token and nothing else")));
    }
    Ok(Secret::new(token))
}
