//! Rows in columns.

use std::time::{SystemTime, UNIX_EPOCH};

use firstpass_report::escape::to_single_line;
use unicode_width::UnicodeWidthStr;

/// Each cell is sanitized to one line of plain text.
pub fn render_table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| to_single_line(&cell))).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        format!("{}\n", padded.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// A time in milliseconds since 1970, as in `5 min ago` or `in 2 h`.
pub fn format_age(millis: i64) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let ago = now.cast_signed() - millis / 1000;
    let length = match ago.unsigned_abs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    };
    if ago < 0 { format!("in {length}") } else { format!("{length} ago") }
}
