//! What goes out of a cluster: commands to whoever keeps the clock, and the records of jobs and tasks.

use crate::model::system::Request;

/// A job's number, from 0 in order of arrival.
pub type JobId = u64;

/// A task's seat is its server, unless servers are shared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// Run a task, and report the end of each of its parts.
    Start(Start),
    /// Stop the seat's task, and report when it has stopped.
    Cancel { seat: usize },
    /// The seat's task has gone down with its server. There is nothing to report.
    Lose { seat: usize },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Start {
    pub server: usize,
    pub seat: usize,
    pub job: JobId,
    pub kind: usize,
    /// Where it was forked to, one of r_f.
    pub slot: usize,
    /// One of r.
    pub task: usize,
    /// How many of the job's tasks started before it.
    pub rank: u32,
    /// The part that it begins with.
    pub part: u32,
    /// It is false for a later part, which the engine starts by itself.
    pub is_fresh: bool,
    /// It is 0 unless the task was lost before.
    pub attempt: u32,
}

/// What a job went through. If it failed, `latency` is the time until then.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Outcome {
    pub latency: f64,
    pub wait: f64,
    pub cost: f64,
    pub waste: f64,
    pub fate: Fate,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Succeeded,
    Failed,
    /// From a parity task.
    Reconstructed,
}

/// A job that has left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Record {
    pub job: JobId,
    pub arrival: f64,
    pub request: Request,
    pub has_started: bool,
    pub outcome: Outcome,
}

/// A task that has left its server.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub job: JobId,
    pub task: usize,
    pub server: usize,
    pub start: f64,
    /// When it gave the last result that its job took, or else its start.
    pub useful_until: f64,
    /// When it finished, had stopped, or was lost.
    pub end: f64,
    /// Later than its end, if its job held the server.
    pub released: f64,
    pub ending: Ending,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Cancelled,
    Lost,
}
