//! Validates a model's suggested replacement and adapts it to the file.

use firstpass_checks::MASK;
use firstpass_syntax::count_syntax_errors;
use firstpass_types::path::get_extension;
use firstpass_types::{LineEnding, Side, Span};

use super::artifacts;
use crate::input::ReviewInput;
use crate::text::get_indentation;

const MAX_LINES: usize = 60;
/// Replacements are compared with this many lines on each side for a line number that was copied along.
const LINE_NUMBER_MARGIN: u32 = 3;

/// The replacement for `span`, or `None` if it is unsafe to apply. Also returns the line ending of
/// `span`, if the file's bytes are available.
pub fn prepare_suggestion(
    input: &ReviewInput,
    path: &str,
    span: Span,
    suggestion: &str,
) -> Option<(String, Option<LineEnding>)> {
    input.with_lines(Side::New, path, |file| {
        let old = file.iter().filter(|(number, _)| span.contains(*number));
        let old: Vec<&str> = old.map(|(_, line)| *line).collect();
        let replacement =
            adapt_replacement(path, file, span, &old, &input.reader.mask_text(suggestion))?;
        let (is_utf8, line_ending) = match input.reader.read_bytes(path) {
            Some(bytes) => (str::from_utf8(&bytes).is_ok(), Some(match_bytes(&bytes, span, &old)?)),
            None => (!file.iter().any(|(_, line)| line.contains('\u{fffd}')), None),
        };
        // Only ASCII is the same in UTF-8 and in a legacy encoding.
        let is_ascii = replacement.is_ascii() && old.iter().all(|line| line.is_ascii());
        (is_utf8 || is_ascii).then_some((replacement, line_ending))
    })
}

/// The one line ending of `span`, if its bytes are exactly `old`, which is what the model read. They are
/// not in UTF-16, after a byte order mark, or where text was masked or could not be decoded.
fn match_bytes(bytes: &[u8], span: Span, old: &[&str]) -> Option<LineEnding> {
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    let stored: Vec<u8> =
        lines().skip(span.first as usize - 1).take(old.len()).flatten().copied().collect();
    // A last line without an ending follows the file's first line.
    let sample = if stored.contains(&b'\n') { &stored } else { lines().next()? };
    let is_crlf = sample.windows(2).any(|pair| pair == b"\r\n");
    let (ending, separator) =
        if is_crlf { (LineEnding::Crlf, "\r\n") } else { (LineEnding::Lf, "\n") };
    let stored = stored.strip_suffix(separator.as_bytes()).unwrap_or(&stored);
    (stored == old.join(separator).as_bytes()).then_some(ending)
}

/// The replacement for `old` in the file's indentation. `None` if it changes nothing, contains text
/// other than code, or adds syntax errors.
fn adapt_replacement(
    path: &str,
    file: &[(u32, &str)],
    span: Span,
    old: &[&str],
    suggestion: &str,
) -> Option<String> {
    let given = strip_code_fence(suggestion);
    let line_numbers = span.widen_range(LINE_NUMBER_MARGIN, LINE_NUMBER_MARGIN).lines();
    let has_secret = suggestion.contains(MASK) || old.iter().any(|line| line.contains(MASK));
    if has_secret
        || given.is_empty()
        || given.len() > MAX_LINES
        || artifacts::has_elision(old, &given)
        || artifacts::is_advice(old, &given)
        || artifacts::has_copied_prefix(file, &given, line_numbers)
        || artifacts::changes_invisible_characters(old, &given)
        || has_lost_nesting(old, &given)
    {
        return None;
    }
    let new = convert_indent_style(file, old, &given);
    if has_ambiguous_depth(path, old, &new) {
        return None;
    }
    let (before, after): (Vec<&str>, Vec<&str>) = (
        file.iter().filter(|(number, _)| *number < span.first).map(|(_, line)| *line).collect(),
        file.iter().filter(|(number, _)| *number > span.last).map(|(_, line)| *line).collect(),
    );
    let errors_with = |replacement: &str| {
        count_syntax_errors(
            path,
            &[&before[..], &[replacement], &after[..], &[""]].concat().join("\n"),
        )
    };
    let errors_now = errors_with(&old.join("\n"));
    let fitted = list_indentation_variants(old, &new)
        .into_iter()
        .find(|text| errors_with(text) <= errors_now)?;
    let is_unchanged = fitted.lines().map(str::trim_end).eq(old.iter().map(|line| line.trim_end()));
    let (above, below) =
        (select_non_blank(before.into_iter().rev()), select_non_blank(after.into_iter()));
    let is_repeat =
        artifacts::repeats_neighbours(old, &select_non_blank(fitted.lines()), &above, &below);
    (!is_unchanged && !is_repeat).then_some(fitted)
}

