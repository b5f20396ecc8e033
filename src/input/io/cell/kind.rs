//! The sorts of things that a cell may hold.

use super::text::{begins_with_spreadsheet_error, is_missing};
use super::{number, time};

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
