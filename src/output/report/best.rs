//! The best r of a sweep.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::standing::{self, Standing, WIDEST_GAP};
use crate::model::metric::{Metric, Statistic};
use crate::numerics::stats::Interval;

/// Whether λ is a share of the capacity in `scenario`, and so changes with r.
pub fn is_by_load(scenario: &Value) -> bool {
    let sweep = &scenario["sweep"];
    let cases = sweep["case"].as_object().into_iter().flat_map(|cases| cases.values());
    (scenario.get("load").is_some() && sweep.get("arrival_rate").is_none())
        || cases.chain([sweep]).any(|keys| keys.get("load").is_some())
}

/// What a point is among those that differ from it in r alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    None,
    Best,
    /// Its metric is missing or very uncertain, and may be the least, so none of them is the best.
    Undecided,
}

/// What the ranking needs of a point that is valid and not unstable, from its report or from its JSON.
pub struct Measured<'a> {
    pub metrics: &'a [(Metric, Option<Interval>)],
    /// Whether it has the warning `infinite-mean`.
    pub is_heavy: bool,
    pub has_c_hat: bool,
    pub deadline: Option<f64>,
}

impl Measured<'_> {
    /// `None` if its `metric` is surely infinite.
    pub fn standing(&self, metric: Metric) -> Option<Standing> {
        let standing = Standing::new(metric, self.metrics, self.deadline);
        let has = |metric| self.metrics.iter().any(|&(known, found)| known == metric && found.is_some());
        let is_infinite = match metric {
            // With no capacity, there is no load by which theory could be sure of it.
            Metric::Latency(Statistic::Mean) | Metric::Wait(Statistic::Mean) => {
                self.is_heavy && (has(Metric::Capacity) || !self.has_c_hat)
            }
            // Any run measures the others, unless they are infinite.
            _ => !metric.needs_stability() && has(Metric::MEDIAN_LATENCY),
        };
        (!standing.is_floor || !is_infinite).then_some(standing)
    }
}

/// At the point of a sweep whose varied `keys` have these `labels`.
pub fn deadline(scenario: &Value, keys: &[String], labels: &[Value]) -> Option<f64> {
    let label = |name: &str| keys.iter().position(|key| key == name).map(|axis| &labels[axis]);
    let of_case = label("case").and_then(|case| scenario["sweep"]["case"][case.as_str()?].get("deadline"));
    label("deadline").or(of_case).unwrap_or(&scenario["deadline"]).as_f64()
}

/// Marks each point, which comes with its labels and, unless it is out of the running, its standing.
///
/// Of equal values the smallest r is taken. No point is the best unless r is varied, and λ stays as it is.
pub fn mark<'a>(
    scenario: &Value,
    keys: &[String],
    points: impl ExactSizeIterator<Item = (&'a [Value], Option<Standing>)>,
) -> Vec<Mark> {
    let mut marks = vec![Mark::None; points.len()];
    let Some(r) = keys.iter().position(|key| key == "r").filter(|_| !is_by_load(scenario)) else { return marks };
    let mut rivals: HashMap<Vec<&Value>, Vec<_>> = HashMap::new();
    let mut values_of_r = HashSet::new();
    for (index, (labels, standing)) in points.enumerate() {
        values_of_r.insert(&labels[r]);
        let entry = standing.map(|standing| (labels[r].as_f64().unwrap_or(0.0), index, standing));
        rivals.entry(labels[..r].iter().chain(&labels[r + 1..]).collect()).or_default().extend(entry);
    }
    for rivals in rivals.values_mut().filter(|_| values_of_r.len() > 1) {
        rivals.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((first, lead)) = standing::first(rivals.iter().map(|(_, index, it)| ((*index, it), it))) {
            let may_beat =
                |it: &Standing| lead.value <= it.value && lead.high > (1.0 + WIDEST_GAP) * it.value && it.value > 0.0;
            let is_doubtful = rivals.iter().any(|(_, index, it)| *index != first && may_beat(it));
            marks[first] = if lead.is_floor || is_doubtful { Mark::Undecided } else { Mark::Best };
        }
    }
    marks
}
