//! Finds C and C++ functions and types by brace matching, to repair misparses caused by macros.

use std::collections::HashMap;
use std::ops::Range;

use super::builder::{Definition, OutlineBuilder};
use super::{SymbolKind, fallback};
use crate::mask::{is_upper_case, is_word_byte, iter_word_ranges};

/// Keywords that can precede `(` without naming a function.
const NON_FUNCTION_KEYWORDS: &str = "if for while switch catch return sizeof decltype noexcept throw requires \
    alignas __attribute__ __declspec void int char const";
/// Longer text before a brace is not treated as a function header.
const MAX_HEADER_BYTES: usize = 4096;

/// `code` is the file's text without comments, strings and directives.
pub(super) fn repair_definitions(code: &[u8], builder: &mut OutlineBuilder) {
    let (types, functions) =
        scan_definitions(code, builder).into_iter().partition(|it| it.kind == SymbolKind::Type);
    repair_types(types, builder);
    repair_functions(functions, builder);
}

fn repair_types<'t>(types: Vec<Definition<'t>>, builder: &mut OutlineBuilder<'t>) {
    let mut missed: HashMap<usize, Definition> =
        types.into_iter().map(|it| (it.name_offset, it)).collect();
    for parsed in &mut builder.definitions {
        match missed.remove(&parsed.name_offset) {
            Some(found) if parsed.kind == SymbolKind::Type => parsed.range.end = found.range.end,
            Some(found) => *parsed = found,
            None => {}
        }
    }
    builder.definitions.extend(missed.into_values());
}

fn repair_functions<'t>(mut missed: Vec<Definition<'t>>, builder: &mut OutlineBuilder<'t>) {
    let parsed: HashMap<usize, &Definition> = (builder.definitions.iter())
        .filter(|it| it.kind == SymbolKind::Function)
        .map(|it| (it.range.end, it))
        .collect();

    missed.retain(|found| {
        !parsed.get(&found.range.end).is_some_and(|parsed| {
            // Prefer the grammar's result for operators, unless its range starts on an earlier
            // line.
            (parsed.name_offset == found.name_offset || parsed.name.starts_with("operator"))
                && builder.get_line_number(parsed.range.start)
                    >= builder.get_line_number(found.range.start)
        })
    });
    let text = builder.text.as_bytes();
    builder.definitions.retain(|parsed| {
        let next = missed.partition_point(|found| found.range.end <= parsed.range.start);
        missed.get(next).is_none_or(|found| {
            let is_container = matches!(parsed.kind, SymbolKind::Type | SymbolKind::Module)
                && parsed.range.start < found.range.start
                && parsed.range.end >= found.range.end;
            let is_macro = text.get(parsed.range.start) == Some(&b'#');
            parsed.range.end <= found.range.start || is_container || is_macro
        })
    });
    builder.definitions.extend(missed);
}

fn scan_definitions<'t>(code: &[u8], builder: &OutlineBuilder<'t>) -> Vec<Definition<'t>> {
    let mut found = Vec::new();
    let mut open_types: Vec<Option<Definition>> = Vec::new();
    let (mut header_start, mut at) = (0, 0);
    while let Some(byte) = code.get(at) {
        at += 1;
        match byte {
            b';' => header_start = at,
            b'}' => {
                if let Some(mut closed) = open_types.pop().flatten() {
                    closed.range.end = at;
                    found.push(closed);
                }
                header_start = at;
            }
            b'{' => {
                let header = BlockHeader::parse(code, header_start..at - 1);
                if header.name.is_none() && !header.is_assignment {
                    open_types.push(header.to_type_definition(code, at - 1, builder));
                    header_start = at;
                    continue;
                }
                let before = code[..at - 1].trim_ascii_end().last().copied().unwrap_or(b')');
                let Some(end) = find_closing_brace(code, at) else { break };
                at = end;
                // In `Name() : a{1} {`, the first braces are not the body.
                if header.has_initialisers && (is_word_byte(before) || before == b'>') {
                    continue;
                }
                found.extend(header.to_function_definition(code, end, builder));
                header_start = end;
            }
            _ => {}
        }
    }
    found
}

fn find_closing_brace(code: &[u8], from: usize) -> Option<usize> {
    let mut depth = 1;
    let closes = |byte: &u8| {
        depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
        depth == 0
    };
    code[from..].iter().position(closes).map(|at| from + at + 1)
}

/// The text before an opening brace.
#[derive(Default)]
struct BlockHeader {
    start: usize,
    name: Option<Range<usize>>,
    /// The last `struct`, `class`, `enum`, `union` or `namespace`.
    keyword: Option<Range<usize>>,
    is_assignment: bool,
    has_initialisers: bool,
}

