//! A run of a point, to its precision or of its number of jobs.

use std::sync::Arc;

use super::{Simulation, precision::jobs_for_quantile, tidy};
use crate::error::Result;
use crate::model::{Metric, Traffic};
use crate::numerics::{Interval, round_to, unless_halted};
use crate::output::report::{Group, Report, Status, TailPoint};
use crate::simulator::{Engine, Length, Plan, Replications, Run, Shortfall, Unmet, Weighted, Workload, engine};
use crate::study::caveats;
use crate::study::simulated::{self, ProgressFn, Simulated};
use crate::theory::{Allowances, Budget, LoneJob};

/// Rare events that are simulated apart may take this share of `run.max_jobs`.
const FOR_RARE_EVENTS: f64 = 0.25;
/// A metastable system is measured only if at least this share of its replications does not collapse.
const SURVIVING: f64 = 0.25;

impl Simulation {
    /// Runs as the experiment's `run` says.
    pub fn simulate(&self, on_progress: ProgressFn<'_>) -> Result<Simulated> {
        let unrun = |mut report: Report| {
            self.add_metastable(&mut report)?;
            Ok(Simulated::new(report, Vec::new(), self.workload(), None))
        };
        let Some(plan) = self.plan(&self.experiment.settings) else { return unrun(self.known.clone()) };
        let length = self.experiment.settings.length;
        let integrals = self.integrals(&plan);
        let (is_settled, unmet) = (self.is_settled_by(&integrals), self.aids(&plan, integrals)?);
        let plan = if is_settled && unmet.lone.is_some() { plan.shortened(&self.experiment.system) } else { plan };
        let (report, run) = match self.run(&plan, unmet, length, |run| self.lacking(run, length), on_progress) {
            Err(error) if error.is_overflow() && self.trusts_growth() => return unrun(self.unstable()),
            Ok((report, _)) if report.status == Status::Unstable => return unrun(report),
            run => run?,
        };
        let quantile = |level| {
            let own = run.quantile(None, &run.latencies()?, level);
            tidy(run.best_of(Metric::MEAN_LATENCY.at_level(level), own)?.interval())
        };
        let samples = simulated::samples(&report, &self.experiment.system, &run);
        let report = Report { tail: tail(quantile), ..report };
        Ok(Simulated::new(report, samples, self.workload_of(&plan), Some((plan, run.unmet))))
    }

    /// The run that has given this `report` of the point, without its samples.
    pub fn reported(&self, report: Report) -> Simulated {
        let plan = self.plan(&self.experiment.settings).filter(|_| report.status != Status::Unstable);
        let workload = plan.as_ref().map_or(self.workload(), |plan| self.workload_of(plan));
        Simulated::new(report, Vec::new(), workload, plan.map(|plan| (plan, Unmet::new(self.allowances(plan.traffic)))))
    }

