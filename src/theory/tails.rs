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

/// Whether the mean latency is known to be infinite at a `load` between 0 and 1. `job` is X(k:r).
pub fn queueing_mean_is_infinite(system: &System, job: &OrderStatistic, load: f64) -> bool {
    // In an M/G/c queue it takes c − ⌊cρ⌋ long jobs at once to build a backlog (Scheller-Wolf).
    let spare = |servers: usize| servers as f64 - (servers as f64 * load).floor();
    let long_jobs = match system.discipline {
        _ if one_job_can_block(system) => 1.0,
        Discipline::Gang { release, .. } if release == Release::Job || system.k == 1 => spare(system.groups()),
        Discipline::Fcfs { .. } if system.r == 1 && system.is_grouped() => spare(system.r_f),
        _ => return false,
    };
    long_jobs * (job.tail_index() - 1.0) <= 1.0
}
