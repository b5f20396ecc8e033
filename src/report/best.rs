//! The best r of a sweep.

use std::collections::HashMap;

use serde_json::Value;

/// Whether λ is a share of the capacity in `scenario`, and so changes with r.
pub fn is_by_load(scenario: &Value) -> bool {
    let sweep = &scenario["sweep"];
    let cases = sweep["case"].as_object().into_iter().flat_map(|cases| cases.values());
    (scenario.get("load").is_some() && sweep.get("arrival_rate").is_none())
        || cases.chain([sweep]).any(|keys| keys.get("load").is_some())
}

/// For each point, whether it has the least value among those that differ from it in r alone.
///
/// Of equal values the smallest r is taken. No point is the best unless r is varied, and λ stays as it is.
pub fn mark<'a>(
    scenario: &Value,
    keys: &[String],
    points: impl Iterator<Item = (&'a [Value], Option<f64>)>,
) -> Vec<bool> {
    let r = keys.iter().position(|key| key == "r").filter(|_| !is_by_load(scenario));
    let mut marks = Vec::new();
    let mut least: HashMap<Vec<&Value>, (usize, _)> = HashMap::new();
    let mut values_of_r = std::collections::HashSet::new();
    for (index, (labels, value)) in points.enumerate() {
        marks.push(false);
        let Some(r) = r else { continue };
        values_of_r.insert(&labels[r]);
        if let Some(rank) = value.map(|value| (value, labels[r].as_f64())) {
            let best = least.entry(labels[..r].iter().chain(&labels[r + 1..]).collect()).or_insert((index, rank));
            if rank < best.1 {
                *best = (index, rank);
            }
        }
    }
    least.values().for_each(|&(index, _)| marks[index] = values_of_r.len() > 1);
    marks
}
