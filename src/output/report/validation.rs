//! The result of replaying a real log.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::csv;
use super::json::{self, Fields};
use super::latencies::{Latencies, statistic_of};
use crate::input::io::Reading;
use crate::model::Metric;
use crate::numerics::Interval;
use crate::warning::Warning;

/// What `kofn validate` found.
#[derive(Debug, Serialize, Deserialize)]
pub struct Validation {
    /// It has the log as its trace, and the tuned values.
    pub scenario: Value,
    pub verdict: Agreement,
    /// The verdict with its reason, in a sentence.
    pub finding: String,
    /// The number of latencies that were compared.
    pub jobs: usize,
    pub replays: usize,
    /// The value of each key that was fitted to the first half of the log. All else is then of the second half.
    pub tuned: Option<Fields>,
    pub measured: Latencies,
    /// The medians over the replays.
    pub replayed: Latencies,
    /// Replayed ÷ measured − 1, by the name of each statistic of the latency.
    pub error: Fields,
    pub quantiles: Vec<QuantilePair>,
    pub over_time: Vec<Stretch>,
    pub read: Vec<Reading>,
    pub warnings: Vec<Warning>,
}

/// Whether a scenario explains a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agreement {
    Agrees,
    Disagrees,
    Inconclusive,
}

/// One quantile of the latency.
#[derive(Debug, Serialize, Deserialize)]
pub struct QuantilePair {
    pub level: f64,
    pub measured: f64,
    /// The median of the replays, the least and the greatest.
    pub replayed: Interval,
}

/// The mean latency of the jobs that arrived from one time to another.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub from: f64,
    pub to: f64,
    /// It is false in the half that keys were tuned on.
    #[serde(rename = "judged")]
    pub is_judged: bool,
    pub measured: f64,
    /// The median of the replays, the least and the greatest.
    pub replayed: Interval,
}

impl Validation {
    /// Each metric, with its measured and replayed values, and the error of the replay.
    pub fn comparisons(&self) -> impl Iterator<Item = (Metric, [Option<Interval>; 2], Option<f64>)> {
        self.measured.beside(&self.replayed, &self.error)
    }

    /// One row, with the dotted names of the JSON.
    pub fn to_csv(&self) -> String {
        let mut row = json::fields_of(self);
        row.retain(|key, _| ["verdict", "jobs", "replays"].contains(&key.as_str()));
        row.extend(self.tuned.iter().flatten().map(|(key, value)| (format!("tuned.{key}"), value.clone())));
        for (metric, [measured, replayed], error) in self.comparisons() {
            row.extend(csv::interval(format!("measured.{metric}"), measured));
            row.extend(csv::interval(format!("replayed.{metric}"), replayed));
            row.insert(format!("error.{}", statistic_of(metric)), error.into());
        }
        csv::of_rows([row])
    }
}
