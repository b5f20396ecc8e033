//! The event engine: a simulated clock that drives the scheduler.

mod activities;
mod arrivals;
mod calendar;
mod cursors;
mod limits;
mod outages;
mod replication;
mod resource;
mod task_draws;

pub use self::limits::{check_room, most_jobs_held};
pub use self::replication::Replication;
use super::Workload;
use super::outcomes::{Outcomes, Simulator};
use crate::error::Result;

/// A block of replications on the event engine, one to a lane.
pub struct Events(Vec<Replication>);

impl Events {
    pub fn new(workload: &Workload, first_replication: usize, lanes: usize) -> Result<Self> {
        let replication = |index: usize| Replication::new(workload, workload.replication(index));
        (first_replication..first_replication + lanes).map(replication).collect::<Result<_>>().map(Self)
    }
}

impl Simulator for Events {
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()> {
        for (lane, replication) in self.0[..lanes].iter_mut().enumerate() {
            for job in jobs.iter_mut() {
                let record = replication.next_job()?;
                job.set(lane, record.outcome);
                if replication.can_stop_slowly {
                    job.stay.0[lane] = replication.ledger().elapsed() - record.arrival;
                }
            }
        }
        Ok(())
    }

    /// Each lane's turn must be long enough to be worth bringing its servers into the cache.
    fn chunk(&self) -> u64 {
        self.0[0].system().n.clamp(256, 1 << 16) as u64
    }

    fn adapted_r(&self) -> Vec<Option<usize>> {
        self.0.iter().map(Replication::adapted_r).collect()
    }
}
