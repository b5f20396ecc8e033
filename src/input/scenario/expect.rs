//! What a scenario's `expect` says that its report will hold.

use serde_json::Value;

use super::node::Node;
use crate::error::{Error, Result, suggest};
use crate::model::metric::{Metric, Statistic};
use crate::model::system::System;

pub const ENTRY_KEYS: [&str; 5] = ["value", "tolerance", "min", "max", "source"];
const STATUSES: [(&str, &str); 3] = [("ok", "ok"), ("imprecise", "imprecise"), ("unstable", "unstable")];
/// The keys of a report that hold a plain number.
const NUMBERS: [&str; 7] =
    ["adapt.r", "estimate.t_hat", "estimate.c_hat", "arrival_rate", "jobs", "replications", "warmup"];

#[derive(Debug, Clone)]
pub struct Expectation {
    pub key: String,
    pub subject: Subject,
    pub expected: Expected,
    /// As it was written.
    pub json: Value,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Subject {
    Status,
    Metric(Metric),
    /// Of the class that the expectation's key names.
    OfClass(Metric),
    /// At the expectation's key.
    Number,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Expected {
    Status(&'static str),
    /// The tolerance is relative. The value is `None` until it has been recorded.
    Near {
        value: Option<f64>,
        tolerance: f64,
    },
    Between {
        min: f64,
        max: f64,
    },
}

impl Expectation {
    /// The least and the greatest number that meets it.
    pub fn bounds(&self) -> Option<(f64, f64)> {
        match self.expected {
            Expected::Near { value, tolerance } => {
                value.map(|value| (value * (1.0 - tolerance), value * (1.0 + tolerance)))
            }
            Expected::Between { min, max } => Some((min, max)),
            Expected::Status(_) => None,
        }
    }

    /// The tolerance, if `--update` may write the value.
    #[cfg(feature = "cli")]
    pub fn recordable(&self) -> Option<f64> {
        match self.expected {
            Expected::Near { tolerance, .. } if self.json.get("source").is_none() => Some(tolerance),
            _ => None,
        }
    }

    /// Of all jobs, or of a class.
    pub fn any_metric(&self) -> Option<Metric> {
        if let Subject::Metric(metric) | Subject::OfClass(metric) = self.subject { Some(metric) } else { None }
    }

    /// Refuses an entry about what the system lacks.
    pub fn check_against(&self, system: &System) -> Result<()> {
        let problem = match Metric::of_class(&self.key) {
            Some((name, _)) if system.classes().is_empty() => {
                format!("names the class `{name}`, but there are none; give `classes`")
            }
            Some((name, _)) if !system.classes().iter().any(|it| it == name) => {
                format!("names no class; {}", suggest(name, system.classes()))
            }
            _ if self.key == "adapt.r" && system.adapt.is_none() => "exists only with `adapt`; give that".into(),
            _ => match (self.metric(), &system.conditions) {
                (Some(Metric::Availability), it) if it.failures.is_none() => {
                    "exists only with `failures`; give that".into()
                }
                (Some(Metric::Reconstructed | Metric::Accuracy), it) if it.serving.is_none() => {
                    "exists only with `serving`; give that".into()
                }
                _ => return Ok(()),
            },
        };
        Err(Error::input(problem).at(format!("expect.{}", self.key)))
    }

    pub fn metric(&self) -> Option<Metric> {
        if let Subject::Metric(metric) = self.subject { Some(metric) } else { None }
    }
}

/// What a scenario has, of the things that some metrics need.
#[derive(Clone, Copy)]
pub struct Scope {
    pub batch: bool,
    pub trace: bool,
}

impl Scope {
    /// What it takes for a report to have the metric, if that is not there.
    pub fn lacks(self, metric: Metric) -> Option<&'static str> {
        match metric {
            _ if self.trace => None,
            Metric::Makespan if !self.batch => Some("`run.batch` or a `trace`"),
            Metric::Slowdown | Metric::Latency(Statistic::Max) | Metric::Wait(Statistic::Max) => Some("a `trace`"),
            _ => None,
        }
    }
}

pub fn read(node: &Node<'_>, scope: Scope) -> Result<Vec<Expectation>> {
    let is_unstable = node.value["status"] == "unstable";
    let entry = |(key, node): (&str, Node<'_>)| {
        let refuse = |problem: &str| Err(Error::input(problem).at(&node.key));
        let of_class = Metric::of_class(key).map(|(_, metric)| metric);
        let metric = of_class.or_else(|| Metric::parse(key.strip_suffix(".value").unwrap_or(key)));
        if let Some(needed) = metric.and_then(|metric| scope.lacks(metric)) {
            return refuse(&format!("exists only for some runs; give {needed}"));
        }
        let subject = match metric {
            Some(metric) if is_unstable && metric.needs_stability() => {
                return refuse("cannot go with the status `unstable`, which has none; remove one of them");
            }
            Some(metric) if of_class.is_some() => Subject::OfClass(metric),
            Some(metric) => Subject::Metric(metric),
            None if key == "status" => Subject::Status,
            None if NUMBERS.contains(&key) => Subject::Number,
            None if key.split_once(".p").is_some_and(|(_, level)| level.starts_with(|c: char| c.is_ascii_digit())) => {
                return refuse(
                    "names no quantile; write those of latency or wait by their digits: p05, p50, p99, p999",
                );
            }
            None => {
                let metrics = ["latency.mean", "latency.p99", "wait.mean", "wait.p99", "cost.mean", "waste.mean"];
                let others = ["utilization", "capacity", "success_rate", "makespan", "status"];
                return refuse(&format!(
                    "cannot be checked; {}",
                    suggest(key, &[&metrics[..], &others, &NUMBERS].concat())
                ));
            }
        };
        let expected =
            if subject == Subject::Status { Expected::Status(node.choice(&STATUSES)?) } else { range(&node)? };
        Ok(Expectation { key: key.into(), subject, expected, json: node.value.clone() })
    };
    node.entries()?.map(entry).collect()
}

fn range(node: &Node<'_>) -> Result<Expected> {
    if !node.value.is_object() {
        return Err(node.expected(r#"like {"value": 2.5, "tolerance": 0.01}, or {"min": 2, "max": 3}"#));
    }
    let entry = node.object(&ENTRY_KEYS)?;
    entry.exclusive(&["value", "tolerance"], &["min", "max"])?;
    let source = entry.optional("source", |node| node.text())?;
    let min = entry.optional("min", |node| node.number())?;
    let at_least_min = |max: Node<'_>| max.number_where(|max| min.is_none_or(|min| min <= max), "at least `min`");
    let max = entry.optional("max", at_least_min)?;
    if min.is_some() || max.is_some() {
        return Ok(Expected::Between { min: min.unwrap_or(f64::NEG_INFINITY), max: max.unwrap_or(f64::INFINITY) });
    }
    let tolerance =
        entry.require("tolerance", "the share by which `value` may be off, such as 0.01; or `min` and `max`")?;
    let tolerance =
        tolerance.number_where(|share| (0.0..=1.0).contains(&share), "a share from 0 to 1, such as 0.01 for 1%")?;
    let value =
        entry.get("value").filter(|value| !value.value.is_null()).map(|value| value.non_negative()).transpose()?;
    if value.is_none() && source.is_some() {
        return Err(entry.missing("value", "the number that the source has"));
    }
    Ok(Expected::Near { value, tolerance })
}
