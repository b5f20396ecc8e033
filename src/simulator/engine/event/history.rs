//! What a timeline needs beyond the spans of tasks: their steps, outages, slow spells and the use of resources.

use crate::simulator::cluster::JobId;

/// What a task, or the master on its behalf, is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Dispatch,
    Latency,
    Receive,
    Compute,
    Overhead,
    Send,
    /// It has been cancelled, and is stopping.
    Stop,
    /// The master fetches its result, which occupies no server.
    Fetch,
    /// That result has left the links, and waits out their latency.
    Return,
}

/// One step of one task.
#[derive(Debug, Clone, Copy)]
pub struct StepSpan {
    pub job: JobId,
    pub server: usize,
    pub step: Step,
    pub start: f64,
    pub end: f64,
}

/// A stretch at one level of a speed pattern. A later spell of the same server cuts it short.
#[derive(Debug, Clone, Copy)]
pub struct Spell {
    /// `None` for all servers.
    pub server: Option<usize>,
    pub start: f64,
    pub end: f64,
    pub level: f64,
}

/// What has happened in one replication, on the clock of its spans. Whoever reads an entry takes it out.
#[derive(Debug, Default)]
pub struct History {
    pub steps: Vec<StepSpan>,
    /// When each server went down, or came up.
    pub outages: Vec<(f64, usize, bool)>,
    pub spells: Vec<Spell>,
    /// [`Usage::busy`](crate::simulator::Usage::busy), at each instant when it begins to grow at another pace.
    pub busy: Vec<(f64, [f64; 4])>,
}

impl History {
    /// Takes over the entries of an `other`, whose clock reads 0 at `origin` and whose servers count from `first`.
    pub fn absorb(&mut self, other: &mut Self, origin: f64, first: usize) {
        let step =
            |it: StepSpan| StepSpan { server: first + it.server, start: origin + it.start, end: origin + it.end, ..it };
        let spell = |Spell { server, start, end, level }| Spell {
            server: server.map(|it| first + it),
            start: origin + start,
            end: origin + end,
            level,
        };
        self.steps.extend(other.steps.drain(..).map(step));
        self.outages
            .extend(other.outages.drain(..).map(|(time, server, is_down)| (origin + time, first + server, is_down)));
        self.spells.extend(other.spells.drain(..).map(spell));
        self.busy.extend(other.busy.drain(..).map(|(time, busy)| (origin + time, busy)));
    }
}
