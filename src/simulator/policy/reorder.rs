//! Gang scheduling out of the order of arrival.

use std::collections::{BTreeMap, BTreeSet};

use super::free::Starter;
use super::interface::Policy;
use crate::simulator::cluster::{Cluster, Job, JobId};

/// The job with the least estimate is the head, and nobody passes it.
pub struct ShortestFirst {
    holds: bool,
    /// The bits of each job's estimate, which sort as it does; the job; its r.
    queue: BTreeSet<(u64, JobId, usize)>,
    starter: Starter,
}

impl ShortestFirst {
    pub fn new(holds: bool, starter: Starter) -> Self {
        Self { holds, queue: BTreeSet::new(), starter }
    }
}

impl Policy for ShortestFirst {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        self.queue.insert((job.estimate().to_bits(), job.id(), job.r()));
    }

    fn on_failure(&mut self, job: Job, _: &Cluster) {
        self.queue.remove(&(job.estimate().to_bits(), job.id(), job.r()));
    }

    fn schedule(&mut self, cluster: &mut Cluster) {
        if let Some(&(_, job, r)) = self.queue.first().filter(|(.., r)| *r <= cluster.idle()) {
            self.queue.pop_first();
            self.starter.start(cluster, job, r);
        }
    }

    fn holds_servers(&self) -> bool {
        self.holds
    }
}

/// The oldest job that fits starts.
pub struct FirstFit {
    holds: bool,
    /// By r. None is empty.
    queues: BTreeMap<usize, BTreeSet<JobId>>,
    starter: Starter,
}

impl FirstFit {
    pub fn new(holds: bool, starter: Starter) -> Self {
        Self { holds, queues: BTreeMap::new(), starter }
    }

    fn remove(&mut self, job: JobId, r: usize) {
        if self.queues.get_mut(&r).is_some_and(|queue| queue.remove(&job) && queue.is_empty()) {
            self.queues.remove(&r);
        }
    }
}

impl Policy for FirstFit {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        self.queues.entry(job.r()).or_default().insert(job.id());
    }

    fn on_failure(&mut self, job: Job, _: &Cluster) {
        self.remove(job.id(), job.r());
    }

    fn schedule(&mut self, cluster: &mut Cluster) {
        let heads = self.queues.range(..=cluster.idle()).filter_map(|(&r, queue)| Some((*queue.first()?, r)));
        if let Some((job, r)) = heads.min() {
            self.remove(job, r);
            self.starter.start(cluster, job, r);
        }
    }

    fn holds_servers(&self) -> bool {
        self.holds
    }
}
