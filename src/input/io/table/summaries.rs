//! Finds a row that sums up the others, such as a total or a mean. It goes by numbers and shapes, and knows no words.

use std::collections::VecDeque;

use super::statistics::{ROUNDED_COARSELY, ROUNDED_FINELY, Statistics};
use super::{Origin, Row, Table};
use crate::error::{Error, Result};
use crate::input::io::cell::starts_with_digit;

/// The most rows of statistics that a table is expected to end in.
const TAIL: usize = 16;

/// What a cell looks like. `node7` and `gpu12` have one shape, and `Total` has another.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Empty,
    /// A number, a date or the like.
    Number,
    /// A hash of the runs of capitals, small letters, digits and signs that a word consists of.
    Word(u64),
}

impl Shape {
    fn of(cell: &str) -> Self {
        if cell.is_empty() {
            return Self::Empty;
        }
        let has_letters = || cell.bytes().any(|byte| byte.is_ascii_lowercase() && byte != b'e');
        if starts_with_digit(cell.trim_start_matches(['-', '+', '.'])) && !has_letters() {
            return Self::Number;
        }
        let (mut hash, mut last) = (0u64, 0);
        for byte in cell.bytes() {
            let class = match byte {
                b'0'..=b'9' => b'0',
                b'A'..=b'Z' => b'A',
                b'a'..=b'z' | 128.. => b'a',
                sign => sign,
            };
            if class != last {
                (hash, last) = (hash.wrapping_mul(257).wrapping_add(class.into()), class);
            }
        }
        Self::Word(hash)
    }
}

/// A column beside the times.
struct Labels {
    column: usize,
    /// The shape of its first cell.
    shape: Shape,
    /// The first row that has another shape there.
    change: Option<Change>,
}

struct Change {
    /// The number of rows above it.
    index: usize,
    line: u32,
    begins_with_letter: bool,
    /// Whether it begins a short block of rows, in which the first shape has not come back.
    is_closing: bool,
}

impl Labels {
    fn note(&mut self, row: &Row<'_>, index: usize) {
        let cell = &row[self.column];
        match &mut self.change {
            None if index == 0 => self.shape = Shape::of(cell),
            None if Shape::of(cell) != self.shape => {
                let begins_with_letter = cell.starts_with(char::is_alphabetic);
                self.change = Some(Change { index, line: row.line, begins_with_letter, is_closing: index >= 2 });
            }
            Some(change) if change.is_closing => {
                change.is_closing = index < change.index + TAIL && Shape::of(cell) != self.shape;
            }
            _ => {}
        }
    }
}

pub struct Summaries<'t> {
    table: &'t Table<'t>,
    labels: Vec<Labels>,
    count: usize,
    first_line: u32,
    /// The lines of the last rows.
    last_lines: VecDeque<u32>,
}

impl<'t> Summaries<'t> {
    /// `is_time` tells the columns that the times come from.
    pub fn new(table: &'t Table<'t>, is_time: impl Fn(usize) -> bool) -> Self {
        let columns = (0..table.width).filter(|&column| !is_time(column) && table.first_cells(column).next().is_some());
        let labels = columns.map(|column| Labels { column, shape: Shape::Empty, change: None }).collect();
        Self { table, labels, count: 0, first_line: 0, last_lines: VecDeque::new() }
    }

    /// Call it for each row that gives a value.
    pub fn note(&mut self, row: &Row<'_>) {
        self.labels.iter_mut().for_each(|labels| labels.note(row, self.count));
        if self.count == 0 {
            self.first_line = row.line;
        }
        self.count += 1;
        if self.last_lines.len() == TAIL {
            self.last_lines.pop_front();
        }
        self.last_lines.push_back(row.line);
    }

    /// Refuses a summary among durations. `values` has one for each row that was noted.
    pub fn check(&self, values: &[f64]) -> Result<()> {
        let labelled = self.closing_block(values).into_iter().chain(self.subtotal(values)).min();
        self.refuse(self.leading_total(values).or(labelled).or_else(|| self.unlabelled(values)))
    }

