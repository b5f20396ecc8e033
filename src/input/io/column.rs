//! How users name the columns of a table, and select its cells.

use super::number::Decimal;

/// A column, by its name or by its number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Column {
    Name(String),
    /// The first column has the number 1.
    Number(usize),
}

/// Which cells of a table are the samples.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selection {
    pub column: Option<Column>,
    /// A row counts only if it has each of these values.
    pub filters: Vec<(Column, String)>,
    /// Rows that have the same value in this column are a group.
    pub group: Option<Column>,
    pub decimal: Option<Decimal>,
}

/// Whether two names differ at most in letter case and spaces.
pub fn same_name(a: &str, b: &str) -> bool {
    let letters =
        |name: &'_ str| name.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect::<String>();
    letters(a) == letters(b)
}

/// A row with such a cell, as `time`, `time_ms` or `Time (s)`, is a header rather than a title or a failed run.
pub fn is_time(cell: &str) -> bool {
    const TIMES: [&str; 11] =
        ["t", "time", "times", "s", "seconds", "ms", "latency", "duration", "elapsed", "runtime", "service"];
    let with_unit = cell.trim_end_matches([')', ']']).rsplit_once(['_', '(', '[']).filter(|(_, unit)| is_unit(unit));
    TIMES.iter().any(|name| same_name(with_unit.map_or(cell, |(name, _)| name), name))
}

pub fn is_wanted(cell: &str, wanted: &[&Column]) -> bool {
    let is_it = |name: &str| same_name(cell, name) && name.parse::<usize>().is_err();
    wanted.iter().any(|column| matches!(column, Column::Name(name) if is_it(name)))
}

/// Between spaces, the unit of a number is a cell of its own.
pub fn is_unit(cell: &str) -> bool {
    const UNITS: &str = "ns us µs μs ms s min h nsec usec msec sec secs second seconds microseconds milliseconds \
                         minutes B kB KB MB GB KiB MiB GiB %";
    cell.starts_with(|c: char| !c.is_ascii_digit()) && UNITS.split(' ').any(|unit| unit == cell)
}
