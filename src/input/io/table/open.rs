//! From the content of a file to a table.

use std::borrow::Cow;

use itertools::Itertools;

use super::definition::{Origin, Table};
use super::filter::{Filter, Sought};
use super::layout::{Layout, Lines, Separator, Wanted, refuse_given};
use super::rows::Rows;
use super::scan::{Cut, Row, Start};
use super::separator::{self, Trial};
use super::slurm::Accounting;
use super::transcript::Transcript;
use super::{array, records, workbook};
use crate::error::{Error, Result};
use crate::input::io::content::Content;
use crate::input::io::json::shorten;

/// The number of rows that a column is judged from.
const PREVIEW: usize = 2000;
/// A wide table is judged from fewer, which have about this many cells.
const PREVIEW_CELLS: usize = 200_000;
/// Where few rows are in use, the search for that many ends at this line.
const PREVIEW_LINES: u32 = 100_000;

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
                Self::of_records(array::transcribe(&bytes)?, Origin::List, layout)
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
        self.accounting = Accounting::new(&self.names, &self.text)?;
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
}
