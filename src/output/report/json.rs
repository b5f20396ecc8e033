use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value, json};

use super::{Group, Report, Status};
use crate::error::Error;
use crate::input::scenario::FORMAT_VERSION;
use crate::model::metric::Metric;
use crate::numerics::stats::Interval;
use crate::theory::{Estimate, Theory};
use crate::warning::Warning;

/// A result's keys in JSON.
pub trait Fields {
    /// The keys that an invalid point has as well, as null.
    const ALWAYS: &[&str];

    fn fields(&self) -> Map<String, Value>;
}

impl Fields for Estimate {
    const ALWAYS: &[&str] = &["t_hat", "c_hat"];

    fn fields(&self) -> Map<String, Value> {
        object([
            ("status", Status::Ok.to_string().into()),
            ("t_hat", self.t_hat().into()),
            ("c_hat", self.c_hat().into()),
        ])
    }
}

impl Fields for Report {
    const ALWAYS: &[&str] =
        &["latency", "wait", "cost", "waste", "utilization", "capacity", "success_rate", "estimate", "theory"];

    fn fields(&self) -> Map<String, Value> {
        let mut fields = object([
            ("status", self.status.to_string().into()),
            ("engine", self.engine.to_string().into()),
            ("jobs", self.jobs.into()),
            ("replications", self.replications.into()),
            ("warmup", self.warmup.into()),
            ("arrival_rate", self.arrival_rate.into()),
        ]);
        fields.extend(self.code.clone().map(|code| ("code".into(), code)));
        fields.extend(self.backend.clone().map(|backend| ("backend".into(), backend.into())));
        fields.extend(self.speeds().map(|speeds| ("speeds".into(), speeds.into())));
        let is_stable = self.status != Status::Unstable;
        add_metrics(&self.metrics, is_stable, &mut fields);
        for group @ Group { path, jobs, metrics } in &self.groups {
            let mut place = &mut fields;
            for name in path {
                place = place.entry(name).or_insert(json!({})).as_object_mut().expect("no metric has a group's name");
            }
            place.extend(jobs.map(|jobs| ("jobs".into(), jobs.into())));
            add_metrics(metrics, is_stable || group.is_metastable(), place);
        }
        fields.extend(self.adapted_r.map(|r| ("adapt".into(), json!({"r": r}))));
        fields.insert("estimate".into(), json!({"t_hat": self.estimate.t_hat(), "c_hat": self.estimate.c_hat()}));
        let theory = |known: &Theory| json!({"name": known.name(), "metric": known.metric(), "kind": known.kind().to_string(), "value": known.value()});
        fields.insert("theory".into(), self.theory.iter().map(theory).collect());
        fields.insert("warnings".into(), warnings(&self.warnings));
        if self.scenario.is_some() {
            fields.insert("tail".into(), tail(&self.tail));
        }
        fields
    }
}

fn add_metrics(metrics: &[(Metric, Option<Interval>)], has_latency: bool, fields: &mut Map<String, Value>) {
    for &(metric, value) in metrics {
        let name = metric.to_string();
        let (group, statistic) = name.split_once('.').unwrap_or((&name, ""));
        let place = fields.entry(group).or_insert(Value::Null);
        match statistic {
            _ if !has_latency && metric.needs_stability() => {}
            "" => *place = value.map(interval).into(),
            _ => place[statistic] = value.map(interval).into(),
        }
    }
}

pub fn object<const N: usize>(entries: [(&str, Value); N]) -> Map<String, Value> {
    entries.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

pub fn interval(Interval { value, low, high }: Interval) -> Value {
    json!({"value": value, "low": low, "high": high})
}

pub fn tail(tail: &[(f64, Interval)]) -> Value {
    tail.iter().map(|&(share, latency)| json!({"share": share, "latency": interval(latency)})).collect()
}

pub fn warnings(warnings: &[Warning]) -> Value {
    warnings.iter().map(|warning| json!({"code": warning.code(), "message": warning.message()})).collect()
}

pub fn point<T: Fields>(keys: &[String], labels: &[Value], result: Result<&T, &Error>) -> Value {
    let mut point = object([("point", keys.iter().cloned().zip(labels.iter().cloned()).collect())]);
    match result {
        Ok(result) => point.extend(result.fields()),
        Err(error) => {
            point.extend(object([("status", Status::Invalid.to_string().into()), ("error", error.to_string().into())]));
            point.extend(T::ALWAYS.iter().map(|&key| (key.into(), Value::Null)));
            point.insert("warnings".into(), json!([]));
        }
    }
    point.into()
}

pub const NO_POINTS: Option<std::iter::Empty<Value>> = None;

/// What a command prints. `points` are made one at a time, as there may be a million.
pub fn document(
    scenario: Option<&Value>,
    fields: Map<String, Value>,
    points: Option<impl Iterator<Item = Value> + Clone>,
) -> String {
    struct List<I>(I);

    impl<I: Iterator<Item = Value> + Clone> Serialize for List<I> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.clone())
        }
    }

    let mut head = object([("version", FORMAT_VERSION.into()), ("kofn", env!("CARGO_PKG_VERSION").into())]);
    head.extend(scenario.map(|scenario| ("scenario".into(), scenario.clone())));
    let mut bytes = Vec::new();
    let write = || {
        let mut serializer = serde_json::Serializer::pretty(&mut bytes);
        let mut map = serializer.serialize_map(None)?;
        head.iter().chain(&fields).try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        points.map(|points| map.serialize_entry("points", &List(points))).transpose()?;
        map.end()
    };
    write().expect("JSON values can be written to memory");
    String::from_utf8(bytes).expect("JSON is UTF-8") + "\n"
}
