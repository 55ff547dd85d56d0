//! A CSV writer that prevents spreadsheet formula injection.

pub struct Csv(csv::Writer<Vec<u8>>);

/// Writes no header row.
impl Default for Csv {
    fn default() -> Self {
        Self(csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()))
    }
}

impl Csv {
    pub fn new(columns: &[&str]) -> Self {
        let mut table = Self::default();
        table.write_row(columns);
        table
    }

    pub fn write_row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) {
        let cells = cells.into_iter().map(|cell| escape_formula(cell.as_ref()));
        self.0.write_record(cells).expect("writing to memory cannot fail");
    }

    pub fn into_text(self) -> String {
        let bytes = self.0.into_inner().expect("writing to memory cannot fail");
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Puts `'` before whatever could start a formula. Some spreadsheets also begin a cell after a
/// semicolon, a tab or a line break, whatever the quotes say.
fn escape_formula(cell: &str) -> String {
    let mut safe = String::with_capacity(cell.len());
    for part in cell.split_inclusive([';', '\t', '\n', '\r']) {
        let start =
            part.trim_start_matches(|it: char| it.is_whitespace() || it.is_control() || it == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula || safe.is_empty() && part.starts_with(['\t', '\r', '\n']) {
            safe.push('\'');
        }
        safe.push_str(part);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::escape_formula;

    #[test]
    fn only_what_could_be_a_formula_is_marked() {
        for (cell, written) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("-2+3", "'-2+3"),
            ("＝1", "'＝1"),
            ("\t+1", "'\t'+1"),
            ("a;=1\n\"=2", "a;'=1\n'\"=2"),
            ("a = b; c - d", "a = b; c - d"),
            ("2026-01-02", "2026-01-02"),
            ("", ""),
        ] {
            assert_eq!(escape_formula(cell), written);
        }
    }
}
