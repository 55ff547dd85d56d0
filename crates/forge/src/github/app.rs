//! Authenticates as a GitHub App: signs a JWT and exchanges it for an installation token.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use firstpass_types::Secret;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::rest::{ApiCall, ApiResponse, CallPurpose, CallSender, RestClient};
use crate::{Error, ErrorKind, User};

/// Tokens expire after 60 minutes; the margin covers a fetch or rate limit wait in progress.
const TOKEN_REFRESH_AGE: Duration = Duration::from_secs(45 * 60);
const SIGN_IN: CallPurpose = CallPurpose { action: "sign in as the App", scope: "metadata: read" };

pub(super) struct App {
    id: String,
    key: RsaKeyPair,
    /// By repository, in lower case.
    sessions: Mutex<HashMap<String, Session>>,
}

#[derive(Clone)]
pub(super) struct Session {
    pub token: Secret,
    pub bot: User,
    started: Instant,
}

#[derive(Deserialize)]
pub(super) struct Installation {
    id: u64,
    pub app_slug: String,
    suspended_at: Option<String>,
    /// Such as `"pull_requests": "write"`.
    #[serde(default)]
    pub permissions: HashMap<String, String>,
}

#[derive(Deserialize)]
struct IssuedToken {
    token: String,
}

struct BearerSender<'a> {
    rest: &'a RestClient,
    token: Secret,
}

#[async_trait]
impl CallSender for BearerSender<'_> {
    async fn send(&self, call: &ApiCall) -> Result<ApiResponse, Error> {
        self.rest.send_with_token(call, Some(&self.token)).await
    }
}

impl App {
    pub fn new(id: &str, pem: &Secret) -> Result<Self, Error> {
        let key = parse_private_key(pem.expose_secret()).ok_or_else(|| {
            Error::invalid("the App's private key cannot be read").with_hint(
                "give the whole .pem file that GitHub made: an RSA key with no passphrase",
            )
        })?;
        Ok(Self { id: id.trim().to_owned(), key, sessions: Mutex::default() })
    }

    /// A session whose token is fresh and is not the `rejected` one.
    pub async fn get_session(
        &self,
        rest: &RestClient,
        repository: &str,
        rejected: Option<&Secret>,
    ) -> Result<Session, Error> {
        let mut sessions = self.sessions.lock().await;
        sessions.retain(|_, it| {
            it.started.elapsed() < TOKEN_REFRESH_AGE && Some(&it.token) != rejected
        });
        let key = repository.to_ascii_lowercase();
        if let Some(session) = sessions.get(&key) {
            return Ok(session.clone());
        }
        let started = Instant::now();
        let Installation { id, app_slug, .. } = self.get_installation(rest, repository).await?;
        let token = self.create_installation_token(rest, id, repository).await?;
        let bot = User { name: app_slug, is_bot: true };
        let session = Session { token, bot, started };
        sessions.insert(key, session.clone());
        Ok(session)
    }

    /// Creating an extra token is harmless, so this POST is retried like a read.
    async fn create_installation_token(
        &self,
        rest: &RestClient,
        installation: u64,
        repository: &str,
    ) -> Result<Secret, Error> {
        let path = ["app", "installations", &installation.to_string(), "access_tokens"];
        let call = rest.build_root_call(SIGN_IN, repository, &path)?;
        let call = ApiCall { method: Method::POST, body: Some(json!({})), ..call };
        let IssuedToken { token } =
            call.decode_response(&rest.send_with_token(&call, Some(&self.sign_jwt()?)).await?)?;
        Ok(Secret::new(token.trim()))
    }

    /// Fetches the pages of `call` with the token of each installation that is not suspended.
    pub async fn fetch_pages_per_installation(
        &self,
        rest: &RestClient,
        call: &ApiCall,
    ) -> Result<Vec<Value>, Error> {
        let all = rest.build_root_call(SIGN_IN, "", &["app", "installations"])?;
        let all: Vec<Installation> =
            BearerSender { rest, token: self.sign_jwt()? }.fetch_list(all).await?;
        let mut pages = Vec::new();
        for installation in all.iter().filter(|it| it.suspended_at.is_none()) {
            let token = self.create_installation_token(rest, installation.id, "").await?;
            pages.extend(BearerSender { rest, token }.fetch_pages::<Value>(call.clone()).await?);
        }
        Ok(pages)
    }

    pub async fn get_installation(
        &self,
        rest: &RestClient,
        repository: &str,
    ) -> Result<Installation, Error> {
        let call = rest.build_repository_call(SIGN_IN, repository, &["installation"])?;
        match rest.send_with_token(&call, Some(&self.sign_jwt()?)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(error.with_hint("install the App on the repository"))
            }
            answer => call.decode_response(&answer?),
        }
    }

    pub async fn get_first_installation(&self, rest: &RestClient) -> Result<Installation, Error> {
        let call = rest.build_root_call(SIGN_IN, "", &["app", "installations"])?;
        let all: Vec<Installation> =
            call.decode_response(&rest.send_with_token(&call, Some(&self.sign_jwt()?)).await?)?;
        all.into_iter().next().ok_or_else(|| {
            call.build_error(ErrorKind::NotFound, "it is installed nowhere")
                .with_hint("install the App on the repositories that it should review")
        })
    }

    /// `iat` is backdated by 60 s and `exp` is 60 s below GitHub's limit, to allow for clock skew.
    fn sign_jwt(&self) -> Result<Secret, Error> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let issuer = self.id.parse::<u64>().map_or_else(|_| json!(self.id), Value::from);
        let parts = [
            json!({"alg": "RS256", "typ": "JWT"}),
            json!({"iat": now.saturating_sub(60), "exp": now + 540, "iss": issuer}),
        ];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| Error::invalid("the App's private key cannot sign"))?;
        Ok(Secret::new(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))))
    }
}

/// Accepts spaces and literal `\n` as line breaks, as is common in environment variables.
fn parse_private_key(pem: &str) -> Option<RsaKeyPair> {
    let (_, rest) = pem.split_once("PRIVATE KEY-----")?;
    let text = rest.split_once("-----END")?.0.replace("\\n", "").replace("\\r", "");
    let der = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?;
    RsaKeyPair::from_der(&der).or_else(|_| RsaKeyPair::from_pkcs8(&der)).ok()
}
