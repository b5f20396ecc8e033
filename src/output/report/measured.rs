//! The result of a live run.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::json::{self, Fields};
use super::metrics::{self, Metrics};
use super::{Report, Status, TailPoint, csv};
use crate::model::Metric;
use crate::numerics::{Interval, round_to};
use crate::warning::Warning;

/// What `kofn measure` found: a live run, beside its replay and the steady state.
#[derive(Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub scenario: Value,
    pub status: Status,
    pub backend: String,
    pub code: Option<Value>,
    pub jobs: usize,
    #[serde(deserialize_with = "crate::numerics::infinite_if_null")]
    pub arrival_rate: f64,
    /// The greatest error of any decoded product.
    pub max_relative_error: f64,
    pub measured: Latencies,
    /// A simulation of the same jobs, with the same arrivals and delays.
    pub replayed: Latencies,
    /// A simulation of the steady state.
    #[serde(serialize_with = "Report::write_nested", deserialize_with = "Report::read_nested")]
    pub simulated: Report,
    /// Replayed ÷ measured − 1, by the name of each statistic of the latency.
    pub error: Fields,
    pub warnings: Vec<Warning>,
}

/// The latency of the jobs of one run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Latencies {
    #[serde(flatten, serialize_with = "nest", deserialize_with = "gather")]
    pub metrics: Metrics,
    /// The mean time to encode and multiply.
    pub task_time: Option<f64>,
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

fn statistic_of(metric: Metric) -> String {
    metric.to_string().replace("latency.", "")
}

impl Latencies {
    pub fn get(&self, metric: Metric) -> Option<Interval> {
        metrics::find(&self.metrics, metric)
    }

    /// The relative error of each statistic, if `measured` is the truth.
    pub fn errors_from(&self, measured: &Self) -> Fields {
        let error = |metric| Some(round_to(self.get(metric)?.value / measured.get(metric)?.value - 1.0, 10));
        self.metrics.iter().map(|&(metric, _)| (statistic_of(metric), error(metric).into())).collect()
    }
}

impl Measurement {
    /// Each metric, with its measured, replayed and simulated values, and the error of the replay.
    pub fn comparisons(&self) -> impl Iterator<Item = (Metric, [Option<Interval>; 3], Option<f64>)> {
        self.measured.metrics.iter().map(|&(metric, measured)| {
            let error = self.error.get(&statistic_of(metric)).and_then(Value::as_f64);
            (metric, [measured, self.replayed.get(metric), self.simulated.get(metric)], error)
        })
    }

    pub fn to_json(&self) -> String {
        let mut fields = json::fields_of(self);
        // Here the report has a tail although it has no scenario of its own.
        fields["simulated"]["tail"] = json::to_value(&self.simulated.tail);
        json::document(&fields)
    }

    /// One row, with the dotted names of the JSON.
    pub fn to_csv(&self) -> String {
        let mut row = json::fields_of(self);
        row.retain(|key, _| ["status", "backend", "jobs", "max_relative_error"].contains(&key.as_str()));
        for (metric, found, error) in self.comparisons() {
            for (source, found) in ["measured", "replayed", "simulated"].into_iter().zip(found) {
                row.extend(csv::interval(format!("{source}.{metric}"), found));
            }
            row.insert(format!("error.{}", statistic_of(metric)), error.into());
        }
        csv::of_rows([row])
    }
}
