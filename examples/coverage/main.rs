//! How often the default 95% intervals cover the truth, on systems whose answers are known.
//!
//! `cargo run --release --example coverage -- [SEEDS [FIRST_SEED [PART_OF_A_NAME]]]`
//!
//! The names `plain`, `real`, `changing` and `far` stand for the four groups of systems.

mod systems;
mod truth;

use std::process::ExitCode;

use itertools::Itertools;
use kofn::{Cluster, Interval, Policy, Report, Scenario, Status};
use rayon::prelude::*;

/// Of the runs that say `ok`, and of all runs that must say so.
const LEAST_COVERAGE: f64 = 0.93;
const LEAST_OK: f64 = 0.95;

/// First come, first served, for jobs of one task.
struct Oldest;

impl Policy for Oldest {
    fn schedule(&mut self, cluster: &mut Cluster) {
        let next = cluster.waiting().next().zip(cluster.free_servers().next());
        next.into_iter().for_each(|(job, server)| cluster.start(job.id(), server));
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    kofn::register_policy("oldest", |_, _| Ok(Oldest))?;
    let mut arguments = std::env::args().skip(1);
    let seeds: u64 = arguments.next().map_or(Ok(1000), |count| count.parse())?;
    let first: u64 = arguments.next().map_or(Ok(1), |seed| seed.parse())?;
    let chosen = arguments.next().unwrap_or_default();

    let groups = [
        ("plain", systems::plain()),
        ("real", systems::real()),
        ("changing", systems::changing()),
        ("far", systems::far()),
    ]
    .into_iter();
    let all = groups.flat_map(|(group, systems)| systems.into_iter().map(move |system| (group, system)));
    println!("{:<42}{:>6}{:>9}  the truth, and the share of `ok` that holds it", "", "ok", "jobs");
    let mut all_hold = true;
    for (_, (name, keys, truths)) in all.filter(|(group, (name, ..))| *group == chosen || name.contains(&chosen)) {
        let mut scenario = Scenario::from_json(r#"{"n": 1, "r": 1, "k": 1, "service": "exponential:rate=1"}"#)?;
        for (key, value) in keys.split(' ').filter_map(|setting| setting.split_once('=')) {
            scenario = scenario.set(key, value)?;
        }
        let run = |seed| kofn::run(&scenario.clone().set("run.seed", seed)?);
        let reports: Vec<Report> = (first..first + seeds).into_par_iter().map(run).collect::<Result<_, _>>()?;

        let ok: Vec<&Report> = reports.iter().filter(|report| report.status() == Status::Ok).collect();
        let jobs = reports.iter().map(Report::jobs).sorted().nth(reports.len() / 2).unwrap_or(0) as f64;
        print!("{name:<42}{:>5.0}%{jobs:>9.1e}", 100.0 * ok.len() as f64 / seeds as f64);
        all_hold &= ok.len() as f64 >= LEAST_OK * seeds as f64;
        for (metric, truth) in truths {
            // A null counts as a miss.
            let covers = |found: Interval| (found.low..=found.high).contains(&truth);
            let coverage =
                ok.iter().filter(|it| it.metric(metric).is_some_and(covers)).count() as f64 / ok.len() as f64;
            print!("  {metric} {truth:<9.6} {:>5.1}%", 100.0 * coverage);
            all_hold &= coverage >= LEAST_COVERAGE;
        }
        println!();
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
