//! Outlines a file without a grammar, from its keywords, indentation and words.

use std::ops::Range;

use super::builder::{Definition, OutlineBuilder, RawReference};
use super::{Import, ReferenceKind, SymbolKind};
use crate::mask::{COMMENT, STRING, is_word_byte, iter_line_ranges, iter_word_ranges};
use crate::source::SourceText;

/// Files in which a line that starts with `class` or `function` defines nothing.
const NON_CODE_EXTENSIONS: &str =
    "md mdx rst txt adoc json yml yaml toml xml html csv tsv lock svg snap";

/// `code` is the masked form of the text that starts at `offset`.
pub(super) fn read_words(code: &[u8], offset: usize, builder: &mut OutlineBuilder) {
    // The last name at each depth of brackets.
    let mut previous = vec![None];
    let mut gap_start = 0;
    for word in iter_word_ranges(code, 0..code.len()) {
        let name = builder.get_text(offset + word.start..offset + word.end);
        let before = &code[..word.start];
        let accessor = [".", "::", "->", "?."].iter().any(|it| before.ends_with(it.as_bytes()));
        for byte in &code[gap_start..word.start] {
            match byte {
                b'(' | b'[' => previous.push(None),
                b')' | b']' if previous.len() > 1 => drop(previous.pop()),
                _ => {}
            }
        }
        gap_start = word.end;
        let qualifier = previous.last_mut().and_then(|it| it.replace(name)).filter(|_| accessor);
        let kind = match code.get(word.end) {
            _ if is_keyword(name) && !accessor => continue,
            Some(b'(') => ReferenceKind::Call,
            _ if accessor => ReferenceKind::Member,
            _ if name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) => {
                ReferenceKind::Type
            }
            _ => ReferenceKind::Name,
        };
        builder.references.push(RawReference {
            name,
            offset: offset + word.start,
            kind,
            qualifier,
        });
    }
}

pub(super) fn read_outline(source: &SourceText, builder: &mut OutlineBuilder) {
    let code = source.to_masked();
    read_words(&code, 0, builder);
    if NON_CODE_EXTENSIONS.split(' ').any(|extension| extension == source.extension) {
        return;
    }
    // The definitions that are still open, each with its indentation.
    let mut open: Vec<(usize, Definition)> = Vec::new();
    let (mut last_end, mut in_string, mut header_depth) = (0, false, 0);
    for line in iter_line_ranges(&code) {
        let content = code[line.clone()].trim_ascii();
        let indent = line.len() - code[line.clone()].trim_ascii_start().len();
        let range = line.start + indent..line.start + indent + content.len();
        if content.is_empty() {
            if code[line.clone()].contains(&COMMENT) {
                builder.record_preamble(line);
            }
            continue;
        }
        let continues = in_string || header_depth > 0 || content.starts_with(b"{");
        let closes = is_block_end(content);
        while let Some((outer, mut definition)) = open.pop_if(|it| !continues && it.0 >= indent) {
            let is_own_closer = closes && outer == indent;
            definition.range.end = if is_own_closer { range.end } else { last_end };
            finish_definition(definition, &code, builder);
        }
        let in_function = open.last().is_some_and(|(_, it)| it.kind == SymbolKind::Function);
        if in_string {
            // A continuation line of a string declares nothing.
        } else if header_depth > 0 {
            header_depth += compute_parenthesis_balance(content);
        } else if let Some(definition) = parse_definition(&code, range.clone(), builder) {
            if !(in_function && definition.kind == SymbolKind::Value) {
                header_depth = compute_parenthesis_balance(content);
                open.push((indent, definition));
            }
        } else if content.starts_with(b"@") {
            builder.record_preamble(range.clone());
        } else if let Some(import) = parse_import(&code, range.clone(), builder) {
            builder.imports.push(import);
        }
        in_string = content.ends_with(&[STRING]);
        last_end = range.end;
    }
    for (_, mut definition) in open {
        definition.range.end = last_end;
        finish_definition(definition, &code, builder);
    }
}

fn finish_definition<'t>(
    mut definition: Definition<'t>,
    code: &[u8],
    builder: &mut OutlineBuilder<'t>,
) {
    let has_code = |byte: &u8| matches!(byte, b'{' | b'=' | b'\n');
    definition.has_body = definition.kind != SymbolKind::Function
        || code[definition.range.clone()].iter().any(has_code)
        || code[definition.range.clone()].ends_with(b" end");
    builder.definitions.push(definition);
}

