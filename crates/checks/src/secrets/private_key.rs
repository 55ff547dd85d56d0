//! The bodies of PEM, OpenSSH and PGP private keys, however they are quoted or joined.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::line::compile_pattern;
use super::{Confidence, SecretKind, SecretMatch, value};

/// Every line of a key but its last is at least this long.
const MIN_FULL_LINE_LENGTH: usize = 40;
/// The line widths of the programs that write keys.
const STANDARD_LINE_WIDTHS: [usize; 4] = [64, 70, 72, 76];

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"-{4,5} ?(?:BEGIN|END) [A-Z0-9 ]{3,40}-{4,5}"));
/// An escape such as `\n`, or a run of base64.
static BASE64_RUN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"\\+[nrt]|(?:[A-Za-z0-9+/=]|\\/)+"));

/// A marker, or the text between markers and line ends.
enum PemSegment {
    Begin {
        private: bool,
    },
    End {
        private: bool,
    },
    Full {
        line: usize,
        range: Range<usize>,
    },
    /// It could be a key's last line, or PGP's checksum.
    Short {
        line: usize,
        range: Range<usize>,
    },
    /// Blank, punctuation, or a header such as `Proc-Type:`.
    Filler,
    Other,
}

pub(super) fn find_private_keys(lines: &[&str], is_whole_file: bool) -> Vec<SecretMatch<'static>> {
    let may_be_body = |line: &&str| line.len() >= STANDARD_LINE_WIDTHS[0] && is_bare_body(line);
    let has_marker = lines.iter().any(|line| line.contains("PRIVATE KEY"));
    if !has_marker && (is_whole_file || !lines.iter().any(may_be_body)) {
        return Vec::new();
    }
    let segments = parse_segments(lines);
    let mut found = Vec::new();
    let mut start = 0;
    while start < segments.len() {
        let rest = &segments[start..];
        let full =
            rest.iter().take_while(|segment| matches!(segment, PemSegment::Full { .. })).count();
        let short = rest[full..].iter().take(2);
        let length =
            full + short.take_while(|segment| matches!(segment, PemSegment::Short { .. })).count();
        let spans: Vec<(usize, Range<usize>)> = (rest[..length].iter())
            .filter_map(|segment| match segment {
                PemSegment::Full { line, range } | PemSegment::Short { line, range } => {
                    Some((*line, range.clone()))
                }
                _ => None,
            })
            .collect();
        let before = start.checked_sub(1).map(|index| &segments[index]);
        let mut texts = spans.iter().map(|(line, range)| &lines[*line][range.clone()]);
        let is_encoded =
            texts.clone().any(|text| value::has_digit(text) && value::has_both_cases(text));
        let confidence = match (before, rest.get(length)) {
            (Some(PemSegment::Begin { private: true }), _)
            | (_, Some(PemSegment::End { private: true }))
                if full > 0 && is_encoded =>
            {
                let is_truncated = texts.clone().map(str::len).sum::<usize>()
                    < STANDARD_LINE_WIDTHS[0]
                    || spans.iter().any(|(line, _)| lines[*line].contains("..."));
                let is_real = !is_truncated && !texts.any(|text| text.contains("EXAMPLE"));
                Some(if is_real { Confidence::Certain } else { Confidence::Possible })
            }
            (None, Some(PemSegment::End { private: true })) if !is_whole_file => {
                Some(Confidence::Possible)
            }
            (None, None) if !is_whole_file && is_encoded && full > 0 => {
                may_be_body(&lines[spans[0].0]).then_some(Confidence::Possible)
            }
            _ => None,
        };
        if let Some(confidence) = confidence {
            let kind = SecretKind::PrivateKey(start);
            let spans = spans.into_iter();
            found.extend(spans.map(|(line, range)| SecretMatch { line, range, kind, confidence }));
        }
        start += if full > 0 { length } else { 1 };
    }
    found
}

/// Whether a line is base64 of a usual width, with at most quotes around it.
fn is_bare_body(line: &str) -> bool {
    let body = line.trim_matches([' ', '\t', '"', '\'', ',']).trim_end_matches([' ', '+', '"']);
    let body = body.trim_end_matches("\\n");
    STANDARD_LINE_WIDTHS.iter().any(|width| (width - 2..=*width).contains(&body.len()))
        && body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

/// The pieces of the lines, without filler.
fn parse_segments(lines: &[&str]) -> Vec<PemSegment> {
    let mut segments = Vec::new();
    // The text before the base64 of the last full line, such as `pem.append("`.
    let mut line_prefix = "";
    for (line, text) in lines.iter().enumerate() {
        let mut from = 0;
        for marker in MARKER.find_iter(text.as_bytes()) {
            let label = &text[marker.range()];
            let (begins, private) = (label.contains("BEGIN "), label.contains("PRIVATE KEY"));
            match classify_segment(line, text, from..marker.start(), &mut line_prefix) {
                PemSegment::Other
                    if !begins && text[from..marker.start()].trim() == line_prefix.trim() => {}
                segment => segments.push(segment),
            }
            segments.push(if begins {
                PemSegment::Begin { private }
            } else {
                PemSegment::End { private }
            });
            from = marker.end();
        }
        match classify_segment(line, text, from..text.len(), &mut line_prefix) {
            // Code after a marker on the same line does not separate the marker from the body.
            PemSegment::Other | PemSegment::Short { .. } if from > 0 => {}
            segment => segments.push(segment),
        }
    }
    segments.retain(|segment| !matches!(segment, PemSegment::Filler));
    segments
}

fn classify_segment<'a>(
    line: usize,
    text: &'a str,
    bounds: Range<usize>,
    line_prefix: &mut &'a str,
) -> PemSegment {
    const HEADERS: &[&str] = &["Proc-Type:", "DEK-Info:", "Version:", "Comment:"];
    let part = &text[bounds.clone()];
    let runs: Vec<Range<usize>> = (BASE64_RUN.find_iter(part.as_bytes()))
        .filter(|run| !matches!(run.as_bytes(), [b'\\', .., b'n' | b'r' | b't'] if run.len() <= 5))
        .filter(|run| {
            run.as_bytes().iter().any(u8::is_ascii_alphanumeric) || run.as_bytes() == b"=="
        })
        .map(|run| run.range())
        .collect();
    let on_line = |range: Range<usize>| bounds.start + range.start..bounds.start + range.end;
    let is_full = |run: &Range<usize>| {
        run.len() >= MIN_FULL_LINE_LENGTH
            && part[run.clone()].contains(|c: char| c.is_ascii_uppercase())
    };
    if let Some(first) = runs.iter().position(is_full) {
        *line_prefix = &part[..runs[first].start];
        // A single-line key continues past its escaped or flattened line breaks.
        let last_full = runs.iter().rposition(is_full).unwrap_or(first);
        let joins = |pair: &&[Range<usize>]| {
            part[pair[0].end..pair[1].start].chars().all(|c| " \\nr".contains(c))
        };
        let last = last_full + runs[last_full..].windows(2).take(2).take_while(joins).count();
        return PemSegment::Full { line, range: on_line(runs[first].start..runs[last].end) };
    }
    let after_prefix = runs.iter().find(|run| {
        run.start == line_prefix.len()
            && !line_prefix.trim().is_empty()
            && part.starts_with(*line_prefix)
    });
    match (after_prefix, runs.as_slice()) {
        _ if HEADERS.iter().any(|header| part.contains(header)) => PemSegment::Filler,
        (Some(run), _) | (None, [run]) => PemSegment::Short { line, range: on_line(run.clone()) },
        (None, []) => PemSegment::Filler,
        _ => PemSegment::Other,
    }
}
