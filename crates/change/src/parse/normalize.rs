//! Normalizes a diff's encoding and line endings, and strips ANSI colour codes.

use std::borrow::Cow;

use memchr::{memchr, memmem};

use crate::text::to_utf8;

pub(super) fn normalize_diff(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut bytes = to_utf8(bytes);
    if memchr(b'\n', &bytes).is_none() {
        bytes = bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
    }
    // No line of an uncoloured diff starts with an escape, so escapes in file content are kept.
    if bytes.starts_with(b"\x1b[") || memmem::find(&bytes, b"\n\x1b[").is_some() {
        bytes = Cow::Owned(strip_colour_codes(&bytes));
    }
    bytes
}

fn strip_colour_codes(mut rest: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(rest.len());
    while let Some(escape) = memchr(0x1b, rest) {
        plain.extend_from_slice(&rest[..escape]);
        rest = &rest[escape + 1..];
        match skip_colour_code(rest) {
            Some(after) => rest = after,
            None => plain.push(0x1b),
        }
    }
    plain.extend_from_slice(rest);
    plain
}

fn skip_colour_code(bytes: &[u8]) -> Option<&[u8]> {
    let code = bytes.strip_prefix(b"[")?;
    let end = code.iter().position(|byte| !matches!(byte, b'0'..=b';'))?;
    matches!(code[end], b'm' | b'K').then(|| &code[end + 1..])
}
