//! A table of text, as people save it: its rows, and the names of its columns.

use super::column::{Column, is_wanted, same_name};
use super::dialect::{self, Separator};
use super::header::{Head, Heading};
use super::json::shorten;
use super::number::{self, Decimal};
use super::row::{Row, rows, without_comments};
use crate::error::{Error, Result, suggest};

/// The number of rows that the layout is judged from.
const HEAD: usize = 200;

pub struct Table {
    /// The text, with `\n` after every line and with comments blanked.
    text: String,
    separator: Separator,
    /// The names of the columns, which are empty if there is no header.
    pub names: Vec<String>,
    /// The first rows of data.
    head: Vec<Row>,
    pub width: usize,
    /// Whether the [`heading`](Self::heading) may be data, or a header that does not fit.
    pub is_guess: bool,
}

impl Table {
    /// The columns that will be `wanted` help to tell the header from a title.
    pub fn new(source: &str, decimal: Option<Decimal>, wanted: &[&Column]) -> Result<Self> {
        let (text, last_comment) = without_comments(source);
        // A header that is written as a comment tells as much of the commas as any other.
        let is_list = last_comment.contains(',') && !last_comment.contains(", ");
        let is_header = is_list && last_comment.split(',').any(|name| is_wanted(name, wanted));
        let lines = is_header.then_some(last_comment).into_iter().chain(text.lines());
        let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).take(HEAD).collect();
        let separator = dialect::detect(&lines, decimal, wanted)?;

        let mut head: Vec<Row> = rows(&text, separator).filter(|row| row.width() > 0).take(HEAD).collect();
        // Titles come first. A row of numbers there may fill a column that the later rows leave empty.
        let cells = head.last().map_or(0, |row| row.cells.len());
        let is_data =
            |row: &&Row| row.cells.len() == cells && row.cells.iter().filter(|it| number::is_datum(it)).count() > 1;
        let (early, late) = head.split_at(head.len() / 2);
        let width = early.iter().filter(is_data).chain(late).map(Row::width).max().unwrap_or(0);
        let Heading { names, rows: above, is_guess } = Head { text: &text, rows: &head, width, separator, wanted }
            .heading(rows(last_comment, separator).next())?;
        head.drain(..above);
        let width = if names.is_empty() { width } else { names.len() };
        Ok(Self { text, separator, names, head, width, is_guess })
    }

    /// The index of a column.
    pub fn find(&self, column: &Column) -> Result<usize> {
        let name = match column {
            Column::Number(number) if (1..=self.width).contains(number) => return Ok(number - 1),
            Column::Number(number) => {
                return Err(Error::input(format!("has no column {number}; use a number from 1 to {}", self.width)));
            }
            Column::Name(name) => name,
        };
        let matching =
            |same: fn(&str, &str) -> bool| (0..self.names.len()).filter(|&i| same(&self.names[i], name)).collect();
        let exact: Vec<usize> = matching(|a, b| a == b);
        match (&if exact.is_empty() { matching(same_name) } else { exact }[..], name.parse()) {
            (&[index], _) => Ok(index),
            ([], Ok(number)) => self.find(&Column::Number(number)),
            ([], _) if self.names.is_empty() => Err(Error::input(format!(
                "has no header with a name for each of its {} columns, so none is `{name}`; give its number instead",
                self.width
            ))),
            ([], _) => Err(Error::input(format!("has no column `{name}`; {}", suggest(name, &self.names)))),
            _ => Err(Error::input(format!("has several columns named `{name}`; rename one, or give its number"))),
        }
    }

    pub fn is_parted_by_commas(&self) -> bool {
        self.separator == Separator::Byte(b',')
    }

    /// Whether the first column is an unnamed index, as pandas writes.
    pub fn has_index(&self) -> bool {
        self.names.first().is_some_and(|name| name.is_empty() || name == "Unnamed: 0")
    }

    /// The columns that hold numbers, apart from an unnamed index.
    pub fn numeric_columns(&self) -> impl Iterator<Item = usize> {
        let is_index = |i: usize| i == 0 && self.has_index();
        let is_numeric = |i| self.first_cells(i).any(|cell| number::parse(cell, None).is_some());
        (0..self.width).filter(move |&i| self.width == 1 || (!is_index(i) && is_numeric(i)))
    }

    /// The cells of a column in the first rows, apart from empty ones.
    pub fn first_cells(&self, index: usize) -> impl Iterator<Item = &str> + Clone {
        self.head.iter().filter_map(move |row| row.cells.get(index)).filter(|cell| !cell.is_empty())
    }

    /// What a message calls a column.
    pub fn label(&self, index: usize) -> String {
        let name = self.names.get(index).filter(|name| !name.is_empty());
        name.map_or((index + 1).to_string(), |name| format!("`{name}`"))
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    /// The last line of text above the first row of data, if there is one.
    pub fn heading(&self) -> Option<&str> {
        self.text[..self.head.first()?.offset].lines().rfind(|line| !line.is_empty())
    }

    /// An upper bound on the number of rows. A table that is past the limit is refused.
    pub fn count_rows(&self) -> Result<usize> {
        super::count_rows(self.head.first().map_or("", |row| &self.text[row.offset..]).lines())
    }

    /// The rows of data. Each has a cell in every column.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        let first = self.head.first().map_or(usize::MAX, |row| row.offset);
        let is_blank = |row: &Row| row.width() == 0 && self.width > 1;
        rows(&self.text, self.separator).filter(move |row| row.offset >= first && !is_blank(row)).map(|row| {
            let problem = if row.cells.len() < self.width || row.width() > self.width {
                let cells = if row.width() == 1 { "one cell".into() } else { format!("{} cells", row.width()) };
                format!("has {cells} where the table has {}; mend the row, or begin it with #", self.width)
            } else if self.is_unclosed(&row) {
                "opens a quote that is never closed; close it".into()
            } else {
                return Ok(row);
            };
            let column = if self.is_unclosed(&row) { row.cells.len() - 1 } else { row.cells.len().min(self.width) };
            Err(Error::input(problem).at(self.place(&row, column)))
        })
    }

    /// The rows of data, each with the number of its line.
    pub fn numbered_rows(&self) -> impl Iterator<Item = Result<(u32, Row)>> {
        let (mut line, mut counted) = (1, 0);
        self.rows().map(move |row| {
            let (row, before) = (row?, counted);
            counted = self.start(&row);
            line += self.text[before..counted].matches('\n').count() as u32;
            Ok((line, row))
        })
    }

    /// Where a row's text begins, past any blank lines.
    fn start(&self, row: &Row) -> usize {
        self.text.len() - self.text[row.offset..].trim_start_matches('\n').len()
    }

    /// Whether a quoted cell has swallowed the rest of the file.
    fn is_unclosed(&self, row: &Row) -> bool {
        let last = row.cells.iter().next_back().unwrap_or_default();
        last.contains('\n') && self.text.trim_end().ends_with(last.rsplit('\n').next().unwrap_or_default())
    }

    /// The place of a row, for a message.
    pub fn line(&self, row: &Row) -> String {
        format!("line {}", self.text[..self.start(row)].matches('\n').count() + 1)
    }

    /// The place of a cell, for a message.
    pub fn place(&self, row: &Row, column: usize) -> String {
        format!("{}, column {}", self.line(row), self.label(column))
    }

    /// The error for a `problem` with a cell.
    pub fn refuse(&self, row: &Row, column: usize, problem: &str) -> Error {
        Error::input(format!("`{}` {problem}", shorten(&row.cells[column], 40))).at(self.place(row, column))
    }
}
