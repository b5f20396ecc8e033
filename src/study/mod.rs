//! Questions that are put to a scenario: one run, a sweep, the estimates, the best r, a check.

mod caveats;
mod check;
mod demand;
#[cfg(feature = "cli")]
mod measure;
mod optimize;
mod point;
mod progress;
mod race;
mod suite;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use self::demand::Demand;
use self::point::Tell;
use self::progress::{Listener, Progress};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::report::{Check, Optimum, Point, Report, Sweep};
use crate::scenario::{self, Experiment, Grid, Scenario};
use crate::theory::{Estimate, OrderStatistic};

const MAX_THREADS: usize = 1024;

/// Simulates the system of `scenario`. Its sweep is not used, and a warning says so.
pub fn run(scenario: &Scenario) -> Result<Report> {
    Runner::new().run(scenario)
}

/// Simulates every point of the scenario's sweep. Each gives the numbers that [`run`] gives for it.
pub fn sweep(scenario: &Scenario) -> Result<Sweep> {
    Runner::new().sweep(scenario)
}

/// T̂ and Ĉ at every point of the scenario's sweep, or at its one point.
pub fn estimate(scenario: &Scenario) -> Result<Sweep<Estimate>> {
    Runner::new().estimate(scenario)
}

/// The heuristic's r and the best r, at every point of the scenario's sweep, or at its one point.
///
/// ```
/// let scenario = kofn::Scenario::from_json(
///     r#"{"n": 20, "k": 3, "arrival_rate": 0.5, "policy": "gang", "service": "exponential:rate=1,shift=1"}"#,
/// )?;
/// let optima = kofn::optimize(&scenario)?;
/// let optimum = optima.points()[0].result().unwrap();
/// assert_eq!((optimum.heuristic().unwrap().r(), optimum.best().unwrap().r()), (11, 10));
/// assert!(optimum.regret().unwrap() > 0.7);
/// # Ok::<(), kofn::Error>(())
/// ```
pub fn optimize(scenario: &Scenario) -> Result<Sweep<Optimum>> {
    Runner::new().optimize(scenario)
}

/// Runs `scenario` until it is clear whether it meets its `expect`. In a test, see [`assert_check`].
///
/// ```
/// let scenario = kofn::Scenario::from_json(
///     r#"{"n": 1, "k": 1, "arrival_rate": 0.5, "service": 1, "expect": {"latency.mean": {"max": 1.6}}}"#,
/// )?;
/// let check = kofn::check(&scenario)?;
/// assert!(check.passed(), "{check}");
/// # Ok::<(), kofn::Error>(())
/// ```
pub fn check(scenario: &Scenario) -> Result<Check> {
    Runner::new().check(scenario)
}

/// `kofn check PATH` for a test: checks a scenario's file, or all those in a folder.
///
/// ```
/// kofn::assert_check("validation/mm1-quantiles.json");
/// ```
///
/// # Panics
///
/// If an entry fails or is inconclusive, if a file is bad, or if there is nothing to check.
#[track_caller]
pub fn assert_check(path: impl AsRef<Path>) {
    let check = scenario::search(&[&path]).and_then(|found| {
        let scenarios: Vec<Scenario> = found.scenarios.into_iter().map(|(_, scenario)| scenario).collect();
        Runner::new().check_all(&scenarios, &found.skipped)
    });
    match check {
        Ok(check) => assert!(check.passed(), "{check}"),
        Err(error) => panic!("{error}"),
    }
}

/// [`run`], [`sweep`], [`estimate`], [`optimize`] and [`check`], with a choice of engine and threads, and reports of progress.
///
/// ```
/// use kofn::{Engine, Runner, Scenario};
///
/// let scenario = Scenario::from_json(r#"{"n": 2, "k": 1, "arrival_rate": 0.5, "service": 1}"#)?;
/// let report = Runner::new().engine(Engine::Event).threads(1).run(&scenario)?;
/// assert_eq!(report.engine(), Engine::Event);
/// # Ok::<(), kofn::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Runner {
    engine: Engine,
    threads: usize,
    listener: Option<Listener>,
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner").field("engine", &self.engine).field("threads", &self.threads).finish_non_exhaustive()
    }
}

