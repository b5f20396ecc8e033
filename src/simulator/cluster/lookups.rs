//! Indexes that are kept only for a scheduler that searches the cluster, as users' policies do.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::JobId;

/// Which jobs wait, which servers are free, and what has started on each.
#[derive(Debug)]
pub struct Lookups {
    /// The unfinished jobs that have started no task.
    wait_list: BTreeSet<JobId>,
    /// The youngest of them, which is kept apart because it often starts at once.
    newcomer: Option<JobId>,
    pub free: FixedBitSet,
    visits: Vec<Visit>,
    pub starts: u64,
}

/// What has started on one server.
#[derive(Debug, Clone, Copy, Default)]
struct Visit {
    /// No job from this one on has started here.
    first_unseen: JobId,
    /// The number of the last start here, among all starts.
    last_start: u64,
}

impl Lookups {
    pub fn new(n: usize) -> Self {
        let (free, visits) = (FixedBitSet::from_iter(0..n), vec![Visit::default(); n]);
        Self { wait_list: BTreeSet::new(), newcomer: None, free, visits, starts: 0 }
    }

    pub fn note_arrival(&mut self, job: JobId) {
        self.wait_list.extend(self.newcomer.replace(job));
    }

    /// The `job` has started, or has failed.
    pub fn stop_waiting(&mut self, job: JobId) {
        if self.newcomer.take_if(|newcomer| *newcomer == job).is_none() {
            self.wait_list.remove(&job);
        }
    }

    /// The waiting jobs, oldest first.
    pub fn waiting(&self) -> impl Iterator<Item = JobId> {
        self.wait_list.iter().copied().chain(self.newcomer)
    }

    /// A task of a `job` has started on a `server`, which it `takes` unless that is shared.
    pub fn note_start(&mut self, job: JobId, server: usize, takes: bool) {
        self.free.set(server, !takes);
        let first_unseen = self.visits[server].first_unseen.max(job + 1);
        self.visits[server] = Visit { first_unseen, last_start: self.starts };
        self.starts += 1;
    }

    /// Where this is false, the `job` has not used the `server`, and its seats need not be searched.
    pub fn may_have_used(&self, job: JobId, first_start: u64, server: usize) -> bool {
        self.visits[server].first_unseen > job && self.visits[server].last_start >= first_start
    }
}
