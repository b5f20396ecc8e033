//! The result of a live run.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{self, Fields};
use super::latencies::{Latencies, statistic_of};
use super::{Report, Status, csv};
use crate::model::Metric;
use crate::numerics::Interval;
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
    /// The same, with the time that each task really computed. A stored result may lack it.
    #[serde(default)]
    pub own_tasks: Option<Latencies>,
    /// A simulation of the steady state.
    #[serde(serialize_with = "Report::write_nested", deserialize_with = "Report::read_nested")]
    pub simulated: Report,
    /// Replayed ÷ measured − 1, by the name of each statistic of the latency.
    pub error: Fields,
    #[serde(default)]
    pub split: Option<Split>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_class: Vec<ClassComparison>,
    pub warnings: Vec<Warning>,
}

/// The jobs of one class, in a live run and in its replay.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClassComparison {
    pub name: String,
    pub jobs: usize,
    pub measured: Latencies,
    pub replayed: Latencies,
    pub error: Fields,
}

/// The parts of the error in the mean latency, as shares of the measured mean. They add up to that error.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Split {
    pub task_times: f64,
    pub cores: f64,
    pub dispatch: f64,
    pub decoding: f64,
    pub rest: f64,
}

impl Split {
    /// The `means` go from that of the model, through replays that each take one more part from the run, to the run's.
    pub fn between(means: [f64; 6]) -> Option<Self> {
        // They are not rounded, as two large parts that cancel would then hide the rest of the sum.
        let parts: [f64; 5] = std::array::from_fn(|part| (means[part] - means[part + 1]) / means[5]);
        let [task_times, cores, dispatch, decoding, rest] = parts;
        parts.iter().all(|part| part.is_finite()).then_some(Self { task_times, cores, dispatch, decoding, rest })
    }

    /// Each part, with what people call it.
    pub fn parts(&self) -> [(&'static str, f64); 5] {
        let Self { task_times, cores, dispatch, decoding, rest } = *self;
        [
            ("task times", task_times),
            ("waiting for cores", cores),
            ("dispatch", dispatch),
            ("decoding", decoding),
            ("the rest", rest),
        ]
    }
}

impl Measurement {
    /// Each metric, with its measured, replayed and simulated values, and the error of the replay.
    pub fn comparisons(&self) -> impl Iterator<Item = (Metric, [Option<Interval>; 3], Option<f64>)> {
        let compared = self.measured.beside(&self.replayed, &self.error);
        compared.map(|(metric, [measured, replayed], error)| {
            (metric, [measured, replayed, self.simulated.get(metric)], error)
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
        row.extend(self.split.iter().flat_map(|split| csv::flatten("split", &json::to_value(split))));
        csv::of_rows([row])
    }
}
