//! The points of a sweep, simulated in any order and in any portions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::data;
use super::journal::Journal;
use super::runner::{Progress, Runner};
use super::simulated::{ProgressFn, Simulated};
use crate::error::{Error, ErrorKind, Result, suggest};
use crate::input::io::json::plain;
use crate::input::scenario::{Grid, Scenario, parse_value};
use crate::numerics::{check_halt, lock, try_each};
use crate::output::report::{Point, Report, Sweep, record};
use crate::simulator::Engine;

/// The results of points, by their numbers.
type Results = HashMap<usize, Result<Report>>;

/// A sweep that can keep its points as they finish, and can have other processes simulate them.
pub struct Sweeper {
    pub(super) grid: Grid,
    pub(super) engine: Engine,
    /// Axes, each with the number of its value at the baseline.
    pub(super) baseline: Vec<(usize, usize)>,
    /// The points that were read from the journal, or received from other processes.
    pub(super) known: Mutex<Results>,
    pub(super) journal: Mutex<Option<Journal>>,
}

impl Sweeper {
    /// A sweep with the engine and the baseline of `runner`.
    pub fn new(scenario: &Scenario, runner: &Runner) -> Result<Self> {
        if scenario.varied().is_empty() {
            let message = "is missing; give it, or give a range to --vary, as in --vary r=3..20";
            return Err(scenario.locate(Error::input(message).at("sweep")));
        }
        let grid = Grid::new(scenario)?;
        let baseline = find_baseline(&grid, &runner.baseline)?;
        Ok(Self { grid, engine: runner.engine, baseline, known: Mutex::default(), journal: Mutex::default() })
    }

    /// The point that one is compared with. With no baseline it is itself.
    fn partner(&self, point: usize) -> usize {
        self.grid.moved(point, &self.baseline)
    }

    /// The points that have no result, with those of one partner together.
    pub fn remaining(&self) -> Vec<usize> {
        let known = lock(&self.known);
        let mut points: Vec<usize> = (0..self.grid.len()).filter(|point| !known.contains_key(point)).collect();
        points.sort_by_cached_key(|&point| self.partner(point));
        points
    }

    /// With `keep`, each point goes into the journal as soon as it has its report.
    pub(super) fn simulate(&self, points: &[usize], runner: &Runner, keep: bool) -> Result<Results> {
        let (progress, results) = (Progress::new(runner, points.len()), Mutex::new(Results::new()));
        let run = |point, on_progress: ProgressFn<'_>| {
            data::simulate(&self.grid.experiment(point)?, self.engine, on_progress)
        };
        // The points before a violation go on, so that the error does not depend on the threads.
        let first_violation = AtomicUsize::new(usize::MAX);
        let finish = |point, result: Result<Report>| {
            // What was cut short is no result.
            check_halt()?;
            if let (Ok(report), true) = (&result, keep) {
                self.keep(&record::write(point, report))?;
            }
            if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Illegal) {
                first_violation.fetch_min(self.partner(point), Relaxed);
            }
            lock(&results).insert(point, result);
            Ok(())
        };
        let family = |points: &[usize]| {
            let partner = self.partner(points[0]);
            if partner > first_violation.load(Relaxed) {
                return Ok(());
            }
            if self.baseline.is_empty() {
                let report = progress.part(|it| run(partner, it)).map(|run| Report { tail: Vec::new(), ..run.report });
                return finish(partner, report);
            }
            let base =
                if points.contains(&partner) { progress.part(|it| run(partner, it)) } else { run(partner, &|_| {}) };
            let compared = |own: &Simulated| own.compared_with(base.as_ref().ok());
            try_each(points.len(), &|index| match points[index] {
                point if point == partner => finish(point, base.as_ref().map_err(Error::clone).and_then(compared)),
                point => finish(point, progress.part(|on_progress| compared(&run(point, on_progress)?))),
            })
        };
        let families: Vec<&[usize]> = points.chunk_by(|&a, &b| self.partner(a) == self.partner(b)).collect();
        runner.on_threads(|| try_each(families.len(), &|index| family(families[index])))?;
        let results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        points.iter().try_for_each(|point| check_violation(&self.grid, *point, results.get(point)))?;
        Ok(results)
    }

    /// Adds whole lines to the journal, if there is one.
    pub(super) fn keep(&self, records: &str) -> Result<()> {
        lock(&self.journal).iter_mut().try_for_each(|journal| journal.append(records))
    }

    /// Simulates the remaining points here, and gives up all the results.
    pub fn finish(&self, runner: &Runner) -> Result<Sweep> {
        let has_journal = lock(&self.journal).is_some();
        let mut results = self.simulate(&self.remaining(), runner, has_journal)?;
        results.extend(lock(&self.known).drain());
        assemble(&self.grid, (0..self.grid.len()).filter_map(|point| results.remove(&point)))
    }
}

/// The axis of each of the `baseline`'s keys, with the number of its value there.
fn find_baseline(grid: &Grid, baseline: &[(String, String)]) -> Result<Vec<(usize, usize)>> {
    let keys = grid.keys();
    let mut fixed: Vec<(usize, usize)> = Vec::new();
    for (key, text) in baseline {
        let refuse = |problem: String| Error::input(problem).at("baseline");
        let axis = keys.iter().position(|it| it == key);
        let axis = axis.ok_or_else(|| refuse(format!("`{key}` is not varied; {}", suggest(key, &keys))))?;
        if fixed.iter().any(|(other, _)| *other == axis) {
            return Err(refuse(format!("`{key}` is given twice; keep one of them")));
        }
        let (labels, wanted) = (grid.values(axis), parse_value(text).map_err(|error| error.at("baseline"))?);
        let is_wanted = |label: &Value| *label == wanted || plain(label) == text.trim();
        let unknown = || {
            let known: Vec<String> = labels.iter().map(plain).collect();
            refuse(format!("`{text}` is not among the values of `{key}`; {}", suggest(text, &known)))
        };
        // A program's own steps may give 0.30000000000000004.
        let is_near =
            |label: &Value| label.as_f64().zip(wanted.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-14 * b.abs());
        let found = labels.iter().position(is_wanted).or_else(|| labels.iter().position(is_near));
        fixed.push((axis, found.ok_or_else(unknown)?));
    }
    fixed.sort_unstable();
    Ok(fixed)
}

/// A policy that breaks a rule at one point is not to be trusted at any.
fn check_violation<T>(grid: &Grid, point: usize, result: Option<&Result<T>>) -> Result<()> {
    match result {
        Some(Err(error)) if error.kind() == ErrorKind::Illegal => {
            let place = |(key, label): (&String, Value)| format!(", at {key} = {}", plain(&label));
            let place: String = grid.keys().iter().zip(grid.labels(point)).map(place).collect();
            Err(grid.locate(point, error.clone().followed_by(&place)))
        }
        _ => Ok(()),
    }
}

/// `results` has one for each point, in order. It is an error if none is valid.
pub fn assemble<T>(grid: &Grid, results: impl IntoIterator<Item = Result<T>>) -> Result<Sweep<T>> {
    let points: Vec<Point<T>> =
        results.into_iter().enumerate().map(|(index, result)| Point { labels: grid.labels(index), result }).collect();
    points.iter().enumerate().try_for_each(|(index, point)| check_violation(grid, index, Some(&point.result)))?;
    match &points[0].result {
        Err(error) if points.iter().all(|point| point.result.is_err()) => Err(grid.locate(0, error.clone())),
        _ => Ok(Sweep {
            scenario: grid.resolved(),
            read: grid.readings.clone(),
            keys: grid.keys(),
            points,
            warnings: grid.warnings(),
        }),
    }
}
