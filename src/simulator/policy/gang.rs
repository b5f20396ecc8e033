//! Gang scheduling: the job at the head starts all its tasks together, and nobody passes it.

use std::collections::VecDeque;

use super::{Policy, shuffle_front};
use crate::model::system::System;
use crate::numerics::random::{Stream, pick};
use crate::simulator::cluster::{Cluster, Job, JobId};

/// Servers that share a queue: all n, or a group of r.
struct Pool {
    /// Each job with its r.
    queue: VecDeque<(JobId, usize)>,
    free: Vec<usize>,
}

pub struct Gang {
    holds: bool,
    pool_size: usize,
    placements: Stream,
    /// For which servers a job gets, if they differ.
    lots: Option<Stream>,
    pools: Vec<Pool>,
    /// Pools in which a job may now fit.
    changed: Vec<usize>,
}

impl Gang {
    pub fn new(system: &System, holds: bool, placements: Stream, lots: Option<Stream>) -> Self {
        let pool_size = if system.is_grouped() { system.r } else { system.n };
        let pool = |i| Pool { queue: VecDeque::new(), free: (i * pool_size..(i + 1) * pool_size).rev().collect() };
        let pools = (0..system.n / pool_size).map(pool).collect();
        Self { holds, pool_size, placements, lots, pools, changed: Vec::new() }
    }

    fn pool_of(&self, job: Job) -> usize {
        pick(self.placements.uniform(job.id(), 0), self.pools.len())
    }
}

impl Policy for Gang {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        let pool = self.pool_of(job);
        self.pools[pool].queue.push_back((job.id(), job.r()));
        self.changed.push(pool);
    }

    fn on_free(&mut self, server: usize, _: &Cluster) {
        let pool = server / self.pool_size;
        let Some(Pool { queue, free }) = self.pools.get_mut(pool) else { return };
        free.push(server);
        if queue.front().is_some_and(|&(_, r)| r == free.len()) {
            self.changed.push(pool);
        }
    }

    fn on_taken(&mut self, server: usize, _: &Cluster) {
        self.pools.get_mut(server / self.pool_size).into_iter().for_each(|pool| pool.free.retain(|&it| it != server));
    }

    /// Only a deadline fails a job that waits, so that is the oldest.
    fn on_failure(&mut self, job: Job, _: &Cluster) {
        let pool = self.pool_of(job);
        if job.started() == 0 {
            self.pools[pool].queue.pop_front();
            self.changed.push(pool);
        }
    }

    /// Going job by job lets a task of no length end before the next job is looked at.
    fn schedule(&mut self, cluster: &mut Cluster) {
        while let Some(&pool) = self.changed.last() {
            let Pool { queue, free } = &mut self.pools[pool];
            if let Some(&(job, r)) = queue.front().filter(|(_, r)| *r <= free.len()) {
                queue.pop_front();
                if let Some(lots) = self.lots {
                    free.sort_unstable();
                    shuffle_front(free, r, |slot| lots.uniform(job, slot));
                    free.reverse();
                }
                return free.drain(free.len() - r..).rev().for_each(|server| cluster.start(job, server));
            }
            self.changed.pop();
        }
    }

    fn holds_servers(&self) -> bool {
        self.holds
    }
}
