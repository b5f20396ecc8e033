//! Lost tasks, where jobs wait in one place: each takes a free server before the policy is asked.

use super::Policy;
use crate::numerics::random::{Purpose, Rng, Stream, pick};
use crate::simulator::cluster::{Cluster, RESTART};

pub struct Retrier {
    rng: Rng,
    servers: Vec<usize>,
}

impl Retrier {
    pub fn new(seed: u64, replication: usize) -> Self {
        Self { rng: Stream::new(seed, replication, Purpose::Retry).generator(), servers: Vec::new() }
    }

    /// The server that lost a task gets it back only if no other is free.
    pub fn schedule(&mut self, cluster: &mut Cluster, policy: &mut dyn Policy) {
        let mut lost = std::mem::take(&mut cluster.lost);
        lost.retain(|&(job, task, loser)| {
            if !cluster.wants(job, RESTART + task) {
                return false;
            }
            self.servers.clear();
            self.servers.extend(cluster.free_servers().filter(|&it| it != loser && !cluster.has_used(job, it)));
            let server = match self.servers.len() {
                0 if cluster.is_free(loser) && !cluster.has_used(job, loser) => loser,
                0 => return true,
                count => self.servers[pick(self.rng.uniform(), count)],
            };
            cluster.restart(job, RESTART + task, server);
            policy.on_taken(server, cluster);
            false
        });
        cluster.lost = lost;
    }
}
