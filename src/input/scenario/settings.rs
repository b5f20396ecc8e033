//! How long and how to run, as a scenario's `run` writes it.

use serde_json::{Value, json};

use super::expect::{Expectation, Scope};
use super::node::Node;
use crate::error::{Error, Result};
use crate::model::metric::Metric;
use crate::numerics::stats::RESOLUTION;
use crate::simulator::engine::{Length, Settings};

const MAX_JOBS: u64 = Length::MOST_JOBS;
const MAX_BATCH: u64 = 10_000_000;
const MAX_REPLICATIONS: u64 = 1024;
const MAX_QUANTILES: usize = 100;

pub const RUN_KEYS: [&str; 10] =
    ["seed", "precision", "metric", "max_jobs", "jobs", "quantiles", "warmup", "replications", "batch", "backlog"];

pub fn read(node: &Node<'_>, expect: &[Expectation], scope: Scope) -> Result<Settings> {
    let run = node.object(&RUN_KEYS)?;
    if let Some(node) =
        ["jobs", "warmup", "batch", "backlog"].into_iter().find_map(|key| run.get(key)).filter(|_| scope.trace)
    {
        let message = "cannot go with a trace, all of whose jobs count; to fix the work, give `run.replications`";
        return Err(Error::input(message).at(node.key));
    }
    run.exclusive(&["jobs"], &["precision", "max_jobs"])?;
    let batch = run.optional("batch", |node| node.count(1..=MAX_BATCH))?;
    run.exclusive(&["batch"], &["warmup", "backlog"])?;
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
        backlog: run.optional("backlog", |node| node.count(0..=MAX_BATCH))?,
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

pub fn to_json(settings: &Settings) -> Value {
    let mut run = match settings.length {
        Length::Jobs(jobs) => json!({"seed": settings.seed, "jobs": jobs}),
        Length::Precision { target, max_jobs } => {
            json!({"seed": settings.seed, "precision": target, "max_jobs": max_jobs})
        }
    };
    run["metric"] = settings.metric.to_string().into();
    run["quantiles"] = settings.quantiles.clone().into();
    let replications = settings.replications.map(|count| count as u64);
    let Settings { warmup, batch, backlog, .. } = *settings;
    for (key, count) in [("warmup", warmup), ("replications", replications), ("batch", batch), ("backlog", backlog)] {
        if let Some(count) = count {
            run[key] = count.into();
        }
    }
    run
}
