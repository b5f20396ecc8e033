//! The keys that say how a table is laid out, and which of its rows to use.

use std::fmt;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::input::io::cell::{Decimal, same_name};
use crate::input::io::json::shorten;

/// A column or a sheet, by its name or by its number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Column {
    Name(String),
    /// The first has the number 1.
    Number(usize),
}

impl Column {
    pub fn named(name: &str) -> Self {
        Self::Name(name.into())
    }

    /// The two columns of a difference, such as `end - start`.
    pub fn operands(&self) -> Option<[Self; 2]> {
        let Self::Name(name) = self else { return None };
        let (end, start) = name.split_once(" - ").or_else(|| name.split_once(['-', '−']))?;
        Some([end, start].map(|name| Self::named(name.trim())))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Separator {
    Tab,
    Semicolon,
    Bar,
    Comma,
    /// There is one column.
    None,
    /// Any run of spaces and tabs.
    Spaces,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Header {
    Line(u32),
    None,
}

/// What the user has said of a table. The rules decide the rest.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    pub separator: Option<Separator>,
    pub decimal: Option<Decimal>,
    pub header: Option<Header>,
    /// Whether every line that begins with `#` is a comment, or none is.
    pub has_comments: Option<bool>,
    /// The lines that hold the rows, such as `2..40,42..`.
    pub lines: Option<String>,
    pub sheet: Option<Column>,
    /// A row counts only if it has each of these values.
    pub filters: Vec<(Column, String)>,
}

impl Layout {
    /// Refuses any key but those that have a meaning for a `format`.
    pub fn allow_only(&self, keys: &[&str], format: &str) -> Result<()> {
        let Self { separator, decimal, header, has_comments, lines, sheet, filters } = self;
        let given = [
            ("separator", separator.is_some()),
            ("decimal", decimal.is_some()),
            ("header", header.is_some()),
            ("comment", has_comments.is_some()),
            ("lines", lines.is_some()),
            ("sheet", sheet.is_some()),
            ("where", !filters.is_empty()),
        ];
        refuse_given(given.into_iter().filter(|(key, _)| !keys.contains(key)), format)
    }
}

/// Refuses the first of some keys that is given, as it has no meaning for a `format`.
pub fn refuse_given<'a>(keys: impl IntoIterator<Item = (&'a str, bool)>, format: &str) -> Result<()> {
    match keys.into_iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(Error::input(format!("is {format}, for which `{key}` has no meaning; leave it out"))),
        None => Ok(()),
    }
}

/// The lines that the key `lines` names. Without the key there are no ranges, and every line is used.
#[derive(Debug, Clone, Default)]
pub struct Lines(Vec<RangeInclusive<u32>>);

impl Lines {
    pub fn of(layout: &Layout) -> Result<Self> {
        let Some(text) = &layout.lines else { return Ok(Self::default()) };
        let range = |part: &str| {
            let (first, last) = part.split_once("..").unwrap_or((part, part));
            let end = |text: &str, open| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
            let range = end(first, 1)?..=end(last, u32::MAX)?;
            (!range.is_empty() && *range.start() > 0 && !part.trim().is_empty()).then_some(range)
        };
        let refusal = || {
            let remedy = "count from 1, and write it like 2..40, 3.. or ..7,9..";
            Error::input(format!("`lines` is `{}`, which names no lines; {remedy}", shorten(text, 40)))
        };
        text.split(',').map(range).collect::<Option<_>>().map(Self).ok_or_else(refusal)
    }

    pub fn contains(&self, line: u32) -> bool {
        self.0.is_empty() || self.0.iter().any(|range| range.contains(&line))
    }

    pub fn first(&self) -> u32 {
        self.0.iter().map(|range| *range.start()).min().unwrap_or(1)
    }

    /// The last line, if the key says where the rows end.
    pub fn last(&self) -> Option<u32> {
        self.0.iter().map(|range| *range.end()).max().filter(|&last| last < u32::MAX)
    }

    /// The remedy for a `line` that is not to be read.
    pub fn leave_out(&self, line: u32) -> String {
        match (self.0.is_empty(), line) {
            (false, _) => "leave its line out of `lines`".into(),
            (true, 1) => "leave it out by setting `lines` to 2..".into(),
            (true, _) => format!("leave it out by setting `lines` to ..{},{}..", line - 1, line + 1),
        }
    }
}

/// What a reader will ask of a table. It helps to tell the header from a title, and one column from two.
#[derive(Default)]
pub struct Wanted {
    names: Vec<String>,
    /// Whether it needs more than one column.
    pub is_wide: bool,
}

impl Wanted {
    pub fn columns<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Self {
        let columns = Vec::from_iter(columns);
        let is_wide = columns.len() > 1 || columns.iter().any(|column| matches!(column, Column::Number(2..)));
        let operands = columns.iter().filter_map(|column| column.operands()).flatten();
        let all = columns.iter().copied().cloned().chain(operands).map(|column| column.to_string());
        // A number is no sign of a header.
        Self { names: all.filter(|name| !name.is_empty() && name.parse::<usize>().is_err()).collect(), is_wide }
    }

    /// All the columns, of which there are likely to be several.
    pub fn all() -> Self {
        Self { names: Vec::new(), is_wide: true }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|wanted| same_name(wanted, name))
    }
}
