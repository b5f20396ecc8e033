//! Aligned columns, and the numbers in them.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::output::report::describe;

/// What stands for a number that is infinite or unknown.
pub const NONE: &str = "–";

/// Columns for which `is_text` holds go to the left, and the others to the right.
pub fn align(rows: &[Vec<String>], is_text: impl Fn(usize) -> bool) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let mut text = String::new();
    for row in rows {
        let pad = |(column, cell): (usize, &String)| {
            let padding = " ".repeat(widths[column] - cell.width());
            if is_text(column) { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        };
        text += row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}

pub fn number(x: Option<f64>, digits: usize) -> String {
    x.map_or(NONE.into(), |x| describe::number(x, digits))
}

/// An estimate that has no value is infinite.
pub fn estimate(x: Option<f64>, digits: usize) -> String {
    x.map_or("∞".into(), |x| describe::number(x, digits))
}

/// The values of the varied keys, as in `r = 3, λ = 0.5`.
pub fn place(keys: &[String], labels: &[Value]) -> String {
    let part = |(key, label): (&String, &Value)| format!("{} = {}", describe::symbol(key), describe::label(label));
    keys.iter().zip(labels).map(part).collect::<Vec<_>>().join(", ")
}

/// As in 1,200,000.
pub fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}
