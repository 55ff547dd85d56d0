//! What `--plan` prints.

use std::fmt::Write as _;

use anstyle::Style;
use firstpass_report::escape::escape_name;
use firstpass_review::preview::{PlannedFile, PlannedUnit, Preview};
use firstpass_types::Category;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const MAX_PATH_COLUMN: usize = 60;

pub fn render_plan(preview: &Preview, verbose: bool) -> String {
    if preview.files.is_empty() {
        return "There is nothing to review.\n".to_owned();
    }
    let width = preview
        .files
        .iter()
        .map(|file| file.path.chars().count())
        .max()
        .unwrap_or(0)
        .min(MAX_PATH_COLUMN);
    let mut text = format!("{BOLD}{:width$}  risk  lines  treatment{BOLD:#}\n", "file");
    for file in &preview.files {
        let (path, risk, lines) = (escape_name(&file.path), file.risk, file.changed_lines);
        let _ =
            writeln!(text, "{path:width$}  {risk:>4}  {lines:>5}  {}", describe_review_mode(file));
    }
    for (unit, number) in preview.units.iter().zip(1..) {
        text += &render_unit(unit, number, verbose);
    }
    for note in &preview.notes {
        let _ = write!(text, "\nnote: {}\n", super::plain(note));
    }
    let requests = preview.units.len() * preview.passes as usize;
    let cost = preview.cost.map(|cost| format!(", cost {cost:.4}")).unwrap_or_default();
    let _ = writeln!(
        text,
        "\n{BOLD}{}, about {} input tokens{cost}{BOLD:#} (budget {}). Tool calls and verification come on top.",
        format_count(requests, "review request"),
        preview.input_tokens,
        preview.max_input_tokens
    );
    if !verbose && preview.units.iter().any(|unit| !unit.context.is_empty()) {
        let _ =
            writeln!(text, "{DIM}Add -v to see the related code that was chosen, and why.{DIM:#}");
    }
    text
}

fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn describe_review_mode(file: &PlannedFile) -> String {
    match &file.reason {
        Some(reason) => format!("{DIM}no model: {reason}{DIM:#}"),
        None if file.dimensions == Category::ALL => "all five dimensions".to_owned(),
        None => {
            file.dimensions.iter().map(|dimension| dimension.name()).collect::<Vec<_>>().join(", ")
        }
    }
}

fn render_unit(unit: &PlannedUnit, number: u32, verbose: bool) -> String {
    let (files, lines) = (
        format_count(unit.files.len(), "file"),
        format_count(unit.changed_lines as usize, "changed line"),
    );
    let mut text = format!(
        "\n{BOLD}unit {number}{BOLD:#}: {files}, {lines}, about {} tokens\n",
        unit.input_tokens
    );
    if verbose {
        for path in &unit.files {
            let _ = writeln!(text, "  {}", escape_name(path));
        }
        for snippet in &unit.context {
            let (path, first, last) =
                (escape_name(&snippet.path), snippet.start_line, snippet.end_line);
            let _ = writeln!(
                text,
                "  + {path}:{first}-{last}  {DIM}{}{DIM:#}",
                escape_name(&snippet.reason)
            );
        }
    }
    text
}
