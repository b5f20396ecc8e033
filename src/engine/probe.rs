//! A pilot run, for a system that no formula covers: whether it settles, and how long that takes.
//!
//! Replications run in stages, each as long as all before it, and are looked at whenever a job arrives.

use rayon::prelude::*;

use super::Workload;
use super::event::Replication;
use crate::error::Result;
use crate::system::Memory;

const REPLICATIONS: usize = 16;
/// A system has settled when a stage lasts so many correlation times, and is like the one before.
const SETTLED: f64 = 12.0;
/// A correlation time is that of a logarithm, and the queue's own is about so many times as long.
const UNDERSTATED: f64 = 2.0;
/// A backlog grows when its rise is so many times the spread between replications. A random walk's is below 1.
const GROWING: f64 = 3.0;
/// A job starves when it still waits after so many later arrivals, in every replication alike.
const STARVING: f64 = 2e4;
/// No stage is begun that would take a replication past so many jobs, or so many tasks.
const MOST: (f64, f64) = (1.1e6, 1e7);
/// A deadline may hold a backlog at more jobs than this, but no stage would be long enough to tell.
const MOST_HELD: f64 = 1e5;

pub struct Probe {
    pub finding: Finding,
    pub memory: Memory,
    /// The share of the servers that the last arrivals found occupied.
    pub utilization: f64,
    /// The last r that `adapt` chose, in each replication where it did.
    pub adapted_r: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    Settles,
    Grows,
    Undecided,
}

/// The means over one stage of one replication.
#[derive(Clone, Copy, Default)]
struct Stage {
    /// Jobs that are not done.
    jobs: f64,
    /// The same, or the whole backlog while its oldest job is passed over.
    congestion: f64,
    /// The logarithm of the backlog from the oldest of them, which also shows a job that starves; and its square.
    level: f64,
    square: f64,
    idle: f64,
}

impl Probe {
    /// The first stage has so many `jobs`, which should fill the system and show each kind.
    pub fn run(workload: &Workload, jobs: f64) -> Result<Self> {
        let system = &workload.system;
        let mut runs: Vec<_> =
            (0..REPLICATIONS).map(|index| Replication::new(workload, index)).collect::<Result<_>>()?;
        let width: f64 = system.kinds().map(|(share, kind)| share * kind.r_f as f64).sum();
        let most = MOST.0.min(MOST.1 / width).max(64.0 * system.side_by_side());
        let (jobs, can_grow) = (jobs.min(most / 2.0), !system.conditions.bounds_backlog());
        let adapted_r = |runs: &[Replication]| runs.iter().filter_map(|run| run.scheduler.adapted_r()).collect();
        let (mut total, mut stages) = (jobs.min(most / 8.0).ceil(), Vec::<Vec<Stage>>::new());
        loop {
            let observed: Vec<_> = runs.par_iter_mut().with_max_len(1).map(|run| observe(run, total as u64)).collect();
            let memory = Memory { relaxation: total, warmup: 2 * total as u64 };
            match observed.into_iter().collect() {
                Ok(stage) => stages.push(stage),
                Err(error) if error.is_overflow() => {
                    let finding = if can_grow { Finding::Grows } else { Finding::Undecided };
                    return Ok(Self { finding, memory, utilization: 1.0, adapted_r: adapted_r(&runs) });
                }
                Err(error) => return Err(error),
            }
            let last = &stages[stages.len() - 1];
            let utilization = 1.0 - moments(last.iter().map(|it| it.idle)).0 / system.n as f64;
            let correlation = correlation_time(last, total / 2.0);
            let backlog = moments(last.iter().map(|it| it.level)).0.exp();
            let (finding, memory) = match &stages[..] {
                [.., a, b, c]
                    if can_grow && total >= jobs && (grows([a, b, c], |it| it.jobs) || starves([a, b, c])) =>
                {
                    (Finding::Grows, memory)
                }
                [.., _, b, c] if total >= jobs && total / 2.0 >= SETTLED * correlation && is_level(b, c) => {
                    (Finding::Settles, Memory { relaxation: UNDERSTATED * correlation, warmup: total as u64 / 2 })
                }
                _ if 2.0 * total > most || (!can_grow && backlog > MOST_HELD + 32.0 * system.side_by_side()) => {
                    (Finding::Undecided, memory)
                }
                _ => {
                    total *= 2.0;
                    continue;
                }
            };
            return Ok(Self { finding, memory, utilization, adapted_r: adapted_r(&runs) });
        }
    }
}

/// Runs on until so many jobs have `arrived` in all.
fn observe(run: &mut Replication, arrived: u64) -> Result<Stage> {
    let (mut sums, mut looks) = (Stage::default(), 0.0);
    while run.arrived < arrived || looks == 0.0 {
        run.next_arrival()?;
        let cluster = run.scheduler.cluster();
        let level = (cluster.backlog() as f64).ln_1p();
        sums.jobs += cluster.unfinished_jobs() as f64;
        sums.congestion += cluster.congestion() as f64;
        sums.level += level;
        sums.square += level * level;
        sums.idle += cluster.idle() as f64;
        looks += 1.0;
    }
    Ok(Stage {
        jobs: sums.jobs / looks,
        congestion: sums.congestion / looks,
        level: sums.level / looks,
        square: sums.square / looks,
        idle: sums.idle / looks,
    })
}

/// The mean and the standard deviation.
fn moments(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let mean = values.clone().sum::<f64>() / REPLICATIONS as f64;
    (mean, (values.map(|x| (x - mean).powi(2)).sum::<f64>() / (REPLICATIONS - 1) as f64).sqrt())
}

/// How many of a stage's `jobs` are worth one independent look.
fn correlation_time(stage: &[Stage], jobs: f64) -> f64 {
    let (mean, spread) = moments(stage.iter().map(|it| it.level));
    let variance = moments(stage.iter().map(|it| it.square)).0 - mean * mean;
    if variance > 1e-9 { jobs * spread * spread / variance } else { 0.0 }
}

fn is_level(before: &[Stage], after: &[Stage]) -> bool {
    let (rise, spread) = moments(before.iter().zip(after).map(|(a, b)| b.level - a.level));
    let (more, doubt) = moments(before.iter().zip(after).map(|(a, b)| b.jobs - a.jobs));
    // Within three standard errors, or too little to matter.
    let errors = 3.0 / (REPLICATIONS as f64).sqrt();
    rise.abs() <= errors * spread + 1e-3 && more.abs() <= errors * doubt + 1e-2
}

/// Whether a `count` rises in every replication alike, and in proportion to time.
fn grows([a, b, c]: [&[Stage]; 3], count: fn(&Stage) -> f64) -> bool {
    let rise = |before: &[Stage], after: &[Stage]| moments(before.iter().zip(after).map(|(a, b)| count(b) - count(a)));
    let ((first, _), (second, spread)) = (rise(a, b), rise(b, c));
    first > 1.0 && second >= 1.7 * first && second >= GROWING * spread
}

fn starves(stages: [&[Stage]; 3]) -> bool {
    stages[2].iter().all(|it| it.congestion > STARVING) && grows(stages, |it| it.congestion)
}
