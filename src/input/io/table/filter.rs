//! The conditions of the key `where`.

use crate::input::io::cell::Decimal;
use crate::input::io::cell::number::{self, Mark};

/// A value that a cell is compared with. Numbers are compared as numbers, so 0.25 admits `0.250`.
pub struct Sought {
    pub text: String,
    number: Option<f64>,
    decimal: Option<Decimal>,
}

impl Sought {
    pub fn new(text: &str, decimal: Option<Decimal>) -> Self {
        // A long id has more digits than a float, and is compared as text.
        let number = text.trim().parse().ok().filter(|number: &f64| number.abs() < 1e15);
        Self { text: text.trim().into(), number, decimal }
    }

    pub fn admits(&self, cell: &str) -> bool {
        match self.number {
            Some(wanted) => number::parse(cell, self.decimal).is_some_and(|(value, _)| value == wanted),
            None if cell.is_ascii() => cell.eq_ignore_ascii_case(&self.text),
            None => cell.to_lowercase() == self.text.to_lowercase(),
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
