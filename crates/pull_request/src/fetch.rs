//! Fetches from the forge the inputs of the pure decision logic.

use firstpass_change::{Blob, Snapshot};
use firstpass_forge::{Forge, Permission, Pull, PullRequestSource};
use firstpass_settings::{REPOSITORY_FILE, Settings, SettingsFile};

use crate::error::Error;
use crate::snapshot::{PullRequestSnapshot, STATUS_NAME};
use crate::state::PullRequestState;
use crate::stored::fingerprints::PatchFingerprints;
use crate::stored::results::StepResults;

/// Reads the repository's settings from the base branch, so that a change cannot supply its own.
pub fn read_settings_file(base: &Snapshot, revision: &str) -> Result<Option<SettingsFile>, Error> {
    parse_settings_blob(
        base.read_path(REPOSITORY_FILE).map_err(firstpass_review::Error::from)?,
        revision,
    )
}

/// Like [`read_settings_file`], through the forge's API, when no checkout is needed.
pub async fn fetch_settings_file(
    forge: &dyn Forge,
    pull: &Pull,
) -> Result<Option<SettingsFile>, Error> {
    let blob = forge.read_file(&pull.id.repository, &pull.base, REPOSITORY_FILE).await?;
    parse_settings_blob(blob, &pull.base_branch)
}

fn parse_settings_blob(blob: Blob, revision: &str) -> Result<Option<SettingsFile>, Error> {
    let name = format!("{REPOSITORY_FILE} (on {revision})");
    match blob {
        Blob::Text(text) => Ok(Some(SettingsFile::new(name, text.as_bytes())?)),
        Blob::Missing => Ok(None),
        Blob::Binary | Blob::TooLarge => Err(Error::usage(
            format!("{name} is not a text file of at most 1 MiB"),
            "replace it on the base branch; `firstpass init` writes a starter",
        )),
    }
}

impl PullRequestSnapshot {
    pub async fn fetch(
        forge: &dyn Forge,
        pull: &Pull,
        code: &PullRequestSource,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let snapshot = Self::fetch_with_fingerprints(
            forge,
            pull,
            PatchFingerprints::from_source(code, &pull.head),
            settings,
        )
        .await?;
        Ok(Self { is_diff_only: code.is_diff_only(), ..snapshot })
    }

    /// Skips the diff, since the branch may have been deleted.
    pub async fn fetch_closed_pull(
        forge: &dyn Forge,
        pull: &Pull,
        settings: &Settings,
    ) -> Result<Self, Error> {
        Self::fetch_with_fingerprints(forge, pull, PatchFingerprints::default(), settings).await
    }

    async fn fetch_with_fingerprints(
        forge: &dyn Forge,
        pull: &Pull,
        change: PatchFingerprints,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let me = forge.get_current_user(&pull.id.repository).await?.ok_or_else(|| {
            Error::usage(
                format!("there are no credentials for {}, so nothing can be posted", forge.host()),
                format!(
                    "set {}, and for a self-hosted server {} too",
                    forge.kind().format_variable_name("TOKEN"),
                    forge.kind().format_variable_name("API_URL")
                ),
            )
        })?;
        let mut snapshot = Self {
            pull: pull.clone(),
            change,
            is_diff_only: false,
            conversation: Default::default(),
            status: None,
            bot_user: me,
            writers: Vec::new(),
            trusted_state: None,
            false_alarms: Vec::new(),
        };
        snapshot.refresh_snapshot(forge, settings).await?;
        Ok(snapshot)
    }

    /// Refetches the conversation, the commit status and the users' write permissions.
    pub(crate) async fn refresh_snapshot(
        &mut self,
        forge: &dyn Forge,
        settings: &Settings,
    ) -> Result<(), firstpass_forge::Error> {
        let repository = &self.pull.id.repository;
        self.conversation = forge.get_conversation(&self.pull.id).await?;
        if settings.pull_request.commit_status {
            self.status = forge.get_status(&self.pull, STATUS_NAME).await?;
        }
        self.writers.clear();
        let mut writers = Vec::new();
        for user in
            PullRequestState::new(self, &StepResults::default(), settings).list_users_to_authorize()
        {
            if forge.get_permission(repository, user).await? >= Permission::Write {
                writers.push(user.clone());
            }
        }
        self.writers = writers;
        Ok(())
    }
}
