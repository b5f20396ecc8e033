//! From one experiment to its report.

use std::sync::OnceLock;

use super::caveats;
use super::demand::{self, Demand, Verdict, WillDo};
use super::precision::jobs_for_quantile;
use super::simulated::{self, Simulated};
use crate::engine::{
    self, Calm, Engine, Length, Plan, Replications, Saturation, Settings, Shortfall, Unmet, Weighted, Workload,
};
use crate::error::Result;
use crate::metric::{Metric, Statistic};
use crate::report::{Group, Report, Status};
use crate::scenario::Experiment;
use crate::stats::{Interval, round_to};
use crate::system::{System, Traffic};
use crate::theory::{Allowances, Budget, Estimate, OrderStatistic, RunTime, known_results, queueing_mean_is_infinite};

/// Significant digits of a simulated number. The rest are rounding noise.
const DIGITS: usize = 10;

/// Below this share of the shortest run time, a time is rounding noise.
const CLOCK_NOISE: f64 = 1e-12;

/// Rare events that are simulated apart may take this share of `run.max_jobs`.
const FOR_RARE_EVENTS: f64 = 0.25;

/// Told the share of the work that is done.
pub type Tell<'a> = &'a (dyn Fn(f64) + Sync);

/// An experiment with no trace, whose capacity has been found.
pub struct Point {
    pub experiment: Experiment,
    /// X(k:r), of the longest sort of job.
    pub job: OrderStatistic,
    run_times: Vec<RunTime>,
    /// The least of those.
    shortest: f64,
    demand: Demand,
    /// Whether no run could put a bound on what its rarest events add to the mean latency.
    is_unbounded: bool,
    unmet: OnceLock<Unmet>,
    /// All that is known before a run, and all there is to know if there is no steady state to run.
    pub known: Report,
}

impl Point {
    pub fn new(experiment: Experiment, engine: Engine, will_do: WillDo<'_>) -> Result<Self> {
        let (mut point, saturation) = Self::with_capacity(experiment, engine, will_do)?;
        let saturates = point.experiment.system.misleads_saturation().is_none();
        if point.traffic().is_none() && saturates && !point.is_infinite(Metric::Cost) {
            point.saturate(saturation, will_do)?;
        }
        Ok(point)
    }

    /// The same without the costs of an unstable system, and the run that found the capacity if one did.
    pub fn with_capacity(
        experiment: Experiment,
        engine: Engine,
        will_do: WillDo<'_>,
    ) -> Result<(Self, Option<Saturation>)> {
        let system = &experiment.system;
        let engine = engine.resolved(system)?;
        let run_times = RunTime::all(system);
        let (demand, saturation) = Demand::new(&experiment, &run_times, will_do)?;
        let estimate = Estimate::new(&run_times, demand.arrival_rate);
        let known = Report::blank(&experiment, engine, round_to(demand.arrival_rate, DIGITS), estimate);
        let (job, unmet) = (RunTime::heaviest(&run_times).job.clone(), OnceLock::new());
        let shortest = run_times.iter().map(|it| it.job.exceeded_by(1.0 - 1e-12)).fold(f64::INFINITY, f64::min);
        let may_be_unbounded =
            system.conditions.failures.is_some() || run_times.iter().any(|it| it.job.variability().is_infinite());
        let mut point = Self { experiment, job, run_times, shortest, demand, is_unbounded: false, unmet, known };
        let is_unbounded = |traffic| point.allowances(traffic).of(Metric::MEAN_LATENCY, None, 1000).is_infinite();
        point.is_unbounded = may_be_unbounded && point.traffic().is_some_and(is_unbounded);
        point.foresee();
        Ok((point, saturation))
    }

    fn traffic(&self) -> Option<Traffic> {
        match self.demand.verdict {
            Verdict::Runnable(traffic) => Some(traffic),
            Verdict::Unstable | Verdict::Undecided => None,
        }
    }

    pub(super) fn calm_traffic(&self, calm: Calm) -> Traffic {
        self.demand.calm_traffic(&self.experiment.system, calm)
    }

    pub(super) fn allowances(&self, traffic: Traffic) -> Allowances {
        Allowances::new(&self.experiment.system, &self.run_times, traffic, self.demand.arrival_rate)
    }

