//! Jobs that have enough results, and wait for the master to fetch them.

use super::{Fate, JobId, Ledger};

impl Ledger {
    /// Whether a job that is complete needs the results that it has taken from a `task`. An early end may not.
    pub fn is_used(&self, id: JobId, task: u32) -> bool {
        let job = &self.jobs[id];
        let Some(coded) = &job.coded else { return true };
        let completion = self.rules.completion(&job.request);
        completion.counts_early(task as usize) || !completion.is_early(&coded.progress)
    }

    /// The job that has just become complete has no answer until [`end_fetch`](Self::end_fetch).
    pub fn begin_fetch(&mut self, id: JobId) {
        let job = &mut self.jobs[id];
        (job.is_fetching, job.occupied) = (true, job.occupied + 1);
        self.jobs.fetching += 1;
        self.outbox.done.iter_mut().for_each(|done| done.retain(|&other| other != id));
    }

    pub fn end_fetch(&mut self, id: JobId, now: f64) {
        let job = &mut self.jobs[id];
        (job.is_fetching, job.occupied, job.outcome.latency) = (false, job.occupied - 1, now - job.arrival);
        self.jobs.fetching -= 1;
        self.outbox.done.iter_mut().for_each(|done| done.push(id));
    }

    /// The job has reached its deadline, and so cancels any tasks that it has left to run on.
    pub(super) fn abandon_fetch(&mut self, id: JobId) {
        self.end_fetch(id, self.now);
        (self.jobs[id].outcome.fate, self.jobs[id].allowed) = (Fate::Failed, 0);
        self.outbox.closed.push((id, true));
        self.outbox.abandoned.push(id);
    }
}
