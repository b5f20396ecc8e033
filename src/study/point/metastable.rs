//! How a system runs before it collapses.

use super::{Simulation, tidy};
use crate::error::Result;
use crate::output::report::{Group, Report};
use crate::simulator::engine::Run;
use crate::simulator::engine::{self, Calm, Engine, Length, Plan, Replications, Unmet, Workload};
use crate::study::caveats;

/// Of the replications that are tried, at least this share must last.
const SURVIVING: f64 = 0.25;

impl Simulation {
    /// Adds to the `report` of an unstable system what its jobs go through, in runs from empty that do not collapse.
    pub(super) fn add_metastable(&self, report: &mut Report, calm: Calm) -> Result<()> {
        let (system, settings) = (&self.experiment.system, &self.experiment.settings);
        // A query costs the same however long it has waited, so no backlog makes `serving` collapse.
        if system.conditions.serving.is_some() {
            return Ok(());
        }
        let traffic = self.demand.calm_traffic(system, calm);
        let plan = Plan { warmup: calm.memory.warmup, ..Plan::new(system, &self.job, traffic, settings) };
        let each = plan.first_round.min(settings.length.most_jobs()).div_ceil(plan.replications as u64);
        let workload = Workload { backlog: 0, ..self.workload() };
        let chosen = engine::survivors(&workload, plan.replications, plan.warmup + each, calm.level)?;
        let count = chosen.len();
        if count < 2 || (count as f64) < SURVIVING * plan.replications as f64 {
            return Ok(());
        }

        let workload = Workload { chosen: Some(chosen.into()), ..workload };
        let mut run = Replications::new(workload, Unmet::new(self.allowances(traffic)), Engine::Event, count)?;
        let length = Length::Jobs(each * count as u64);
        engine::measure(&mut run, &Plan { replications: count, ..plan }, length, |_| None, &|_| {})?;
        let metrics = report.metrics.iter().map(|it| it.0).filter(|metric| metric.is_of_jobs());
        let found = |metric| run.estimate(metric).filter(|_| !self.is_infinite(metric)).and_then(tidy);
        report.groups.push(Group::metastable(run.jobs(), metrics.map(|metric| (metric, found(metric))).collect()));
        report.warnings.push(caveats::metastable(plan.replications - count, plan.replications, plan.warmup + each));
        Ok(())
    }
}
