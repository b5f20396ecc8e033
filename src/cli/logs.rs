//! What happened in a run: the logs of its jobs and its tasks, and its timeline.

use std::fs::File;
use std::path::PathBuf;

use clap::Args;

use crate::error::{Error, Result};
use crate::output::plot::Picture;
use crate::output::report::csv::cell;
use crate::output::target::{Sink, Target, extension};
use crate::simulator::{Fate, Record, Span};
use crate::study::FirstReplication;

#[derive(Args)]
#[command(next_help_heading = "The first replication")]
pub struct LogFlags {
    /// Save a row of CSV for each job
    #[arg(long, value_name = "FILE")]
    job_log: Option<PathBuf>,
    /// Save a row of CSV for each task that started
    #[arg(long, value_name = "FILE")]
    task_log: Option<PathBuf>,
    /// Draw servers against time, as .svg or .png
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    /// The times that the timeline shows [default: the first few hundred tasks]
    #[arg(long, value_name = "A..B", requires = "timeline")]
    window: Option<String>,
}

/// The files for the logs and the timeline, which were found to be writable before the work began.
pub struct Logs {
    jobs: Option<Target>,
    tasks: Option<Target>,
    timeline: Option<Picture>,
    window: Option<(f64, f64)>,
}

impl LogFlags {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.job_log, &self.task_log, &self.timeline].into_iter().flatten()
    }

    pub fn open(&self, inputs: &[PathBuf]) -> Result<Logs> {
        let is_no_table = |path: &&PathBuf| path.as_os_str() == "-" || extension(path) == "json";
        if let Some(path) = self.job_log.iter().chain(&self.task_log).find(is_no_table) {
            return Err(Error::input("cannot take a log, which is a file of CSV; name one in .csv").at(path.display()));
        }
        let [jobs, tasks] =
            [&self.job_log, &self.task_log].map(|path| path.as_ref().map(|it| Target::open(it, inputs)).transpose());
        let timeline = self.timeline.as_ref().map(|path| Picture::open(path, inputs)).transpose()?;
        Ok(Logs { jobs: jobs?, tasks: tasks?, timeline, window: self.window.as_deref().map(window).transpose()? })
    }
}

fn window(text: &str) -> Result<(f64, f64)> {
    let ends = text.split_once("..").and_then(|(from, to)| from.trim().parse().ok().zip(to.trim().parse().ok()));
    let refuse = || Error::input(format!("`{text}` is no window; write it like 100..150, with the earlier time first"));
    ends.filter(|&(from, to)| 0.0 <= from && from < to && to < f64::INFINITY).ok_or_else(|| refuse().at("--window"))
}

impl Logs {
    /// Writes the logs and the timeline that were asked for. The timeline gets this `title`.
    pub fn write(&self, run: &FirstReplication, title: String) -> Result<()> {
        if self.jobs.is_some() || self.tasks.is_some() {
            let system = &run.workload.system;
            let (classes, has_parities) = (system.classes(), system.conditions.serving.is_some());
            let class = if classes.is_empty() { "" } else { ",class" };
            let answer = if has_parities { ",answer" } else { "" };
            let mut jobs =
                Log::begin(&self.jobs, &format!("job,arrival,start,finish,latency,cost,r,k,outcome{class}{answer}"))?;
            let mut tasks = Log::begin(&self.tasks, "job,task,server,start,end,outcome")?;
            let classes: Vec<String> = classes.iter().map(|name| cell(&name.as_str().into())).collect();
            let job = |&Record { job, arrival, request, has_started, outcome: it }: &Record| {
                let class = classes.get(request.class as usize).map_or(&[][..], std::slice::from_ref);
                let (latency, outcome) =
                    if it.fate == Fate::Failed { (None, "failed") } else { (Some(it.latency), "succeeded") };
                let answer: &[&str] = match it.fate {
                    _ if !has_parities => &[],
                    Fate::Succeeded => &["direct"],
                    Fate::Reconstructed => &["reconstructed"],
                    Fate::Failed => &[""],
                };
                let times = (arrival, has_started.then_some(arrival + it.wait), arrival + it.latency, latency, it.cost);
                jobs.iter_mut().try_for_each(|log| log.row((job, times, request.r, request.k, outcome, class, answer)))
            };
            let task = |it: &Span| {
                tasks.iter_mut().try_for_each(|log| log.row((it.job, it.task, it.server, it.start, it.end, it.ending)))
            };
            run.log(job, task)?;
            jobs.into_iter().chain(tasks).try_for_each(Log::end)?;
        }
        let Some(picture) = &self.timeline else { return Ok(()) };
        picture.save(Ok(run.timeline(title, self.window)?))
    }
}

/// A CSV file that is written row by row.
struct Log<'a> {
    target: &'a Target,
    writer: csv::Writer<Sink<File>>,
}

impl<'a> Log<'a> {
    fn begin(target: &'a Option<Target>, header: &str) -> Result<Option<Self>> {
        let Some(target) = target else { return Ok(None) };
        let mut log =
            Self { target, writer: csv::WriterBuilder::new().has_headers(false).from_writer(target.begin()?) };
        log.row(Vec::from_iter(header.split(','))).map(|()| Some(log))
    }

    fn row(&mut self, cells: impl serde::Serialize) -> Result<()> {
        self.writer.serialize(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => self.target.failure(&error),
            other => unreachable!("rows are equally long, and hold numbers and text: {other:?}"),
        })
    }

    fn end(self) -> Result<()> {
        self.target.commit(self.writer.into_inner().map_err(|error| self.target.failure(error.error()))?)
    }
}
