//! Which of a table's first rows are titles, and which is its header.

use super::number;
use super::table::{Column, Row, same_name};

/// A row with one of these is a header rather than a title or a failed run.
const TIMES: [&str; 11] =
    ["t", "time", "times", "s", "seconds", "ms", "latency", "duration", "elapsed", "runtime", "service"];

pub struct Heading {
    pub header: Option<usize>,
    /// The first row that looks like data.
    pub first_data: usize,
    /// Whether a row that is taken for a title or a header may well be something else.
    pub is_guess: bool,
}

/// Most of the rows in `head` have `width` cells.
pub fn find(head: &[Row], width: usize, wanted: &[&Column]) -> Heading {
    let cells = head.last().map_or(0, |row| row.cells.len()).max(width);
    let fits = |row: &Row| row.cells.len() >= width && row.width() <= cells;
    let is_data = |row: &Row| row.has_data() && (fits(row) || row.cells.iter().all(number::is_datum));
    let first_data = head.iter().position(is_data).unwrap_or(head.len());

    let has = |row: &Row, is_it: &dyn Fn(&str) -> bool| row.width() >= width && row.cells.iter().any(is_it);
    // A header may hold numbers, and a title beside it may too.
    let named = head.iter().position(|row| has(row, &|cell| is_wanted(cell, wanted)));
    let named = named.filter(|&i| i <= first_data || !head[i].has_data());
    let is_numbers =
        |row: &Row| fits(row) && row.cells.iter().next_back().is_some_and(|it| number::parse(it, None).is_some());
    let is_time = |cell: &str| TIMES.iter().any(|name| same_name(cell, name));
    let leading = head.iter().position(is_numbers).unwrap_or(first_data);
    let timed = head[..leading].iter().rposition(|row| has(row, &is_time) && !row.has_data());
    // pandas names the columns of a bare array 0, 1, … and leaves its index unnamed.
    let counts = |row: &Row| row.cells.iter().skip(1).zip(0..).all(|(cell, i)| cell.parse() == Ok(i));
    let numbered = head.get(first_data).filter(|row| row.cells[0].is_empty() && counts(row)).map(|_| first_data);

    let filled = |&i: &usize| head[i].cells.iter().filter(|cell| !cell.is_empty()).count();
    let full = || (0..first_data).filter(|&i| head[i].width() >= width && fits(&head[i]));
    let (sure, best) = (named.or(numbered).or(timed), full().max_by_key(filled));
    let is_rival = |i: usize| best.is_some_and(|best| best != i && filled(&best) == filled(&i));
    let is_guess = sure.is_none() && (full().any(is_rival) || (best.is_none() && first_data > 0));
    Heading { header: sure.or(best), first_data, is_guess }
}

pub fn is_wanted(cell: &str, wanted: &[&Column]) -> bool {
    let is_it = |name: &str| same_name(cell, name) && name.parse::<usize>().is_err();
    wanted.iter().any(|column| matches!(column, Column::Name(name) if is_it(name)))
}

/// A header with no cell for the index of the rows beneath it, as R and pandas write between spaces.
pub fn above_index(head: &[Row], width: usize, wanted: &[&Column]) -> Option<usize> {
    let index = |row: &Row| row.cells[0].parse::<u64>().ok().filter(|_| row.cells.len() == width);
    let first = head.iter().rposition(|row| index(row).is_none())? + 1;
    let (header, mut indices) = (&head[first - 1], head[first..].iter().filter_map(index));
    let is_index = match indices.next()? {
        _ if header.cells.iter().any(|cell| is_wanted(cell, wanted)) => true,
        start => start <= 1 && indices.zip(start + 1..).all(|(index, count)| index == count),
    };
    (is_index && header.width() + 1 == width && !header.has_data() && first <= head.len() / 2 + 1).then_some(first - 1)
}
