//! The only crate that constructs HTTP clients.

use std::path::Path;

use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy, redirect};

const MAX_REDIRECTS: usize = 5;

/// A CA file or a proxy that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Creates a client builder that trusts the system's roots and `ca_file`, and uses `proxy`, else
/// the proxy from the environment. `NO_PROXY` applies to both.
///
/// Redirects are followed only within one scheme, host and port, since any header may contain a
/// key. For any other redirect, the caller gets the 3xx response.
pub fn create_client_builder(
    ca_file: Option<&Path>,
    proxy: Option<&str>,
) -> Result<ClientBuilder, Error> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("firstpass/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::custom(follow_same_origin_redirect));
    if let Some(path) = ca_file {
        builder = builder.tls_certs_merge(load_certificates(path)?);
    }
    if let Some(proxy) = proxy {
        let is_http = proxy.split_once("://").is_none_or(|(s, _)| matches!(s, "http" | "https"));
        let proxy = Proxy::all(proxy).ok().filter(|_| is_http).ok_or_else(|| {
            Error("the proxy's address is not valid; write it as http://HOST:PORT".into())
        })?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
    }
    Ok(builder)
}

fn follow_same_origin_redirect(attempt: redirect::Attempt<'_>) -> redirect::Action {
    let visited = attempt.previous();
    let is_same_origin =
        visited.first().is_some_and(|first| first.origin() == attempt.url().origin());
    if is_same_origin && visited.len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

fn load_certificates(path: &Path) -> Result<Vec<Certificate>, Error> {
    let display_path = path.display();
    let bytes = std::fs::read(path).map_err(|error| {
        Error(format!("the CA file {display_path} cannot be read ({error}); check its path"))
    })?;
    let (pem, ..) = encoding_rs::UTF_8.decode(&bytes);
    Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|found| !found.is_empty()).ok_or_else(
        || {
            Error(format!(
                "the CA file {display_path} contains no certificate; give one in PEM format"
            ))
        },
    )
}
