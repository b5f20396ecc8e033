//! The policies and their options.

use std::sync::Arc;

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

impl Discipline {
    /// Whether jobs that are alike make one M/G/⌊n/r⌋ queue.
    pub fn has_one_queue_of_gangs(&self) -> bool {
        matches!(self, Self::Gang { release: Release::Job, queue: Queue::Central, .. })
    }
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

/// How the scheduler chooses r by itself.
#[derive(Debug, Clone, Copy)]
pub struct Adaptation {
    /// The number of tasks that end between two choices.
    pub after: u64,
    /// The share of jobs that run with r = k.
    pub explore: f64,
    pub r_max: usize,
    pub budget: Option<f64>,
    /// Whether it goes by the refined estimate, and not by T̂.
    pub is_refined: bool,
    /// About the r that it comes to choose, if there is a steady state.
    pub final_r: Option<usize>,
}
