//! The best r of a sweep.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::run::Report;
use super::standing::{self, Standing, WIDEST_GAP};
use super::point::Status;
use super::sweep::{Point, Sweep};
use crate::model::metric::{Metric, Statistic};
use crate::numerics::sort::sort_by;
use crate::warning::WarningCode;

/// Whether λ is a share of the capacity in `scenario`, and so changes with r.
pub fn is_by_load(scenario: &Value) -> bool {
    let sweep = &scenario["sweep"];
    let cases = sweep["case"].as_object().into_iter().flat_map(|cases| cases.values());
    (scenario.get("load").is_some() && sweep.get("arrival_rate").is_none())
        || cases.chain([sweep]).any(|keys| keys.get("load").is_some())
}

/// The place of a point among those that differ from it in r alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    None,
    Best,
    /// The point's metric is missing or very uncertain. It may be the least, so no point is called the best.
    Undecided,
}

/// The standing of a `report` by `metric`. It has none if the system is unstable, or the metric is surely infinite.
fn standing_of(report: &Report, metric: Metric, deadline: Option<f64>) -> Option<Standing> {
    let standing = Standing::new(metric, &report.metrics, deadline);
    let is_infinite = match metric {
        // With no capacity, there is no load by which theory could be sure that the mean is infinite.
        Metric::Latency(Statistic::Mean) | Metric::Wait(Statistic::Mean) => {
            let is_heavy = report.warnings.iter().any(|warning| warning.is(WarningCode::InfiniteMean));
            is_heavy && (report.get(Metric::Capacity).is_some() || report.estimate.c_hat().is_none())
        }
        // Any run measures the other metrics, unless they are infinite.
        _ => !metric.needs_stability() && report.get(Metric::MEDIAN_LATENCY).is_some(),
    };
    (report.status != Status::Unstable && !(standing.is_floor && is_infinite)).then_some(standing)
}

/// The deadline at the point of a `sweep` that has these `labels`.
fn deadline(Sweep { scenario, keys, .. }: &Sweep, labels: &[Value]) -> Option<f64> {
    let label = |name: &str| keys.iter().position(|key| key == name).map(|axis| &labels[axis]);
    let of_case = label("case").and_then(|case| scenario["sweep"]["case"][case.as_str()?].get("deadline"));
    label("deadline").or(of_case).unwrap_or(&scenario["deadline"]).as_f64()
}

/// Marks each point of a `sweep` by its simulated `metric`.
pub fn by_metric(sweep: &Sweep, metric: Metric) -> Vec<Mark> {
    let standing = |it: &Point| standing_of(it.result().ok()?, metric, deadline(sweep, &it.labels));
    mark(&sweep.scenario, &sweep.keys, sweep.points.iter().map(|it| (&it.labels[..], standing(it))).collect())
}

/// Marks each point of a `sweep` by T̂, which `t_hat` takes from its result.
pub fn by_t_hat<T>(sweep: &Sweep<T>, t_hat: fn(&T) -> Option<f64>) -> Vec<Mark> {
    let standing = |it: &Point<T>| it.result().ok().and_then(t_hat).map(Standing::exact);
    mark(&sweep.scenario, &sweep.keys, sweep.points.iter().map(|it| (&it.labels[..], standing(it))).collect())
}

/// Marks each point, which comes with its labels and, unless it is out of the running, its standing.
///
/// A tie goes to the smallest r. No point is the best unless r is varied, and λ stays as it is.
fn mark(scenario: &Value, keys: &[String], points: Vec<(&[Value], Option<Standing>)>) -> Vec<Mark> {
    let mut marks = vec![Mark::None; points.len()];
    let Some(r) = keys.iter().position(|key| key == "r").filter(|_| !is_by_load(scenario)) else { return marks };
    let mut rivals: HashMap<Vec<&Value>, Vec<_>> = HashMap::new();
    let mut values_of_r = HashSet::new();
    for (index, (labels, standing)) in points.into_iter().enumerate() {
        values_of_r.insert(&labels[r]);
        let entry = standing.map(|standing| (labels[r].as_f64().unwrap_or(0.0), index, standing));
        rivals.entry(labels[..r].iter().chain(&labels[r + 1..]).collect()).or_default().extend(entry);
    }
    for rivals in rivals.values_mut().filter(|_| values_of_r.len() > 1) {
        sort_by(rivals, |a, b| a.0.total_cmp(&b.0));
        if let Some((first, lead)) = standing::first(rivals.iter().map(|(_, index, it)| ((*index, it), it))) {
            let may_beat =
                |it: &Standing| lead.value <= it.value && lead.high > (1.0 + WIDEST_GAP) * it.value && it.value > 0.0;
            let is_doubtful = rivals.iter().any(|(_, index, it)| *index != first && may_beat(it));
            marks[first] = if lead.is_floor || is_doubtful { Mark::Undecided } else { Mark::Best };
        }
    }
    marks
}
