//! What is due at a set time: policies' timers, and jobs' hedges and deadlines.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::{JobId, jobs::JobTable};
use crate::model::System;
use crate::numerics::{earlier, later};

/// All that the scheduler must be woken for.
#[derive(Debug)]
pub struct Alarms {
    /// The timers that are pending, and how many have ever been set.
    pub(super) timers: BinaryHeap<Reverse<Timer>>,
    set: u64,
    pub hedges: Option<Watch>,
    pub deadlines: Option<Watch>,
    has_watches: bool,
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
    pub fn new(system: &System) -> Self {
        let watch = |after: Option<f64>| match after.filter(|_| system.stages().is_none()) {
            Some(after) => Watch::InOrder { after, first_unseen: 0 },
            None => Watch::Listed(BinaryHeap::new()),
        };
        let afters = || system.hedges().map(|hedge| hedge.after);
        let hedges = afters().any(f64::is_finite).then(|| watch(afters().all_equal_value().ok()));
        let deadlines = system.conditions.deadline.map(|deadline| watch(Some(deadline)));
        let has_watches = hedges.is_some() || deadlines.is_some();
        Self { timers: BinaryHeap::new(), set: 0, hedges, deadlines, has_watches }
    }

    /// When the first of them is due. It is infinite if none is.
    #[inline(always)]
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

    /// Whether any of them could be due.
    #[inline(always)]
    pub fn are_set(&self) -> bool {
        self.has_watches || !self.timers.is_empty()
    }

    pub fn rebase(&mut self, elapsed: f64) {
        let moved = |timer: Timer| Timer { time: moved_back(timer.time, elapsed), ..timer };
        if !self.timers.is_empty() {
            self.timers = self.timers.drain().map(|Reverse(timer)| Reverse(moved(timer))).collect();
        }
        for watch in [&mut self.hedges, &mut self.deadlines] {
            if let Some(Watch::Listed(due)) = watch {
                *due = due.drain().map(|Reverse((time, job))| Reverse((moved_back(time, elapsed), job))).collect();
            }
        }
    }
}

/// The bits of a `time`, on a clock that is set back by `elapsed`.
pub fn moved_back(time: u64, elapsed: f64) -> u64 {
    (f64::from_bits(time) - elapsed).max(0.0).to_bits()
}

/// Finds the jobs that are still unfinished at some time.
#[derive(Debug)]
pub enum Watch {
    /// Every job is due `after` its arrival, and so they come due in order.
    InOrder { after: f64, first_unseen: JobId },
    /// Each job is listed with the bits of its own time.
    Listed(BinaryHeap<Reverse<(u64, JobId)>>),
}

impl Watch {
    #[inline(always)]
    fn due(watch: &Option<Self>, jobs: &JobTable) -> f64 {
        watch.as_ref().and_then(|watch| watch.next(jobs)).map_or(f64::INFINITY, |(_, time)| time)
    }

    #[inline(always)]
    fn next(&self, jobs: &JobTable) -> Option<(JobId, f64)> {
        match self {
            Self::InOrder { after, first_unseen } => {
                let job = jobs.ids.start.max(*first_unseen);
                Some((job, later(jobs.get(job)?.arrival + after, 0.0)))
            }
            Self::Listed(due) => due.peek().map(|&Reverse((time, job))| (job, f64::from_bits(time))),
        }
    }

    pub fn is_listed(&self) -> bool {
        matches!(self, Self::Listed(_))
    }

    /// Notes that a `job` is due at a `time`, unless the order of arrival tells that.
    pub fn list(&mut self, job: JobId, time: f64, jobs: &JobTable) {
        let Self::Listed(due) = self else { return };
        // Jobs that have left would otherwise pile up until their times.
        if due.len() > 2 * jobs.len() {
            due.retain(|Reverse((_, job))| jobs.ids.contains(job));
        }
        due.extend(time.is_finite().then(|| Reverse((time.to_bits(), job))));
    }

    /// The next job that is due by `now`, and has no answer.
    pub fn pop_due(&mut self, jobs: &JobTable, now: f64) -> Option<JobId> {
        loop {
            let (job, _) = self.next(jobs).filter(|&(_, time)| time <= now)?;
            match self {
                Self::InOrder { first_unseen, .. } => *first_unseen = job + 1,
                Self::Listed(due) => _ = due.pop(),
            }
            if jobs.get(job).is_some_and(|job| !job.is_done || job.is_fetching) {
                return Some(job);
            }
        }
    }
}
