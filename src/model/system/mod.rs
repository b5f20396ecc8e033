//! A validated system and its arrivals. Nothing here knows of files.

mod conditions;
mod failures;
mod mix;

use std::sync::Arc;

pub use self::conditions::{Busy, Cancel, Conditions, Hedge, Serving};
pub use self::failures::{Failures, Faults, OutageSource, Planted, Spells};
pub use self::mix::{Kind, Mix, Request, Source, Trace, TracedJob};
use crate::model::code::Completion;
use crate::model::distribution::AnyDistribution;

/// The (n, r_f, r, k) system, with 1 ≤ k ≤ r ≤ r_f ≤ n, and r_f = r under gang.
#[derive(Debug, Clone)]
pub struct System {
    pub n: usize,
    pub r_f: usize,
    pub r: usize,
    /// Any so many tasks complete a job.
    pub k: usize,
    /// The greatest r that a policy may give a job.
    pub most_r: usize,
    /// X, with the overhead of a task.
    pub service: AnyDistribution,
    /// What it is made of. Where a task has parts, it is the time of one.
    pub task: TaskTime,
    pub parts: Option<Parts>,
    pub discipline: Discipline,
    /// The rule of a code, if it is more than any k.
    pub completion: Option<Completion>,
    /// So many of a job's first tasks need no encoding, and take these times in place of `task`.
    pub uncoded: Option<(usize, TaskTime)>,
    pub stopping: Option<Cancellation>,
    /// Follows a job's last finish, and occupies no server.
    pub decode: Option<AnyDistribution>,
    /// Drawn once for a job, and multiplies the times of all its tasks.
    pub job_size: Option<AnyDistribution>,
    pub adapt: Option<Adaptation>,
    /// If jobs differ. The keys above are then those of the widest kind.
    pub mix: Option<Arc<Mix>>,
    pub conditions: Conditions,
}

/// A task takes `work` × its job's size ÷ its server's speed + `delay`.
#[derive(Debug, Clone)]
pub struct TaskTime {
    pub work: AnyDistribution,
    pub delay: Option<AnyDistribution>,
}

impl TaskTime {
    /// `factor` × the work, and then the delay.
    pub fn whole(&self, factor: f64) -> AnyDistribution {
        self.delay.clone().into_iter().fold(self.work.clone().transformed(factor, 0.0), AnyDistribution::plus)
    }

    /// The same by [`AnyDistribution::plus_roughly`].
    pub fn whole_roughly(&self, factor: f64) -> AnyDistribution {
        self.delay.clone().into_iter().fold(self.work.clone().transformed(factor, 0.0), AnyDistribution::plus_roughly)
    }
}

/// A task gives so many results `each`, one after another, and any so many that are `needed` complete a job.
#[derive(Debug, Clone, Copy)]
pub struct Parts {
    pub each: usize,
    pub needed: usize,
}

/// How the scheduler chooses r by itself.
#[derive(Debug, Clone, Copy)]
pub struct Adaptation {
    /// It chooses again after each so many tasks.
    pub after: u64,
    /// The share of jobs that run with r = k.
    pub explore: f64,
    pub r_max: usize,
    pub budget: Option<f64>,
    /// About the r that it comes to choose, if there is a steady state.
    pub final_r: Option<usize>,
}

/// How long a server stays occupied after its task is cancelled.
#[derive(Debug, Clone)]
pub struct Cancellation {
    pub time: AnyDistribution,
    /// A task ends with a product that is so long, and that stops only between two panels.
    pub product: f64,
    pub panel: f64,
}

impl Cancellation {
    /// What is left of the panel at hand, when a task has so long `left` to run.
    pub fn rest_of_panel(&self, left: f64) -> f64 {
        if left < self.product { left % self.panel } else { 0.0 }
    }
}

/// A policy with its options.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Discipline {
    /// A queue at every server.
    Fcfs { placement: Placement },
    /// All the tasks of a job start together.
    Gang { release: Release, queue: Queue, order: Order },
    /// One that is registered, as the scenario writes it.
    Custom(Arc<serde_json::Value>),
}

/// How fcfs picks a job's r_f servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Random,
    /// One of ⌊n/r_f⌋ fixed groups.
    Group,
    RoundRobin,
    ShortestQueue,
}

/// Which waiting job starts next under gang. Where all jobs are alike, it is always the oldest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Fcfs,
    ShortestFirst,
    FirstFit,
    Backfill,
}

/// Whose end frees a server under gang.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Release {
    Job,
    Task,
}

/// Where jobs wait under gang.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Central,
    /// At one of ⌊n/r⌋ fixed groups.
    Group,
}

impl System {
    /// Any k tasks complete a job, and nothing but tasks takes time.
    pub fn plain([n, r_f, r, k]: [usize; 4], service: AnyDistribution, discipline: Discipline) -> Self {
        Self {
            n,
            r_f,
            r,
            k,
            most_r: n,
            task: TaskTime { work: service.clone(), delay: None },
            service,
            parts: None,
            discipline,
            completion: None,
            uncoded: None,
            stopping: None,
            decode: None,
            job_size: None,
            adapt: None,
            mix: None,
            conditions: Conditions::default(),
        }
    }

