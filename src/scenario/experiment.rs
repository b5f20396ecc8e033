//! One system and how to run it, read from a scenario's JSON.

use serde_json::{Map, Value, json};

use super::distribution::{Reader, Sources};
use super::expect::{self, Expectation};
use super::job::Job;
use super::node::{Node, Object, join};
use crate::code::Scheme;
use crate::engine::{Length, Settings};
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::stats::RESOLUTION;
use crate::system::{Arrivals, Discipline, Placement, Queue, Release, System};
use crate::warning::Warning;

/// Of scenarios and of results.
pub const FORMAT_VERSION: u64 = 1;
const MAX_SERVERS: u64 = 1_000_000;
const MAX_JOBS: u64 = 1_000_000_000_000_000;
const MAX_BATCH: u64 = 10_000_000;
const MAX_REPLICATIONS: u64 = 1024;
const MAX_QUANTILES: usize = 100;

pub const KEYS: [&str; 21] = [
    "n",
    "r_f",
    "r",
    "k",
    "arrival_rate",
    "load",
    "interarrival",
    "service",
    "code",
    "shape",
    "machine",
    "network",
    "overhead",
    "policy",
    "run",
    "sweep",
    "optimize",
    "expect",
    "version",
    "description",
    "$schema",
];
pub const ARRIVAL_KEYS: [&str; 3] = ["arrival_rate", "load", "interarrival"];
const RUN_KEYS: [&str; 9] =
    ["seed", "precision", "metric", "max_jobs", "jobs", "quantiles", "warmup", "replications", "batch"];

const PLACEMENTS: [(&str, Placement); 2] = [("random", Placement::Random), ("group", Placement::Group)];
const RELEASES: [(&str, Release); 2] = [("job", Release::Job), ("task", Release::Task)];
const QUEUES: [(&str, Queue); 2] = [("central", Queue::Central), ("group", Queue::Group)];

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
}

impl Experiment {
    pub fn read(document: &Value, sources: &Sources) -> Result<Self> {
        check_version(&Node::root(document))?;
        let top = Node::root(document).object(&KEYS)?;
        top.optional("description", |node| node.text())?;
        top.optional("$schema", |node| node.text())?;

        let mut reader = Reader { sources, warnings: Vec::new() };
        let discipline =
            top.optional("policy", discipline)?.unwrap_or(Discipline::Fcfs { placement: Placement::Random });
        let nothing = json!({});
        let section = |key: &str| top.get(key).unwrap_or(Node { key: key.into(), value: &nothing });
        let expect = expect::read(&section("expect"), document["run"].get("batch").is_some())?;
        let settings = settings(&section("run"), &expect)?;
        let optimize = section("optimize").object(&["r_max", "budget"])?;
        let r_max = optimize.optional("r_max", |node| node.count(1..=MAX_SERVERS))?.map(|r_max| r_max as usize);
        let budget = optimize.optional("budget", |node| node.non_negative())?;
        let arrivals = arrivals(&top, &mut reader);
        let job = Job::read(&top, top.optional("k", count)?, &mut reader)?;
        let arrivals = arrivals?;
        let [n, r_f, r] = counts(&top, job.k, discipline)?;
        if settings.batch > Some(1) && matches!(arrivals, Arrivals::Rate(0.0) | Arrivals::Load(0.0)) {
            let message =
                "needs jobs that meet, which at a rate of 0 they never do; for all at once, give `interarrival`: 0";
            return Err(Error::out_of_range(message).at("run.batch"));
        }
        let (system, scheme, warnings) = build(&job, [n, r_f, r], discipline)?;
        Ok(Self { system, job, scheme, arrivals, settings, expect, r_max, budget, warnings })
    }

    /// The same with k ≤ `r` ≤ `r_f` ≤ n. A code may refuse that r.
    pub fn with_r(&self, r_f: usize, r: usize) -> Result<Self> {
        let (system, scheme, warnings) = build(&self.job, [self.system.n, r_f, r], self.system.discipline)?;
        Ok(Self { system, scheme, warnings, ..self.clone() })
    }

    /// The code as output describes it.
    pub fn code(&self) -> Option<Value> {
        self.job.code.as_ref().zip(self.scheme.as_ref()).map(|(code, scheme)| code.describe(scheme))
    }

