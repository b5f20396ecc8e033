//! Questions that are put to a scenario: one run, a sweep, the estimates, the best r, a check.

mod caveats;
mod check;
mod coded_matrix;
mod compare;
mod conformance;
mod demand;
mod entrant;
#[cfg(feature = "cli")]
mod follow;
#[cfg(feature = "cli")]
mod journal;
mod load;
#[cfg(feature = "cli")]
mod long_sweep;
#[cfg(feature = "cli")]
mod measure;
mod optimize;
mod pilot;
mod point;

mod race;
mod runner;
mod simulate;
mod simulated;
mod space;
mod suite;
mod sweeper;
mod trace;

use std::path::Path;

pub use self::coded_matrix::{CodedMatrix, Round};
pub use self::conformance::check_policy;
use self::demand::Demand;
#[cfg(feature = "cli")]
pub use self::follow::FirstReplication;
#[cfg(feature = "cli")]
pub use self::long_sweep::LongSweep;
pub use self::runner::Runner;
use self::runner::{Progress, ProgressFn};
use self::simulated::Simulated;
use self::sweeper::{Results, Sweeper};
use crate::error::{Error, Result};
use crate::input::scenario::{self, Experiment, Grid, Scenario};
use crate::output::report::{Check, Optimum, Point, Report, Sweep};
use crate::theory::{Estimate, RunTime};

/// Simulates the system of `scenario`. Its sweep is not used, and a warning says so.
pub fn run(scenario: &Scenario) -> Result<Report> {
    Runner::new().run(scenario)
}

/// Simulates every point of the scenario's sweep. Each gives the numbers that [`run`] gives for it.
///
/// ```
/// let scenario = kofn::Scenario::from_json(r#"{"n": 4, "k": 2, "arrival_rate": 0, "service": "exponential:rate=1"}"#)?;
/// let sweep = kofn::sweep(&scenario.vary("r", "1..4")?)?;
/// for point in sweep.points() {
///     match point.result() {
///         Ok(report) => println!("r = {}: {:?}", point.values()[0], report.metric("latency.mean")),
///         Err(error) => println!("{error}"),
///     }
/// }
/// assert!(sweep.points()[0].result().is_err(), "k is over r");
/// # Ok::<(), kofn::Error>(())
/// ```
pub fn sweep(scenario: &Scenario) -> Result<Sweep> {
    Runner::new().sweep(scenario)
}

/// T̂ and Ĉ at every point of the scenario's sweep, or at its one point.
///
/// ```
/// let scenario = kofn::Scenario::from_json(r#"{"n": 4, "k": 1, "arrival_rate": 0.5, "service": 1}"#)?;
/// let estimates = kofn::estimate(&scenario)?;
/// let estimate = estimates.points()[0].result().unwrap();
/// assert_eq!((estimate.t_hat(), estimate.c_hat()), (Some(1.5), Some(4.0)));
/// # Ok::<(), kofn::Error>(())
/// ```
pub fn estimate(scenario: &Scenario) -> Result<Sweep<Estimate>> {
    Runner::new().estimate(scenario)
}

/// The heuristic's r, and the best r and r_f, at every point of the scenario's sweep, or at its one point.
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

impl Runner {
    /// See [`run`].
    pub fn run(&self, scenario: &Scenario) -> Result<Report> {
        self.simulate(scenario).map(|run| run.report)
    }

    /// Runs the scenario, and also gives what it takes to log the run.
    #[cfg(feature = "cli")]
    pub(crate) fn run_to_follow(&self, scenario: &Scenario) -> Result<(Report, FirstReplication)> {
        self.simulate(scenario).map(|run| (run.report.clone(), FirstReplication::of(run)))
    }

    fn simulate(&self, scenario: &Scenario) -> Result<Simulated> {
        let (experiment, resolved) = scenario.experiment()?;
        let progress = Progress::new(self, 1);
        let simulate = || progress.part(|on_progress| simulate::simulate(&experiment, self.engine, on_progress));
        let mut run = self.on_threads(simulate).map_err(|error| scenario.locate(error))?;
        run.report.warnings.extend(scenario.sweep_unused());
        run.report.scenario = Some(resolved);
        Ok(run)
    }

    /// See [`sweep`].
    pub fn sweep(&self, scenario: &Scenario) -> Result<Sweep> {
        Sweeper::new(scenario, self)?.complete(Results::new(), self, |_, _| Ok(()))
    }

    /// See [`estimate`].
    pub fn estimate(&self, scenario: &Scenario) -> Result<Sweep<Estimate>> {
        let sweep = self.at_each_point(&Grid::new(scenario)?, |experiment, _| {
            if experiment.system.trace().is_some() {
                let message = "has no T̂ or Ĉ, which are of a steady state; use run, or give `arrival_rate`";
                return Err(Error::input(message).at("trace"));
            }
            let mut experiment = experiment.clone();
            load::settle(&mut experiment)?;
            let run_times = RunTime::all(&experiment.system);
            let estimate = Estimate::new(&run_times, Demand::arrival_rate(&experiment, &run_times)?);
            Ok((estimate, experiment.warnings))
        })?;
        let mut warnings = sweep.warnings;
        for warning in sweep.points.iter().flat_map(|point| &point.result).flat_map(|(_, found)| found) {
            warnings.extend((!warnings.contains(warning)).then(|| warning.clone()));
        }
        let estimate = |Point { labels, result }: Point<(Estimate, _)>| Point { labels, result: result.map(|it| it.0) };
        let points: Vec<_> = sweep.points.into_iter().map(estimate).collect();
        warnings.extend(scenario::of_sampling(points.iter().filter_map(|point| point.result().ok().copied())));
        Ok(Sweep { scenario: sweep.scenario, keys: sweep.keys, points, warnings })
    }

    /// See [`optimize`].
    pub fn optimize(&self, scenario: &Scenario) -> Result<Sweep<Optimum>> {
        self.at_each_point(&Grid::new(&scenario.clone().with_r_open()?)?, |experiment, on_progress| {
            optimize::optimize(experiment, self.engine, on_progress)
        })
    }

    /// See [`check`].
    pub fn check(&self, scenario: &Scenario) -> Result<Check> {
        self.check_all(std::slice::from_ref(scenario), &[])
    }

    fn at_each_point<T: Send>(
        &self,
        grid: &Grid,
        answer: impl Fn(&Experiment, ProgressFn<'_>) -> Result<T> + Sync,
    ) -> Result<Sweep<T>> {
        let results = self.on_each(grid.len(), |index, on_progress| answer(&grid.experiment(index)?, on_progress))?;
        sweeper::assemble(grid, results)
    }
}
