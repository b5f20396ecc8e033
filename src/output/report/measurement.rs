//! A live run, beside its replay and the steady state.

use serde_json::{Map, Value, json};

use super::{Report, Status, csv, json};
use crate::model::metric::{Metric, Statistic};
use crate::numerics::stats::{Interval, round_to};
use crate::warning::Warning;

pub struct Measurement {
    pub scenario: Value,
    pub status: Status,
    pub jobs: usize,
    pub max_relative_error: f64,
    pub measured: Latencies,
    pub replayed: Latencies,
    pub simulated: Report,
    pub warnings: Vec<Warning>,
}

/// Of one run.
pub struct Latencies {
    pub statistics: Vec<(Statistic, Option<Interval>)>,
    pub tail: Vec<(f64, Interval)>,
    /// The mean time to encode and multiply.
    pub task_time: Option<f64>,
}

/// One statistic of the latency.
pub struct Comparison {
    pub statistic: Statistic,
    /// Measured, replayed and simulated.
    pub found: [Option<Interval>; 3],
    /// Replayed ÷ measured − 1.
    pub error: Option<f64>,
}

impl Measurement {
    pub const SOURCES: [&str; 3] = ["measured", "replayed", "simulated"];

    pub fn comparisons(&self) -> impl Iterator<Item = Comparison> {
        self.measured.statistics.iter().zip(&self.replayed.statistics).map(
            |(&(statistic, measured), &(_, replayed))| Comparison {
                statistic,
                found: [measured, replayed, self.simulated.get(Metric::Latency(statistic))],
                error: replayed
                    .zip(measured)
                    .map(|(replayed, measured)| round_to(replayed.value / measured.value - 1.0, 10)),
            },
        )
    }

    pub fn to_json(&self) -> String {
        let mut fields = json::object([
            ("status", self.status.to_string().into()),
            ("backend", crate::numerics::linalg::BACKEND.into()),
            ("code", self.simulated.code.clone().into()),
            ("jobs", self.jobs.into()),
            ("arrival_rate", self.simulated.arrival_rate.into()),
            ("max_relative_error", round_to(self.max_relative_error, 3).into()),
        ]);
        for (name, run) in [("measured", &self.measured), ("replayed", &self.replayed)] {
            let statistic = |(statistic, found): &(Statistic, Option<Interval>)| {
                (statistic.to_string(), found.map(json::interval).into())
            };
            let latency: Map<_, _> = run.statistics.iter().map(statistic).collect();
            fields.insert(
                name.into(),
                json!({"latency": latency, "task_time": run.task_time, "tail": json::tail(&run.tail)}),
            );
        }
        let mut simulated = json::Fields::fields(&self.simulated);
        simulated.insert("tail".into(), json::tail(&self.simulated.tail));
        fields.insert("simulated".into(), simulated.into());
        fields.insert("error".into(), self.comparisons().map(|row| (row.statistic.to_string(), row.error)).collect());
        fields.insert("warnings".into(), json::warnings(&self.warnings));
        json::document(Some(&self.scenario), fields, json::NO_POINTS)
    }

    /// One row, with the dotted names of the JSON.
    pub fn to_csv(&self) -> String {
        let mut cells: Vec<(String, Value)> = vec![
            ("status".into(), self.status.to_string().into()),
            ("backend".into(), crate::numerics::linalg::BACKEND.into()),
            ("jobs".into(), self.jobs.into()),
            ("max_relative_error".into(), round_to(self.max_relative_error, 3).into()),
        ];
        for Comparison { statistic, found, error } in self.comparisons() {
            for (source, found) in Self::SOURCES.into_iter().zip(found) {
                cells.extend(csv::ends(format!("{source}.latency.{statistic}"), found));
            }
            cells.push((format!("error.{statistic}"), error.into()));
        }
        csv::of_records(&[cells])
    }
}
