//! Numbers as people and spreadsheets write them.

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decimal {
    Point,
    Comma,
}

/// What a cell shows of its decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    None,
    Sure(Decimal),
    /// As in `1,234`, which is read with a decimal comma.
    Doubtful,
}

/// The first cell of a table with each kind of mark, as an error that lacks only its problem.
#[derive(Default)]
pub struct Marks([Option<Error>; 3]);

impl Marks {
    /// `refuse` gives the error for a problem with the cell that has the `mark`.
    pub fn note(&mut self, mark: Mark, refuse: impl FnOnce(&str) -> Error) {
        let [point, comma, doubtful] = &mut self.0;
        let first = match mark {
            Mark::None => return,
            Mark::Sure(Decimal::Point) => point,
            Mark::Sure(Decimal::Comma) => comma,
            Mark::Doubtful => doubtful,
        };
        first.get_or_insert_with(|| refuse(""));
    }

    /// Refuses a cell that may have been misread.
    pub fn check(self) -> Result<()> {
        let mixed = "has a point where other rows have a decimal comma; use one mark, or set `decimal`";
        let doubtful = "may have a decimal comma or a thousands mark; set `decimal` to \",\" or \".\"";
        match self.0 {
            [Some(cell), Some(_), _] => Err(cell.followed_by(mixed)),
            [_, None, Some(cell)] => Err(cell.followed_by(doubtful)),
            _ => Ok(()),
        }
    }
}

/// Reads `cell` with the decimal mark that is `given`, or else with the one that it shows.
pub fn parse(cell: &str, given: Option<Decimal>) -> Option<(f64, Mark)> {
    let mark = match (given, cell.rfind('.'), cell.rfind(',')) {
        (Some(decimal), ..) => Mark::Sure(decimal),
        (None, None, None) => Mark::None,
        (None, None, Some(_)) if is_grouped(cell, ',') => Mark::Doubtful,
        (None, point, comma) => Mark::Sure(if point > comma { Decimal::Point } else { Decimal::Comma }),
    };
    let (decimal, grouping) = match mark {
        Mark::None | Mark::Sure(Decimal::Point) => ('.', ','),
        Mark::Doubtful | Mark::Sure(Decimal::Comma) => (',', '.'),
    };
    if decimal == '.' && !cell.contains(grouping) {
        return Some((cell.parse().ok()?, mark));
    }
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    if whole.contains(grouping) && !is_grouped(whole, grouping) {
        return None;
    }
    let point = if cell.contains(decimal) { "." } else { "" };
    Some((format!("{}{point}{fraction}", whole.replace(grouping, "")).parse().ok()?, mark))
}

pub fn is_whole(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether there are `least` or more `cells`, and they count from 0 or 1, as the labels of runs do.
pub fn count_up<'a>(cells: impl Iterator<Item = &'a str>, least: usize) -> bool {
    let numbers: Vec<Option<u64>> = cells.map(|cell| cell.trim().parse().ok()).collect();
    numbers.len() >= least && [0, 1].into_iter().any(|first| numbers.iter().zip(first..).all(|(&a, b)| a == Some(b)))
}

/// Whether `text` is a whole number in groups of three digits.
pub fn is_grouped(text: &str, separator: char) -> bool {
    let mut groups = text.trim_start_matches(['+', '-']).split(separator);
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && is_whole(first) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && is_whole(group))
}

/// Whether `cell` is a number, or stands where one is missing. Such a cell is no part of a header.
pub fn is_datum(cell: &str) -> bool {
    const MISSING: [&str; 6] = ["na", "n/a", "null", "none", "-", "?"];
    let digits = cell.trim_start_matches(['+', '-', '−', '.', ',', '<', '>', '~', '\'']);
    // Also a number with a unit, such as `12 ms`, but not a title such as `2024 run, east`.
    let has_unit =
        digits.starts_with(|c: char| c.is_ascii_digit()) && cell.chars().filter(|c| c.is_alphabetic()).count() <= 3;
    parse(cell, None).is_some()
        || has_unit
        || is_spreadsheet_error(cell)
        || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether `text` is a spreadsheet's error, such as `#N/A`, which begins like a comment.
pub fn is_spreadsheet_error(text: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"].iter().any(|error| text.starts_with(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_shows_its_mark_unless_it_is_doubtful() {
        let (point, comma) = (Mark::Sure(Decimal::Point), Mark::Sure(Decimal::Comma));
        for (cell, read) in [
            ("12", (12.0, Mark::None)),
            ("1.234", (1.234, point)),
            ("0,234", (0.234, comma)),
            ("1,5e-3", (0.0015, comma)),
            ("1,234.5", (1234.5, point)),
            ("1.234,5", (1234.5, comma)),
            ("1,234", (1.234, Mark::Doubtful)),
        ] {
            assert_eq!(parse(cell, None), Some(read), "{cell}");
        }
        assert_eq!(parse("1,234", Some(Decimal::Point)), Some((1234.0, point)));
        assert_eq!(parse("1.234", Some(Decimal::Comma)), Some((1234.0, comma)));
        assert_eq!([parse("1,5", Some(Decimal::Point)), parse("1,2,3", None), parse("", None)], [None; 3]);
    }
}
