//! The read-only tools that a model may call. All of them read through the guarded reader.

use std::fmt::Write as _;
use std::sync::{Mutex, PoisonError};

use firstpass_change::{FileStatus, decode_text};
use firstpass_checks::MASK;
use firstpass_model::{ToolCall, ToolDefinition, read_json};
use firstpass_settings::{Globs, ModelSettings};
use firstpass_types::{Effort, Side, Span};
use regex::RegexBuilder;
use serde_json::{Value, json};

use crate::context::word_index::WordIndex;
use crate::formatting::listing::Listing;
use crate::formatting::sections::{describe_omission, truncate_with_notice};
use crate::input::FileKind;
use crate::input::reader::Document;
use crate::input::{ReviewInput, ReviewScope};
use crate::plan::unit::MAX_CONTEXT_LINE_BYTES;
use crate::reply::{get_number, get_string};
use crate::text::{split_words, truncate_text};
use firstpass_report::escape::collapse_whitespace;

const MAX_READ_LINES: u32 = 300;
const MAX_MATCHES: usize = 50;
const MAX_MATCHES_PER_FILE: usize = 8;
const MAX_DEFINITIONS: usize = 4;
const MAX_PARSED_FILES: usize = 12;
const MAX_ERROR_BYTES: usize = 500;
const MAX_LISTED: usize = 200;

