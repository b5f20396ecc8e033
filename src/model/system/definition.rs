//! The fields of a system, and the features that they stand for.

use std::sync::Arc;

use super::{
    Adaptation, Cancellation, Conditions, Discipline, Hedge, Order, Parts, Placement, Queue, Reach, Release, Request,
    Stages, TaskTime, Trace,
};
use crate::model::code::{Completion, Early};
use crate::model::distribution::{AnyDistribution, Coupling, RowOrder};
use crate::model::feature::{Feature, HasFeatures, Method, features};

/// The (n, r_f, r, k) system, with 1 ≤ k ≤ r ≤ r_f ≤ n. Under gang r_f = r, and so it is in a pool, where r may exceed n.
#[derive(Debug, Clone)]
pub struct System {
    pub n: usize,
    pub r_f: usize,
    pub r: usize,
    /// Any k finished tasks complete a job.
    pub k: usize,
    /// The greatest r that a policy may give a job.
    pub most_r: usize,
    /// How many servers a job may use, unless it may use all.
    pub allowed: Option<Reach>,
    /// The task time X, with its overhead. Of tasks with loads, it is that of the longest.
    pub service: AnyDistribution,
    /// What X is made of. Where a task has parts, this is the time of one part.
    pub task: TaskTime,
    pub parts: Option<Parts>,
    pub discipline: Discipline,
    /// The rule of a code, if it is more than any k.
    pub completion: Option<Completion>,
    /// How many of a job's first tasks need no encoding, and the time that they take in place of `task`.
    pub uncoded: Option<(usize, TaskTime)>,
    pub stopping: Option<Cancellation>,
    /// The time to decode, which follows a job's last finish and occupies no server.
    pub decode: Option<AnyDistribution>,
    /// A factor that is drawn once for a job, and multiplies the times of all its tasks.
    pub job_size: Option<AnyDistribution>,
    pub hedge: Option<Hedge>,
    pub adapt: Option<Adaptation>,
    /// The kinds of job, if jobs differ. The fields above are then those of the widest kind.
    pub mix: Option<Arc<Mix>>,
    pub conditions: Conditions,
}

/// Jobs that are not all alike: classes, stages, or a trace.
#[derive(Debug, Clone)]
pub struct Mix {
    /// The names that results are broken down by. There may be none.
    pub classes: Vec<String>,
    pub kinds: Vec<Kind>,
    pub source: Source,
    pub stages: Option<Stages>,
}

/// Jobs with one distribution of task times and one completion rule.
#[derive(Debug, Clone)]
pub struct Kind {
    /// The system as it would be if no other jobs came.
    pub system: System,
    /// Its share of the jobs.
    pub share: f64,
    pub request: Request,
}

/// Where the kind of each job comes from.
#[derive(Debug, Clone)]
pub enum Source {
    /// Each job's class is drawn. These are the running sums of the shares.
    Drawn(Vec<f64>),
    Trace(Trace),
}

impl Mix {
    /// The `shares` of the classes add up to 1.
    pub fn drawn(classes: Vec<String>, shares: &[f64], kinds: Vec<Kind>, stages: Option<Stages>) -> Self {
        let running = shares.iter().scan(0.0, |sum, share| {
            *sum += share;
            Some(*sum)
        });
        Self { classes, source: Source::Drawn(running.collect()), kinds, stages }
    }

    /// What a job that has asked for `first` asks for in a later `stage`.
    pub fn later_request(&self, first: Request, stage: u32) -> Request {
        let entry = self.stages.as_ref().map_or(0, |stages| stages.entry(stage));
        Request { stage, set: first.set, ..self.kinds[first.kind as usize + entry].request }
    }

    /// What a job asks for when it arrives. `uniform` is the job's own random number.
    pub fn request(&self, job: u64, uniform: f64) -> Request {
        match &self.source {
            Source::Drawn(running) => {
                let class = running.partition_point(|&sum| sum < uniform * running[running.len() - 1]);
                self.kinds[class * self.stages.as_ref().map_or(1, Stages::entries)].request
            }
            Source::Trace(trace) => trace.jobs[job as usize].request,
        }
    }
}

