//! What real clusters add to the plain system. Each part is off by default.

use std::sync::Arc;

use super::{Failures, OutageSource};

#[derive(Debug, Clone, Default)]
pub struct Conditions {
    pub cancel: Cancel,
    pub busy: Busy,
    /// Of each server, unless all are 1.
    pub speeds: Option<Arc<[f64]>>,
    /// Whether gangs keep to sets of consecutive servers, in place of random ones. No scenario can ask for it.
    pub keeps_sets: bool,
    pub hedge: Option<Hedge>,
    pub deadline: Option<f64>,
    pub failures: Option<Arc<Failures>>,
    pub serving: Option<Serving>,
}

/// Which of its other tasks a job cancels when it is done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cancel {
    #[default]
    All,
    Queued,
    None,
}

/// What becomes of a task that meets a busy server, under fcfs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Busy {
    #[default]
    Queue,
    Reject,
    Share,
}

/// A job forks its `first` tasks when it arrives, and the rest if it is unfinished so long `after`.
#[derive(Debug, Clone, Copy)]
pub struct Hedge {
    pub first: usize,
    pub after: f64,
}

/// Every `k` queries have a parity task, on servers of its own.
#[derive(Debug, Clone, Copy)]
pub struct Serving {
    pub k: usize,
    /// Of a direct answer, and of a reconstructed one.
    pub accuracy: Option<[f64; 2]>,
}

impl Serving {
    /// Beside `n` for the queries.
    pub fn parity_servers(self, n: usize) -> usize {
        n.div_ceil(self.k)
    }
}

impl Conditions {
    /// Whether it matters which of the free servers a job gets.
    pub fn servers_differ(&self) -> bool {
        (self.speeds.is_some() && !self.keeps_sets) || self.failures.is_some()
    }

    pub fn has_fault_trace(&self) -> bool {
        self.failures.as_ref().is_some_and(|failures| matches!(failures.source, OutageSource::Traced(_)))
    }

    pub fn retries(&self) -> bool {
        self.failures.as_ref().is_some_and(|failures| failures.retries)
    }

    /// Whether a job may end with no result.
    pub fn can_fail(&self) -> bool {
        self.deadline.is_some() || self.busy == Busy::Reject || (self.failures.is_some() && !self.retries())
    }

    /// Whether no backlog can grow for ever, however fast jobs come.
    pub fn bounds_backlog(&self) -> bool {
        (self.deadline.is_some() && self.cancel != Cancel::None) || (self.busy == Busy::Reject && !self.retries())
    }

    /// The first of them that lets a later job, or a server's fate, change what becomes of a job.
    pub fn disturbance(&self) -> Option<&'static str> {
        let found = [
            (self.failures.is_some(), "`failures`"),
            (self.deadline.is_some(), "a `deadline`"),
            (self.hedge.is_some(), "`hedge`"),
            (self.busy == Busy::Reject, "`policy.busy` reject"),
            (self.busy == Busy::Share, "`policy.busy` share"),
        ];
        found.into_iter().find_map(|(is_there, what)| is_there.then_some(what))
    }

    /// No task runs for longer than this, but by a chance too small to matter.
    pub fn longest_task(&self) -> f64 {
        let up = self.failures.as_ref().map_or(f64::INFINITY, |failures| failures.longest_up);
        self.deadline.filter(|_| self.cancel == Cancel::All).unwrap_or(f64::INFINITY).min(up)
    }
}
