//! What a real run went through, for a replay to take in place of its own draws.

use std::collections::HashMap;

use crate::numerics::{Purpose, Stream};
use crate::simulator::cluster::{JobId, Ledger};

/// The recorded times of tasks and jobs. Whatever it lacks is drawn as usual.
#[derive(Debug, Clone, Default)]
pub struct Script {
    /// By job, task and part.
    pub tasks: HashMap<(JobId, u32, u32), Recorded>,
    pub extent: Extent,
    /// The time that each job took to decode.
    pub decodings: HashMap<JobId, f64>,
    /// They are in their order.
    pub deaths: Vec<Death>,
    pub redraw: Redraw,
}

/// A server that went down for good. A replay has another clock, so it goes by how far the jobs had got.
#[derive(Debug, Clone, Copy)]
pub struct Death {
    pub server: usize,
    /// The numbers of jobs that had arrived, and that were done.
    pub arrived: JobId,
    done: JobId,
}

impl Death {
    /// The death of a `server` at the present instant of a `ledger`.
    pub fn at(server: usize, ledger: &Ledger) -> Self {
        let arrived = ledger.jobs.ids.end;
        Self { server, arrived, done: arrived - ledger.jobs.unfinished as JobId }
    }

    pub fn is_due(&self, ledger: &Ledger) -> bool {
        let now = Self::at(self.server, ledger);
        now.arrived > self.arrived || (now.arrived == self.arrived && now.done >= self.done)
    }
}

/// Other draws for the times of tasks, where arrivals and placements stay the same.
#[derive(Debug, Clone, Copy, Default)]
pub struct Redraw {
    /// Draw 0 is the usual one.
    pub draw: u64,
    /// Whether the real run drew delays. Those must stay, and with them all that takes the same numbers.
    pub has_delays: bool,
}

impl Redraw {
    /// The random numbers for a `purpose`, in place of the `usual` ones.
    pub fn stream(self, purpose: Purpose, usual: Stream) -> Stream {
        let is_redrawn = matches!(purpose, Purpose::Row | Purpose::Weight)
            || (matches!(purpose, Purpose::Service) && !self.has_delays);
        // The branches of a task's attempts and parts count up from 0.
        if is_redrawn && self.draw > 0 { usual.branch(!self.draw) } else { usual }
    }
}

/// The time of one task, or of one part of it.
#[derive(Debug, Clone, Copy)]
pub struct Recorded {
    pub time: f64,
    /// Whether the task was cancelled, so that the time is that until it had stopped.
    pub is_cut: bool,
}

/// How much of a task the recorded times cover.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    /// Its computing, without the time in which it had no core.
    #[default]
    Work,
    /// Its computing, from the first instant to the last.
    Computing,
    /// All from the scheduler's command to the answer.
    Whole,
}

impl Script {
    /// The time of a part of a task, in place of the one that was `drawn`.
    pub fn time(&self, part: (JobId, u32, u32), drawn: f64) -> Option<f64> {
        // A cancelled task shows only that its work was at least as long as it had run.
        let is_bound = |recorded: &Recorded| recorded.is_cut && self.extent == Extent::Work;
        self.tasks.get(&part).map(|it| if is_bound(it) { it.time.max(drawn) } else { it.time })
    }

    /// Whether the time of a part of a task reaches to the instant at which that had stopped.
    pub fn includes_stop(&self, part: (JobId, u32, u32)) -> bool {
        self.extent != Extent::Work && self.tasks.get(&part).is_some_and(|recorded| recorded.is_cut)
    }
}
