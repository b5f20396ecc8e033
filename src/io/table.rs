//! A table of text, as people save it: its rows, and the names of its columns.

use super::dialect::{self, Separator};
use super::header::{self, Heading};
use super::number::{self, Decimal};
use crate::error::{Error, Result, suggest};

/// The layout is judged from so many rows.
const HEAD: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Column {
    Name(String),
    /// From 1.
    Number(usize),
}

pub struct Table {
    /// With `\n` after every line, and comments blanked.
    text: String,
    separator: Separator,
    /// Empty if there is no header.
    names: Vec<String>,
    /// The first rows of data.
    head: Vec<Row>,
    pub width: usize,
    /// Whether the [`heading`](Self::heading) may be data, or a header that does not fit.
    pub is_guess: bool,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub cells: csv::StringRecord,
    offset: usize,
}

impl Row {
    /// Without the empty cells at its end.
    pub fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }

    pub fn has_data(&self) -> bool {
        self.cells.iter().any(number::is_datum)
    }
}

impl Table {
    /// The columns that will be `wanted` help to tell the header from a title.
    pub fn new(source: &str, decimal: Option<Decimal>, wanted: &[&Column]) -> Result<Self> {
        let (text, last_comment) = without_comments(source);
        let lines: Vec<&str> = text.lines().filter(|line| !line.is_empty()).take(HEAD).collect();
        let several = wanted.len() > 1 || wanted.iter().any(|column| matches!(column, Column::Number(2..)));
        let separator = dialect::detect(&lines, decimal, several)?;

        let mut head: Vec<Row> = rows(&text, separator).filter(|row| row.width() > 0).take(HEAD).collect();
        let width = head.get(head.len() / 2..).and_then(|body| body.iter().map(Row::width).max()).unwrap_or(0);
        let Heading { header, first_data, is_guess } = header::find(&head, width, wanted);
        let is_spaced = matches!(separator, Separator::Spaces | Separator::Byte(b'\t'));
        let indexed = header::above_index(&head, width, wanted).filter(|&row| is_spaced && Some(row) > header);
        let names = match indexed.or(header) {
            Some(header) => head.drain(..=header).next_back(),
            None => {
                let title = head.drain(..first_data).next_back();
                if separator == Separator::Byte(b',') && title.is_some_and(|title| has_split_numbers(&title, &head)) {
                    return Err(Error::input(
                        "has more cells in its rows than in its header, as decimal commas would give; quote the \
                         numbers, or part the columns by semicolons",
                    ));
                }
                // numpy and gnuplot write the header as a comment.
                let is_asked = wanted.iter().any(|column| matches!(column, Column::Name(_)));
                let is_header =
                    |comment: &Row| !is_asked || comment.cells.iter().any(|it| header::is_wanted(it, wanted));
                rows(last_comment, separator).next().filter(|it| it.width() == width && !it.has_data() && is_header(it))
            }
        };
        let names = names.iter().flat_map(|row| row.cells.iter().take(row.width()));
        let names: Vec<String> = indexed.map(|_| "").into_iter().chain(names).map(Into::into).collect();
        let width = if names.is_empty() { width } else { names.len() };
        Ok(Self { text, separator, names, head, width, is_guess: is_guess && indexed.is_none() })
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

    /// Empty if there is no header.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether the first column is an unnamed index, as pandas writes.
    pub fn has_index(&self) -> bool {
        self.names.first().is_some_and(|name| name.is_empty() || name == "Unnamed: 0")
    }

    /// The columns that hold numbers, apart from an unnamed index.
    pub fn numeric_columns(&self) -> impl Iterator<Item = usize> {
        let is_index = |i: usize| i == 0 && self.has_index();
        let is_numeric =
            |i| self.head.iter().any(|row| row.cells.get(i).and_then(|cell| number::parse(cell, None)).is_some());
        (0..self.width).filter(move |&i| self.width == 1 || (!is_index(i) && is_numeric(i)))
    }

    /// A column of something like `15ms`, if the one at `index` holds only whole numbers and so may be a label.
    pub fn rival_of(&self, index: usize) -> Option<usize> {
        let cells = |i: usize| self.head.iter().filter_map(move |row| row.cells.get(i));
        let is_rival = |&i: &usize| {
            cells(i).any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()) && number::parse(cell, None).is_none())
        };
        let is_whole = cells(index).all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()));
        (0..self.width).filter(|&i| is_whole && i != index).find(is_rival)
    }

    /// What a message calls a column.
    pub fn label(&self, index: usize) -> String {
        self.names
            .get(index)
            .filter(|name| !name.is_empty())
            .map_or((index + 1).to_string(), |name| format!("`{name}`"))
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    /// The last line of text above the first row of data, if there is one.
    pub fn heading(&self) -> Option<&str> {
        self.text[..self.head.first()?.offset].lines().rfind(|line| !line.is_empty())
    }

    pub fn check_rows(&self) -> Result<()> {
        super::check_rows(self.head.first().map_or("", |row| &self.text[row.offset..]).lines())
    }

    /// The rows of data. Each has a cell in every column.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        let first = self.head.first().map_or(usize::MAX, |row| row.offset);
        let is_blank = |row: &Row| row.width() == 0 && self.width > 1;
        rows(&self.text, self.separator).filter(move |row| row.offset >= first && !is_blank(row)).map(|row| {
            let problem = if row.cells.len() < self.width || row.width() > self.width {
                format!(
                    "has {} cells where the table has {} columns; mend the row, or begin it with #",
                    row.width(),
                    self.width
                )
            } else if self.is_unclosed(&row) {
                "opens a quote that is never closed; close it".into()
            } else {
                return Ok(row);
            };
            let column = if self.is_unclosed(&row) { row.cells.len() - 1 } else { row.cells.len().min(self.width) };
            Err(Error::input(problem).at(format!("{}, column {}", self.line(&row), self.label(column))))
        })
    }

    /// The same, each with its line.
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
}

