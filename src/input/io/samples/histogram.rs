//! Tells a table of samples from one in which a row stands for many: a histogram, or batches of iterations.

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::input::io::cell::{Kind, number, time};
use crate::input::io::table::{PREVIEW, Table, TimeColumn};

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
    let varies = |&column: &usize| !table.first_cells(column).all_equal();
    let beside = Vec::from_iter(table.columns().filter(|it| *it != times && !others.contains(it)).filter(varies));
    let is_sorted = values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    let has_bins = is_sorted && (values.len() >= SORTED_ON_PURPOSE || (values.len() >= 3 && beside.len() == 1));
    let refuse = |column: usize, what: &str, remedy: String| {
        let problem = format!("may be {what}, by the look of column {}", table.label(column));
        Err(Error::input(format!("{problem}; {remedy}; if each row is one sample, set `weight` to \"none\"")))
    };

    let mut suspects = Vec::from_iter(beside.iter().filter_map(|&column| Some((column, numbers(table, column)?))));
    suspects.retain(|(_, numbers)| !are_ids(numbers));
    suspects.sort_by_key(|(column, _)| Some(*column) != count_column(table));
    for (column, numbers) in suspects {
        let (name, is_count) = (table.name(column), Some(column) == count_column(table));
        let is_named_like_count = ["count", "iter"].iter().any(|part| name.to_lowercase().contains(part));
        let are_whole = numbers.iter().all(|number| number.fract() == 0.0);
        // Sizes rise with their times. So do cumulative counts, which only their name tells apart.
        let rises_with_times =
            values.iter().zip(&numbers).tuple_windows().all(|(a, b)| (b.0 - a.0) * (b.1 - a.1) >= 0.0);
        if is_count && are_whole && is_sorted && !rises_with_times {
            return Ok(Some(Counts::Weights(column)));
        }
        if is_named_like_count && !is_count && are_whole && are_proportional(&values, &numbers) {
            return refuse(column, "a table of batches", format!("if a time is that of many, set `per` to `{name}`"));
        }
        if is_sorted && rises_with_times && are_percentiles(&numbers) {
            return refuse(column, "a table of percentiles", "give the times themselves, or a histogram".into());
        }
        let may_be_counts = are_whole && (is_named_like_count || !rises_with_times);
        if is_count || (has_bins && (may_be_counts || are_shares(&numbers))) {
            let remedy = format!("if that says how often each time occurred, set `weight` to `{name}`");
            let caveat =
                if rises_with_times { ", unless it is cumulative, or `per` if a time is that of many" } else { "" };
            return refuse(column, "a histogram", remedy + caveat);
        }
    }
    Ok(None)
}

/// The columns with the lower and the upper edge of bins, if the `times` are one of them.
///
/// The edges stand side by side. No bins overlap, and at least one begins where the one above it ends.
pub fn edges(table: &Table<'_>, times: &TimeColumn<'_>, weight: usize) -> Option<[usize; 2]> {
    let are_edges = |&[lower, upper]: &[usize; 2]| {
        let Some((lows, highs)) = numbers(table, lower).zip(numbers(table, upper)) else { return false };
        let seams = || highs.iter().zip(&lows[1..]);
        lows.iter().zip(&highs).all(|(low, high)| low < high)
            && seams().all(|(end, next)| end <= next)
            && seams().any(|(end, next)| end == next)
    };
    let neighbours = [times.column.checked_sub(1), Some(times.column + 1)].into_iter().flatten();
    let neighbours = neighbours.filter(|column| *column != weight && table.columns().contains(column));
    let mut pairs = neighbours.flat_map(|other| [[other, times.column], [times.column, other]]);
    pairs.find(are_edges).filter(|_| times.start.is_none())
}

/// The numbers of a column in the first rows, if each of those has one that is not negative. A missing one counts as 0.
fn numbers(table: &Table<'_>, column: usize) -> Option<Vec<f64>> {
    let number = |cell: &str| match time::with_unit(cell) {
        _ if Kind::of(cell) == Kind::Missing => Some(0.0),
        Some((amount, unit)) => number::value(amount).map(|amount| unit.to_seconds(amount)),
        None => number::value(cell).or_else(|| time::duration(cell, None)),
    };
    table.preview.iter().map(|row| number(&row[column]).filter(|&number| number >= 0.0)).collect()
}

/// Whether the numbers label the rows: each once, in any order, with none left out.
fn are_ids(numbers: &[f64]) -> bool {
    let (least, greatest) = numbers.iter().copied().minmax().into_option().unwrap_or_default();
    let is_dense = greatest - least + 1.0 == numbers.len() as f64;
    // Counts such as 3, 2, 1 are dense by chance.
    let is_chance = numbers.len() < SORTED_ON_PURPOSE && least > 1.0 && !numbers.is_sorted();
    numbers.iter().map(|number| number.to_bits()).all_unique() && ((is_dense && !is_chance) || numbers.len() == PREVIEW)
}

/// Whether the times spread far less once they are divided by the counts.
fn are_proportional(times: &[f64], counts: &[f64]) -> bool {
    fn spread(values: impl Iterator<Item = f64>) -> f64 {
        values.minmax().into_option().map_or(1.0, |(least, greatest)| greatest / least)
    }
    let each = times.iter().zip(counts).map(|(time, count)| time / count);
    times.len() >= 3 && !counts.contains(&0.0) && spread(each).powi(2) < spread(times.iter().copied())
}

fn are_shares(numbers: &[f64]) -> bool {
    let sum: f64 = numbers.iter().sum();
    [1.0, 100.0].iter().any(|whole| (sum / whole - 1.0).abs() < 0.01)
}

fn are_percentiles(numbers: &[f64]) -> bool {
    let reach = |whole: f64| {
        numbers.iter().all(|&level| level <= whole)
            && numbers.iter().any(|level| (0.99..1.0).contains(&(level / whole)))
    };
    reach(1.0) || reach(100.0)
}