    /// The `document` that this was read from, with its defaults written out.
    pub fn resolved(&self, document: &Value) -> Value {
        let System { n, r_f, r, k, discipline, .. } = self.system;
        let mut resolved = Map::new();
        resolved.insert("version".into(), FORMAT_VERSION.into());
        let mut copy = |key: &str, value: Option<Value>| {
            resolved.extend(value.or(document.get(key).cloned()).map(|v| (key.into(), v)))
        };
        copy("description", None);
        [("n", n), ("r_f", r_f), ("r", r), ("k", k)].into_iter().for_each(|(key, count)| copy(key, Some(count.into())));
        ARRIVAL_KEYS
            .into_iter()
            .chain(["service", "code", "shape", "network", "overhead"])
            .for_each(|key| copy(key, None));
        copy("policy", Some(policy_json(discipline)));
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

fn build(job: &Job, [n, r_f, r]: [usize; 3], discipline: Discipline) -> Result<(System, Option<Scheme>, Vec<Warning>)> {
    let scheme = job.scheme(r)?;
    let k = scheme.as_ref().map(Scheme::threshold).or(job.k).expect("a job has a k or a code");
    let (system, warnings) = job.system([n, r_f, r, k], scheme.as_ref(), discipline);
    Ok((system, scheme, warnings))
}

fn count(node: Node<'_>) -> Result<usize> {
    node.count(1..=MAX_SERVERS).map(|count| count as usize)
}

/// n, r_f and r.
fn counts(top: &Object<'_>, k: Option<usize>, discipline: Discipline) -> Result<[usize; 3]> {
    let n = count(top.require("n", "the number of servers")?)?;
    let (given_r_f, given_r) = (top.optional("r_f", count)?, top.optional("r", count)?);
    let (r_f, r) = (given_r_f.or(given_r).unwrap_or(n), given_r.or(given_r_f).unwrap_or(n));

    // Only the keys that were given are named, as the others follow them.
    let given = [("k", k), ("r", given_r), ("r_f", given_r_f), ("n", Some(n))];
    let given: Vec<(&str, usize)> = given.into_iter().filter_map(|(key, count)| Some((key, count?))).collect();
    if let Some(&[(low, a), (high, b)]) = given.windows(2).find(|pair| pair[0].1 > pair[1].1) {
        let message =
            format!("{low} = {a} is above {high} = {b}; lower {low} or raise {high}, so that k ≤ r ≤ r_f ≤ n");
        return Err(Error::out_of_range(message).at(low));
    }
    if matches!(discipline, Discipline::Gang { .. }) && r_f != r {
        let message =
            format!("r_f = {r_f} differs from r = {r}, but gang starts every task that it forks; leave r_f out");
        return Err(Error::out_of_range(message).at("r_f"));
    }
    Ok([n, r_f, r])
}

fn arrivals(top: &Object<'_>, reader: &mut Reader<'_>) -> Result<Arrivals> {
    top.exclusive(&["arrival_rate"], &["load", "interarrival"])?;
    top.exclusive(&["load"], &["interarrival"])?;
    if let Some(gaps) = top.get("interarrival") {
        return reader.read(&gaps).map(Arrivals::Renewal);
    }
    match top.get("load") {
        Some(load) => load.non_negative().map(Arrivals::Load),
        None => {
            let meaning = "λ (0 for jobs that never meet), or else `load` or `interarrival`";
            top.require("arrival_rate", meaning)?.non_negative().map(Arrivals::Rate)
        }
    }
}

fn discipline(node: Node<'_>) -> Result<Discipline> {
    fn option<T: Copy>(object: &Object<'_>, name: &str, choices: &[(&str, T)]) -> Result<T> {
        Ok(object.optional(name, |node| node.choice(choices))?.unwrap_or(choices[0].1))
    }
    type Build = fn(&Object<'_>) -> Result<Discipline>;
    let fcfs: Build = |object| Ok(Discipline::Fcfs { placement: option(object, "placement", &PLACEMENTS)? });
    let gang: Build = |object| {
        Ok(Discipline::Gang {
            release: option(object, "release", &RELEASES)?,
            queue: option(object, "queue", &QUEUES)?,
        })
    };
    let (build, object) =
        node.variant(&[("fcfs", (&["placement"], fcfs)), ("gang", (&["release", "queue"], gang))], &[])?;
    build(&object)
}

fn policy_json(discipline: Discipline) -> Value {
    fn name<T: PartialEq>(choices: &[(&'static str, T)], chosen: T) -> Option<&'static str> {
        choices.iter().find(|(_, meaning)| *meaning == chosen).map(|&(name, _)| name)
    }
    match discipline {
        Discipline::Fcfs { placement } => json!({"kind": "fcfs", "placement": name(&PLACEMENTS, placement)}),
        Discipline::Gang { release, queue } => {
            json!({"kind": "gang", "release": name(&RELEASES, release), "queue": name(&QUEUES, queue)})
        }
    }
}

fn settings(node: &Node<'_>, expect: &[Expectation]) -> Result<Settings> {
    let run = node.object(&RUN_KEYS)?;
    run.exclusive(&["jobs"], &["precision", "max_jobs"])?;
    let batch = run.optional("batch", |node| node.count(1..=MAX_BATCH))?;
    run.exclusive(&["batch"], &["warmup"])?;
    let metric =
        run.optional("metric", |node| stopping_metric(&node, batch.is_some()))?.unwrap_or(Metric::MEAN_LATENCY);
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
    quantiles.extend(expect.iter().filter_map(Expectation::metric).chain([metric]).filter_map(Metric::level));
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

fn stopping_metric(node: &Node<'_>, has_batch: bool) -> Result<Metric> {
    match Metric::parse(node.text()?) {
        Some(Metric::Makespan) if !has_batch => Err(node.out_of_range("another metric, unless `run.batch` is given")),
        Some(Metric::Utilization | Metric::Capacity | Metric::SuccessRate) | None => Err(node.expected(
            "latency.mean, a quantile such as latency.p99, the same for wait, cost.mean, waste.mean or makespan",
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
