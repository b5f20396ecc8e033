//! What sets off a job's hedge, and which of its tasks that launches and cancels.

use super::{JobId, Ledger, State, rules::Rules};

impl Ledger {
    /// How many tasks a `job` forks before its hedge. It is beyond any r if there is none.
    pub fn first_forks(&self, job: JobId) -> u32 {
        self.rules.of(&self.jobs[job].request).first_forks
    }

    /// Notes what the hedge of a job that has just arrived waits for.
    #[inline(always)]
    pub(super) fn arm_hedge(&mut self, id: JobId) {
        let Some(hedge) = self.rules.of(&self.jobs[id].request).hedge else { return };
        self.jobs[id].awaited = hedge.finished.unwrap_or(0) as u32;
        self.alarms.hedges.iter_mut().for_each(|watch| watch.list(id, self.now + hedge.after, &self.jobs));
    }

    /// Sets off a hedge that waits only for tasks to finish, if too few are left for that.
    #[inline(never)]
    pub(super) fn hedge_if_stuck(&mut self, id: JobId) {
        let job = &self.jobs[id];
        if job.awaited == 0 || self.rules.of(&job.request).hedge.is_some_and(|hedge| hedge.after.is_finite()) {
            return;
        }
        let runs = |task| self.seat_of(id, task).is_some_and(|seat| self.occupant(seat).state == State::Running);
        let waits = |task: u32| !job.is_gone(task as usize) && job.seats.get(task as usize).is_none_or(Option::is_none);
        let first = 0..self.first_forks(id).min(job.request.r);
        if first.filter(|&task| self.rules.may_run(job, task) && (waits(task) || runs(task))).count()
            < job.awaited as usize
        {
            self.jobs[id].awaited = 0;
            self.outbox.hedged.push(id);
        }
    }

    /// The next job whose other tasks are now to be forked. It [wants](Self::wants) only those that can help.
    pub fn pop_hedged(&mut self) -> Option<JobId> {
        loop {
            let id = self.outbox.hedged.pop().or_else(|| self.alarms.hedges.as_mut()?.pop_due(&self.jobs, self.now))?;
            if self.jobs.unfinished(id).is_none() || std::mem::take(&mut self.jobs[id].withheld) == 0 {
                continue;
            }
            if self.jobs[id].coded.is_some() {
                (self.first_forks(id)..self.jobs[id].request.r).for_each(|task| self.drop_if_useless(id, task));
            }
            if self.rules.of(&self.jobs[id].request).hedge.is_some_and(|hedge| hedge.relaunches) {
                (0..self.first_forks(id)).for_each(|task| self.withdraw(id, task));
                self.fail_if_hopeless(id);
            }
            return Some(id);
        }
    }

    fn drop_if_useless(&mut self, id: JobId, task: u32) {
        let job = &self.jobs[id];
        let (Some(coded), request) = (&job.coded, &job.request) else { return };
        let helps =
            |part| self.rules.completion(request).is_helped_by(&coded.progress, Rules::result(request, task, part));
        if !(0..self.rules.of(request).results_per_task()).any(helps) {
            self.withdraw(id, task);
        }
    }

    /// Gives up a `task`, whether it waits, runs, is paused or was lost. One that has finished stays as it is.
    fn withdraw(&mut self, id: JobId, task: u32) {
        let job = &self.jobs[id];
        if job.is_paused(task) {
            self.drop_paused(id, task);
        } else if job.is_unstarted(task as usize) {
            // The copy of a finished piece has been counted off already.
            self.jobs[id].allowed -= u32::from(self.rules.may_run(job, task));
        } else if let Some(seat) = self.seat_of(id, task).filter(|&seat| self.occupant(seat).state == State::Running) {
            self.call_off::<false>(id, seat, true);
        } else if job.retries().is_empty() || self.jobs[id].take_retry(task).is_none() {
            return;
        }
        self.jobs[id].give_up(task as usize);
    }
}