/// Whether the `rows` have one cell more than the names in `title`, and end in what may be the two halves of a number.
fn has_split_numbers(title: &Row, rows: &[Row]) -> bool {
    let is_whole = |cell: &str| cell.bytes().all(|byte| byte.is_ascii_digit());
    title.width() > 1
        && rows.iter().all(|row| row.width() == title.width() + 1 && row.cells.iter().rev().take(2).all(is_whole))
}

/// The text with its comments blanked, and the last comment that comes before anything else.
fn without_comments(source: &str) -> (String, &str) {
    let mut text = String::with_capacity(source.len() + 1);
    let (mut last_comment, mut has_begun) = ("", false);
    for line in source.trim_end_matches('\u{1a}').lines().flat_map(|line| line.split('\r')) {
        let is_remark =
            |before: &&str| before.trim_end().ends_with(|c: char| c.is_ascii_digit()) && !line.contains('"');
        let line = line.split_once(" # ").map(|(before, _)| before).filter(is_remark).unwrap_or(line);
        let line = line.trim_matches([' ', '\u{feff}']);
        if !line.starts_with('#') || number::is_spreadsheet_error(line) {
            text.push_str(if line.trim().is_empty() { "" } else { line });
            has_begun |= !line.trim().is_empty();
        } else if !has_begun {
            last_comment = line.trim_start_matches(['#', ' ']);
        }
        text.push('\n');
    }
    (text, last_comment)
}

fn rows(text: &str, separator: Separator) -> impl Iterator<Item = Row> {
    let delimiter = match separator {
        Separator::Byte(byte) => byte,
        Separator::Spaces => b' ',
        Separator::None => 0,
    };
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter);
    // Text in memory, with rows of any length, gives the reader nothing to fail on.
    reader.from_reader(text.as_bytes()).into_records().map_while(std::result::Result::ok).map(move |record| {
        // A quote after a space is not the reader's, so it is still there.
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').trim());
        Row {
            cells: cells.filter(|cell| separator != Separator::Spaces || !cell.is_empty()).collect(),
            offset: record.position().map_or(0, |position| position.byte() as usize),
        }
    })
}

/// Whether two names differ at most in letter case and spaces.
pub fn same_name(a: &str, b: &str) -> bool {
    let letters =
        |name: &'_ str| name.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect::<String>();
    letters(a) == letters(b)
}
