//! Counts syntax errors.

use tree_sitter::Tree;

use crate::language::Language;
use crate::mask::{STRING, compute_bracket_balance};
use crate::preprocessor::preprocess_source;
use crate::source::{SourceText, blank_ranges, parse_tree};

/// The number of syntax errors. Grammars also reject some valid code, so compare two versions of a
/// file rather than expecting zero.
pub fn count_syntax_errors(path: &str, text: &str) -> usize {
    let source = SourceText::new(path, text);
    let Some(language) = source.language else {
        return count_unbalanced_brackets(&source.to_masked());
    };
    let tree = if language.is_c_like() {
        let hidden = preprocess_source(&source.to_masked()).hidden;
        parse_tree(&language.load_grammar(), &blank_ranges(&source.text, hidden))
    } else {
        parse_tree(&language.load_grammar(), &source.text)
    };
    let parsed = tree
        .map_or_else(|| count_unbalanced_brackets(&source.to_masked()), |t| count_error_nodes(&t));
    match language {
        // The grammar accepts most invalid indentation.
        Language::Python => parsed + count_indentation_errors(&source.to_masked()),
        // A new error can be inside an error node that a macro has already caused.
        Language::C | Language::Cpp => {
            parsed + count_unbalanced_brackets(&preprocess_source(&source.to_masked()).code)
        }
        _ => parsed,
    }
}

fn count_error_nodes(tree: &Tree) -> usize {
    let mut cursor = tree.walk();
    let mut count = 0;
    loop {
        let node = cursor.node();
        count += usize::from(node.is_error() || node.is_missing());
        if node.has_error() && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                // A missing token that the grammar keeps hidden has no node to count.
                return count.max(usize::from(tree.root_node().has_error()));
            }
        }
    }
}

fn count_unbalanced_brackets(masked: &[u8]) -> usize {
    let mut expected = Vec::new();
    let mut unmatched_count = 0;
    for byte in masked {
        match byte {
            b'(' => expected.push(b')'),
            b'[' => expected.push(b']'),
            b'{' => expected.push(b'}'),
            b')' | b']' | b'}' => {
                unmatched_count += usize::from(expected.pop_if(|b| b == byte).is_none())
            }
            _ => {}
        }
    }
    unmatched_count + expected.len()
}

fn count_indentation_errors(masked: &[u8]) -> usize {
    let mut levels: Vec<&[u8]> = Vec::new();
    let (mut errors, mut depth) = (0, 0);
    let (mut continued, mut opens_block) = (false, false);
    for line in masked.split(|byte| *byte == b'\n') {
        let content = line.trim_ascii();
        let Some(&last) = content.last() else { continue };
        if !continued {
            let indent = &line[..line.len() - line.trim_ascii_start().len()];
            let current = levels.last().copied().unwrap_or_default();
            if indent.len() > current.len() && indent.starts_with(current) {
                errors += usize::from(!opens_block);
                levels.push(indent);
            } else {
                levels.truncate(levels.partition_point(|level| level.len() <= indent.len()));
                let is_aligned = levels.last().copied().unwrap_or_default() == indent;
                errors += usize::from(opens_block || !is_aligned);
            }
        }
        depth = (depth + compute_bracket_balance(content)).max(0);
        continued = depth > 0 || last == b'\\' || last == STRING;
        opens_block = last == b':';
    }
    errors + usize::from(opens_block)
}
