//! From the text of a table to its lines, and to the cells of each.

use std::borrow::Cow;
use std::ops::Index;

use super::layout::Separator;
use crate::input::io::cell::{begins_with_spreadsheet_error, starts_with_digit};

/// How a line is cut into cells.
#[derive(Debug, Clone, PartialEq)]
pub enum Cut {
    By(Separator),
    /// Before each of these characters, as in columns of a fixed width.
    At(Vec<usize>),
}

impl Cut {
    /// The columns that a line such as `----- ---` marks beneath a header.
    pub fn of_rule(line: &str) -> Option<Self> {
        let indent = line.len() - line.trim_start().len();
        let starts = Vec::from_iter(line.match_indices(" -").map(|(gap, _)| gap + 1).filter(|&start| start > indent));
        let is_dashes = line.contains("--") && line.bytes().all(|byte| matches!(byte, b'-' | b' '));
        (is_dashes && !starts.is_empty()).then_some(Self::At(starts))
    }
}

/// How a line begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Plain,
    /// With a `#` and a space. Its cells are those after the `#`.
    Comment,
    /// With a `#` that is part of a word, as in `#412`. Only the other rows can tell if it is a comment.
    Hash,
}

#[derive(Debug, Clone)]
pub struct Row<'a> {
    /// The number of its first line, from 1.
    pub line: u32,
    /// The text of that line.
    pub text: &'a str,
    pub start: Start,
    pub cells: Vec<Cow<'a, str>>,
}

impl Row<'_> {
    /// The number of cells, without the empty ones at the end.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(AsRef::as_ref)
    }

    /// A copy of its cells that borrows nothing.
    pub fn detached(&self) -> Row<'static> {
        let cells = self.iter().map(|cell| cell.to_owned().into()).collect();
        Row { line: self.line, text: "", start: self.start, cells }
    }
}

impl Index<usize> for Row<'_> {
    type Output = str;

    /// A cell past the end of the row is empty.
    fn index(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", AsRef::as_ref)
    }
}

/// The lines of a text, which end in `\n`, `\r\n` or `\r`.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || (!text.is_empty()).then(|| take_line(&mut text)))
}

/// Takes the first line off `text`.
fn take_line<'a>(text: &mut &'a str) -> &'a str {
    let (line, rest) = text.split_at(line_length(text));
    *text = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
    line
}

fn line_length(text: &str) -> usize {
    text.bytes().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(text.len())
}

/// The rows of a text, without its blank lines and those that are only drawn, such as `-----`.
pub struct Scan<'a, 'c> {
    rest: &'a str,
    line: u32,
    cut: &'c Cut,
    has_comments: bool,
    /// The number of cells in the last row, for which the next reserves room.
    width: usize,
}

impl<'a, 'c> Scan<'a, 'c> {
    /// Begins at the `line` with this number.
    pub fn new(text: &'a str, line: u32, cut: &'c Cut, has_comments: bool) -> Self {
        // Old editors end a file with this character.
        let mut rest = text.trim_end_matches('\u{1a}');
        for _ in 1..line {
            if rest.is_empty() {
                break;
            }
            take_line(&mut rest);
        }
        Self { rest, line, cut, has_comments, width: 1 }
    }

    fn start_of(&self, line: &str) -> Start {
        match line.trim_start().strip_prefix('#').filter(|_| self.has_comments) {
            None => Start::Plain,
            Some(rest) if rest.is_empty() || rest.starts_with([' ', '\t', '#']) => Start::Comment,
            Some(_) if begins_with_spreadsheet_error(line.trim_start()) => Start::Plain,
            Some(_) => Start::Hash,
        }
    }

    /// Cuts the `line`, with which `text` begins. A cell in quotes may run on into the lines after it.
    fn cells(&mut self, line: &'a str, text: &'a str, start: Start) -> Vec<Cow<'a, str>> {
        let separator = match self.cut {
            Cut::By(separator) => *separator,
            Cut::At(starts) => return cut_at(line, starts),
        };
        let mut cells = Vec::with_capacity(self.width);
        match start {
            Start::Plain if line.contains('"') => {
                let length = cut_by(text, separator, &mut cells);
                // The first line has been taken already.
                self.line += lines(&text[..length]).skip(1).count() as u32;
                self.rest = &text[length..];
                take_line(&mut self.rest);
            }
            Start::Plain if self.has_comments => _ = cut_by(without_remark(line), separator, &mut cells),
            Start::Plain | Start::Hash => _ = cut_by(line, separator, &mut cells),
            Start::Comment => _ = cut_by(line.trim_start_matches(['#', ' ', '\t']), separator, &mut cells),
        }
        self.width = cells.len();
        cells
    }
}