    /// What its jobs ask for, if they are all alike.
    pub fn request(&self, estimate: f64) -> Request {
        let [r_f, r, k, most_r] = [self.r_f, self.r, self.k, self.most_r].map(|count| count as u32);
        Request { kind: 0, class: 0, r_f, r, k, most_r, estimate }
    }

    /// Each kind of job, with its share. Without a mix it is the only one.
    pub fn kinds(&self) -> impl Iterator<Item = (f64, &Self)> + Clone {
        let mixed = self.mix.iter().flat_map(|mix| &mix.kinds).map(|kind| (kind.share, &kind.system));
        mixed.chain(self.mix.is_none().then_some((1.0, self)))
    }

    pub fn kind(&self, kind: usize) -> &Self {
        self.mix.as_ref().map_or(self, |mix| &mix.kinds[kind].system)
    }

    pub fn kind_mut(&mut self, kind: usize) -> &mut Self {
        match self {
            Self { mix: Some(mix), .. } => &mut Arc::make_mut(mix).kinds[kind].system,
            _ => self,
        }
    }

    pub fn class_of(&self, kind: usize) -> usize {
        self.mix.as_ref().map_or(0, |mix| mix.kinds[kind].request.class as usize)
    }

    /// The same, with jobs that wait for as long as it takes.
    pub fn without_deadline(&self) -> Self {
        Self { conditions: Conditions { deadline: None, ..self.conditions.clone() }, ..self.clone() }
    }

    pub fn classes(&self) -> &[String] {
        self.mix.as_ref().map_or(&[], |mix| &mix.classes)
    }

    pub fn trace(&self) -> Option<&Trace> {
        if let Source::Trace(trace) = &self.mix.as_ref()?.source { Some(trace) } else { None }
    }

    /// One job in so many is of the rarest kind.
    pub fn rarity(&self) -> f64 {
        self.kinds().filter(|(share, _)| *share > 0.0).fold(1.0, |most, (share, _)| share.recip().max(most))
    }

    /// How many jobs of the mean width fit side by side.
    pub fn side_by_side(&self) -> f64 {
        let width = |system: &Self| if system.adapt.is_some() { system.k } else { system.r } as f64;
        self.n as f64 / self.kinds().map(|(share, system)| share * width(system)).sum::<f64>()
    }

    /// The mean number of servers that a job is forked to.
    pub fn width(&self) -> f64 {
        self.kinds().map(|(share, kind)| share * kind.r_f as f64).sum()
    }

