//! What real clusters add to the plain system. Each part is off by default.

use std::sync::Arc;

use super::{
    Access, Clients, Failures, Fetch, Hosts, Network, OutageSource, Pattern, Queueing, Shared, SpeedPattern, TaskOrder,
};
use crate::model::distribution::AnyDistribution;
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
    pub queueing: Queueing,
    /// The servers that jobs may use, unless each may use all.
    pub access: Option<Arc<Access>>,
    pub deadline: Option<f64>,
    pub failures: Option<Arc<Failures>>,
    pub serving: Option<Serving>,
    pub network: Option<Network>,
    /// The time that the master takes to dispatch one task.
    pub dispatch: Option<AnyDistribution>,
    pub hosts: Option<Hosts>,
    pub speed_pattern: Option<SpeedPattern>,
    pub arrival_pattern: Option<Arc<Pattern>>,
    pub clients: Option<Clients>,
}

impl HasFeatures for Conditions {
    #[deny(unused_variables)]
    fn features(&self) -> impl Iterator<Item = Feature> {
        let Self {
            cancel,
            busy,
            speeds,
            keeps_sets: _,
            queueing: queueing @ Queueing { order, priorities: _, preempts: _, sample },
            access,
            deadline,
            failures,
            serving,
            network,
            dispatch,
            hosts,
            speed_pattern,
            arrival_pattern,
            clients,
        } = self;
        let features = [
            match cancel {
                Cancel::All => None,
                Cancel::Queued => Some(Feature::RUNNING_ON),
                Cancel::None => Some(Feature::QUEUEING_ON),
            },
            speeds.as_ref().map(|_| Feature::SPEEDS),
            (*order != TaskOrder::Fcfs).then_some(Feature::TASK_ORDER),
            queueing.priorities_differ().then_some(Feature::PRIORITIES),
            queueing.pauses().then_some(Feature::PREEMPTION),
            sample.map(|_| Feature::SAMPLING),
            access.as_ref().and_then(|it| it.confines_classes.then_some(Feature::CLASS_SERVERS)),
            access.as_ref().and_then(|it| it.copies).map(|_| Feature::OBJECTS),
            deadline.map(|_| Feature::DEADLINE),
            failures.as_ref().map(|_| Feature::FAILURES),
            self.retries().then_some(Feature::RETRIES),
            match busy {
                Busy::Queue => None,
                Busy::Reject => Some(Feature::REJECTION),
                Busy::Share => Some(Feature::SHARING),
            },
            serving.as_ref().map(|Serving { k: _, accuracy: _, speeds: _ }| Feature::SERVING),
            dispatch.as_ref().map(|_| Feature::DISPATCH),
            hosts.as_ref().map(|Hosts { servers: _, cores: _, contention: _, has_master: _ }| Feature::HOSTS),
            speed_pattern.as_ref().map(|SpeedPattern { pattern: _, is_shared: _ }| Feature::SPEED_PATTERN),
            arrival_pattern.as_ref().map(|_| Feature::ARRIVAL_PATTERN),
            clients.as_ref().map(|Clients { count: _, think: _ }| Feature::CLIENTS),
        ];
        // A link of its own only adds to the delay of a task.
        let of_network =
            network.map(|Network { bandwidth: _, unfairness: _, latency: _, bytes: _, master, resident, fetch }| {
                [
                    master.map(|_| Feature::MASTER),
                    resident.contains(&true).then_some(Feature::RESIDENT),
                    (fetch == Fetch::Needed).then_some(Feature::FETCH),
                ]
            });
        features.into_iter().chain(of_network.into_iter().flatten()).flatten()
    }
}