    /// What every run of this point leaves out, and what is known of it. `plan` is any of its plans.
    fn unmet(&self, plan: &Plan) -> Unmet {
        if let Some(unmet) = self.unmet.get() {
            return unmet.clone();
        }
        let mut unmet = Unmet::new(self.allowances(plan.traffic));
        let is_single_or_steady = plan.batch == 1 && !self.is_infinite(Metric::MEAN_LATENCY);
        if let (Length::Precision { target, max_jobs }, true) = (self.experiment.settings.length, is_single_or_steady) {
            let (episode_jobs, warmup) = (FOR_RARE_EVENTS * max_jobs as f64, plan.wanted_warmup as f64);
            let budget = Budget { subject: self.known.subject, precision: target, max_jobs, episode_jobs, warmup };
            let (mut rest, workload) = (Allowances::clone(&unmet.allowances), self.workload_of(plan));
            let events = rest.take_rare(&workload.system, &budget);
            if let Some(weighted) = Weighted::find(&Workload { backlog: 0, ..workload }, events, &budget) {
                unmet = Unmet { allowances: rest.into(), weighted };
            }
        }
        self.unmet.get_or_init(|| unmet).clone()
    }

    /// Whether `metric` is known to have no finite value.
    pub fn is_infinite(&self, metric: Metric) -> bool {
        let system = &self.experiment.system;
        // A policy of the user's may cut any tail short.
        let every_mean = self.job.mean().is_infinite() && !system.is_custom();
        let queueing = match self.traffic() {
            Some(Traffic::Steady { load, .. }) if load > 0.0 && self.demand.capacity.is_some() => {
                queueing_mean_is_infinite(&RunTime::heaviest(&self.run_times).system, &self.job, load)
            }
            _ => false,
        };
        let queueing = queueing || (self.is_unbounded && !system.is_custom());
        let jobs_meet = !matches!(self.traffic(), Some(Traffic::Batches(1))) || system.conditions.failures.is_some();
        match metric {
            Metric::Latency(Statistic::Mean) => every_mean || queueing,
            Metric::Wait(Statistic::Mean) => jobs_meet && (every_mean || queueing),
            Metric::Cost | Metric::Waste => {
                every_mean || self.run_times.iter().any(|it| it.is_aside && it.job.mean().is_infinite())
            }
            Metric::Makespan => every_mean,
            _ => false,
        }
    }

    /// Lists the metrics, and says what needs no run.
    fn foresee(&mut self) {
        let settings = &self.experiment.settings;
        let subject = if self.is_infinite(settings.metric) { Metric::MEDIAN_LATENCY } else { settings.metric };
        let mut levels: Vec<f64> = settings.quantiles.iter().copied().chain(subject.level()).collect();
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        let conditions = &self.experiment.system.conditions;
        let metrics = (Metric::of_jobs(&levels, false).into_iter())
            .chain(settings.batch.map(|_| Metric::Makespan))
            .chain([Metric::Utilization, Metric::Capacity, Metric::SuccessRate])
            .chain(conditions.failures.as_ref().map(|_| Metric::Availability))
            .chain(conditions.serving.into_iter().flat_map(|_| [Metric::Reconstructed, Metric::Accuracy]));
        let known = |metric| match metric {
            Metric::Capacity => self.demand.capacity.and_then(tidy),
            Metric::SuccessRate if !conditions.can_fail() => Some(Interval::exact(1.0)),
            Metric::Availability => conditions.failures.as_ref().and_then(|it| tidy(Interval::exact(it.availability))),
            _ => None,
        };
        self.known.metrics = metrics.map(|metric| (metric, known(metric))).collect();
        let of_class = Metric::of_a_class(&levels, false);
        let unknown = |name: &String| Group::of_class(name, 0, of_class.iter().map(|&metric| (metric, None)).collect());
        self.known.groups = self.experiment.system.classes().iter().map(unknown).collect();
        self.known.subject = subject;
        self.known.theory = known_results(&self.experiment.system, &self.job, self.traffic(), &levels);

        let infinite_mean = self
            .is_infinite(Metric::MEAN_LATENCY)
            .then(|| caveats::infinite_mean(&self.experiment.system, self.demand.capacity.is_some()));
        let ill_conditioned = self.experiment.scheme.as_ref().and_then(caveats::ill_conditioned);
        let few_samples = caveats::few_samples(&self.experiment, &self.run_times, self.traffic(), &levels);
        self.known.warnings.extend(
            [infinite_mean, caveats::heavy_tail(&self.run_times), ill_conditioned]
                .into_iter()
                .flatten()
                .chain(few_samples),
        );
        if let adapted_r @ [_, ..] = &self.demand.findings.adapted_r[..] {
            self.known = self.adapted(self.known.clone(), Report::commonest(adapted_r.iter().copied()));
        }
        match self.demand.verdict {
            Verdict::Runnable(_) => {}
            Verdict::Unstable => self.known = self.unstable(),
            Verdict::Undecided => {
                self.known.status = Status::Imprecise;
                self.known.warnings.push(caveats::near_capacity(self.demand.arrival_rate, self.demand.capacity));
            }
        }
    }

