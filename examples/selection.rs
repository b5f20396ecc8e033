//! How often `optimize` keeps its guarantee, on systems whose every candidate has a formula.
//!
//! `cargo run --release --example selection -- [SEEDS]`

use std::process::ExitCode;

use itertools::Itertools;
use kofn::{Error, Scenario, Status};
use rayon::prelude::*;

/// The default of `run.precision`.
const PRECISION: f64 = 0.01;

/// The mean and the variance of the k-th smallest of r exponential times of rate 1.
fn order(k: usize, r: usize) -> (f64, f64) {
    let spacings = || (r + 1 - k..=r).map(|rate| 1.0 / rate as f64);
    (spacings().sum(), spacings().map(|mean| mean * mean).sum())
}

/// The mean latency of ⌊n/r⌋ M/G/1 queues with service shift + X(k:r).
fn in_groups([n, r, k]: [usize; 3], shift: f64, lambda: f64) -> f64 {
    let ((delay, variance), lambda) = (order(k, r), lambda / (n / r) as f64);
    let mean = shift + delay;
    mean + lambda * (mean * mean + variance) / (2.0 * (1.0 - lambda * mean).max(0.0))
}

/// The 99th percentile of the time in M/M/c with a service rate of 1, where c − λ is not 1.
fn p99_of_mmc(servers: usize, lambda: f64) -> f64 {
    let spare = servers as f64 - lambda;
    let loses = (1..=servers).fold(1.0, |loses, count| lambda * loses / (count as f64 + lambda * loses));
    let waits = loses / (1.0 - lambda / servers as f64 * (1.0 - loses));
    let after_waiting = |time: f64| (spare * (-time).exp() - (-spare * time).exp()) / (spare - 1.0);
    let later = |time: f64| (1.0 - waits) * (-time).exp() + waits * after_waiting(time);
    let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
        middle if later(middle) > 0.01 => (middle, high),
        middle => (low, middle),
    };
    if spare > 0.0 { (0..60).fold((0.0, 1e4), halve).0 } else { f64::INFINITY }
}

struct System {
    name: &'static str,
    scenario: &'static str,
    /// The keys that are chosen, each with its least and its greatest value.
    keys: &'static [(&'static str, usize, usize)],
    /// The objective at some values of those, and the greatest ratio of a metric to its limit.
    truth: fn(&[usize]) -> (f64, f64),
    /// The share by which the objective may be above the least. It is 0 for a key.
    margin: f64,
}

const SYSTEMS: [System; 8] = [
    System {
        name: "3 of r in groups",
        scenario: r#"{"n": 60, "k": 3, "arrival_rate": 0.6, "policy": "gang:queue=group",
            "service": "exponential:rate=1,shift=1"}"#,
        keys: &[("r", 3, 60)],
        truth: |it| (in_groups([60, it[0], 3], 1.0, 0.6), 0.0),
        margin: PRECISION,
    },
    System {
        name: "1 of r in groups, load 0.64",
        scenario: r#"{"n": 60, "k": 1, "arrival_rate": 24, "policy": "gang:queue=group",
            "service": "exponential:rate=1,shift=0.04"}"#,
        keys: &[("r", 1, 60)],
        truth: |it| (in_groups([60, it[0], 1], 0.04, 24.0), 0.0),
        margin: PRECISION,
    },
    // In this one and the next, each r is 1.1% better than the last: just too much to be excused.
    System {
        name: "single jobs, the mean",
        scenario: r#"{"n": 90, "k": 1, "arrival_rate": 0, "policy": "gang", "service": "exponential:rate=1"}"#,
        keys: &[("r", 1, 90)],
        truth: |it| (order(1, it[0]).0, 0.0),
        margin: PRECISION,
    },
    System {
        name: "single jobs, p99",
        scenario: r#"{"n": 90, "k": 1, "arrival_rate": 0, "policy": "gang", "service": "exponential:rate=1",
            "run": {"metric": "latency.p99"}}"#,
        keys: &[("r", 1, 90)],
        truth: |it| (100f64.ln() / it[0] as f64, 0.0),
        margin: PRECISION,
    },
    // A job costs r + 3, which kofn has to find by simulation.
    System {
        name: "single jobs, a budget",
        scenario: r#"{"n": 20, "k": 3, "arrival_rate": 0, "service": "exponential:rate=1,shift=1",
            "optimize": {"budget": 12.85}}"#,
        keys: &[("r", 3, 20)],
        truth: |it| (1.0 + order(3, it[0]).0, (it[0] + 3) as f64 / 12.85),
        margin: PRECISION,
    },
    // In the last three, a better candidate breaks the bound by just too much to be excused.
    System {
        name: "M/M/c: least n, p99 bounded",
        scenario: r#"{"r": 1, "k": 1, "arrival_rate": 7.5, "policy": "gang", "service": "exponential:rate=1",
            "optimize": {"over": {"n": "1..100"}, "require": ["latency.p99<=4.73"], "minimize": "n"}}"#,
        keys: &[("n", 1, 100)],
        truth: |it| (it[0] as f64, p99_of_mmc(it[0], 7.5) / 4.73),
        margin: 0.0,
    },
    System {
        name: "groups: least n, mean bounded",
        scenario: r#"{"k": 3, "arrival_rate": 2, "policy": "gang:queue=group", "service": "exponential:rate=1,shift=1",
            "optimize": {"over": {"r": "3..20", "n": "20..100"}, "require": ["latency.mean<=2.08"], "minimize": "n"}}"#,
        keys: &[("r", 3, 20), ("n", 20, 100)],
        truth: |it| (it[1] as f64, in_groups([it[1], it[0], 3], 1.0, 2.0) / 2.08),
        margin: 0.0,
    },
    System {
        name: "groups: least cost, mean bounded",
        scenario: r#"{"n": 60, "split": true, "arrival_rate": 4, "policy": "gang:queue=group",
            "service": "exponential:rate=1,shift=1",
            "optimize": {"over": {"k": "1..30", "r": "1..30"}, "require": ["latency.mean<=0.772"], "minimize": "cost.mean"}}"#,
        keys: &[("k", 1, 30), ("r", 1, 30)],
        truth: |it| match (it[0], it[1], it[0] as f64) {
            (k, r, _) if k > r => (f64::INFINITY, f64::INFINITY),
            (k, r, parts) => {
                (r as f64 * (1.0 + order(k, r).0) / parts, in_groups([60, r, k], 1.0, 4.0 / parts) / parts / 0.772)
            }
        },
        margin: PRECISION,
    },
];

