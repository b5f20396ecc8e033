//! The recursion under gang, on servers with speeds. A job takes a random set of those that are free, lane by lane.

use std::sync::Arc;

use fearless_simd::prelude::*;

use super::queues::{DrawnJob, Queues};
use crate::model::{Cancel, System};
use crate::numerics::{LANES, Lanes, Vector, pick, shuffle_front};
use crate::simulator::engine::outcomes::Outcomes;

pub struct Gang {
    /// For each lane, when each server comes free.
    free: [Vec<f64>; LANES],
    speeds: Arc<[f64]>,
    /// How many servers share a queue.
    pool: usize,
    system: System,
    holds: bool,
    servers: Vec<usize>,
    scratch: Vec<f64>,
}

impl Gang {
    pub fn new(system: &System) -> Self {
        let free = std::array::from_fn(|_| vec![0.0; system.n]);
        let speeds = system.conditions.speeds.clone().unwrap_or_default();
        let (pool, holds) = (if system.is_grouped() { system.r } else { system.n }, system.holds_servers());
        Self { free, speeds, pool, system: system.clone(), holds, servers: Vec::new(), scratch: Vec::new() }
    }

    fn serve_lane(&mut self, lane: usize, arrival: f64, job: DrawnJob<'_>, outcome: &mut Outcomes) -> f64 {
        let (free, &System { r, k, ref conditions, .. }) = (&mut self.free[lane], &self.system);
        let first = pick(job.placements[0].0[lane], free.len() / self.pool) * self.pool;
        let start = arrival.max(select(&mut self.scratch, free[first..][..self.pool].iter().copied(), r));
        self.servers.clear();
        self.servers.extend((first..first + self.pool).filter(|&server| free[server] <= start));
        self.servers.truncate(if conditions.keeps_sets { r } else { self.pool });
        shuffle_front(&mut self.servers, r, |slot| job.ties[slot].0[lane]);

        let times = || (0..r).map(|slot| job.time(slot, lane, self.speeds[self.servers[slot]]));
        let run_time = select(&mut self.scratch, times(), k);
        let (mut cost, mut left, cancels) = (0.0, start, conditions.cancel == Cancel::All);
        for (&server, time) in self.servers.iter().zip(times()) {
            let ran = if cancels { time.min(run_time) } else { time };
            let occupied = if self.holds { ran.max(run_time) } else { ran };
            free[server] = start + occupied;
            (cost, left) = (cost + occupied, left.max(free[server]));
        }
        (outcome.latency.0[lane], outcome.wait.0[lane]) = (start - arrival + run_time, start - arrival);
        let is_all_used = k == r && !self.holds;
        let waste = if is_all_used { 0.0 } else { (cost - self.scratch[..k].iter().sum::<f64>()).max(0.0) };
        (outcome.cost.0[lane], outcome.waste.0[lane]) = (cost, waste);
        left
    }
}

/// The `k`-th least of `values`. It leaves the k least at the front of `scratch`.
fn select(scratch: &mut Vec<f64>, values: impl Iterator<Item = f64>, k: usize) -> f64 {
    scratch.clear();
    scratch.extend(values);
    *scratch.select_nth_unstable_by(k - 1, f64::total_cmp).1
}

impl Queues for Gang {
    fn random_slots(&self) -> (usize, usize) {
        (1, self.system.r)
    }

    fn serve<S: Simd>(&mut self, simd: S, arrival: Vector<S>, job: DrawnJob<'_>, outcome: &mut Outcomes) -> Vector<S> {
        Vector::load_array(simd, std::array::from_fn(|lane| self.serve_lane(lane, arrival[lane], job, outcome)))
    }

    fn rebase(&mut self, elapsed: &Lanes) {
        for (free, elapsed) in self.free.iter_mut().zip(elapsed.0) {
            free.iter_mut().for_each(|time| *time = (*time - elapsed).max(0.0));
        }
    }
}
