//! Finds a row that sums up the others, such as a total or a mean. It goes by numbers and shapes, and knows no words.

use std::collections::VecDeque;

use super::{Origin, Row, Table};
use crate::error::{Error, Result};
use crate::input::io::cell::starts_with_digit;

/// The most rows of statistics that a table is expected to end in.
const TAIL: usize = 16;

/// What a cell looks like. `node7` and `gpu12` have one shape, and `Total` has another.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Empty,
    Number,
    /// A hash of the runs of capitals, small letters, digits and signs that a word consists of.
    Word(u64),
}

impl Shape {
    fn of(cell: &str) -> Self {
        if cell.is_empty() {
            return Self::Empty;
        }
        if starts_with_digit(cell.trim_start_matches(['-', '+', '.'])) {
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
    shape: Shape,
}

pub struct Summaries<'t> {
    table: &'t Table<'t>,
    labels: Vec<Labels>,
    count: usize,
    first_line: u32,
    /// The lines of the last rows.
    last_lines: VecDeque<u32>,
    /// The number of rows down to the last one whose first label has the first row's shape.
    regular: usize,
}

impl<'t> Summaries<'t> {
    /// `is_time` tells the columns that the times come from.
    pub fn new(table: &'t Table<'t>, is_time: impl Fn(usize) -> bool) -> Self {
        let columns = (0..table.width).filter(|&column| !is_time(column) && table.first_cells(column).next().is_some());
        let labels = columns.map(|column| Labels { column, shape: Shape::Empty, change: None }).collect();
        Self { table, labels, count: 0, first_line: 0, last_lines: VecDeque::new(), regular: 0 }
    }

    /// Call it for each row that gives a value.
    pub fn note(&mut self, row: &Row<'_>) {
        for labels in self.labels.iter_mut().filter(|labels| labels.change.is_none()) {
            let shape = Shape::of(&row[labels.column]);
            if self.count == 0 {
                labels.shape = shape;
            } else if shape != labels.shape {
                labels.change = Some(Change { index: self.count, line: row.line, shape });
            }
        }
        if self.count == 0 {
            self.first_line = row.line;
        }
        self.count += 1;
        if self.labels.first().is_some_and(|it| it.change.is_none() || Shape::of(&row[it.column]) == it.shape) {
            self.regular = self.count;
        }
        if self.last_lines.len() == TAIL {
            self.last_lines.pop_front();
        }
        self.last_lines.push_back(row.line);
    }

    /// Refuses a row whose label sets it apart as a summary. `values` has one for each row that was noted.
    pub fn check_labelled(&self, values: &[f64]) -> Result<()> {
        self.check_first(values)?;
        self.refuse(self.closing_block(values).into_iter().chain(self.subtotal(values)).min())
    }

    /// Refuses a last row that is labelled unlike the others, and has the sums of both `columns`.
    ///
    /// This is for instants, which are often the sum or the greatest of those above them by chance.
    pub fn check_total(&self, columns: [Vec<f64>; 2]) -> Result<()> {
        let is_summed = |values: &Vec<f64>| {
            values.split_last().is_some_and(|(&last, above)| Statistics::of(above).is_sum(last, ROUNDED_FINELY))
        };
        let last = self.labels.iter().filter_map(|it| it.change.as_ref()).find(|it| it.index + 1 == self.count);
        self.refuse(last.filter(|_| columns.iter().all(is_summed)).map(|change| change.line))
    }

    /// Refuses a summary that only its value shows.
    pub fn check_unlabelled(&self, values: &[f64]) -> Result<()> {
        let is_numbered = self.labels.first().is_some_and(|it| it.shape == Shape::Number && it.change.is_none());
        if is_numbered || !matches!(self.table.origin, Origin::Text | Origin::Sheet) {
            return Ok(());
        }
        let has_names = self.labels.first().is_some_and(|it| matches!(it.shape, Shape::Word(_)));
        let first = values.len() - self.last_lines.len();
        let mut above = Statistics::of(&values[..first]);
        for (index, &line) in (first..).zip(&self.last_lines) {
            let block = &values[index..];
            // A mean alone is often met by chance, and does little harm.
            let has_mean = block.iter().any(|&value| above.is_mean(value, ROUNDED_COARSELY));
            let has_spread = block.iter().any(|&it| above.is_deviation(it) || (has_names && above.is_extreme(it)));
            let are_statistics =
                above.is_any(block[0]) && 2 * block.iter().filter(|&&it| above.is_any(it)).count() > block.len();
            let is_sum = above.is_sum(block[0], ROUNDED_FINELY);
            if (index >= 3 && is_sum) || (index >= 4 && has_mean && has_spread && are_statistics) {
                return self.refuse(Some(line));
            }
            above.add(block[0]);
        }
        Ok(())
    }

