//! Gang scheduling: the job at the head starts all its tasks together, and nobody passes it.

use std::collections::{BTreeSet, VecDeque};

use fixedbitset::FixedBitSet;

use super::News;
use crate::model::{Order, Request, System};
use crate::numerics::{Stream, pick, shuffle_front};
use crate::simulator::cluster::{JobId, Ledger};

/// Servers that share a queue: all n, or a group of r.
#[derive(Default)]
struct Pool {
    /// The waiting jobs, each with its r.
    queue: VecDeque<(JobId, usize)>,
    /// Under `shortest-first`, the jobs by the bits of their estimates. All have one r, and `queue` only counts them.
    by_estimate: BTreeSet<(u64, JobId)>,
    free: Vec<usize>,
}

/// The policy `gang`, in order of arrival, or in any order within groups.
pub struct Gang {
    is_shortest_first: bool,
    /// Whether a job takes the free servers with the lowest numbers, and not those that came free last.
    takes_lowest: bool,
    pool_size: usize,
    placements: Stream,
    /// The numbers that decide which servers a job gets, if they differ.
    lots: Option<Stream>,
    pools: Vec<Pool>,
    /// Pools in which a job may now fit.
    changed: Vec<usize>,
    /// A bit for each server of a pool, for sorting them.
    marks: FixedBitSet,
}

impl Gang {
    pub fn new(system: &System, order: Order, placements: Stream, lots: Option<Stream>) -> Self {
        let pool_size = if system.is_grouped() { system.r } else { system.n };
        let pool = |i| Pool { free: (i * pool_size..(i + 1) * pool_size).rev().collect(), ..Pool::default() };
        let pools = (0..system.n / pool_size).map(pool).collect();
        Self {
            is_shortest_first: order == Order::ShortestFirst,
            takes_lowest: system.rows_by_server().is_some() && lots.is_none(),
            pool_size,
            placements,
            lots,
            pools,
            changed: Vec::new(),
            marks: FixedBitSet::with_capacity(pool_size),
        }
    }

    fn pool_of(&self, job: JobId) -> usize {
        if self.pools.len() == 1 { 0 } else { pick(self.placements.uniform(job, 0), self.pools.len()) }
    }

    #[inline(never)]
    pub fn notify(&mut self, news: News, ledger: &Ledger) {
        match news {
            News::Arrival(job) => self.on_arrival(job.id(), &ledger.jobs[job.id()].request),
            News::Free(server) => self.on_free(server),
            News::Taken(server) => {
                let Some(pool) = self.pools.get_mut(server / self.pool_size) else { return };
                pool.free.retain(|&it| it != server);
            }
            // Only a deadline fails a job that waits, so that is the oldest.
            News::Failure(job) if job.started() == 0 => {
                let pool = self.pool_of(job.id());
                self.pools[pool].queue.pop_front();
                self.pools[pool].by_estimate.remove(&(job.estimate().to_bits(), job.id()));
                self.changed.push(pool);
            }
            News::Failure(_) | News::TaskEnd(..) | News::Timer(_) => {}
        }
    }

    #[inline(always)]
    pub fn on_arrival(&mut self, job: JobId, request: &Request) {
        let pool = self.pool_of(job);
        self.pools[pool].queue.push_back((job, request.r as usize));
        if self.is_shortest_first {
            self.pools[pool].by_estimate.insert((request.estimate.to_bits(), job));
        }
        self.changed.push(pool);
    }

    #[inline(always)]
    pub fn on_free(&mut self, server: usize) {
        let pool = if server < self.pool_size { 0 } else { server / self.pool_size };
        let Some(Pool { queue, free, .. }) = self.pools.get_mut(pool) else { return };
        match self.takes_lowest {
            true => free.insert(free.partition_point(|&other| other > server), server),
            false => free.push(server),
        }
        if queue.front().is_some_and(|&(_, r)| r == free.len()) {
            self.changed.push(pool);
        }
    }

    /// Going job by job lets a task of no length end before the next job is looked at.
    #[inline(always)]
    pub fn schedule<const PLAIN: bool>(&mut self, ledger: &mut Ledger) {
        while let Some(&pool) = self.changed.last() {
            let Pool { queue, by_estimate, free } = &mut self.pools[pool];
            if let Some(&(job, r)) = queue.front().filter(|(_, r)| *r <= free.len()) {
                queue.pop_front();
                let job = by_estimate.pop_first().map_or(job, |(_, shortest)| shortest);
                if let Some(lots) = self.lots {
                    sort_distinct(free, pool * self.pool_size, &mut self.marks);
                    shuffle_front(free, r, |slot| lots.uniform(job, slot));
                    free.reverse();
                }
                return ledger.start::<PLAIN>(job, free.drain(free.len() - r..).rev().map(|server| (None, server)));
            }
            self.changed.pop();
        }
    }
}

/// Sorts distinct `servers`, which count from the `first`. Unless they are few, it is quicker to read them off the
/// empty `marks` than to compare them.
fn sort_distinct(servers: &mut Vec<usize>, first: usize, marks: &mut FixedBitSet) {
    if servers.len() * 16 < marks.len() {
        return servers.sort_unstable();
    }
    servers.drain(..).for_each(|server| marks.insert(server - first));
    servers.extend(marks.ones().map(|server| first + server));
    marks.clear();
}
