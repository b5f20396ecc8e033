//! What five-of-ten allocates, on each engine, as its run grows. Run it with `cargo bench --bench memory`.

use std::alloc::System;

use kofn::{Engine, Error, Runner, Scenario};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() -> Result<(), Error> {
    let scenario = Scenario::from_json(r#"{"n": 10, "k": 5, "arrival_rate": 1, "service": "exponential:rate=1"}"#)?;
    println!("{:<11}{:>6}{:>13}{:>13}", "engine", "jobs", "allocations", "peak so far");
    for (engine, lengths) in [(Engine::Recursion, ["1e6", "1e9"]), (Engine::Event, ["1e6", "1e7"])] {
        for jobs in lengths {
            let region = Region::new(ALLOCATOR);
            Runner::new().engine(engine).run(&scenario.clone().set("run.jobs", jobs)?)?;
            let count = region.change().allocations + region.change().reallocations;
            println!("{:<11}{jobs:>6}{count:>13}{:>13}", engine.to_string(), peak().unwrap_or("unknown".into()));
        }
    }
    Ok(())
}

/// On Linux.
fn peak() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(format!("{:.1} MB", line.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0))
}
