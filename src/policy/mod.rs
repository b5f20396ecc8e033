//! Policies: which task starts where, and when.

mod fcfs;
mod gang;

use crate::cluster::{Cluster, JobId};
use crate::random::{Purpose, Stream};
use crate::system::{Discipline, System};

pub trait Policy: Send {
    fn on_arrival(&mut self, job: JobId, cluster: &Cluster);

    fn on_free(&mut self, server: usize);

    /// Starts the tasks that one job can start now. It is called again until it starts none.
    ///
    /// Going job by job lets a task of no length end before the next job is looked at.
    fn start_next(&mut self, cluster: &mut Cluster);
}

/// The system's policy, fresh for one replication.
pub fn build(system: &System, seed: u64, replication: usize) -> Box<dyn Policy> {
    let placements = Stream::new(seed, replication, Purpose::Placement);
    match system.discipline {
        Discipline::Fcfs { .. } => {
            Box::new(fcfs::Fcfs::new(system, placements, Stream::new(seed, replication, Purpose::Tie)))
        }
        Discipline::Gang { .. } => Box::new(gang::Gang::new(system, placements)),
    }
}
