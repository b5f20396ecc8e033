//! Tells a table of samples from one in which a row stands for many: a histogram, or batches of iterations.

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::input::io::cell::{is_missing, number, time};
use crate::input::io::table::Table;

/// With this many rows, times are in order only if somebody has put them so.
const SORTED_ON_PURPOSE: usize = 8;

/// A column that says how many tasks a row stands for.
pub enum Counts {
    /// Each of them took the row's time.
    Weights(usize),
    /// They took it together.
    Iterations(usize),
}

pub fn count_column(table: &Table<'_>) -> Option<usize> {
    table.position("count").or(table.position("counts"))
}

/// A column of numbers beside the times.
struct Neighbour {
    column: usize,
    numbers: Vec<f64>,
    /// Whether it is named `count`.
    is_count: bool,
    /// Whether its name has a part such as `count`.
    is_named_like_count: bool,
    /// Whether it has a name and stands before the times, as a label does.
    is_placed_like_label: bool,
}

impl Neighbour {
    fn new(table: &Table<'_>, column: usize, times: usize, is_count: bool) -> Option<Self> {
        let name = table.name(column).to_lowercase();
        Some(Self {
            column,
            numbers: numbers(table, column)?,
            is_count,
            is_named_like_count: ["count", "cum", "freq", "iter"].iter().any(|part| name.contains(part)),
            is_placed_like_label: column < times && !table.names.is_empty(),
        })
    }

    /// Whether it numbers the rows: each once, in any order, with none left out.
    fn has_ids(&self) -> bool {
        /// No histogram has this many bins with different counts.
        const MANY: usize = 1000;
        let count = self.numbers.len();
        let (least, greatest) = self.numbers.iter().copied().minmax().into_option().unwrap_or_default();
        let are_distinct = self.numbers.iter().map(|number| number.to_bits()).all_unique();
        // A few counts, such as 3, 2, 1, may well leave no number out.
        let is_sure = match self.is_count {
            true => self.is_placed_like_label && self.numbers.is_sorted(),
            false => self.is_placed_like_label || self.numbers.is_sorted() || count >= SORTED_ON_PURPOSE,
        };
        are_distinct && is_sure && (greatest - least + 1.0 == count as f64 || count >= MANY)
    }

    fn is_whole(&self) -> bool {
        self.numbers.iter().all(|number| number.fract() == 0.0)
    }

    /// Sizes rise with their times, and so do cumulative counts and percentiles.
    fn rises_with(&self, times: &[f64]) -> bool {
        let steps = times.iter().zip(&self.numbers).tuple_windows();
        steps.into_iter().all(|((time, number), (next_time, next))| (next_time - time) * (next - number) >= 0.0)
    }

    /// Whether it may say how often each of the rising `times` occurred.
    fn may_be_weights(&self, times: &[f64]) -> bool {
        let sum: f64 = self.numbers.iter().sum();
        let are_shares = [1.0, 100.0].iter().any(|whole| (sum / whole - 1.0).abs() < 0.01);
        if !self.is_whole() {
            return are_shares;
        }
        // Flags have no value above 2. Codes and sizes, such as 200 and 500, have a few values and no small one.
        let values = self.numbers.iter().map(|number| number.to_bits()).unique().count();
        let large = self.numbers.iter().filter(|&&number| number > 2.0).count();
        let are_codes = large == times.len() && values < 4 && 4 * values < 3 * times.len();
        let are_sizes = self.rises_with(times) && (self.is_placed_like_label || self.spread_of_each(times) < 1.2);
        large > 0 && (self.is_named_like_count || !(are_codes || are_sizes))
    }

    /// The spread of the `times` once they are divided by it. It is 1 if the two are in proportion.
    fn spread_of_each(&self, times: &[f64]) -> f64 {
        spread(times.iter().zip(&self.numbers).map(|(time, count)| time / count))
    }

    fn may_be_iterations(&self, times: &[f64]) -> bool {
        let may_divide = self.is_named_like_count && self.is_whole() && !self.numbers.contains(&0.0);
        may_divide && times.len() >= 3 && self.spread_of_each(times).powi(2) < spread(times.iter().copied())
    }

    fn may_be_percentiles(&self, times: &[f64]) -> bool {
        let reaches = |whole: f64| {
            let shares = || self.numbers.iter().map(|level| level / whole);
            shares().all(|share| share <= 1.0) && shares().any(|share| (0.99..1.0).contains(&share))
        };
        times.len() >= 3 && self.rises_with(times) && (reaches(1.0) || reaches(100.0))
    }
}

