//! What goes out of the ledger: commands to whoever keeps the clock, and the records of jobs and tasks.

use crate::model::Request;

/// A job's number, from 0 in order of arrival.
pub type JobId = u64;

/// What whoever runs the tasks must do with the [occupant](super::Ledger::occupant) of a seat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// Run the task, which is in this `slot` of its job, and report the end of each of its parts.
    Start { seat: usize, slot: u32 },
    /// Stop the task, and report when it has stopped.
    Cancel { seat: usize },
    /// Stop the task at once, keep what is left of its work, and report that it has stopped.
    Pause { seat: usize },
    /// Run what is left of a task that was paused.
    Resume { seat: usize },
}

/// Which of a job's tasks waits for a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// One of the job's r_f forks.
    Fork(u32),
    /// One of its r tasks, which was lost and is to run again.
    Retry(u32),
    /// One of its r tasks, which was paused and is to go on.
    Paused(u32),
}

impl Slot {
    /// The number of the fork, or of the task.
    pub fn number(self) -> u32 {
        let (Self::Fork(number) | Self::Retry(number) | Self::Paused(number)) = self;
        number
    }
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

/// How a job ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Succeeded,
    Failed,
    /// It was answered from a parity task.
    Reconstructed,
}

/// A job that has left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Record {
    pub job: JobId,
    pub arrival: f64,
    pub request: Request,
    pub has_started: bool,
    /// How many results it took.
    pub results: u32,
    pub outcome: Outcome,
}

/// A task that has left its server. One that is paused has a span for each time that it runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub job: JobId,
    pub stage: u32,
    pub task: usize,
    pub server: usize,
    pub start: f64,
    /// When it gave the last result that its job took, or else its start.
    pub useful_until: f64,
    /// When it finished, had stopped, or was lost.
    pub end: f64,
    /// When the server came free. That is after its end, if its job held the server.
    pub released: f64,
    pub ending: Ending,
}

/// How a task ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Finished,
    Cancelled,
    Lost,
    Paused,
}