    /// Refuses a first row that is labelled unlike the second, and has the sum of all the others.
    fn check_first(&self, values: &[f64]) -> Result<()> {
        let Some(second) = self.labels.iter().filter_map(|it| it.change.as_ref()).find(|it| it.index == 1) else {
            return Ok(());
        };
        if self.table.lines.first() > 1
            || self.table.lines.last().is_some()
            || !Statistics::of(&values[1..]).is_sum(values[0], ROUNDED_FINELY)
        {
            return Ok(());
        }
        let (line, last) = (self.first_line, self.last_lines.back().unwrap_or(&second.line));
        let remedy =
            format!("set `lines` to {}.. to begin beneath it; if it is data, set `lines` to 1..{last}", line + 1);
        Err(Error::input(format!("seems to be the sum of the rows beneath it; {remedy}")).at(self.table.line(line)))
    }

    /// The first of a few last rows that are labelled unlike all above them, if they are not plainly data.
    fn closing_block(&self, values: &[f64]) -> Option<u32> {
        let labels = self.labels.first()?;
        let change = labels.change.as_ref().filter(|it| it.index >= 2 && it.index == self.regular)?;
        let (above, block) = values.split_at(change.index);
        if block.len() > TAIL {
            return None;
        }
        let is_word_after_numbers = labels.shape == Shape::Number && change.shape != Shape::Empty;
        let statistics = Statistics::of(above);
        let is_statistic = |&&value: &&f64| statistics.is_any(value) || is_median(above, value);
        (is_word_after_numbers || 2 * block.iter().filter(is_statistic).count() >= block.len()).then_some(change.line)
    }

    /// The first row that changes the shape of a column, and has the sum or the mean of all above it.
    fn subtotal(&self, values: &[f64]) -> Option<u32> {
        let sums_up = |change: &&Change| {
            let (above, value) = (Statistics::of(&values[..change.index]), values[change.index]);
            above.is_sum(value, ROUNDED_FINELY) || above.is_mean(value, ROUNDED_FINELY)
        };
        self.labels.iter().filter_map(|it| it.change.as_ref()).filter(sums_up).map(|change| change.line).min()
    }

    /// If `lines` says where the rows end, the user has looked at them.
    fn refuse(&self, line: Option<u32>) -> Result<()> {
        let Some(line) = line.filter(|_| self.table.lines.last().is_none()) else { return Ok(()) };
        let (first, last) = (self.table.lines.first(), self.last_lines.back().unwrap_or(&line));
        let pick = format!("set `lines` to {first}..{} to stop above it, or pick rows by `where`", line - 1);
        let message = format!(
            "seems to be a summary of the rows above it; {pick}; if it is data, set `lines` to {first}..{last}"
        );
        Err(Error::input(message).at(self.table.line(line)))
    }
}

/// The relative error of a number that is printed with five digits, and with three.
const ROUNDED_FINELY: f64 = 1e-4;
const ROUNDED_COARSELY: f64 = 5e-3;

/// The statistics of some values, by Welford's updates.
struct Statistics {
    count: f64,
    mean: f64,
    squares: f64,
    least: f64,
    greatest: f64,
}

impl Statistics {
    fn of(values: &[f64]) -> Self {
        let mut all = Self { count: 0.0, mean: 0.0, squares: 0.0, least: f64::INFINITY, greatest: 0.0 };
        values.iter().for_each(|&value| all.add(value));
        all
    }

    fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
        (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
    }

    fn is_sum(&self, value: f64, error: f64) -> bool {
        value > self.greatest && self.count >= 2.0 && is_near(value, self.count * self.mean, error)
    }

    /// Among values that hardly differ, any one is near their mean.
    fn is_mean(&self, value: f64, error: f64) -> bool {
        is_near(value, self.mean, error) && (value - self.mean).abs() < 0.02 * (self.greatest - self.least)
    }

    fn is_deviation(&self, value: f64) -> bool {
        let is_with = |count: f64| is_near(value, (self.squares / count).sqrt(), ROUNDED_COARSELY);
        value > 0.0 && (is_with(self.count) || is_with(self.count - 1.0))
    }

    fn is_extreme(&self, value: f64) -> bool {
        self.least < self.greatest && [self.least, self.greatest].contains(&value)
    }

    fn is_any(&self, value: f64) -> bool {
        let is_central = self.is_mean(value, ROUNDED_COARSELY) || self.is_deviation(value);
        self.is_extreme(value) || is_central || self.is_sum(value, ROUNDED_COARSELY)
    }
}

fn is_median(values: &[f64], value: f64) -> bool {
    let below = values.iter().filter(|&&other| other < value).count();
    below > 0 && below == values.iter().filter(|&&other| other > value).count() && values.contains(&value)
}

fn is_near(value: f64, exact: f64, error: f64) -> bool {
    (value - exact).abs() <= error * exact
}
