//! Servers with speeds, under gang. A job takes a random set of those that are free, lane by lane.

use std::sync::Arc;

use super::job::DrawnJob;
use crate::model::System;
use crate::numerics::{LANES, Lanes, pick, shuffle_front};

pub struct UnequalServers {
    /// For each lane, when each server comes free.
    free: [Vec<f64>; LANES],
    speeds: Arc<[f64]>,
    /// How many servers share a queue.
    pool: usize,
    keeps_sets: bool,
    /// The servers that each lane has taken last, by slot, and their speeds.
    taken: [Vec<usize>; LANES],
    pub taken_speeds: Vec<Lanes>,
    scratch: Vec<f64>,
}

impl UnequalServers {
    pub fn new(system: &System, speeds: Arc<[f64]>) -> Self {
        Self {
            free: std::array::from_fn(|_| vec![0.0; system.n]),
            speeds,
            pool: if system.is_grouped() { system.r } else { system.n },
            keeps_sets: system.conditions.keeps_sets,
            taken: Default::default(),
            taken_speeds: vec![Lanes([1.0; LANES]); system.r],
            scratch: Vec::new(),
        }
    }

    /// Takes the servers of a `job` that is `ready` at that time, and gives its start.
    pub fn take(&mut self, lane: usize, ready: f64, job: DrawnJob<'_>) -> f64 {
        let (free, servers, r) = (&self.free[lane], &mut self.taken[lane], job.times.len());
        let first = pick(job.placements[0].0[lane], free.len() / self.pool) * self.pool;
        self.scratch.clear();
        self.scratch.extend(&free[first..][..self.pool]);
        let start = ready.max(*self.scratch.select_nth_unstable_by(r - 1, f64::total_cmp).1);
        servers.clear();
        servers.extend((first..first + self.pool).filter(|&server| free[server] <= start));
        servers.truncate(if self.keeps_sets { r } else { self.pool });
        shuffle_front(servers, r, |slot| job.ties[slot].0[lane]);
        self.taken_speeds.iter_mut().zip(&servers[..r]).for_each(|(row, &server)| row.0[lane] = self.speeds[server]);
        start
    }

    pub fn give_back(&mut self, lane: usize, leaves: &[Lanes]) {
        self.taken[lane].iter().zip(leaves).for_each(|(&server, leave)| self.free[lane][server] = leave.0[lane]);
    }

    pub fn rebase(&mut self, elapsed: &Lanes) {
        for (free, elapsed) in self.free.iter_mut().zip(elapsed.0) {
            free.iter_mut().for_each(|time| *time = (*time - elapsed).max(0.0));
        }
    }
}
