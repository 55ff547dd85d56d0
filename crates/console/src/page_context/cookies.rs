//! The console's two cookies.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

pub const SESSION: &str = "firstpass_session";
pub const NOTICE: &str = "firstpass_notice";

/// Browsers drop a cookie of more than 4 kB.
const MAX_NOTICE_BYTES: usize = 2000;

pub fn read_cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // Another program on the same host may have set a cookie that is not ASCII.
    let lines = headers.get_all(header::COOKIE).into_iter().map(|line| line.as_bytes());
    let pairs = lines.flat_map(|line| line.split(|byte| *byte == b';'));
    let mut pairs = pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// The result message of a `POST`, passed to the next page in a cookie.
#[derive(Clone)]
pub struct Notice {
    pub is_success: bool,
    pub text: String,
}

impl Notice {
    pub const MAX_AGE: Duration = Duration::from_secs(60);

    pub fn encode_cookie(&self) -> String {
        let text = &self.text[..self.text.floor_char_boundary(MAX_NOTICE_BYTES)];
        format!("{}.{}", self.is_success, BASE64_URL_SAFE_NO_PAD.encode(text))
    }

    pub fn decode_cookie(cookie: &str) -> Option<Self> {
        let (is_success, text) = cookie.split_once('.')?;
        let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
        Some(Self { is_success: is_success.parse().ok()?, text })
    }
}