fn compute_parenthesis_balance(code: &[u8]) -> isize {
    code.iter().map(|byte| isize::from(*byte == b'(') - isize::from(*byte == b')')).sum()
}

fn is_block_end(line: &[u8]) -> bool {
    let word = line.split(|byte| !is_word_byte(*byte)).next().unwrap_or_default();
    line.first().is_some_and(|first| b"})]".contains(first))
        || matches!(word, b"end" | b"End" | b"endfunction" | b"endmacro")
}

fn parse_definition<'t>(
    code: &[u8],
    line: Range<usize>,
    builder: &OutlineBuilder<'t>,
) -> Option<Definition<'t>> {
    let mut rest = iter_word_ranges(code, line.clone()).peekable();
    let mut gap_start = line.start;
    let mut declared = None;
    // Modifiers, then one or more keywords, as in `enum class`, then the name.
    while let Some(word) = rest.peek() {
        let gap = code[gap_start..word.start].trim_ascii();
        let text = builder.get_text(word.clone());
        let is_last = !code[word.end..line.end].starts_with(b" ");
        match classify_keyword(text) {
            _ if !gap.is_empty() && gap != b"@" => break,
            _ if declared.is_some() && is_last => break,
            Some(kind) if declared != Some(SymbolKind::Function) => declared = Some(kind),
            None if declared.is_none() && (is_modifier(text) || gap == b"@") => {}
            _ => break,
        }
        gap_start = word.end;
        rest.next();
    }
    let Some(kind) = declared else { return parse_keywordless_function(code, line, builder) };
    let mut start = (gap_start..line.end).find(|at| code[*at] != b' ')?;
    if code[start] == b'<' {
        // Type parameters come first in `fun <T> name()`.
        start = (start..line.end).find(|at| code[*at..].starts_with(b"> "))? + 2;
    }
    let (owner, name) = parse_qualified_name(code, start..line.end, builder)?;
    let mut definition =
        Definition { owner, ..builder.create_definition(kind, name.clone(), line.clone()) };
    if kind == SymbolKind::Type {
        definition.supertypes = parse_supertypes(code, name.end..line.end, builder);
    }
    Some(definition)
}

/// The last two components of a path such as `M.sub:name`, which must start at `within.start`.
fn parse_qualified_name<'t>(
    code: &[u8],
    within: Range<usize>,
    builder: &OutlineBuilder<'t>,
) -> Option<(Option<&'t str>, Range<usize>)> {
    let mut parts = iter_word_ranges(code, within.clone());
    let mut name = parts.next().filter(|first| first.start == within.start)?;
    let mut owner = None;
    for next in parts {
        match &code[name.end..next.start] {
            b"-" => name.end = next.end,
            b"." | b"::" => owner = Some(builder.get_text(std::mem::replace(&mut name, next))),
            b":" if code[next.end..].starts_with(b"(") => {
                owner = Some(builder.get_text(std::mem::replace(&mut name, next)));
            }
            _ => break,
        }
    }
    Some((owner, name))
}

/// `name = function(…)`, a shell's `name() {`, or `Type name(…) {`.
fn parse_keywordless_function<'t>(
    code: &[u8],
    line: Range<usize>,
    builder: &OutlineBuilder<'t>,
) -> Option<Definition<'t>> {
    let open = (line.clone()).find(|at| code[*at] == b'(')?;
    let head = code[line.start..open].trim_ascii_end();
    let tail = &code[open..line.end];
    let assigned = head.strip_suffix(b"function").map(<[u8]>::trim_ascii_end);
    let head = match assigned.and_then(|it| it.strip_suffix(b"=").or(it.strip_suffix(b"<-"))) {
        Some(target) => target.trim_ascii_end(),
        None => {
            let first = builder.get_text(iter_word_ranges(code, line.start..open).next()?);
            let is_typed = head.contains(&b' ')
                && tail.ends_with(b"{")
                && compute_parenthesis_balance(tail) == 0;
            let is_shell = !head.contains(&b'.')
                && code[open..]
                    .strip_prefix(b"()")
                    .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"));
            let is_plain = head.iter().all(|it| is_word_byte(*it) || b" <>[],?*&:-".contains(it));
            let is_statement = is_keyword(first) && !is_modifier(first) && !is_type_word(first);
            (is_plain && !is_statement && (is_typed || is_shell)).then_some(head)?
        }
    };
    let start = head.iter().rposition(|byte| b" *&".contains(byte)).map_or(0, |at| at + 1);
    let (owner, name) = parse_qualified_name(code, line.start + start..line.end, builder)?;
    let definition =
        Definition { owner, ..builder.create_definition(SymbolKind::Function, name, line) };
    (!is_keyword(&definition.name)).then_some(definition)
}

