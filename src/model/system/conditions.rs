//! What real clusters add to the plain system. Each part is off by default.

use std::sync::Arc;

use super::{Failures, OutageSource};
use crate::model::feature::{Feature, HasFeatures, Method, features};

/// The conditions that hold for all the jobs of a system.
#[derive(Debug, Clone, Default)]
pub struct Conditions {
    pub cancel: Cancel,
    pub busy: Busy,
    /// The speed of each server, unless all are 1.
    pub speeds: Option<Arc<[f64]>>,
    /// Whether gangs keep to sets of consecutive servers, in place of random ones. No scenario can ask for it.
    pub keeps_sets: bool,
    pub hedge: Option<Hedge>,
    pub deadline: Option<f64>,
    pub failures: Option<Arc<Failures>>,
    pub serving: Option<Serving>,
}

impl HasFeatures for Conditions {
    #[deny(unused_variables)]
    fn features(&self) -> impl Iterator<Item = Feature> {
        let Self { cancel, busy, speeds, keeps_sets: _, hedge, deadline, failures, serving } = self;
        let features = [
            match cancel {
                Cancel::All => None,
                Cancel::Queued => Some(Feature::RUNNING_ON),
                Cancel::None => Some(Feature::QUEUEING_ON),
            },
            speeds.as_ref().map(|_| Feature::SPEEDS),
            hedge.map(|Hedge { first: _, after: _ }| Feature::HEDGE),
            deadline.map(|_| Feature::DEADLINE),
            failures.as_ref().map(|_| Feature::FAILURES),
            self.retries().then_some(Feature::RETRIES),
            match busy {
                Busy::Queue => None,
                Busy::Reject => Some(Feature::REJECTION),
                Busy::Share => Some(Feature::SHARING),
            },
            serving.as_ref().map(|Serving { k: _, accuracy: _, speeds: _ }| Feature::SERVING),
        ];
        features.into_iter().flatten()
    }
}

features! { OF_CONDITIONS:
    RUNNING_ON = "cancel", "the tasks that run on", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize -Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance];
    QUEUEING_ON = "cancel", "the tasks that are never cancelled", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize -Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance];
    REJECTION = "policy.busy", "the rejection of tasks", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes +OneReplay +Optimize -Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance];
    SHARING = "policy.busy", "processor sharing", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes -OneReplay +Optimize -Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity -Cost -InfiniteMean +Allowance];
    SPEEDS = "speeds", "the differences in speed", [
        +Events +Recursion -Prefetch +Saturation -Scaling -NoPilot +Episodes -OneReplay +Optimize -Live +CodedMatrix
        -TaskTime -Estimates -RunTime +LoneJob -Queueing +Capacity -Cost +InfiniteMean +Allowance];
    HEDGE = "hedge", "the hedge", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates -RunTime +LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance];
    DEADLINE = "deadline", "the deadline", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes +OneReplay +Optimize -Live +CodedMatrix
        +TaskTime -Estimates -RunTime +LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance];
    FAILURES = "failures", "failures", [
        +Events -Recursion +Prefetch -Saturation -Scaling -NoPilot +Episodes -OneReplay +Optimize -Live +CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance];
    RETRIES = "failures.lost", "retries", [
        +Events -Recursion -Prefetch -Saturation -Scaling -NoPilot +Episodes -OneReplay +Optimize -Live +CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance];
    SERVING = "serving", "the parity tasks", [
        +Events +Recursion +Prefetch -Saturation -Scaling +NoPilot -Episodes -OneReplay -Optimize -Live -CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing +Capacity -Cost -InfiniteMean +Allowance];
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

/// A job starts with `first` tasks. If it is still unfinished `after` time units later, it launches the rest.
#[derive(Debug, Clone, Copy)]
pub struct Hedge {
    pub first: usize,
    pub after: f64,
}

/// Every `k` queries have a parity task, on servers of its own. Those are numbered from n on.
#[derive(Debug, Clone)]
pub struct Serving {
    pub k: usize,
    /// The accuracy of a direct answer, and of a reconstructed one.
    pub accuracy: Option<[f64; 2]>,
    /// The speeds of the parity servers, if the other servers have speeds.
    pub speeds: Option<Arc<[f64]>>,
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

    /// No task runs for longer than this, but by a chance too small to matter.
    pub fn longest_task(&self) -> f64 {
        let up = self.failures.as_ref().map_or(f64::INFINITY, |failures| failures.longest_up);
        self.deadline.filter(|_| self.cancel == Cancel::All).unwrap_or(f64::INFINITY).min(up)
    }
}
