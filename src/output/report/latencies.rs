//! The metrics of one run, real or replayed, and the errors between two such.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::json::Fields;
use super::metrics::{self, Metrics};
use super::run::TailPoint;
use crate::model::Metric;
use crate::numerics::{Interval, median, round_to};

/// The latency of the jobs of one run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Latencies {
    #[serde(flatten, serialize_with = "nest", deserialize_with = "gather")]
    pub metrics: Metrics,
    /// The mean time that a live task computes.
    pub task_time: Option<f64>,
    /// The mean number of results that a live or replayed job waited for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub results: Option<f64>,
    pub tail: Vec<TailPoint>,
}

fn nest<S: Serializer>(metrics: &Metrics, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = Fields::new();
    metrics::nest(metrics, true, &mut fields);
    fields.serialize(serializer)
}

fn gather<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Metrics, D::Error> {
    metrics::gather(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// The name under which the error of a metric stands.
pub fn statistic_of(metric: Metric) -> String {
    metric.to_string().replace("latency.", "")
}

impl Latencies {
    pub fn get(&self, metric: Metric) -> Option<Interval> {
        metrics::find(&self.metrics, metric)
    }

    /// The medians of the values of some `runs` of the same jobs, and of the ends of their intervals.
    ///
    /// They are to be set beside one real run, and under a heavy tail a mean would be that of the one worst replay.
    pub fn median_of(runs: &[Self]) -> Self {
        let typical = |found: Vec<Interval>| {
            let of = |end: fn(&Interval) -> f64| round_to(median(found.iter().map(end)), 7);
            (!found.is_empty()).then(|| Interval::new(of(|it| it.value), of(|it| it.low), of(|it| it.high)))
        };
        let of_metric =
            |&(metric, _): &(Metric, _)| (metric, typical(runs.iter().filter_map(|run| run.get(metric)).collect()));
        let of_tail = |(place, point): (usize, &TailPoint)| {
            let latency = typical(runs.iter().filter_map(|run| Some(run.tail.get(place)?.latency)).collect())?;
            Some(TailPoint { share: point.share, latency })
        };
        let tail = runs[0].tail.iter().enumerate().filter_map(of_tail).collect();
        Self { metrics: runs[0].metrics.iter().map(of_metric).collect(), task_time: None, results: None, tail }
    }

    /// Each metric, with its value here and in a `replay`, and its entry among the `errors` of that.
    pub fn beside<'a>(
        &'a self,
        replay: &'a Self,
        errors: &'a Fields,
    ) -> impl Iterator<Item = (Metric, [Option<Interval>; 2], Option<f64>)> {
        let error = |metric| errors.get(&statistic_of(metric)).and_then(Value::as_f64);
        self.metrics.iter().map(move |&(metric, own)| (metric, [own, replay.get(metric)], error(metric)))
    }

    /// The relative error of each statistic, if `measured` is the truth.
    pub fn errors_from(&self, measured: &Self) -> Fields {
        let error = |metric| Some(round_to(self.get(metric)?.value / measured.get(metric)?.value - 1.0, 10));
        self.metrics.iter().map(|&(metric, _)| (statistic_of(metric), error(metric).into())).collect()
    }
}
