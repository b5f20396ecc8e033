//! A validated system and its arrivals. Nothing here knows of files.

use crate::code::Completion;
use crate::distribution::Law;

/// The (n, r_f, r, k) system, with 1 ≤ k ≤ r ≤ r_f ≤ n, and r_f = r under gang.
#[derive(Debug, Clone)]
pub struct System {
    pub n: usize,
    pub r_f: usize,
    pub r: usize,
    /// Any so many tasks complete a job.
    pub k: usize,
    /// X, with the overhead of a task.
    pub service: Law,
    pub discipline: Discipline,
    /// The rule of a code, if it is more than any k.
    pub completion: Option<Completion>,
    /// So many of a job's first tasks need no encoding, and take these times in place of `service`.
    pub uncoded: Option<(usize, Law)>,
    pub cancel: Option<Cancellation>,
    /// Follows a job's last finish, and occupies no server.
    pub decode: Option<Law>,
}

/// How long a server stays occupied after its task is cancelled.
#[derive(Debug, Clone)]
pub struct Cancellation {
    pub time: Law,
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

/// A built-in policy with its options.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Discipline {
    /// A queue at every server.
    Fcfs { placement: Placement },
    /// All the tasks of a job start together.
    Gang { release: Release, queue: Queue },
}

/// How fcfs picks a job's r_f servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Random,
    /// One of ⌊n/r_f⌋ fixed groups.
    Group,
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
    pub fn plain([n, r_f, r, k]: [usize; 4], service: Law, discipline: Discipline) -> Self {
        Self { n, r_f, r, k, service, discipline, completion: None, uncoded: None, cancel: None, decode: None }
    }

    /// What keeps its queues from being those of a plain system, which the recursion and most of theory assume.
    pub fn complication(&self) -> Option<&'static str> {
        let found = [
            (self.completion.is_some(), "a code for which some sets of fewer than k tasks suffice"),
            (self.uncoded.is_some(), "tasks that differ in their encoding"),
            (self.cancel.is_some(), "cancellation that takes time"),
        ];
        found.into_iter().find_map(|(is_there, what)| is_there.then_some(what))
    }

    pub fn is_plain(&self) -> bool {
        self.complication().is_none()
    }

    /// What it takes to simulate a job, in tasks of the recursion.
    pub fn effort(&self) -> u64 {
        const EVENT_ENGINE: u64 = 20;
        self.r_f as u64 * if self.is_plain() { 1 } else { EVENT_ENGINE }
    }

    /// How many jobs fit side by side.
    pub fn groups(&self) -> usize {
        self.n / self.r_f
    }

    /// Whether the servers are split into fixed groups that never share a job.
    pub fn is_grouped(&self) -> bool {
        match self.discipline {
            Discipline::Fcfs { placement } => placement == Placement::Group || self.r_f == self.n || self.r_f == 1,
            Discipline::Gang { queue, .. } => queue == Queue::Group || self.r == self.n,
        }
    }

    /// One of the groups of a system that has them.
    pub fn one_group(&self) -> Self {
        Self { n: self.r_f, ..self.clone() }
    }

    /// The servers that ever get a task.
    pub fn servers_in_use(&self) -> usize {
        if self.is_grouped() { self.groups() * self.r_f } else { self.n }
    }
}

/// How jobs come.
#[derive(Debug, Clone)]
pub enum Arrivals {
    /// Poisson at this rate. At 0, jobs never meet.
    Rate(f64),
    /// Poisson at this share of capacity.
    Load(f64),
    /// Independent times between arrivals.
    Renewal(Law),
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
    },
    /// So many jobs at a time, into an empty system.
    Batches(u64),
}
