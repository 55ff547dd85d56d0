//! Finds the next page of a list.

use reqwest::Url;

use super::transport::resolve_same_origin_url;
use super::{ApiCall, ApiResponse};
use crate::Error;

/// Stops pagination if the `Link` headers form a cycle.
pub(crate) const MAX_PAGES: usize = 300;

/// Returns the `rel="next"` URL of the `Link` header.
pub(crate) fn find_next_page_by_link(
    call: &ApiCall,
    response: &ApiResponse,
) -> Result<Option<Url>, Error> {
    response.find_next_link().map(|next| resolve_same_origin_url(call, next)).transpose()
}

/// Takes only the page number from `response`. A self-hosted forge puts its public URL in links,
/// which may differ from the configured API URL.
pub(crate) fn find_next_page_by_number(
    call: &ApiCall,
    response: &ApiResponse,
) -> Result<Option<Url>, Error> {
    let page = match (
        response.get_header("x-next-page").filter(|it| !it.is_empty()),
        response.find_next_link(),
    ) {
        (Some(page), _) => Some(page.to_owned()),
        (None, Some(link)) => call.url.join(link).ok().and_then(|url| {
            url.query_pairs().find(|(name, _)| name == "page").map(|(_, page)| page.into_owned())
        }),
        (None, None) => return Ok(None),
    };
    let page = page
        .ok_or_else(|| call.build_no_response_error("the next page of the list has no number"))?;
    Ok(Some(build_page_url(call, &page)))
}

pub(crate) fn build_page_url(call: &ApiCall, page: &str) -> Url {
    let mut url = call.url.clone();
    let others = call.url.query_pairs().filter(|(name, _)| name != "page");
    url.query_pairs_mut().clear().extend_pairs(others).append_pair("page", page);
    url
}
