//! The points that a figure is drawn from, and the keys and metrics that a user can name in them.

use itertools::Itertools;
use serde_json::Value;

use super::figure::Stroke;
use crate::error::{Error, Result, suggest};
use crate::model::Metric;
use crate::numerics::Interval;
use crate::output::report::{PointResult, Status, Sweep, describe, json};

/// The points of a sweep, or the candidates of an optimum.
pub struct Records<'a> {
    pub scenario: &'a Value,
    /// The varied keys, in order.
    pub keys: Vec<String>,
    pub points: Vec<Record>,
    /// Whether the points are reports. If not, they are estimates.
    pub are_simulated: bool,
}

/// The share of the jobs that fail, which can be drawn where a rate of success is too near 1 for that.
pub const FAILURE_RATE: &str = "failure_rate";

/// One point of a figure, as serde writes it. A user may plot any field, by its dotted name.
pub struct Record(pub Value);

/// Reads a metric, or a plain number as an exact metric.
fn interval(value: &Value) -> Option<Interval> {
    let metric = || json::read(value).ok().filter(|it: &Interval| value.is_object() && it.is_finite());
    value.as_f64().map(Interval::exact).or_else(metric)
}

/// The interval for the real system. An end that is infinite lies far off the chart.
pub fn shown(interval: Interval) -> Interval {
    const FAR: f64 = 1e6;
    let (Interval { value, low, high, .. }, reach) =
        (interval.for_real_system(), FAR * interval.value.abs().max(interval.high));
    Interval::new(value, low.max(value - reach), high.min(value + reach))
}

/// What the legend calls the band of a plot that has these `intervals`.
pub fn band_name(mut intervals: impl Iterator<Item = Interval>) -> &'static str {
    if intervals.any(|it| it.data_low.is_some()) { "simulated, 95% data interval" } else { "simulated, 95% interval" }
}

impl Record {
    /// It adds the [`FAILURE_RATE`] to the `fields` of a report.
    fn new(mut fields: Value) -> Self {
        if let Some(rate) = interval(&fields["success_rate"]) {
            fields[FAILURE_RATE] = serde_json::json!(rate.map(|rate| 1.0 - rate));
        }
        Self(fields)
    }

    pub fn is(&self, status: Status) -> bool {
        self.0["status"] == status.to_string()
    }

    /// The value of a varied or a derived key, or of a field of the result.
    pub fn get(&self, name: &str) -> &Value {
        // The result of `estimate` has at its top what a report has under `estimate`.
        let (fields, bare) = (&self.0, name.trim_start_matches("estimate."));
        let nested = || name.split('.').try_fold(fields, |value, part| value.get(part));
        let derived = fields["derived"].get(name.trim_start_matches("derived."));
        fields["point"].get(name).or(derived).or_else(nested).or(fields.get(bare)).unwrap_or(&fields["estimate"][bare])
    }

    pub fn interval(&self, name: &str) -> Option<Interval> {
        interval(self.get(name))
    }

    pub fn value(&self, name: &str) -> Option<f64> {
        self.interval(name).map(|interval| interval.value)
    }

    pub fn label(&self, name: &str) -> String {
        let metric = self.value(name).filter(|_| self.get(name).is_object());
        metric.map_or_else(|| describe::label(self.get(name)), |value| describe::number(value, 4))
    }
}

