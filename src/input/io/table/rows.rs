//! The rows of a table that are data, and a count of those that are not.

use super::Table;
use super::scan::{Row, Scan, Start};
use super::slurm::Entry;
use crate::error::{Error, Result};
use crate::input::io::Reading;
use crate::input::io::cell::{Kind, is_garbled, starts_with_digit};
use crate::input::io::json::shorten;

/// Why a row is left out. Each completes "left out: 3 …".
pub const MISSING: &str = "with no value";
pub const UNREADABLE: &str = "with no number for `where`";
pub const OUTSIDE: &str = "outside `lines`";
const FILTERED: &str = "not matching `where`";

impl Table<'_> {
    pub fn rows(&self) -> Rows<'_> {
        Rows::new(self, true)
    }

    pub fn is_empty(&self) -> bool {
        Rows::new(self, false).next().is_none()
    }
}

/// The rows of data. Each has a cell in every column.
pub struct Rows<'t> {
    table: &'t Table<'t>,
    scan: Scan<'t, 't>,
    /// The number of rows so far that were left out, by the reason. There are only a few reasons.
    left_out: Vec<(&'static str, u64)>,
    last_job: String,
    are_filtered: bool,
}

impl<'t> Rows<'t> {
    pub(super) fn new(table: &'t Table<'t>, are_filtered: bool) -> Self {
        let scan = Scan::new(&table.text, table.data_line, &table.cut, table.has_comments != Some(false));
        Self { table, scan, left_out: Vec::new(), last_job: String::new(), are_filtered }
    }

    pub fn leave_out(&mut self, reason: &'static str) {
        match self.left_out.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => self.left_out.push((reason, 1)),
        }
    }

    /// A reading that has only the rows that were left out.
    pub fn reading(&self) -> Reading {
        let mut reading = Reading::default();
        reading.leave_out("as a title", self.table.titles);
        self.left_out.iter().for_each(|(reason, count)| reading.leave_out(reason, *count));
        reading
    }

    /// Why the row is left out, if it is.
    fn reason(&mut self, row: &Row<'_>) -> Result<Option<&'static str>> {
        let table = self.table;
        if !table.lines.contains(row.line) {
            return Ok(Some(OUTSIDE));
        }
        if self.is_comment(row)? {
            return Ok(Some("as a comment"));
        }
        if !table.names.is_empty() && row.iter().take(table.width).eq(&table.names) {
            return Ok(Some("repeating the header"));
        }
        if row.cells.len() < table.least_cells || row.width() > table.width {
            let cells = if row.width() == 1 { "one cell".into() } else { format!("{} cells", row.width()) };
            let problem = format!("has {cells} where the table has {}", table.width);
            let message = format!("{problem}; mend the row, or {}", table.lines.leave_out(row.line));
            return Err(Error::input(message).at(table.place(row, row.cells.len().min(table.width))));
        }
        match table.accounting.entry(row, &mut self.last_job) {
            Entry::Job if self.are_filtered => self.unmet_filter(row),
            Entry::Job => Ok(None),
            Entry::Step => Ok(Some("as a step of a job")),
            Entry::NeverRan => Ok(Some("that never ran")),
            Entry::Unclear => {
                let message = "has its JobID cut off, so it may be a job or a step of one; run sacct with -P";
                Err(Error::input(message).at(table.line(row.line)))
            }
        }
    }

    fn is_comment(&self, row: &Row<'_>) -> Result<bool> {
        let table = self.table;
        if row.start != Start::Hash {
            return Ok(row.start == Start::Comment);
        }
        let is_like_row = (table.least_cells..=table.width).contains(&row.width())
            && row.iter().skip(1).any(|cell| Kind::of(cell).is_value());
        if table.has_comments.is_some() || !is_like_row {
            return Ok(true);
        }
        // Among numbers, `#4` is a row that was put out of use. Among names, it is a name.
        let unmarked = row[0].trim_start_matches('#');
        match (starts_with_digit(unmarked), table.has_numbers_first) {
            (true, has_numbers) => Ok(has_numbers && Kind::of(unmarked).is_value()),
            (false, true) => Ok(true),
            (false, false) => {
                let problem = format!("`{}` may be a comment or a row", shorten(row.text, 40));
                let remedy = "set `comment` to \"#\" to skip such lines, or to \"none\" to read them";
                Err(Error::input(format!("{problem}; {remedy}")).at(table.line(row.line)))
            }
        }
    }

    fn unmet_filter(&self, row: &Row<'_>) -> Result<Option<&'static str>> {
        let mut reason = None;
        for filter in &self.table.filters {
            let cell = &row[filter.column];
            if filter.value.admits(cell) {
                continue;
            }
            // Only text beyond ASCII may be what a garbled cell stood for.
            if !filter.value.text.is_ascii() && is_garbled(cell) {
                return Err(self.table.refuse_garbled(row, filter.column));
            }
            if !filter.value.cannot_read(cell) {
                return Ok(Some(FILTERED));
            }
            reason = Some(UNREADABLE);
        }
        Ok(reason)
    }
}

impl<'t> Iterator for Rows<'t> {
    type Item = Result<Row<'t>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let row = self.scan.next()?;
            // A row of bare separators is a blank line, but `""` is a missing value.
            if row.width() == 0 && (row.cells.len() != 1 || row.start == Start::Comment) {
                continue;
            }
            match self.reason(&row) {
                Ok(None) => return Some(Ok(row)),
                Ok(Some(reason)) => self.leave_out(reason),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