impl BlockHeader {
    fn parse(code: &[u8], range: Range<usize>) -> Self {
        let mut header = Self { start: range.start, ..Self::default() };
        if code[range.clone()].trim_ascii().len() > MAX_HEADER_BYTES {
            return header;
        }
        let (mut depth, mut angle_depth, mut gap_start) = (0, 0, range.start);
        // The end of the last macro call that ends its line. The header starts after it.
        let mut after_macro = range.start;
        for word in iter_word_ranges(code, range.clone()).chain(Some(range.end..range.end)) {
            for at in gap_start..word.start {
                match code[at] {
                    b'(' | b'[' => depth += 1,
                    b')' | b']' => depth -= 1,
                    _ if depth > 0 => {}
                    b'<' => angle_depth += 1,
                    b'>' => angle_depth -= 1,
                    b'=' if angle_depth <= 0 && !is_operator(&code[range.start..at]) => {
                        return Self { is_assignment: true, ..Self::default() };
                    }
                    b':' if header.name.is_some()
                        && header.keyword.is_none()
                        && is_lone_colon(code, at) =>
                    {
                        header.has_initialisers = true;
                        return header;
                    }
                    b':' if is_lone_colon(code, at) => {
                        (header.start, after_macro) = (at + 1, at + 1)
                    }
                    b'\n' if after_macro < gap_start && header.is_macro(code) => after_macro = at,
                    _ => {}
                }
            }
            gap_start = word.end;
            let text = &code[word.clone()];
            let is_called = code[word.end..range.end].trim_ascii_start().starts_with(b"(");
            if depth > 0 || (angle_depth > 0 && header.name.is_none() && text != b"operator") {
                continue;
            }
            if matches!(text, b"struct" | b"class" | b"enum" | b"union" | b"namespace") {
                header.keyword = Some(word);
                header.name = None;
                header.start = after_macro;
            } else if (is_called || text == b"operator")
                && !NON_FUNCTION_KEYWORDS.split(' ').any(|it| it.as_bytes() == text)
                && (header.name.is_none() || header.is_macro(code))
            {
                header.name = Some(word);
                header.start = after_macro;
            }
        }
        // In `struct ALIGNED(8) name {`, the parentheses belong to an attribute.
        let ends_in_word = code[range].trim_ascii_end().last().copied().is_some_and(is_word_byte);
        if depth != 0 || (header.is_macro(code) && (ends_in_word || header.keyword.is_some())) {
            header.name = None;
        }
        header
    }

    /// The type whose body opens at `brace`. The caller sets the end of its range.
    fn to_type_definition<'t>(
        &self,
        code: &[u8],
        brace: usize,
        builder: &OutlineBuilder<'t>,
    ) -> Option<Definition<'t>> {
        let keyword = self.keyword.clone().filter(|it| &code[it.clone()] != b"namespace")?;
        let bases = (keyword.end..brace).find(|at| is_lone_colon(code, *at)).unwrap_or(brace);
        let mut names =
            iter_word_ranges(code, keyword.end..bases).filter(|it| &code[it.clone()] != b"final");
        let name = names.next().filter(|_| names.next().is_none())?;
        let supertypes = fallback::parse_supertypes(code, bases..brace, builder);
        Some(Definition {
            supertypes,
            ..builder.create_definition(SymbolKind::Type, name, keyword.start..brace)
        })
    }

    fn is_macro(&self, code: &[u8]) -> bool {
        self.name.clone().is_some_and(|name| is_upper_case(&code[name]))
    }

    fn to_function_definition<'t>(
        &self,
        code: &[u8],
        end: usize,
        builder: &OutlineBuilder<'t>,
    ) -> Option<Definition<'t>> {
        let mut name = self.name.clone()?;
        let start = (self.start..=name.start).find(|at| !code[*at].is_ascii_whitespace())?;
        let mut owner = None;
        if self.is_macro(code) && start == name.start && !self.has_initialisers {
            // `TEST(suite, name) {` takes its owner and name from its arguments.
            let close = (name.end..end).find(|at| code[*at] == b')')?;
            let mut arguments = iter_word_ranges(code, name.end..close);
            if let Some(first) = arguments.next() {
                let second = arguments.next();
                owner = second.is_some().then(|| builder.get_text(first.clone()));
                name = second.unwrap_or(first);
            }
        } else {
            name.start -= usize::from(code[..name.start].ends_with(b"~"));
            if let Some(scope) = code[..name.start].strip_suffix(b"::") {
                let scope = &scope[start.min(scope.len())..];
                let end = match scope.ends_with(b">") {
                    true => scope.iter().rposition(|byte| *byte == b'<').unwrap_or_default(),
                    false => scope.len(),
                };
                owner = iter_word_ranges(code, start..start + end)
                    .last()
                    .map(|word| builder.get_text(word));
            }
        }
        let range = start.min(name.start)..end;
        Some(Definition { owner, ..builder.create_definition(SymbolKind::Function, name, range) })
    }
}

/// Whether an `=` after this text is part of a name like `operator+=`.
fn is_operator(before: &[u8]) -> bool {
    let symbols = before.iter().rev().take_while(|byte| !is_word_byte(**byte)).count();
    before[..before.len() - symbols].ends_with(b"operator")
}

fn is_lone_colon(code: &[u8], at: usize) -> bool {
    code[at] == b':' && code.get(at + 1) != Some(&b':') && !code[..at].ends_with(b":")
}