/// What an axis calls a key or a metric.
pub fn title(name: &str) -> String {
    match (Metric::parse(name), name.trim_start_matches("estimate.")) {
        (Some(Metric::Cost), _) => "mean cost (server time)".into(),
        (Some(Metric::SuccessRate), _) => "success rate".into(),
        (Some(Metric::Reconstructed), _) => "share reconstructed".into(),
        (Some(Metric::Accuracy), _) => "accuracy".into(),
        (Some(Metric::Traffic(_) | Metric::Bandwidth(_)), _) => name.into(),
        (Some(Metric::Busy(shared)), _) => format!("utilization of {shared}"),
        (Some(_), _) => name.split('.').rev().collect::<Vec<_>>().join(" "),
        (_, FAILURE_RATE) => "share of jobs that fail".into(),
        (_, "t_hat") => "estimated latency T̂".into(),
        (_, "t_refined") => "refined estimate of latency".into(),
        (_, "c_hat") => "estimated cost Ĉ".into(),
        (_, "r") => "tasks that run, r".into(),
        (_, "r_f") => "servers forked to, r_f".into(),
        (_, "k") => "tasks needed, k".into(),
        (_, "n") => "servers, n".into(),
        (_, "network.master") => "master's bandwidth (bytes in a unit of time)".into(),
        (_, "arrival_rate") => "arrival rate λ".into(),
        _ => describe::symbol(name),
    }
}

/// An estimate that is drawn beside another curve.
pub struct Beside {
    pub name: &'static str,
    pub symbol: &'static str,
    pub stroke: Stroke,
}

/// The estimates that are drawn beside the metric or the estimate of this `name`.
pub fn estimates_of(name: &str) -> &'static [Beside] {
    const REFINED: Beside = Beside { name: "t_refined", symbol: "refined estimate", stroke: Stroke::Dotted };
    match name.trim_start_matches("estimate.") {
        "latency.mean" => &[Beside { name: "t_hat", symbol: "T̂", stroke: Stroke::Dashed }, REFINED],
        "cost.mean" => &[Beside { name: "c_hat", symbol: "Ĉ", stroke: Stroke::Dashed }],
        "t_hat" => &[REFINED],
        _ => &[],
    }
}

/// The dotted names of all that can be drawn within `value`, whose own name is `key`.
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
    pub fn of<T: PointResult>(sweep: &'a Sweep<T>, are_simulated: bool) -> Self {
        let points = sweep.points.iter().map(|point| Record::new(point.fields(&sweep.keys).into())).collect();
        Self { scenario: &sweep.scenario, keys: sweep.keys.clone(), points, are_simulated }
    }

    /// Refuses a name that is neither a varied key nor a metric.
    pub fn check(&self, name: &str) -> Result<()> {
        let mut known = self.keys.clone();
        known.extend(self.points.iter().filter_map(|it| it.0["derived"].as_object()).flat_map(|it| it.keys()).cloned());
        // These are null as a whole where every point is unstable.
        known.extend(["latency.mean", "wait.mean"].into_iter().filter(|_| self.are_simulated).map(String::from));
        known.extend(["t_hat", "c_hat", "t_refined"].iter().flat_map(|&it| [it.into(), format!("estimate.{it}")]));
        let fields = self.points.iter().filter_map(|it| it.0.as_object()).flatten().filter(|(key, _)| *key != "point");
        let known = known.into_iter().chain(fields.flat_map(|(key, value)| names(key, value))).unique().collect_vec();
        let unknown = || format!("`{name}` is neither a varied key nor a metric; {}", suggest(name, &known));
        if known.iter().any(|known| known == name) { Ok(()) } else { Err(Error::input(unknown())) }
    }

    pub fn is_numeric(&self, name: &str) -> bool {
        self.points.iter().map(|point| point.get(name)).all(|value| value.is_null() || interval(value).is_some())
    }

    /// The distinct values of `names` as text, in order of appearance, and the index of each point's.
    pub fn group(&self, names: &[String]) -> (Vec<Vec<String>>, Vec<usize>) {
        let mut seen = std::collections::HashMap::new();
        let mut labels = Vec::new();
        let index = |point: &Record| {
            *seen.entry(names.iter().map(|name| point.get(name).to_string()).collect::<Vec<_>>()).or_insert_with(|| {
                labels.push(names.iter().map(|name| point.label(name)).collect());
                labels.len() - 1
            })
        };
        let indices = self.points.iter().map(index).collect();
        (labels, indices)
    }
}
