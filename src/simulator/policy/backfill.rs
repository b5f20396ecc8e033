//! EASY backfilling: a job may pass the head if, going by estimates, that does not delay it.

use std::collections::BTreeMap;

use super::free::Starter;
use super::interface::Policy;
use super::shortlist::Shortlist;
use crate::simulator::cluster::{Cluster, Job, JobId};

/// The bits of a time, which sort as it does, and a job.
type Timed = (u64, JobId);

/// Whether `end` is no later than `time`, given that 0.1 + 0.2 should be no later than 0.3.
fn is_by(end: f64, time: f64) -> bool {
    end <= time * (1.0 + 4.0 * f64::EPSILON)
}

pub struct Backfill {
    holds: bool,
    /// The waiting jobs, by r. None is empty.
    queues: BTreeMap<usize, Shortlist>,
    /// Each running job by its estimated end, with the servers that it occupies.
    running: BTreeMap<Timed, usize>,
    /// The entry in `running` of each occupied server.
    owners: Vec<Option<Timed>>,
    starter: Starter,
}

impl Backfill {
    pub fn new(n: usize, holds: bool, starter: Starter) -> Self {
        Self { holds, queues: BTreeMap::new(), running: BTreeMap::new(), owners: vec![None; n], starter }
    }

    /// The earliest time at which `r` servers should be free, and how many more will be then.
    /// Nothing is expected of servers that are down.
    fn reservation(&self, r: usize, cluster: &Cluster) -> (f64, usize) {
        let (mut time, mut free) = (cluster.now(), cluster.idle());
        for (&(end, _), servers) in &self.running {
            let end = f64::from_bits(end);
            if free >= r && !is_by(end, time) {
                break;
            }
            (time, free) = (time.max(end), free + servers);
        }
        free.checked_sub(r).map_or((f64::INFINITY, 0), |spare| (time, spare))
    }

    /// The oldest job that may pass a head of width `r`.
    fn filler(&self, r: usize, cluster: &Cluster) -> Option<JobId> {
        let mut fitting = self.queues.range(..=cluster.idle()).peekable();
        fitting.peek()?;
        let (reserved, spare) = self.reservation(r, cluster);
        let oldest = |(&r, queue): (&usize, &Shortlist)| {
            queue.oldest(|estimate| r <= spare || is_by(cluster.now() + estimate, reserved))
        };
        fitting.filter_map(oldest).min()
    }

    fn dequeue(&mut self, job: Job) {
        let queue = self.queues.entry(job.r()).or_default();
        queue.remove(job.id());
        if queue.is_empty() {
            self.queues.remove(&job.r());
        }
    }

    fn start(&mut self, job: Job, cluster: &mut Cluster) {
        self.dequeue(job);
        let entry = ((cluster.now() + job.estimate()).to_bits(), job.id());
        self.running.insert(entry, job.r());
        self.starter.start(cluster, job.id(), job.r()).iter().for_each(|&server| self.owners[server] = Some(entry));
    }
}

impl Policy for Backfill {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        self.queues.entry(job.r()).or_default().push(job.id(), job.estimate());
    }

    fn on_free(&mut self, server: usize, _: &Cluster) {
        let Some(owner) = self.owners[server].take() else { return };
        let servers = self.running.get_mut(&owner).expect("an owner is running");
        *servers -= 1;
        if *servers == 0 {
            self.running.remove(&owner);
        }
    }

    fn on_taken(&mut self, server: usize, cluster: &Cluster) {
        self.on_free(server, cluster);
    }

    fn on_failure(&mut self, job: Job, _: &Cluster) {
        self.dequeue(job);
    }

    /// Starting the oldest filler again and again is the same as one scan, as what is free and spare only falls.
    fn schedule(&mut self, cluster: &mut Cluster) {
        let Some(head) = cluster.waiting().next() else { return };
        let next = if head.r() <= cluster.idle() { Some(head.id()) } else { self.filler(head.r(), cluster) };
        if let Some(job) = next.and_then(|job| cluster.job(job)) {
            self.start(job, cluster);
        }
    }

    fn holds_servers(&self) -> bool {
        self.holds
    }
}
