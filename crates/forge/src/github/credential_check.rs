//! Detects missing permissions without writing.

use super::api::Api;
use super::app::Installation;
use crate::rest::{CallPurpose, CallSender};
use crate::{CredentialReport, Error, ErrorKind, Permission, RequiredPermission, User};

const CONTENTS: RequiredPermission =
    RequiredPermission::required("contents: read", "fetch the code");
const PULLS: RequiredPermission =
    RequiredPermission::required("pull-requests: write", "post reviews");
const ISSUES: RequiredPermission =
    RequiredPermission::optional("issues: read", "read linked issues, and receive commands");
const CHECKS: RequiredPermission =
    RequiredPermission::optional("checks: read", "see required checks before approving");
const STATUSES: RequiredPermission =
    RequiredPermission::optional("statuses: write", "set the commit status");
const RESOLVING: RequiredPermission =
    RequiredPermission::optional("contents: write", "resolve threads");
const CLASSIC: RequiredPermission =
    RequiredPermission::required("repo", "post reviews with a classic token");
const MEMBER: RequiredPermission =
    RequiredPermission::optional("the role Write", "set labels and statuses, and approve");

const READ_REPOSITORY: CallPurpose =
    CallPurpose { action: "read the repository", scope: "pull-requests: read" };

impl Api {
    pub async fn check_credentials(
        &self,
        repository: Option<&str>,
    ) -> Result<CredentialReport, Error> {
        if let Some(app) = &self.app {
            return Ok(check_installation_permissions(match repository {
                Some(repository) => app.get_installation(&self.rest, repository).await?,
                None => app.get_first_installation(&self.rest).await?,
            }));
        }
        let current_user = self.get_current_user("").await?;
        match (current_user, repository) {
            (Some(current_user), Some(repository)) => {
                self.probe_permissions(current_user, repository).await
            }
            (None, Some(repository)) => {
                self.send(&self.build_repository_call(READ_REPOSITORY, repository, &["pulls"])?)
                    .await?;
                Ok(CredentialReport::default())
            }
            (None, None) => {
                self.rest.check_connectivity().await.map(|()| CredentialReport::default())
            }
            (current_user, None) => Ok(CredentialReport {
                current_user,
                missing: Vec::new(),
                unchecked: vec![CONTENTS, PULLS],
            }),
        }
    }

    /// Only a classic token lists its scopes. For others, a forbidden read reveals a missing
    /// permission.
    async fn probe_permissions(
        &self,
        current_user: User,
        repository: &str,
    ) -> Result<CredentialReport, Error> {
        let mut report = CredentialReport::default();
        let scopes = match self
            .send(&self.build_repository_call(READ_REPOSITORY, repository, &["pulls"])?)
            .await
        {
            Ok(response) => response.get_header("x-oauth-scopes").map(str::to_owned),
            Err(error) if error.kind() == ErrorKind::Forbidden => {
                report.missing.push(PULLS);
                None
            }
            Err(error) => return Err(error),
        };
        if let Some(scopes) = scopes {
            let has_repo = scopes.split(',').any(|it| matches!(it.trim(), "repo" | "public_repo"));
            report.missing.extend((!has_repo).then_some(CLASSIC));
        } else {
            let reads: [(RequiredPermission, &[&str]); 4] = [
                (CONTENTS, &["contents", "README.md"]),
                (ISSUES, &["issues"]),
                (CHECKS, &["commits", "HEAD", "check-runs"]),
                (STATUSES, &["commits", "HEAD", "status"]),
            ];
            for (requirement, path) in reads {
                report
                    .missing
                    .extend(self.is_forbidden(repository, path).await?.then_some(requirement));
            }
            let writes = [PULLS, STATUSES, RESOLVING].into_iter();
            report.unchecked =
                writes.filter(|requirement| !report.missing.contains(requirement)).collect();
        }
        if !current_user.is_bot {
            match self.get_permission(repository, &current_user).await {
                Ok(permission) if permission >= Permission::Write => {}
                Err(error) if error.kind() != ErrorKind::Forbidden => return Err(error),
                _ => report.missing.push(MEMBER),
            }
        }
        Ok(CredentialReport { current_user: Some(current_user), ..report })
    }

    async fn is_forbidden(&self, repository: &str, path: &[&str]) -> Result<bool, Error> {
        let mut call = self.build_repository_call(READ_REPOSITORY, repository, path)?;
        if path[0] == "contents" {
            call.accept = "application/vnd.github.raw+json";
        }
        match self.send(&call).await {
            Err(error) if error.kind() == ErrorKind::Forbidden => Ok(true),
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Refused) => {
                Err(error)
            }
            _ => Ok(false),
        }
    }
}

fn check_installation_permissions(
    Installation { app_slug, permissions, .. }: Installation,
) -> CredentialReport {
    let is_missing = |requirement: &RequiredPermission| {
        let (name, level) = requirement.permission.split_once(": ").unwrap_or_default();
        !permissions.get(&name.replace('-', "_")).is_some_and(|it| it == level || it == "write")
    };
    let needs = [CONTENTS, PULLS, ISSUES, CHECKS, STATUSES, RESOLVING];
    CredentialReport {
        current_user: Some(User { name: app_slug, is_bot: true }),
        missing: needs.into_iter().filter(is_missing).collect(),
        unchecked: Vec::new(),
    }
}
