//! Jobs in stages. To the scheduler each stage is a job of its own, which arrives when the one before it is decoded.

use std::cmp::Reverse;

use super::calendar::Event;
use super::replication::Replication;
use super::staged_jobs::{StagedJobs, Whole};
use crate::error::Result;
use crate::model::Request;
use crate::simulator::cluster::{Fate, JobId, Outcome, Record};

const STAGED: &str = "only a system with stages has jobs that go through them";

impl Replication {
    /// The same run, in which [`stage_outcomes`](Self::stage_outcomes) gives every stage.
    pub fn with_stage_outcomes(mut self) -> Self {
        self.stages.iter_mut().for_each(|stages| stages.outcomes = Some(Vec::new()));
        self
    }

    /// The stages that have left since the last call, each with its entry. Their latencies include their decoding.
    pub fn stage_outcomes(&mut self) -> impl Iterator<Item = (usize, Outcome)> {
        self.stages.iter_mut().flat_map(|stages| &mut stages.outcomes).flat_map(|outcomes| outcomes.drain(..))
    }

    fn staged(&mut self) -> &mut StagedJobs {
        self.stages.as_mut().expect(STAGED)
    }

    /// The next whole job has arrived, and its first stage makes this `request`.
    #[inline(never)]
    pub(super) fn begin_stages(&mut self, request: Request) {
        let (job, arrival) = (self.arrived(), self.now);
        let record = Record { job, arrival: 0.0, request, has_started: false, results: 0, outcome: Outcome::default() };
        self.staged().jobs.push_back(Whole { record, arrival, begun: 0, left: 0, is_over: false });
        self.begin_stage(job);
    }

    fn begin_stage(&mut self, number: u64) {
        let (system, job) = (&self.workload.system, self.stages.as_mut().expect(STAGED).job(number));
        let request = system.mix.as_ref().expect(STAGED).later_request(job.record.request, job.begun);
        job.begun += 1;
        self.scheduler.arrived::<false>(self.now, request);
        let deadline = job.arrival + system.conditions.deadline.unwrap_or(f64::INFINITY);
        self.scheduler.ledger_mut().make_stage(number, deadline.max(self.now));
    }

    /// Lets the stages arrive whose time has come.
    #[inline(never)]
    pub(super) fn begin_due_stages(&mut self) {
        while self.stages.as_ref().is_some_and(|stages| stages.next_due() <= self.now)
            && let Some(Reverse((_, number))) = self.staged().due.pop()
        {
            self.begin_stage(number);
        }
    }

    /// The stage that the ledger calls `id` is done, and takes the time of `decoding`.
    ///
    /// If that ends its job, this gives the job's latency without the last decoding, and the time from now to its end.
    pub(super) fn end_stage(&mut self, id: JobId, decoding: f64) -> Option<(f64, f64)> {
        let (now, stages, deadline) = (self.now, self.system().visits() as u32, self.system().conditions.deadline);
        let (number, fate) = (self.ledger().jobs[id].number, self.ledger().jobs[id].outcome.fate);
        let grace = self.system().conditions.grace();
        let job = self.staged().job(number);
        let (latency, fate, rest) = match deadline.filter(|&deadline| now + decoding > job.arrival + deadline + grace) {
            _ if fate == Fate::Failed || job.begun == stages => (now - job.arrival, fate, decoding),
            Some(deadline) => (deadline, Fate::Failed, (job.arrival + deadline - now).max(0.0)),
            None => {
                self.staged().due.push(Reverse(((now + decoding).to_bits(), number)));
                self.calendar.reschedule(Event::Timer, self.next_timer());
                return None;
            }
        };
        (job.record.outcome.latency, job.record.outcome.fate, job.is_over) = (latency, fate, true);
        Some((latency, rest))
    }

    /// Adds the stages that have left the ledger to their jobs. Gives the oldest job, if all its stages have.
    #[inline(never)]
    pub(super) fn retire_staged(&mut self) -> Result<Option<Record>> {
        while let Some(stage) = self.retire() {
            let Record { job: number, request, mut outcome, .. } = stage;
            let Whole { record, left, .. } = self.staged().job(number);
            if std::mem::replace(left, *left + 1) == 0 {
                (record.arrival, record.request, record.has_started) = (stage.arrival, request, stage.has_started);
                record.outcome.wait = outcome.wait;
            }
            record.outcome.cost += outcome.cost;
            record.outcome.waste += outcome.waste;
            if let Some(outcomes) = &mut self.stages.as_mut().expect(STAGED).outcomes {
                if outcome.fate != Fate::Failed {
                    outcome.latency += self.jobs.decoding_of_stage(&self.workload, number, request)?;
                }
                outcomes.push((self.workload.system.stages().expect(STAGED).entry(request.stage), outcome));
            }
        }
        let stages = self.staged();
        let Some(&Whole { mut record, .. }) = stages.jobs.front().filter(|it| it.is_over && it.left == it.begun) else {
            return Ok(None);
        };
        stages.jobs.pop_front();
        stages.left += 1;
        if record.outcome.fate == Fate::Failed {
            record.outcome.waste = record.outcome.cost;
        }
        Ok(Some(record))
    }
}
