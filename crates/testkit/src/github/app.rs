//! The GitHub App: its key, and the calls that take its JWT.

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use num_bigint::BigUint;
use serde_json::{Value, json};

use super::auth::Token;
use super::http::{HttpCall, HttpReply};
use super::state::State;
use super::{APP_BOT, payloads};

pub const APP_ID: &str = "77";
const INSTALLATION: u64 = 4242;

#[derive(Clone, Copy, Debug)]
pub enum KeyFormat {
    Pkcs1,
    Pkcs8,
}

/// The fields of an RSA key, computed from two primes so that no key is kept in the repository.
static KEY: LazyLock<[BigUint; 9]> = LazyLock::new(|| {
    let prime = |top: u32, offset: u32| (BigUint::from(top) << 1020u32) + offset;
    let (p, q, e) = (prime(15, 1627), prime(13, 1125), BigUint::from(65_537u32));
    let (p_order, q_order) = (&p - 1u32, &q - 1u32);
    let d = e.modinv(&(&p_order * &q_order)).unwrap();
    let (dp, dq, q_inverse) = (&d % p_order, &d % q_order, q.modinv(&p).unwrap());
    [BigUint::ZERO, &p * &q, e, d, p, q, dp, dq, q_inverse]
});

/// The App's private key as PEM.
pub fn encode_app_key(format: KeyFormat) -> String {
    let pkcs1 = encode_integers(&*KEY);
    let (label, key) = match format {
        KeyFormat::Pkcs1 => ("RSA PRIVATE", pkcs1),
        KeyFormat::Pkcs8 => {
            let rsa = encode_der(6, &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 1, 1]);
            let algorithm = encode_der(0x30, &[rsa, encode_der(5, &[])].concat());
            (
                "PRIVATE",
                encode_der(0x30, &[encode_der(2, &[0]), algorithm, encode_der(4, &pkcs1)].concat()),
            )
        }
    };
    let lines: String = key.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label} KEY-----\n{lines}-----END {label} KEY-----\n")
}

fn encode_integers(numbers: &[BigUint]) -> Vec<u8> {
    let integer = |number: &BigUint| {
        let bytes = number.to_bytes_be();
        let sign: &[u8] = if bytes[0] < 0x80 { &[] } else { &[0] };
        encode_der(2, &[sign, &bytes].concat())
    };
    encode_der(0x30, &numbers.iter().flat_map(integer).collect::<Vec<u8>>())
}

fn encode_der(tag: u8, value: &[u8]) -> Vec<u8> {
    let header = match u16::try_from(value.len()).unwrap().to_be_bytes() {
        [0, low @ ..0x80] => vec![tag, low],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&header, value].concat()
}

fn check_jwt(call: &HttpCall) -> Result<(), HttpReply> {
    let claims = || {
        let (signed, signature) = call.token.as_ref()?.rsplit_once('.')?;
        let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).ok();
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, encode_integers(&KEY[1..3]));
        key.verify(signed.as_bytes(), &decode(signature)?).ok()?;
        let json = |part| serde_json::from_slice::<Value>(&decode(part)?).ok();
        let (header, claims) = signed.split_once('.')?;
        json(claims).filter(|_| json(header).is_some_and(|header| header["alg"] == "RS256"))
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let is_valid = claims().is_some_and(|claims| {
        claims["iss"].to_string().trim_matches('"') == APP_ID
            && claims["iat"].as_u64().is_some_and(|issued| issued <= now)
            && claims["exp"].as_u64().is_some_and(|ends| (now..=now + 600).contains(&ends))
    });
    is_valid
        .then_some(())
        .ok_or_else(|| HttpReply::from_error(401, "A JSON web token could not be decoded"))
}

impl State {
    /// `None` if `path` is not an App endpoint.
    pub fn handle_app_call(
        &mut self,
        call: &HttpCall,
        path: &[&str],
    ) -> Option<Result<HttpReply, HttpReply>> {
        let found = match (call.method.as_str(), path) {
            ("GET", ["repos", "acme", "shop", "installation"]) => {
                Ok(HttpReply::from_json(200, self.render_installation()))
            }
            ("GET", ["app", "installations"]) => {
                Ok(HttpReply::from_json(200, json!([self.render_installation()])))
            }
            ("POST", ["app", "installations", id, "access_tokens"])
                if id.parse() == Ok(INSTALLATION) =>
            {
                let token = self.issue_token(Token::App, Token::App.get_default_scopes());
                Ok(HttpReply::from_json(
                    201,
                    json!({"token": token, "expires_at": "2099-01-01T00:00:00Z"}),
                ))
            }
            (_, ["repos", _, _, "installation"] | ["app", ..]) => Err(HttpReply::not_found()),
            _ => return None,
        };
        Some(check_jwt(call).and(found))
    }

    fn render_installation(&self) -> Value {
        let url = format!("{}/app/installations/{INSTALLATION}", self.get_api_url());
        let organization = json!({
            "name": "Acme", "slug": "acme",
            "created_at": payloads::FIXED_TIMESTAMP, "updated_at": payloads::FIXED_TIMESTAMP,
        });
        let account = payloads::merge_objects(self.render_user("acme"), organization);
        let installation = json!({
            "id": INSTALLATION, "app_id": 77, "app_slug": APP_BOT.trim_end_matches("[bot]"),
            "account": account, "target_id": 1, "target_type": "Organization",
            "repository_selection": "all", "events": [],
            "permissions": {
                "contents": "write", "pull_requests": "write", "issues": "read", "statuses": "write",
            },
            "single_file_name": null, "suspended_at": null, "suspended_by": null,
            "created_at": payloads::FIXED_TIMESTAMP, "updated_at": payloads::FIXED_TIMESTAMP,
        });
        payloads::with_urls(installation, &url, "access_tokens html repositories")
    }
}
