//! Servers that go down, tasks that are lost, and jobs that fail.

use super::{Assignment, Ending, Fate, Health, JobId, Ledger, Slot, State, Task, rules::Rules};
use crate::model::Cancel;

impl Ledger {
    /// Gives the tasks that were under way on the `server`.
    pub fn take_down(&mut self, server: usize, is_for_good: bool) -> Vec<Task> {
        debug_assert!(self.servers.is_up(server), "server {server} goes down twice");
        if self.servers.is_free(server) {
            self.set_free::<false>(server, false);
        }
        self.servers.health[server] = if is_for_good { Health::Gone } else { Health::Down };
        self.servers.returning += usize::from(!is_for_good);
        self.servers.seats_of(server).into_iter().filter_map(|seat| self.evict(seat)).collect()
    }

    /// A server that is down for good comes up only for a new batch.
    pub fn bring_up(&mut self, server: usize) {
        debug_assert!(!self.servers.is_up(server), "server {server} comes up twice");
        let health = std::mem::replace(&mut self.servers.health[server], Health::Up);
        self.servers.returning -= usize::from(health == Health::Down);
        self.set_free::<false>(server, true);
        self.outbox.freed.push(server);
    }

    /// Ends the task on a `seat` whose server is down, and gives it if it was under way.
    fn evict(&mut self, seat: usize) -> Option<Task> {
        let occupant = self.servers.seats[seat].as_mut()?;
        let (id, server, assignment) = (occupant.job, occupant.server as usize, occupant.assignment);
        let state = std::mem::replace(&mut occupant.state, State::Held);
        let elapsed = if state == State::Running { self.now } else { occupant.since } - occupant.start;
        if state != State::Held {
            (occupant.since, self.servers.under_way) = (self.now, self.servers.under_way - 1);
        }
        if state == State::Running {
            occupant.ending = Ending::Lost;
            self.jobs[id].running -= 1;
            let retry = self.note_loss(id, assignment);
            self.outbox.lost.extend(retry.map(|slot| (id, slot, server)));
        }
        self.vacate::<false>(seat);
        self.fail_if_hopeless(id);
        (state != State::Held).then_some(Task { job: id, server, elapsed })
    }

    /// A task that had started is lost. Gives its slot if it is to run again.
    pub(super) fn note_loss(&mut self, id: JobId, assignment: Assignment) -> Option<Slot> {
        let job = &mut self.jobs[id];
        if !self.rules.retries || job.is_done {
            job.give_up(assignment.task as usize);
            return None;
        }
        job.seats[assignment.task as usize] = None;
        job.losses().retries.push(assignment);
        Some(Slot::Retry(assignment.task))
    }

    /// The task in a job's `slot` will never start. That changes nothing unless the job [wants](Self::wants) it.
    pub fn lose(&mut self, id: JobId, slot: Slot) {
        if !self.wants(id, slot) {
            return;
        }
        let job = &mut self.jobs[id];
        let (spare, r) = (job.request.r_f - job.request.r, job.request.r);
        let task = match slot {
            Slot::Paused(_) => unreachable!("a paused task is lost by `lose_paused`"),
            Slot::Retry(task) => Some(task),
            Slot::Fork(slot) if spare == 0 => Some(slot),
            Slot::Fork(_) if job.losses().forks < spare => None,
            // With no more forks to spare, it is the last task that finds no server.
            Slot::Fork(_) => (0..r).rfind(|&task| !job.is_gone(task as usize) && self.rules.may_run(job, task)),
        };
        match task {
            None => job.losses().forks += 1,
            Some(task) => {
                job.allowed -= u32::from(job.take_retry(task).is_none());
                job.give_up(task as usize);
            }
        }
        self.fail_if_hopeless(id);
    }

    /// Whether the results that an unfinished job has, and those still to come, can complete it.
    pub(super) fn can_complete(&self, id: JobId) -> bool {
        let job = &self.jobs[id];
        let (request, of_kind) = (&job.request, self.rules.of(&job.request));
        let (each, needed) = (of_kind.results_per_task(), of_kind.needed(request));
        let left = job.running + job.waiting() + job.retries().len() as u32;
        let Some(coded) = &job.coded else {
            return left > 0 && job.results + left * each >= needed + if each > 1 { self.parts_done(id) } else { 0 };
        };
        // A task that is gone has given some of its parts, or else none of its one result.
        let alive = || {
            let results = (0..request.r).flat_map(|task| (0..each).map(move |part| (task, part)));
            let results = results.map(|(task, part)| (task as usize, Rules::result(request, task, part)));
            results
                .filter(|&(task, result)| !job.is_gone(task) || (each > 1 && coded.progress.has(result)))
                .map(|it| it.1)
        };
        let rule = self.rules.completion(request);
        let are_enough = || !rule.may_wait() && alive().count() >= needed as usize;
        let is_met = || rule.is_met_by(&Vec::from_iter(alive()), (request.most_r * each) as usize);
        left > 0 && (job.losses.is_none() || are_enough() || is_met())
    }

    /// Whether a job would still be waiting for better-conditioned results once its first `r` tasks had finished.
    pub(super) fn is_ill_conditioned_at(&self, id: JobId, r: usize) -> bool {
        let request = &self.jobs[id].request;
        let of_kind = self.rules.of(request);
        let Some(rule) = of_kind.completion.as_ref().filter(|rule| rule.needed().is_some()) else { return false };
        let each = of_kind.results_per_task();
        let results = (0..r as u32).flat_map(|task| (0..each).map(move |part| Rules::result(request, task, part)));
        !rule.is_met_by(&Vec::from_iter(results), (request.most_r * each) as usize)
    }

    /// How many parts the unfinished tasks of a job have finished.
    fn parts_done(&self, id: JobId) -> u32 {
        let job = &self.jobs[id];
        let seated = (0..job.request.r).filter_map(|task| self.seat_of(id, task)).map(|seat| self.occupant(seat));
        let running = seated.filter(|it| it.state == State::Running).map(|it| &it.assignment);
        running.chain(job.retries()).chain(job.paused().iter().map(|it| &it.assignment)).map(|it| it.part).sum()
    }

    pub(super) fn fail_if_hopeless(&mut self, id: JobId) {
        if !self.jobs[id].is_done && !self.can_complete(id) {
            self.fail(id, self.rules.cancel);
        }
        self.hedge_if_stuck(id);
    }

    /// Fails the jobs that have reached their deadlines. They cancel all their tasks, whatever they would do otherwise.
    pub fn expire(&mut self) {
        while let Some(id) = self.alarms.deadlines.as_mut().and_then(|watch| watch.pop_due(&self.jobs, self.now)) {
            if self.jobs[id].is_fetching { self.abandon_fetch(id) } else { self.fail(id, Cancel::All) }
        }
    }

    fn fail(&mut self, id: JobId, cancel: Cancel) {
        self.outbox.failed.push(self.snapshot(id));
        self.lookups.iter_mut().for_each(|lookups| lookups.stop_waiting(id));
        self.jobs[id].outcome.fate = Fate::Failed;
        self.close(id, cancel);
    }
}
