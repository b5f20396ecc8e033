//! Results, and their JSON and CSV.

#[cfg(feature = "cli")]
pub mod best;
mod check;
pub mod csv;
pub mod describe;
pub mod json;
#[cfg(feature = "cli")]
mod measurement;
mod optimum;
mod searched;
pub mod standing;
#[cfg(feature = "cli")]
mod stored;
mod sweep;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use self::check::{Check, Checked, Finding, Observed, Verdict};
pub use self::csv::Columns;
pub use self::json::Fields;
#[cfg(feature = "cli")]
pub use self::measurement::{Comparison, Latencies, Measurement};
pub use self::optimum::{Candidate, CandidateStatus, Optimum};
pub use self::searched::{Searched, Widths};
#[cfg(feature = "cli")]
pub use self::stored::Stored;
pub use self::sweep::{Point, Sweep};
use crate::error::Error;
use crate::input::scenario::{Experiment, of_sampling};
use crate::model::metric::Metric;
use crate::numerics::stats::Interval;
use crate::simulator::engine::Engine;
use crate::theory::{Estimate, Theory};
use crate::warning::Warning;

/// How far a result can be relied on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The run reached its precision, or its number of jobs, and its intervals hold.
    Ok,
    /// The run was too short. A warning says what would mend it.
    Imprecise,
    /// Jobs arrive at or above capacity, or a backlog does not drain, so there is no steady-state latency.
    Unstable,
    /// The values at this point of a sweep describe no system.
    Invalid,
    /// No r is both stable and within the budget. Only an [`Optimum`] has this status.
    Infeasible,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ok => "ok",
            Self::Imprecise => "imprecise",
            Self::Unstable => "unstable",
            Self::Invalid => "invalid",
            Self::Infeasible => "infeasible",
        })
    }
}

/// What the simulation of one system found.
///
/// ```
/// // M/M/1 at half its capacity, where the mean latency is 2.
/// let scenario = kofn::Scenario::from_json(r#"{"n": 1, "k": 1, "load": 0.5, "service": "exponential:rate=1"}"#)?;
/// let report = kofn::run(&scenario)?;
/// let mean = report.metric("latency.mean").unwrap();
/// assert!((mean.value - 2.0).abs() < 2.0 * mean.half_width());
/// assert!(report.theory().iter().any(|known| known.kind() == kofn::TheoryKind::Exact && known.value() == 2.0));
///
/// let overloaded = kofn::run(&scenario.set("arrival_rate", 1.1)?)?;
/// assert_eq!((overloaded.status(), overloaded.metric("latency.mean")), (kofn::Status::Unstable, None));
/// # Ok::<(), kofn::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// Left out at a point of a sweep, as is `tail`.
    pub(crate) scenario: Option<Value>,
    pub(crate) status: Status,
    pub(crate) engine: Engine,
    /// With its threshold and its points.
    pub(crate) code: Option<Value>,
    /// Of the machine model.
    pub(crate) backend: Option<String>,
    /// Of each server, unless all are 1.
    pub(crate) speeds: Option<Arc<[f64]>>,
    pub(crate) jobs: u64,
    pub(crate) replications: usize,
    pub(crate) warmup: u64,
    pub(crate) arrival_rate: f64,
    /// The metric that the run was about.
    pub(crate) subject: Metric,
    pub(crate) metrics: Vec<(Metric, Option<Interval>)>,
    pub(crate) groups: Vec<Group>,
    /// The last choice of `adapt`.
    pub(crate) adapted_r: Option<usize>,
    pub(crate) estimate: Estimate,
    pub(crate) theory: Vec<Theory>,
    /// Shares of the jobs, each with the latency that they exceed.
    pub(crate) tail: Vec<(f64, Interval)>,
    pub(crate) warnings: Vec<Warning>,
}

/// More metrics, under a key of their own: a class's, the differences from a baseline, or those before a collapse.
#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    pub path: Vec<String>,
    pub jobs: Option<u64>,
    pub metrics: Vec<(Metric, Option<Interval>)>,
}

impl Group {
    pub fn of_class(name: &str, jobs: u64, metrics: Vec<(Metric, Option<Interval>)>) -> Self {
        Self { path: vec!["classes".into(), name.into()], jobs: Some(jobs), metrics }
    }

