//! Removes the parts of C and C++ source that the grammar cannot parse without a preprocessor.

use std::ops::Range;

use crate::mask::{
    compute_bracket_balance, fill_except_newlines, is_upper_case, is_word_byte, iter_line_ranges,
    iter_word_ranges,
};

/// The maximum distance from a macro back to its `class` or `struct` keyword.
const LOOK_BACK_BYTES: usize = 100;

pub(crate) struct PreprocessedSource {
    /// Ranges to hide from the grammar: conditionals, conflicting branches and attribute macros.
    pub hidden: Vec<Range<usize>>,
    /// The masked text without `hidden` and without any directive.
    pub code: Vec<u8>,
}

/// An `#if` that has not reached its `#endif`.
struct Conditional {
    branch_start: usize,
    /// The open branch is `#if 0`, or an earlier branch left a construct unfinished.
    hide_branch: bool,
    balance_before: isize,
    /// The bracket balance after the first branch that leaves a construct unfinished.
    unfinished: Option<isize>,
}

pub(crate) fn preprocess_source(masked: &[u8]) -> PreprocessedSource {
    let mut code = masked.to_vec();
    let mut hidden: Vec<Range<usize>> = Vec::new();
    let mut open: Vec<Conditional> = Vec::new();
    let (mut balance, mut last_byte) = (0, b';');
    let mut lines = iter_line_ranges(masked);
    while let Some(mut line) = lines.next() {
        let content = masked[line.clone()].trim_ascii();
        let Some(directive) = content.strip_prefix(b"#").map(<[u8]>::trim_ascii) else {
            balance += compute_bracket_balance(content);
            last_byte = content.last().copied().unwrap_or(last_byte);
            continue;
        };
        while masked[line.clone()].trim_ascii_end().ends_with(b"\\")
            && let Some(next) = lines.next()
        {
            line.end = next.end;
        }
        fill_except_newlines(&mut code[line.clone()], b' ');
        let ends = directive.starts_with(b"endif");
        if directive.starts_with(b"if") {
            open.push(Conditional {
                branch_start: line.end,
                hide_branch: directive == b"if 0",
                balance_before: balance,
                unfinished: None,
            });
        } else if (ends || directive.starts_with(b"el"))
            && let Some(mut conditional) = open.pop()
        {
            if conditional.hide_branch {
                hidden.truncate(hidden.partition_point(|at| at.start < conditional.branch_start));
                hidden.push(conditional.branch_start..line.start);
                balance = conditional.unfinished.unwrap_or(conditional.balance_before);
            } else if balance != conditional.balance_before || last_byte == b')' {
                conditional.unfinished = Some(balance);
            }
            if !ends {
                let hide_branch = conditional.unfinished.is_some();
                open.push(Conditional { branch_start: line.end, hide_branch, ..conditional });
            }
        } else {
            continue;
        }
        // A comment that starts on this line may continue on the next, so it is not hidden.
        hidden.push(line.start..line.start + masked[line].trim_ascii_end().len());
    }
    hidden.iter().for_each(|range| fill_except_newlines(&mut code[range.clone()], b' '));
    let upper_case_words: Vec<_> = iter_word_ranges(&code, 0..code.len())
        .filter(|word| is_upper_case(&code[word.clone()]))
        .collect();
    for word in upper_case_words {
        if is_attribute_macro(&code, &word) {
            fill_except_newlines(&mut code[word.clone()], b' ');
            hidden.push(word);
        }
    }
    PreprocessedSource { hidden, code }
}

/// `API int f()`, `class API Name {`, or `BEGIN_NAMESPACE` on a line of its own.
fn is_attribute_macro(code: &[u8], word: &Range<usize>) -> bool {
    let before = code[word.start.saturating_sub(LOOK_BACK_BYTES)..word.start].trim_ascii_end();
    let after = code[word.end..].trim_ascii_start();
    let (next, rest) = after.split_at(after.iter().take_while(|byte| is_word_byte(**byte)).count());
    let Some(&following) = rest.trim_ascii_start().first() else { return false };
    if next.is_empty() || next == b"const" || next == b"final" || next == b"operator" {
        return false;
    }
    if before.ends_with(b"class") || before.ends_with(b"struct") {
        return matches!(following, b'{' | b':') || is_word_byte(following);
    }
    let alone = code[word.end..code.len() - after.len()].contains(&b'\n');
    is_word_byte(following)
        || matches!(following, b'*' | b'&' | b'<')
        || (following == b':' && (alone || next == b"std"))
        || (following == b'{' && next == b"namespace")
}
