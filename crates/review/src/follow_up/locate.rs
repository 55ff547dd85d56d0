//! Finds the current location of an earlier finding's code.

use firstpass_change::FileStatus;
use firstpass_types::Location;

use crate::input::ReviewInput;
use crate::text::remove_whitespace;
use firstpass_report::Finding;

/// `None` if the finding's lines were changed or removed.
pub fn locate_finding(input: &ReviewInput, finding: &Finding) -> Option<Location> {
    let mut expected_lines: Vec<String> =
        finding.list_flagged_lines().into_iter().map(remove_whitespace).collect();
    expected_lines.retain(|line| !line.is_empty());
    if expected_lines.is_empty() || finding.is_in_message() {
        return None;
    }
    let has_own_file =
        input.get_file(&finding.path).is_some_and(|it| it.status != FileStatus::Deleted)
            || input.get_document(finding.side, &finding.path).is_some();
    if has_own_file {
        return locate_in_file(input, finding, &finding.path, &expected_lines);
    }
    // The diff does not record the first path of a file that was added and then renamed.
    let new_names = input.change.files.iter().filter(|file| file.status != FileStatus::Modified);
    new_names
        .into_iter()
        .find_map(|file| locate_in_file(input, finding, &file.path, &expected_lines))
}

fn locate_in_file(
    input: &ReviewInput,
    finding: &Finding,
    path: &str,
    expected_lines: &[String],
) -> Option<Location> {
    let line_ranges: Vec<(u32, u32)> = input.with_lines(finding.side, path, |lines| {
        let stripped_lines = lines.iter().map(|(number, text)| (*number, remove_whitespace(text)));
        let stripped_lines: Vec<_> = stripped_lines.filter(|(_, text)| !text.is_empty()).collect();
        let equal = stripped_lines
            .windows(expected_lines.len())
            .filter(|it| it.iter().map(|it| &it.1).eq(expected_lines));
        equal.map(|window| (window[0].0, window[window.len() - 1].0)).collect()
    });
    let document = input.get_document(finding.side, path);
    let outline = document.as_ref().map(|document| document.outline());
    let name_at = |line| {
        outline
            .and_then(|it| Some(it.format_qualified_name(it.iter_enclosing_symbols(line).next()?)))
    };
    // If the finding's symbol still exists, ignore identical lines in other symbols.
    let has_own_symbol = outline.zip(finding.symbol.as_ref()).is_some_and(|(outline, name)| {
        outline.symbols.iter().any(|symbol| outline.format_qualified_name(symbol) == *name)
    });
    let (start_line, end_line) = line_ranges
        .into_iter()
        .filter(|(first, _)| !has_own_symbol || name_at(*first) == finding.symbol)
        .min_by_key(|(first, _)| first.abs_diff(finding.start_line))?;
    Some(Location { path: path.to_owned(), side: finding.side, start_line, end_line })
}
