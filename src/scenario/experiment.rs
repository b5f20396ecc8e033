//! One system and how to run it, read from a scenario's JSON.

use serde_json::{Map, Value, json};

use super::distribution::{Reader, Sources};
use super::expect::{self, Expectation, Scope};
use super::job::Job;
use super::node::{Node, Object, join};
use super::population::{MAX_SERVERS, Population};
use super::{conditions, policy, trace};
use crate::code::Scheme;
use crate::engine::{Length, Saturations, Settings};
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::stats::RESOLUTION;
use crate::system::{Arrivals, Discipline, Placement, System};
use crate::warning::Warning;

/// Of scenarios and of results.
pub const FORMAT_VERSION: u64 = 1;
const MAX_JOBS: u64 = 1_000_000_000_000_000;
const MAX_BATCH: u64 = 10_000_000;
const MAX_REPLICATIONS: u64 = 1024;
const MAX_QUANTILES: usize = 100;

pub const KEYS: [&str; 32] = [
    "n",
    "r_f",
    "r",
    "k",
    "arrival_rate",
    "load",
    "interarrival",
    "trace",
    "service",
    "job_size",
    "classes",
    "code",
    "shape",
    "machine",
    "network",
    "overhead",
    "split",
    "cancel",
    "speeds",
    "hedge",
    "deadline",
    "failures",
    "serving",
    "policy",
    "adapt",
    "run",
    "sweep",
    "optimize",
    "expect",
    "version",
    "description",
    "$schema",
];
pub const ARRIVAL_KEYS: [&str; 3] = ["arrival_rate", "load", "interarrival"];
pub(super) const RUN_KEYS: [&str; 9] =
    ["seed", "precision", "metric", "max_jobs", "jobs", "quantiles", "warmup", "replications", "batch"];

#[derive(Debug, Clone)]
pub struct Experiment {
    pub system: System,
    /// What `system` is made from, and the code for its r.
    pub job: Job,
    pub scheme: Option<Scheme>,
    pub arrivals: Arrivals,
    pub settings: Settings,
    pub expect: Vec<Expectation>,
    /// The greatest r that `optimize` may choose.
    pub r_max: Option<usize>,
    /// The greatest mean cost that it may choose.
    pub budget: Option<f64>,
    pub warnings: Vec<Warning>,
    pub saturations: Saturations,
}

impl Experiment {
    pub fn read(document: &Value, sources: &Sources) -> Result<Self> {
        check_version(&Node::root(document))?;
        if let Some(key) = RUN_KEYS.into_iter().find(|key| document.get(key).is_some()) {
            return Err(Error::input(format!("unknown key; did you mean `run.{key}`?")).at(key));
        }
        let top = Node::root(document).object(&KEYS)?;
        top.optional("description", |node| node.text())?;
        top.optional("$schema", |node| node.text())?;

        let mut reader = Reader::new(sources);
        let discipline =
            top.optional("policy", policy::read)?.unwrap_or(Discipline::Fcfs { placement: Placement::Random });
        let nothing = json!({});
        let section = |key: &str| top.get(key).unwrap_or(Node { key: key.into(), value: &nothing });
        let scope = Scope { batch: document["run"].get("batch").is_some(), trace: top.get("trace").is_some() };
        let expect = expect::read(&section("expect"), scope)?;
        let settings = settings(&section("run"), &expect, scope)?;
        let optimize = section("optimize").object(&["r_max", "budget"])?;
        let r_max = optimize.optional("r_max", |node| node.count(1..=MAX_SERVERS))?.map(|r_max| r_max as usize);
        let budget = optimize.optional("budget", |node| node.non_negative())?;
        let arrivals = arrivals(&top, &mut reader);
        reader.conditions = conditions::read(&top, settings.seed, scope.batch || scope.trace, &mut reader)?;
        let Population { system, job, scheme, warnings } = Population::read(&top, &discipline, &mut reader)?;
        let arrivals = arrivals?;
        conditions::check(&system)?;
        if system.conditions.serving.is_some()
            && (scope.batch || matches!(arrivals, Arrivals::Rate(0.0) | Arrivals::Load(0.0)))
        {
            let message =
                "needs a steady stream of queries to fill its groups; give a rate above 0, and no `run.batch`";
            return Err(Error::out_of_range(message).at("serving"));
        }
        expect.iter().try_for_each(|entry| entry.check_against(&system))?;
        if system.adapt.is_some() && matches!(arrivals, Arrivals::Rate(0.0) | Arrivals::Load(0.0)) {
            let message = "has nothing to learn from, as at a rate of 0 each job is alone; give a small rate instead";
            return Err(Error::out_of_range(message).at("adapt"));
        }
        if settings.batch > Some(1) && matches!(arrivals, Arrivals::Rate(0.0) | Arrivals::Load(0.0)) {
            let message =
                "needs jobs that meet, which at a rate of 0 they never do; for all at once, give `interarrival`: 0";
            return Err(Error::out_of_range(message).at("run.batch"));
        }
        Ok(Self {
            system,
            job,
            scheme,
            arrivals,
            settings,
            expect,
            r_max,
            budget,
            warnings,
            saturations: Saturations::default(),
        })
    }

