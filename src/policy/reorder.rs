//! Gang scheduling out of the order of arrival.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use super::Policy;
use crate::cluster::{Cluster, Job, JobId};

/// Starts a job's `r` tasks on the first free servers, and leaves those in `servers`.
pub fn start_gang(cluster: &mut Cluster, job: JobId, r: usize, servers: &mut Vec<usize>) {
    servers.clear();
    servers.extend(cluster.free_servers().take(r));
    servers.iter().for_each(|&server| cluster.start(job, server));
}

/// The job with the least estimate is the head, and nobody passes it.
#[derive(Default)]
pub struct ShortestFirst {
    holds: bool,
    /// The bits of each job's estimate, which sort as it does; the job; its r.
    queue: BinaryHeap<Reverse<(u64, JobId, usize)>>,
    servers: Vec<usize>,
}

impl ShortestFirst {
    pub fn new(holds: bool) -> Self {
        Self { holds, ..Self::default() }
    }
}

impl Policy for ShortestFirst {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        self.queue.push(Reverse((job.estimate().to_bits(), job.id(), job.r())));
    }

    fn schedule(&mut self, cluster: &mut Cluster) {
        if let Some(&Reverse((_, job, r))) = self.queue.peek().filter(|Reverse((.., r))| *r <= cluster.idle()) {
            self.queue.pop();
            start_gang(cluster, job, r, &mut self.servers);
        }
    }

    fn holds_servers(&self) -> bool {
        self.holds
    }
}

/// The oldest job that fits starts.
#[derive(Default)]
pub struct FirstFit {
    holds: bool,
    /// By r. None is empty.
    queues: BTreeMap<usize, VecDeque<JobId>>,
    servers: Vec<usize>,
}

impl FirstFit {
    pub fn new(holds: bool) -> Self {
        Self { holds, ..Self::default() }
    }
}

impl Policy for FirstFit {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        self.queues.entry(job.r()).or_default().push_back(job.id());
    }

    fn schedule(&mut self, cluster: &mut Cluster) {
        let Some((&r, queue)) = self.queues.range_mut(..=cluster.idle()).min_by_key(|(_, queue)| queue[0]) else {
            return;
        };
        start_gang(cluster, queue[0], r, &mut self.servers);
        queue.pop_front();
        if queue.is_empty() {
            self.queues.remove(&r);
        }
    }

    fn holds_servers(&self) -> bool {
        self.holds
    }
}
