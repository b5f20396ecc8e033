//! A table of any format: the names of its columns, and its rows.
//!
//! Text is read in four steps: `scan` cuts it into cells, `separator` chooses how, `header` finds where the data begin,
//! and `rows` gives those that are in use. Other formats first become text, in a `transcript`.

mod filter;
mod head;
mod header;
mod layout;
mod numbers;
mod records;
mod rows;
mod scan;
mod separator;
mod slurm;
mod statistics;
mod summaries;
mod times;
mod transcript;
mod workbook;

use std::borrow::Cow;

use itertools::Itertools;

use self::filter::Filter;
pub use self::filter::Sought;
pub use self::layout::{Column, Header, Layout, Lines, Separator, Wanted, refuse_given};
pub use self::numbers::Numbers;
pub use self::rows::{MISSING, OUTSIDE, Rows, UNREADABLE};
use self::scan::{Cut, Start};
pub use self::scan::{Row, lines};
use self::separator::Trial;
use self::slurm::Accounting;
pub use self::slurm::first_word;
pub use self::summaries::Summaries;
pub use self::times::{Time, TimeColumn, units_of};
pub use self::transcript::Transcript;
use super::cell::{Decimal, Kind, is_garbled, same_name};
use super::content::Content;
use super::json::shorten;
use super::{MAX_ROWS, npy, too_many_rows};
use crate::error::{Error, Result, suggest};

/// The number of rows that a column is judged from.
const PREVIEW: usize = 2000;
/// A wide table is judged from fewer, which have about this many cells.
const PREVIEW_CELLS: usize = 200_000;
/// Where few rows are in use, the search for that many ends at this line.
const PREVIEW_LINES: u32 = 100_000;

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
    fn row_word(self) -> &'static str {
        match self {
            Self::Text | Self::JsonLines => "line",
            Self::Sheet => "row",
            Self::List => "item",
        }
    }
}

pub struct Table<'a> {
    text: Cow<'a, str>,
    cut: Cut,
    origin: Origin,
    /// The names of the columns, which are empty if there is no header.
    pub names: Vec<String>,
    pub width: usize,
    /// The fewest cells that a row may have.
    least_cells: usize,
    /// The first line beneath the header.
    data_line: u32,
    /// The number of lines above that which are neither the header nor comments.
    titles: u64,
    has_comments: Option<bool>,
    /// Whether the first column holds numbers or dates.
    has_numbers_first: bool,
    pub decimal: Option<Decimal>,
    lines: Lines,
    filters: Vec<Filter>,
    pub accounting: Accounting,
    /// The first rows that are in use.
    pub preview: Vec<Row<'static>>,
}

impl<'a> Table<'a> {
    pub fn open(content: Content<'a>, layout: &Layout, wanted: &Wanted) -> Result<Self> {
        let lines = Lines::of(layout)?;
        match content {
            Content::Text(text) => {
                refuse_given([("sheet", layout.sheet.is_some())], "text")?;
                Self::of_text(text, Origin::Text, layout, wanted)
            }
            Content::Workbook(bytes) => {
                layout.allow_only(&["decimal", "header", "comment", "lines", "sheet", "where"], "a workbook")?;
                let text = workbook::transcribe(&bytes, layout, wanted)?.text;
                let layout = Layout { separator: Some(Separator::Tab), ..layout.clone() };
                Self::of_text(text.into(), Origin::Sheet, &layout, wanted)
            }
            Content::Json(text) => {
                let (transcript, origin) = records::transcribe(&text, layout, &lines, wanted)?;
                Self::of_records(transcript, origin, layout)
            }
            Content::Array(bytes) => {
                layout.allow_only(&["lines", "where"], "a .npy file")?;
                Self::of_records(npy::transcribe(&bytes)?, Origin::List, layout)
            }
        }
    }

