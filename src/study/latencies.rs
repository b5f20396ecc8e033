//! The latency of the jobs of one run, real or replayed.

use super::point::tail;
use crate::model::{Metric, Statistic};
use crate::numerics::{Series, round_to};
use crate::output::report::Latencies;

/// The mean of some `times`, which are in the order of their jobs, and their quantiles at the `levels`.
pub fn summarise(times: &[f64], levels: &[f64]) -> Latencies {
    let series = Series::new(times.to_vec());
    let tidy = |interval: crate::Interval| interval.map(|time| round_to(time, 7));
    let quantiles =
        levels.iter().map(|&level| (Metric::Latency(Statistic::Quantile(level)), series.quantile(level).map(tidy)));
    Latencies {
        metrics: [(Metric::MEAN_LATENCY, series.mean().map(tidy))].into_iter().chain(quantiles).collect(),
        tail: tail(|level| series.quantile(level).map(tidy)),
        task_time: None,
        results: None,
    }
}
