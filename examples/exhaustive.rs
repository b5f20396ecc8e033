//! Whether `optimize` is within its precision of a sweep over every r and r_f, on random systems under `fcfs`.
//!
//! `cargo run --release --example exhaustive -- [SYSTEMS]`

use std::process::ExitCode;

use kofn::{Error, Interval, Rng, Scenario, Status};

/// The default of `run.precision`.
const PRECISION: f64 = 0.01;
const SERVICES: [&str; 6] = [
    "exponential:mean=1",
    "exponential:mean=1,shift=1",
    "exponential:mean=0.2,shift=1",
    "lognormal:mean=1,sd=1.5",
    "pareto:scale=1,shape=4.5",
    r#"mixture:components=[{"weight":19,"distribution":1},{"weight":1,"distribution":20}]"#,
];
const PLACEMENTS: [&str; 4] = ["random", "random", "group", "round-robin"];

/// r, and r_f.
type Pair = (usize, usize);

struct System {
    name: String,
    scenario: Scenario,
    n: usize,
    k: usize,
}

/// It has from 4 to `most` servers, and without redundancy a load from 0.1 to 0.7.
fn random_system(seed: u64, most: usize) -> Result<System, Error> {
    let mut rng = Rng::new(seed);
    let load = 0.1 + 0.6 * rng.uniform();
    let mut below = |count: usize| (rng.uniform() * count as f64) as usize;
    let (n, k) = (4 + below(most - 3), 1 + below(3));
    let (service, placement) = (SERVICES[below(SERVICES.len())], PLACEMENTS[below(PLACEMENTS.len())]);
    let scenario = Scenario::new().set("n", n)?.set("k", k)?.set("service", service)?;
    let one_task = kofn::estimate(&scenario.clone().set("k", 1)?.set("r", 1)?.set("arrival_rate", 0)?)?;
    let mean = one_task.points()[0].result().map_err(Clone::clone)?.c_hat().unwrap_or(f64::NAN);
    let rate = format!("{:.3}", load * n as f64 / (k as f64 * mean));
    Ok(System {
        name: format!("n = {n}, k = {k}, λ = {rate}, {placement}, {service:.28}"),
        scenario: scenario.set("arrival_rate", rate)?.set("policy", format!("fcfs:placement={placement}"))?,
        n,
        k,
    })
}

/// The mean latency of those `pairs` that are stable, on other jobs than `optimize` has seen.
fn measure(system: &System, pairs: &[Pair], (key, value): (&str, f64)) -> Result<Vec<(Pair, Interval)>, Error> {
    let mut found = Vec::new();
    for &(r, r_f) in pairs {
        let scenario = system.scenario.clone().set("r", r)?.set("r_f", r_f)?.set("run.seed", 2)?.set(key, value)?;
        found.extend(kofn::run(&scenario)?.metric("latency.mean").map(|latency| ((r, r_f), latency)));
    }
    Ok(found)
}

/// The pair that `optimize` chooses and the best of the sweep, each with its latency.
///
/// The sweep runs every pair briefly, and then all that may be the best to a quarter of the precision.
fn compare(system: &System) -> Result<Option<[(Pair, Interval); 2]>, Error> {
    let optima = kofn::optimize(&system.scenario)?;
    let optimum = optima.points()[0].result().map_err(Clone::clone)?;
    let Some(best) = optimum.best().filter(|_| optimum.status() == Status::Ok) else { return Ok(None) };
    let chosen = (best.r(), best.r_f());

    let pairs: Vec<Pair> = (system.k..=system.n).flat_map(|r| (r..=system.n).map(move |r_f| (r, r_f))).collect();
    let rough = measure(system, &pairs, ("run.jobs", 2e5))?;
    let bar = rough.iter().map(|(_, latency)| latency.high).fold(f64::INFINITY, f64::min);
    let is_close = |(pair, latency): &&(Pair, Interval)| *pair == chosen || 2.0 * latency.low - latency.value <= bar;
    let close: Vec<Pair> = rough.iter().filter(is_close).map(|&(pair, _)| pair).collect();
    let precise = measure(system, &close, ("run.precision", PRECISION / 4.0))?;
    let least = precise.iter().min_by(|a, b| a.1.value.total_cmp(&b.1.value));
    Ok(precise.iter().find(|(pair, _)| *pair == chosen).zip(least).map(|(chosen, least)| [*chosen, *least]))
}

/// Prints a line for each system, and counts those where the choice is missing or surely outside the precision.
fn misses(systems: u64, most_servers: usize) -> Result<usize, Error> {
    println!("{:<70}{:>10}{:>10}{:>9}", "", "optimize", "sweep", "excess");
    let mut misses = 0;
    for seed in 1..=systems {
        let system = random_system(seed, most_servers)?;
        let found = compare(&system)?;
        let line = found.map_or("no verdict".into(), |[(chosen, own), (best, least)]| {
            let excess = 100.0 * (own.value / least.value - 1.0);
            format!("{:>10}{:>10}{excess:>8.2}%", format!("{chosen:?}"), format!("{best:?}"))
        });
        println!("{:<70}{line}", system.name);
        misses += usize::from(found.is_none_or(|[(_, own), (_, least)]| own.low > (1.0 + PRECISION) * least.high));
    }
    Ok(misses)
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let systems = std::env::args().nth(1).map_or(Ok(30), |count| count.parse())?;
    let misses = misses(systems, 12)?;
    println!("{misses} of {systems} choices are outside the precision");
    Ok(if misses == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[test]
fn optimize_matches_a_sweep_over_every_pair() {
    assert_eq!(misses(8, 6).unwrap(), 0);
}
