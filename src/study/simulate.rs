//! Runs any experiment, whether it is a trace or not.

use super::demand::usual_precision;
use super::point::{ProgressFn, Simulation};
use super::simulated::Simulated;
use super::trace;
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::output::report::Report;
use crate::simulator::engine::Engine;

/// Runs an experiment as its `run` says.
pub fn simulate(experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Simulated> {
    match experiment.system.trace() {
        Some(_) => trace::replay(experiment, engine, &|report| trace::lacking(experiment, report), on_progress),
        None => {
            Simulation::new(experiment.clone(), engine, &usual_precision(&experiment.system))?.simulate(on_progress)
        }
    }
}

/// Runs an experiment, and gives its report with no tail.
pub fn report(experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Report> {
    simulate(experiment, engine, on_progress).map(|run| Report { tail: Vec::new(), ..run.report })
}
