//! How candidates are ranked when a metric may be missing, and when jobs may fail.
//!
//! Latency leaves out the jobs that fail, and those are often the slowest. So a candidate that fails many more jobs
//! than a rival is out, and one that fails a few more is charged for them.

use super::metrics::find;
use crate::model::{Metric, Statistic};
use crate::numerics::{Interval, sort_by};

/// A candidate whose `success_rate` is this far below a rival's cannot be the best.
pub const SUCCESS_MARGIN: f64 = 0.01;

/// A leader is not called the best if it may be slower than a rival by more than this share.
pub const WIDEST_GAP: f64 = 0.25;

/// What is known of one candidate that is in the running.
#[derive(Debug, Clone)]
pub struct Standing {
    metric: Metric,
    pub value: f64,
    /// The upper end of the interval of `value`.
    pub high: f64,
    /// Whether the metric is missing, so that `value` is only the least that it can be.
    pub is_floor: bool,
    pub success: Option<f64>,
    /// The known quantiles of the same times as the metric. Each is a level and its time, in rising order.
    quantiles: Vec<(f64, f64)>,
    /// The time that a failed job is charged, if slow jobs are likelier to fail than others.
    charge: Option<f64>,
}

impl Standing {
    /// The standing by `metric` of a report that has these `metrics`.
    pub fn new(metric: Metric, metrics: &[(Metric, Option<Interval>)], deadline: Option<f64>) -> Self {
        let get = |metric| find(metrics, metric).map(|found| found.value);
        let is_alike = |other: &Metric| std::mem::discriminant(other) == std::mem::discriminant(&metric);
        let alike = metrics.iter().filter(|it| is_alike(&it.0));
        let mut quantiles: Vec<_> =
            alike.filter_map(|(other, found)| Some((other.level()?, (*found)?.value))).collect();
        sort_by(&mut quantiles, |a, b| a.0.total_cmp(&b.0));
        // The longer a task is, the likelier it is to be lost when a server fails.
        let longest = get(Metric::Availability).and(quantiles.last()).map(|&(_, time)| time);
        Self {
            metric,
            value: get(metric).unwrap_or_else(|| floor(metric, &quantiles)),
            high: find(metrics, metric).map_or(f64::INFINITY, |it| it.high),
            is_floor: get(metric).is_none(),
            success: get(Metric::SuccessRate),
            charge: deadline.or(longest).filter(|_| metric.needs_stability()),
            quantiles,
        }
    }

    /// The standing by a `time` alone, whatever jobs fail.
    pub fn of_time(time: Interval) -> Self {
        Self::new(Metric::MEAN_LATENCY, &[(Metric::MEAN_LATENCY, Some(time))], None)
    }

    /// How far the metric would rise if an `extra` share of all jobs, which have failed, were counted in it.
    pub fn handicap(&self, extra: f64) -> f64 {
        let Some((charge, success)) = self.charge.zip(self.success).filter(|_| extra > 0.0) else { return 0.0 };
        let counted = match self.metric.level() {
            None => self.value + (charge - self.value) * extra / (success + extra),
            Some(level) => {
                let shifted = (level * (success + extra) / success).min(1.0);
                let below = self.quantiles.iter().copied().rfind(|it| it.0 < shifted).unwrap_or((level, self.value));
                let above = self.quantiles.iter().copied().find(|it| it.0 >= shifted).unwrap_or((1.0, charge));
                below.1 + (above.1 - below.1) * (shifted - below.0) / (above.0 - below.0)
            }
        };
        (counted - self.value).max(0.0)
    }
}

/// The least that a mean or a quantile can be, given some `quantiles` of the same times in order.
pub fn floor(metric: Metric, quantiles: &[(f64, f64)]) -> f64 {
    match metric {
        Metric::Latency(Statistic::Mean) | Metric::Wait(Statistic::Mean) => {
            let ends = quantiles.iter().skip(1).map(|it| it.0).chain([1.0]);
            quantiles.iter().zip(ends).fold(0.0, |sum, ((level, time), end)| sum + (end - level) * time)
        }
        _ => quantiles.iter().filter(|it| Some(it.0) <= metric.level()).fold(0.0, |most, it| it.1.max(most)),
    }
}

/// The key of the best of the `standings`, where a tie goes to the earliest. If its value is a floor, nobody has won.
pub fn first<'a, K>(standings: impl Iterator<Item = (K, &'a Standing)> + Clone) -> Option<K> {
    let highest = standings.clone().filter_map(|(_, it)| it.success).fold(0.0, f64::max);
    let extra = |it: &Standing| it.success.map_or(0.0, |success| highest - success);
    let score = |it: &Standing| it.value + it.handicap(extra(it));
    let reliable = standings.filter(|(_, it)| extra(it) <= SUCCESS_MARGIN);
    reliable.min_by(|a, b| score(a.1).total_cmp(&score(b.1))).map(|(key, _)| key)
}
