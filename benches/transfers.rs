//! How the time of a job grows with the transfers that share the master's link. Run it with `cargo bench --bench transfers`.

use std::time::Instant;

use kofn::{Runner, Scenario};

const REPEATS: usize = 3;
const TRANSFERS: [u32; 3] = [10, 1000, 10_000];
/// The time of a job is that of the longer of two runs less that of the shorter, so what precedes a run drops out.
const JOBS: [u64; 2] = [200_000, 8_200_000];

fn main() -> Result<(), kofn::Error> {
    println!("One core; medians of {REPEATS}. Each client keeps one task on the link for nearly all of its time.\n");
    println!("{:>10}{:>12}{:>8}", "transfers", "ns a job", "ratio");
    let mut rounds = Vec::new();
    for _ in 0..REPEATS {
        rounds.push(TRANSFERS.into_iter().map(nanoseconds).collect::<Result<Vec<_>, _>>()?);
    }
    let median = |of: &dyn Fn(&[f64]) -> f64| {
        let mut values: Vec<f64> = rounds.iter().map(|round| of(round)).collect();
        values.sort_by(f64::total_cmp);
        values[REPEATS / 2]
    };
    for (index, transfers) in TRANSFERS.into_iter().enumerate() {
        println!(
            "{transfers:>10}{:>12.0}{:>8.2}",
            median(&|round| round[index]),
            median(&|round| round[index] / round[0])
        );
    }
    Ok(())
}

fn nanoseconds(transfers: u32) -> Result<f64, kofn::Error> {
    // Batches need no pilot run, whose time would drown the difference.
    let keys = r#"{"r": 1, "k": 1, "policy": "gang", "service": "exponential:mean=0.5",
                   "network": {"master": 1, "bytes": {"in": 1}}, "run": {"replications": 2, "batch": 100000}}"#;
    let scenario = Scenario::from_json(keys)?.set("n", transfers)?.set("clients.count", transfers)?;
    let [short, long] = JOBS.map(|jobs| {
        let (scenario, start) = (scenario.clone().set("run.jobs", jobs)?, Instant::now());
        Runner::new().threads(1).run(&scenario).map(|_| start.elapsed().as_secs_f64())
    });
    Ok(1e9 * (long? - short?) / (JOBS[1] - JOBS[0]) as f64)
}
