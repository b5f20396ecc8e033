//! From one experiment to its report.

use super::demand::{Demand, Verdict};
use crate::engine::{self, Engine, Length, Plan, Replications, Saturation, Shortfall, Traffic, Workload};
use crate::error::Result;
use crate::metric::{Metric, Statistic};
use crate::report::{Report, Status};
use crate::scenario::Experiment;
use crate::stats::{Interval, RESOLUTION, round_to};
use crate::theory::{Estimate, OrderStatistic, queueing_mean_is_infinite};
use crate::warning::Warning;

/// Significant digits of a simulated number. The rest are rounding noise.
const DIGITS: usize = 10;
/// At this tail index the variance of a queue's latency is infinite.
const HEAVY_TAIL: f64 = 4.0;

/// `progress` is told the share of the work that is done.
pub fn simulate(
    experiment: &Experiment,
    engine: Engine,
    with_tail: bool,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<Report> {
    let system = &experiment.system;
    let job = OrderStatistic::new(&system.service, system.k, system.r);
    let mut demand = Demand::new(experiment, &job)?;
    let saturation = demand.saturation.take();
    let point = Point { experiment, job, demand };
    let mut report = point.blank_report(engine);
    match point.demand.verdict {
        Verdict::Runnable(traffic) => {
            drop(saturation);
            let replications = point.run(traffic, &mut report, progress)?;
            if with_tail {
                report.tail = tail(&replications);
            }
        }
        Verdict::Unstable | Verdict::Undecided => point.saturate(saturation, &mut report)?,
    }
    for (_, interval) in &mut report.metrics {
        *interval = interval.filter(Interval::is_finite).map(tidy);
    }
    Ok(report)
}

fn tidy(interval: Interval) -> Interval {
    interval.map(|x| round_to(x, DIGITS))
}

struct Point<'a> {
    experiment: &'a Experiment,
    /// X(k:r).
    job: OrderStatistic,
    demand: Demand,
}

