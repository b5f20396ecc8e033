//! How often `optimize` picks an r within its precision of the best, on systems whose every r has a formula.
//!
//! `cargo run --release --example selection -- [SEEDS]`

use std::process::ExitCode;

use kofn::{Scenario, Status};
use rayon::prelude::*;

/// The mean and the variance of the k-th smallest of r exponential times of rate 1.
fn order(k: usize, r: usize) -> (f64, f64) {
    let spacings = || (r - k + 1..=r).map(|rate| 1.0 / rate as f64);
    (spacings().sum(), spacings().map(|mean| mean * mean).sum())
}

/// The mean latency of ⌊n/r⌋ M/G/1 queues with service shift + X(k:r).
fn in_groups((n, k, shift): (usize, usize, f64), lambda: f64, r: usize) -> f64 {
    let ((delay, variance), lambda) = (order(k, r), lambda / (n / r) as f64);
    let mean = shift + delay;
    mean + lambda * (mean * mean + variance) / (2.0 * (1.0 - lambda * mean).max(0.0))
}

/// A name, a scenario, the greatest r within its budget, and the true metric at each r.
type System = (&'static str, &'static str, usize, fn(usize) -> f64);

const SYSTEMS: [System; 5] = [
    (
        "3 of r in groups, n = 60",
        r#"{"n": 60, "k": 3, "arrival_rate": 0.6, "policy": "gang:queue=group", "service": "exponential:rate=1,shift=1"}"#,
        60,
        |r| in_groups((60, 3, 1.0), 0.6, r),
    ),
    (
        "1 of r in groups, load 0.64",
        r#"{"n": 60, "k": 1, "arrival_rate": 24, "policy": "gang:queue=group", "service": "exponential:rate=1,shift=0.04"}"#,
        60,
        |r| in_groups((60, 1, 0.04), 24.0, r),
    ),
    // In this one and the next, each r is 1.1% better than the last: just too much to be excused.
    (
        "single jobs, the mean",
        r#"{"n": 90, "k": 1, "arrival_rate": 0, "policy": "gang", "service": "exponential:rate=1"}"#,
        90,
        |r| order(1, r).0,
    ),
    (
        "single jobs, p99",
        r#"{"n": 90, "k": 1, "arrival_rate": 0, "policy": "gang", "service": "exponential:rate=1", "run": {"metric": "latency.p99"}}"#,
        90,
        |r| 100f64.ln() / r as f64,
    ),
    // A job costs r + 3, which kofn has to find by simulation.
    (
        "single jobs, a budget",
        r#"{"n": 20, "k": 3, "arrival_rate": 0, "service": "exponential:rate=1,shift=1", "optimize": {"budget": 12.85}}"#,
        9,
        |r| 1.0 + order(3, r).0,
    ),
];

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let seeds: u64 = std::env::args().nth(1).map_or(Ok(200), |count| count.parse())?;
    println!("{:<30}{:>8}{:>12}{:>12}{:>10}", "", "best r", "runner-up", "within 1%", "the best");
    let mut all_hold = true;
    for (name, scenario, most, truth) in SYSTEMS {
        let least = serde_json::from_str::<serde_json::Value>(scenario)?["k"].as_u64().unwrap_or(1) as usize;
        let mut ranking: Vec<usize> = (least..=most).collect();
        ranking.sort_by(|&a, &b| truth(a).total_cmp(&truth(b)));
        let excess = |r: usize| truth(r) / truth(ranking[0]) - 1.0;

        let scenario = Scenario::from_json(scenario)?;
        let pick = |seed| {
            let optima = kofn::optimize(&scenario.clone().set("run.seed", seed)?)?;
            let optimum = optima.points()[0].result().map_err(Clone::clone)?;
            Ok(optimum.best().filter(|_| optimum.status() == Status::Ok).map(|best| best.r()))
        };
        let picks: Vec<Option<usize>> = (1..=seeds).into_par_iter().map(pick).collect::<Result<_, kofn::Error>>()?;
        let within = |share| picks.iter().flatten().filter(|&&r| r <= most && excess(r) <= share).count();
        println!(
            "{name:<30}{:>8}{:>+11.2}%{:>12}{:>10}",
            ranking[0],
            100.0 * excess(ranking[1]),
            within(0.01),
            within(0.0)
        );
        all_hold &= within(0.01) as f64 >= 0.95 * seeds as f64;
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
