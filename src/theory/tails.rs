//! When long jobs make the mean latency infinite in a stable system.

use super::OrderStatistic;
use crate::system::{Discipline, Release, System};

/// Whether one long job holds up later ones for as long as it lasts, as in an M/G/1 queue.
///
/// A long job keeps r − k + 1 of its tasks running.
pub fn one_job_can_block(system: &System) -> bool {
    let &System { n, r_f, r, k, .. } = system;
    match system.discipline {
        Discipline::Fcfs { .. } => r_f == r,
        Discipline::Gang { .. } if system.is_grouped() => true,
        Discipline::Gang { release: Release::Job, .. } => system.groups() == 1,
        Discipline::Gang { release: Release::Task, .. } => n - (r - k + 1) < r,
    }
}

/// The share of later jobs that cannot finish while one long job lasts.
pub fn blocked_share(system: &System) -> f64 {
    let &System { n, r, k, .. } = system;
    match system.discipline {
        _ if !one_job_can_block(system) => 0.0,
        _ if system.is_grouped() => 1.0 / system.groups() as f64,
        Discipline::Gang { .. } => 1.0,
        // Those that are sent to all of its r − k + 1 servers.
        Discipline::Fcfs { .. } => (0..=r - k).map(|i| (r - i) as f64 / (n - i) as f64).product(),
    }
}

/// The c of a system that is one or more M/G/c queues with service X(k:r).
pub fn servers_to_a_queue(system: &System) -> Option<usize> {
    let &System { r_f, r, k, .. } = system;
    match system.discipline {
        Discipline::Gang { .. } if one_job_can_block(system) => Some(1),
        Discipline::Gang { release, .. } => (release == Release::Job || k == 1).then_some(system.groups()),
        // Servers come free r at a time.
        Discipline::Fcfs { .. } => (system.is_grouped() && k == 1 && r_f % r == 0).then_some(r_f / r),
    }
}

/// How many long jobs it takes to leave a queue with no capacity, if they take it away evenly.
pub fn long_jobs_to_fill(system: &System) -> f64 {
    let shared = if system.is_grouped() { system.r_f } else { system.n };
    servers_to_a_queue(system).map_or(shared as f64 / (system.r - system.k + 1) as f64, |servers| servers as f64)
}

/// Whether the mean latency is infinite at a `load` between 0 and 1. `job` is X(k:r).
pub fn queueing_mean_is_infinite(system: &System, job: &OrderStatistic, load: f64) -> bool {
    // A backlog builds once long jobs have taken the spare capacity: Scheller-Wolf's result for M/G/c.
    let long_jobs = if one_job_can_block(system) { 1.0 } else { (long_jobs_to_fill(system) * (1.0 - load)).ceil() };
    long_jobs * (job.tail_index() - 1.0) <= 1.0
}