    fn of_text(text: Cow<'a, str>, origin: Origin, layout: &Layout, wanted: &Wanted) -> Result<Self> {
        let lines = Lines::of(layout)?;
        let Trial { head, heading } = separator::choose(&text, layout, &lines, wanted)?;
        head.check_heading(&heading, layout)?;
        let is_title =
            |row: &&Row<'_>| row.start == Start::Plain && row.line < heading.data_line && row.line != heading.line;
        let titles = head.rows.iter().filter(is_title).count() as u64;
        let width = head.width().max(heading.names.len());
        let has_numbers_first = head.kinds.first().is_some_and(|kind| kind.is_value());
        let (cut, names, data_line, has_comments) = (head.cut, heading.names, heading.data_line, layout.has_comments);
        let plain = Self::plain(text, origin, layout)?;
        Self { cut, names, width, least_cells: width, data_line, titles, has_comments, has_numbers_first, ..plain }
            .selected(layout)
    }

    /// A table whose names stand apart from its rows. A row may lack its last cells.
    pub fn of_records(
        Transcript { text, names, width, .. }: Transcript,
        origin: Origin,
        layout: &Layout,
    ) -> Result<Self> {
        Self { width: width.max(names.len()), names, ..Self::plain(text.into(), origin, layout)? }.selected(layout)
    }

    /// A table with tabs, in which every line is a row.
    fn plain(text: Cow<'a, str>, origin: Origin, layout: &Layout) -> Result<Self> {
        Ok(Self {
            text,
            cut: Cut::By(Separator::Tab),
            origin,
            names: Vec::new(),
            width: 0,
            least_cells: 0,
            data_line: 1,
            titles: 0,
            has_comments: Some(false),
            has_numbers_first: false,
            decimal: layout.decimal,
            lines: Lines::of(layout)?,
            filters: Vec::new(),
            accounting: Accounting::default(),
            preview: Vec::new(),
        })
    }

    /// Applies `where`, and looks at the first rows that are left.
    fn selected(mut self, layout: &Layout) -> Result<Self> {
        self.accounting = Accounting::new(&self.names);
        if self.is_empty() {
            return Ok(self);
        }
        for (column, value) in &layout.filters {
            self.filters.push(Filter { column: self.find(column)?, value: Sought::new(value, layout.decimal) });
        }
        let count = (PREVIEW_CELLS / self.width.max(1)).clamp(1, PREVIEW);
        let rows = self.rows().flatten().take(count).take_while_inclusive(|row| row.line < PREVIEW_LINES);
        self.preview = rows.map(|row| row.detached()).collect();
        if self.preview.is_empty() {
            self.rows().try_for_each(|row| row.map(drop))?;
            return Err(self.no_match());
        }
        Ok(self)
    }

    /// The error for a table in which no row meets `where`.
    fn no_match(&self) -> Error {
        let rows = || Rows::new(self, false).flatten();
        let is_unmet = |filter: &&Filter| !rows().any(|row| filter.value.admits(&row[filter.column]));
        let Some(Filter { column, value }) = self.filters.iter().find(is_unmet) else {
            return Error::input("no row meets all the conditions in `where`; drop or change one");
        };
        let seen = shorten(&rows().map(|row| row[*column].to_owned()).unique().take(21).join(", "), 100);
        let label = self.label(*column);
        Error::input(format!("no row has {} in column {label}; set `where` to one of its values: {seen}", value.text))
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows::new(self, true)
    }

    pub fn is_empty(&self) -> bool {
        Rows::new(self, false).next().is_none()
    }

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
    fn refuse_part(&self, row: &Row<'_>, column: usize, part: &str, problem: &str) -> Error {
        let problem = if is_garbled(part) { "has bytes that are not UTF-8; save the file as UTF-8" } else { problem };
        Error::input(format!("`{}` {problem}", shorten(part, 40))).at(self.place(row, column))
    }

    fn refuse_garbled(&self, row: &Row<'_>, column: usize) -> Error {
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
