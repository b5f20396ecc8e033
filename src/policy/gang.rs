//! Gang scheduling: the job at the head starts all its tasks together, and nobody passes it.

use std::collections::VecDeque;

use super::Policy;
use crate::cluster::{Cluster, JobId};
use crate::random::{Stream, pick};
use crate::system::System;

/// Servers that share a queue: all n, or a group of r.
struct Pool {
    queue: VecDeque<JobId>,
    free: Vec<usize>,
}

pub struct Gang {
    r: usize,
    pool_size: usize,
    placements: Stream,
    pools: Vec<Pool>,
    /// Pools in which a job may now fit.
    changed: Vec<usize>,
}

impl Gang {
    pub fn new(system: &System, placements: Stream) -> Self {
        let pool_size = if system.is_grouped() { system.r } else { system.n };
        let pool = |i| Pool { queue: VecDeque::new(), free: (i * pool_size..(i + 1) * pool_size).rev().collect() };
        let pools = (0..system.n / pool_size).map(pool).collect();
        Self { r: system.r, pool_size, placements, pools, changed: Vec::new() }
    }
}

impl Policy for Gang {
    fn on_arrival(&mut self, job: JobId, _: &Cluster) {
        let pool = pick(self.placements.uniform(job, 0), self.pools.len());
        self.pools[pool].queue.push_back(job);
        self.changed.push(pool);
    }

    fn on_free(&mut self, server: usize) {
        let pool = server / self.pool_size;
        self.pools[pool].free.push(server);
        if self.pools[pool].free.len() == self.r {
            self.changed.push(pool);
        }
    }

    fn start_next(&mut self, cluster: &mut Cluster) {
        while let Some(&pool) = self.changed.last() {
            let Pool { queue, free } = &mut self.pools[pool];
            if free.len() >= self.r
                && let Some(job) = queue.pop_front()
            {
                for (slot, server) in free.drain(free.len() - self.r..).rev().enumerate() {
                    cluster.start(job, slot, server);
                }
                return;
            }
            self.changed.pop();
        }
    }
}
