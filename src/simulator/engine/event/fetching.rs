//! How the master fetches the results that complete a job, under `network.fetch: needed`.

use super::replication::Replication;
use super::resource::User;
use super::running::PLANNED;
use super::transfers::Held;
use crate::model::Direction;
use crate::simulator::cluster::JobId;

impl Replication {
    /// The task on a `seat` has computed a result, which stays on its server until the job has enough.
    #[inline(never)]
    pub(super) fn hold_result(&mut self, seat: usize) {
        let task = *self.ledger().occupant(seat);
        let (job, assignment, account) = (task.job, task.assignment, &self.ledger().jobs[task.job]);
        let (kind, taken) = (self.system().kind(account.request.kind as usize), account.results);
        let [_, bytes] = kind.bytes_of(assignment.task as usize + assignment.part as usize * kind.r);
        let completes = self.scheduler.finished::<false>(self.now, seat);
        if self.ledger().jobs[job].results > taken {
            self.transfers.of(job).results.push(Held { task: assignment.task, server: task.server as usize, bytes });
        }
        if completes {
            self.start_fetch(job);
        }
    }

    /// Fetches the results that complete a `job`. Those of one task come over one link, as one transfer.
    fn start_fetch(&mut self, job: JobId) {
        let mut results = std::mem::take(&mut self.transfers.of(job).results);
        results.retain(|result| self.ledger().is_used(job, result.task));
        // A saturated run would leave ever more fetches under way. They hold up no task, so it only counts them.
        if self.is_saturated {
            self.transfers.of(job).bytes[Direction::Out as usize] += results.iter().map(|it| it.bytes).sum::<f64>();
            return;
        }
        results.sort_by_key(|result| result.task);
        self.scheduler.ledger_mut().begin_fetch(job);
        let (Some(activities), Some(steps)) = (&mut self.activities, &mut self.steps) else {
            unreachable!("{PLANNED}")
        };
        for of_task in results.chunk_by(|a, b| a.task == b.task) {
            let user = User::Fetch(self.transfers.open(job, of_task[0].server));
            let planned = steps.of_fetch(&activities.resources, of_task.iter().map(|result| result.bytes).sum());
            activities.plan(user, planned.iter().copied());
            activities.begin(self.now, user, &mut self.calendar);
        }
    }

    pub(super) fn end_fetch(&mut self, job: JobId) {
        let of_job = self.transfers.of(job);
        of_job.pending -= 1;
        if of_job.pending == 0 {
            self.scheduler.ledger_mut().end_fetch(job, self.now);
        }
    }

    /// Drops the fetches of the jobs that have reached their deadlines.
    pub(super) fn abandon_fetches(&mut self) {
        while let Some(job) = self.scheduler.ledger_mut().outbox.abandoned.pop() {
            for user in self.transfers.of(job).fetches.clone().into_iter().map(User::Fetch) {
                let cancelled = self.activities.as_mut().expect(PLANNED).cancel(self.now, user, &mut self.calendar);
                cancelled.into_iter().for_each(|(spent, _)| self.book(user, &spent));
            }
        }
    }
}
