//! A run of an experiment of any kind, with its samples taken for the truth.

use super::simulated::{ProgressFn, Simulated};
use super::{demand::usual_precision, point::Simulation, trace};
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::output::report::Report;
use crate::simulator::Engine;

/// Runs an experiment as its `run` says.
pub fn simulate(experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Simulated> {
    if experiment.system.trace().is_some() {
        return trace::replay(experiment, engine, &|report| trace::lacking(experiment, report), on_progress);
    }
    Simulation::new(experiment.clone(), engine, &usual_precision(&experiment.system))?.simulate(on_progress)
}

/// Runs an experiment, and gives its report with no tail.
pub fn report(experiment: &Experiment, engine: Engine) -> Result<Report> {
    simulate(experiment, engine, &|_| {}).map(|run| Report { tail: Vec::new(), ..run.report })
}