    /// Adds to the `report` of an unstable system what its jobs go through, in runs from empty that do not collapse.
    fn add_metastable(&self, report: &mut Report) -> Result<()> {
        let calm = self.demand.probe.as_ref().and_then(|probe| probe.calm);
        let Some(calm) = calm.filter(|_| report.status == Status::Unstable) else { return Ok(()) };
        let (system, settings) = (&self.experiment.system, &self.experiment.settings);
        // A query costs the same however long it has waited, so no backlog makes `serving` collapse.
        // Nor is there a calm to measure between the bursts and slow spells that a pilot run has left out.
        if system.conditions.serving.is_some() || system.conditions.has_patterns() {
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
        report.groups.push(Group::new(&["metastable"], run.jobs(), metrics.map(|it| (it, found(it))).collect()));
        report.warnings.push(caveats::metastable(plan.replications - count, plan.replications, plan.warmup + each));
        Ok(())
    }

    pub(super) fn workload_of(&self, plan: &Plan) -> Workload {
        if plan.one_group { self.workload().one_group() } else { self.workload() }
    }

    /// Follows a `plan` of this point, with what it knows beforehand. For `lacking`, see [`engine::measure`].
    pub fn run(
        &self,
        plan: &Plan,
        unmet: Unmet,
        length: Length,
        lacking: impl Fn(&Replications) -> Option<f64>,
        on_progress: ProgressFn<'_>,
    ) -> Result<(Report, Replications)> {
        let mut run = Replications::new(self.workload_of(plan), unmet, self.known.engine, plan.replications)?;
        let shortfalls = engine::measure(&mut run, plan, length, lacking, on_progress)?;
        if self.trusts_growth() && shortfalls.iter().any(|it| matches!(it, Shortfall::Trend { grows: true, .. })) {
            return Ok((self.unstable(), run));
        }

        self.add_rare_failures(plan, length, &mut run)?;
        let mut report = self.report(plan, &run);
        if self.experiment.system.conditions.network.is_some() && run.per_job(Metric::OF_NETWORK[0]).is_none() {
            let aside = unless_halted(self.traffic_aside(plan))?.unwrap_or_default();
            let of = |metric| aside[Metric::OF_NETWORK.iter().position(|&it| it == metric)?];
            report.fill(&|_, metric| tidy(self.in_report(metric, plan, of(metric)?)?));
        }
        let faults = self.faults(&report, &run, (plan, length), shortfalls);
        if !faults.is_empty() {
            report.status = Status::Imprecise;
        }
        report.warnings.extend(caveats::jobs_failed(&report));
        // Any precision will do for a quantile that the run is not about.
        let few_jobs = |_| caveats::few_jobs(&report, length, |metric| jobs_for_quantile(&run, metric, 1.0));
        report.warnings.extend(run.latencies().and_then(few_jobs));
        report.warnings.extend(faults);
        Ok((report, run))
    }

    /// The latency of its jobs, if they never meet and theory knows it.
    pub(super) fn lone(&self, plan: &Plan) -> Option<Arc<LoneJob>> {
        matches!(plan.traffic, Traffic::Batches(1)).then(|| LoneJob::new(&self.experiment.system))?.map(Arc::new)
    }

    /// What every run of this point leaves out, and what is known of it. `plan` is any of its plans.
    pub fn unmet(&self, plan: &Plan) -> Unmet {
        if let Some(unmet) = self.unmet.get() {
            return unmet.clone();
        }
        let mut unmet = Unmet { lone: self.lone(plan), ..Unmet::new(self.allowances(plan.traffic)) };
        let is_single_or_steady = plan.batch == 1 && !self.is_infinite(Metric::MEAN_LATENCY);
        if let (Length::Precision { target, max_jobs }, true) = (self.experiment.settings.length, is_single_or_steady) {
            let (episode_jobs, warmup) = (FOR_RARE_EVENTS * max_jobs as f64, plan.wanted_warmup as f64);
            let budget = Budget { subject: self.known.subject, precision: target, max_jobs, episode_jobs, warmup };
            let (mut rest, workload) = (Allowances::clone(&unmet.allowances), self.workload_of(plan));
            let events = rest.take_rare(&workload.system, &budget);
            if let Some(weighted) = Weighted::find(&Workload { backlog: 0, ..workload }, events, &budget) {
                unmet = Unmet { allowances: rest.into(), weighted, ..unmet };
            }
        }
        self.unmet.get_or_init(|| unmet).clone()
    }
}

/// The latency that each of a falling series of shares of the jobs exceeds, as far as the jobs can tell.
pub fn tail(quantile: impl Fn(f64) -> Option<Interval>) -> Vec<TailPoint> {
    let step = |share: f64| Some(TailPoint { share, latency: quantile(1.0 - share)? });
    let mut tail = Vec::from_iter(tail_shares().map(step).skip_while(Option::is_none).map_while(|step| step));
    // Where splitting takes over from the run, its first points may lie a little before the run's last.
    tail.dedup_by(|next, last| next.latency.value < last.latency.value);
    tail
}

pub fn tail_shares() -> impl Iterator<Item = f64> {
    const STEPS: [f64; 10] = [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1];
    let decades = (0..12).flat_map(|decade| STEPS.map(|step| round_to(step / 10f64.powi(decade), 2)));
    [0.999, 0.99, 0.95, 0.9].into_iter().chain(decades)
}
