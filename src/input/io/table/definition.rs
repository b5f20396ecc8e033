//! A table whose layout is known: how its columns are found, and how messages name its places.

use std::borrow::Cow;

use itertools::Itertools;

use super::filter::Filter;
use super::layout::{Column, Lines, Separator};
use super::scan::{Cut, Row, lines};
use super::slurm::Accounting;
use crate::error::{Error, Result, suggest};
use crate::input::io::cell::{Decimal, Kind, is_garbled, same_name};
use crate::input::io::json::shorten;
use crate::input::io::{MAX_ROWS, too_many_rows};

/// What the rows of a table were in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Text,
    Sheet,
    JsonLines,
    /// The items of a JSON list or of an array.
    List,
}

impl Origin {
    pub(super) fn row_word(self) -> &'static str {
        match self {
            Self::Text | Self::JsonLines => "line",
            Self::Sheet => "row",
            Self::List => "item",
        }
    }
}

pub struct Table<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) cut: Cut,
    pub(super) origin: Origin,
    /// The names of the columns, which are empty if there is no header.
    pub names: Vec<String>,
    pub width: usize,
    /// The fewest cells that a row may have.
    pub(super) least_cells: usize,
    /// The first line beneath the header.
    pub(super) data_line: u32,
    /// The number of lines above that which are neither the header nor comments.
    pub(super) titles: u64,
    pub(super) has_comments: Option<bool>,
    /// Whether the first column holds numbers or dates.
    pub(super) has_numbers_first: bool,
    pub decimal: Option<Decimal>,
    pub(super) lines: Lines,
    pub(super) filters: Vec<Filter>,
    pub accounting: Accounting,
    /// The first rows that are in use.
    pub preview: Vec<Row<'static>>,
}

impl Table<'_> {
    /// An upper bound on the number of rows. It is found before any is parsed, so that too many are refused at once.
    pub fn count_rows(&self) -> Result<usize> {
        let rows = lines(&self.text).skip(self.data_line as usize - 1).filter(|line| !line.is_empty());
        match rows.take(MAX_ROWS + 1).count() {
            count if count > MAX_ROWS && self.filters.is_empty() && self.lines.last().is_none() => Err(too_many_rows()),
            count => Ok(count),
        }
    }

    /// Lets a row lack its last cell.
    pub fn allow_short_rows(&mut self) {
        self.least_cells = self.width.saturating_sub(1);
    }

    pub fn is_parted_by(&self, separator: Separator) -> bool {
        self.origin == Origin::Text && self.cut == Cut::By(separator)
    }

    /// Whether `where` has a condition on the `column`.
    pub fn is_filtered_by(&self, column: usize) -> bool {
        self.filters.iter().any(|filter| filter.column == column)
    }

    /// The index of the one column that has this name, if there is one.
    pub fn position(&self, name: &str) -> Option<usize> {
        let exact = self.names.iter().positions(|known| known == name).exactly_one().ok();
        exact.or_else(|| self.names.iter().positions(|known| same_name(known, name)).exactly_one().ok())
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| same_name(known, name))
    }

    /// The index of a column. A name comes before a number, and a number before a name.
    pub fn find(&self, column: &Column) -> Result<usize> {
        let name = column.to_string();
        let numbered = name.parse().ok().filter(|number| (1..=self.width).contains(number)).map(|number| number - 1);
        let found = match column {
            Column::Name(_) => self.position(&name).or(numbered),
            Column::Number(_) => numbered.or(self.position(&name)),
        };
        let (name, width) = (shorten(&name, 60), self.width);
        found.ok_or_else(|| {
            Error::input(if matches!(column, Column::Number(_)) {
                format!("has no column {name}; use a number from 1 to {width}")
            } else if self.names.is_empty() {
                format!(
                    "has no header with a name for each of its {width} columns, so none is `{name}`; give its number"
                )
            } else if self.has(&name) {
                format!("has several columns named `{name}`; rename one, or give its number")
            } else if self.names.iter().any(|known| is_garbled(known)) {
                format!("has no column `{name}`, and its header is not UTF-8; save the file as UTF-8")
            } else {
                format!("has no column `{name}`; {}", suggest(&name, &self.names))
            })
        })
    }

    /// Whether the first column is an unnamed index, as pandas writes it.
    pub fn has_index(&self) -> bool {
        self.width > 1 && self.names.first().is_some_and(|name| name.is_empty() || name == "Unnamed: 0")
    }

    /// The columns, apart from an unnamed index.
    pub fn columns(&self) -> std::ops::Range<usize> {
        usize::from(self.has_index())..self.width
    }

    /// The cells of a column in the first rows, apart from empty ones.
    pub fn first_cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.preview.iter().map(move |row| &row[column]).filter(|cell| !cell.is_empty())
    }

    pub fn holds(&self, column: usize, kind: Kind) -> bool {
        self.first_cells(column).any(|cell| Kind::of(cell) == kind)
    }

    /// The name of a column, or else its number.
    pub fn name(&self, column: usize) -> String {
        self.names.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| (column + 1).to_string())
    }

    /// What a message calls a column.
    pub fn label(&self, column: usize) -> String {
        match self.names.get(column).filter(|name| !name.is_empty()) {
            Some(name) => format!("`{}`", shorten(name, 60)),
            None => (column + 1).to_string(),
        }
    }

    /// The place of a row, for a message.
    pub fn line(&self, number: u32) -> String {
        format!("{} {number}", self.origin.row_word())
    }

    /// The place of a cell, for a message.
    pub fn place(&self, row: &Row<'_>, column: usize) -> String {
        format!("{}, column {}", self.line(row.line), self.label(column))
    }

    /// A cell that is used as text, which must have decoded.
    pub fn text<'r>(&self, row: &'r Row<'_>, column: usize) -> Result<&'r str> {
        if is_garbled(&row[column]) { Err(self.refuse_garbled(row, column)) } else { Ok(&row[column]) }
    }

    /// The error for a `problem` with a cell.
    pub fn refuse(&self, row: &Row<'_>, column: usize, problem: &str) -> Error {
        self.refuse_part(row, column, &row[column], problem)
    }

    /// The error for a `problem` with a `part` of a cell.
    pub(super) fn refuse_part(&self, row: &Row<'_>, column: usize, part: &str, problem: &str) -> Error {
        let problem = if is_garbled(part) { "has bytes that are not UTF-8; save the file as UTF-8" } else { problem };
        Error::input(format!("`{}` {problem}", shorten(part, 40))).at(self.place(row, column))
    }

    pub(super) fn refuse_garbled(&self, row: &Row<'_>, column: usize) -> Error {
        self.refuse(row, column, "")
    }

    /// The end of a remedy for a row that cannot be read. A row of names may be the header.
    pub fn way_around(&self, row: &Row<'_>) -> String {
        let has_titles = matches!(self.origin, Origin::Text | Origin::Sheet);
        let is_early = self.preview.iter().take(10).any(|early| early.line == row.line);
        let may_be_header = has_titles && is_early && !row.iter().any(|cell| Kind::of(cell).is_value());
        let header = format!("set `header` to {} if it is the header, or ", row.line);
        format!("{}{}", if may_be_header { &header } else { "" }, self.lines.leave_out(row.line))
    }
}