    /// Whether every job has the same r_f, r and k.
    pub fn is_uniform(&self) -> bool {
        self.mix.is_none() && self.adapt.is_none() && !self.is_custom()
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.discipline, Discipline::Custom(_))
    }

    pub fn joins_shortest_queue(&self) -> bool {
        matches!(self.discipline, Discipline::Fcfs { placement: Placement::ShortestQueue }) && !self.is_grouped()
    }

    /// Whether jobs go round unequal servers in turn, so that it matters where a run begins and ends. A replay has
    /// its own beginning.
    pub fn has_rotation(&self) -> bool {
        let Conditions { speeds, failures, .. } = &self.conditions;
        let is_replay = self.trace().is_some() || failures.as_ref().is_some_and(|it| it.is_from_start);
        let is_in_turn = self.discipline == Discipline::Fcfs { placement: Placement::RoundRobin };
        is_in_turn && (speeds.is_some() || self.conditions.has_fault_trace()) && !is_replay
    }

    /// What makes the scheduler react to the queues, or to more than the jobs that came before.
    fn reaction(&self) -> Option<&'static str> {
        let reorders = matches!(self.discipline, Discipline::Gang { order, .. } if order != Order::Fcfs);
        let found = first_of([
            (self.is_custom(), "a registered policy"),
            (self.adapt.is_some(), "`adapt`"),
            (self.joins_shortest_queue(), "the placement `shortest-queue`"),
            (reorders && self.mix.is_some(), "a policy that reorders jobs"),
        ]);
        found.or(self.conditions.disturbance())
    }

    /// Why a run in which all jobs arrive at once says nothing of the capacity, if it does not.
    pub fn misleads_saturation(&self) -> Option<&'static str> {
        // Slow servers fall ever further behind, which only the recursion can follow, and only in one group.
        let is_fcfs = matches!(self.discipline, Discipline::Fcfs { .. });
        let drifts = (self.is_grouped() && self.groups() > 1)
            || (is_fcfs && (self.needs_events().is_some() || self.conditions.cancel == Cancel::None));
        let found = first_of([
            (self.conditions.speeds.is_some() && drifts, "`speeds` in such a system"),
            (self.conditions.serving.is_some(), "`serving`"),
        ]);
        self.reaction().or(found)
    }

    /// What the recursion cannot simulate.
    pub fn needs_events(&self) -> Option<&'static str> {
        let found = first_of([
            (self.trace().is_some(), "a trace"),
            (self.mix.is_some(), "classes of jobs"),
            (self.completion.is_some(), "a code for which some sets of fewer than k tasks suffice"),
            (self.parts.is_some(), "tasks with parts"),
            (self.uncoded.is_some(), "tasks that differ in their encoding"),
            (self.stopping.is_some(), "cancellation that takes time"),
        ]);
        found.or(self.reaction())
    }

    /// Whether a job that is alone takes the time that `service` and its completion rule say.
    pub fn has_nominal_service(&self) -> bool {
        let Conditions { speeds, hedge, deadline, failures, serving, .. } = &self.conditions;
        let is_undisturbed = hedge.is_none() && deadline.is_none() && failures.is_none() && serving.is_none();
        is_undisturbed
            && speeds.is_none()
            && !self.has_correlated_tasks()
            && self.parts.is_none()
            && self.uncoded.is_none()
    }

    pub fn has_correlated_tasks(&self) -> bool {
        self.job_size.is_some() || self.task.work.groups().is_some()
    }

    /// Whether its queues are those that most of theory assumes.
    pub fn is_plain(&self) -> bool {
        self.needs_events().is_none() && self.has_nominal_service() && self.conditions.cancel == Cancel::All
    }

    /// What it takes to simulate a job, in tasks of the recursion.
    pub fn effort(&self) -> u64 {
        const COSTLY: u64 = 20;
        let results = self.r_f * self.parts.map_or(1, |parts| parts.each);
        results as u64 * if self.is_costly() { COSTLY } else { 1 }
    }

    /// Whether its replications are simulated one by one, and not in vectors.
    pub fn is_costly(&self) -> bool {
        let is_gang = matches!(self.discipline, Discipline::Gang { .. });
        self.needs_events().is_some() || (is_gang && self.conditions.speeds.is_some())
    }

    /// How many jobs fit side by side.
    pub fn groups(&self) -> usize {
        self.n / self.r_f
    }

    /// Whether the servers are split into fixed groups that never share a job.
    pub fn is_grouped(&self) -> bool {
        match self.discipline {
            Discipline::Fcfs { placement: Placement::Group } | Discipline::Gang { queue: Queue::Group, .. } => true,
            _ if !self.is_uniform() || self.conditions.hedge.is_some() => false,
            Discipline::Fcfs { placement: Placement::Random } if self.r_f == 1 => true,
            _ => self.r_f == self.n,
        }
    }

    /// One of the groups of a system that has them.
    pub fn one_group(&self) -> Self {
        Self { n: self.r_f, ..self.clone() }
    }

    /// The mean number of servers that can be at work at once.
    pub fn usable_servers(&self) -> f64 {
        let is_rigid = matches!(self.discipline, Discipline::Gang { .. }) && self.is_uniform();
        let parity = self.conditions.serving.map_or(0, |serving| serving.parity_servers(self.n));
        let up = self.conditions.failures.as_ref().map_or(1.0, |failures| failures.availability);
        up * (parity + if is_rigid { self.groups() * self.r } else { self.servers_in_use() }) as f64
    }

    /// The servers that ever get a task.
    pub fn servers_in_use(&self) -> usize {
        if self.is_grouped() { self.groups() * self.r_f } else { self.n }
    }
}

fn first_of<const N: usize>(causes: [(bool, &'static str); N]) -> Option<&'static str> {
    causes.into_iter().find_map(|(is_there, what)| is_there.then_some(what))
}

/// How jobs come.
#[derive(Debug, Clone)]
pub enum Arrivals {
    /// Poisson at this rate. At 0, jobs never meet.
    Rate(f64),
    /// Poisson at this share of capacity.
    Load(f64),
    /// Independent times between arrivals.
    Renewal(AnyDistribution),
    /// At the times that the trace gives.
    Traced,
}

impl Arrivals {
    pub fn never_meet(&self) -> bool {
        matches!(self, Self::Rate(0.0) | Self::Load(0.0))
    }
}

/// How jobs meet, in a system that can keep up with them.
#[derive(Debug, Clone, Copy)]
pub enum Traffic {
    Steady {
        arrival_rate: f64,
        /// The arrival rate over capacity.
        load: f64,
        /// E[A²] / E[A]² of the gaps.
        variability: f64,
        /// The jobs that pile up between two gaps that are long enough to clear them.
        burst: f64,
        is_poisson: bool,
        /// Infinite if all gaps are alike.
        shortest_gap: f64,
        /// For a system that no formula covers.
        probed: Option<Memory>,
    },
    /// So many jobs at a time, into an empty system.
    Batches(u64),
}

/// How long a system remembers its state, in jobs, as a pilot run found it.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    pub relaxation: f64,
    pub warmup: u64,
}
