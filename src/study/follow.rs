//! The first replication of a run, once more, job by job and task by task.

use super::simulated::Simulated;
use crate::error::{Error, Result};
use crate::numerics::round_to;
use crate::output::plot::{self, Figure};
use crate::simulator::{FollowedRun, Record, Span, Workload};

/// A system with no steady state is followed through this many jobs.
const UNSTABLE_JOBS: u64 = 1000;
/// Unless a window is given, a timeline goes on until it has this many tasks and this many jobs.
const USUAL: (usize, u64) = (300, 10);
const MAX_SPANS: usize = 100_000;

pub struct FirstReplication {
    pub workload: Workload,
    /// Its jobs, with those of its warm-up.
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
            (None, None) => {
                let workload = Workload { batch: Some(UNSTABLE_JOBS), ..workload };
                Self { workload, jobs: UNSTABLE_JOBS, goes_on: false }
            }
        }
    }

    /// Gives each job in order of arrival, and each of their tasks as it leaves its server.
    pub fn log(
        &self,
        mut job: impl FnMut(&Record) -> Result<()>,
        mut task: impl FnMut(&Span) -> Result<()>,
    ) -> Result<()> {
        let mut run = FollowedRun::new(&self.workload, 0, true)?;
        for _ in 0..self.jobs {
            job(&run.next_job()?)?;
            run.spans.drain(..).filter(|span| span.job < self.jobs).try_for_each(|span| task(&span))?;
        }
        Ok(())
    }

    pub fn timeline(&self, title: String, window: Option<(f64, f64)>) -> Result<Figure> {
        let (mut run, mut spans) = (FollowedRun::new(&self.workload, 0, true)?, Vec::new());
        // Until it is known, the end is that of the jobs so far.
        let (mut from, mut to, mut last) = (window.map(|it| it.0), window.map(|it| it.1), 0.0_f64);
        for index in 0..if self.goes_on { u64::MAX } else { self.jobs } {
            let job = run.next_job()?;
            let from = *from.get_or_insert(job.arrival);
            if index == self.jobs || (to.is_none() && index >= USUAL.1 && spans.len() >= USUAL.0) {
                to = Some(to.map_or(last, |to| to.min(last)));
            }
            last = last.max(job.arrival + job.outcome.latency);
            let is_shown = |span: &Span| span.released >= from && to.is_none_or(|to| span.start <= to);
            spans.extend(run.spans.drain(..).filter(is_shown));
            if spans.len() > MAX_SPANS {
                let message = format!("holds more tasks than the limit of {MAX_SPANS}; narrow it");
                return Err(Error::input(message).at("--window"));
            }
            if to.is_some_and(|to| job.arrival > to || (job.arrival == to && index >= self.jobs)) {
                break;
            }
        }
        let window = (from.unwrap_or(0.0), to.unwrap_or(last));
        if window.0 > last {
            let message = format!("begins after the first replication ends, at {}; move it", round_to(last, 6));
            return Err(Error::input(message).at("--window"));
        }
        Ok(plot::timeline(title, &self.workload.system, window, &spans))
    }
}