    /// What jobs go through in an unstable system, until it collapses.
    pub fn metastable(jobs: u64, metrics: Vec<(Metric, Option<Interval>)>) -> Self {
        Self { path: vec!["metastable".into()], jobs: Some(jobs), metrics }
    }

    pub fn is_metastable(&self) -> bool {
        self.path == ["metastable"]
    }

    pub fn get(&self, metric: Metric) -> Option<Interval> {
        self.metrics.iter().find(|(known, _)| *known == metric)?.1
    }
}

impl Report {
    /// Of a run that has not begun.
    pub(crate) fn blank(experiment: &Experiment, engine: Engine, arrival_rate: f64, estimate: Estimate) -> Self {
        Self {
            scenario: None,
            status: Status::Ok,
            engine,
            code: experiment.code(),
            backend: experiment.job.machine().map(|machine| machine.backend.clone()),
            speeds: experiment.system.conditions.speeds.clone(),
            jobs: 0,
            replications: 0,
            warmup: 0,
            arrival_rate,
            subject: experiment.settings.metric,
            metrics: Vec::new(),
            groups: Vec::new(),
            adapted_r: None,
            estimate,
            theory: Vec::new(),
            tail: Vec::new(),
            warnings: experiment.warnings.iter().cloned().chain(of_sampling([estimate])).collect(),
        }
    }

    /// The r that most replications chose, and of equals the least.
    pub(crate) fn commonest(choices: impl Iterator<Item = usize>) -> usize {
        let mut counts = std::collections::BTreeMap::new();
        choices.for_each(|r| *counts.entry(r).or_insert(0) += 1);
        counts.into_iter().rev().max_by_key(|&(_, count)| count).map_or(0, |(r, _)| r)
    }

    /// Whether it is of a trace, which has no T̂ or Ĉ.
    #[cfg(feature = "cli")]
    pub(crate) fn is_of_trace(&self) -> bool {
        self.metrics.iter().any(|(metric, _)| *metric == Metric::Slowdown)
    }

    /// How far the numbers can be relied on.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The engine that ran: never [`Engine::Auto`].
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The jobs that were measured, in all replications.
    pub fn jobs(&self) -> u64 {
        self.jobs
    }

    /// A metric by its dotted name, such as `latency.mean`, `wait.p99`, `capacity`,
    /// `classes.small.cost.mean`, `difference.latency.mean` or `metastable.latency.mean`.
    ///
    /// It is `None` if the metric is infinite or unknown, or if the report has none of that name.
    pub fn metric(&self, name: &str) -> Option<Interval> {
        let of_group =
            |group: &Group| group.get(Metric::parse(name.strip_prefix(&group.path.join("."))?.strip_prefix('.')?)?);
        Metric::parse(name).map_or_else(|| self.groups.iter().find_map(of_group), |metric| self.get(metric))
    }

    /// The speed of each server, unless all are 1.
    pub fn speeds(&self) -> Option<&[f64]> {
        self.speeds.as_deref()
    }

    /// The r that `adapt` chose last, in most replications.
    pub fn adapted_r(&self) -> Option<usize> {
        self.adapted_r
    }

    pub(crate) fn get(&self, metric: Metric) -> Option<Interval> {
        self.metrics.iter().find(|(known, _)| *known == metric)?.1
    }

    /// The plain number at a dotted key of the JSON.
    pub(crate) fn number(&self, key: &str) -> Option<f64> {
        Value::from(self.fields()).pointer(&format!("/{}", key.replace('.', "/")))?.as_f64()
    }

    /// T̂ and Ĉ for the same system.
    pub fn estimate(&self) -> Estimate {
        self.estimate
    }

    /// The exact results, bounds and approximations that hold for the same system.
    pub fn theory(&self) -> &[Theory] {
        &self.theory
    }

    /// What a reader of the numbers should know.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// What `kofn run --format json` prints.
    pub fn to_json(&self) -> String {
        json::document(self.scenario.as_ref(), self.fields(), json::NO_POINTS)
    }

    /// What `kofn run --format csv` prints.
    pub fn to_csv(&self) -> String {
        csv::table(&[], || [(&[][..], Ok::<_, &Error>(self))].into_iter())
    }
}
