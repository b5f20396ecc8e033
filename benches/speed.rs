//! Time per job on one core, in draw loops, and peak memory. Run it with `cargo bench --bench speed`.
//!
//! A draw loop is the time that `rand_distr::Exp1` on Xoshiro256++ takes to draw the r + 1 numbers
//! that one job needs. Each timing is paired with one of that loop, as machines change pace.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use kofn::{Engine, Error, Runner, Scenario};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const REPEATS: usize = 7;
/// Set in a child process to the number of jobs whose memory it should report.
const MEMORY_JOBS: &str = "KOFN_BENCH_MEMORY_JOBS";

struct Workload {
    name: &'static str,
    r: u32,
    scenario: &'static str,
}

const WORKLOADS: [Workload; 4] = [
    Workload {
        name: "five-of-ten",
        r: 10,
        scenario: r#"{"n": 10, "k": 5, "arrival_rate": 1, "service": "exponential:rate=1"}"#,
    },
    Workload {
        name: "fork-join",
        r: 10,
        scenario: r#"{"n": 10, "k": 10, "arrival_rate": 0.7, "service": "exponential:rate=1"}"#,
    },
    Workload {
        name: "gang",
        r: 5,
        scenario: r#"{"n": 20, "r": 5, "k": 3, "arrival_rate": 1.8, "service": "exponential:rate=1,shift=1", "policy": "gang"}"#,
    },
    Workload {
        name: "partial-fork",
        r: 5,
        scenario: r#"{"n": 20, "r_f": 8, "r": 5, "k": 3, "arrival_rate": 1.8, "service": "exponential:rate=1,shift=1"}"#,
    },
];

fn main() -> Result<(), Error> {
    if let Ok(jobs) = std::env::var(MEMORY_JOBS) {
        return report_memory(&jobs);
    }
    println!("One core, all statistics on; medians of {REPEATS}.\n");
    println!(
        "{:<14}{:<11}{:>10}{:>12}{:>11}{:>10}",
        "workload", "engine", "ns a job", "draw loops", "ns a draw", "latency"
    );
    for workload in &WORKLOADS {
        time(workload, Engine::Recursion, 20_000_000)?;
        time(workload, Engine::Event, 500_000)?;
    }

    println!("\nPeak memory of five-of-ten, on all cores.\n");
    for jobs in ["1e6", "1e9"] {
        // A process of its own, as the peak never falls.
        let child = std::env::current_exe().and_then(|program| Command::new(program).env(MEMORY_JOBS, jobs).status());
        assert!(child.is_ok_and(|status| status.success()), "the run of {jobs} jobs failed");
    }
    Ok(())
}

/// A whole run is timed, with its warm-up, capacity and report, and divided by the measured jobs.
fn time(workload: &Workload, engine: Engine, jobs: u32) -> Result<(), Error> {
    const DRAWS: u32 = 30_000_000;
    let scenario = Scenario::from_json(workload.scenario)?.set("run.jobs", jobs)?;
    let runner = Runner::new().engine(engine).threads(1);
    let (mut per_job, mut per_draw, mut ratios, mut latency) = (Vec::new(), Vec::new(), Vec::new(), f64::NAN);
    for _ in 0..REPEATS {
        let draw = nanoseconds(|| draw_loop(black_box(DRAWS))).0 / f64::from(DRAWS);
        let (elapsed, report) = nanoseconds(|| runner.run(&scenario));
        let job = elapsed / f64::from(jobs);
        latency = report?.metric("latency.mean").map_or(f64::NAN, |mean| mean.value);
        per_job.push(job);
        per_draw.push(draw);
        ratios.push(job / (draw * f64::from(workload.r + 1)));
    }
    let [job, ratio, draw] = [per_job, ratios, per_draw].map(median);
    println!("{:<14}{:<11}{job:>10.1}{ratio:>12.2}{draw:>11.2}{latency:>10.3}", workload.name, engine.to_string());
    Ok(())
}

#[inline(never)]
fn draw_loop(draws: u32) -> f64 {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut sum = 0.0;
    for _ in 0..draws {
        sum += rng.sample::<f64, _>(rand_distr::Exp1);
    }
    sum
}

fn nanoseconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = black_box(work());
    (start.elapsed().as_secs_f64() * 1e9, result)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn report_memory(jobs: &str) -> Result<(), Error> {
    kofn::run(&Scenario::from_json(WORKLOADS[0].scenario)?.set("run.jobs", jobs)?)?;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<f64>().ok());
    println!(
        "{jobs} jobs: {}",
        peak.map_or("known only on Linux".into(), |kilobytes| format!("{:.1} MB", kilobytes / 1024.0))
    );
    Ok(())
}
