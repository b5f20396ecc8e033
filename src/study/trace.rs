//! Replays of a trace. Each gives one value of every metric, and a report has their means.

use rayon::prelude::*;

use super::point::{ProgressFn, tail_shares};
use super::simulated::{Samples, Simulated};
use super::traced_kind::TracedKind;
use super::{caveats, demand};
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::model::distribution::AnyDistribution;
use crate::model::feature::{HasFeatures, Method};
use crate::model::metric::{Metric, Statistic};
use crate::model::system::{Arrivals, Discipline, Placement, Queue, System};
use crate::numerics::stats::{Sample, Totals, round_to};
use crate::output::report::{Adapted, Group, Report, Status, TailPoint};
use crate::simulator::cluster::Fate;
use crate::simulator::engine::{Engine, Replication, Workload};
use crate::theory::Estimate;

const DIGITS: usize = 12;
/// A job counts as running at least so long in its slowdown.
const SHORTEST_RUN: f64 = 10.0;
/// The first look comes after about so many jobs, in as many replays as lie between these.
const FIRST_ROUND: (usize, [usize; 2]) = (1 << 17, [32, 1024]);
const MOST_REPLAYS: usize = 1 << 18;

/// Runs as the experiment's `run` says, and on until a report is not `lacking`, which tells how many
/// times the replays so far it needs.
pub fn replay(
    experiment: &Experiment,
    engine: Engine,
    lacking: &dyn Fn(&Report) -> f64,
    on_progress: ProgressFn<'_>,
) -> Result<Simulated> {
    let Experiment { system, settings, arrivals, .. } = experiment;
    engine.resolved(system)?;
    system.require(Method::Allowance, "this version of the intervals")?;
    let gaps =
        if let &Arrivals::Rate(rate) = arrivals { demand::poisson_gaps(rate) } else { AnyDistribution::constant(0.0) };
    let batch = matches!(arrivals, Arrivals::Rate(0.0)).then_some(1);
    let workload = Workload { batch, ..Workload::new(system.clone(), settings.seed, gaps) };
    let mut replays = Replays::new(workload, &settings.quantiles);

    let jobs = replays.jobs();
    let most = ((settings.length.most_jobs() / jobs as u64) as usize).clamp(2, MOST_REPLAYS);
    let fixed = if is_random(system) { settings.replications } else { Some(1) };
    let mut count = fixed.unwrap_or((FIRST_ROUND.0 / jobs).clamp(FIRST_ROUND.1[0], FIRST_ROUND.1[1]).min(most));
    loop {
        replays.extend_to(count, on_progress)?;
        let mut report = replays.report(experiment);
        report.warnings.extend(caveats::jobs_failed(&report));
        let lacking = lacking(&report);
        if lacking > 1.0 && fixed.is_none() && count < most {
            count = ((count as f64 * (1.25 * lacking).clamp(1.5, 8.0)) as usize).min(most);
            continue;
        }
        if lacking > 1.0 && fixed.is_none() {
            // More jobs buy no more replays than the most.
            let wanted =
                if count as f64 * lacking < MOST_REPLAYS as f64 { report.jobs as f64 * lacking } else { f64::INFINITY };
            let reached = precision(&report);
            report.status = Status::Imprecise;
            report.warnings.push(caveats::max_jobs(report.subject, reached, wanted, true));
        }
        return Ok(Simulated { report, samples: replays.samples(), workload: replays.workload, plan: None });
    }
}

/// How many times the replays so far it takes to reach the precision of the experiment's `run`.
pub fn lacking(experiment: &Experiment, report: &Report) -> f64 {
    experiment.settings.length.precision().zip(precision(report)).map_or(0.0, |(target, it)| (it / target).powi(2))
}

/// Of the subject. A time of 0 is judged against the mean latency.
fn precision(report: &Report) -> Option<f64> {
    let latency = report.get(Metric::MEAN_LATENCY).filter(|_| report.subject.is_time());
    Some(report.get(report.subject)?.precision_or(latency.map_or(1.0, |it| it.value)))
}

/// The samples of so many replays, for the quantiles at these `levels`.
pub fn samples(workload: &Workload, levels: &[f64], count: usize) -> Result<Samples> {
    let mut replays = Replays::new(workload.clone(), levels);
    replays.extend_to(count, &|_| {}).map(|()| replays.samples())
}

/// Whether two replays can differ.
fn is_random(system: &System) -> bool {
    let Some(trace) = system.trace() else { return true };
    let laws = [
        system.task.delay.as_ref(),
        system.decode.as_ref(),
        system.job_size.as_ref(),
        system.stopping.as_ref().map(|it| &it.time),
    ];
    let all = |holds: &dyn Fn(usize, usize) -> bool| {
        trace.jobs.iter().all(|job| holds(job.request.r_f as usize, job.request.r as usize))
    };
    let is_placed_by_rule = match system.discipline {
        Discipline::Gang { queue, .. } => queue == Queue::Central,
        Discipline::Fcfs { placement: Placement::RoundRobin } => all(&|r_f, r| r_f == r),
        Discipline::Fcfs { .. } => all(&|_, r| r == system.n),
        Discipline::Custom(_) => false,
    };
    !(is_placed_by_rule && trace.is_timed && system.suits(Method::OneReplay))
        || trace.jobs.iter().any(|job| job.times.is_empty())
        || laws.into_iter().flatten().any(|law| law.value().is_none())
}

