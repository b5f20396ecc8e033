//! What one cell of a table holds.

pub mod number;
pub mod time;

pub use self::number::Decimal;
pub use self::time::Unit;

/// The sort of thing that a cell holds. It tells data from names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Missing,
    /// A number, with or without a unit of time.
    Amount,
    Date,
    /// A value that kofn cannot read, such as `<0.5`, `15 kB` or `31/01/2024`. It is no name either.
    Unreadable,
    Text,
}

impl Kind {
    pub fn of(cell: &str) -> Self {
        if is_missing(cell) {
            Self::Missing
        } else if number::parse(cell, None).is_some() || time::is_duration(cell) {
            Self::Amount
        } else if time::date(cell).is_some() {
            Self::Date
        } else if is_mostly_a_number(cell) || begins_with_spreadsheet_error(cell) {
            Self::Unreadable
        } else {
            Self::Text
        }
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Amount | Self::Date)
    }
}

fn is_mostly_a_number(cell: &str) -> bool {
    let begins_with_digit = cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_numeric);
    let ends_in_fraction = cell.rsplit(' ').next().and_then(number::value).is_some_and(|last| last.fract() > 0.0);
    ends_in_fraction || (begins_with_digit && cell.chars().filter(|c| c.is_alphabetic()).count() <= 3)
}

/// A spreadsheet writes `#N/A`, `#DIV/0!` or the like in place of a value. Such a line is no comment.
pub fn begins_with_spreadsheet_error(text: &str) -> bool {
    let Some(code) = text.strip_prefix('#').filter(|code| code.starts_with(char::is_uppercase)) else { return false };
    let after = code.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '/' || c == '0');
    code.starts_with("N/A") || after.starts_with(['!', '?'])
}

/// Whether a cell is empty, or holds what programs write in place of a value that they lack.
pub fn is_missing(cell: &str) -> bool {
    const MARKS: [&str; 10] = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown"];
    !starts_with_digit(cell) && MARKS.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

pub fn starts_with_digit(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a cell holds bytes that did not decode.
pub fn is_garbled(cell: &str) -> bool {
    cell.contains(char::REPLACEMENT_CHARACTER)
}

/// Whether two names differ at most in letter case, spaces and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}
