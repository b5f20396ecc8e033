//! A run of any experiment, with what it takes to run its jobs again.

use super::demand::usual_precision;
use super::point::{ProgressFn, Simulation};
use super::trace;
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::model::metric::Metric;
use crate::numerics::stats::Sample;
use crate::output::report::Report;
use crate::simulator::engine::{self, Engine, Length, Plan, Replications, Unmet, Workload};

/// Each of the class of that name, or of all jobs.
pub type Samples = Vec<(Option<String>, Metric, Sample)>;

pub struct Simulated {
    pub report: Report,
    /// Of the metrics that a run measures.
    pub samples: Samples,
    pub workload: Workload,
    /// `None` for a trace, and where there is no steady state.
    pub plan: Option<(Plan, Unmet)>,
}

/// Runs an experiment as its `run` says.
pub fn simulate(experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Simulated> {
    match experiment.system.trace() {
        Some(_) => trace::replay(experiment, engine, &|report| trace::lacking(experiment, report), on_progress),
        None => {
            Simulation::new(experiment.clone(), engine, &usual_precision(&experiment.system))?.simulate(on_progress)
        }
    }
}

/// Its report, with no tail.
pub fn report(experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Report> {
    simulate(experiment, engine, on_progress).map(|run| Report { tail: Vec::new(), ..run.report })
}

/// For those of the report's metrics that are known.
pub fn samples(report: &Report, classes: &[String], replications: &Replications) -> Samples {
    let known = report.metrics.iter().filter(|(_, found)| found.is_some()).map(|&(metric, _)| metric);
    let of = |class: Option<usize>| {
        let metrics = known.clone().filter(move |metric| class.is_none() || metric.is_of_jobs());
        metrics.filter_map(move |it| {
            Some((class.map(|class| classes[class].clone()), it, replications.sample_of(class, it)?))
        })
    };
    [None].into_iter().chain((0..classes.len()).map(Some)).flat_map(of).collect()
}

impl Simulated {
    /// The samples of a run that is as long as this one and `other` in every respect, and so has the same jobs as its
    /// counterpart.
    pub fn matched_with(&self, other: &Self) -> Result<Samples> {
        let (own, theirs) = (&self.report, &other.report);
        let replications = own.replications.max(theirs.replications);
        let Some((plan, unmet)) = &self.plan else {
            let levels: Vec<f64> = own
                .metrics
                .iter()
                .filter(|it| matches!(it.0, Metric::Latency(_)))
                .filter_map(|it| it.0.level())
                .collect();
            return match own.replications {
                count if count <= 1 || count == replications || self.workload.system.trace().is_none() => {
                    Ok(self.samples.clone())
                }
                _ => trace::samples(&self.workload, &levels, replications),
            };
        };
        let (warmup, jobs) = (own.warmup.max(theirs.warmup), own.jobs.max(theirs.jobs));
        if other.samples.is_empty() || (replications, warmup, jobs) == (own.replications, own.warmup, own.jobs) {
            return Ok(self.samples.clone());
        }
        let mut run = Replications::new(self.workload.clone(), unmet.clone(), own.engine, replications)?;
        engine::measure(&mut run, &Plan { replications, warmup, ..*plan }, Length::Jobs(jobs), |_| None, &|_| {})?;
        Ok(samples(own, self.workload.system.classes(), &run))
    }
}