    /// The same with k ≤ `r` ≤ `r_f` ≤ n. A code may refuse that r.
    pub fn with_r(&self, r_f: usize, r: usize) -> Result<Self> {
        let Population { system, scheme, warnings, .. } =
            Population::of(self.job.clone(), [self.system.n, r_f, r], &self.system.discipline)?;
        Ok(Self { system, scheme, warnings, ..self.clone() })
    }

    /// The code as output describes it.
    pub fn code(&self) -> Option<Value> {
        self.job.code.as_ref().zip(self.scheme.as_ref()).map(|(code, scheme)| code.describe(scheme))
    }

    /// The `document` that this was read from, with its defaults written out.
    pub fn resolved(&self, document: &Value) -> Value {
        let System { n, r_f, r, k, ref mix, .. } = self.system;
        let mut resolved = Map::new();
        resolved.insert("version".into(), FORMAT_VERSION.into());
        let mut copy = |key: &str, value: Option<Value>| {
            resolved.extend(value.or(document.get(key).cloned()).map(|v| (key.into(), v)))
        };
        copy("description", None);
        for (key, count) in [("n", n), ("r_f", r_f), ("r", r), ("k", k)] {
            // Classes and traces have their own.
            copy(key, mix.is_none().then(|| count.into()));
        }
        ARRIVAL_KEYS
            .into_iter()
            .chain(["trace", "service", "job_size", "classes", "code", "shape", "network", "overhead"])
            .chain(["split", "cancel", "speeds", "hedge", "deadline", "failures", "serving"])
            .for_each(|key| copy(key, None));
        copy("policy", Some(policy::to_json(&self.system)));
        copy("adapt", None);
        copy("run", Some(run_json(&self.settings)));
        copy("optimize", None);
        copy("expect", None);
        copy("machine", None);
        resolved.into()
    }
}

/// A later format may have keys that this one lacks, so its number is the first thing to tell.
pub(super) fn check_version(node: &Node<'_>) -> Result<()> {
    match node.value.get("version").filter(|version| version.as_f64() != Some(FORMAT_VERSION as f64)) {
        Some(version) => {
            let message =
                format!("is {version}, but this kofn reads version {FORMAT_VERSION}; correct it, or upgrade kofn");
            Err(Error::input(message).at(join(&node.key, "version")))
        }
        None => Ok(()),
    }
}

fn arrivals(top: &Object<'_>, reader: &mut Reader<'_>) -> Result<Arrivals> {
    if let Some(trace) = top.get("trace") {
        top.exclusive(
            &["trace"],
            if trace::is_timed(trace.value) { &ARRIVAL_KEYS } else { &["load", "interarrival"] },
        )?;
        if trace::is_timed(trace.value) {
            return Ok(Arrivals::Traced);
        }
        let rate = top.require("arrival_rate", "λ, as a `credence` trace has no times of arrival")?.non_negative()?;
        let scale = trace.value["arrival_scale"].as_f64().unwrap_or(1.0);
        return Ok(Arrivals::Rate(if rate == 0.0 { 0.0 } else { rate / scale }));
    }
    top.exclusive(&["arrival_rate"], &["load", "interarrival"])?;
    top.exclusive(&["load"], &["interarrival"])?;
    if let Some(gaps) = top.get("interarrival") {
        return reader.read(&gaps).map(Arrivals::Renewal);
    }
    match top.get("load") {
        Some(load) => load.non_negative().map(Arrivals::Load),
        None => {
            let meaning = "λ (0 for jobs that never meet), or else `load`, `interarrival` or `trace`";
            top.require("arrival_rate", meaning)?.non_negative().map(Arrivals::Rate)
        }
    }
}

