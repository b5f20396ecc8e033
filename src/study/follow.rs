//! The first replication of a run, once more, job by job and task by task.

use super::simulated::Simulated;
use crate::error::{Error, Result};
use crate::output::plot::Timeline;
use crate::simulator::cluster::{Record, Span};
use crate::simulator::engine::{Replication, Workload};

/// A system with no steady state is followed through so many jobs.
const UNSTABLE_JOBS: u64 = 1000;
/// Unless a window is given, a timeline is of about so many tasks, or of so many jobs if that is more.
const USUAL: (usize, u64) = (300, 10);
const MAX_SPANS: usize = 100_000;

pub struct FirstReplication {
    workload: Workload,
    /// With its warm-up.
    jobs: u64,
    /// Whether more jobs come after those.
    goes_on: bool,
}

impl FirstReplication {
    pub fn of(Simulated { report, workload, plan, .. }: Simulated) -> Self {
        match (workload.system.trace(), plan) {
            (Some(trace), _) => Self { jobs: trace.jobs.len() as u64, goes_on: false, workload },
            (None, Some((plan, unmet))) => {
                let measured = report.jobs.div_ceil(plan.batch * plan.replications as u64) * plan.batch;
                Self { jobs: plan.warmup + measured, goes_on: true, workload: unmet.weighted.leave_out(workload) }
            }
            (None, None) => Self {
                workload: Workload { batch: Some(UNSTABLE_JOBS), ..workload },
                jobs: UNSTABLE_JOBS,
                goes_on: false,
            },
        }
    }

    pub fn classes(&self) -> &[String] {
        self.workload.system.classes()
    }

    fn start(&self) -> Result<Replication> {
        Replication::new(&self.workload, 0).map(Replication::with_spans)
    }

    /// Gives each job in order of arrival, and each of their tasks as it leaves its server.
    pub fn log(
        &self,
        mut job: impl FnMut(&Record) -> Result<()>,
        mut task: impl FnMut(&Span) -> Result<()>,
    ) -> Result<()> {
        let mut run = self.start()?;
        for _ in 0..self.jobs {
            job(&run.next_decoded()?)?;
            run.spans().filter(|span| span.job < self.jobs).try_for_each(|span| task(&span))?;
        }
        Ok(())
    }

    pub fn timeline(&self, window: Option<(f64, f64)>) -> Result<Timeline> {
        let (mut run, mut spans) = (self.start()?, Vec::new());
        // Until it is known, the end is that of the jobs so far.
        let (mut from, mut to, mut last) = (window.map(|it| it.0), window.map(|it| it.1), 0.0_f64);
        for index in 0..if self.goes_on { u64::MAX } else { self.jobs } {
            let job = run.next_job()?;
            let from = *from.get_or_insert(job.arrival);
            if index == self.jobs || (to.is_none() && index >= USUAL.1 && spans.len() >= USUAL.0) {
                to = Some(to.map_or(last, |to| to.min(last)));
            }
            last = last.max(job.arrival + job.outcome.latency);
            spans.extend(run.spans().filter(|span| span.released >= from && to.is_none_or(|to| span.start <= to)));
            if spans.len() > MAX_SPANS {
                return Err(
                    Error::input(format!("holds more tasks than the limit of {MAX_SPANS}; narrow it")).at("--window")
                );
            }
            if to.is_some_and(|to| job.arrival > to || (job.arrival == to && index >= self.jobs)) {
                break;
            }
        }
        let window = (from.unwrap_or(0.0), to.unwrap_or(last));
        if window.0 > last {
            let message = format!(
                "begins after the first replication ends, at {}; move it",
                crate::numerics::stats::round_to(last, 6)
            );
            return Err(Error::input(message).at("--window"));
        }
        Ok(Timeline { n: self.workload.system.n, window, spans })
    }
}
