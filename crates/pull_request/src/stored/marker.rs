//! The hidden last line of the bot's comments, which stores a pull request's review state.
//!
//! The format is `<!-- firstpass:v1:KIND DATA -->`, where DATA is JSON, deflated and in base64.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::Serialize;
use serde::de::DeserializeOwned;

const PREFIX: &str = "<!-- firstpass:";
const SUFFIX: &str = " -->";
const VERSION: &str = "v1";
/// Under half of the smallest limit that a forge puts on a comment.
pub const MAX_BYTES: usize = 30_000;
const MAX_JSON_BYTES: usize = 1 << 20;

/// A value that can be stored in a marker.
pub trait MarkerPayload: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

/// Returns `None` if `value` exceeds `MAX_JSON_BYTES` or `MAX_BYTES`, which `read` would reject.
pub fn encode_marker<T: MarkerPayload>(value: &T) -> Option<String> {
    let json = serde_json::to_vec(value).ok().filter(|json| json.len() <= MAX_JSON_BYTES)?;
    let data = STANDARD_NO_PAD.encode(compress_to_vec(&json, 6));
    Some(format!("{PREFIX}{VERSION}:{} {data}{SUFFIX}", T::KIND)).filter(|it| it.len() <= MAX_BYTES)
}

pub fn append_marker<T: MarkerPayload>(text: &str, value: &T) -> String {
    format!("{text}\n\n{}", encode_marker(value).unwrap_or_default())
}

/// Whether a comment has a marker of this kind, readable or not.
pub fn has_kind<T: MarkerPayload>(body: &str) -> bool {
    split_marker(body).is_some_and(|(_, kind, _)| kind == T::KIND)
}

/// The caller must have checked who wrote the comment.
pub fn read_marker<T: MarkerPayload>(body: &str) -> Option<T> {
    let (version, kind, rest) = split_marker(body)?;
    if version != VERSION || kind != T::KIND || rest.len() > MAX_BYTES {
        return None;
    }
    let deflated = STANDARD_NO_PAD.decode(rest.trim_end().strip_suffix(SUFFIX)?).ok()?;
    serde_json::from_slice(&decompress_to_vec_with_limit(&deflated, MAX_JSON_BYTES).ok()?).ok()
}

/// Uses only the last marker, so that text quoted above it cannot forge one.
fn split_marker(body: &str) -> Option<(&str, &str, &str)> {
    let line = body.lines().rev().find_map(|line| line.strip_prefix(PREFIX))?;
    let (version, rest) = line.split_once(':')?;
    let (kind, rest) = rest.split_once(' ')?;
    Some((version, kind, rest))
}

pub fn has_any(body: &str) -> bool {
    split_marker(body).is_some()
}

/// Returns `body` without its marker lines.
pub fn strip_markers(body: &str) -> String {
    body.lines().filter(|line| !line.starts_with(PREFIX)).collect::<Vec<_>>().join("\n")
}

/// Tags a review body as the bot's, so that it is not treated as human under a personal token.
pub fn append_review_tag(text: &str) -> String {
    format!("{text}\n\n<!-- firstpass:v1:review -->")
}
