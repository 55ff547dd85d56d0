//! Gitea's pagination and error classification.

use firstpass_types::{ForgeKind, Secret};
use reqwest::Url;
use serde_json::Value;

use crate::rest::{
    ApiCall, ApiProfile, ApiResponse, CallFailure, ErrorResponse, build_page_url,
    find_next_page_by_number,
};
use crate::{Error, ErrorKind};

pub(super) static API_PROFILE: ApiProfile = ApiProfile {
    kind: ForgeKind::Gitea,
    accept: "application/json",
    headers: &[],
    page_size: ("limit", "50"),
    find_next_page,
    classify_failure,
};

/// Many lists have `x-total-count` but no `Link` header, and the server may cap the page size.
fn find_next_page(call: &ApiCall, response: &ApiResponse) -> Result<Option<Url>, Error> {
    let Some(total) = response.get_header("x-total-count").and_then(|it| it.parse::<usize>().ok())
    else {
        return find_next_page_by_number(call, response);
    };
    let body: Value = call.decode_response(response)?;
    let size = body.as_array().or(body["statuses"].as_array()).map_or(0, Vec::len);
    let page = call.url.query_pairs().find(|(name, _)| name == "page");
    let page: usize = page.and_then(|(_, page)| page.parse().ok()).unwrap_or(1);
    // A short page need not be the last: other people's unpublished reviews are counted and hidden.
    let has_more = size > 0 && size.saturating_mul(page) < total;
    Ok(has_more.then(|| build_page_url(call, &(page + 1).to_string())))
}

fn classify_failure(
    call: &ApiCall,
    response: &ApiResponse,
    token: Option<&Secret>,
) -> Option<CallFailure> {
    let error_response = ErrorResponse::from_response(call, response, token)?;
    Some(match error_response.status {
        403 if error_response.has_token
            && !error_response.message_contains("scope")
            && error_response.retry_after.is_none() =>
        {
            let hint = "give the token's account write access to the repository";
            error_response.to_permanent_failure(ErrorKind::Forbidden, hint)
        }
        405 => error_response
            .to_permanent_failure(ErrorKind::Refused, "this server does not support the operation"),
        423 => {
            error_response.to_permanent_failure(ErrorKind::Forbidden, "the repository is archived")
        }
        _ => error_response.into_default_failure(),
    })
}
