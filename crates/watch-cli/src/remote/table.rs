//! Rows of text in columns.

/// A column that no row has anything for is left out.
pub(super) fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let rows: Vec<_> = rows.collect();
    let mut lines = vec![String::new(); rows.len() + 1];
    for (column, heading) in headings.into_iter().enumerate() {
        let cells = rows.iter().map(|row| row[column].as_str());
        let widest = cells.clone().map(|cell| cell.chars().count()).max().unwrap_or(0);
        if widest == 0 {
            continue;
        }
        let width = widest.max(heading.len()) + 2;
        for (line, cell) in lines.iter_mut().zip([heading].into_iter().chain(cells)) {
            line.push_str(&format!("{cell:width$}"));
        }
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}
