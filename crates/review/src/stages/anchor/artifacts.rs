//! Recognises text in a replacement that the model did not mean as code.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

use firstpass_report::escape;

/// A placeholder for code that the model left out, or the mark of a line that the prompt cut.
static ELISION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"^\s*\.\.\.[,;]?\s*$|…\s*$|⋮|\(\.\.\.\)|\{\s*\.\.\.\s*\}|^\s*\.\.\. [a-z]+ ",
        r"|(?:^|\s|\{)(?://|#|/\*|<!--|--|;|%).*(?:\.\.\.|…|unchanged|omitted|as before|same as above",
        r"|(?:rest|remainder) of (?:the )?(?:code|file|function|method|class|body|logic|block|implementation)",
        r"|(?:existing|remaining|original|other) (?:code|logic|lines|fields|methods|cases|implementation)",
        r"|省略|不变|其余|생략|나머지|기존 코드)",
    );
    Regex::new(pattern).expect("the pattern is a constant")
});

/// A word that stands for no replacement, or an English sentence.
static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(?:(?i-u:n/?a|none|null|nil|todo|tbd|-+|not applicable|no changes?)|[A-Z][a-z]+(?:,? (?:[a-zA-Z'-]+|`[^`]+`)){3,})\.?$";
    Regex::new(pattern).expect("the pattern is a constant")
});

/// Diff markers, the prompt's quotation marker, and Markdown's code delimiter.
const LINE_PREFIXES: [&str; 5] = ["+", "-", "@@", ">", "`"];

/// Whether `new` contains a placeholder for omitted code.
pub fn has_elision(old: &[&str], new: &[&str]) -> bool {
    let is_new = |line: &&&str| !old.iter().any(|it| it.trim() == line.trim());
    new.iter().filter(is_new).any(|line| ELISION.is_match(&line.to_lowercase()))
}

/// Whether `new` describes the fix in words. Many parsers accept that as an expression or a command.
pub fn is_advice(old: &[&str], new: &[&str]) -> bool {
    let is_match = |line: &&str| ADVICE.is_match(line.trim());
    new.iter().all(is_match) && !old.iter().any(is_match)
}

/// Whether a line of `new` starts with a marker, or with one of `line_numbers`, as no line of `file` does.
pub fn has_copied_prefix(
    file: &[(u32, &str)],
    new: &[&str],
    line_numbers: RangeInclusive<u32>,
) -> bool {
    let find_prefix = |line: &str| {
        let text = line.trim_start();
        let (digits, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let is_numbered = digits.parse().is_ok_and(|number| line_numbers.contains(&number))
            && (rest.is_empty() || rest.starts_with([' ', '\t', ':', '|']));
        let marker = LINE_PREFIXES.into_iter().find(|prefix| line.starts_with(prefix));
        marker.or(is_numbered.then_some("number"))
    };
    let is_foreign = |prefix| !file.iter().any(|(_, line)| find_prefix(line) == Some(prefix));
    new.iter().filter_map(|line| find_prefix(line)).any(is_foreign)
}

/// Whether `new` adds or removes an invisible character, unless removing those is the whole fix.
pub fn changes_invisible_characters(old: &[&str], new: &[&str]) -> bool {
    let is_invisible = |c: &char| {
        escape::is_hidden(*c)
            || !c.is_ascii() && c.is_whitespace()
            || matches!(c, '\u{ad}' | '\u{200c}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}' | '\u{fffd}')
    };
    let (old, new) = (old.concat(), new.concat());
    let select_visible = |text: &str| {
        text.chars().filter(|c| !is_invisible(c) && !c.is_whitespace()).collect::<String>()
    };
    match new.chars().any(|c| is_invisible(&c)) {
        true => !old.chars().filter(is_invisible).eq(new.chars().filter(is_invisible)),
        false => {
            old.chars().any(|c| is_invisible(&c)) && select_visible(&old) != select_visible(&new)
        }
    }
}

/// Whether `new` repeats lines from `above` or `below` its range, which would duplicate them. Each
/// slice starts with the line nearest to the range, and none holds a blank line.
pub fn repeats_neighbours(old: &[&str], new: &[&str], above: &[&str], below: &[&str]) -> bool {
    let count =
        |lines: &[&str], line: &str| lines.iter().filter(|it| it.trim() == line.trim()).count();
    let is_surplus = |line: &str| count(new, line) > count(old, line);
    let is_statement = |line: &str| {
        line.contains(char::is_alphanumeric)
            && !["end", "fi", "done", "esac"].contains(&line.trim())
    };
    let repeats = |edge: Option<&&str>, neighbours: &[&str]| {
        let Some((edge, adjacent)) = edge.zip(neighbours.first()) else { return false };
        let window = &neighbours[..neighbours.len().min(new.len())];
        // A closing bracket is common, so it counts only at the same indentation and position.
        let repeats_edge = match is_statement(edge) {
            true => count(window, edge) > 0,
            false => edge == adjacent,
        };
        // The model edited the adjacent call too, which the range does not replace.
        let edits_adjacent_call = get_callee(edge).is_some_and(|callee| {
            get_callee(adjacent) == Some(callee)
                && !old.iter().any(|it| get_callee(it) == Some(callee))
        });
        edits_adjacent_call
            || repeats_edge && is_surplus(edge)
            || is_statement(adjacent) && new.contains(adjacent) && is_surplus(adjacent)
    };
    repeats(new.first(), above) || repeats(new.last(), below)
}

/// The text before the first parenthesis, unless it is a keyword that opens a condition or a loop.
fn get_callee(line: &str) -> Option<&str> {
    let callee = line.split_once('(')?.0.trim();
    (!matches!(callee, "" | "if" | "for" | "while" | "switch")).then_some(callee)
}
