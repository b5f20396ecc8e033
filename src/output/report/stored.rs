//! The report of a point of a sweep, in a form that reads back whole.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Group, Report, Status};
use crate::model::metric::Metric;
use crate::numerics::stats::Interval;
use crate::simulator::engine::Engine;
use crate::theory::{Estimate, Theory, TheoryKind};
use crate::warning::Warning;

type Metrics = Vec<(Metric, Option<[f64; 3]>)>;

/// A mirror, so that the public types promise no serialized form.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    #[serde(with = "StoredStatus")]
    status: Status,
    is_by_events: bool,
    code: Option<Value>,
    backend: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    speeds: Option<Arc<[f64]>>,
    size: (u64, usize, u64),
    /// Null if it is infinite.
    arrival_rate: Option<f64>,
    subject: Metric,
    metrics: Metrics,
    groups: Vec<(Vec<String>, Option<u64>, Metrics)>,
    adapted_r: Option<usize>,
    estimate: [Option<f64>; 2],
    theory: Vec<(String, Metric, Kind, f64)>,
    warnings: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status")]
enum StoredStatus {
    Ok,
    Imprecise,
    Unstable,
    Invalid,
    Infeasible,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TheoryKind")]
enum StoredKind {
    Exact,
    Lower,
    Upper,
    Approximation,
}

#[derive(Serialize, Deserialize)]
struct Kind(#[serde(with = "StoredKind")] TheoryKind);

impl From<Report> for Stored {
    fn from(report: Report) -> Self {
        let metrics = |metrics: Vec<(Metric, Option<Interval>)>| {
            metrics.into_iter().map(|(metric, found)| (metric, found.map(|it| [it.value, it.low, it.high]))).collect()
        };
        Self {
            status: report.status,
            is_by_events: report.engine == Engine::Event,
            code: report.code,
            backend: report.backend,
            speeds: report.speeds,
            size: (report.jobs, report.replications, report.warmup),
            arrival_rate: Some(report.arrival_rate),
            subject: report.subject,
            metrics: metrics(report.metrics),
            groups: report.groups.into_iter().map(|it| (it.path, it.jobs, metrics(it.metrics))).collect(),
            adapted_r: report.adapted_r,
            estimate: [report.estimate.t_hat, report.estimate.c_hat],
            theory: report.theory.into_iter().map(|it| (it.name, it.metric, Kind(it.kind), it.value)).collect(),
            warnings: report.warnings.iter().map(|it| (it.code().into(), it.message().into())).collect(),
        }
    }
}

impl Stored {
    pub fn into_report(self) -> Report {
        let interval = |[value, low, high]: [f64; 3]| Interval { value, low, high };
        let metrics = |metrics: Metrics| metrics.into_iter().map(|(name, found)| (name, found.map(interval))).collect();
        let theory = |(name, metric, Kind(kind), value)| Theory { name, metric, kind, value };
        Report {
            scenario: None,
            status: self.status,
            engine: if self.is_by_events { Engine::Event } else { Engine::Recursion },
            code: self.code,
            backend: self.backend,
            speeds: self.speeds,
            jobs: self.size.0,
            replications: self.size.1,
            warmup: self.size.2,
            arrival_rate: self.arrival_rate.unwrap_or(f64::INFINITY),
            subject: self.subject,
            metrics: metrics(self.metrics),
            groups: self
                .groups
                .into_iter()
                .map(|(path, jobs, it)| Group { path, jobs, metrics: metrics(it) })
                .collect(),
            adapted_r: self.adapted_r,
            estimate: Estimate { t_hat: self.estimate[0], c_hat: self.estimate[1], errors: None },
            theory: self.theory.into_iter().map(theory).collect(),
            tail: Vec::new(),
            warnings: self.warnings.into_iter().map(|(code, message)| Warning::new(code.into(), message)).collect(),
        }
    }
}
