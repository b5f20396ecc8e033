//! When the jobs of one replication arrive.

use crate::error::Result;
use crate::numerics::{Purpose, UniformBlock};
use crate::simulator::cluster::JobId;
use crate::simulator::engine::Workload;

/// Gaps are drawn this many at a time.
const GAPS_AHEAD: usize = 64;

/// A process that knows when the next job comes, and may be told of completions.
pub struct ArrivalProcess {
    /// It is infinite if the next job waits for a completion, or for the system to empty.
    pub next: f64,
    uniforms: UniformBlock,
    gaps: Vec<f64>,
}

impl ArrivalProcess {
    pub fn new(workload: &Workload, replication: usize) -> Self {
        let next = workload.system.trace().filter(|trace| trace.is_timed).map_or(0.0, |trace| trace.jobs[0].arrival);
        let uniforms = UniformBlock::new(workload.arrivals.0, replication..replication + 1, Purpose::Gap, 1);
        Self { next, uniforms, gaps: Vec::new() }
    }

    /// The job before `job` has arrived `now`.
    #[inline(always)]
    pub fn advance(&mut self, workload: &Workload, now: f64, job: JobId) -> Result<()> {
        self.next = match workload.system.trace() {
            Some(trace) if job as usize >= trace.jobs.len() => f64::INFINITY,
            Some(trace) if trace.is_timed => trace.jobs[job as usize].arrival,
            _ => now + self.gap_before(workload, job)?,
        };
        Ok(())
    }

    /// A job is done `now`, and whoever sent it sends the next at once.
    pub fn on_completion(&mut self, now: f64) {
        self.next = self.next.min(now);
    }

    /// It is asked of each job in turn, from the second on.
    #[inline(always)]
    fn gap_before(&mut self, workload: &Workload, job: JobId) -> Result<f64> {
        let (index, every) = ((job - 1) as usize % GAPS_AHEAD, workload.arrivals.1);
        if index == 0 {
            self.gaps.resize(GAPS_AHEAD * every, 0.0);
            self.uniforms.fill(job * every as u64, &mut self.gaps);
            workload.to_gaps(job * every as u64, 1, &mut self.gaps)?;
        }
        Ok(self.gaps[index * every..][..every].iter().sum())
    }
}
