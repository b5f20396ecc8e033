//! Lists of metrics, which JSON nests by their dotted names.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::{self, Fields};
use crate::model::Metric;
use crate::numerics::Interval;

/// Each metric with its interval. A metric that is infinite or unknown has none.
pub type Metrics = Vec<(Metric, Option<Interval>)>;

/// Metrics under a key of their own: those of a class, the differences from a baseline, or those before a collapse.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The keys that lead from the top of a report to the group.
    pub path: Vec<String>,
    pub jobs: Option<u64>,
    pub metrics: Metrics,
}

impl Group {
    pub fn new(path: &[&str], jobs: u64, metrics: Metrics) -> Self {
        Self { path: path.iter().map(|&key| key.into()).collect(), jobs: Some(jobs), metrics }
    }

    /// Whether it has what jobs go through in an unstable system, until that collapses.
    pub fn is_metastable(&self) -> bool {
        self.path == ["metastable"]
    }

    pub fn get(&self, metric: Metric) -> Option<Interval> {
        find(&self.metrics, metric)
    }

    /// Adds the group to the `fields` of a report.
    pub(super) fn nest(&self, is_stable: bool, mut fields: &mut Fields) {
        for name in &self.path {
            fields = fields.entry(name).or_insert(json!({})).as_object_mut().expect("no metric has a group's name");
        }
        fields.extend(self.jobs.map(|jobs| ("jobs".into(), jobs.into())));
        nest(&self.metrics, is_stable || self.is_metastable(), fields);
    }

    /// Finds every object within `saved` that holds metrics. `path` leads to `saved` itself.
    pub(super) fn gather(path: Vec<String>, saved: &Value, groups: &mut Vec<Self>) -> serde_json::Result<()> {
        let (metrics, jobs) = (gather(saved)?, saved["jobs"].as_u64());
        groups.extend((!metrics.is_empty()).then(|| Self { path: path.clone(), jobs, metrics }));
        for (key, inner) in saved.as_object().into_iter().flatten() {
            // The names within these are the user's.
            if inner.is_object() && !(path.is_empty() && ["scenario", "point", "code"].contains(&key.as_str())) {
                Self::gather([&path[..], std::slice::from_ref(key)].concat(), inner, groups)?;
            }
        }
        Ok(())
    }
}

pub fn find(metrics: &[(Metric, Option<Interval>)], metric: Metric) -> Option<Interval> {
    metrics.iter().find(|(known, _)| *known == metric)?.1
}

/// Adds `metrics` to `fields`. In a system that is not stable, `latency` and `wait` are each a single null.
pub fn nest(metrics: &Metrics, is_stable: bool, fields: &mut Fields) {
    for (metric, found) in metrics {
        let name = metric.to_string();
        let (key, statistic) = name.split_once('.').unwrap_or((&name, ""));
        let place = fields.entry(key).or_insert(Value::Null);
        match statistic {
            _ if !is_stable && metric.needs_stability() => {}
            "" => *place = json::to_value(found),
            _ => place[statistic] = json::to_value(found),
        }
    }
}

/// The inverse of [`nest`]. A single null for `latency` or `wait` becomes an unknown mean.
pub fn gather(saved: &Value) -> serde_json::Result<Metrics> {
    let mut metrics = Vec::new();
    let mut add = |name: String, value: &Value| {
        // A class may have the name of a metric, but it has no `value`.
        if let Some(metric) = Metric::parse(&name).filter(|_| !value.is_object() || value.get("value").is_some()) {
            metrics.push((metric, json::read(value)?));
        }
        serde_json::Result::Ok(())
    };
    for (key, value) in saved.as_object().into_iter().flatten() {
        add(key.clone(), value)?;
        match value {
            Value::Null => add(format!("{key}.mean"), value)?,
            Value::Object(inner) => inner.iter().try_for_each(|(name, value)| add(format!("{key}.{name}"), value))?,
            _ => {}
        }
    }
    Ok(metrics)
}
