//! GitLab's pagination and error classification.

use firstpass_types::{ForgeKind, Secret};

use crate::ErrorKind;
use crate::rest::{
    ApiCall, ApiProfile, ApiResponse, CallFailure, ErrorResponse, RateLimit,
    find_next_page_by_number,
};

pub(super) static API_PROFILE: ApiProfile = ApiProfile {
    kind: ForgeKind::GitLab,
    accept: "application/json",
    headers: &[],
    page_size: ("per_page", "100"),
    find_next_page: find_next_page_by_number,
    classify_failure,
};

const JOB_TOKEN_PREFIX: &str = "glcbt-";

fn classify_failure(
    call: &ApiCall,
    response: &ApiResponse,
    token: Option<&Secret>,
) -> Option<CallFailure> {
    let error_response = ErrorResponse::from_response(call, response, token)?;
    let is_job_token = token.is_some_and(|it| it.expose_secret().starts_with(JOB_TOKEN_PREFIX));
    let is_approval = call.is_write && call.url.path().ends_with("approve");
    let fail_without_hint =
        |kind| CallFailure::Permanent(call.build_error(kind, &error_response.message));
    Some(match error_response.status {
        401 | 403 | 404 if is_job_token => error_response.to_permanent_failure(
            ErrorKind::Unauthorized,
            "a CI job's own token cannot comment: set GITLAB_TOKEN to an access token with the \
             scope `api`",
        ),
        // GitLab rejects an approval with 401 even if the token is valid.
        401 if is_approval => error_response.to_permanent_failure(
            ErrorKind::Refused,
            "the token's account needs the role Developer, and the project's approval settings \
             must let it approve without signing in again",
        ),
        403 if error_response.has_token
            && !error_response.message_contains("insufficient_scope") =>
        {
            error_response.to_permanent_failure(
                ErrorKind::Forbidden,
                "the token's account needs the role Developer there",
            )
        }
        409 if is_approval => fail_without_hint(ErrorKind::HeadMoved),
        // A concurrent write has locked the resource.
        409 if call.is_write => CallFailure::RateLimited(RateLimit::WritingTooFast),
        400 | 405 if call.is_write => fail_without_hint(ErrorKind::Refused),
        _ => error_response.into_default_failure(),
    })
}
