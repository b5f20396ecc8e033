//! Signs that a column of a table is not the plain list of times that it would be read as.

use super::column::same_name;
use super::json::shorten;
use super::number::{self, is_grouped, is_whole};
use super::row::Row;
use super::table::Table;

/// A column of something like `15ms`, if the one at `index` holds only whole numbers and so may be a label.
pub fn rival(table: &Table, index: usize) -> Option<usize> {
    let has_unit = |cell: &str| cell.starts_with(|c: char| c.is_ascii_digit()) && number::parse(cell, None).is_none();
    let is_label = table.first_cells(index).all(is_whole);
    (0..table.width).find(|&i| is_label && i != index && table.first_cells(i).any(has_unit))
}

/// A cell such as `1.020` among ones such as `850`, if no other shows that points are decimal.
pub fn thousands_point(table: &Table, index: usize) -> Option<&str> {
    let cells = || table.first_cells(index);
    let is_doubtful = cells().all(|cell| is_grouped(cell, '.')) && cells().any(|cell| cell.len() == 3);
    cells().find(|cell| is_doubtful && cell.contains('.'))
}

/// What was guessed about where the times begin.
pub fn layout(table: &Table, index: usize) -> Option<String> {
    if let Some(line) = table.heading().filter(|_| table.is_guess) {
        return Some(format!("all down to `{}` is taken for a title or a header, and skipped", shorten(line, 40)));
    }
    // pandas names a bare column 0, and a title may end in a year.
    let mut cells = table.first_cells(index);
    let first = cells.next().filter(|&cell| is_whole(cell) && (cell == "0" || table.width > 1))?;
    let stands_out = table.names().is_empty() && cells.clone().count() > 2 && !cells.any(is_whole);
    stands_out
        .then(|| format!("`{first}` is taken for the first time; if it is a title or a header, begin its line with #"))
}

/// The rows that are labelled as a spreadsheet's last ones are.
#[derive(Default)]
pub struct Summaries(Vec<Row>);

impl Summaries {
    const WORDS: [&str; 7] = ["total", "totals", "grand total", "sum", "average", "mean", "median"];
    /// With so many, the words are labels like any other.
    const MANY: usize = 16;

    pub fn note(&mut self, row: &Row) {
        let label = row.cells[0].trim_end_matches(':');
        if self.0.len() < Self::MANY && Self::WORDS.iter().any(|word| label.eq_ignore_ascii_case(word)) {
            self.0.push(row.clone());
        }
    }

    /// One that has gaps, or whose label no other row has.
    pub fn doubt(&self) -> Option<&Row> {
        let is_alone = |row: &Row| self.0.iter().filter(|it| same_name(&it.cells[0], &row.cells[0])).count() == 1;
        self.0.iter().find(|row| (self.0.len() < Self::MANY && is_alone(row)) || row.cells.iter().any(str::is_empty))
    }
}
