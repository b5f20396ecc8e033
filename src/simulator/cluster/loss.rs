//! Servers that go down, tasks that are lost, and jobs that fail.

use super::{Account, Cluster, Command, Ending, Fate, JobId, State, Task};

/// A slot from here on stands for a second try of the task whose number is so much lower.
pub const RESTART: usize = 1 << 30;

/// What a job has lost. Most lose nothing.
#[derive(Debug, Default)]
pub struct Losses {
    /// For each task, whether it will give no more results. It may be cut short.
    gone: Vec<bool>,
    /// Forks beyond r that it has lost.
    forks: u32,
    /// Lost tasks that are to run again.
    redo: Vec<Redo>,
    attempts: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Redo {
    pub task: u32,
    pub rank: u32,
    /// Those before it are finished.
    pub part: u32,
}

impl Account {
    fn losses(&mut self) -> &mut Losses {
        self.losses.get_or_insert_default()
    }

    pub(super) fn is_gone(&self, task: usize) -> bool {
        self.losses.as_ref().is_some_and(|losses| losses.gone.get(task) == Some(&true))
    }

    pub(super) fn give_up(&mut self, task: usize) {
        let gone = &mut self.losses().gone;
        gone.resize(gone.len().max(task + 1), false);
        gone[task] = true;
    }

    pub(super) fn redo(&self) -> &[Redo] {
        self.losses.as_ref().map_or(&[], |losses| &losses.redo)
    }

    /// Also gives a number that no other try of the job has.
    pub(super) fn take_redo(&mut self, task: usize) -> Option<(Redo, u32)> {
        let losses = self.losses();
        let place = losses.redo.iter().position(|redo| redo.task as usize == task)?;
        losses.attempts += 1;
        Some((losses.redo.swap_remove(place), losses.attempts))
    }
}

impl Cluster {
    /// Gives the tasks that were under way there.
    pub(crate) fn take_down(&mut self, server: usize, is_for_good: bool) -> Vec<Task> {
        if self.is_free(server) {
            self.free.remove(server);
        }
        (self.servers[server].is_down, self.servers[server].is_gone) = (true, is_for_good);
        *(if is_for_good { &mut self.gone } else { &mut self.returning }) += 1;
        match self.seats.as_ref().map(|seats| seats.of(server).to_vec()) {
            Some(seats) => seats.into_iter().filter_map(|seat| self.evict(seat)).collect(),
            None => self.evict(server).into_iter().collect(),
        }
    }

    /// One that is down for good comes up only for a new batch.
    pub(crate) fn bring_up(&mut self, server: usize) {
        self.servers[server].is_down = false;
        *(if self.servers[server].is_gone { &mut self.gone } else { &mut self.returning }) -= 1;
        self.free.insert(server);
        self.freed.push(server);
    }

    /// Ends the task on a seat whose server is down, and gives it if it was under way.
    fn evict(&mut self, seat: usize) -> Option<Task> {
        let (server, now) = (self.server_of(seat), self.now);
        let occupant = self.servers[seat].occupant.as_mut()?;
        let (id, state) = (occupant.job, std::mem::replace(&mut occupant.state, State::Held));
        let ended = Task {
            job: id,
            server,
            elapsed: if state == State::Running { now } else { occupant.since } - occupant.start,
        };
        let redo = Redo { task: occupant.task, rank: occupant.rank, part: occupant.part };
        if state != State::Held {
            (occupant.since, self.under_way) = (now, self.under_way - 1);
            self.commands.push(Command::Lose { seat });
        }
        if state == State::Running {
            occupant.ending = Ending::Lost;
            let job = &mut self.jobs[id];
            job.running -= 1;
            if self.retries && !job.is_done {
                job.servers[redo.task as usize] = None;
                job.losses().redo.push(redo);
                self.lost.push((id, redo.task as usize, server));
            } else {
                job.give_up(redo.task as usize);
            }
        }
        self.vacate(seat);
        self.fail_if_hopeless(id);
        (state != State::Held).then_some(ended)
    }

    /// The task that was forked to `slot`, and that the job [wants](Self::wants), will never start.
    pub(crate) fn lose(&mut self, id: JobId, slot: usize) {
        let job = &self.jobs[id];
        let (r_f, r) = (job.request.r_f as usize, job.request.r as usize);
        // With forks to spare, it is the last task that finds no server.
        let is_last = |&task: &usize| !job.is_gone(task) && self.may_run(job, task);
        let task = match slot.checked_sub(RESTART) {
            Some(task) => Some(task),
            None if r_f == r => Some(slot),
            None if job.losses.as_ref().map_or(0, |losses| losses.forks as usize) < r_f - r => None,
            None => (0..r).rfind(is_last),
        };
        let job = &mut self.jobs[id];
        match task {
            None => job.losses().forks += 1,
            Some(task) => {
                job.allowed -= u32::from(job.take_redo(task).is_none());
                job.give_up(task);
            }
        }
        self.fail_if_hopeless(id);
    }

    /// Whether the tasks that a job has, and those still to come, can complete it.
    pub(super) fn can_complete(&self, id: JobId, job: &Account) -> bool {
        let (completion, r) = (&self.completions[job.request.kind as usize], job.request.r as usize);
        let left = (job.running + job.allowed) as usize + job.redo().len();
        let Some(parts) = self.parts else {
            let alive = || (0..r).filter(|&task| !job.is_gone(task));
            return left > 0
                && match completion.is_any() {
                    true => job.progress.count() + left >= job.request.k as usize,
                    false => {
                        job.losses.is_none()
                            || alive().count() >= job.request.k as usize
                            || completion.is_met_by(&alive().collect::<Vec<_>>(), job.request.most_r as usize)
                    }
                };
        };
        let occupants = job.servers.iter().flatten().filter_map(|&seat| self.servers[seat as usize].occupant);
        let running = occupants.filter(|it| it.job == id && it.state == State::Running).map(|it| (it.task, it.part));
        let running: std::collections::BTreeMap<u32, u32> = running.collect();
        let done: u32 = running.values().copied().chain(job.redo().iter().map(|redo| redo.part)).sum();
        job.progress.count() + left * parts.each - done as usize >= parts.needed
    }

    fn fail_if_hopeless(&mut self, id: JobId) {
        if self.unfinished(id).is_some_and(|job| !self.can_complete(id, job)) {
            self.fail(id, false);
        }
    }

    /// A job that `is_overdue` cancels all its tasks, whatever it would do otherwise.
    pub(super) fn fail(&mut self, id: JobId, is_overdue: bool) {
        self.failed.push(self.snapshot(id, &self.jobs[id]));
        if self.jobs[id].started == 0 {
            self.dequeue(id);
        }
        self.jobs[id].outcome.fate = Fate::Failed;
        self.close(id, is_overdue);
    }
}
