//! The text of numbers and keys in the cells of a table.

use serde_json::Value;

use crate::numerics::Interval;
use crate::output::report::describe;

/// What stands for a number that is infinite or unknown.
pub const NONE: &str = "–";

pub fn number(x: Option<f64>, digits: usize) -> String {
    x.map_or(NONE.into(), |x| describe::number(x, digits))
}

/// The value of a metric, or [`NONE`].
pub fn value(found: Option<Interval>) -> String {
    number(found.map(|found| found.value), 4)
}

/// The half-width of a metric's interval, for the column `±`.
pub fn half_width(found: Option<Interval>) -> String {
    found.map(|found| describe::number(found.half_width(), 2)).unwrap_or_default()
}

/// Writes an estimate, which is infinite if it has no value.
pub fn estimate(x: Option<f64>, digits: usize) -> String {
    x.filter(|x| x.is_finite()).map_or("∞".into(), |x| describe::number(x, digits))
}

/// The values of the varied keys, as in `r = 3, λ = 0.5`.
pub fn place(keys: &[String], labels: &[Value]) -> String {
    let part = |(key, label): (&String, &Value)| format!("{} = {}", describe::symbol(key), describe::label(label));
    keys.iter().zip(labels).map(part).collect::<Vec<_>>().join(", ")
}

/// Writes a count with commas, as in 1,200,000.
pub fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}