/// The ratio of the greatest value to the least.
fn spread(values: impl Iterator<Item = f64>) -> f64 {
    values.minmax().into_option().map_or(1.0, |(least, greatest)| greatest / least)
}

/// The column that surely counts what the `times` stand for. One that may do so is refused.
///
/// The `others` are those that keys have given another part.
pub fn counts(table: &Table<'_>, times: usize, others: &[usize]) -> Result<Option<Counts>> {
    // These are the names in the raw.csv of Criterion.
    if table.position("sample_measured_value") == Some(times) && table.has("iteration_count") {
        return Ok(table.position("iteration_count").map(Counts::Iterations));
    }
    let Some(values) = numbers(table, times) else { return Ok(None) };
    let varies = |&column: &usize| !table.first_cells(column).all_equal();
    let beside = Vec::from_iter(table.columns().filter(|it| *it != times && !others.contains(it)).filter(varies));
    let count = count_column(table);
    let neighbours = beside.iter().filter_map(|&column| Neighbour::new(table, column, times, Some(column) == count));
    let mut suspects = Vec::from_iter(neighbours.filter(|neighbour| !neighbour.has_ids()));
    suspects.sort_by_key(|suspect| !suspect.is_count);

    let are_rising = values.is_sorted_by(|a, b| a < b);
    // A few times often rise by chance, so a short table is in doubt only if nothing in it is a label.
    let is_unlabelled = suspects.len() == beside.len() || edges(table, times, None).is_some();
    for suspect in &suspects {
        if suspect.is_count && suspect.is_whole() && are_rising && !suspect.rises_with(&values) {
            return Ok(Some(Counts::Weights(suspect.column)));
        }
        let name = table.name(suspect.column);
        let is_placed_like_count = !suspect.is_placed_like_label && values.len() >= 3;
        let is_in_doubt = values.len() >= SORTED_ON_PURPOSE
            || (is_unlabelled && (suspect.is_named_like_count || is_placed_like_count));
        let (what, remedy) = if !suspect.is_count && suspect.may_be_iterations(&values) {
            ("a table of batches", format!("if a time is that of many, set `per` to `{name}`"))
        } else if are_rising && suspect.may_be_percentiles(&values) {
            ("a table of percentiles", "give the times themselves, or a histogram".into())
        } else if suspect.is_count || (are_rising && is_in_doubt && suspect.may_be_weights(&values)) {
            let caveat = if suspect.rises_with(&values) {
                ", unless it is cumulative, or `per` if a time is that of many"
            } else {
                ""
            };
            ("a histogram", format!("if that says how often each time occurred, set `weight` to `{name}`{caveat}"))
        } else {
            continue;
        };
        let problem = format!("may be {what}, by the look of column {}", table.label(suspect.column));
        return Err(Error::input(format!("{problem}; {remedy}; if each row is one sample, set `weight` to \"none\"")));
    }
    Ok(None)
}

/// The columns with the lower and the upper edge of bins, if the `times` are one of them.
///
/// The edges stand side by side. No bins overlap, and at least one begins where the one above it ends.
pub fn edges(table: &Table<'_>, times: usize, weight: Option<usize>) -> Option<[usize; 2]> {
    let are_edges = |&[lower, upper]: &[usize; 2]| {
        let Some((lows, highs)) = numbers(table, lower).zip(numbers(table, upper)) else { return false };
        let seams = || highs.iter().zip(lows.iter().skip(1));
        lows.iter().zip(&highs).all(|(low, high)| low < high)
            && seams().all(|(end, next)| end <= next)
            && seams().any(|(end, next)| end == next)
    };
    let neighbours = [times.checked_sub(1), Some(times + 1)].into_iter().flatten();
    let neighbours = neighbours.filter(|column| Some(*column) != weight && table.columns().contains(column));
    let mut pairs = neighbours.flat_map(|other| [[other, times], [times, other]]);
    pairs.find(are_edges)
}

/// The numbers of a column in the first rows, if each of those has one that is not negative. A missing one counts as 0.
fn numbers(table: &Table<'_>, column: usize) -> Option<Vec<f64>> {
    let number = |cell: &str| match time::with_unit(cell) {
        Some((amount, unit)) => number::value(amount).map(|amount| unit.to_seconds(amount)),
        None if is_missing(cell) => Some(0.0),
        None => number::value(cell).or_else(|| time::duration(cell, None)),
    };
    table.preview.iter().map(|row| number(&row[column]).filter(|&number| number >= 0.0)).collect()
}
