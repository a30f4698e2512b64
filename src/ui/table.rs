//! Lays out the tables that `cli::view` prints. Columns are aligned by display width, so that
//! Chinese text lines up too.

use unicode_width::UnicodeWidthStr;

const GAP: usize = 3;

/// Returns the rows as lines of aligned columns. Every row must have at least as many cells as the
/// first.
pub fn align(rows: &[Vec<String>]) -> String {
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<_> = (0..columns)
        .map(|column| {
            rows.iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
        })
        .collect();
    let line = |row: &Vec<String>| {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + GAP - cell.width())));
        format!("{}\n", padded.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
