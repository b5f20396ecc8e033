//! Which of a table's first rows are titles, and which is its header.

use super::column::{Column, is_time, is_unit, is_wanted};
use super::{dialect::Separator, number, row::Row};
use crate::error::{Error, Result};

pub struct Heading {
    /// The names of the columns, which are empty if there is no header.
    pub names: Vec<String>,
    /// How many rows stand above the data.
    pub rows: usize,
    /// Whether a row that is taken for a title or a header may well be something else.
    pub is_guess: bool,
}

/// The first rows of a table, most of which have `width` cells.
pub struct Head<'a> {
    pub text: &'a str,
    pub rows: &'a [Row],
    pub width: usize,
    pub separator: Separator,
    pub wanted: &'a [&'a Column],
}

impl Head<'_> {
    /// Finds the header. `comment` is the last comment above the rows.
    pub fn heading(&self, comment: Option<Row>) -> Result<Heading> {
        let names = |row: &Row| Vec::from_iter(row.cells.iter().take(row.width()).map(String::from));
        let is_data = |row: &Row| row.has_data() && (self.fits(row) || row.cells.iter().all(number::is_datum));
        let first_data = self.rows.iter().position(is_data).unwrap_or(self.rows.len());
        // numpy and gnuplot write the header as a comment.
        let comment = comment.filter(|it| it.width() == self.width && !it.has_data() && self.has_what_is_asked(it));
        let (header, is_guess) = self.header(first_data, comment.as_ref());

        if let Some(row) = self.above_index().filter(|&row| Some(row) > header) {
            let names = [vec![String::new()], names(&self.rows[row])].concat();
            return Ok(Heading { names, rows: row + 1, is_guess: false });
        }
        if let Some(row) = header {
            // What stands beneath such a header may be a run that failed.
            if let Some(comment) = comment.filter(|it| self.wanted_in(it) > 0 && self.wanted_in(&self.rows[row]) == 0) {
                return Ok(Heading { names: names(&comment), rows: 0, is_guess: false });
            }
            return Ok(Heading { names: names(&self.rows[row]), rows: row + 1, is_guess });
        }
        if self.has_split_numbers(first_data) {
            return Err(Error::input(
                "has more cells in its rows than in its header, as decimal commas would give; quote the numbers, or \
                 part the columns by semicolons",
            ));
        }
        Ok(Heading { names: comment.iter().flat_map(names).collect(), rows: first_data, is_guess })
    }

    fn fits(&self, row: &Row) -> bool {
        let cells = self.rows.last().map_or(0, |row| row.cells.len()).max(self.width);
        row.cells.len() >= self.width && row.width() <= cells
    }

    fn wanted_in(&self, row: &Row) -> usize {
        row.cells.iter().filter(|cell| is_wanted(cell, self.wanted)).count()
    }

    fn has_what_is_asked(&self, row: &Row) -> bool {
        self.wanted_in(row) > 0 || !self.wanted.iter().any(|column| matches!(column, Column::Name(_)))
    }

    /// The row with a name for each column, and whether that or its absence is a guess.
    fn header(&self, first_data: usize, comment: Option<&Row>) -> (Option<usize>, bool) {
        let (rows, is_full) = (self.rows, |row: &Row| row.width() >= self.width);
        // A header may hold numbers, and a title beside it may too.
        let named = (0..rows.len()).filter(|&i| is_full(&rows[i]) && (i <= first_data || !rows[i].has_data()));
        let named = named.rev().max_by_key(|&i| self.wanted_in(&rows[i])).filter(|&i| self.wanted_in(&rows[i]) > 0);
        let is_numbers = |row: &Row| {
            self.fits(row) && row.cells.iter().next_back().is_some_and(|it| number::parse(it, None).is_some())
        };
        let leading = rows.iter().position(is_numbers).unwrap_or(first_data);
        let timed =
            rows[..leading].iter().rposition(|row| is_full(row) && row.cells.iter().any(is_time) && !row.has_data());
        // pandas names the columns of a bare array 0, 1, … and leaves its index unnamed.
        let counts = |row: &Row| row.cells.iter().skip(1).zip(0..).all(|(cell, i)| cell.parse() == Ok(i));
        let numbered = rows.get(first_data).filter(|row| row.cells[0].is_empty() && counts(row)).map(|_| first_data);

        let filled = |&i: &usize| rows[i].cells.iter().filter(|cell| !cell.is_empty()).count();
        let full = || (0..first_data).filter(|&i| is_full(&rows[i]) && self.fits(&rows[i]));
        let (sure, best) = (named.or(numbered).or(timed), full().max_by_key(filled));
        let is_rival = |i: usize| best.is_some_and(|best| best != i && filled(&best) == filled(&i));
        let has_rival = full().any(is_rival) || comment.is_some_and(|it| it.cells.iter().any(is_time));
        (sure.or(best), sure.is_none() && first_data > 0 && (has_rival || best.is_none()))
    }

    /// A header with no cell for the index of the rows beneath it, as R writes, and pandas between spaces.
    fn above_index(&self) -> Option<usize> {
        let is_spaced = matches!(self.separator, Separator::Spaces | Separator::Byte(b'\t'));
        let is_indexed = |row: &Row| row.cells.len() == self.width && number::is_whole(&row.cells[0]);
        let first = self.rows.iter().rposition(|row| !is_indexed(row))? + 1;
        let (header, data) = (&self.rows[first - 1], &self.rows[first..]);
        // Without a name to go by, the header may be a title, and two rows may count by chance.
        let least = if self.wanted_in(header) > 0 || header.cells.iter().any(is_time) { 1 } else { 3 };
        let has_units = data.iter().all(|row| row.cells.iter().next_back().is_some_and(is_unit));
        let counts = is_spaced && number::count_up(data.iter().map(|row| &row.cells[0]), least) && !has_units;
        // R quotes its row names and not its numbers, and the names have gaps once rows are chosen or sorted.
        let has_row_name = |row: &Row| {
            let line = self.text[row.offset..].trim_start().lines().next().unwrap_or_default();
            line.starts_with('"') && line.matches('"').count() < 2 * self.width
        };
        let is_index = counts || (!data.is_empty() && data.iter().all(has_row_name));
        let is_header = header.width() + 1 == self.width && !header.has_data() && self.has_what_is_asked(header);
        (is_index && is_header && first <= self.rows.len() / 2 + 1).then_some(first - 1)
    }

    /// Whether the data have one cell more than the row above, and end in what may be the two halves of a number.
    fn has_split_numbers(&self, first_data: usize) -> bool {
        let (above, data) = self.rows.split_at(first_data);
        let names = above.last().map_or(0, Row::width);
        let is_split = |row: &Row| row.width() == names + 1 && row.cells.iter().rev().take(2).all(number::is_whole);
        self.separator == Separator::Byte(b',') && names > 1 && data.iter().all(is_split)
    }
}
