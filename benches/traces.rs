//! How the time of a replay grows with the trace, and with the queue. Run it with `cargo bench --bench traces`.

use std::fmt::Write;
use std::time::Instant;

use kofn::{Rng, Runner, Scenario};

const REPEATS: usize = 5;
const JOBS: [usize; 2] = [10_000, 100_000];
const POLICIES: [&str; 5] =
    ["fcfs:placement=round-robin", "gang", "gang:order=first-fit", "gang:order=shortest-first", "backfill"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let paths = JOBS.map(|jobs| directory.path().join(format!("{jobs}.csv")));
    for (path, jobs) in paths.iter().zip(JOBS) {
        std::fs::write(path, trace(jobs)?)?;
    }
    println!("One core, with reading the file; medians of {REPEATS}.\n");
    println!("{:<28}{:<13}{:>12}{:>12}{:>8}", "policy", "arrivals", "ms at 10⁴", "ms at 10⁵", "ratio");
    for policy in POLICIES {
        // With all jobs at once, the queue is as long as the trace.
        for (arrivals, scale) in [("load 0.5", 1), ("all at once", 0)] {
            let mut rows = Vec::new();
            for _ in 0..REPEATS {
                let [short, long] = paths.each_ref().map(|path| -> Result<f64, kofn::Error> {
                    let scenario = Scenario::from_json(r#"{"n": 100}"#)?.set("policy", policy)?;
                    let scenario = scenario.set("trace.file", path.display())?.set("trace.arrival_scale", scale)?;
                    let start = Instant::now();
                    Runner::new().threads(1).run(&scenario).map(|_| 1e3 * start.elapsed().as_secs_f64())
                });
                rows.push((short?, long?));
            }
            rows.sort_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)));
            let (short, long) = rows[REPEATS / 2];
            println!("{policy:<28}{arrivals:<13}{short:>12.1}{long:>12.1}{:>8.1}", long / short);
        }
    }
    Ok(())
}

/// Jobs of 1 to 32 servers and of mean time 1, each with an estimate of its own that is up to three times too long.
fn trace(jobs: usize) -> Result<String, std::fmt::Error> {
    let (mut rng, mut arrival, mut text) = (Rng::new(1), 0.0, String::from("arrival,r,k,service,estimate\n"));
    for _ in 0..jobs {
        let (r, time) = (1 + (32.0 * rng.uniform()) as usize, -rng.uniform().ln());
        arrival -= 0.33 * rng.uniform().ln();
        writeln!(text, "{arrival},{r},{r},{time},{}", time * (1.0 + 2.0 * rng.uniform()))?;
    }
    Ok(text)
}
