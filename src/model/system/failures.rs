//! How servers fail and return.

use std::sync::Arc;

use super::Spells;

#[derive(Debug, Clone)]
pub struct Failures {
    pub source: OutageSource,
    /// Whether a lost task runs again.
    pub retries: bool,
    /// Whether a run begins at the time 0 of the outages. If not, it begins at a typical instant.
    pub is_from_start: bool,
    /// Whether the faults count from the start of the run, even if its jobs have dates.
    pub has_start: bool,
    /// The share of the time that a server is up.
    pub availability: f64,
    /// The mean time from one failure of a server to its next, and the mean length of a failure.
    pub cycle: f64,
    pub down: f64,
    pub longest_up: f64,
    /// The outage of an episode of a rare event. No scenario can ask for it.
    pub planted: Option<Planted>,
}

/// One more outage, which leaves the others as they are.
#[derive(Debug, Clone, Copy)]
pub struct Planted {
    pub server: usize,
    pub down: f64,
    pub up: f64,
}

#[derive(Debug, Clone)]
pub enum OutageSource {
    /// The times up, and the times down.
    Drawn(Arc<[Spells; 2]>),
    Traced(Arc<Faults>),
}

/// A fault trace.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Faults {
    /// For each server, when it goes down and comes up, in order and with no overlaps. The last end may be infinite.
    /// Servers that are not listed never fail.
    pub by_server: Vec<Vec<(f64, f64)>>,
    /// The time from 0 to the last event.
    pub span: f64,
}

impl Faults {
    /// The share of `n` servers' time between two instants that they are up.
    pub fn availability(&self, n: usize, from: f64, to: f64) -> f64 {
        let overlap = |&(down, up): &(f64, f64)| (up.min(to) - down.max(from)).max(0.0);
        let lost: f64 = self.by_server.iter().flatten().map(overlap).sum();
        if lost > 0.0 { (1.0 - lost / (to - from) / n as f64).max(0.0) } else { 1.0 }
    }

    pub fn never_returns(faults: &[(f64, f64)]) -> bool {
        faults.last().is_some_and(|(_, up)| up.is_infinite())
    }
}

impl Failures {
    /// The time of the faults at which a run begins, if the times of its jobs count from this `origin`.
    pub fn start(&self, origin: f64) -> f64 {
        if self.has_start { 0.0 } else { origin }
    }

    /// The spells up and the spells down, if they are drawn.
    pub fn spells(&self) -> Option<&[Spells; 2]> {
        if let OutageSource::Drawn(spells) = &self.source { Some(spells) } else { None }
    }

    /// With constant times, servers that began together stay in step.
    pub fn is_in_step(&self) -> bool {
        self.spells().is_some_and(|spells| spells.iter().all(|it| it.distribution.value().is_some()))
    }

    /// The availability between two instants of a run from the start. For drawn outages it is that of the long run.
    pub fn availability_between(&self, n: usize, from: f64, to: f64) -> f64 {
        match &self.source {
            OutageSource::Traced(faults) => faults.availability(n, from, to),
            OutageSource::Drawn(_) => self.availability,
        }
    }
}
