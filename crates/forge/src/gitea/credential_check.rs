//! Detects missing permissions without writing.

use serde_json::Value;

use super::api::Api;
use crate::rest::{CallPurpose, CallSender};
use crate::{CredentialReport, Error, ErrorKind, RequiredPermission};

const REPOSITORY: RequiredPermission =
    RequiredPermission::required("write:repository", "read the code and post reviews");
const ISSUES: RequiredPermission =
    RequiredPermission::required("write:issue", "post the summary and set labels");
const WRITER: RequiredPermission =
    RequiredPermission::optional("the role Write", "set labels and statuses");
const ADMINISTRATOR: RequiredPermission =
    RequiredPermission::optional("the role Administrator", "read users' permissions");

const READ_REPOSITORY: CallPurpose =
    CallPurpose { action: "read the repository", scope: "read:repository" };
const PROBE_API: CallPurpose = CallPurpose { action: "reach the API", scope: "read:user" };

impl Api {
    /// A token's scopes cannot be listed. A forbidden read reveals a missing scope, but only a
    /// write could distinguish `write` from `read`.
    pub async fn check_credentials(
        &self,
        repository: Option<&str>,
    ) -> Result<CredentialReport, Error> {
        let mut report = CredentialReport::default();
        if self.rest.token.is_none() {
            let call = match repository {
                Some(repository) => self.build_repository_call(READ_REPOSITORY, repository, &[])?,
                None => self.rest.build_root_call(PROBE_API, "", &["version"])?,
            };
            return self.fetch_json::<Value>(&call).await.map(|_| report);
        }
        report.current_user = self.get_current_user().await?;
        if let Some(repository) = repository {
            report.missing.extend(self.find_missing_permissions(repository).await?);
        }
        report.unchecked = vec![REPOSITORY, ISSUES];
        report.unchecked.retain(|requirement| !report.missing.contains(requirement));
        Ok(report)
    }

    async fn find_missing_permissions(
        &self,
        repository: &str,
    ) -> Result<Vec<RequiredPermission>, Error> {
        let mut missing = Vec::new();
        match ignore_forbidden(
            self.fetch_json::<Value>(&self.build_repository_call(
                READ_REPOSITORY,
                repository,
                &[],
            )?)
            .await,
        )? {
            None => missing.push(REPOSITORY),
            Some(repository_json) if repository_json["permissions"]["admin"] == true => {}
            Some(repository_json) => {
                missing.extend((repository_json["permissions"]["push"] != true).then_some(WRITER));
                let teams = self.list_teams(repository).await?;
                missing
                    .extend((!self.are_assignees_writers(&teams).await?).then_some(ADMINISTRATOR));
            }
        }
        let labels = ignore_forbidden(
            self.send(&self.build_repository_call(READ_REPOSITORY, repository, &["labels"])?).await,
        )?;
        missing.extend(labels.is_none().then_some(ISSUES));
        Ok(missing)
    }
}

fn ignore_forbidden<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.kind() == ErrorKind::Forbidden => Ok(None),
        result => result.map(Some),
    }
}
