//! A run of any experiment, with what it takes to run its jobs again.

use crate::error::Result;
use crate::model::metric::Metric;
use crate::numerics::stats::Sample;
use crate::output::report::Report;
use crate::simulator::engine::{self, Length, Plan, Replays, Replications, Run, Unmet, Workload};

/// The sample of each metric, of the class of that name or of all jobs.
pub type Samples = Vec<(Option<String>, Metric, Sample)>;

/// A finished run.
pub struct Simulated {
    pub report: Report,
    /// The samples of the metrics that a run measures.
    pub samples: Samples,
    pub workload: Workload,
    /// `None` for a trace, and where there is no steady state.
    pub plan: Option<(Plan, Unmet)>,
}

/// The samples of a `run`, for those of its report's metrics that are known.
pub fn samples(report: &Report, classes: &[String], run: &dyn Run) -> Samples {
    let known = report.metrics.iter().filter(|(_, found)| found.is_some()).map(|&(metric, _)| metric);
    let of = |class: Option<usize>| {
        let metrics = known.clone().filter(move |metric| class.is_none() || metric.is_of_jobs());
        metrics.filter_map(move |it| Some((class.map(|class| classes[class].clone()), it, run.sample_of(class, it)?)))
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
            if own.replications <= 1 || own.replications == replications || self.workload.system.trace().is_none() {
                return Ok(self.samples.clone());
            }
            let mut run = Replays::new(self.workload.clone(), own.metrics.iter().map(|it| it.0).collect());
            run.measure(own.jobs / own.replications as u64 * replications as u64, &|_| {})?;
            return Ok(samples(own, self.workload.system.classes(), &run));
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