fn settings(node: &Node<'_>, expect: &[Expectation], scope: Scope) -> Result<Settings> {
    let run = node.object(&RUN_KEYS)?;
    if let Some(node) = ["jobs", "warmup", "batch"].into_iter().find_map(|key| run.get(key)).filter(|_| scope.trace) {
        let message = "cannot go with a trace, all of whose jobs count; to fix the work, give `run.replications`";
        return Err(Error::input(message).at(node.key));
    }
    run.exclusive(&["jobs"], &["precision", "max_jobs"])?;
    let batch = run.optional("batch", |node| node.count(1..=MAX_BATCH))?;
    run.exclusive(&["batch"], &["warmup"])?;
    let metric = run.optional("metric", |node| stopping_metric(&node, scope))?.unwrap_or(Metric::MEAN_LATENCY);
    let replications = run.optional("replications", |node| node.count(2..=MAX_REPLICATIONS))?;

    // An interval needs two replications, and each of them needs a batch.
    let fewest = (replications.unwrap_or(2) - 1) * batch.unwrap_or(1) + 1;
    let jobs = |node: Node<'_>| match node.count(1..=MAX_JOBS)? {
        jobs if jobs < fewest => {
            Err(node.out_of_range(&format!("at least {fewest}, so that every replication gets work")))
        }
        jobs => Ok(jobs),
    };
    let precision = |node: Node<'_>| match metric.level() {
        Some(_) => node.number_where(
            |x| (RESOLUTION..1.0).contains(&x),
            "from 0.0005, to which quantiles are resolved, to below 1",
        ),
        None => node.number_where(|x| 0.0 < x && x < 1.0, "between 0 and 1, such as 0.01 for ±1%"),
    };
    let length = match run.optional("jobs", jobs)? {
        Some(jobs) => Length::Jobs(jobs),
        None => Length::Precision {
            target: run.optional("precision", precision)?.unwrap_or(Length::DEFAULT_PRECISION),
            max_jobs: run.optional("max_jobs", jobs)?.unwrap_or(Length::DEFAULT_MAX_JOBS.max(fewest)),
        },
    };

    let mut quantiles = run.optional("quantiles", levels)?.unwrap_or_else(|| vec![0.5, 0.9, 0.99, 0.999]);
    quantiles.extend(expect.iter().filter_map(Expectation::any_metric).chain([metric]).filter_map(Metric::level));
    quantiles.sort_by(f64::total_cmp);
    quantiles.dedup();
    Ok(Settings {
        seed: run.optional("seed", |node| node.count(0..=u64::MAX))?.unwrap_or(1),
        length,
        is_precision_given: run.get("precision").is_some(),
        metric,
        quantiles,
        warmup: run.optional("warmup", |node| node.count(0..=MAX_JOBS))?,
        replications: replications.map(|count| count as usize),
        batch,
    })
}

fn stopping_metric(node: &Node<'_>, scope: Scope) -> Result<Metric> {
    match Metric::parse(node.text()?) {
        Some(metric) if scope.lacks(metric).is_some() => {
            Err(node
                .out_of_range(&format!("another metric, unless {} is given", scope.lacks(metric).unwrap_or_default())))
        }
        Some(Metric::Utilization | Metric::Capacity | Metric::Availability | Metric::Reconstructed | Metric::Accuracy) | None => Err(node.expected(
            "latency.mean, a quantile such as latency.p99, the same for wait, cost.mean, waste.mean, makespan or success_rate",
        )),
        Some(metric) => Ok(metric),
    }
}

fn levels(node: Node<'_>) -> Result<Vec<f64>> {
    match node.value.as_array().map(Vec::len) {
        Some(0) => Ok(Vec::new()),
        Some(count) if count > MAX_QUANTILES => {
            Err(node.out_of_range(&format!("within the limit of {MAX_QUANTILES} levels")))
        }
        _ => node
            .items()?
            .map(|level| level.number_where(|x| 0.0 < x && x < 1.0, "between 0 and 1, such as 0.99"))
            .collect(),
    }
}

fn run_json(settings: &Settings) -> Value {
    let mut run = match settings.length {
        Length::Jobs(jobs) => json!({"seed": settings.seed, "jobs": jobs}),
        Length::Precision { target, max_jobs } => {
            json!({"seed": settings.seed, "precision": target, "max_jobs": max_jobs})
        }
    };
    run["metric"] = settings.metric.to_string().into();
    run["quantiles"] = settings.quantiles.clone().into();
    let replications = settings.replications.map(|count| count as u64);
    for (key, count) in [("warmup", settings.warmup), ("replications", replications), ("batch", settings.batch)] {
        if let Some(count) = count {
            run[key] = count.into();
        }
    }
    run
}
