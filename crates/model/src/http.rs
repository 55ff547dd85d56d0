//! The HTTP client of one endpoint.

use reqwest::Url;

use crate::{Endpoint, Error};

pub(crate) fn build_client(endpoint: &Endpoint, url: &Url) -> Result<reqwest::Client, Error> {
    // Disable pooling: llama.cpp silently closes a connection after a stream, which would fail the
    // next call. Connecting is negligible next to model latency.
    let mut builder = firstpass_http::create_client_builder(
        endpoint.ca_file.as_deref(),
        endpoint.proxy.as_deref(),
    )
    .map_err(|cause| Error::fatal(cause.to_string()))?
    .pool_max_idle_per_host(0);
    if url.scheme() == "http" && !proxy_may_use_tls(endpoint) {
        // Loading system root certificates is slow, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        Error::fatal(format!(
            "TLS cannot be set up ({}); install the system's CA certificates or check the CA file",
            describe_root_cause(error)
        ))
    })
}

fn proxy_may_use_tls(endpoint: &Endpoint) -> bool {
    let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    let from_environment = variables.into_iter().filter_map(|name| std::env::var(name).ok());
    from_environment.chain(endpoint.proxy.clone()).any(|proxy| proxy.starts_with("https:"))
}

/// The innermost source of `error`. reqwest's own message is vague and contains the URL.
pub(crate) fn describe_root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