features! { OF_CONDITIONS:
    RUNNING_ON = "cancel", "the tasks that run on",
    QUEUEING_ON = "cancel", "the tasks that are never cancelled", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    REJECTION = "policy.busy", "the rejection of tasks", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    SHARING = "policy.busy", "processor sharing", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes -OneReplay +Optimize -Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    SPEEDS = "speeds", "the differences in speed", [
        +Events +Recursion -Prefetch +Saturation -Scaling -NoPilot +Episodes -OneReplay +Optimize -Live +CodedMatrix
        -TaskTime -Estimates -RunTime +LoneJob -Queueing +Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    TASK_ORDER = "policy.order", "the order of the queues", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    SAMPLING = "policy.sample", "the sample of servers", [
        +Events -Recursion +Prefetch -Saturation -Scaling -NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    PRIORITIES = "classes", "priorities", [
        +Events -Recursion -Prefetch -Saturation +Scaling -NoPilot -Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    PREEMPTION = "policy.preempt", "preemption", [
        +Events -Recursion -Prefetch -Saturation +Scaling -NoPilot -Episodes +OneReplay +Optimize -Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    CLASS_SERVERS = "classes", "the servers of each class",
    OBJECTS = "objects", "the places of objects", [
        +Events +Recursion +Prefetch -Saturation -Scaling -NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    DEADLINE = "deadline", "the deadline", [
        +Events +Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes +OneReplay +Optimize +Live +CodedMatrix
        +TaskTime -Estimates -RunTime +LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls +Splitting];
    FAILURES = "failures", "failures", [
        +Events +Recursion +Prefetch -Saturation -Scaling -NoPilot +Episodes -OneReplay +Optimize -Live +CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    RETRIES = "failures.lost", "retries", [
        +Events -Recursion -Prefetch -Saturation -Scaling -NoPilot +Episodes -OneReplay +Optimize -Live +CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    SERVING = "serving", "the parity tasks", [
        +Events +Recursion +Prefetch -Saturation -Scaling +NoPilot -Episodes -OneReplay -Optimize -Live -CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing +Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    MASTER = "network.master", "the sharing of the master's link",
    FETCH = "network.fetch", "the fetching of results",
    DISPATCH = "overhead.dispatch", "the dispatcher", [
        +Events -Recursion -Prefetch +Saturation -Scaling +NoPilot -Episodes +OneReplay +Optimize -Live -CodedMatrix
        -TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        +Relaxation -Monotone +Controls -Splitting];
    SPEED_PATTERN = "speed_pattern", "the changes of speed", [
        +Events -Recursion -Prefetch +Saturation -Scaling +NoPilot -Episodes +OneReplay +Optimize -Live -CodedMatrix
        -TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    HOSTS = "hosts", "the sharing of cores", [
        +Events -Recursion -Prefetch +Saturation -Scaling +NoPilot -Episodes +OneReplay +Optimize +Live -CodedMatrix
        -TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        +Relaxation -Monotone +Controls -Splitting];
    RESIDENT = "network.resident", "resident operands", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize -Live -CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob +Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls +Splitting];
    ARRIVAL_PATTERN = "arrival_pattern", "the pattern of arrivals", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    CLIENTS = "clients", "the closed loop", [
        +Events -Recursion +Prefetch +Saturation +Scaling -NoPilot -Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob -Queueing +Capacity +Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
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
    /// The bandwidth of the master's link in each direction, if that is a limit.
    pub fn master(&self) -> Option<[f64; 2]> {
        self.network?.master
    }

    pub fn fetches_needed(&self) -> bool {
        self.network.is_some_and(|network| network.fetch == Fetch::Needed)
    }

    pub fn shared_resources(&self) -> impl Iterator<Item = Shared> {
        Shared::ALL.into_iter().filter(|shared| match shared {
            Shared::MasterIn | Shared::MasterOut => self.master().is_some(),
            Shared::Dispatcher => self.dispatch.is_some(),
            Shared::Cores => self.hosts.is_some(),
        })
    }

    pub fn shares_resources(&self) -> bool {
        self.shared_resources().next().is_some()
    }

    /// Whether a task must be followed step by step, as its time is not known when it starts.
    pub fn needs_steps(&self) -> bool {
        self.shares_resources() || self.fetches_needed() || self.speed_pattern.is_some()
    }

    pub fn has_patterns(&self) -> bool {
        self.arrival_pattern.is_some() || self.speed_pattern.is_some()
    }

    pub fn has_fault_trace(&self) -> bool {
        self.failures.as_ref().is_some_and(|failures| matches!(failures.source, OutageSource::Traced(_)))
    }

    pub fn retries(&self) -> bool {
        self.failures.as_ref().is_some_and(|failures| failures.retries)
    }

    /// A job that is this little past its deadline meets it, as only rounding puts 0.1 + 0.2 past 0.3.
    pub fn grace(&self) -> f64 {
        1e-9 * self.deadline.unwrap_or(0.0)
    }

    /// Whether a job may end with no result.
    pub fn can_fail(&self) -> bool {
        self.deadline.is_some() || self.busy == Busy::Reject || (self.failures.is_some() && !self.retries())
    }

    /// Whether no backlog can grow for ever, however fast jobs come.
    pub fn bounds_backlog(&self) -> bool {
        let leaves_few = self.cancel == Cancel::All || (self.cancel == Cancel::Queued && self.busy != Busy::Share);
        // Rejection does not hold back the results that wait to be fetched, as those occupy no server.
        let rejects =
            self.busy == Busy::Reject && !self.retries() && !(self.fetches_needed() && self.master().is_some());
        (self.deadline.is_some() && self.cancel != Cancel::None) || rejects || (self.clients.is_some() && leaves_few)
    }

    /// No task ever computes faster than this.
    pub fn fastest(&self) -> f64 {
        let greatest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
        let level = self.speed_pattern.as_ref().map_or(1.0, |speed| greatest(&speed.pattern.levels));
        level
            * self.speeds.as_deref().map_or(1.0, greatest)
            * self.hosts.as_ref().map_or(1.0, |hosts| hosts.cores.min(1.0))
    }

    /// No task runs for longer than this, but by a chance too small to matter.
    pub fn longest_task(&self) -> f64 {
        let up = self.failures.as_ref().map_or(f64::INFINITY, |failures| failures.longest_up);
        self.deadline.filter(|_| self.cancel == Cancel::All).unwrap_or(f64::INFINITY).min(up)
    }
}
