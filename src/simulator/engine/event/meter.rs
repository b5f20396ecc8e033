//! How busy the shared resources are over time.

use crate::model::{Shared, System};

/// The integrals of the use of each kind of resource, and of the tasks that wait for one.
pub struct Meter {
    /// The capacity of all resources of each kind, in activities at their full rate.
    capacities: [f64; 4],
    /// Whether the activities of each kind hold servers.
    holds_servers: [bool; 4],
    /// How many activities of each kind there are, and how many at their full rate they amount to.
    present: [f64; 4],
    working: [f64; 4],
    at: f64,
    busy: [f64; 4],
    stalled: f64,
    /// The instants at which the pace of `busy` has changed, if anyone has asked for them.
    pub log: Option<Vec<(f64, [f64; 4])>>,
}

impl Meter {
    /// The master's link can carry this many `transfers` at their full rate, in each direction.
    pub fn new(system: &System, transfers: [f64; 2]) -> Self {
        let capacities = [transfers[0], transfers[1], 1.0, system.cores().unwrap_or(1.0)];
        let holds_servers = Shared::ALL.map(|it| it != Shared::MasterOut || !system.conditions.fetches_needed());
        let (present, working, at, busy, stalled, log) = Default::default();
        Self { capacities, holds_servers, present, working, at, busy, stalled, log }
    }

    /// The busy time of each kind up to `now`, and the time that tasks have been stalled.
    pub fn read(&self, now: f64) -> ([f64; 4], f64) {
        let (mut busy, mut stalled) = (self.busy, self.stalled);
        for kind in (0..busy.len()).filter(|&kind| self.present[kind] > 0.0) {
            busy[kind] += (now - self.at) * self.working[kind] / self.capacities[kind];
            stalled +=
                (now - self.at) * (self.present[kind] - self.working[kind]) * f64::from(self.holds_servers[kind]);
        }
        (busy, stalled)
    }

    /// A `shared` resource with this `capacity` has gone from one number of activities to another.
    pub fn note(&mut self, now: f64, shared: Shared, capacity: f64, [before, after]: [f64; 2]) {
        if now != self.at {
            ((self.busy, self.stalled), self.at) = (self.read(now), now);
        }
        let (kind, more) = (shared as usize, after.min(capacity) - before.min(capacity));
        self.present[kind] += after - before;
        self.working[kind] = if self.present[kind] > 0.0 { self.working[kind] + more } else { 0.0 };
        if let Some(log) = self.log.as_mut().filter(|_| more != 0.0) {
            log.push((now, self.busy));
        }
    }

    pub fn rebase(&mut self, elapsed: f64) {
        self.at -= elapsed;
    }
}
