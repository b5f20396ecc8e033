//! How often the default 95% intervals cover the truth, on systems whose answers are known.
//!
//! `cargo run --release --example coverage -- [SEEDS [FIRST_SEED [PART_OF_A_NAME]]]`

mod truth;

use std::process::ExitCode;

use kofn::{Cluster, Interval, Policy, Report, Scenario, Status};
use rayon::prelude::*;

use self::truth::Truth;

const LEAST_COVERAGE: f64 = 0.93;

/// Each a name, the keys of a scenario, and its answer.
fn systems() -> Vec<(&'static str, &'static str, Truth)> {
    let two_modes = |t: f64| 0.9 * (-2.0 * t).exp() + 0.1 * (-t / 6.0).exp();
    let rare_giants = |t: f64| 0.9999 * (-t).exp() + if t < 100.0 { 0.0001 } else { 0.0 };
    let pareto =
        |shape: f64| truth::mg1(0.4, [1.0, 2.0].map(|power| shape / (shape - power)), move |t| t.max(1.0).powf(-shape));
    // At least three of five tasks are still running.
    let three_of_five = |t: f64| {
        let slow = (1.0 - t.max(1.0)).exp();
        slow.powi(3) * (10.0 - 15.0 * slow + 6.0 * slow * slow)
    };
    let third: f64 = 1.0 + 1.0 / 5.0 + 1.0 / 4.0 + 1.0 / 3.0;
    vec![
        ("M/M/1, load 0.5", "arrival_rate=0.5", truth::exponential(0.5)),
        ("M/M/1, load 0.9", "arrival_rate=0.9", truth::exponential(0.1)),
        ("M/M/1, load 0.95", "arrival_rate=0.95", truth::exponential(0.05)),
        ("D/M/1, load 0.8", "interarrival=1.25", truth::dm1(1.25)),
        ("M/D/1, load 0.9", "arrival_rate=0.9 service=1", truth::mg1(0.9, [1.0, 1.0], |t| f64::from(t < 1.0))),
        (
            "hyperexponential, load 0.735",
            "arrival_rate=0.7 service=models/two-mode.json",
            truth::mg1(0.7, [1.05, 7.65], two_modes),
        ),
        ("Pareto of index 4.5", "arrival_rate=0.4 service=pareto:scale=1,shape=4.5", pareto(4.5)),
        ("Pareto of index 3", "arrival_rate=0.4 service=pareto:scale=1,shape=3", pareto(3.0)),
        (
            "one task in 10⁴ takes 100, n = 100",
            r#"n=100 arrival_rate=50 service=mixture:components=[{"weight":9999,"distribution":"exponential:rate=1"},{"weight":1,"distribution":100}]"#,
            truth::mg1(0.5, [0.9999 + 0.01, 1.9998 + 1.0], rare_giants),
        ),
        ("gang, 1 of 5, n = 20, load 0.8", "n=20 r=5 policy=gang arrival_rate=16", truth::mmc(4, 16.0, 5.0)),
        (
            "gang in groups, 3 of 5, n = 20, load 0.8",
            "n=20 r=5 k=3 policy=gang:queue=group service.shift=1 arrival_rate=1.8",
            truth::mg1(0.45, [third, third * third + 1.0 / 25.0 + 1.0 / 16.0 + 1.0 / 9.0], three_of_five),
        ),
        ("fcfs, r = 1, n = 1,000, load 0.6", "n=1000 arrival_rate=600", truth::exponential(0.4)),
        (
            "gang, 1 of 10, n = 10,000, load 0.95",
            "n=10000 r=10 policy=gang arrival_rate=9500",
            truth::mmc(1000, 9500.0, 10.0),
        ),
        // A pilot run finds the warm-up of this.
        (
            "registered, M/M/2, load 0.8",
            "n=2 policy=oldest arrival_rate=1.6 run.precision=0.02",
            truth::mmc(2, 1.6, 1.0),
        ),
    ]
}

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

    println!("{:<42}{:>10}{:>9}{:>10}{:>9}{:>6}{:>8}", "", "true mean", "covered", "true p99", "covered", "ok", "jobs");
    let mut all_hold = true;
    for (name, keys, truth) in systems().into_iter().filter(|(name, ..)| name.contains(&chosen)) {
        let mut scenario = Scenario::from_json(r#"{"n": 1, "r": 1, "k": 1, "service": "exponential:rate=1"}"#)?;
        for (key, value) in keys.split(' ').filter_map(|setting| setting.split_once('=')) {
            scenario = scenario.set(key, value)?;
        }
        let run = |seed| kofn::run(&scenario.clone().set("run.seed", seed)?);
        let reports: Vec<Report> = (first..first + seeds).into_par_iter().map(run).collect::<Result<_, _>>()?;

        let share =
            |holds: &dyn Fn(&Report) -> bool| reports.iter().filter(|it| holds(it)).count() as f64 / seeds as f64;
        print!("{name:<42}");
        for (metric, truth) in [("latency.mean", truth.mean), ("latency.p99", truth.p99)] {
            // A null counts as a miss.
            let covers = |found: Interval| (found.low..=found.high).contains(&truth);
            let coverage = share(&|report| report.metric(metric).is_some_and(covers));
            print!("{truth:>10.4}{:>8.1}%", 100.0 * coverage);
            all_hold &= coverage >= LEAST_COVERAGE;
        }
        let jobs = reports.iter().map(Report::jobs).sum::<u64>() as f64 / seeds as f64;
        println!("{:>5.0}%{jobs:>8.1e}", 100.0 * share(&|report| report.status() == Status::Ok));
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