    /// The `report` with the r that `adapt` chose, and the estimates for that.
    fn adapted(&self, mut report: Report, r: usize) -> Report {
        let system = &self.experiment.system;
        let run_times = RunTime::all(&System { r, adapt: None, ..system.clone() });
        (report.adapted_r, report.estimate) = (Some(r), Estimate::new(&run_times, self.demand.arrival_rate));
        report.warnings.extend(caveats::over_budget(system.adapt.and_then(|adapt| adapt.budget), report.estimate));
        report
    }

    /// Its report, if it has no steady state.
    pub fn unstable(&self) -> Report {
        let growing = self.demand.capacity.is_none().then(|| {
            caveats::growing_backlog(&self.experiment.system, self.demand.arrival_rate, self.demand.findings.overload)
        });
        let warnings = self.known.warnings.iter().cloned().chain(growing).collect();
        Report { status: Status::Unstable, warnings, ..self.known.clone() }
    }

    /// With no steady state to measure, the costs are those of a system whose queues never empty.
    fn saturate(&mut self, saturation: Option<Saturation>, will_do: WillDo<'_>) -> Result<()> {
        let Some(capacity) = self.demand.capacity else { return Ok(()) };
        let Experiment { system, settings, saturations, .. } = &self.experiment;
        let found = |run: &Saturation, metric| match metric {
            Metric::Cost => run.cost,
            Metric::Waste => run.waste,
            Metric::Utilization => run.cost.map(|cost| share_of_servers(system, cost.times(capacity))),
            _ => None,
        };
        let is_good = |run: &Saturation| {
            let will_do = |metric| found(run, metric).is_none_or(|it| will_do(metric, it));
            saturation.is_none_or(|before| before.size <= run.size)
                && [Metric::Cost, Metric::Waste, Metric::Utilization].into_iter().all(will_do)
        };
        let saturation = saturations.find(system, &self.run_times, settings.seed, is_good)?;
        (self.known.jobs, self.known.replications, self.known.warmup) = saturation.size;
        for (metric, interval) in &mut self.known.metrics {
            *interval = interval.or_else(|| tidy(found(&saturation, *metric)?));
        }
        Ok(())
    }

    /// `None` if there is no steady state to run.
    pub fn plan(&self, settings: &Settings) -> Option<Plan> {
        Some(Plan::new(&self.experiment.system, &self.job, self.traffic()?, settings))
    }

    /// Runs as the experiment's `run` says.
    pub fn simulate(&self, tell: Tell<'_>) -> Result<Simulated> {
        let unrun = |mut report: Report| {
            if let Some(calm) = self.demand.findings.calm.filter(|_| report.status == Status::Unstable) {
                self.add_metastable(&mut report, calm)?;
            }
            Ok(Simulated { report, samples: Vec::new(), workload: self.workload(), plan: None })
        };
        let Some(plan) = self.plan(&self.experiment.settings) else { return unrun(self.known.clone()) };
        let length = self.experiment.settings.length;
        let (report, run) = match self.run(&plan, length, |run| self.lacking(run, length), tell) {
            Err(error) if error.is_overflow() && self.demand.capacity.is_none() => return unrun(self.unstable()),
            Ok((report, _)) if report.status == Status::Unstable => return unrun(report),
            run => run?,
        };
        // A quantile that is exact goes on for ever, so the tail ends where the jobs do.
        let quantile = |level| {
            run.latencies()?.at(level)?;
            tidy(run.estimate(Metric::Latency(Statistic::Quantile(level)))?)
        };
        Ok(Simulated {
            samples: simulated::samples(&report, self.experiment.system.classes(), &run),
            report: Report { tail: tail(quantile), ..report },
            workload: self.workload_of(&plan),
            plan: Some((plan, run.unmet)),
        })
    }

    pub fn workload(&self) -> Workload {
        let batch = if let Some(Traffic::Batches(batch)) = self.traffic() { Some(batch) } else { None };
        demand::workload(&self.experiment, &self.run_times, self.demand.gaps.clone(), batch)
    }

    fn workload_of(&self, plan: &Plan) -> Workload {
        if plan.one_group { self.workload().one_group() } else { self.workload() }
    }

