//! What the one driver of runs needs of a run.

use crate::error::Result;
use crate::model::metric::Metric;
use crate::numerics::stats::{Sample, Trend};

/// It is told the number of jobs that have been simulated since it was last called.
pub type Tick<'a> = &'a (dyn Fn(u64) + Sync);

/// Replications that can go on to measure more jobs. [`measure`](super::measure) decides how many.
pub trait Run {
    /// The jobs measured so far, in all replications.
    fn jobs(&self) -> u64;

    /// Simulates `jobs` in each replication, and does not measure them.
    fn warm_up(&mut self, _jobs: u64, _tick: Tick<'_>) -> Result<()> {
        Ok(())
    }

    /// Measures `jobs` more in all, rounded up to whole batches or replays.
    fn measure(&mut self, jobs: u64, tick: Tick<'_>) -> Result<()>;

    /// The trend of the latency, through the jobs that were measured.
    fn trend(&self) -> Trend {
        Trend::Level
    }

    /// The sample of a `metric` of one `class`, or of all jobs. `None` if the jobs so far cannot tell.
    fn sample_of(&self, class: Option<usize>, metric: Metric) -> Option<Sample>;
}
