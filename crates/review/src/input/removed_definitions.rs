//! The definitions that a change removes.

use std::collections::{BTreeSet, HashSet};
use std::sync::OnceLock;

use firstpass_change::{Change, FileDiff, LineKind};
use firstpass_syntax::{Outline, Symbol, SymbolKind};
use firstpass_types::{Side, Span};

use super::ReviewInput;
use super::reader::Document;
use crate::text::list_positioned_lines;

/// One lazily computed list for each file of the change.
pub struct RemovedDefinitions(Vec<OnceLock<Vec<Symbol>>>);

impl RemovedDefinitions {
    pub fn new(change: &Change) -> Self {
        Self(change.files.iter().map(|_| OnceLock::new()).collect())
    }
}

/// The symbols of the old file whose names are on removed lines.
pub fn get_for_file<'a>(input: &'a ReviewInput, path: &str) -> &'a [Symbol] {
    let Some(index) = input.find_file_index(path) else { return &[] };
    let file = &input.change.files[index];
    input.removed_definitions.0[index].get_or_init(|| {
        let old = match input.get_document(Side::New, path) {
            Some(new) => Some(build_reduced_old_text(file, &new)),
            None => input.reader.read_text(Side::Old, file.base_path()),
        };
        let removed = file.lines().filter(|line| line.kind == LineKind::Removed);
        let removed: HashSet<u32> = removed.filter_map(|line| line.old).collect();
        let symbols =
            old.into_iter().flat_map(|old| Outline::parse(file.base_path(), &old).symbols);
        symbols.filter(|symbol| removed.contains(&symbol.name_line)).collect()
    })
}

/// The old file with its unchanged functions replaced by blank lines. They make up most of a file,
/// and parsing is the slowest step of planning.
fn build_reduced_old_text(file: &FileDiff, new: &Document) -> String {
    let mut is_omitted = vec![false; new.line_count() as usize + 1];
    for line in list_unchanged_functions(file, new).flat_map(Span::lines) {
        if let Some(flag) = is_omitted.get_mut(line as usize) {
            *flag = true;
        }
    }
    let mut changes = list_positioned_lines(file).filter(|(_, line)| line.is_changed()).peekable();
    let mut old = String::new();
    for (number, text) in new.lines(new.full_span()) {
        let mut is_added = false;
        while let Some((_, line)) = changes.next_if(|(position, _)| *position <= number) {
            match line.kind {
                LineKind::Removed => old.extend([line.text.as_str(), "\n"]),
                _ => is_added = true,
            }
        }
        if !is_added {
            old.extend([if is_omitted[number as usize] { "" } else { text }, "\n"]);
        }
    }
    old.extend(changes.flat_map(|(_, line)| [line.text.as_str(), "\n"]));
    old
}

fn list_unchanged_functions<'a>(
    file: &FileDiff,
    new: &'a Document,
) -> impl Iterator<Item = Span> + 'a {
    let changed = list_positioned_lines(file).filter(|(_, line)| line.is_changed());
    let changed: BTreeSet<u32> = changed.map(|(position, _)| position).collect();
    // Where indentation delimits functions, lines removed directly below one may have been part of
    // it.
    let is_untouched = move |span: &Span| {
        let is_blank = |line: &u32| new.get_line(*line).is_some_and(|text| text.trim().is_empty());
        let next = (span.last + 1..).find(|line| !is_blank(line)).unwrap_or(span.last);
        changed.range(span.first..=next).next().is_none()
    };
    // A function's lines may also open or close its enclosing block; such a function must stay.
    let has_balanced_brackets = |span: &Span| {
        let step = |byte| match byte {
            b'(' | b'[' | b'{' => 1,
            b')' | b']' | b'}' => -1,
            _ => 0,
        };
        let mut bytes = new.lines(*span).flat_map(|(_, text)| text.bytes());
        bytes.try_fold(0_i32, |depth, byte| Some(depth + step(byte)).filter(|it| *it >= 0))
            == Some(0)
    };
    let functions = new.outline().symbols.iter().filter(|it| it.kind == SymbolKind::Function);
    functions.map(Span::from).filter(is_untouched).filter(has_balanced_brackets)
}

#[cfg(test)]
mod tests {
    use firstpass_settings::Settings;

    use super::*;
    use crate::fixtures::{build_file_diff, build_input};

    fn list_removed_definitions(path: &str, diff: &str) -> Vec<(String, Option<String>, u32)> {
        let lines: Vec<String> = diff.lines().map(str::to_owned).collect();
        let input = build_input(vec![build_file_diff(path, &[lines])], &Settings::default());
        let symbols = get_for_file(&input, path).iter();
        symbols.map(|it| (it.name.clone(), it.owner.clone(), it.name_line)).collect()
    }

    #[test]
    fn a_removed_method_keeps_its_owner_and_line_among_untouched_ones() {
        let diff = " class Cart:\n     def add(self):\n         pass\n+    LIMIT = 3\n     def size(self):\n         \
            return 1\n     def total(self):\n         return 2\n-    def clear(self):\n-        pass";
        assert_eq!(
            list_removed_definitions("cart.py", diff),
            [("clear".into(), Some("Cart".into()), 8)]
        );
    }

    #[test]
    fn a_local_at_the_end_of_a_function_is_no_loss() {
        assert_eq!(
            list_removed_definitions(
                "cart.py",
                " def total():\n     start()\n \n-    count = 1\n def other():\n     pass"
            ),
            []
        );
    }

    #[test]
    fn a_function_that_shares_a_line_with_its_class_stays() {
        let diff = " class Cart { void add() {\n }\n int size;\n-void clear() {}\n }";
        assert_eq!(
            list_removed_definitions("Cart.java", diff),
            [("clear".into(), Some("Cart".into()), 4)]
        );
    }
}