struct Replays {
    workload: Workload,
    /// Each of one class, or of all jobs. The levels of the tail come last.
    columns: Vec<(Option<usize>, Metric)>,
    tail: Vec<f64>,
    rows: Vec<Row>,
    /// There are none if replays cannot differ.
    kinds: Vec<TracedKind>,
}

/// Of one replay: a value and its weight in each column, and the last r of `adapt`.
type Row = (Vec<(f64, f64)>, Option<usize>);

/// What the jobs of one replay went through.
#[derive(Default, Clone)]
struct Jobs {
    count: usize,
    /// Of those that succeed.
    latencies: Vec<f64>,
    waits: Vec<f64>,
    cost: f64,
    waste: f64,
    slowdown: f64,
}

impl Replays {
    fn new(workload: Workload, levels: &[f64]) -> Self {
        let metrics = Metric::of_jobs(levels, true);
        let others = [Metric::Makespan, Metric::Utilization, Metric::Capacity, Metric::SuccessRate];
        let availability = workload.system.conditions.failures.as_ref().map(|_| Metric::Availability);
        let whole = metrics.into_iter().chain(others).chain(availability).map(|metric| (None, metric));
        let of_class = |class| Metric::of_a_class(levels, true).into_iter().map(move |it| (Some(class), it));
        let classes = (0..workload.system.classes().len()).flat_map(of_class);
        let kinds = if is_random(&workload.system) { TracedKind::all(&workload) } else { Vec::new() };
        let mut replays =
            Self { columns: whole.chain(classes).collect(), workload, tail: Vec::new(), rows: Vec::new(), kinds };
        replays.tail = tail_shares().filter(|share| share * replays.jobs() as f64 >= 0.999).collect();
        replays
            .columns
            .extend(replays.tail.iter().map(|share| (None, Metric::Latency(Statistic::Quantile(1.0 - share)))));
        replays
    }

    fn jobs(&self) -> usize {
        self.workload.system.trace().map_or(0, |trace| trace.jobs.len())
    }

    fn extend_to(&mut self, count: usize, on_progress: ProgressFn<'_>) -> Result<()> {
        let rows: Vec<_> =
            (self.rows.len()..count).into_par_iter().map(|replication| self.run(replication, on_progress)).collect();
        rows.into_iter().try_for_each(|row| row.map(|row| self.rows.push(row)))
    }

    fn run(&self, replication: usize, on_progress: ProgressFn<'_>) -> Result<Row> {
        let system = &self.workload.system;
        let mut run = Replication::new(&self.workload, replication)?;
        let (mut all, mut classes) = (Jobs::default(), vec![Jobs::default(); system.classes().len()]);
        let (mut first, mut last) = (f64::INFINITY, 0.0_f64);
        for index in 0..self.jobs() {
            let job = run.next_decoded()?;
            let (latency, wait) = (job.outcome.latency, job.outcome.wait);
            (first, last) = (first.min(job.arrival), last.max(job.arrival + latency));
            for jobs in [&mut all].into_iter().chain(classes.get_mut(job.request.class as usize)) {
                jobs.count += 1;
                jobs.cost += job.outcome.cost;
                jobs.waste += job.outcome.waste;
                if job.outcome.fate != Fate::Failed {
                    jobs.latencies.push(latency);
                    jobs.waits.push(wait);
                    jobs.slowdown += (latency / (latency - wait).max(SHORTEST_RUN)).max(1.0);
                }
            }
            if replication == 0 && index % 4096 == 0 {
                on_progress(index as f64 / self.jobs() as f64);
            }
        }
        for jobs in classes.iter_mut().chain([&mut all]) {
            [&mut jobs.latencies, &mut jobs.waits].into_iter().for_each(|times| times.sort_unstable_by(f64::total_cmp));
        }
        let (failures, origin) = (system.conditions.failures.as_ref(), system.trace().map_or(0.0, |it| it.origin));
        let up = failures
            .map_or(1.0, |it| it.availability_between(system.n, it.start(origin) + first, it.start(origin) + last));
        let value = |&(class, metric): &(Option<usize>, Metric)| match metric {
            Metric::Makespan => (last - first, 1.0),
            Metric::Utilization if all.cost > 0.0 => ((all.cost / (last - first) / system.n as f64 / up).min(1.0), 1.0),
            Metric::Utilization => (0.0, 1.0),
            Metric::Availability => (up, 1.0),
            _ => class.map_or(&all, |class| &classes[class]).value(metric),
        };
        Ok((self.columns.iter().map(value).collect(), run.adapted_r()))
    }

