//! Signs that a column of a table is not the plain list of numbers that it would be read as.

use super::column::{Column, is_time, is_wanted, same_name};
use super::number::{self, Decimal, is_grouped, is_whole};
use super::{json::shorten, row::Row, table::Table};
use crate::error::{Error, Result};

/// A column of something like `15ms`, if the one at `index` holds only whole numbers and so may be a label.
pub fn rival(table: &Table, index: usize) -> Option<usize> {
    let has_unit = |cell: &str| cell.starts_with(|c: char| c.is_ascii_digit()) && number::parse(cell, None).is_none();
    let is_label = table.first_cells(index).all(is_whole);
    (0..table.width).find(|&i| is_label && i != index && table.first_cells(i).any(has_unit))
}

/// Refuses a sample such as `1.020` among ones such as `850`, if no other shows that points are decimal.
///
/// Traces, faults and matrices `may_be_typed`, with `1.125` beside `100` and commas between the cells.
pub fn check_points(table: &Table, columns: &[usize], decimal: Option<Decimal>, may_be_typed: bool) -> Result<()> {
    let is_doubtful = |cell: &str| cell.ends_with('0') || !(may_be_typed && table.is_parted_by_commas());
    let cells = |index| table.first_cells(index).flat_map(str::split_whitespace);
    let may_be_whole = |cell: &str| cell == "0" || is_grouped(cell, '.');
    if decimal.is_some() || !columns.iter().flat_map(|&index| cells(index)).all(may_be_whole) {
        return Ok(());
    }
    for &index in columns.iter().filter(|&&index| cells(index).any(|cell| cell.len() == 3)) {
        if let Some(cell) = cells(index).find(|cell| cell.contains('.') && is_doubtful(cell)) {
            let message =
                format!("`{cell}` may have a decimal point or a thousands mark; set `decimal` to \".\" or \",\"");
            return Err(Error::input(message).at(format!("column {}", table.label(index))));
        }
    }
    Ok(())
}

/// The warning that rows such as `100,15` are one number, where only a line that may be a title says so.
pub fn pairs(table: &Table, wanted: &[&Column]) -> Option<String> {
    let [name] = &table.names[..] else { return None };
    let is_pair = |cell: &str| cell.split_once(',').is_some_and(|(_, end)| is_whole(end) && !end.starts_with('0'));
    let is_header = is_time(name) || is_wanted(name, wanted);
    let first = table.first_cells(0).next().filter(|_| !is_header && table.first_cells(0).all(is_pair))?;
    Some(format!("`{}` is taken for one number; if it is two, set `decimal` to \".\"", shorten(first, 40)))
}

/// What was guessed about where the times begin.
pub fn layout(table: &Table, index: usize) -> Option<String> {
    if let Some(line) = table.heading().filter(|_| table.is_guess) {
        return Some(format!("all down to `{}` is taken for a title or a header, and skipped", shorten(line, 40)));
    }
    // pandas names a bare column 0, and a title may end in a year.
    let mut cells = table.first_cells(index);
    let first = cells.next().filter(|&cell| is_whole(cell) && (cell == "0" || table.width > 1))?;
    let is_like = |cell: &str| if first == "0" { cell == first } else { is_whole(cell) };
    let stands_out = table.names.is_empty() && cells.clone().count() > 2 && !cells.any(is_like);
    stands_out
        .then(|| format!("`{first}` is taken for the first time; if it is a title or a header, begin its line with #"))
}

/// The rows that are labelled as a spreadsheet's last ones are, each with the column of its label.
#[derive(Default)]
pub struct Summaries(Vec<(Row, usize)>);

impl Summaries {
    const TOTALS: [&str; 3] = ["total", "totals", "grand total"];
    /// Past the first column, these more likely name what was timed.
    const STATISTICS: [&str; 4] = ["sum", "average", "mean", "median"];
    /// If this many rows have such words, they are labels like any other.
    const MANY: usize = 16;

    /// The labels in the `chosen` columns are the user's own.
    pub fn note(&mut self, row: &Row, chosen: &[usize]) {
        let is_label = |&(index, cell): &(usize, &str)| {
            let is_in = |words: &[&str]| words.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word));
            (is_in(&Self::TOTALS) || (index == 0 && is_in(&Self::STATISTICS))) && !chosen.contains(&index)
        };
        if self.0.len() < Self::MANY {
            self.0.extend(row.cells.iter().enumerate().find(is_label).map(|(index, _)| (row.clone(), index)));
        }
    }

    /// The first such row that has gaps, or whose label no other row has.
    pub fn doubt(&self) -> Option<&Row> {
        let is_alone = |label: &str| self.0.iter().filter(|(row, at)| same_name(&row.cells[*at], label)).count() == 1;
        let is_summary = |(row, at): &&(Row, usize)| {
            (self.0.len() < Self::MANY && is_alone(&row.cells[*at]))
                || (*at == 0 && row.cells.iter().any(str::is_empty))
        };
        self.0.iter().find(is_summary).map(|(row, _)| row)
    }
}
