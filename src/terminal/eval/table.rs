//! A table, as aligned text or as Markdown.

use anstyle::Style;
use firstpass_report::escape;

pub struct Table {
    /// The first cell names the table.
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    /// The number of leading left-aligned text columns. The others hold numbers.
    text_column_count: usize,
}

impl Table {
    pub fn new(
        header: &[&str],
        text_column_count: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let header = header.iter().map(|&cell| cell.to_owned()).collect();
        Self { header, rows: rows.into_iter().collect(), text_column_count }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn render_text(&self) -> String {
        let plain =
            |row: &Vec<String>| row.iter().map(|cell| escape::to_single_line(cell)).collect();
        let rows: Vec<Vec<String>> =
            [&self.header].into_iter().chain(&self.rows).map(plain).collect();
        let width = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            // The formatter panics on a width above `u16::MAX`.
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0).min(200)
        };
        let widths: Vec<usize> = (0..self.header.len()).map(width).collect();
        let line = |(index, row): (usize, &Vec<String>)| {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                if column < self.text_column_count {
                    format!("{cell:<width$}")
                } else {
                    format!("{cell:>width$}")
                }
            });
            let style = if index == 0 { Style::new().bold() } else { Style::new() };
            format!("{style}{}{style:#}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
        };
        rows.iter().enumerate().map(line).collect()
    }

    pub fn render_markdown(&self) -> String {
        let is_number =
            |cell: &str| cell.chars().all(|it| it.is_ascii_digit() || "+-./% ".contains(it));
        let escaped =
            |cell: &String| if is_number(cell) { cell.clone() } else { escape::escape_cell(cell) };
        let line = |row: &Vec<String>| {
            let cells: Vec<String> = row.iter().map(escaped).collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let rule = (0..self.header.len())
            .map(|at| if at < self.text_column_count { "---|" } else { "--:|" });
        let body: String = self.rows.iter().map(line).collect();
        format!("{}|{}\n{body}", line(&self.header), rule.collect::<String>())
    }
}

pub fn format_percent(ratio: Option<f64>) -> String {
    ratio.map_or_else(|| "-".to_owned(), |ratio| format!("{:.1}%", ratio * 100.0))
}

/// Such as `3/4`.
pub fn format_fraction(part: u64, whole: u64) -> String {
    if whole == 0 { "-".to_owned() } else { format!("{part}/{whole}") }
}