fn select_non_blank<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    lines.filter(|line| !line.trim().is_empty()).take(MAX_LINES).collect()
}

/// Whether `old` has several levels of indentation and the lines of `new` have none, so that no
/// margin can restore them.
fn has_lost_nesting(old: &[&str], new: &[&str]) -> bool {
    let old = select_non_blank(old.iter().copied());
    new.len() > 1
        && new.iter().all(|line| get_indentation(line).is_empty())
        && old.iter().any(|line| get_indentation(line) != get_indentation(old[0]))
}

/// Whether `new` is indented, but not as `old` is, in a language where indentation is syntax. The
/// model may then have meant another block, or only miscounted.
fn has_ambiguous_depth(path: &str, old: &[&str], new: &[String]) -> bool {
    let (margin, own_margin) =
        (old.first().map_or("", |it| get_indentation(it)), get_indentation(&new[0]));
    matches!(get_extension(path).as_str(), "py" | "pyi" | "yml" | "yaml")
        && !own_margin.is_empty()
        && own_margin != margin
        && !old.iter().map(|line| line.trim()).eq(new.iter().map(|line| line.trim()))
}

fn strip_code_fence(suggestion: &str) -> Vec<&str> {
    let lines: Vec<&str> =
        suggestion.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
    match lines.as_slice() {
        [first, inside @ .., last]
            if first.trim_start().starts_with("```") && last.trim() == "```" =>
        {
            inside.to_vec()
        }
        _ => lines,
    }
}

/// The smallest indentation in spaces, of lines that have one and are not the inside of a block comment.
fn detect_indent_width<'a>(lines: impl Iterator<Item = &'a str>) -> Option<usize> {
    let spaced =
        lines.filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('*'));
    spaced
        .map(|line| line.len() - line.trim_start_matches(' ').len())
        .filter(|&width| width > 1)
        .min()
}

/// Turns leading spaces into tabs, or tabs into spaces, as the file has it.
fn convert_indent_style(file: &[(u32, &str)], old: &[&str], new: &[&str]) -> Vec<String> {
    let all = || file.iter().map(|(_, line)| *line);
    let indented = |line: &&str| line.starts_with('\t') || line.starts_with("  ");
    let uses_tabs =
        old.iter().copied().chain(all()).find(indented).is_some_and(|line| line.starts_with('\t'));
    let (from, to) = if uses_tabs {
        let depth = old.first().map_or(0, |line| get_indentation(line).matches('\t').count());
        let first = detect_indent_width(new.iter().copied().take(1))
            .and_then(|width| width.checked_div(depth))
            .filter(|&it| it > 1);
        (
            " ".repeat(first.or(detect_indent_width(new.iter().copied())).unwrap_or(4)),
            "\t".to_owned(),
        )
    } else {
        ("\t".to_owned(), " ".repeat(detect_indent_width(all()).unwrap_or(4).min(4)))
    };
    let restyle = |line: &&str| match get_indentation(line) {
        // Spaces after tabs align; they do not indent.
        margin if uses_tabs && margin.starts_with('\t') => (*line).to_owned(),
        margin => margin.replace(&from, &to) + &line[margin.len()..],
    };
    new.iter().map(restyle).collect()
}

/// The candidate indentations of `new`, most likely first. Models omit the indentation of all
/// lines, or of the first.
fn list_indentation_variants(old: &[&str], new: &[String]) -> Vec<String> {
    let margin = old.first().map_or("", |line| get_indentation(line));
    let own = get_indentation(&new[0]);
    let rebased = |count: usize| {
        let rebase = |(index, line): (usize, &String)| match line.strip_prefix(own) {
            Some(rest) if index < count && !line.is_empty() => format!("{margin}{rest}"),
            _ => line.clone(),
        };
        new.iter().enumerate().map(rebase).collect::<Vec<_>>().join("\n")
    };
    let (as_given, all, only_first) = (rebased(0), rebased(new.len()), rebased(1));
    let rest_has_margin = new[1..].iter().all(|line| line.is_empty() || line.starts_with(margin));
    let moves_only = old.iter().map(|line| line.trim()).eq(new.iter().map(|line| line.trim()));
    let keeps_every_margin =
        only_first.lines().map(get_indentation).eq(old.iter().map(|line| get_indentation(line)));
    match own {
        // In Python, moving a line in or out can be the whole fix.
        _ if own == margin || (moves_only && !own.is_empty()) => vec![as_given],
        _ if keeps_every_margin => vec![only_first, all],
        "" if rest_has_margin && new.last().is_some_and(|last| get_indentation(last) == margin) => {
            vec![only_first, all]
        }
        _ => vec![all, only_first],
    }
}
