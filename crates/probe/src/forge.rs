//! Checks that a forge responds, and the token's user and missing permissions. Read-only.

use firstpass_forge::{CredentialReport, ErrorKind, RequiredPermission};
use firstpass_pull_request::ForgeHost;

use super::{ProbeFailure, ProbeResult};

/// With a `repository`, the token's permissions on it are checked too.
pub async fn check_forge(host: &ForgeHost, repository: Option<&str>) -> ProbeResult {
    let name = &host.settings.section;
    let examination = match host.forge.check_credentials(repository).await {
        Ok(examination) => examination,
        Err(error) => {
            let is_service = error.kind() != ErrorKind::Invalid;
            return ProbeResult::new(
                name,
                Err(ProbeFailure {
                    is_service_failure: is_service,
                    ..ProbeFailure::usage(&error, error.hint())
                }),
            );
        }
    };
    let target = match repository {
        Some(repository) => format!("{}/{repository}", host.name()),
        None => host.name().to_owned(),
    };
    let mut check = ProbeResult::new(name, evaluate_permissions(host, &target, &examination));
    let optional = examination.missing.iter().filter(|need| need.is_optional);
    check.notes.extend(optional.map(|need| format!("it lacks {}", describe_permission(need))));
    if !examination.unchecked.is_empty() {
        let names: Vec<String> =
            examination.unchecked.iter().map(|need| format!("`{}`", need.permission)).collect();
        let reason = match repository {
            Some(_) => "write access cannot be verified without a write",
            None => "name a repository in full on the allowlist, or run `doctor` in a clone",
        };
        check.notes.push(format!("not checked: {}; {reason}", names.join(", ")));
    }
    check
}

fn evaluate_permissions(
    host: &ForgeHost,
    target: &str,
    examination: &CredentialReport,
) -> Result<String, ProbeFailure> {
    let Some(me) = &examination.current_user else {
        let problem = format!("{target} is reachable, but there is no token to post with");
        return Err(ProbeFailure::usage(problem, Some(&host.settings.format_token_hint())));
    };
    let missing_permissions: Vec<String> =
        examination.missing.iter().filter(|it| !it.is_optional).map(describe_permission).collect();
    if missing_permissions.is_empty() {
        return Ok(format!("{target} is reachable, authenticated as {me}"));
    }
    let hint = "grant it in the forge's settings, or make a new token that has it";
    Err(ProbeFailure::usage(
        format!("on {target}, {me} lacks {}", missing_permissions.join(", and ")),
        Some(hint),
    ))
}

fn describe_permission(need: &RequiredPermission) -> String {
    format!("`{}`, which is needed to {}", need.permission, need.action)
}
