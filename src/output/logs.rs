//! The logs of a run's jobs and of its tasks, as CSV that is written row by row.

use std::io::{self, Write};

use crate::model::System;
use crate::output::report::csv::cell;
use crate::simulator::{Fate, Record, Span};

/// A row for each job.
pub struct JobLog<W: Write> {
    rows: Rows<W>,
    /// The cell of each class.
    classes: Vec<String>,
    has_parities: bool,
}

impl<W: Write> JobLog<W> {
    /// Writes the header for the jobs of a `system`.
    pub fn begin(sink: W, system: &System) -> io::Result<Self> {
        let (classes, has_parities) = (system.classes(), system.conditions.serving.is_some());
        let class = if classes.is_empty() { "" } else { ",class" };
        let answer = if has_parities { ",answer" } else { "" };
        let rows = Rows::begin(sink, &format!("job,arrival,start,finish,latency,cost,r,k,outcome{class}{answer}"))?;
        Ok(Self { rows, classes: classes.iter().map(|name| cell(&name.as_str().into())).collect(), has_parities })
    }

    pub fn add(&mut self, &Record { job, arrival, request, has_started, outcome: it, .. }: &Record) -> io::Result<()> {
        let class = self.classes.get(request.class as usize).map_or(&[][..], std::slice::from_ref);
        let (latency, outcome) =
            if it.fate == Fate::Failed { (None, "failed") } else { (Some(it.latency), "succeeded") };
        let answer: &[&str] = match it.fate {
            _ if !self.has_parities => &[],
            Fate::Succeeded => &["direct"],
            Fate::Reconstructed => &["reconstructed"],
            Fate::Failed => &[""],
        };
        let times = (arrival, has_started.then_some(arrival + it.wait), arrival + it.latency, latency, it.cost);
        self.rows.add((job, times, request.r, request.k, outcome, class, answer))
    }

    pub fn end(self) -> io::Result<W> {
        self.rows.end()
    }
}

/// A row for each task that started.
pub struct TaskLog<W: Write> {
    rows: Rows<W>,
    has_stages: bool,
}

impl<W: Write> TaskLog<W> {
    /// Writes the header for the tasks of a `system`.
    pub fn begin(sink: W, system: &System) -> io::Result<Self> {
        let has_stages = system.stages().is_some();
        let stage = if has_stages { ",stage" } else { "" };
        Ok(Self { rows: Rows::begin(sink, &format!("job,task,server,start,end,outcome{stage}"))?, has_stages })
    }

    pub fn add(&mut self, it: &Span) -> io::Result<()> {
        let stage = if self.has_stages { std::slice::from_ref(&it.stage) } else { &[] };
        self.rows.add((it.job, it.task, it.server, it.start, it.end, it.ending, stage))
    }

    pub fn end(self) -> io::Result<W> {
        self.rows.end()
    }
}

struct Rows<W: Write>(csv::Writer<W>);

impl<W: Write> Rows<W> {
    fn begin(sink: W, header: &str) -> io::Result<Self> {
        let mut rows = Self(csv::WriterBuilder::new().has_headers(false).from_writer(sink));
        rows.add(Vec::from_iter(header.split(','))).map(|()| rows)
    }

    fn add(&mut self, cells: impl serde::Serialize) -> io::Result<()> {
        self.0.serialize(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => unreachable!("rows are equally long, and hold numbers and text: {other:?}"),
        })
    }

    fn end(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
