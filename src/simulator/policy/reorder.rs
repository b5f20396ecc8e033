//! Gang scheduling out of the order of arrival.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::{Policy, backfill::Forecast, shortlist::Shortlist};
use crate::model::Order;
use crate::numerics::{Stream, shuffle_front};
use crate::simulator::cluster::{Cluster, Job, JobId};

/// The head of the queue starts when it fits. Until then nobody passes it under `shortest-first`, the oldest job that
/// fits does under `first-fit`, and under `backfill` the oldest that should not delay it.
pub struct Reordering {
    /// The waiting jobs under `shortest-first`, by the bits of their estimates, which sort as those do.
    by_estimate: Option<BTreeSet<(u64, JobId)>>,
    /// No older job waits.
    oldest: JobId,
    /// The jobs that came behind a head and may pass it, by r. No list is empty.
    fillers: BTreeMap<usize, Shortlist>,
    forecast: Option<Forecast>,
    free: FixedBitSet,
    /// The numbers that decide which servers a job gets, if they differ.
    lots: Option<Stream>,
    servers: Vec<usize>,
}

impl Reordering {
    pub fn new(n: usize, order: Order, lots: Option<Stream>) -> Self {
        let by_estimate = (order == Order::ShortestFirst).then(BTreeSet::new);
        let (forecast, free) = ((order == Order::Backfill).then(|| Forecast::new(n)), (0..n).collect());
        Self { by_estimate, oldest: 0, fillers: BTreeMap::new(), forecast, free, lots, servers: Vec::new() }
    }

    fn head(&mut self, cluster: &Cluster) -> Option<JobId> {
        if let Some(by_estimate) = &self.by_estimate {
            return by_estimate.first().map(|&(_, job)| job);
        }
        let jobs = &cluster.ledger.jobs;
        let head = (self.oldest..jobs.ids.end).find(|&job| jobs.unfinished(job).is_some_and(|job| job.started == 0));
        self.oldest = head.unwrap_or(jobs.ids.end);
        head
    }

    /// The oldest job that may pass a head of width `r`.
    fn filler(&self, r: usize, cluster: &Cluster) -> Option<JobId> {
        let mut fitting = self.fillers.range(..=cluster.idle()).peekable();
        fitting.peek()?;
        let allows = self.forecast.as_ref().map(|forecast| forecast.reserve(r, cluster));
        let may_pass = |r, estimate| allows.as_ref().is_none_or(|allows| allows(r, cluster.now() + estimate));
        fitting.filter_map(|(&r, list)| list.oldest(|estimate| may_pass(r, estimate))).min()
    }

    fn dequeue(&mut self, job: Job) {
        if let Some(by_estimate) = &mut self.by_estimate {
            by_estimate.remove(&(job.estimate().to_bits(), job.id()));
        }
        let Some(list) = self.fillers.get_mut(&job.r()) else { return };
        list.remove(job.id());
        if list.is_empty() {
            self.fillers.remove(&job.r());
        }
    }

    fn start(&mut self, job: Job, cluster: &mut Cluster) {
        self.dequeue(job);
        self.servers.clear();
        self.servers.extend(self.free.ones().take(if self.lots.is_some() { usize::MAX } else { job.r() }));
        if let Some(lots) = self.lots {
            shuffle_front(&mut self.servers, job.r(), |slot| lots.uniform(job.id(), slot));
        }
        let servers = &self.servers[..job.r()];
        servers.iter().for_each(|&server| self.free.set(server, false));
        self.forecast.iter_mut().for_each(|it| it.occupy(job.id(), cluster.now() + job.estimate(), servers));
        // They are free and distinct, so they need no validation.
        cluster.ledger.start::<false>(job.id(), servers.iter().map(|&server| (None, server)));
    }

    #[inline(always)]
    fn set_free(&mut self, server: usize, is_free: bool) {
        self.free.set(server, is_free);
        if let Some(forecast) = &mut self.forecast {
            forecast.release(server);
        }
    }
}

impl Policy for Reordering {
    fn on_arrival(&mut self, job: Job, cluster: &Cluster) {
        if let Some(by_estimate) = &mut self.by_estimate {
            by_estimate.insert((job.estimate().to_bits(), job.id()));
        } else if self.head(cluster) != Some(job.id()) {
            self.fillers.entry(job.r()).or_default().push(job.id(), job.estimate());
        }
    }

    fn on_free(&mut self, server: usize, _: &Cluster) {
        self.set_free(server, true);
    }

    fn on_taken(&mut self, server: usize, _: &Cluster) {
        self.set_free(server, false);
    }

    fn on_failure(&mut self, job: Job, _: &Cluster) {
        self.dequeue(job);
    }

    /// Starting the oldest filler again and again is the same as one scan, as what is free and spare only falls.
    fn schedule(&mut self, cluster: &mut Cluster) {
        let Some(head) = self.head(cluster) else { return };
        let r = cluster.ledger.jobs[head].request.r as usize;
        let next = if r <= cluster.idle() { Some(head) } else { self.filler(r, cluster) };
        if let Some(job) = next.and_then(|job| cluster.job(job)) {
            self.start(job, cluster);
        }
    }
}
