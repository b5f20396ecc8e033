//! What happened in a run: the logs of its jobs and its tasks, its timeline, and its series.

use std::fs::File;
use std::path::PathBuf;

use clap::Args;

use super::output::tell;
use crate::error::{Error, Result};
use crate::output::plot::{self, Coloring, Picture};
use crate::output::report::csv::cell;
use crate::output::target::{Sink, Target, extension};
use crate::simulator::{Fate, Record, Span};
use crate::study::{FirstReplication, Window, check_bins};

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
    /// What the colours of the timeline tell apart [default: state]
    #[arg(long, value_name = "BY", requires = "timeline")]
    color: Option<Coloring>,
    /// Save arrivals, backlog, utilization and latency over time, as .csv, .svg or .png. It may be repeated
    #[arg(long, value_name = "FILE")]
    series: Vec<PathBuf>,
    /// The number of equal bins of time in the series [default: 100]
    #[arg(long, value_name = "N", requires = "series")]
    bins: Option<usize>,
    /// The times that the timeline and the series show [default: a few hundred tasks; a whole trace, or a few cycles]
    #[arg(long, value_name = "A..B")]
    window: Option<String>,
}

/// The files for the logs, the timeline and the series, which were found to be writable before the work began.
pub struct Logs {
    jobs: Option<Target>,
    tasks: Option<Target>,
    timeline: Option<Picture>,
    coloring: Coloring,
    series: Vec<SeriesFile>,
    bins: Option<usize>,
    window: Option<Window>,
}

enum SeriesFile {
    Table(Target),
    Picture(Picture),
}

impl LogFlags {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.job_log, &self.task_log, &self.timeline].into_iter().flatten().chain(&self.series)
    }

    pub fn open(&self, inputs: &[PathBuf]) -> Result<Logs> {
        let is_no_table = |path: &&PathBuf| path.as_os_str() == "-" || extension(path) == "json";
        if let Some(path) = self.job_log.iter().chain(&self.task_log).find(is_no_table) {
            return Err(Error::input("cannot take a log, which is a file of CSV; name one in .csv").at(path.display()));
        }
        if self.window.is_some() && self.timeline.is_none() && self.series.is_empty() {
            return Err(Error::input("applies only to --timeline and --series; add one of those").at("--window"));
        }
        let [jobs, tasks] =
            [&self.job_log, &self.task_log].map(|path| path.as_ref().map(|it| Target::open(it, inputs)).transpose());
        let series = self.series.iter().map(|path| match extension(path).as_str() {
            "csv" => Target::open(path, inputs).map(SeriesFile::Table),
            "svg" | "png" => Picture::open(path, inputs).map(SeriesFile::Picture),
            _ => Err(Error::input("its ending names no form of a series; use .csv, .svg or .png").at(path.display())),
        });
        Ok(Logs {
            jobs: jobs?,
            tasks: tasks?,
            timeline: self.timeline.as_ref().map(|path| Picture::open(path, inputs)).transpose()?,
            coloring: self.color.unwrap_or_default(),
            series: series.collect::<Result<_>>()?,
            bins: self.bins.map(|bins| check_bins(bins, "--bins")).transpose()?,
            window: self.window.as_deref().map(window).transpose()?,
        })
    }
}

fn window(text: &str) -> Result<Window> {
    let ends = text.split_once("..").and_then(|(from, to)| from.trim().parse().ok().zip(to.trim().parse().ok()));
    let refuse = || Error::input(format!("`{text}` is no window; write it like 100..150, with the earlier time first"));
    ends.and_then(|ends| Window::new(ends, "--window")).ok_or_else(|| refuse().at("--window"))
}

impl Logs {
    /// Writes all that was asked for. The pictures get this `title`.
    pub fn write(&self, run: &FirstReplication, title: &str, is_quiet: bool) -> Result<()> {
        self.write_logs(run)?;
        if !self.series.is_empty() {
            let series = run.series(self.window, self.bins)?;
            series.caveat.iter().filter(|_| !is_quiet).for_each(|caveat| tell("warning", caveat));
            self.series.iter().try_for_each(|file| match file {
                SeriesFile::Table(target) => target.write(series.to_csv().as_bytes()),
                SeriesFile::Picture(picture) => picture.save(Ok(plot::series(title, &series))),
            })?;
        }
        let Some(picture) = &self.timeline else { return Ok(()) };
        let system = &run.workload.system;
        if self.coloring == Coloring::Class && system.classes().is_empty() {
            return Err(Error::input("these jobs have no classes; use --color job").at("--color"));
        }
        picture.save(Ok(plot::timeline(title, system, &run.schedule(self.window)?, self.coloring)))
    }

    fn write_logs(&self, run: &FirstReplication) -> Result<()> {
        if self.jobs.is_none() && self.tasks.is_none() {
            return Ok(());
        }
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
        jobs.into_iter().chain(tasks).try_for_each(Log::end)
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
