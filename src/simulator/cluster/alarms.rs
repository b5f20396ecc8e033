//! What is due at a set time: policies' timers, and jobs' hedges and deadlines.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{JobId, jobs::JobTable};
use crate::model::Conditions;
use crate::numerics::earlier;

/// All that the scheduler must be woken for.
#[derive(Debug)]
pub struct Alarms {
    /// The timers that are pending, and how many have ever been set.
    pub(super) timers: BinaryHeap<Reverse<Timer>>,
    set: u64,
    pub hedges: Option<Watch>,
    pub deadlines: Option<Watch>,
}

/// A timer that a policy has set.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Timer {
    /// The bits of a time that is not negative sort as it does.
    time: u64,
    sequence: u64,
    token: u64,
}

impl Alarms {
    pub fn new(Conditions { hedge, deadline, .. }: &Conditions) -> Self {
        let watch = |after| Watch { after, first_unseen: 0 };
        let (hedges, deadlines) = (hedge.map(|hedge| watch(hedge.after)), deadline.map(watch));
        Self { timers: BinaryHeap::new(), set: 0, hedges, deadlines }
    }

    /// When the first of them is due. It is infinite if none is.
    pub fn next(&self, jobs: &JobTable) -> f64 {
        earlier(self.next_timer(), earlier(Watch::due(&self.hedges, jobs), Watch::due(&self.deadlines, jobs)))
    }

    fn next_timer(&self) -> f64 {
        self.timers.peek().map_or(f64::INFINITY, |Reverse(timer)| f64::from_bits(timer.time))
    }

    pub fn set_timer(&mut self, time: f64, token: u64) {
        self.set += 1;
        self.timers.push(Reverse(Timer { time: time.to_bits(), sequence: self.set, token }));
    }

    /// The token of the next timer that is due by `now`.
    pub fn pop_timer(&mut self, now: f64) -> Option<u64> {
        if self.next_timer() <= now { self.timers.pop().map(|Reverse(timer)| timer.token) } else { None }
    }

    pub fn rebase(&mut self, elapsed: f64) {
        let moved = |timer: Timer| Timer { time: (f64::from_bits(timer.time) - elapsed).max(0.0).to_bits(), ..timer };
        if !self.timers.is_empty() {
            self.timers = self.timers.drain().map(|Reverse(timer)| Reverse(moved(timer))).collect();
        }
    }
}

/// Finds the jobs that are still unfinished `after` time units. They come due in order of arrival, so it needs no timers.
#[derive(Debug, Clone, Copy)]
pub struct Watch {
    after: f64,
    first_unseen: JobId,
}

impl Watch {
    fn due(watch: &Option<Self>, jobs: &JobTable) -> f64 {
        watch.and_then(|watch| watch.next(jobs)).map_or(f64::INFINITY, |(_, time)| time)
    }

    fn next(self, jobs: &JobTable) -> Option<(JobId, f64)> {
        let job = self.first_unseen.max(jobs.ids.start);
        Some((job, (jobs.get(job)?.arrival + self.after).max(0.0)))
    }

    /// The next unfinished job that is due by `now`.
    pub fn pop_due(&mut self, jobs: &JobTable, now: f64) -> Option<JobId> {
        loop {
            let (job, _) = self.next(jobs).filter(|&(_, time)| time <= now)?;
            self.first_unseen = job + 1;
            if !jobs[job].is_done || jobs[job].is_fetching {
                return Some(job);
            }
        }
    }
}
