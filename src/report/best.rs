//! The best r of a sweep.

use std::collections::HashMap;

use serde_json::Value;

/// For each point, whether it has the least value among those that differ from it in r alone.
///
/// Of equal values the first is taken. If r is not varied, no point is the best.
pub fn mark<'a>(keys: &[String], points: impl Iterator<Item = (&'a [Value], Option<f64>)>) -> Vec<bool> {
    let r = keys.iter().position(|key| key == "r");
    let mut marks = Vec::new();
    let mut least: HashMap<Vec<&Value>, (usize, f64)> = HashMap::new();
    let mut values_of_r = std::collections::HashSet::new();
    for (index, (labels, value)) in points.enumerate() {
        marks.push(false);
        let Some(r) = r else { continue };
        values_of_r.insert(&labels[r]);
        if let Some(value) = value {
            let best = least.entry(labels[..r].iter().chain(&labels[r + 1..]).collect()).or_insert((index, value));
            if value < best.1 {
                *best = (index, value);
            }
        }
    }
    least.values().for_each(|&(index, _)| marks[index] = values_of_r.len() > 1);
    marks
}