impl<'a> Iterator for Scan<'a, '_> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        while !self.rest.is_empty() {
            // Files that were joined have a byte-order mark at the start of each.
            self.rest = self.rest.trim_start_matches('\u{feff}');
            let (from_here, line) = (self.rest, self.line);
            let text = take_line(&mut self.rest);
            self.line += 1;
            if !is_blank(text) {
                let start = self.start_of(text);
                return Some(Row { line, text, start, cells: self.cells(text, from_here, start) });
            }
        }
        None
    }
}

fn is_blank(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || (line.len() > 2 && line.bytes().all(|byte| b"-=+|:` ".contains(&byte)))
}

/// The line without a remark that follows its last number, as in `0.5 # cold`.
fn without_remark(line: &str) -> &str {
    let Some((before, remark)) = line.split_once('#') else { return line };
    let last = before.trim_end().chars().last().unwrap_or_default();
    let is_remark = last.is_ascii_digit() && before.ends_with([' ', '\t']) && !starts_with_digit(remark);
    if is_remark { before } else { line }
}

/// Adds the cells of the row with which `text` begins, and gives the length of that row.
fn cut_by<'a>(text: &'a str, separator: Separator, cells: &mut Vec<Cow<'a, str>>) -> usize {
    let is_separator = |byte: u8| match separator {
        Separator::Tab => byte == b'\t',
        Separator::Semicolon => byte == b';',
        Separator::Bar => byte == b'|',
        Separator::Comma => byte == b',',
        Separator::Spaces => byte == b' ' || byte == b'\t',
        Separator::None => false,
    };
    let ends_cell = |byte: u8| is_separator(byte) || matches!(byte, b'\n' | b'\r');
    let mut rest = text;
    loop {
        let quoted = quoted(rest.trim_start_matches(' ')).and_then(|(cell, after)| {
            let after = if separator == Separator::Spaces { after } else { after.trim_start_matches(' ') };
            after.bytes().next().is_none_or(ends_cell).then_some((cell, after))
        });
        if let Some((cell, after)) = quoted {
            cells.push(if cell.contains('"') { cell.trim().replace("\"\"", "\"").into() } else { cell.trim().into() });
            rest = after;
        } else {
            let (cell, after) = rest.split_at(rest.bytes().position(ends_cell).unwrap_or(rest.len()));
            if !cell.is_empty() || separator != Separator::Spaces {
                cells.push(cell.trim().into());
            }
            rest = after;
        }
        match rest.bytes().next() {
            Some(byte) if is_separator(byte) => rest = &rest[1..],
            _ => return text.len() - rest.len(),
        }
    }
}

/// What stands in the quotes with which `text` begins, and what follows them. Two quotes in a row stand for one.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('"')?;
    let mut end = inner.find('"')?;
    while inner[end + 1..].starts_with('"') {
        end += 2 + inner[end + 2..].find('"')?;
    }
    Some((&inner[..end], &inner[end + 1..]))
}

/// A line in which a word reaches across a cut is one cell, so that it does not pass for a row.
fn cut_at<'a>(line: &'a str, starts: &[usize]) -> Vec<Cow<'a, str>> {
    let (mut cells, mut rest, mut taken) = (Vec::with_capacity(starts.len() + 1), line, 0);
    for &start in starts {
        let length = rest.char_indices().nth(start - taken).map_or(rest.len(), |(length, _)| length);
        let (cell, after) = rest.split_at(length);
        if !after.is_empty() && !cell.ends_with(' ') {
            return vec![line.trim().into()];
        }
        cells.push(cell.trim().into());
        (rest, taken) = (after, start);
    }
    cells.push(rest.trim().into());
    cells
}
