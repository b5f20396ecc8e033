//! When long jobs make the mean latency infinite in a stable system.

use super::OrderStatistic;
use crate::distribution::Family;
use crate::system::{Busy, Discipline, Release, System};

/// How many long jobs at once can hold up a later one for as long as they last.
///
/// A long job keeps r − k + 1 of its tasks running.
fn long_jobs_to_block(system: &System) -> usize {
    let &System { n, r_f, r, k, .. } = system;
    match system.discipline {
        // Later jobs go round it.
        _ if system.joins_shortest_queue() => (n - k + 1).div_ceil(r - k + 1),
        Discipline::Fcfs { .. } | Discipline::Custom(_) => (r_f - k + 1).div_ceil(r - k + 1),
        Discipline::Gang { .. } if system.is_grouped() => 1,
        Discipline::Gang { release: Release::Job, .. } => system.groups(),
        Discipline::Gang { release: Release::Task, .. } => (n - r + 1).div_ceil(r - k + 1),
    }
}

/// As in an M/G/1 queue.
pub fn one_job_can_block(system: &System) -> bool {
    long_jobs_to_block(system) == 1
}

/// The share of later jobs that cannot finish while one long job lasts.
pub fn blocked_share(system: &System) -> f64 {
    let &System { n, r, k, .. } = system;
    match system.discipline {
        _ if !one_job_can_block(system) => 0.0,
        _ if system.is_grouped() => 1.0 / system.groups() as f64,
        Discipline::Gang { .. } => 1.0,
        // Those that are sent to all of its r − k + 1 servers.
        _ => (0..=r - k).map(|i| (r - i) as f64 / (n - i) as f64).product(),
    }
}

/// Whether a job's r servers are taken together and come free together.
pub fn is_in_step(system: &System) -> bool {
    let end_together = system.k == 1 || system.service.family() == Family::Deterministic;
    match system.discipline {
        _ if !system.is_plain() => false,
        Discipline::Gang { release, .. } => release == Release::Job || end_together,
        _ => end_together && system.is_grouped() && system.r_f.is_multiple_of(system.r),
    }
}

/// The c of a system that is one or more M/G/c queues with service X(k:r).
pub fn servers_to_a_queue(system: &System) -> Option<usize> {
    match system.discipline {
        _ if !system.is_plain() => None,
        Discipline::Gang { .. } if one_job_can_block(system) => Some(1),
        Discipline::Gang { .. } => is_in_step(system).then_some(system.groups()),
        _ => is_in_step(system).then_some(system.r_f / system.r),
    }
}

/// How many long jobs it takes to leave a queue with no capacity, if they take it away evenly.
pub fn long_jobs_to_fill(system: &System) -> f64 {
    let shared = if system.is_grouped() { system.r_f } else { system.n };
    match (servers_to_a_queue(system), &system.discipline) {
        (Some(servers), _) => servers as f64,
        (None, Discipline::Gang { release: Release::Job, .. }) => (shared / system.r) as f64,
        (None, _) => shared as f64 / (system.r - system.k + 1) as f64,
    }
}

/// Whether the mean latency is infinite at a `load` between 0 and 1. `job` is X(k:r).
pub fn queueing_mean_is_infinite(system: &System, job: &OrderStatistic, load: f64) -> bool {
    let (conditions, peels) = (&system.conditions, super::sampled::peels(system));
    if conditions.busy != Busy::Queue || conditions.serving.is_some() || peels {
        return false;
    }
    // A backlog builds once long jobs have taken the spare capacity: Scheller-Wolf's result for M/G/c.
    let long_jobs = (long_jobs_to_fill(system) * (1.0 - load)).ceil().min(long_jobs_to_block(system) as f64);
    long_jobs * (job.tail_index() - 1.0) <= 1.0
}
