//! Which of the free servers a gang gets: any where they are alike, and otherwise a random set.

use crate::numerics::random::{Stream, pick};
use crate::simulator::cluster::{Cluster, JobId};

/// Moves `r` of the `servers` to the front, by the first steps of a Fisher–Yates shuffle.
pub fn shuffle_front<T>(servers: &mut [T], r: usize, uniform: impl Fn(usize) -> f64) {
    (0..r).for_each(|slot| servers.swap(slot, slot + pick(uniform(slot), servers.len() - slot)));
}

pub struct Starter {
    lots: Option<Stream>,
    servers: Vec<usize>,
}

impl Starter {
    pub fn new(lots: Option<Stream>) -> Self {
        Self { lots, servers: Vec::new() }
    }

    /// Starts a job's `r` tasks, and gives their servers.
    pub fn start(&mut self, cluster: &mut Cluster, job: JobId, r: usize) -> &[usize] {
        self.servers.clear();
        self.servers.extend(cluster.free_servers().take(if self.lots.is_some() { usize::MAX } else { r }));
        if let Some(lots) = self.lots {
            shuffle_front(&mut self.servers, r, |slot| lots.uniform(job, slot));
        }
        // They are free and distinct, so they need no validation.
        cluster.ledger.start::<false>(job, self.servers[..r].iter().map(|&server| (None, server)));
        &self.servers[..r]
    }
}
