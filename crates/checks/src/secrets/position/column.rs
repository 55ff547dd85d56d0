//! The cells under a secret name in a table: CSV, TSV, Markdown, or the rows of an SQL `INSERT`.

use super::call;
use crate::path_classification::has_extension;
use crate::secrets::line::ScannedLine;
use crate::secrets::name::SecretName;
use crate::secrets::source::{Evidence, SourceScan};

/// Returns the index of the line after the table, or 0 if `name` heads no column.
pub(super) fn find_secrets(
    source: &mut SourceScan,
    header: &ScannedLine,
    name: &SecretName,
) -> usize {
    const MAX_HEADER_LENGTH: usize = 1024;
    if header.text.len() > MAX_HEADER_LENGTH {
        return 0;
    }
    let is_rule = |text: &&str| text.contains("--") && text.chars().all(|c| "|-: ".contains(c));
    if header.index == 0 && has_extension(source.path, &["csv", "tsv"]) {
        let separator = ['\t', ';'].into_iter().find(|c| header.text.contains(*c));
        add_cells(source, header, name, separator.unwrap_or(','));
        // The header may name more secret columns.
        0
    } else if header.text.contains('|') && source.lines.get(header.index + 1).is_some_and(is_rule) {
        add_cells(source, header, name, '|')
    } else {
        add_inserted_values(source, header, name);
        0
    }
}

fn add_cells(
    source: &mut SourceScan,
    header: &ScannedLine,
    name: &SecretName,
    separator: char,
) -> usize {
    let column = header.text[..name.range.start].matches(separator).count();
    let mut index = header.index + 1;
    while let Some(row) = source.parse_line(index).filter(|row| row.text.contains(separator)) {
        let is_in_string = |offset| separator != '|' && row.find_enclosing_string(offset).is_some();
        let ends = row.text.match_indices(separator).map(|(offset, _)| offset);
        let mut ends = ends.filter(|offset| !is_in_string(*offset)).chain([row.text.len()]);
        let start = column.checked_sub(1).map_or(Some(0), |it| Some(ends.nth(it)? + 1));
        if let (Some(start), Some(end)) = (start, ends.next()) {
            let padding = [' ', '"', '`'];
            let cell = row.text[start..end].trim_start_matches(padding);
            let range = end - cell.len()..end - cell.len() + cell.trim_end_matches(padding).len();
            let evidence = if separator == '|' { Evidence::Indirect } else { Evidence::Direct };
            source.add_named(name, &row.slice_literal(range), evidence);
        }
        index += 1;
    }
    index
}

fn add_inserted_values(source: &mut SourceScan, header: &ScannedLine, name: &SecretName) {
    let Some((statement, columns)) = header.text[..name.range.start].rsplit_once('(') else {
        return;
    };
    if !statement.to_ascii_lowercase().contains("insert into") || columns.contains(')') {
        return;
    }
    let column = columns.matches(',').count();
    let add_rows = |source: &mut SourceScan, line: &ScannedLine, start: usize| {
        for (offset, _) in line.text[start..].match_indices('(') {
            let before = line.get_window_before(start + offset).trim_end().to_ascii_lowercase();
            if (before.is_empty() || before.ends_with("values") || before.ends_with("),"))
                && let Some(Some(literal)) =
                    call::parse_arguments(source, line, start + offset).get(column)
            {
                source.add_named(name, literal, Evidence::Direct);
            }
        }
    };
    add_rows(source, header, name.range.end);
    let mut index = header.index + 1;
    let is_row = |line: &ScannedLine| {
        let text = line.text.trim_start();
        text.starts_with('(') || text.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("values"))
    };
    while let Some(row) = source.parse_line(index).filter(is_row)
        && !row.text.to_ascii_lowercase().contains("insert into")
    {
        add_rows(source, &row, 0);
        index += 1;
    }
}
