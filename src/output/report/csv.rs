use std::collections::HashMap;

use serde_json::Value;

use super::{Report, Status};
use crate::error::Error;
use crate::numerics::stats::Interval;
use crate::theory::Estimate;

/// A result's cells in CSV, by the names of their columns.
pub trait Columns {
    fn columns(&self) -> Vec<(String, Value)>;
}

impl Columns for Estimate {
    fn columns(&self) -> Vec<(String, Value)> {
        super::Fields::fields(self).into_iter().collect()
    }
}

impl Columns for Report {
    fn columns(&self) -> Vec<(String, Value)> {
        let mut columns = vec![("status".into(), self.status.to_string().into())];
        columns.extend(self.metrics.iter().flat_map(|&(metric, found)| ends(metric.to_string(), found)));
        let codes: Vec<&str> = self.warnings.iter().map(|warning| warning.code()).collect();
        let rest: [(&str, Value); _] = [
            ("estimate.t_hat", self.estimate.t_hat().into()),
            ("estimate.c_hat", self.estimate.c_hat().into()),
            ("arrival_rate", self.arrival_rate.into()),
            ("jobs", self.jobs.into()),
            ("engine", self.engine.to_string().into()),
            ("warnings", codes.join(" ").into()),
        ];
        columns.extend(rest.map(|(name, value)| (name.into(), value)));
        let of_code = |code: &Value| ["threshold", "points"].map(|key| (format!("code.{key}"), code[key].clone()));
        columns.extend(self.code.iter().flat_map(of_code));
        columns.extend(self.backend.clone().map(|backend| ("backend".into(), backend.into())));
        columns.extend(self.adapted_r.map(|r| ("adapt.r".into(), r.into())));
        for group in &self.groups {
            let path = group.path.join(".");
            columns.extend(group.jobs.map(|jobs| (format!("{path}.jobs"), jobs.into())));
            columns.extend(group.metrics.iter().flat_map(|&(metric, found)| ends(format!("{path}.{metric}"), found)));
        }
        columns
    }
}

pub fn ends(name: String, found: Option<Interval>) -> [(String, Value); 3] {
    let [value, low, high] = found.map_or([None; 3], |it| [it.value, it.low, it.high].map(Some));
    [(name.clone(), value.into()), (format!("{name}.low"), low.into()), (format!("{name}.high"), high.into())]
}

/// A row for each point. `rows` is called twice, as points may differ in their columns.
pub fn table<'a, T: Columns + 'a, I>(keys: &[String], rows: impl Fn() -> I) -> String
where
    I: Iterator<Item = (&'a [Value], Result<&'a T, &'a Error>)>,
{
    let mut names = keys.to_vec();
    let mut index: HashMap<String, usize> = names.iter().cloned().zip(0..).collect();
    let found = rows().filter_map(|(_, result)| result.ok()).flat_map(|result| result.columns()).map(|(name, _)| name);
    for name in found.chain(["error".into()]) {
        index.entry(name).or_insert_with_key(|name| {
            names.push(name.clone());
            names.len() - 1
        });
    }

    let row = |(labels, result): (&[Value], Result<&T, &Error>)| {
        let invalid = |error: &Error| {
            vec![("status".into(), Status::Invalid.to_string().into()), ("error".into(), error.to_string().into())]
        };
        let mut cells = vec![String::new(); names.len()];
        for (name, value) in result.map_or_else(invalid, T::columns) {
            cells[index[&name]] = cell(&value);
        }
        cells.iter_mut().zip(labels).for_each(|(place, label)| *place = cell(label));
        cells
    };
    write(std::iter::once(names.clone()).chain(rows().map(row)))
}

/// Each record has the same names, and there is one at least.
#[cfg(feature = "cli")]
pub fn of_records(records: &[Vec<(String, Value)>]) -> String {
    let header = records[0].iter().map(|(name, _)| name.clone()).collect();
    write(
        [header].into_iter().chain(records.iter().map(|record| record.iter().map(|(_, value)| cell(value)).collect())),
    )
}

/// The numbers and texts in `value`, by their dotted names. A list is one text.
#[cfg(feature = "cli")]
pub fn flatten(name: &str, value: &Value) -> Vec<(String, Value)> {
    let inner = |(key, value): (&String, &Value)| flatten(format!("{name}.{key}").trim_start_matches('.'), value);
    value
        .as_object()
        .map_or_else(|| vec![(name.into(), value.clone())], |entries| entries.iter().flat_map(inner).collect())
}

pub fn write(rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.for_each(|cells| writer.write_record(cells).expect("rows are equally long"));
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
