//! Derives the request URL from a configured base URL.

use firstpass_types::Provider;
use reqwest::Url;

use crate::{Endpoint, Error};

/// Azure rejects its reasoning models under the last stable version, 2024-10-21.
const AZURE_API_VERSION: &str = "2025-04-01-preview";
const OPERATIONS: [&str; 4] = ["/chat/completions", "/responses", "/messages", "/api/chat"];

#[derive(Debug)]
pub(crate) struct RequestUrls {
    pub url: Url,
    /// A base URL that names no version may or may not need `/v1`. This is tried after a 404.
    pub fallback: Option<Url>,
}

impl RequestUrls {
    pub fn from_endpoint(endpoint: &Endpoint) -> Result<Self, Error> {
        let base = Url::parse(endpoint.base_url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Error::fatal(
                    "the model's base URL is not an http:// or https:// address; \
                     fix `model.base_url` or LLM_BASE_URL",
                )
            })?;
        let path = base.path().trim_end_matches('/');
        let without_operation = OPERATIONS.iter().find_map(|end| path.strip_suffix(end));
        let root = without_operation.unwrap_or(path);
        let with_path = |path: String| {
            let mut url = base.clone();
            url.set_path(&path);
            url
        };
        let operation = match endpoint.provider {
            Provider::OpenAiCompatible | Provider::Azure => "chat/completions",
            Provider::OpenAi => "responses",
            Provider::Anthropic => "messages",
            Provider::Ollama => {
                let root = root.trim_end_matches("/v1").trim_end_matches("/api");
                return Ok(Self::without_fallback(with_path(format!("{root}/api/chat"))));
            }
        };
        let as_given = with_path(format!("{root}/{operation}"));
        if root.split('/').any(is_version) {
            return Ok(Self::without_fallback(as_given));
        }
        if is_azure(endpoint.provider, &base) {
            return Ok(Self::without_fallback(build_azure_url(
                endpoint,
                as_given,
                root,
                path.ends_with(operation),
            )));
        }
        let versioned = with_path(format!("{root}/v1/{operation}"));
        Ok(if without_operation.is_some() {
            Self::without_fallback(as_given)
        } else if root.is_empty() || endpoint.provider == Provider::Anthropic {
            Self { url: versioned, fallback: Some(as_given) }
        } else {
            Self { url: as_given, fallback: Some(versioned) }
        })
    }

    fn without_fallback(url: Url) -> Self {
        Self { url, fallback: None }
    }
}

/// The Azure portal shows the URL of one API, which may differ from `endpoint.provider`'s.
fn build_azure_url(endpoint: &Endpoint, mut url: Url, root: &str, is_full: bool) -> Url {
    let is_chat = endpoint.provider != Provider::OpenAi;
    let is_dated = url.query_pairs().any(|(name, _)| name == "api-version");
    let deployment = root.split_once("/deployments/");
    let host = deployment.map_or(root, |(host, _)| host).trim_end_matches("/openai");
    if is_full || (is_chat && deployment.is_some()) {
        if !is_dated {
            url.query_pairs_mut().append_pair("api-version", AZURE_API_VERSION);
        }
    } else if is_chat && is_dated {
        url.set_path(&format!("{host}/openai/deployments/{}/chat/completions", endpoint.model));
    } else if is_chat {
        url.set_path(&format!("{host}/openai/v1/chat/completions"));
    } else {
        // Responses have no path under a deployment, and `v1` takes no dated version.
        url.set_path(&format!("{host}/openai/v1/responses"));
        let pairs = url.query().unwrap_or_default().split('&');
        let query =
            pairs.filter(|it| !it.starts_with("api-version=")).collect::<Vec<_>>().join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    }
    url
}

fn is_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])
}

pub(crate) fn is_azure(provider: Provider, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match provider {
        Provider::Azure => true,
        Provider::Anthropic | Provider::Ollama => false,
        Provider::OpenAiCompatible | Provider::OpenAi => {
            host.ends_with(".openai.azure.com")
                || host.ends_with(".cognitiveservices.azure.com")
                || url.path().contains("/openai/deployments/")
        }
    }
}

/// The URL without the parts that can hold a credential.
pub(crate) fn redact_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn resolve_url(provider: Provider, base_url: &str) -> String {
        let endpoint = Endpoint {
            provider,
            base_url: base_url.to_owned(),
            api_key: None,
            model: "m".to_owned(),
            headers: Vec::new(),
            reasoning_effort: None,
            temperature: None,
            context_tokens: 1,
            max_output_tokens: 1,
            silence_timeout: Duration::ZERO,
            call_timeout: Duration::ZERO,
            tries: 1,
            concurrency: 1,
            ca_file: None,
            proxy: None,
        };
        RequestUrls::from_endpoint(&endpoint).unwrap().url.into()
    }

    #[test]
    fn paths_and_queries_are_kept() {
        use Provider::*;
        for (provider, base, expected) in [
            (OpenAiCompatible, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
            (OpenAiCompatible, "/llm?team=a", "/llm/chat/completions?team=a"),
            (OpenAiCompatible, "/chat/completions", "/chat/completions"),
            (OpenAi, "/v1/chat/completions", "/v1/responses"),
            (Anthropic, "/anthropic", "/anthropic/v1/messages"),
            (Ollama, "/gpu/api/", "/gpu/api/chat"),
            (Azure, "", "/openai/v1/chat/completions"),
            (Azure, "/openai/", "/openai/v1/chat/completions"),
            (Azure, "?api-version=7", "/openai/deployments/m/chat/completions?api-version=7"),
            (
                OpenAiCompatible,
                "/openai/deployments/d",
                "/openai/deployments/d/chat/completions?api-version=2025-04-01-preview",
            ),
            (
                Azure,
                "/openai/responses?api-version=7",
                "/openai/deployments/m/chat/completions?api-version=7",
            ),
            (
                OpenAi,
                "/openai/deployments/d/chat/completions?api-version=7",
                "/openai/v1/responses",
            ),
            (OpenAi, "/openai/deployments/d?api-version=7&team=a", "/openai/v1/responses?team=a"),
        ] {
            let host = "https://h.invalid";
            assert_eq!(
                resolve_url(provider, &format!("{host}{base}")),
                format!("{host}{expected}")
            );
        }
    }

    #[test]
    fn an_azure_host_is_known_without_being_told() {
        let url = resolve_url(Provider::OpenAi, "https://r.openai.azure.com/");
        assert_eq!(url, "https://r.openai.azure.com/openai/v1/responses");
    }
}
