//! Fault traces: a table of server, down and up, or a JSON list of events as in the InfiniteHBD trace.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::json::{self, plain, shorten};
use super::number::{self, Decimal, Marks};
use super::{Tables, ambiguity, column::Column, table::Table};
use crate::error::{Error, Result};
use crate::model::Faults;

const COLUMNS: [&str; 3] = ["server", "down", "up"];

/// A server goes down, or else comes up.
struct Event {
    server: String,
    time: f64,
    is_end: bool,
    /// Its line, or its place in the list from 1.
    source: usize,
}

/// Reads the faults of `n` servers. Numbers name them from 0, and other names in the order in which they first appear.
pub fn read(tables: &Tables, path: &Path, n: usize, decimal: Option<Decimal>) -> Result<Faults> {
    let text = tables.text(path)?;
    let faults = match json::is_json(&text) {
        true => listed(&text).and_then(|events| merge(events, n, "event")),
        false => tabled(&text, decimal).and_then(|events| merge(events, n, "line")),
    };
    faults.map_err(|error| error.at(path.display()))
}

fn listed(text: &str) -> Result<Vec<Event>> {
    let Value::Array(events) = json::parse(text)? else {
        return Err(Error::input("is no list; give one of events with a node_id, an event_time and an event_type"));
    };
    let event = |(source, event): (usize, &Value)| {
        let refuse =
            |key: &str, what: &str| Error::input(format!("must be {what}")).at(format!("event {source}, `{key}`"));
        let server = Some(&event["node_id"]).filter(|id| id.is_string() || id.is_number());
        let time = event["event_time"].as_f64().filter(|&time| time >= 0.0);
        let is_end = ["fault_start", "fault_end"].iter().position(|kind| event["event_type"] == *kind);
        Ok(Event {
            server: server.map(plain).ok_or_else(|| refuse("node_id", "a name or a number"))?,
            time: time.ok_or_else(|| refuse("event_time", "a time from 0"))?.abs(),
            is_end: is_end.ok_or_else(|| refuse("event_type", "fault_start or fault_end"))? == 1,
            source,
        })
    };
    (1..).zip(&events).map(event).collect()
}

fn tabled(text: &str, decimal: Option<Decimal>) -> Result<Vec<Event>> {
    let names = COLUMNS.map(|name| Column::Name(name.into()));
    let table = Table::new(text, decimal, &names.each_ref())?;
    table.count_rows()?;
    if table.is_empty() {
        return Ok(Vec::new());
    }
    let [server, down, up] = match table.names.is_empty() && table.width == COLUMNS.len() {
        true => [0, 1, 2],
        false => [table.find(&names[0])?, table.find(&names[1])?, table.find(&names[2])?],
    };
    ambiguity::check_points(&table, &[down, up], decimal, true)?;
    let (mut events, mut marks) = (Vec::new(), Marks::default());
    for row in table.numbered_rows() {
        let (line, row) = row?;
        let refuse = |column: usize, problem: &str| table.refuse(&row, column, problem);
        let mut time = |column: usize| match number::parse(&row.cells[column], decimal) {
            None if column == up && row.cells[up].is_empty() => Ok(f64::INFINITY),
            Some((time, mark)) if time >= 0.0 && (time.is_finite() || column == up) => {
                marks.note(mark, |problem| refuse(column, problem));
                Ok(time.abs())
            }
            _ => Err(refuse(column, "is not a time; write a plain number, 0 or more")),
        };
        let (from, to) = (time(down)?, time(up)?);
        if to < from {
            let remedy = "give the time at which it returns, not how long it is away, with no thousands mark";
            return Err(refuse(up, &format!("is before the time down; {remedy}")));
        }
        if row.cells[server].is_empty() {
            return Err(refuse(server, "names no server; give a name, or a number from 0"));
        }
        let event = |time, is_end| Event { server: row.cells[server].into(), time, is_end, source: line as usize };
        events.extend([event(from, false), event(to, true)].into_iter().filter(|event| event.time.is_finite()));
    }
    marks.check().map(|()| events)
}

/// Faults of one server that overlap are one. `source` is what an event's place is called.
fn merge(events: Vec<Event>, n: usize, source: &str) -> Result<Faults> {
    if events.is_empty() {
        return Err(Error::input("has no fault; name a trace with one at least, or leave `failures` out"));
    }
    let place = |event: &Event| format!("{source} {}", event.source);
    let index =
        |event: &Event| event.server.parse().ok().filter(|x: &f64| x.fract() == 0.0 && *x >= 0.0).map(|x| x as usize);
    let (are_numbered, mut names) = (events.iter().all(|event| index(event).is_some()), HashMap::new());
    let mut placed = Vec::new();
    for event in &events {
        let next = names.len();
        let numbered = index(event).filter(|_| are_numbered);
        let server = numbered.unwrap_or_else(|| *names.entry(event.server.to_lowercase()).or_insert(next));
        if server >= n {
            let name = shorten(&event.server, 40);
            let what = if are_numbered { "which count from 0" } else { "as that many came before" };
            let message = format!("`{name}` is not among the {n} servers, {what}; raise n");
            return Err(Error::out_of_range(message).at(place(event)));
        }
        placed.push((server, event));
    }

    placed.sort_by(|(_, a), (_, b)| a.time.total_cmp(&b.time).then(a.is_end.cmp(&b.is_end)));
    let count = placed.iter().map(|(server, _)| server + 1).max().unwrap_or(0);
    let (mut faults, mut depths) = (Faults { by_server: vec![Vec::new(); count], span: 0.0 }, vec![0_usize; count]);
    for (server, event) in placed {
        let (own, depth) = (&mut faults.by_server[server], &mut depths[server]);
        match (event.is_end, *depth, own.last_mut()) {
            (true, 0, _) => {
                let message = "ends a fault that has not begun; add its start, or remove it";
                return Err(Error::input(message).at(place(event)));
            }
            (true, 1, Some((_, up))) => *up = event.time,
            (false, 0, _) => own.push((event.time, f64::INFINITY)),
            _ => {}
        }
        (*depth, faults.span) = (if event.is_end { *depth - 1 } else { *depth + 1 }, event.time);
    }
    Ok(faults)
}
