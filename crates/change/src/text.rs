//! Distinguishes text from binary data, and decodes it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The length of the prefix that git scans for NUL to classify a file as binary.
pub(crate) const SNIFF_BYTES: usize = 8000;

/// Decodes UTF-8, or UTF-16 with a byte order mark. Invalid bytes become U+FFFD, the byte order
/// mark is dropped and CRLF becomes LF. A lone CR stays, and ends no line, as in git.
pub fn decode_text(bytes: &[u8]) -> String {
    let bytes = to_utf8(bytes);
    let text = String::from_utf8_lossy(&bytes);
    if !text.contains('\r') {
        return text.into_owned();
    }
    text.split('\n').map(|line| line.trim_end_matches('\r')).collect::<Vec<_>>().join("\n")
}

/// Converts UTF-16 and drops a byte order mark; any other bytes pass through.
pub(crate) fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match find_bom(bytes) {
        None => Cow::Borrowed(bytes),
        Some((encoding, bom_length)) if encoding == UTF_8 => Cow::Borrowed(&bytes[bom_length..]),
        Some((encoding, _)) => Cow::Owned(encoding.decode(bytes).0.into_owned().into_bytes()),
    }
}

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    is_binary_for_git(bytes) && find_bom(bytes).is_none_or(|(encoding, _)| encoding == UTF_8)
}

/// The encoding and length of the byte order mark, unless it is a false UTF-16 one. A binary file
/// can start with the same two bytes, and so can a script that a shell runs but that would decode
/// to unreadable text.
fn find_bom(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(bytes).filter(|&(encoding, bom_length)| {
        let sample = &get_sniff_prefix(bytes)[bom_length..];
        // In UTF-16, a line break has a NUL byte.
        let is_script = || {
            !sample.is_empty()
                && !sample.contains(&0)
                && (sample.contains(&b'\n') || sample.is_ascii())
        };
        // The sample's end can split one surrogate pair.
        let is_text = || {
            let text = encoding.decode_without_bom_handling(sample).0;
            !text.contains('\0') && text.matches(char::REPLACEMENT_CHARACTER).count() <= 1
        };
        encoding == UTF_8 || !is_script() && is_text()
    })
}

/// Whether under 5% of `bytes` are control characters. A short binary file may lack a NUL by
/// chance, but has many other control characters.
pub(crate) fn has_few_control_bytes(bytes: &[u8]) -> bool {
    let bytes = to_utf8(bytes);
    let is_control = |byte: &&u8| **byte < b' ' && !matches!(byte, 9..=13 | 0x1b);
    bytes.iter().filter(is_control).count() * 20 < bytes.len()
}

pub(crate) fn is_binary_for_git(bytes: &[u8]) -> bool {
    get_sniff_prefix(bytes).contains(&0)
}

/// Bytes that are not UTF-8 become `%XX`, so that different names stay different.
pub(crate) fn decode_path(bytes: &[u8]) -> String {
    let mut path = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        path.push_str(chunk.valid());
        path.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    path
}

/// Reverses [`decode_path`]. None if `path` has no escape. A name may also hold `%XX` literally.
pub(crate) fn encode_path(path: &str) -> Option<Vec<u8>> {
    let (start, escaped) = path.split_once('%')?;
    let mut bytes = start.as_bytes().to_vec();
    for part in escaped.split('%') {
        match part.get(..2).map(|digits| u8::from_str_radix(digits, 16)) {
            Some(Ok(byte @ 0x80..)) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
            _ => bytes.extend("%".bytes().chain(part.bytes())),
        }
    }
    str::from_utf8(&bytes).is_err().then_some(bytes)
}

fn get_sniff_prefix(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(SNIFF_BYTES)]
}