impl HasFeatures for System {
    fn features(&self) -> impl Iterator<Item = Feature> {
        let kinds = self.mix.iter().flat_map(|mix| &mix.kinds).map(|kind| &kind.system);
        [self].into_iter().chain(kinds).flat_map(Self::own_features).flatten().chain(self.conditions.features())
    }
}

impl System {
    pub fn stages(&self) -> Option<&Stages> {
        self.mix.as_ref()?.stages.as_ref()
    }

    /// How many times a job joins the queues: once for each stage.
    pub fn visits(&self) -> usize {
        self.stages().map_or(1, Stages::count)
    }

    /// The paths of the groups that results are broken down by: each class, and then each entry of `stages`.
    pub fn breakdown(&self) -> Vec<[String; 2]> {
        let classes = self.classes().iter().map(|name| ["classes".into(), name.clone()]);
        let entries = 0..self.stages().map_or(0, Stages::entries);
        classes.chain(entries.map(|entry| ["stages".into(), entry.to_string()])).collect()
    }

    /// Whether its gangs, if it has any, go in order of arrival, and the recursion can afford to look at every server.
    fn has_simple_gangs(&self) -> bool {
        let Discipline::Gang { order, .. } = self.discipline else { return true };
        order == Order::Fcfs && self.n <= (32 * self.r).max(256)
    }

    #[deny(unused_variables)]
    fn own_features(&self) -> [Option<Feature>; 22] {
        // Every method supports the counts and the service time. `conditions` has its own features.
        let Self {
            n: _,
            r_f: _,
            r: _,
            k: _,
            most_r: _,
            allowed: _,
            service: _,
            conditions: _,
            task: TaskTime { work, delay, overhead: _, bytes: _ },
            parts,
            discipline,
            completion,
            uncoded,
            stopping,
            decode,
            job_size,
            hedge,
            adapt,
            mix,
        } = self;
        let policy = match discipline {
            Discipline::Fcfs { placement: Placement::Random | Placement::Group | Placement::RoundRobin } => None,
            Discipline::Fcfs { placement: Placement::ShortestQueue } => {
                (!self.is_grouped()).then_some(Feature::SHORTEST_QUEUE)
            }
            Discipline::Fcfs { placement: Placement::Idle } => Some(Feature::IDLE_PLACEMENT),
            Discipline::Pool => Some(Feature::POOL),
            Discipline::Gang { release: Release::Job | Release::Task, queue: Queue::Central | Queue::Group, order } => {
                match order {
                    Order::Fcfs => None,
                    Order::ShortestFirst | Order::FirstFit | Order::Backfill => {
                        mix.as_ref().map(|_| Feature::REORDERING)
                    }
                    Order::Filling => self.fills_servers().then_some(Feature::SERVER_FILLING),
                }
            }
            Discipline::Custom(_) => Some(Feature::REGISTERED_POLICY),
        };
        [
            mix.as_ref().and_then(|mix| match mix.source {
                Source::Drawn(_) => (!mix.classes.is_empty()).then_some(Feature::CLASSES),
                Source::Trace(_) => Some(Feature::TRACE),
            }),
            self.stages().map(|_| Feature::STAGES),
            policy,
            adapt.map(|Adaptation { after: _, explore: _, r_max: _, budget: _, is_refined: _, final_r: _ }| {
                Feature::ADAPTATION
            }),
            completion.as_ref().and_then(|completion| match completion.early {
                Early::Never => None,
                Early::First(_) => Some(Feature::SYSTEMATIC),
                Early::Pieces(_) => Some(Feature::COPIES),
                Early::Peeling(_) => Some(Feature::PEELING),
                Early::Loads(_) => Some(Feature::LOADS),
                Early::Layers(_) => Some(Feature::LAYERS),
                Early::When(_) => Some(Feature::EARLY_SETS),
            }),
            completion.as_ref().filter(|completion| completion.may_wait()).map(|_| Feature::WAITING),
            parts.map(|Parts { each: _, needed: _, transfer: _, share_a_draw: _ }| Feature::PARTS),
            decode.as_ref().map(|_| Feature::DECODING),
            stopping.as_ref().map(|Cancellation { time: _, product: _, panel: _ }| Feature::STOPPING),
            uncoded.as_ref().map(|_| Feature::UNCODED_TASKS),
            delay.as_ref().map(|_| Feature::TASK_DELAY),
            job_size.as_ref().map(|_| Feature::JOB_SIZE),
            (self.conditions.shares_resources() && self.k < self.r_f).then_some(Feature::CONTENDING_SPARES),
            match &work.coupling {
                Coupling::None => None,
                Coupling::Groups(_) => Some(Feature::SAMPLE_GROUPS),
                Coupling::Rows(rows) if rows.order == RowOrder::Server => Some(Feature::ROWS_BY_SERVER),
                Coupling::Rows(_) => Some(Feature::ROWS_BY_JOB),
            },
            hedge.map(|Hedge { first: _, after: _, finished: _, relaunches: _ }| Feature::HEDGE),
            hedge.filter(|hedge| !hedge.is_simple()).map(|_| Feature::REACTIVE_HEDGE),
            (self.r < self.r_f && (completion.is_some() || uncoded.is_some())).then_some(Feature::UNLIKE_FORKS),
            (self.is_gang() && self.conditions.access.is_some()).then_some(Feature::CONFINED_GANGS),
            (mix.is_some() && self.kinds().any(|(_, kind)| kind.task.work.ordered().is_some()))
                .then_some(Feature::ROWS_OF_CLASSES),
            (self.rows_by_server().is_some() && (uncoded.is_some() || !self.has_simple_gangs()))
                .then_some(Feature::INTRICATE_ROWS),
            self.obstacle_of_failures(),
            self.obstacle_of_trace(),
        ]
    }
}

