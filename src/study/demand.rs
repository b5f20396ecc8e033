//! Arrivals against capacity: the arrival rate, and whether the system can keep up with it.

use crate::distribution::{Family, Law};
use crate::engine::{Finding, Probe, Saturation, Workload};
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::scenario::Experiment;
use crate::stats::Interval;
use crate::system::{Arrivals, Busy, Conditions, System, Traffic};
use crate::theory::{ACCURACY, OrderStatistic, RunTime, exact_capacity};

/// An arrival rate counts as above or below a simulated capacity outside so many times its interval.
const CLEARANCE: f64 = 2.0;

/// Whether what a saturated run has found of a metric is precise enough for the question at hand.
pub type WillDo<'a> = &'a dyn Fn(Metric, Interval) -> bool;

/// What will do for any report. Precision costs far more on the event engine.
pub fn usual_precision(system: &System) -> impl Fn(Metric, Interval) -> bool + use<> {
    let precision = if system.is_costly() { 0.005 } else { 0.002 };
    move |metric, found| metric != Metric::Capacity || found.precision() <= precision
}

pub struct Demand {
    pub arrival_rate: f64,
    pub gaps: Law,
    /// `None` where saturation would mislead.
    pub capacity: Option<Interval>,
    pub verdict: Verdict,
    /// What `adapt` had chosen in each replication of a pilot run that found no steady state.
    pub adapted_r: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub enum Verdict {
    Runnable(Traffic),
    Unstable,
    /// The arrival rate is too near the capacity to tell.
    Undecided,
}

impl Demand {
    /// λ alone, which needs the capacity only if it is given as a load.
    pub fn arrival_rate(experiment: &Experiment, run_times: &[RunTime]) -> Result<f64> {
        match &experiment.arrivals {
            Arrivals::Rate(rate) => Ok(*rate),
            Arrivals::Renewal(gaps) => Ok(OrderStatistic::single(gaps).mean().recip()),
            Arrivals::Load(_) => {
                Self::new(experiment, run_times, &usual_precision(&experiment.system)).map(|(it, _)| it.arrival_rate)
            }
            Arrivals::Traced => Ok(f64::NAN),
        }
    }