impl Point<'_> {
    /// Whether `metric` is known to have no finite value.
    fn is_infinite(&self, metric: Metric) -> bool {
        let every_mean = self.job.mean().is_infinite();
        let queueing = match self.demand.verdict {
            Verdict::Runnable(Traffic::Steady { load, .. }) if load > 0.0 => {
                queueing_mean_is_infinite(&self.experiment.system, &self.job, load)
            }
            _ => false,
        };
        let jobs_meet = !matches!(self.demand.verdict, Verdict::Runnable(Traffic::Batches(1)));
        match metric {
            Metric::Latency(Statistic::Mean) => every_mean || queueing,
            Metric::Wait(Statistic::Mean) => jobs_meet && (every_mean || queueing),
            Metric::Cost | Metric::Waste | Metric::Makespan => every_mean,
            _ => false,
        }
    }

    /// All that is known before the simulation.
    fn blank_report(&self, engine: Engine) -> Report {
        let Experiment { system, settings, warnings, .. } = self.experiment;
        let mut warnings = warnings.clone();
        let index = self.job.tail_index();
        if self.is_infinite(Metric::MEAN_LATENCY) {
            let message = "the tail of the task times makes the mean latency infinite; use quantiles, or raise r";
            warnings.push(Warning::new("infinite-mean", message));
        }
        if index <= HEAVY_TAIL {
            let message = format!(
                "X(k:r) has a tail of index {index}, so intervals for means cannot be trusted; use quantiles, or raise r"
            );
            warnings.push(Warning::new("heavy-tail", message));
        }

        let subject = if self.is_infinite(settings.metric) { Metric::MEDIAN_LATENCY } else { settings.metric };
        let mut levels: Vec<f64> = settings.quantiles.iter().copied().chain(subject.level()).collect();
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        let statistics = || [Statistic::Mean].into_iter().chain(levels.iter().map(|&level| Statistic::Quantile(level)));
        let metrics = (statistics().map(Metric::Latency))
            .chain(statistics().map(Metric::Wait))
            .chain([Metric::Cost, Metric::Waste])
            .chain(settings.batch.map(|_| Metric::Makespan))
            .chain([Metric::Utilization, Metric::Capacity, Metric::SuccessRate]);
        let known = |metric| match metric {
            Metric::Capacity => Some(self.demand.capacity),
            Metric::SuccessRate => Some(Interval::exact(1.0)),
            _ => None,
        };
        Report {
            scenario: None,
            status: Status::Ok,
            engine: engine.resolved(),
            jobs: 0,
            replications: 0,
            warmup: 0,
            arrival_rate: round_to(self.demand.arrival_rate, DIGITS),
            subject,
            metrics: metrics.map(|metric| (metric, known(metric))).collect(),
            estimate: Estimate::new(system, &self.job, self.demand.arrival_rate),
            tail: Vec::new(),
            warnings,
        }
    }

    fn run(&self, traffic: Traffic, report: &mut Report, progress: &(dyn Fn(f64) + Sync)) -> Result<Replications> {
        let Experiment { system, settings, .. } = self.experiment;
        let plan = Plan::new(system, &self.job, traffic, settings);
        let batch = if let Traffic::Batches(batch) = traffic { Some(batch) } else { None };
        let gaps = self.demand.gaps.clone();
        let workload =
            Workload { system: system.clone(), seed: settings.seed, gaps, batch, time_scale: self.job.typical() };
        let length = match settings.length {
            Length::Precision { target, max_jobs } if report.subject.level().is_some() => {
                Length::Precision { target: target.max(RESOLUTION), max_jobs }
            }
            length => length,
        };
        let engine::Measurement { replications, shortfalls } =
            engine::measure(workload, report.engine, &plan, (length, report.subject), progress)?;

        (report.jobs, report.replications, report.warmup) = (replications.jobs(), replications.count(), plan.warmup);
        let utilization = match batch {
            _ if self.demand.arrival_rate == 0.0 => Some(Interval::exact(0.0)),
            _ if self.is_infinite(Metric::Cost) => None,
            Some(_) => Some(self.share_of_servers(replications.occupied_in_batch())),
            // By Little's law.
            None => replications
                .estimate(Metric::Cost)
                .map(|cost| self.share_of_servers(cost.map(|cost| cost * self.demand.arrival_rate))),
        };
        let mut unknown = Vec::new();
        for (metric, interval) in &mut report.metrics {
            *interval = match *metric {
                Metric::Utilization => utilization,
                _ if interval.is_some() || self.is_infinite(*metric) => *interval,
                _ => replications.estimate(*metric),
            };
            unknown.extend((interval.is_none() && metric.level().is_some()).then(|| metric.to_string()));
        }

        if !unknown.is_empty() {
            let message =
                format!("too few jobs lie beyond {}; raise run.jobs, or make it run.metric", unknown.join(", "));
            report.warnings.push(Warning::new("few-jobs", message));
        }
        if !shortfalls.is_empty() {
            report.status = Status::Imprecise;
        }
        let subject = report.subject;
        report.warnings.extend(shortfalls.into_iter().map(|shortfall| explain(shortfall, subject, length)));
        Ok(replications)
    }

    /// With no steady state to measure, the costs are those of a system whose queues never empty.
    fn saturate(&self, saturation: Option<Saturation>, report: &mut Report) -> Result<()> {
        let Demand { arrival_rate, capacity, verdict, .. } = self.demand;
        report.status = Status::Unstable;
        if let Verdict::Undecided = verdict {
            report.status = Status::Imprecise;
            let Interval { low, high, .. } = capacity.map(|rate| round_to(rate, 6));
            let message = format!(
                "λ = {arrival_rate} is too near the capacity, {low} to {high}, to tell if the system is stable; lower it"
            );
            report.warnings.push(Warning::new("near-capacity", message));
        }
        if self.is_infinite(Metric::Cost) {
            return Ok(());
        }

        let Experiment { system, settings, .. } = self.experiment;
        let saturation = saturation.map_or_else(|| Saturation::new(system, settings.seed, self.job.typical()), Ok)?;
        (report.jobs, report.replications, report.warmup) = saturation.size();
        for (metric, interval) in &mut report.metrics {
            match metric {
                Metric::Cost | Metric::Waste => *interval = saturation.estimate(*metric),
                Metric::Utilization => {
                    *interval =
                        saturation.estimate(Metric::Cost).map(|cost| self.share_of_servers(cost.times(capacity)))
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn share_of_servers(&self, occupied: Interval) -> Interval {
        let system = &self.experiment.system;
        occupied.map(|servers| servers.clamp(0.0, system.servers_in_use() as f64) / system.n as f64)
    }
}

fn explain(shortfall: Shortfall, metric: Metric, length: Length) -> Warning {
    let about = |jobs: u64| format!("{:.1e}", jobs as f64 * 1.05);
    let key = if let Length::Jobs(_) = length { "run.jobs" } else { "run.max_jobs" };
    match shortfall {
        Shortfall::Warmup { wanted } => Warning::new(
            "short-warmup",
            format!("the warm-up was too short to forget the empty start; set run.warmup to {}", about(wanted)),
        ),
        Shortfall::Jobs { wanted } => Warning::new(
            "short-run",
            format!("the run was too short for its intervals to hold; raise {key} to {}", about(wanted)),
        ),
        Shortfall::Precision { reached, wanted } => {
            let reached = reached.map_or("unknown".into(), |share| format!("at ±{}%", round_to(100.0 * share, 2)));
            let remedy = format!("raise it to about {}, or loosen run.precision", about(wanted));
            Warning::new("max-jobs", format!("run.max_jobs ran out with {metric} {reached}; {remedy}"))
        }
    }
}

/// The latency that each of a falling series of shares of the jobs exceeds, as far as the jobs can tell.
fn tail(replications: &Replications) -> Vec<(f64, Interval)> {
    const STEPS: [f64; 10] = [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1];
    let latencies = replications.latencies();
    let decades = (0..12).flat_map(|decade| STEPS.map(|step| round_to(step / 10f64.powi(decade), 2)));
    let step = |share: f64| Some((share, tidy(latencies.at(1.0 - share).filter(Interval::is_finite)?)));
    [0.999, 0.99, 0.95, 0.9]
        .into_iter()
        .chain(decades)
        .map(step)
        .skip_while(Option::is_none)
        .map_while(|step| step)
        .collect()
}
