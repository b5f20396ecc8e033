//! The points of saved results, by the names of their keys and metrics.

use serde_json::Value;

use crate::error::{Error, Result, suggest};
use crate::model::metric::{Metric, Statistic};
use crate::numerics::stats::Interval;
use crate::output::report::describe;

pub struct Records<'a> {
    pub points: &'a [Value],
    /// The varied keys, in order.
    pub keys: Vec<String>,
}

/// What a dotted name holds in a report, or at a point of a sweep.
pub fn field<'a>(point: &'a Value, name: &str) -> &'a Value {
    // The estimates alone have at the top what a report has under `estimate`.
    let bare = name.trim_start_matches("estimate.");
    let nested = || name.split('.').try_fold(point, |value, part| value.get(part));
    point["point"].get(name).or_else(nested).or(point.get(bare)).unwrap_or(&point["estimate"][bare])
}

/// A plain number is an exact one.
pub fn interval(value: &Value) -> Option<Interval> {
    let from_ends = || {
        Some(Interval { value: value["value"].as_f64()?, low: value["low"].as_f64()?, high: value["high"].as_f64()? })
    };
    value.as_f64().map(Interval::exact).or_else(from_ends)
}

pub fn label(point: &Value, name: &str) -> String {
    let value = field(point, name);
    interval(value)
        .filter(|_| value.is_object())
        .map_or_else(|| describe::label(value), |metric| describe::number(metric.value, 4))
}

pub fn value(point: &Value, name: &str) -> Option<f64> {
    interval(field(point, name)).map(|interval| interval.value)
}

/// Those of a report that are over all its jobs.
pub fn metrics(point: &Value) -> Vec<(Metric, Option<Interval>)> {
    let all = point.as_object().into_iter().flatten().flat_map(|(key, value)| names(key, value));
    all.filter_map(|name| Some((Metric::parse(&name)?, interval(field(point, &name))))).collect()
}

/// What an axis calls a key or a metric.
pub fn title(name: &str) -> String {
    match (Metric::parse(name), name.trim_start_matches("estimate.")) {
        (Some(Metric::Cost), _) => "mean cost (server time)".into(),
        (Some(Metric::SuccessRate), _) => "success rate".into(),
        (Some(Metric::Reconstructed), _) => "share reconstructed".into(),
        (Some(Metric::Accuracy), _) => "accuracy".into(),
        (Some(_), _) => name.split('.').rev().collect::<Vec<_>>().join(" "),
        (_, "t_hat") => "estimated latency T̂".into(),
        (_, "c_hat") => "estimated cost Ĉ".into(),
        (_, "r") => "tasks that run, r".into(),
        (_, "r_f") => "servers forked to, r_f".into(),
        (_, "k") => "tasks needed, k".into(),
        (_, "n") => "servers, n".into(),
        (_, "arrival_rate") => "arrival rate λ".into(),
        _ => describe::symbol(name),
    }
}

/// The estimate that is drawn beside a metric, and its symbol.
pub fn estimate_of(name: &str) -> Option<(&'static str, &'static str)> {
    match Metric::parse(name)? {
        Metric::Latency(Statistic::Mean) => Some(("t_hat", "T̂")),
        Metric::Cost => Some(("c_hat", "Ĉ")),
        _ => None,
    }
}

/// The dotted names of what can be drawn, of the `value` at `key`.
fn names(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Array(_) => Vec::new(),
        Value::Null if !key.contains('.') => Vec::new(),
        Value::Object(group) if interval(value).is_none() => {
            group.iter().flat_map(|(part, value)| names(&format!("{key}.{part}"), value)).collect()
        }
        _ => vec![key.into()],
    }
}

impl<'a> Records<'a> {
    pub fn new(points: &'a [Value]) -> Self {
        let first = points.first().and_then(|point| point["point"].as_object());
        Self { points, keys: first.into_iter().flat_map(|point| point.keys().cloned()).collect() }
    }

    /// Refuses a name that is neither a varied key nor a metric.
    pub fn check(&self, name: &str) -> Result<()> {
        let mut known = self.keys.clone();
        // These are null as a whole where every point is unstable.
        known.extend(["latency.mean", "wait.mean"].into_iter().filter(|_| self.are_simulated()).map(String::from));
        known.extend(["t_hat", "c_hat", "estimate.t_hat", "estimate.c_hat"].map(String::from));
        for (key, value) in self.points.iter().filter_map(Value::as_object).flatten().filter(|(key, _)| *key != "point")
        {
            names(key, value).into_iter().for_each(|name| known.extend((!known.contains(&name)).then_some(name)));
        }
        match known.iter().any(|known| known == name) {
            true => Ok(()),
            false => {
                Err(Error::input(format!("`{name}` is neither a varied key nor a metric; {}", suggest(name, &known))))
            }
        }
    }

    pub fn are_simulated(&self) -> bool {
        self.points.iter().any(|point| point.get("latency").is_some())
    }

    pub fn is_numeric(&self, name: &str) -> bool {
        self.points.iter().map(|point| field(point, name)).all(|value| value.is_null() || interval(value).is_some())
    }

    /// The distinct values of `names` as text, in order of appearance, and the index of each point's.
    pub fn group(&self, names: &[String]) -> (Vec<Vec<String>>, Vec<usize>) {
        let mut seen = std::collections::HashMap::new();
        let mut labels = Vec::new();
        let index = |point| {
            *seen.entry(names.iter().map(|name| field(point, name)).collect::<Vec<_>>()).or_insert_with(|| {
                labels.push(names.iter().map(|name| label(point, name)).collect());
                labels.len() - 1
            })
        };
        let indices = self.points.iter().map(index).collect();
        (labels, indices)
    }
}