    /// Follows a `plan` of this point. For `lacking`, see [`engine::measure`].
    pub fn run(
        &self,
        plan: &Plan,
        length: Length,
        lacking: impl Fn(&Replications) -> Option<f64>,
        tell: Tell<'_>,
    ) -> Result<(Report, Replications)> {
        let mut run =
            Replications::new(self.workload_of(plan), self.unmet(plan), self.known.engine, plan.replications)?;
        let shortfalls = engine::measure(&mut run, plan, length, lacking, tell)?;
        if self.demand.capacity.is_none()
            && shortfalls.iter().any(|it| matches!(it, Shortfall::Trend { grows: true, .. }))
        {
            return Ok((self.unstable(), run));
        }

        let mut report = self.report(plan, &run);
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

    pub(super) fn doubt(&self, metric: Metric) -> f64 {
        self.demand.doubt(&self.experiment.arrivals, metric)
    }

    /// Of one `class`, or of all jobs.
    pub(super) fn measured(&self, run: &Replications, class: Option<usize>, metric: Metric) -> Option<Interval> {
        let found = run.sample_of(class, metric).filter(|_| !self.is_infinite(metric))?.interval();
        // Times that tie in decimal need not in binary, and leave waits of a few last digits.
        Some(found.map(|x| if x < CLOCK_NOISE * self.shortest && metric.is_time() { 0.0 } else { x }))
    }

    /// What the jobs so far say.
    pub fn report(&self, plan: &Plan, replications: &Replications) -> Report {
        let (system, arrival_rate) = (&self.experiment.system, self.demand.arrival_rate);
        let measured = |class, metric| Some(self.measured(replications, class, metric)?.blurred(self.doubt(metric)));
        let found = |metric| match (metric, plan.traffic) {
            (Metric::Utilization, _) if arrival_rate == 0.0 => Some(Interval::exact(0.0)),
            (Metric::Utilization, _) if self.is_infinite(Metric::Cost) => None,
            // Its batches are of many lengths, and a fault trace is not up for the same share of each.
            (Metric::Utilization, Traffic::Batches(_)) if system.conditions.has_fault_trace() => None,
            (Metric::Utilization, Traffic::Batches(_)) => {
                Some(share_of_servers(system, replications.occupied_in_batch()))
            }
            // By Little's law.
            (Metric::Utilization, Traffic::Steady { .. }) => {
                Some(share_of_servers(system, replications.estimate(Metric::Cost)?.map(|cost| cost * arrival_rate)))
            }
            _ => measured(None, metric),
        };
        let metrics =
            self.known.metrics.iter().map(|&(metric, known)| (metric, known.or_else(|| tidy(found(metric)?))));
        let class = |(class, group): (usize, &Group)| {
            let metrics =
                group.metrics.iter().map(|&(metric, _)| (metric, measured(Some(class), metric).and_then(tidy)));
            Group { jobs: Some(replications.jobs_of(Some(class))), metrics: metrics.collect(), ..group.clone() }
        };
        let report = Report {
            groups: self.known.groups.iter().enumerate().map(class).collect(),
            jobs: replications.jobs(),
            replications: plan.replications,
            warmup: plan.warmup,
            metrics: metrics.collect(),
            ..self.known.clone()
        };
        match system.adapt {
            Some(_) => self.adapted(report, Report::commonest(replications.adapted_r().map(|r| r.unwrap_or(system.r)))),
            None => report,
        }
    }
}

/// `None` unless it is finite.
pub(super) fn tidy(interval: Interval) -> Option<Interval> {
    interval.is_finite().then(|| interval.map(|x| round_to(x, DIGITS)))
}

fn share_of_servers(system: &System, occupied: Interval) -> Interval {
    let parity = system.conditions.serving.map_or(0, |serving| serving.parity_servers(system.n));
    let up = system.conditions.failures.as_ref().map_or(1.0, |failures| failures.availability);
    occupied.map(|servers| {
        (servers / up).clamp(0.0, (system.servers_in_use() + parity) as f64) / (system.n + parity) as f64
    })
}

/// The latency that each of a falling series of shares of the jobs exceeds, as far as the jobs can tell.
pub fn tail(quantile: impl Fn(f64) -> Option<Interval>) -> Vec<(f64, Interval)> {
    let step = |share: f64| Some((share, quantile(1.0 - share)?));
    tail_shares().map(step).skip_while(Option::is_none).map_while(|step| step).collect()
}

pub fn tail_shares() -> impl Iterator<Item = f64> {
    const STEPS: [f64; 10] = [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1];
    let decades = (0..12).flat_map(|decade| STEPS.map(|step| round_to(step / 10f64.powi(decade), 2)));
    [0.999, 0.99, 0.95, 0.9].into_iter().chain(decades)
}
