//! The best r of a sweep.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// Whether λ is a share of the capacity in `scenario`, and so changes with r.
pub fn is_by_load(scenario: &Value) -> bool {
    let sweep = &scenario["sweep"];
    let cases = sweep["case"].as_object().into_iter().flat_map(|cases| cases.values());
    (scenario.get("load").is_some() && sweep.get("arrival_rate").is_none())
        || cases.chain([sweep]).any(|keys| keys.get("load").is_some())
}

/// Failing more often than another r by this much disqualifies one, whose latency is only of the lucky jobs.
const SUCCESS_MARGIN: f64 = 0.01;

/// For each point, with its value and its rate of success, whether it is the best of those that differ in r alone.
///
/// Of equal values the smallest r is taken. No point is the best unless r is varied, and λ stays as it is.
pub fn mark<'a>(
    scenario: &Value,
    keys: &[String],
    points: impl ExactSizeIterator<Item = (&'a [Value], Option<(f64, f64)>)>,
) -> Vec<bool> {
    let mut marks = vec![false; points.len()];
    let Some(r) = keys.iter().position(|key| key == "r").filter(|_| !is_by_load(scenario)) else { return marks };
    let mut rivals: HashMap<Vec<&Value>, Vec<_>> = HashMap::new();
    let mut values_of_r = HashSet::new();
    for (index, (labels, found)) in points.enumerate() {
        values_of_r.insert(&labels[r]);
        let entry = found.map(|(value, success)| ((value, labels[r].as_f64(), index), success));
        rivals.entry(labels[..r].iter().chain(&labels[r + 1..]).collect()).or_default().extend(entry);
    }
    for rivals in rivals.values().filter(|_| values_of_r.len() > 1) {
        let highest = rivals.iter().map(|&(_, success)| success).fold(0.0, f64::max);
        let ranks = rivals.iter().filter(|(_, success)| *success >= highest - SUCCESS_MARGIN).map(|&(rank, _)| rank);
        ranks.reduce(|a, b| if b < a { b } else { a }).into_iter().for_each(|(.., index)| marks[index] = true);
    }
    marks
}