/// The capitalised words after a type's name, outside any brackets.
pub(super) fn parse_supertypes<'t>(
    code: &[u8],
    rest: Range<usize>,
    builder: &OutlineBuilder<'t>,
) -> Vec<&'t str> {
    let (mut depth, mut gap_start) = (0, rest.start);
    let outside = iter_word_ranges(code, rest).filter(|word| {
        for byte in &code[gap_start..word.start] {
            depth += i32::from(b"([{<=".contains(byte)) - i32::from(b")]>".contains(byte));
        }
        gap_start = word.end;
        depth == 0 && code[word.start].is_ascii_uppercase()
    });
    outside.map(|word| builder.get_text(word)).collect()
}

fn parse_import(code: &[u8], line: Range<usize>, builder: &OutlineBuilder) -> Option<Import> {
    let (keyword, rest) = builder.get_text(line.clone()).split_once([' ', '('])?;
    let is_import =
        matches!(keyword, "import" | "require" | "source" | "use" | "alias" | "#import");
    if !is_import || code[line.clone()].contains(&b'=') {
        return None;
    }
    let module = rest.split_whitespace().next()?.trim_matches(['"', '\'', ';', ')', '<', '>']);
    let last = module.rsplit('.').next().filter(|last| last.starts_with(char::is_uppercase));
    let names = last.map(str::to_owned).into_iter().collect();
    Some(Import { line: builder.get_line_number(line.start), module: module.to_owned(), names })
}

fn classify_keyword(word: &str) -> Option<SymbolKind> {
    Some(match word {
        "fun" | "func" | "fn" | "function" | "def" | "defp" | "defmacro" | "sub" | "proc"
        | "procedure" | "macro" | "rpc" => SymbolKind::Function,
        "class" | "struct" | "enum" | "interface" | "trait" | "protocol" | "object" | "actor"
        | "extension" | "record" | "type" | "typealias" | "mixin" | "contract" | "message"
        | "service" | "impl" => SymbolKind::Type,
        "val" | "var" | "let" | "const" => SymbolKind::Value,
        "module" | "defmodule" | "namespace" => SymbolKind::Module,
        _ => return None,
    })
}

#[rustfmt::skip]
fn is_modifier(word: &str) -> bool {
    matches!(
        word,
        "public" | "private" | "protected" | "internal" | "fileprivate" | "open" | "final"
            | "abstract" | "static" | "override" | "sealed" | "data" | "case" | "inline" | "inner"
            | "suspend" | "async" | "export" | "pub" | "local" | "lazy" | "implicit" | "mutating"
            | "operator" | "infix" | "companion" | "annotation" | "lateinit" | "extern" | "weak"
    )
}

fn is_type_word(word: &str) -> bool {
    matches!(word, "void" | "int" | "char" | "long" | "unsigned" | "bool" | "double" | "float")
}

#[rustfmt::skip]
fn is_keyword(word: &str) -> bool {
    classify_keyword(word).is_some()
        || is_modifier(word)
        || is_type_word(word)
        || matches!(
            word,
            "if" | "else" | "elif" | "elseif" | "then" | "fi" | "for" | "while" | "do" | "done"
                | "in" | "is" | "as" | "end" | "esac" | "return" | "break" | "continue" | "switch"
                | "when" | "match" | "try" | "catch" | "finally" | "throw" | "guard" | "new"
                | "import" | "package" | "true" | "false" | "null" | "nil" | "this" | "self"
                | "and" | "or" | "not" | "extends" | "with" | "await" | "sizeof" | "ifdef"
                | "ifndef" | "endif" | "defined"
        )
}