/// Empty for quick effort, a model without tool support, or a diff with no repository.
pub fn list_tools(input: &ReviewInput, model: Option<&ModelSettings>) -> Vec<ToolDefinition> {
    let review = &input.settings.review;
    let is_all_shown =
        |path: &str| input.get_file(path).is_some_and(|file| file.status == FileStatus::Added);
    let has_more =
        input.scope == ReviewScope::WholeFiles || input.reader.has_path(|path| !is_all_shown(path));
    if input.limits.effort == Effort::Quick
        || review.max_tool_rounds == 0
        || model.is_some_and(|it| !it.tools)
        || !has_more
    {
        return Vec::new();
    }
    let tool =
        |name: &str, description: &str, required: &[&str], properties: Value| ToolDefinition {
            name: name.to_owned(),
            description: description.to_owned(),
            parameters: json!({"type": "object", "properties": properties, "required": required}),
        };
    let (text, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    vec![
        tool(
            "read_file",
            "Read a file as it is after the change, or before it if `old` is true.",
            &["path"],
            json!({"path": text, "start_line": integer, "end_line": integer, "old": {"type": "boolean"}}),
        ),
        tool(
            "search",
            "Find the lines that hold a text or match a regular expression, optionally only in a folder, file or glob.",
            &["query"],
            json!({"query": text, "path": text}),
        ),
        tool(
            "find_symbol",
            "Show the definitions of a name and list its uses.",
            &["name"],
            json!({"name": text}),
        ),
        tool(
            "list_files",
            "List the files in a folder or matching a glob.",
            &[],
            json!({"path": text}),
        ),
    ]
}

/// The tool's result, truncated to `max_bytes`. An invalid call returns an error with a correction.
pub fn run_tool(input: &ReviewInput, call: &ToolCall, max_bytes: usize) -> String {
    let arguments =
        read_json(&call.arguments).into_iter().next().map(|json| json.value).unwrap_or_default();
    let required = |names: &[&str]| {
        get_string(&arguments, names).ok_or_else(|| format!("`{}` is missing", names[0]))
    };
    let path_filter = get_string(&arguments, &["path", "glob", "directory"]).unwrap_or_default();
    let answer = match call.name.as_str() {
        "read_file" => {
            required(&["path", "file"]).and_then(|path| read_file(input, &path, &arguments))
        }
        "search" => required(&["query", "pattern", "text"])
            .and_then(|query| search_files(input, &query, &path_filter)),
        "find_symbol" => {
            required(&["name", "symbol", "query"]).map(|name| find_symbol(input, &name))
        }
        "list_files" => list_files(input, &path_filter),
        _ => {
            Err("no such tool; there are read_file, search, find_symbol and list_files".to_owned())
        }
    };
    truncate_with_notice(&answer.unwrap_or_else(|problem| format!("Error: {problem}")), max_bytes)
}

fn render_numbered_lines(document: &Document, span: Span) -> String {
    let mut listing = Listing::default();
    listing.add_lines(document.lines(span));
    let shown = span.clamp_to(document.full_span());
    let (path, count) = (collapse_whitespace(&document.path), document.line_count());
    let mut long_lines =
        document.lines(span).filter(|(_, line)| line.len() > MAX_CONTEXT_LINE_BYTES);
    let rows = match long_lines.next() {
        Some((number, line)) if shown.line_count() == 1 => {
            format!("{number}  {}\n", collapse_whitespace(line))
        }
        Some(_) => {
            listing.render_listing()
                + "[Long lines end in …; read one line alone to see all of it]\n"
        }
        None => listing.render_listing(),
    };
    format!("## {path} (lines {}-{} of {count})\n{rows}", shown.first, shown.last)
}

/// It precedes the results, so that truncating them keeps it. Empty without a `read_error`.
fn describe_search_gap(input: &ReviewInput, read_error: Option<&str>) -> String {
    read_error.map_or_else(String::new, |error| {
        let cause = format_error(input, error);
        format!("This search is incomplete, since some files could not be read: {cause}\n")
    })
}

fn format_error(input: &ReviewInput, error: &str) -> String {
    truncate_text(&collapse_whitespace(&input.reader.mask_text(error)), MAX_ERROR_BYTES)
}

fn read_file(input: &ReviewInput, path: &str, arguments: &Value) -> Result<String, String> {
    let side = if arguments["old"] == true { Side::Old } else { Side::New };
    let path = path.trim_start_matches("./");
    let Some(document) = input.get_document(side, path) else {
        return Err(match input.reader.find_read_error(side, path) {
            Some(error) => format!("the file could not be read: {}", format_error(input, &error)),
            None => "no text file of the reviewed commit has that path, or it is over 2 MiB; \
                paths start at the repository's root"
                .to_owned(),
        });
    };
    let first = get_number(arguments, &["start_line", "start"]).unwrap_or(1);
    if first > document.line_count() {
        return Err(format!("the file has {} lines", document.line_count()));
    }
    let last = get_number(arguments, &["end_line", "end"])
        .unwrap_or(u32::MAX)
        .min(first + MAX_READ_LINES - 1);
    Ok(render_numbered_lines(&document, Span::new(first, last)))
}

fn list_matching_paths(input: &ReviewInput, path_filter: &str) -> Result<Vec<String>, String> {
    let path_filter = path_filter.trim_start_matches("./").trim_end_matches('/');
    if matches!(path_filter, "" | ".") {
        return Ok(input.reader.list_paths(|_| true));
    }
    let globs = Globs::new(&[path_filter]).ok();
    let is_under = |path: &str| {
        path.strip_prefix(path_filter).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let paths = input.reader.list_paths(|path| {
        is_under(path) || globs.as_ref().is_some_and(|globs| globs.matches(path))
    });
    if paths.is_empty() {
        Err("no file of the reviewed commit is there".to_owned())
    } else {
        Ok(paths)
    }
}

fn list_files(input: &ReviewInput, path_filter: &str) -> Result<String, String> {
    let paths = list_matching_paths(input, path_filter)?;
    let mut text: String = paths
        .iter()
        .take(MAX_LISTED)
        .flat_map(|path| ["* ".to_owned(), collapse_whitespace(path), "\n".to_owned()])
        .collect();
    if paths.len() > MAX_LISTED {
        let _ = writeln!(text, "and {} more; name a deeper folder", paths.len() - MAX_LISTED);
    }
    Ok(text)
}

/// Files are selected by their unmasked text. To avoid leaking a secret, a line is shown only if it
/// matches regardless of the secret's value.
fn search_files(input: &ReviewInput, query: &str, path_filter: &str) -> Result<String, String> {
    let pattern = RegexBuilder::new(query).size_limit(1 << 20).build().ok();
    let matches =
        |line: &str| line.contains(query) || pattern.as_ref().is_some_and(|it| it.is_match(line));
    let matching_paths = Mutex::new(Vec::new());
    let read_error =
        input.reader.scan_files(&list_matching_paths(input, path_filter)?, &|path, bytes| {
            if decode_text(bytes).lines().any(matches) {
                matching_paths.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
            }
        });
    let paths = matching_paths.into_inner().unwrap_or_else(PoisonError::into_inner);
    let lines = render_matching_lines(input, paths, |line| {
        if line.contains(MASK) {
            line.split(MASK).any(|piece| piece.contains(query))
        } else {
            matches(line)
        }
    });
    Ok(describe_search_gap(input, read_error.as_deref()) + &lines)
}

fn render_matching_lines(
    input: &ReviewInput,
    mut paths: Vec<String>,
    matches: impl Fn(&str) -> bool,
) -> String {
    paths.sort_by_cached_key(|path| {
        (FileKind::from_path(path) != FileKind::Code, input.get_file(path).is_none(), path.clone())
    });
    let rows = paths.iter().flat_map(|path| {
        let text = input.reader.read_text(Side::New, path).unwrap_or_default();
        let found: Vec<_> = text.lines().zip(1..).filter(|(line, _)| matches(line)).collect();
        let row = |(line, number): &(&str, u32)| {
            format!(
                "* {}:{number}: {}\n",
                collapse_whitespace(path),
                truncate_text(&collapse_whitespace(line), 200)
            )
        };
        let more = found.len().checked_sub(MAX_MATCHES_PER_FILE).filter(|more| *more > 0);
        let more = more.map(|more| format!("* {}: {more} more\n", collapse_whitespace(path)));
        found.iter().take(MAX_MATCHES_PER_FILE).map(row).chain(more).collect::<Vec<_>>()
    });
    let rows: Vec<String> = rows.take(MAX_MATCHES + 1).collect();
    match rows.len() {
        0 => "No line matches.".to_owned(),
        1..=MAX_MATCHES => rows.concat(),
        _ => rows[..MAX_MATCHES].concat() + "There are more; search again in a folder.",
    }
}

fn find_symbol(input: &ReviewInput, qualified: &str) -> String {
    let parts: Vec<&str> = split_words(qualified).collect();
    let Some((&name, owners)) = parts.split_last() else {
        return "Error: that is not a name".to_owned();
    };
    let paths = input.reader.list_paths(|path| {
        matches!(
            FileKind::from_path(path),
            FileKind::Code | FileKind::Test | FileKind::Vendored | FileKind::Generated
        )
    });
    let word_index = WordIndex::from_files(&input.reader, paths, parts.iter().copied());
    let mut occurrences = word_index.get_occurrences(name).to_vec();
    occurrences.sort_by_cached_key(|occurrence| {
        let path = word_index.get_path(occurrence.file);
        let contains_owner =
            owners.iter().all(|owner| word_index.contains_word(occurrence.file, owner));
        (
            !contains_owner,
            !occurrence.defines,
            input.get_file(path).is_none(),
            FileKind::from_path(path) != FileKind::Code,
        )
    });
    let documents = occurrences
        .iter()
        .take(MAX_PARSED_FILES)
        .filter_map(|it| input.get_document(Side::New, word_index.get_path(it.file)));
    let mut definitions = Vec::new();
    for document in documents {
        for symbol in document.outline().symbols.iter().filter(|symbol| symbol.name == name) {
            let other_owner =
                owners.last().is_some_and(|owner| symbol.owner.as_deref() != Some(owner));
            let span = Span::new(symbol.start_line, symbol.end_line.min(symbol.name_line + 80));
            let omitted =
                describe_omission(symbol.end_line.saturating_sub(span.last) as usize, "lines");
            definitions.push((
                (other_owner, !symbol.has_body),
                render_numbered_lines(&document, span) + &omitted,
            ));
        }
    }
    definitions.sort_by_key(|(rank, _)| *rank);
    let omitted =
        describe_omission(definitions.len().saturating_sub(MAX_DEFINITIONS), "definitions");
    let texts = definitions.into_iter().take(MAX_DEFINITIONS).map(|(_, text)| text);
    let shown: String = texts.chain([omitted]).collect();
    let paths = occurrences
        .iter()
        .map(|occurrence| word_index.get_path(occurrence.file).to_owned())
        .collect();
    let uses =
        render_matching_lines(input, paths, |line| split_words(line).any(|word| word == name));
    format!(
        "{}{}## Lines that name it\n{uses}",
        describe_search_gap(input, word_index.read_error.as_deref()),
        if shown.is_empty() { "No definition was found.\n" } else { &shown }
    )
}
