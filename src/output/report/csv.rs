//! From named cells to CSV.

use serde_json::Value;

use super::json::{self, Fields};
use crate::numerics::Interval;

/// A cell for each field of an interval. They are empty if none was `found`.
pub fn interval(name: String, found: Option<Interval>) -> impl Iterator<Item = (String, Value)> {
    let cells = json::fields_of(&found.unwrap_or(Interval::exact(f64::NAN))).into_iter();
    cells.map(move |(key, cell)| (if key == "value" { name.clone() } else { format!("{name}.{key}") }, cell))
}

/// A cell for each number and text in `value`, by its dotted name. A list is one text.
pub fn flatten(name: &str, value: &Value) -> Fields {
    let Some(entries) = value.as_object() else { return Fields::from_iter([(name.into(), value.clone())]) };
    entries.iter().flat_map(|(key, value)| flatten(format!("{name}.{key}").trim_start_matches('.'), value)).collect()
}

/// Writes `rows` that all have the columns of the first.
pub fn of_rows(rows: impl IntoIterator<Item = Fields>) -> String {
    let mut rows = rows.into_iter().peekable();
    write(&rows.peek().cloned().unwrap_or_default(), &mut rows)
}

/// Writes a column for each key of the `header`. A row that lacks a key has an empty cell there.
pub fn write(header: &Fields, rows: &mut dyn Iterator<Item = Fields>) -> String {
    let cells = |row: Fields| header.keys().map(|name| row.get(name).map(cell).unwrap_or_default()).collect();
    let lines = [Vec::from_iter(header.keys().cloned())].into_iter().chain(rows.map(cells));
    let mut writer = csv::Writer::from_writer(Vec::new());
    lines.for_each(|cells| writer.write_record(cells).expect("rows are equally long"));
    String::from_utf8(writer.into_inner().expect("memory can be written to")).expect("cells are UTF-8")
}

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would take these for formulas.
        Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        other => crate::input::io::json::plain(other),
    }
}