    /// With the run that found the capacity, if one did.
    pub fn new(
        experiment: &Experiment,
        run_times: &[RunTime],
        will_do: WillDo<'_>,
    ) -> Result<(Self, Option<Saturation>)> {
        let Experiment { system, arrivals, settings, .. } = experiment;
        let renewal =
            if let Arrivals::Renewal(gaps) = arrivals { Some((gaps, OrderStatistic::single(gaps))) } else { None };
        let rate_at = |capacity: f64| match (arrivals, &renewal) {
            (Arrivals::Load(load), _) if *load > 0.0 => load * capacity,
            (Arrivals::Rate(rate), _) => *rate,
            (_, renewal) => renewal.as_ref().map_or(0.0, |(_, gaps)| gaps.mean().recip()),
        };
        let is_single = arrivals.never_meet();
        let is_clear = |capacity: Interval| {
            let (rate, doubt) = (rate_at(capacity.value), capacity.stretched(CLEARANCE));
            rate < doubt.low * (1.0 - ACCURACY) || rate > doubt.high * (1.0 + ACCURACY)
        };

        let mut saturation = None;
        let capacity = match (exact_capacity(system, &RunTime::heaviest(run_times).job), system.misleads_saturation()) {
            (Some(capacity), _) => Some(Interval::exact(capacity)),
            (None, Some(cause)) if matches!(arrivals, Arrivals::Load(_)) && !is_single => {
                let message =
                    format!("is a share of the capacity, which is not known with {cause}; give `arrival_rate` instead");
                return Err(Error::out_of_range(message).at("load"));
            }
            (None, Some(_)) => None,
            (None, None) => {
                // An error in the capacity is an error in λ, which latency magnifies by 1 / (1 − load).
                let precision = if let &Arrivals::Load(load @ ..1.0) = arrivals { 0.005 * (1.0 - load) } else { 1.0 };
                let is_settled = |capacity| {
                    settings.batch.is_some() || matches!(arrivals, Arrivals::Load(1.0..)) || is_clear(capacity)
                };
                let is_good = |&Saturation { capacity, .. }: &Saturation| {
                    capacity.precision() <= precision && is_settled(capacity) && will_do(Metric::Capacity, capacity)
                };
                Some(
                    saturation.insert(experiment.saturations.find(system, run_times, settings.seed, is_good)?).capacity,
                )
            }
        };

        let limit = capacity.map_or(f64::INFINITY, |capacity| capacity.value);
        let arrival_rate = rate_at(limit);
        if matches!(arrivals, Arrivals::Load(_)) && !is_single && !arrival_rate.is_normal() {
            let message = format!("is a share of the capacity, which is {limit}; give `arrival_rate` instead");
            return Err(Error::out_of_range(message).at("load"));
        }
        let gaps = renewal.as_ref().map_or_else(|| poisson_gaps(arrival_rate), |(gaps, _)| Law::clone(gaps));
        let steady = |load: f64, probed| {
            let variability = renewal.as_ref().map_or(2.0, |(_, gaps)| gaps.variability());
            let is_poisson = renewal.as_ref().is_none_or(|(gaps, _)| gaps.family() == Family::Exponential);
            let limit = if capacity.is_some() { limit } else { arrival_rate / load };
            let burst = renewal.as_ref().map_or(0.0, |(_, gaps)| burst(gaps, limit));
            Verdict::Runnable(Traffic::Steady { arrival_rate, load, variability, burst, is_poisson, probed })
        };
        let probe = || {
            Probe::run(
                &workload(experiment, run_times, gaps.clone(), None),
                first_stage(system, run_times, arrival_rate),
            )
        };
        let mut adapted_r = Vec::new();
        let verdict = match (settings.batch, capacity) {
            _ if is_single => Verdict::Runnable(Traffic::Batches(1)),
            (Some(batch), _) => Verdict::Runnable(Traffic::Batches(batch)),
            (None, None) if arrival_rate.is_infinite() => Verdict::Unstable,
            (None, None) => match probe()? {
                Probe { finding: Finding::Settles, memory, utilization, .. } => {
                    steady(utilization.clamp(1e-9, 0.95), Some(memory))
                }
                unsettled => {
                    adapted_r = unsettled.adapted_r;
                    if unsettled.finding == Finding::Grows { Verdict::Unstable } else { Verdict::Undecided }
                }
            },
            (None, Some(capacity)) if arrival_rate < limit && (is_clear(capacity) || limit.is_infinite()) => {
                let Conditions { speeds, busy, .. } = &system.conditions;
                let has_formula =
                    system.mix.is_none() && !system.has_correlated_tasks() && speeds.is_none() && *busy == Busy::Queue;
                steady(arrival_rate / limit, if has_formula { None } else { Some(probe()?.memory) })
            }
            (None, Some(capacity)) if capacity.precision() <= ACCURACY || is_clear(capacity) => Verdict::Unstable,
            _ if matches!(arrivals, Arrivals::Load(1.0..)) => Verdict::Unstable,
            _ => Verdict::Undecided,
        };
        Ok((Self { arrival_rate, gaps, capacity, verdict, adapted_r }, saturation))
    }
}

/// At a rate of 0 they are not used, as each job is a batch.
pub fn poisson_gaps(arrival_rate: f64) -> Law {
    if arrival_rate == 0.0 { Law::constant(0.0) } else { Law::exponential(arrival_rate.recip()) }
}

pub fn workload(experiment: &Experiment, run_times: &[RunTime], gaps: Law, batch: Option<u64>) -> Workload {
    let Experiment { system, settings, .. } = experiment;
    let (time_scale, estimate) = (RunTime::heaviest(run_times).job.typical(), RunTime::mean(run_times));
    Workload { batch, time_scale, estimate, ..Workload::new(system.clone(), settings.seed, gaps) }
}

/// The jobs that it takes to fill a system, to meet each kind, and for `adapt` to have chosen.
fn first_stage(system: &System, run_times: &[RunTime], arrival_rate: f64) -> f64 {
    let longest = run_times.iter().map(|it| it.job.exceeded_by(0.01)).fold(0.0, f64::max);
    let adapting = system.adapt.map_or(0.0, |adapt| 2.0 * adapt.after as f64 / system.k as f64);
    // An overloaded system is full long before its longest jobs end.
    let filling = (arrival_rate * longest).min(100.0 * system.side_by_side() * system.rarity());
    // A backlog that builds up while a server is down is no sign of overload.
    let outage = system.conditions.failures.as_ref().map_or(0.0, |failures| 8.0 * arrival_rate * failures.down);
    [500.0, filling, 10.0 * system.rarity(), adapting, outage].into_iter().fold(0.0, f64::max)
}

/// Capacity × t, for the least t at which gaps that are cut off at t still leave the system stable.
///
/// Where stability rests on rare, very long gaps, this is far more than their moments suggest.
fn burst(gaps: &OrderStatistic, capacity: f64) -> f64 {
    const STEP: f64 = 1.02;
    // In units of one job's time at capacity.
    let (mut cutoff, mut mean_gap) = (1e-6, 0.0);
    while mean_gap < 1.0 && cutoff < 1e15 && capacity.is_finite() {
        mean_gap += gaps.survival(cutoff / capacity) * cutoff * (STEP - 1.0);
        cutoff *= STEP;
    }
    cutoff
}
