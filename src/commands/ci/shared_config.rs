//! `--shared-config`: one settings file on the forge for the jobs of many repositories.

use std::fmt;

use firstpass_change::Blob;
use firstpass_forge::CiRun;
use firstpass_pull_request::ForgeHost;
use firstpass_settings::SettingsFile;

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::run_flags::RunFlags;

#[derive(Clone)]
pub struct SharedConfigFile {
    repository: String,
    path: String,
    revision: String,
}

impl SharedConfigFile {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let parts = text.split_once(':').and_then(|(repository, rest)| {
            let (path, revision) = rest.split_once('@')?;
            let is_plain = |it: &str| it.split('/').all(|part| !["", ".", ".."].contains(&part));
            let is_valid =
                repository.contains('/') && [repository, path, revision].into_iter().all(is_plain);
            is_valid.then(|| [repository, path, revision].map(str::to_owned))
        });
        let [repository, path, revision] =
            parts.ok_or("write it as in `acme/policies:firstpass.toml@main`")?;
        Ok(Self { repository, path, revision })
    }

    /// Returns `context` with this file as the operator's settings. A missing file is an error,
    /// since continuing without it would drop its locked settings.
    pub async fn load_into_context(
        &self,
        context: &CommandContext,
        job: &CiRun,
        flags: &RunFlags,
    ) -> Result<CommandContext, Failure> {
        if context.has_explicit_config() {
            return Err(Failure::usage(
                "--shared-config and --config both name the operator's file",
            )
            .hint("keep one; variables can add to either"));
        }
        let host = ForgeHost::from_ci_job(&flags.load_operator_settings(context)?.settings, job)?;
        match host.forge.read_file(&self.repository, &self.revision, &self.path).await? {
            Blob::Text(text) => {
                Ok(context
                    .with_operator_file(SettingsFile::new(self.to_string(), text.as_bytes())?))
            }
            Blob::Missing => {
                Err(Failure::usage(format!("the shared settings file {self} was not found"))
                    .hint("check its name, and that the job's token may read that repository"))
            }
            Blob::Binary | Blob::TooLarge => {
                Err(Failure::usage(format!("{self} is not a text file of at most 1 MiB")))
            }
        }
    }
}

impl fmt::Display for SharedConfigFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}@{}", self.repository, self.path, self.revision)
    }
}
