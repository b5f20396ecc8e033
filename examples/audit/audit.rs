//! Compares the runs of random scenarios with far longer ones. The tests run a small audit too.
#![allow(dead_code)]

#[path = "scenarios.rs"]
mod scenarios;

use std::collections::BTreeMap;
use std::ops::Range;

use kofn::{ErrorKind, Interval, Report, Rng, Scenario, Status};
use rayon::prelude::*;
use serde_json::{Value, json};

pub const METRICS: [&str; 4] = ["latency.mean", "latency.p99", "cost.mean", "success_rate"];
const LONGER: u64 = 30;
/// A first run that needs more jobs than this is `imprecise`, which bounds the time that a long one takes.
const MOST_JOBS: u64 = 200_000;
/// The long run starts from this many jobs for each server.
const BACKLOG: u64 = 100;
/// An error of this many times the interval, or five standard errors, is no chance.
const FAR: f64 = 2.5;

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Audit(Vec<Trial>);

struct Trial {
    scenario: Value,
    status: String,
    /// For each of the metrics that both runs know, how far apart they are, in units of what their intervals allow.
    distances: BTreeMap<&'static str, f64>,
}

impl Audit {
    /// One scenario for each of the `seeds`. Each that misses is told to `tell`.
    pub fn of(seeds: Range<u64>, precision: f64, tell: &(dyn Fn(String) + Sync)) -> Result<Self, String> {
        let trial = |seed| {
            let trial = Trial::new(seed, precision).map_err(|error| format!("seed {seed}: {error}"))?;
            for (metric, distance) in trial.distances.iter().filter(|(_, distance)| **distance > 1.0) {
                tell(format!("seed {seed}: {metric} is {distance:.2} intervals off in {}", trial.scenario));
            }
            Ok(trial)
        };
        // Each thread has one scenario at a time, which bounds the memory.
        seeds.par_bridge().map(trial).collect::<Result<_, _>>().map(Self)
    }

    pub fn statuses(&self) -> String {
        let mut counts = BTreeMap::new();
        self.0.iter().for_each(|trial| *counts.entry(&trial.status).or_insert(0) += 1);
        format!("{counts:?}")
    }

    /// The intervals of a `metric` that missed, and all that were compared.
    pub fn misses(&self, metric: &str) -> (usize, usize) {
        let distances = || self.0.iter().filter_map(|trial| trial.distances.get(metric));
        (distances().filter(|&&distance| distance > 1.0).count(), distances().count())
    }

    pub fn far_off(&self) -> usize {
        self.0.iter().filter(|trial| trial.distances.values().any(|&distance| distance > FAR)).count()
    }

    /// The keys that no scenario had whose runs were compared.
    pub fn unused_keys(&self) -> Vec<&'static str> {
        let is_used = |key: &str| {
            let pointer = format!("/{}", key.replace('.', "/"));
            self.0.iter().any(|trial| !trial.distances.is_empty() && trial.scenario.pointer(&pointer).is_some())
        };
        scenarios::KEYS.into_iter().filter(|key| !is_used(key)).collect()
    }

    pub fn holds(&self) -> bool {
        let is_chance = |(misses, compared)| misses <= by_chance(compared);
        self.far_off() == 0 && METRICS.iter().all(|metric| is_chance(self.misses(metric)))
    }
}

/// The most of this many 95% intervals that may miss, at three standard deviations.
pub fn by_chance(intervals: usize) -> usize {
    let expected = 0.05 * intervals as f64;
    (expected + 3.0 * (0.95 * expected).sqrt()) as usize
}

impl Trial {
    fn new(seed: u64, precision: f64) -> Result<Self, Failure> {
        let (mut rng, folder) = (Rng::new(seed), tempfile::tempdir()?);
        let run = |scenario: &Value| kofn::run(&Scenario::from_json(&scenario.to_string())?);
        // Keys are drawn blindly, and many do not go together.
        let (scenario, first) = loop {
            let mut scenario = scenarios::random(&mut rng, folder.path())?;
            for (key, value) in [("seed", json!(seed)), ("precision", json!(precision)), ("max_jobs", json!(MOST_JOBS))]
            {
                scenario["run"][key] = value;
            }
            match run(&scenario) {
                Err(error) if error.kind() == ErrorKind::Input => {}
                first => break (scenario.clone(), first.map_err(|error| format!("{error} in {scenario}"))?),
            }
        };
        let status = first.status().to_string();
        if first.status() != Status::Ok {
            return Ok(Self { scenario, status, distances: BTreeMap::new() });
        }
        let long = run(&lengthened(&scenario, &first)).map_err(|error| format!("{error} in {scenario}"))?;
        let distance = |metric| match (first.metric(metric)?, long.metric(metric)) {
            _ if long.status() == Status::Unstable => Some(f64::INFINITY),
            (first, long) => Some(distance(first, long?)),
        };
        let distances = METRICS.into_iter().filter_map(|metric| Some((metric, distance(metric)?))).collect();
        Ok(Self { scenario, status, distances })
    }
}

/// The scenario of the long run, on other jobs than the `first`.
fn lengthened(scenario: &Value, first: &Report) -> Value {
    let (mut long, run) = (scenario.clone(), &scenario["run"]);
    long["run"] = json!({"seed": run["seed"].as_u64().map(|seed| !seed), "jobs": LONGER * first.jobs()});
    if scenario.get("trace").is_some() {
        let replays = (LONGER * first.jobs() / scenarios::TRACED_JOBS).min(1024);
        long["run"] = json!({"seed": long["run"]["seed"], "replications": replays});
    } else if let Some(batch) = run.get("batch") {
        long["run"]["batch"] = batch.clone();
    } else {
        long["run"]["backlog"] = json!(scenario["n"].as_u64().map(|n| BACKLOG * n));
    }
    // A load would be a share of another estimate of the capacity.
    if long.as_object_mut().and_then(|keys| keys.remove("load")).is_some() {
        let report: Value = serde_json::from_str(&first.to_json()).unwrap_or_default();
        long["arrival_rate"] = report["arrival_rate"].clone();
    }
    long
}

fn distance(a: Interval, b: Interval) -> f64 {
    let (low, high) = if a.value < b.value { (a, b) } else { (b, a) };
    // Results are rounded to ten digits.
    (high.value - low.value) / (low.high - low.value).hypot(high.value - high.low).max(1e-9 * high.value).max(1e-300)
}
