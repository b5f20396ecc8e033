//! When the jobs of one replication arrive.

use super::clients::ClosedLoop;
use crate::error::Result;
use crate::simulator::cluster::JobId;
use crate::simulator::engine::{Workload, gaps::Gaps};

/// Gaps are drawn this many at a time.
const GAPS_AHEAD: usize = 64;
/// With more thinking clients than this, it costs too much to set the clock back whenever the system is empty.
const FEW_CLIENTS: usize = 16;

/// A process that knows when the next job comes, and may be told of completions.
pub struct ArrivalProcess {
    /// It is infinite if the next job waits for a completion, or for the system to empty.
    pub next: f64,
    source: Gaps,
    gaps: Vec<f64>,
    clients: Option<ClosedLoop>,
}

impl ArrivalProcess {
    pub fn new(workload: &Workload, replication: usize) -> Result<Self> {
        let clients = workload.system.conditions.clients.as_ref().map(|it| ClosedLoop::new(it, workload, replication));
        let traced = workload.system.trace().filter(|trace| trace.is_timed).map(|trace| trace.jobs[0].arrival);
        let next = traced.or(clients.as_ref().map(ClosedLoop::next)).unwrap_or(0.0);
        let (mut source, mut gaps) = (Gaps::new(workload, replication..replication + 1), Vec::new());
        if workload.system.conditions.arrival_pattern.is_some() {
            // The arrivals that make up the first job move the pattern on too.
            gaps.resize(workload.arrivals.1, 0.0);
            source.fill(workload, 0, &mut gaps)?;
        }
        Ok(Self { next, source, gaps, clients })
    }

    /// The job before `job` has arrived `now`.
    #[inline(always)]
    pub fn advance<const PLAIN: bool>(&mut self, workload: &Workload, now: f64, job: JobId) -> Result<()> {
        let is_past_trace = workload.system.trace().is_some_and(|trace| job as usize >= trace.jobs.len());
        self.next = match (workload.system.trace(), &mut self.clients) {
            (_, Some(clients)) if !PLAIN => {
                clients.submit(is_past_trace || workload.batch.is_some_and(|batch| job.is_multiple_of(batch)));
                clients.next()
            }
            _ if is_past_trace => f64::INFINITY,
            (Some(trace), _) if trace.is_timed => trace.jobs[job as usize].arrival,
            _ => now + self.gap_before(workload, job)?,
        };
        Ok(())
    }

    /// A `job` is answered at this `time`, which has taken the `latency`.
    pub fn on_completion(&mut self, job: JobId, time: f64, latency: f64) -> Result<()> {
        let Some(clients) = &mut self.clients else { return Ok(()) };
        clients.answer(job, time, latency)?;
        self.next = clients.next();
        Ok(())
    }

    /// Whether the clients of a closed loop are submitting job after job at the instant `now`.
    pub fn is_spinning(&self, now: f64) -> bool {
        self.clients.as_ref().is_some_and(|clients| self.next <= now && clients.is_spinning())
    }

    /// Whether [`restart_clock`](Self::restart_clock) is quick.
    pub fn is_cheap_to_rebase(&self) -> bool {
        self.clients.as_ref().is_none_or(|clients| clients.thinking() <= FEW_CLIENTS)
    }

    /// Makes the time of the next arrival 0. If there is none, a new batch begins.
    #[inline(always)]
    pub fn restart_clock(&mut self) {
        match (&mut self.clients, std::mem::take(&mut self.next)) {
            (Some(clients), f64::INFINITY) => clients.restart(),
            (Some(clients), next) => clients.rebase(next),
            (None, _) => {}
        }
    }

    /// It is asked of each job in turn, from the second on.
    #[inline(always)]
    fn gap_before(&mut self, workload: &Workload, job: JobId) -> Result<f64> {
        let (index, every) = ((job - 1) as usize % GAPS_AHEAD, workload.arrivals.1);
        if index == 0 {
            self.gaps.resize(GAPS_AHEAD * every, 0.0);
            self.source.fill(workload, job * every as u64, &mut self.gaps)?;
        }
        Ok(if every == 1 { self.gaps[index] } else { self.gaps[index * every..][..every].iter().sum() })
    }
}
