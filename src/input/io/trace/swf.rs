//! The Standard Workload Format of the Parallel Workloads Archive.
//!
//! A job has one line. If it was checkpointed or swapped out, it has a line for each part that it ran in, with or
//! without the line that sums them up. All lines of a job have its number.

use std::collections::{HashMap, HashSet};

use super::{Reader, Row};
use crate::error::{Error, Result};
use crate::input::io::json::shorten;
use crate::input::io::table::{self, Lines};
use crate::input::io::{MAX_ROWS, too_many_rows};

const FIELDS: usize = 18;

/// What a line stands for, by its status.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// A job that completed, failed or was cancelled has held its processors all the same.
    Whole,
    Part,
    LastPart,
}

/// One line, or the parts of one job together. What the log does not know is `None`.
#[derive(Clone, Copy)]
struct Record {
    line: u32,
    extent: Extent,
    number: Option<u64>,
    arrival: Option<f64>,
    wait: Option<f64>,
    time: Option<f64>,
    width: Option<u32>,
    estimate: Option<f64>,
}

impl Record {
    fn parse(line: u32, fields: &[&str]) -> Result<Self> {
        let field = |number: usize, column: &str, holds: fn(f64) -> bool, what: &str| {
            let text = fields[number - 1];
            let refusal = || {
                let message = format!("`{}` is not {what}; mend the line, or begin it with ;", shorten(text, 40));
                Error::input(message).at(format!("line {line}, column {column}"))
            };
            let value = text.parse().ok().filter(|&x: &f64| x.is_finite() && holds(x)).ok_or_else(refusal);
            // The format writes -1 for what is not known.
            value.map(|x| (x >= 0.0).then_some(x.abs()))
        };
        let count = |number, column| field(number, column, |x| x.fract() == 0.0, "a whole number");
        let time = |number, column| field(number, column, |_| true, "a number");
        let positive = |x: Option<f64>| x.filter(|&x| x > 0.0);
        Ok(Self {
            line,
            number: count(1, "1 (job number)")?.map(|number| number as u64),
            arrival: time(2, "2 (submit time)")?,
            // Only a log needs the wait, so a trace may have anything there.
            wait: time(3, "3 (wait time)").ok().flatten(),
            time: time(4, "4 (run time)")?,
            width: positive(count(8, "8 (requested processors)")?)
                .or(positive(count(5, "5 (processors)")?))
                .map(|width| width as u32),
            estimate: positive(time(9, "9 (requested time)")?),
            extent: match count(11, "11 (status)")? {
                Some(2.0) => Extent::Part,
                Some(3.0 | 4.0) => Extent::LastPart,
                _ => Extent::Whole,
            },
        })
    }

    /// The pause between two parts was the choice of the logged scheduler, so it is left out.
    fn followed_by(self, part: Self) -> Self {
        Self {
            extent: part.extent,
            arrival: self.arrival.or(part.arrival),
            // A part waits from the end of the one before.
            wait: self.wait.zip(part.wait).map(|(before, wait)| before + wait),
            time: self.time.zip(part.time).map(|(before, time)| before + time),
            width: self.width.max(part.width),
            estimate: self.estimate.into_iter().chain(part.estimate).reduce(f64::max),
            ..self
        }
    }

    /// This summary, with what it lacks taken from the job's `parts`.
    fn completed_by(self, parts: Self) -> Self {
        Self {
            arrival: self.arrival.or(parts.arrival),
            wait: self.wait.or(parts.wait),
            time: self.time.or(parts.time),
            width: self.width.or(parts.width),
            estimate: self.estimate.or(parts.estimate),
            ..self
        }
    }

    fn lacks(&self, column: &str, remedy: &str) -> Error {
        Error::input(format!("is negative, which means unknown; {remedy}, or begin the line with ;"))
            .at(format!("line {}, column {column}", self.line))
    }
}

/// Leaves one record for each job, in the order of the log.
fn join_parts(records: &mut Vec<Record>) -> Result<()> {
    let (mut joined, mut latest) = (Vec::<Record>::new(), HashMap::<u64, usize>::new());
    for part in records.extract_if(.., |record| record.extent != Extent::Whole) {
        let number = part.number.ok_or_else(|| part.lacks("1 (job number)", "give each part the number of its job"))?;
        match latest.get(&number).map(|&index| &mut joined[index]) {
            Some(job) if job.extent == Extent::Part => *job = job.followed_by(part),
            _ => {
                latest.insert(number, joined.len());
                joined.push(part);
            }
        }
    }
    let mut summarised = HashSet::new();
    for summary in records.iter_mut() {
        if let Some(&index) = summary.number.and_then(|number| latest.get(&number)) {
            *summary = summary.completed_by(joined[index]);
            summarised.insert(summary.number);
        }
    }
    records.extend(joined.into_iter().filter(|job| !summarised.contains(&job.number)));
    records.sort_unstable_by_key(|record| record.line);
    Ok(())
}

impl Reader {
    pub(super) fn swf(&mut self, text: &str, used: &Lines) -> Result<()> {
        let lines = (1..).zip(table::lines(text.trim_end_matches('\u{1a}')).map(str::trim_start));
        let lines = lines.filter(|(_, text)| !text.is_empty() && !text.starts_with([';', '#']));
        let outside = lines.clone().filter(|(line, _)| !used.contains(*line)).count();
        let lines = lines.filter(|(line, _)| used.contains(*line));
        let count = lines.clone().count();
        if count > MAX_ROWS {
            return Err(too_many_rows());
        }
        self.reserve(count)?;
        let (mut records, mut fields) = (Vec::with_capacity(count), Vec::new());
        for (line, text) in lines {
            fields.clear();
            fields.extend(text.split([';', '#']).next().unwrap_or(text).split_whitespace());
            match fields.len() {
                FIELDS => records.push(Record::parse(line, &fields)?),
                count => {
                    let message = format!("has {count} fields where SWF has {FIELDS}; mend it, or begin it with ;");
                    return Err(Error::input(message).at(format!("line {line}, column {}", count.min(FIELDS) + 1)));
                }
            }
        }
        join_parts(&mut records)?;
        self.read.reading.unit = Some("s".into());
        self.read.reading.leave_out(table::OUTSIDE, outside as u64);
        self.read.reading.leave_out("as a part of a job", (count - records.len()) as u64);

        for job @ Record { line, estimate, width: r, .. } in records {
            let Some(time) = job.time.filter(|&time| time > 0.0 && r.is_some()) else {
                self.read.void += 1;
                continue;
            };
            let arrival = job.arrival.ok_or_else(|| job.lacks("2 (submit time)", "give the job a time from 0"))?;
            let (first, is_cut) = (self.times.len() as u32, estimate.is_some_and(|it| time > it));
            self.times.push(estimate.map_or(time, |estimate| time.min(estimate)));
            let (times, latency) = (first..first + 1, job.wait.map(|wait| wait + time));
            self.read.rows.push(Row { line, arrival, r, k: r, estimate, times, is_cut, latency, ..Row::default() });
        }
        self.read.reading.leave_out("with no time or no width", self.read.void as u64);
        Ok(())
    }
}