impl System {
    /// The objective and the ratio of every candidate.
    fn candidates(&self) -> Vec<(f64, f64)> {
        let values = self.keys.iter().map(|&(_, least, most)| least..=most).multi_cartesian_product();
        values.map(|values| (self.truth)(&values)).collect()
    }

    /// The same of the one that `optimize` chooses, if it is sure.
    fn choice(&self, seed: u64) -> Result<Option<(f64, f64)>, Error> {
        let optima = kofn::optimize(&Scenario::from_json(self.scenario)?.set("run.seed", seed)?)?;
        let optimum = optima.points()[0].result().map_err(Clone::clone)?;
        let best = optimum.best().filter(|_| optimum.status() == Status::Ok);
        let values: Option<Vec<usize>> = self.keys.iter().map(|key| best?.value(key.0)?.parse().ok()).collect();
        Ok(values.map(|values| (self.truth)(&values)))
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let seeds: u64 = std::env::args().nth(1).map_or(Ok(200), |count| count.parse())?;
    println!("{:<34}{:>12}{:>14}{:>11}{:>10}", "", "next worse", "next breaks", "guarantee", "the best");
    let mut all_hold = true;
    for system in SYSTEMS {
        let least = |of: &dyn Fn(f64, f64) -> Option<f64>| {
            system.candidates().into_iter().filter_map(|(value, ratio)| of(value, ratio)).reduce(f64::min)
        };
        let best = least(&|value, ratio| (ratio <= 1.0).then_some(value)).ok_or("no candidate is feasible")?;
        let worse = least(&|value, ratio| (ratio <= 1.0 && value > best).then_some(value / best));
        let breaks = least(&|value, ratio| (value < best).then_some(ratio));
        let [worse, breaks] =
            [worse, breaks].map(|it| it.map_or("".into(), |it| format!("{:.2}%", 100.0 * (it - 1.0))));

        let choices: Vec<_> = (1..=seeds).into_par_iter().map(|seed| system.choice(seed)).collect::<Result<_, _>>()?;
        // The guarantee would also allow a ratio within the precision of 1, which no good candidate here has.
        let within = |share: f64| {
            choices.iter().flatten().filter(|&&(value, ratio)| ratio <= 1.0 && value <= best * (1.0 + share)).count()
        };
        println!("{:<34}{worse:>12}{breaks:>14}{:>11}{:>10}", system.name, within(system.margin), within(0.0));
        all_hold &= within(system.margin) as f64 >= 0.95 * seeds as f64;
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