    /// For the rare events that the replays so far may have missed.
    fn allowance(&self, class: Option<usize>, metric: Metric) -> f64 {
        self.kinds.iter().map(|kind| kind.allowance(class, metric, self.rows.len())).sum()
    }

    fn sample(&self, column: usize) -> Option<Sample> {
        let cells = || self.rows.iter().map(|(row, _)| row[column]);
        let values = || cells().filter(|&(_, weight)| weight > 0.0).map(|(value, _)| value);
        let first = values().next().filter(|_| values().all(f64::is_finite))?;
        let term = |(value, weight): (f64, f64)| if weight > 0.0 { (value * weight, weight) } else { (0.0, 0.0) };
        let (class, metric) = self.columns[column];
        let allowance = self.allowance(class, metric);
        if allowance.is_infinite() {
            return None;
        }
        Some(match (values().all(|value| value == first) && allowance == 0.0, metric) {
            (true, _) => Sample::exact(first),
            (false, Metric::SuccessRate) => cells().map(term).collect::<Totals>().share(allowance),
            (false, _) => cells().map(term).collect::<Totals>().sample(allowance),
        })
    }

    fn samples(&self) -> Samples {
        let columns = self.columns[..self.columns.len() - self.tail.len()].iter().enumerate();
        let name = |class: Option<usize>| class.map(|class| self.workload.system.classes()[class].clone());
        columns.filter_map(|(i, &(class, metric))| Some((name(class), metric, self.sample(i)?))).collect()
    }

    fn report(&self, experiment: &Experiment) -> Report {
        let system = &self.workload.system;
        let jobs = &system.trace().expect("only a trace is replayed").jobs;
        let found = |column| self.sample(column).map(|sample| sample.interval().map(|x| round_to(x, DIGITS)));
        let named = self.columns.len() - self.tail.len();
        let metrics = |of: Option<usize>| -> Vec<_> {
            let columns = self.columns[..named].iter().enumerate().filter(|(_, (class, _))| *class == of);
            columns.map(|(column, &(_, metric))| (metric, found(column))).collect()
        };
        let class = |(class, name): (usize, &String)| {
            let count = jobs.iter().filter(|job| job.request.class as usize == class).count();
            Group::of_class(name, (count * self.rows.len()) as u64, metrics(Some(class)))
        };
        let arrival_rate = match experiment.arrivals {
            Arrivals::Rate(rate) => rate,
            _ => (jobs.len() - 1) as f64 / (jobs[jobs.len() - 1].arrival - jobs[0].arrival),
        };
        let heavy_tail = self.kinds.iter().find_map(|kind| caveats::heavy_tail(&kind.run_times));
        let is_infinite = self.allowance(None, Metric::MEAN_LATENCY).is_infinite();
        Report {
            jobs: (jobs.len() * self.rows.len()) as u64,
            replications: self.rows.len(),
            metrics: metrics(None),
            groups: system.classes().iter().enumerate().map(class).collect(),
            adapt: system
                .adapt
                .map(|_| Adapted { r: Report::commonest(self.rows.iter().map(|(_, r)| r.unwrap_or(system.r))) }),
            tail: self
                .tail
                .iter()
                .zip(named..)
                .filter_map(|(&share, column)| Some(TailPoint { share, latency: found(column)? }))
                .collect(),
            warnings: experiment
                .warnings
                .iter()
                .cloned()
                .chain(is_infinite.then(|| caveats::infinite_mean(system, true)))
                .chain(heavy_tail)
                .collect(),
            ..Report::blank(experiment, Engine::Event, round_to(arrival_rate, 10), Estimate::NONE)
        }
    }
}

impl Jobs {
    /// With the number of jobs that it is of. Its times are sorted.
    fn value(&self, metric: Metric) -> (f64, f64) {
        let count = if metric.is_of_successes() { self.latencies.len() } else { self.count } as f64;
        let of = |times: &[f64], statistic| match statistic {
            Statistic::Mean => times.iter().sum::<f64>() / count,
            Statistic::Max => times.last().copied().unwrap_or(f64::NAN),
            // The least time that so great a share does not exceed, however the product is rounded.
            Statistic::Quantile(level) => {
                times.get((level * count * (1.0 - 1e-12)) as usize).copied().unwrap_or(f64::NAN)
            }
        };
        let value = match metric {
            Metric::Latency(statistic) => of(&self.latencies, statistic),
            Metric::Wait(statistic) => of(&self.waits, statistic),
            Metric::Cost => self.cost / count,
            Metric::Waste => self.waste / count,
            Metric::Slowdown => self.slowdown / count,
            Metric::SuccessRate => self.latencies.len() as f64 / count,
            _ => f64::NAN,
        };
        (value, count)
    }
}
