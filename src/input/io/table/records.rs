//! JSON Lines and JSON lists. Each record is a row, and the dotted path of a value names its column.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde_json::Value;
use serde_json::value::RawValue;

use super::layout::{Layout, Lines, Wanted};
use super::transcript::Transcript;
use super::{Origin, scan};
use crate::error::{Error, Result};
use crate::input::io::{MAX_ROWS, json, too_many_rows};

/// Past this many columns, only those that are asked for are kept. A log may have new keys in every record.
const MAX_COLUMNS: usize = 256;

pub fn transcribe(text: &str, layout: &Layout, lines: &Lines, wanted: &Wanted) -> Result<(Transcript, Origin)> {
    let mut records = Records { transcript: Transcript::new(layout.decimal), columns: HashMap::new(), wanted };
    let mut filled = scan::lines(text).filter(|line| !line.trim().is_empty());
    let has_record_lines =
        filled.next().is_some_and(|line| json::read::<&RawValue>(line).is_ok()) && filled.next().is_some();
    let origin = if has_record_lines {
        layout.allow_only(&["decimal", "lines", "where"], "JSON Lines")?;
        records.add_all(scan::lines(text), Origin::JsonLines, lines)?
    } else {
        layout.allow_only(&["decimal", "lines", "sheet", "where"], "JSON")?;
        let list = pick_list(text, layout)?;
        if list.bytes().filter(|&byte| byte == b',').count() > MAX_ROWS {
            json::check_length(list)?;
        }
        records.add_all(json::read::<Vec<&RawValue>>(list)?.into_iter().map(RawValue::get), Origin::List, lines)?
    };
    Ok((records.transcript, origin))
}

/// The list that the text is, or the one that its object holds.
fn pick_list<'a>(text: &'a str, layout: &Layout) -> Result<&'a str> {
    if text.trim_start().starts_with('[') {
        return layout.allow_only(&["decimal", "lines", "where"], "one JSON list").map(|()| text);
    }
    let mut lists: BTreeMap<String, &RawValue> = json::read(text)?;
    lists.retain(|_, value| value.get().starts_with('['));
    let is_wanted = |name: &str| layout.sheet.as_ref().is_none_or(|sheet| sheet.to_string() == name);
    if let Ok((_, list)) = lists.iter().filter(|(name, _)| is_wanted(name)).exactly_one() {
        return Ok(list.get());
    }
    if lists.is_empty() {
        return Err(Error::input("holds one JSON object with no list; give a list of records, or one on each line"));
    }
    let names = json::shorten(&lists.keys().map(|name| format!("`{name}`")).join(", "), 200);
    Err(Error::input(format!("is a JSON object, of which one list can be read; set `sheet` to one of {names}")))
}

struct Records<'w> {
    transcript: Transcript,
    /// The index of the column at each path.
    columns: HashMap<String, usize>,
    wanted: &'w Wanted,
}

impl Records<'_> {
    fn add_all<'a>(&mut self, records: impl Iterator<Item = &'a str>, origin: Origin, lines: &Lines) -> Result<Origin> {
        let mut cells = Vec::new();
        for (number, record) in (1..).zip(records) {
            if number as usize > MAX_ROWS {
                return Err(too_many_rows());
            }
            cells.clear();
            if !lines.contains(number) {
                // It need not be JSON, and is only counted.
                cells.push(String::new());
            } else if !record.trim().is_empty() {
                let place = || format!("{} {number}", origin.row_word());
                let remedy = || format!(", or {}", lines.leave_out(number));
                // The parser sees only this record, and takes it for line 1.
                let refuse =
                    |error: Error| Error::input(error.to_string().replace("line 1 column", "column") + &remedy());
                let record = json::parse(record).map_err(|error| refuse(error).at(place()))?;
                self.add_record(&record, &mut cells);
            }
            self.transcript.push(&cells)?;
        }
        Ok(origin)
    }

    fn add_record(&mut self, record: &Value, cells: &mut Vec<String>) {
        match record {
            Value::Array(items) => cells.extend(items.iter().map(|item| self.text_of(item))),
            Value::Object(_) => self.add_values("", record, cells),
            value => cells.push(self.text_of(value)),
        }
        if cells.iter().all(String::is_empty) {
            cells.resize(1, String::new());
        }
    }

    fn add_values(&mut self, path: &str, value: &Value, cells: &mut Vec<String>) {
        if let Value::Object(entries) = value {
            for (key, value) in entries {
                self.add_values(&if path.is_empty() { key.clone() } else { format!("{path}.{key}") }, value, cells);
            }
        } else if let Some(column) = self.column(path) {
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = self.text_of(value);
        }
    }

    fn column(&mut self, path: &str) -> Option<usize> {
        let next = self.columns.len();
        if !self.columns.contains_key(path) && (next < MAX_COLUMNS || self.wanted.has(path)) {
            self.columns.insert(path.into(), next);
            self.transcript.names.push(path.into());
        }
        self.columns.get(path).copied()
    }

    fn text_of(&self, value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::Number(number) => self.transcript.number(number),
            // The times of a job's tasks have spaces between them.
            Value::Array(items) => items.iter().map(|item| self.text_of(item)).join(" "),
            other => json::plain(other),
        }
    }
}