impl Runner {
    /// With [`Engine::Auto`], on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Picks the engine.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Uses so many threads, or one for each core if 0. No result depends on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Calls `listener`, often and from any thread, with the share of the work that is done.
    ///
    /// The share falls when a run turns out to need more jobs than it seemed to.
    pub fn progress(self, listener: impl Fn(f64) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// See [`run`].
    pub fn run(&self, scenario: &Scenario) -> Result<Report> {
        let (experiment, resolved) = scenario.experiment()?;
        let progress = Progress::new(self.listener.clone(), 1);
        let simulate = || progress.part(|tell| point::simulate(&experiment, self.engine, true, tell));
        let mut report = self.on_threads(simulate).map_err(|error| scenario.locate(error))?;
        report.warnings.extend(scenario.sweep_unused());
        Ok(Report { scenario: Some(resolved), ..report })
    }

    /// See [`sweep`].
    pub fn sweep(&self, scenario: &Scenario) -> Result<Sweep> {
        if scenario.varied().is_empty() {
            return Err(scenario.locate(
                Error::input("is missing; give it, or give a range to --vary, as in --vary r=3..20").at("sweep"),
            ));
        }
        self.at_each_point(scenario, |experiment, tell| point::simulate(experiment, self.engine, false, tell))
    }

    /// See [`estimate`].
    pub fn estimate(&self, scenario: &Scenario) -> Result<Sweep<Estimate>> {
        let mut sweep = self.at_each_point(scenario, |experiment, _| {
            let system = &experiment.system;
            let job = OrderStatistic::of_job(system);
            let estimate = Estimate::new(system, &job, Demand::arrival_rate(experiment, &job)?);
            Ok((estimate, experiment.warnings.clone()))
        })?;
        let mut warnings = std::mem::take(&mut sweep.warnings);
        let points = std::mem::take(&mut sweep.points).into_iter().map(|Point { labels, result }| {
            let result = result.map(|(estimate, found)| {
                found
                    .into_iter()
                    .for_each(|warning| warnings.extend((!warnings.contains(&warning)).then_some(warning)));
                estimate
            });
            Point { labels, result }
        });
        let points = points.collect();
        Ok(Sweep { scenario: sweep.scenario, keys: sweep.keys, points, warnings })
    }

    /// See [`optimize`].
    pub fn optimize(&self, scenario: &Scenario) -> Result<Sweep<Optimum>> {
        self.at_each_point(&scenario.clone().with_r_open()?, |experiment, tell| {
            optimize::optimize(experiment, self.engine, tell)
        })
    }

    /// See [`check`].
    pub fn check(&self, scenario: &Scenario) -> Result<Check> {
        self.check_all(std::slice::from_ref(scenario), &[])
    }

    fn at_each_point<T: Send>(
        &self,
        scenario: &Scenario,
        answer: impl Fn(&Experiment, Tell<'_>) -> Result<T> + Sync,
    ) -> Result<Sweep<T>> {
        let grid = Grid::new(scenario)?;
        let progress = Progress::new(self.listener.clone(), grid.len());
        let point = |index| Point {
            labels: grid.labels(index),
            result: progress.part(|tell| answer(&grid.experiment(index)?, tell)),
        };
        // Points differ greatly in length, so each is a task of its own.
        let points: Vec<Point<T>> =
            self.on_threads(|| Ok((0..grid.len()).into_par_iter().with_max_len(1).map(point).collect()))?;
        if points.iter().all(|point| point.result.is_err())
            && let Some(Err(error)) = points.first().map(Point::result)
        {
            return Err(grid.locate(0, error.clone()));
        }
        Ok(Sweep { scenario: grid.resolved(), keys: grid.keys(), points, warnings: grid.warnings() })
    }

    fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        crate::simd::check_level()?;
        match self.threads {
            0 => work(),
            threads if threads > MAX_THREADS => {
                Err(Error::input(format!("{threads} is past the limit of {MAX_THREADS}; use fewer")).at("threads"))
            }
            threads => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
                pool.map_err(|error| Error::failed(format!("cannot start {threads} threads ({error}); use fewer")))?
                    .install(work)
            }
        }
    }
}
