//! The points of a sweep, simulated in any order and in any portions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::runner::{Progress, ProgressFn};
use super::{Runner, compare, simulate};
use crate::error::{Error, ErrorKind, Result};
use crate::input::io::json::plain;
use crate::input::scenario::{Grid, Scenario};
use crate::numerics::threads::{check_halt, try_each};
use crate::output::report::{Point, Report, Sweep};
use crate::simulator::engine::Engine;

/// The results of points, by their numbers.
pub type Results = HashMap<usize, Result<Report>>;

pub struct Sweeper {
    pub grid: Grid,
    pub engine: Engine,
    /// Axes, each with the number of its value at the baseline.
    pub baseline: Vec<(usize, usize)>,
}

impl Sweeper {
    pub fn new(scenario: &Scenario, runner: &Runner) -> Result<Self> {
        if scenario.varied().is_empty() {
            let message = "is missing; give it, or give a range to --vary, as in --vary r=3..20";
            return Err(scenario.locate(Error::input(message).at("sweep")));
        }
        let grid = Grid::new(scenario)?;
        Ok(Self { baseline: compare::choices(&grid, &runner.baseline)?, grid, engine: runner.engine })
    }

    /// The point that one is compared with. With no baseline it is itself.
    fn partner(&self, point: usize) -> usize {
        self.grid.moved(point, &self.baseline)
    }

    /// The points that have no result, with those of one partner together.
    pub fn remaining(&self, results: &Results) -> Vec<usize> {
        let mut points: Vec<usize> = (0..self.grid.len()).filter(|point| !results.contains_key(point)).collect();
        points.sort_by_cached_key(|&point| self.partner(point));
        points
    }

    /// Calls `keep` as soon as a point has its report, and stops if that fails.
    pub fn simulate(
        &self,
        points: &[usize],
        runner: &Runner,
        keep: impl Fn(usize, &Report) -> Result<()> + Sync,
    ) -> Result<Results> {
        let (progress, results) = (Progress::new(runner, points.len()), Mutex::new(Results::new()));
        let run = |point, on_progress: ProgressFn<'_>| {
            simulate::simulate(&self.grid.experiment(point)?, self.engine, on_progress)
        };
        // The points before a violation go on, so that the error does not depend on the threads.
        let first_violation = AtomicUsize::new(usize::MAX);
        let finish = |point, result: Result<Report>| {
            // What was cut short is no result.
            check_halt()?;
            result.iter().try_for_each(|report| keep(point, report))?;
            if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Illegal) {
                first_violation.fetch_min(self.partner(point), Relaxed);
            }
            results.lock().unwrap_or_else(PoisonError::into_inner).insert(point, result);
            Ok(())
        };
        let family = |points: &[usize]| {
            let partner = self.partner(points[0]);
            if partner > first_violation.load(Relaxed) {
                return Ok(());
            }
            if self.baseline.is_empty() {
                let report = progress.part(|it| simulate::report(&self.grid.experiment(partner)?, self.engine, it));
                return finish(partner, report);
            }
            let base =
                if points.contains(&partner) { progress.part(|it| run(partner, it)) } else { run(partner, &|_| {}) };
            let compared = |own: &_| compare::compare(own, base.as_ref().ok());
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

    /// Simulates what the `known` results lack. For `keep`, see [`simulate`](Self::simulate).
    pub fn complete(
        &self,
        mut known: Results,
        runner: &Runner,
        keep: impl Fn(usize, &Report) -> Result<()> + Sync,
    ) -> Result<Sweep> {
        let mut fresh = self.simulate(&self.remaining(&known), runner, keep)?;
        let results = (0..self.grid.len()).filter_map(|point| known.remove(&point).or_else(|| fresh.remove(&point)));
        assemble(&self.grid, results)
    }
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
        _ => Ok(Sweep { scenario: grid.resolved(), keys: grid.keys(), points, warnings: grid.warnings() }),
    }
}
