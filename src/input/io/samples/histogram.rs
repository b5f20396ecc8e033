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

/// The column that surely counts what the `times` stand for. One that may do so is refused.
///
/// The `others` are those that keys have given another part.
pub fn counts(table: &Table<'_>, times: usize, others: &[usize]) -> Result<Option<Counts>> {
    // These are the names in the raw.csv of Criterion.
    if table.position("sample_measured_value") == Some(times) && table.has("iteration_count") {
        return Ok(table.position("iteration_count").map(Counts::Iterations));
    }
    let Some(values) = numbers(table, times) else { return Ok(None) };
    let are_rising = values.is_sorted_by(|a, b| a < b);
    // A few times often rise by chance, so a short table counts as sorted only if it is as narrow as a histogram.
    let width = 2 + usize::from(edges(table, times, None).is_some());
    let are_sorted = are_rising && (values.len() >= SORTED_ON_PURPOSE || table.columns().len() <= width);

    let count = count_column(table);
    let beside = count.into_iter().chain(table.columns()).filter(|column| *column != times && !others.contains(column));
    for (column, numbers) in beside.filter_map(|column| Some((column, numbers(table, column)?))) {
        let name = table.name(column);
        let (is_count, is_counted) = (Some(column) == count, is_named_like_count(&name));
        let is_label = is_numbering(&numbers) && (column < times || numbers.is_sorted());
        // Sizes stand before their times, and rise with them.
        let is_size = column < times && numbers.is_sorted();
        let (what, remedy) = if is_count && are_rising && !numbers.is_sorted() {
            return Ok(Some(Counts::Weights(column)));
        } else if is_label || numbers.iter().all_equal() {
            continue;
        } else if is_count || (are_sorted && !is_size && (is_counted || may_be_weights(&numbers))) {
            let remedy =
                format!("set `weight` to `{name}`, unless it is cumulative, or `per` if a time is that of many");
            ("a histogram", format!("if that says how often each time occurred, {remedy}"))
        } else if is_counted && are_in_proportion(&values, &numbers) {
            ("a table of batches", format!("if a time is that of many, set `per` to `{name}`"))
        } else if are_sorted && are_percentiles(&numbers) {
            ("a table of percentiles", "give the times themselves, or a histogram".into())
        } else {
            continue;
        };
        let problem = format!("may be {what}, by the look of column {}", table.label(column));
        return Err(Error::input(format!("{problem}; {remedy}; if each row is one sample, set `weight` to \"none\"")));
    }
    Ok(None)
}

fn is_named_like_count(name: &str) -> bool {
    ["count", "cum", "freq", "iter"].iter().any(|part| name.to_lowercase().contains(part))
}

/// Whether `numbers` are consecutive, in any order.
fn is_numbering(numbers: &[f64]) -> bool {
    numbers.iter().copied().sorted_by(f64::total_cmp).tuple_windows().all(|(number, next)| next == number + 1.0)
}

/// Whether `numbers` are shares of a whole, or counts. Flags and codes have fewer values than those.
fn may_be_weights(numbers: &[f64]) -> bool {
    let sum: f64 = numbers.iter().sum();
    let are_shares = [1.0, 100.0].iter().any(|whole| (sum / whole - 1.0).abs() < 0.01);
    let are_counts =
        numbers.iter().all(|it| it.fract() == 0.0) && numbers.iter().map(|it| it.to_bits()).unique().count() > 2;
    (are_shares && !numbers.contains(&sum)) || are_counts
}

/// Whether `levels` rise to 99% or more.
fn are_percentiles(levels: &[f64]) -> bool {
    let reaches =
        |whole: f64| levels.last() <= Some(&whole) && levels.iter().any(|level| (0.99..1.0).contains(&(level / whole)));
    levels.is_sorted() && (reaches(1.0) || reaches(100.0))
}

/// Whether `times` spread far less once they are divided by some `counts`.
fn are_in_proportion(times: &[f64], counts: &[f64]) -> bool {
    let spread = |values: Vec<f64>| values.into_iter().minmax().into_option().map_or(1.0, |(least, most)| most / least);
    times.len() >= 3
        && spread(times.iter().zip(counts).map(|(time, count)| time / count).collect()).powi(2) < spread(times.into())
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
