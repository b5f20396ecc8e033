//! From named cells to CSV.

use std::collections::HashMap;

use serde_json::Value;

use super::json;
use super::status::Status;
use crate::error::Error;
use crate::numerics::stats::Interval;

/// The cells of one row, each after the name of its column.
pub type Row = Vec<(String, Value)>;

/// A cell for each field of an interval. They are empty if none was `found`.
pub fn interval(name: String, found: Option<Interval>) -> impl Iterator<Item = (String, Value)> {
    let cells = json::fields_of(&found.unwrap_or(Interval::exact(f64::NAN))).into_iter();
    cells.map(move |(key, cell)| (if key == "value" { name.clone() } else { format!("{name}.{key}") }, cell))
}

/// A cell for each number and text in `value`, by its dotted name. A list is one text.
pub fn flatten(name: &str, value: &Value) -> Row {
    let Some(entries) = value.as_object() else { return vec![(name.into(), value.clone())] };
    entries.iter().flat_map(|(key, value)| flatten(format!("{name}.{key}").trim_start_matches('.'), value)).collect()
}

/// The values of the varied keys at a point of a sweep, and its cells or the reason why it is invalid.
type PointRow<'a> = (&'a [Value], Result<Row, &'a Error>);

/// A row for each of `count` points. `point` is called twice for each, as points may differ in their columns.
pub fn of_points<'a>(keys: &[String], count: usize, point: &dyn Fn(usize) -> PointRow<'a>) -> String {
    let mut names = keys.to_vec();
    let mut columns: HashMap<String, usize> = names.iter().cloned().zip(0..).collect();
    let found = (0..count).flat_map(|index| point(index).1.unwrap_or_default()).map(|(name, _)| name);
    for name in found.chain(["status".into(), "error".into()]) {
        columns.entry(name).or_insert_with_key(|name| {
            names.push(name.clone());
            names.len() - 1
        });
    }

    let invalid = |error: &Error| {
        vec![("status".into(), json::to_value(&Status::Invalid)), ("error".into(), error.to_string().into())]
    };
    let row = |(labels, row): PointRow<'_>| {
        let mut cells = vec![String::new(); names.len()];
        row.unwrap_or_else(invalid).iter().for_each(|(name, value)| cells[columns[name]] = cell(value));
        cells.iter_mut().zip(labels).for_each(|(place, label)| *place = cell(label));
        cells
    };
    write(names.clone(), &mut (0..count).map(point).map(row))
}

/// There must be at least one row, and all rows must have the same columns.
#[cfg(feature = "cli")]
pub fn of_rows(rows: &[Row]) -> String {
    let header = rows[0].iter().map(|(name, _)| name.clone()).collect();
    write(header, &mut rows.iter().map(|row| row.iter().map(|(_, value)| cell(value)).collect()))
}

pub fn write(header: Vec<String>, rows: &mut dyn Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    [header].into_iter().chain(rows).for_each(|cells| writer.write_record(cells).expect("rows are equally long"));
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
