//! A validated system and its arrivals. Nothing here knows of files.

use crate::distribution::Law;

/// The (n, r_f, r, k) system, with 1 ≤ k ≤ r ≤ r_f ≤ n, and r_f = r under gang.
#[derive(Debug, Clone)]
pub struct System {
    pub n: usize,
    pub r_f: usize,
    pub r: usize,
    pub k: usize,
    pub service: Law,
    pub discipline: Discipline,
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