    /// Refuses a last row that is labelled unlike the others, and has the sums of all these `columns`.
    ///
    /// This is for instants and for bins, which rise, and so often meet a statistic of those above them by chance.
    pub fn check_total(&self, columns: &[&[f64]]) -> Result<()> {
        let is_summed = |values: &&[f64]| {
            values.split_last().is_some_and(|(&last, above)| Statistics::of(above).is_sum(last, ROUNDED_FINELY))
        };
        let last = self.changes().find(|change| change.index + 1 == self.count);
        self.refuse(last.filter(|_| columns.iter().all(is_summed)).map(|change| change.line))
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.labels.iter().filter_map(|labels| labels.change.as_ref())
    }

    /// A first row that is labelled unlike the second, and has the sum of all the others.
    fn leading_total(&self, values: &[f64]) -> Option<u32> {
        let (&first, others) = values.split_first().filter(|_| self.changes().any(|change| change.index == 1))?;
        Statistics::of(others).is_sum(first, ROUNDED_FINELY).then_some(self.first_line)
    }

    /// The first row that changes the shape of a column, and has the sum or the mean of all above it.
    fn subtotal(&self, values: &[f64]) -> Option<u32> {
        let sums_up = |change: &&Change| {
            let (above, value) = (Statistics::of(&values[..change.index]), values[change.index]);
            above.is_sum(value, ROUNDED_FINELY) || above.is_mean(value, ROUNDED_FINELY)
        };
        self.changes().filter(sums_up).map(|change| change.line).min()
    }

    /// The first of a few last rows that are labelled unlike all above them, if they are not plainly data.
    fn closing_block(&self, values: &[f64]) -> Option<u32> {
        let start = |(place, labels): (usize, &Labels)| {
            let change = labels.change.as_ref().filter(|change| change.is_closing)?;
            let (above, block) = values.split_at(change.index);
            let statistics = Statistics::of(above);
            let matches = block.iter().filter(|&&value| statistics.is_any(value)).count();
            // The first column names the rows. Any other may change in a last row that is data.
            let is_summary = match place {
                0 => 2 * matches >= block.len() || (labels.shape == Shape::Number && change.begins_with_letter),
                _ => 2 * matches > block.len() && matches > 1,
            };
            is_summary.then_some(change.line)
        };
        self.labels.iter().enumerate().filter_map(start).min()
    }

    /// The first of the last rows that only their values show to be a summary. Programs add none to numbered rows.
    fn unlabelled(&self, values: &[f64]) -> Option<u32> {
        let is_numbered = self.labels.first().is_some_and(|it| it.shape == Shape::Number && it.change.is_none());
        if is_numbered || !matches!(self.table.origin, Origin::Text | Origin::Sheet) {
            return None;
        }
        let first = values.len() - self.last_lines.len();
        let mut statistics = Statistics::of(&values[..first]);
        for (index, &line) in (first..).zip(&self.last_lines) {
            let (above, block) = values.split_at(index);
            if index >= 3 && (statistics.is_sum(block[0], ROUNDED_FINELY) || describes(block, above, &statistics)) {
                return Some(line);
            }
            statistics.add(block[0]);
        }
        None
    }

    /// If `lines` says where the rows end, the user has looked at them.
    fn refuse(&self, line: Option<u32>) -> Result<()> {
        let Some(line) = line.filter(|_| self.table.lines.last().is_none()) else { return Ok(()) };
        let (first, last) = (self.table.lines.first(), self.last_lines.back().unwrap_or(&line));
        let others = if line == self.first_line { format!("{}..", line + 1) } else { format!("{first}..{}", line - 1) };
        let remedy =
            format!("set `lines` to {others}, or pick rows by `where`; if it is data, set `lines` to {first}..{last}");
        Err(Error::input(format!("seems to be a summary of other rows; {remedy}")).at(self.table.line(line)))
    }
}

/// Whether a `block` is mostly `statistics` of the values `above` it, with their mean and a measure of their spread.
///
/// A mean alone is often met by chance, and does little harm. So is one that repeats a value.
fn describes(block: &[f64], above: &[f64], statistics: &Statistics) -> bool {
    let is_mean = |value: f64| statistics.is_mean(value, ROUNDED_COARSELY) && !above.contains(&value);
    let Some(&mean) = block.iter().find(|&&value| is_mean(value)) else { return false };
    let is_spread = |&value: &f64| value != mean && (statistics.is_deviation(value) || statistics.is_extreme(value));
    let matches = block.iter().filter(|&&value| statistics.is_any(value)).count();
    statistics.is_any(block[0]) && block.iter().any(is_spread) && 2 * matches > block.len()
}
