//! The conditions of the key `where`.

use crate::input::io::cell::number::{self, Mark};
use crate::input::io::cell::{Decimal, same_name};

/// A value that a cell is compared with. Numbers are compared as numbers, so 0.25 admits `0.250`.
pub struct Sought {
    pub text: String,
    number: Option<f64>,
    decimal: Option<Decimal>,
}

impl Sought {
    pub fn new(text: &str, decimal: Option<Decimal>) -> Self {
        let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        Self { text: text.into(), number, decimal }
    }

    pub fn admits(&self, cell: &str) -> bool {
        match self.number {
            Some(wanted) => number::parse(cell, self.decimal).is_some_and(|(value, _)| value == wanted),
            None => {
                cell.trim().eq_ignore_ascii_case(self.text.trim()) || (!cell.is_ascii() && same_name(cell, &self.text))
            }
        }
    }

    /// Whether a number is sought, and the cell holds none, or may hold it with a thousands mark.
    pub fn cannot_read(&self, cell: &str) -> bool {
        let is_unclear = |(value, mark): (f64, Mark)| {
            !value.is_finite() || (matches!(mark, Mark::Doubtful(_)) && Some((1e3 * value).round()) == self.number)
        };
        self.number.is_some() && number::parse(cell, self.decimal).is_none_or(is_unclear)
    }
}

/// A row counts only if its cell in the `column` has the `value`.
pub struct Filter {
    pub column: usize,
    pub value: Sought,
}
