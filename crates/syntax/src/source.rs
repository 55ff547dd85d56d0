//! Prepares a file's text for its grammar, and parses it within size and time limits.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::time::Duration;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use crate::cpu_budget::CpuBudget;
use crate::language::{Language, LanguageDescriptor, get_language_extension};
use crate::mask::{LexicalRules, fill_except_newlines, find_bytes, mask_comments_and_strings};

const MAX_PARSED_BYTES: usize = 2 << 20;
/// Ordinary code parses in far less. Error recovery on invalid input can take minutes.
const MAX_PARSE_TIME: Duration = Duration::from_secs(2);

pub(crate) struct SourceText<'a> {
    pub language: Option<Language>,
    pub extension: String,
    /// Has the same lines as the file.
    pub text: Cow<'a, str>,
}

impl<'a> SourceText<'a> {
    pub fn new(path: &str, text: &'a str) -> Self {
        let extension = get_language_extension(path);
        let (language, text) = match extension.as_str() {
            "svelte" | "vue" => {
                let (language, scripts) = extract_scripts(text);
                (Some(language), Cow::Owned(scripts))
            }
            "h" if is_cpp_header(text) => (Some(Language::Cpp), text.into()),
            other => (
                Language::from_extension(other).or_else(|| detect_shebang_language(text)),
                text.into(),
            ),
        };
        Self { language, extension, text }
    }

    pub fn to_masked(&self) -> Vec<u8> {
        let lexicon = match self.language {
            Some(language) => language.get_descriptor().lexicon,
            None if self.text.starts_with("#!") && !self.extension.starts_with("lua") => {
                LexicalRules::SHELL
            }
            None => LanguageDescriptor::find_by_extension(&self.extension)
                .map_or(LexicalRules::C, |it| it.lexicon),
        };
        mask_comments_and_strings(&self.text, lexicon)
    }
}

/// `None` if `text` exceeds `MAX_PARSED_BYTES` or parsing exceeds `MAX_PARSE_TIME`.
pub(crate) fn parse_tree(grammar: &tree_sitter::Language, text: &str) -> Option<Tree> {
    if text.len() > MAX_PARSED_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let budget = CpuBudget::new(MAX_PARSE_TIME);
    let mut check_budget = |_: &ParseState| {
        if budget.is_exhausted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    parser.parse_with_options(
        &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
        None,
        Some(ParseOptions::new().progress_callback(&mut check_budget)),
    )
}

/// `text` with `ranges` replaced by spaces. Byte offsets and line breaks are preserved.
pub(crate) fn blank_ranges(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for range in ranges {
        fill_except_newlines(&mut bytes[range], b' ');
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

/// Keeps only what a component has between `<script>` tags.
fn extract_scripts(component: &str) -> (Language, String) {
    let bytes = component.as_bytes();
    let mut language = Language::JavaScript;
    let mut markup = Vec::new();
    let (mut markup_start, mut at) = (0, 0);
    while let Some(open) = find_bytes(bytes, at, b"<script") {
        at = open + "<script".len();
        if !bytes.get(at).is_some_and(|next| *next == b'>' || next.is_ascii_whitespace()) {
            continue;
        }
        let Some(start) = find_tag_end(bytes, at) else { break };
        let tag = component[open..start].replace(['"', '\''], "");
        at = start;
        if tag.ends_with("/>") || tag.contains("json") {
            continue;
        }
        if tag.contains("lang=tsx") {
            language = Language::Tsx;
        } else if tag.contains("lang=ts") || tag.contains("lang=typescript") {
            language = Language::TypeScript;
        }
        markup.push(markup_start..start);
        at = find_bytes(bytes, start, b"</script").unwrap_or(bytes.len());
        markup_start = at;
    }
    markup.push(markup_start..bytes.len());
    (language, blank_ranges(component, markup))
}

/// An attribute may hold a `>`, as in `generics="T extends Array<string>"`.
fn find_tag_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match *bytes.get(at)? {
            b'>' => return Some(at + 1),
            quote @ (b'"' | b'\'') => at = find_bytes(bytes, at + 1, &[quote])? + 1,
            _ => at += 1,
        }
    }
}

fn is_cpp_header(header: &str) -> bool {
    const CPP_LINE_PREFIXES: [&str; 8] = [
        "class ",
        "namespace ",
        "template <",
        "template<",
        "using ",
        "public:",
        "virtual ",
        "constexpr ",
    ];
    let masked = mask_comments_and_strings(header, LexicalRules::C);
    find_bytes(&masked, 0, b"::").is_some()
        || masked.split(|byte| *byte == b'\n').any(|line| {
            CPP_LINE_PREFIXES
                .iter()
                .any(|opening| line.trim_ascii_start().starts_with(opening.as_bytes()))
        })
}

fn detect_shebang_language(text: &str) -> Option<Language> {
    let line = text.strip_prefix("#!")?.lines().next()?;
    Language::ALL
        .into_iter()
        .find(|it| it.get_parser().interpreter.is_some_and(|name| line.contains(name)))
}