features! { OF_JOBS:
    TRACE = "trace", "a trace", [
        +Events +Recursion -Prefetch -Saturation +Scaling -NoPilot -Episodes +OneReplay -Optimize +Live -CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation +Monotone -Controls -Splitting];
    CLASSES = "classes", "classes of jobs", [
        +Events +Recursion -Prefetch +Saturation +Scaling -NoPilot +Episodes +OneReplay -Optimize +Live -CodedMatrix
        +TaskTime +Estimates -RunTime +LoneJob -Queueing +Capacity -Cost +InfiniteMean +Allowance
        -Relaxation +Monotone -Controls -Splitting];
    STAGES = "stages", "stages", [
        +Events -Recursion -Prefetch -Saturation +Scaling -NoPilot -Episodes -OneReplay -Optimize -Live -CodedMatrix
        -TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone -Controls -Splitting];
    POOL = "policy", "the pool", [
        +Events -Recursion +Prefetch +Saturation -Scaling -NoPilot -Episodes -OneReplay +Optimize -Live -CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    IDLE_PLACEMENT = "policy.placement", "the placement `idle`", [
        +Events -Recursion +Prefetch -Saturation -Scaling -NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    SERVER_FILLING = "policy", "the pauses of `server-filling`", [
        +Events -Recursion +Prefetch -Saturation -Scaling -NoPilot -Episodes +OneReplay +Optimize -Live -CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    HEDGE = "hedge", "the hedge", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates -RunTime +LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    REACTIVE_HEDGE = "hedge", "what the hedge waits for or cancels", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    LOADS = "loads", "unequal loads", [
        +Events +Recursion -Prefetch +Saturation +Scaling -NoPilot -Episodes -OneReplay -Optimize -Live -CodedMatrix
        -TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    LAYERS = "code", "a code in layers", [
        +Events -Recursion -Prefetch +Saturation +Scaling +NoPilot -Episodes -OneReplay +Optimize -Live -CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing +Capacity -Cost +InfiniteMean +Allowance
        -Relaxation +Monotone +Controls -Splitting];
    REGISTERED_POLICY = "policy", "a registered policy", [
        +Events -Recursion -Prefetch -Saturation +Scaling -NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    ADAPTATION = "adapt", "`adapt`", [
        +Events -Recursion -Prefetch -Saturation +Scaling -NoPilot -Episodes -OneReplay -Optimize +Live -CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    SHORTEST_QUEUE = "policy.placement", "the placement `shortest-queue`", [
        +Events -Recursion +Prefetch -Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    REORDERING = "policy", "a policy that reorders jobs", [
        +Events -Recursion +Prefetch -Saturation +Scaling -NoPilot +Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        -Relaxation -Monotone +Controls -Splitting];
    SYSTEMATIC = "code", "a code whose first tasks suffice", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes -OneReplay +Optimize +Live +CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    COPIES = "code", "the copies that a finished piece cancels", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes -OneReplay +Optimize +Live +CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    PEELING = "code", "a code that is decoded by peeling", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes -OneReplay +Optimize +Live +CodedMatrix
        +TaskTime +Estimates +RunTime -LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    EARLY_SETS = "code", "the sets of fewer than k tasks that suffice", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes -OneReplay +Optimize +Live +CodedMatrix
        +TaskTime -Estimates +RunTime -LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        -Relaxation +Monotone +Controls -Splitting];
    WAITING = "code", "the wait for better-conditioned results", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot -Episodes -OneReplay +Optimize +Live +CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    PARTS = "code.parts", "tasks with parts", [
        +Events -Recursion -Prefetch +Saturation +Scaling +NoPilot +Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime +Estimates -RunTime -LoneJob -Queueing +Capacity -Cost +InfiniteMean +Allowance
        -Relaxation +Monotone +Controls -Splitting];
    UNCODED_TASKS = "code", "the tasks that need no encoding", [
        +Events +Recursion -Prefetch +Saturation +Scaling +NoPilot +Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing +Capacity -Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    TASK_DELAY = "overhead.task", "the overhead of a task", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize +Live +CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob +Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls +Splitting];
    STOPPING = "overhead.cancel", "the time to cancel", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls +Splitting];
    DECODING = "overhead.decode", "the time to decode", [
        +Events +Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates +RunTime +LoneJob +Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls +Splitting];
    CONTENDING_SPARES = "r", "the spare tasks that slow the others", [
        +Events -Recursion -Prefetch +Saturation -Scaling -NoPilot -Episodes +OneReplay +Optimize +Live -CodedMatrix
        -TaskTime +Estimates -RunTime -LoneJob -Queueing -Capacity -Cost -InfiniteMean +Allowance
        +Relaxation -Monotone +Controls -Splitting];
    JOB_SIZE = "job_size", "the sizes of jobs", [
        +Events +Recursion +Prefetch +Saturation +Scaling -NoPilot +Episodes +OneReplay +Optimize -Live +CodedMatrix
        +TaskTime +Estimates -RunTime +LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    SAMPLE_GROUPS = "service.group", "the group of samples that a job's tasks share", [
        +Events +Recursion +Prefetch +Saturation +Scaling -NoPilot +Episodes +OneReplay +Optimize -Live +CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone -Controls -Splitting];
    ROWS_BY_JOB = "service.order", "the order in which jobs take the samples", [
        +Events +Recursion +Prefetch +Saturation -Scaling +NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone -Controls -Splitting];
    UNLIKE_FORKS = "r_f", "spare forks of tasks that are not all alike",
    CONFINED_GANGS = "policy", "gangs that may use only some servers",
    INTRICATE_ROWS = "service.order", "each server's own samples, beside uncoded tasks or this policy",
    ROWS_OF_CLASSES = "service.order", "samples in order for jobs of several kinds", [
        +Events -Recursion +Prefetch +Saturation +Scaling +NoPilot +Episodes +OneReplay +Optimize +Live +CodedMatrix
        +TaskTime +Estimates +RunTime +LoneJob +Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone +Controls -Splitting];
    ROWS_BY_SERVER = "service.order", "the order in which servers take the samples", [
        +Events +Recursion -Prefetch +Saturation +Scaling +NoPilot -Episodes -OneReplay +Optimize +Live -CodedMatrix
        +TaskTime -Estimates -RunTime -LoneJob -Queueing +Capacity +Cost +InfiniteMean +Allowance
        +Relaxation +Monotone -Controls -Splitting];
}

#[cfg(test)]
impl Feature {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::OF_JOBS.iter().chain(Self::OF_CONDITIONS).chain(Self::OBSTACLES).copied()
    }
}

#[test]
fn features_are_told_apart_by_their_names() {
    let names: std::collections::BTreeSet<_> = Feature::all().map(|feature| feature.name).collect();
    assert_eq!(names.len(), Feature::all().count());
}
