//! What jobs take of the links, the dispatcher and the cores.

use crate::model::{Bottleneck, Shared, System};

/// Sums over one replication so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    /// The bytes that the jobs which have left have received and sent, and the number of those jobs.
    pub bytes: [f64; 2],
    pub left: f64,
    /// For each [`Shared`] resource, the time that it would have needed at its whole capacity.
    pub busy: [f64; 4],
    /// The time for which tasks have held their servers only because others had those resources.
    pub stalled: f64,
    /// The number of jobs that are done, which `busy` and `stalled` are spread over.
    pub done: f64,
}

impl Usage {
    /// What has been added since an `earlier` instant.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            bytes: std::array::from_fn(|i| self.bytes[i] - earlier.bytes[i]),
            left: self.left - earlier.left,
            busy: std::array::from_fn(|i| (self.busy[i] - earlier.busy[i]).max(0.0)),
            stalled: self.stalled - earlier.stalled,
            done: self.done - earlier.done,
        }
    }

    /// The time that its jobs have taken of a `shared` resource of the `system`, and the number of those jobs.
    pub fn demand(&self, system: &System, shared: Shared) -> (f64, f64) {
        match shared.direction().zip(system.conditions.master()) {
            Some((direction, master)) => (self.bytes[direction as usize] / master[direction as usize], self.left),
            None => (self.busy[shared as usize], self.done),
        }
    }
}

/// The resource that a job takes the greatest share of, by the `usages` of some replications and its mean `cost`.
///
/// Servers count without the time in which their tasks wait for other resources. `None` if nothing is shared.
pub fn bottleneck(system: &System, usages: &[Usage], cost: f64) -> Option<Bottleneck> {
    let mean = |of: &dyn Fn(&Usage) -> (f64, f64)| {
        let (sum, jobs) = usages.iter().map(of).fold((0.0, 0.0), |sums, it| (sums.0 + it.0, sums.1 + it.1));
        sum / jobs.max(1.0)
    };
    let demands = system.conditions.shared_resources().map(|it| (mean(&|usage| usage.demand(system, it)), it));
    let (demand, shared) = demands.reduce(|most, other| if other.0 > most.0 { other } else { most })?;
    let of_servers = (cost - mean(&|usage| (usage.stalled, usage.done))) / system.usable_servers();
    // A resource that ties with the servers has a place for each of them, and so holds no task up.
    Some(if demand > of_servers * (1.0 + 1e-3) { Bottleneck::Shared(shared) } else { Bottleneck::Servers })
}
