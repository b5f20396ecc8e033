//! Arrivals against capacity: the arrival rate, and whether the system can keep up with it.

use crate::distribution::{Family, Law};
use crate::engine::Saturation;
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::scenario::Experiment;
use crate::stats::Interval;
use crate::system::{Arrivals, Traffic};
use crate::theory::{ACCURACY, OrderStatistic, exact_capacity};

/// An arrival rate counts as above or below a simulated capacity outside so many times its interval.
const CLEARANCE: f64 = 2.0;

/// Whether what a saturated run has found of a metric is precise enough for the question at hand.
pub type WillDo<'a> = &'a dyn Fn(Metric, Interval) -> bool;

/// What will do for any report.
pub fn usual_precision(metric: Metric, found: Interval) -> bool {
    metric != Metric::Capacity || found.precision() <= 0.002
}

pub struct Demand {
    pub arrival_rate: f64,
    pub gaps: Law,
    pub capacity: Interval,
    pub verdict: Verdict,
    /// The run that found the capacity, if no formula gives it.
    pub saturation: Option<Saturation>,
}

#[derive(Debug, Clone, Copy)]
pub enum Verdict {
    Runnable(Traffic),
    Unstable,
    /// The arrival rate is too near the capacity to tell.
    Undecided,
}

impl Demand {
    /// λ alone, which needs the capacity only if it is given as a load. `job` is X(k:r).
    pub fn arrival_rate(experiment: &Experiment, job: &OrderStatistic) -> Result<f64> {
        match &experiment.arrivals {
            Arrivals::Rate(rate) => Ok(*rate),
            Arrivals::Renewal(gaps) => Ok(OrderStatistic::single(gaps).mean().recip()),
            Arrivals::Load(_) => Self::new(experiment, job, &usual_precision).map(|demand| demand.arrival_rate),
        }
    }

    pub fn new(experiment: &Experiment, job: &OrderStatistic, will_do: WillDo<'_>) -> Result<Self> {
        let Experiment { system, arrivals, settings, .. } = experiment;
        let renewal =
            if let Arrivals::Renewal(gaps) = arrivals { Some((gaps, OrderStatistic::single(gaps))) } else { None };
        let rate_at = |capacity: f64| match (arrivals, &renewal) {
            (Arrivals::Load(load), _) if *load > 0.0 => load * capacity,
            (Arrivals::Rate(rate), _) => *rate,
            (_, renewal) => renewal.as_ref().map_or(0.0, |(_, gaps)| gaps.mean().recip()),
        };
        let is_single = matches!(arrivals, Arrivals::Rate(0.0) | Arrivals::Load(0.0));
        let is_clear = |capacity: Interval| {
            let (rate, doubt) = (rate_at(capacity.value), capacity.stretched(CLEARANCE));
            rate < doubt.low * (1.0 - ACCURACY) || rate > doubt.high * (1.0 + ACCURACY)
        };

        let mut saturation = None;
        let capacity = match exact_capacity(system, job) {
            Some(capacity) => Interval::exact(capacity),
            None => {
                // An error in the capacity is an error in λ, which latency magnifies by 1 / (1 − load).
                let precision = if let &Arrivals::Load(load @ ..1.0) = arrivals { 0.005 * (1.0 - load) } else { 1.0 };
                let is_settled = |capacity| {
                    settings.batch.is_some() || matches!(arrivals, Arrivals::Load(1.0..)) || is_clear(capacity)
                };
                let run = saturation.insert(Saturation::new(system, job, settings.seed)?);
                run.refine(|run| {
                    let capacity = run.capacity();
                    capacity.precision() <= precision && is_settled(capacity) && will_do(Metric::Capacity, capacity)
                })?;
                run.capacity()
            }
        };

        let arrival_rate = rate_at(capacity.value);
        if matches!(arrivals, Arrivals::Load(_)) && !is_single && !arrival_rate.is_normal() {
            let message =
                format!("is a share of the capacity, which is {}; give `arrival_rate` instead", capacity.value);
            return Err(Error::out_of_range(message).at("load"));
        }
        let is_exact = capacity.precision() <= ACCURACY;
        let verdict = match settings.batch {
            _ if is_single => Verdict::Runnable(Traffic::Batches(1)),
            Some(batch) => Verdict::Runnable(Traffic::Batches(batch)),
            None if arrival_rate < capacity.value && (is_clear(capacity) || capacity.value.is_infinite()) => {
                let variability = renewal.as_ref().map_or(2.0, |(_, gaps)| gaps.variability());
                let is_poisson = renewal.as_ref().is_none_or(|(gaps, _)| gaps.family() == Family::Exponential);
                let load = arrival_rate / capacity.value;
                let burst = renewal.as_ref().map_or(0.0, |(_, gaps)| burst(gaps, capacity.value));
                Verdict::Runnable(Traffic::Steady { arrival_rate, load, variability, burst, is_poisson })
            }
            None if is_exact || is_clear(capacity) || matches!(arrivals, Arrivals::Load(1.0..)) => Verdict::Unstable,
            None => Verdict::Undecided,
        };
        let gaps = match renewal {
            Some((gaps, _)) => gaps.clone(),
            None if is_single => Law::constant(0.0),
            None => Law::exponential(arrival_rate.recip()),
        };
        Ok(Self { arrival_rate, gaps, capacity, verdict, saturation })
    }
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
