//! A run of an experiment of any kind, with its samples taken for the truth.

use super::simulated::{ProgressFn, Simulated};
use super::{caveats, demand::usual_precision, point::Simulation, trace};
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::output::report::Report;
use crate::simulator::Engine;
use crate::theory::Estimate;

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

/// The report of an experiment for which there was no time at all.
pub fn blank(experiment: &Experiment, engine: Engine) -> Report {
    let mut report = Report::unrun(experiment, engine, Estimate::NONE);
    report.warnings.push(caveats::out_of_time("anything was measured or estimated"));
    report
}
