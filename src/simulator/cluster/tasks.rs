//! A task from its start to its end, and what it adds to its job's accounts.

use super::{Account, Command, Ending, JobId, Ledger, Occupant, Slot, Span, State, Task};
use crate::model::{Cancel, Early};

/// A task that is over.
#[derive(Clone, Copy)]
pub struct Ended {
    pub task: Task,
    /// Whether its server has come free.
    pub has_freed: bool,
}

impl Ledger {
    /// Starts some `tasks` of a job in one step, each on a free server that the job has not used.
    ///
    /// A task that comes with a slot is one that the job [wants](Self::wants). One without is the job's next.
    #[inline(always)]
    pub fn start<const PLAIN: bool>(&mut self, id: JobId, tasks: impl IntoIterator<Item = (Option<Slot>, usize)>) {
        if self.jobs[id].started == 0 {
            self.begin(id);
        }
        let (job, servers, now, mut count) = (&mut self.jobs[id], &mut self.servers, self.now, 0);
        for (slot, server) in tasks {
            debug_assert!(
                servers.is_free(server) && !job.seats.contains(&Some(server as u32)),
                "job {id} on server {server}"
            );
            let assignment = match slot {
                Some(Slot::Retry(task)) => job.take_retry(task).expect("a retry that is wanted is on the list"),
                Some(Slot::Fork(slot)) => self.rules.assign::<PLAIN>(job, Some(slot)),
                None => self.rules.assign::<PLAIN>(job, None),
            };
            let seat = if PLAIN { server } else { servers.take_seat(server) };
            if !PLAIN && let Some(lookups) = &mut self.lookups {
                lookups.note_start(id, server, seat == server);
            }
            servers.seats[seat] = Some(Occupant::new(id, assignment, server as u32, now));
            job.seats[assignment.task as usize] = Some(seat as u32);
            self.outbox.commands.push(Command::Start { seat });
            count += 1;
        }
        (job.running, job.occupied) = (job.running + count, job.occupied + count);
        servers.under_way += count as usize;
        servers.idle -= if PLAIN || servers.shared.is_none() { count as usize } else { 0 };
    }

    /// A job's first task starts.
    fn begin(&mut self, id: JobId) {
        let seats = self.jobs.spare_lists.pop().unwrap_or_default();
        let job = &mut self.jobs[id];
        (job.outcome.wait, job.seats) = (self.now - job.arrival, seats);
        job.seats.resize(job.request.r as usize, None);
        if let Some(lookups) = &mut self.lookups {
            lookups.stop_waiting(id);
            job.first_start = lookups.starts;
        }
    }

    #[inline(always)]
    pub(super) fn set_free<const PLAIN: bool>(&mut self, server: usize, is_free: bool) {
        self.servers.idle = if is_free { self.servers.idle + 1 } else { self.servers.idle - 1 };
        if !PLAIN && let Some(lookups) = &mut self.lookups {
            lookups.free.set(server, is_free);
        }
    }

    /// The task on a `seat` has had `service` more time of a shared server. On a server of its own, all its time counts.
    pub fn credit(&mut self, seat: usize, service: f64) {
        self.servers.shared.iter_mut().for_each(|shared| *shared.unbooked(seat) += service);
    }

    /// Takes the service that the task on a `seat` has had since it was last booked, at `useful_until`.
    #[inline(always)]
    fn take_service<const PLAIN: bool>(&mut self, seat: usize, useful_until: f64) -> f64 {
        match &mut self.servers.shared {
            Some(shared) if !PLAIN => std::mem::take(shared.unbooked(seat)),
            _ => self.now - useful_until,
        }
    }

    /// The task on a `seat` has given a result. Gives the task if that was its last, and says if its job is complete.
    #[inline(always)]
    pub fn finish<const PLAIN: bool>(&mut self, seat: usize) -> (Option<Ended>, bool) {
        let occupant = self.servers.seats[seat].as_mut().expect("only a task that started can finish");
        debug_assert_eq!(occupant.state, State::Running);
        let (id, task) = (occupant.job, occupant.assignment.task);
        let job = &mut self.jobs[id];
        occupant.assignment.part += 1;
        let is_over = PLAIN || self.rules.parts.is_none_or(|parts| occupant.assignment.part as usize == parts.each);
        if is_over {
            (occupant.ending, job.running) = (Ending::Finished, job.running - 1);
        }

        let mut completes = false;
        if !job.is_done && (PLAIN || self.rules.needs(job, task)) {
            let booked_at = std::mem::replace(&mut occupant.useful_until, self.now);
            let service = self.take_service::<PLAIN>(seat, booked_at);
            let job = &mut self.jobs[id];
            (job.outcome.cost, job.results) = (job.outcome.cost + service, job.results + 1);
            completes = match job.coded {
                _ if PLAIN => job.results >= job.request.k,
                None => job.results >= self.rules.needed(&job.request),
                Some(_) => self.record_coded(id, task, service),
            };
            if completes {
                self.close(id, self.rules.cancel);
            }
        }
        (is_over.then(|| self.end::<PLAIN>(seat, self.now)), completes)
    }

    /// Puts the result of a `task`, which took `service`, to its job's rule. Says whether that completes the job.
    fn record_coded(&mut self, id: JobId, task: u32, service: f64) -> bool {
        let Account { coded: Some(coded), request, outcome, .. } = &mut self.jobs[id] else { return false };
        let completion = self.rules.completion(request);
        coded.standby += if completion.counts_early(task as usize) { 0.0 } else { service };
        let completes = completion.record(&mut coded.progress, task as usize, request.r as usize);
        match completion.early {
            _ if completes && coded.standby > 0.0 && completion.is_early(&coded.progress) => {
                outcome.waste += coded.standby
            }
            Early::Pieces(pieces) if !completes && self.rules.cancel != Cancel::None => {
                self.drop_copies(id, task, pieces)
            }
            _ => {}
        }
        completes
    }

    /// The `task` has finished its piece, which is one of `pieces`.
    fn drop_copies(&mut self, id: JobId, task: u32, pieces: usize) {
        let job = &mut self.jobs[id];
        let copies = (task as usize % pieces..job.request.r as usize).step_by(pieces);
        let is_retried = |copy: usize| job.retries().iter().any(|it| it.task as usize == copy);
        let unstarted = |&copy: &usize| job.seats[copy].is_none() && !job.is_gone(copy) && !is_retried(copy);
        job.allowed -= copies.clone().filter(unstarted).count() as u32;
        self.outbox.copies.extend(copies.filter(|_| self.rules.cancel == Cancel::All).map(|copy| (id, copy as u32)));
    }

    /// The task on a `seat` has obeyed the command to stop.
    #[inline(always)]
    pub fn stop<const PLAIN: bool>(&mut self, seat: usize) -> Ended {
        debug_assert_eq!(self.occupant(seat).state, State::Stopping);
        self.end::<PLAIN>(seat, self.occupant(seat).since)
    }

    /// The task on a `seat`, which worked `until` that time, is no longer under way.
    #[inline(always)]
    fn end<const PLAIN: bool>(&mut self, seat: usize, until: f64) -> Ended {
        let occupant = self.servers.seats[seat].as_mut().expect("only a task that started can end");
        (occupant.state, occupant.since) = (State::Held, self.now);
        let task = Task { job: occupant.job, server: occupant.server as usize, elapsed: until - occupant.start };
        self.servers.under_way -= 1;
        let is_released = !self.rules.holds || self.jobs[task.job].is_done;
        Ended { task, has_freed: is_released && self.vacate::<PLAIN>(seat) }
    }

    /// Empties a `seat`, and books the rest of its time as waste. Says whether a server has come free.
    #[inline(always)]
    pub(super) fn vacate<const PLAIN: bool>(&mut self, seat: usize) -> bool {
        let Some(Occupant { job, server, useful_until, .. }) = self.servers.seats[seat] else { return false };
        let wasted = self.take_service::<PLAIN>(seat, useful_until);
        let job = &mut self.jobs[job];
        (job.outcome.cost, job.outcome.waste) = (job.outcome.cost + wasted, job.outcome.waste + wasted);
        job.occupied -= 1;
        if !PLAIN && self.outbox.spans.is_some() {
            self.keep_span(seat);
        }
        self.servers.seats[seat] = None;
        if !PLAIN && let Some(shared) = &mut self.servers.shared {
            shared.leave(server as usize, seat);
            return false;
        }
        let is_up = self.servers.is_up(seat);
        if is_up {
            self.set_free::<PLAIN>(seat, true);
        }
        is_up
    }

    fn keep_span(&mut self, seat: usize) {
        let &Occupant { job, assignment, server, ending, start, since, useful_until, .. } = self.occupant(seat);
        let [start, useful_until, end, released] =
            [start, useful_until, since, self.now].map(|time| self.origin + time);
        let (task, server) = (assignment.task as usize, server as usize);
        let span = Span { job, task, server, start, useful_until, end, released, ending };
        self.outbox.spans.iter_mut().for_each(|spans| spans.push(span));
    }

    #[inline(always)]
    pub fn has_needless<const PLAIN: bool>(&self) -> bool {
        !self.outbox.closed.is_empty() || (!PLAIN && !self.outbox.copies.is_empty())
    }

    /// Cancels the tasks that their jobs no longer need, and frees the servers that those hold.
    pub fn cancel_needless<const PLAIN: bool>(&mut self) {
        while !PLAIN && let Some((id, task)) = self.outbox.copies.pop() {
            // A seat that the copy has left may have another of the job's tasks by now.
            let is_copy = |&seat: &u32| self.servers.seats[seat as usize].is_some_and(|it| it.assignment.task == task);
            if let Some(seat) = self.jobs[id].seats[task as usize].filter(is_copy) {
                self.call_off::<PLAIN>(id, seat as usize, true);
            }
        }
        while let Some((id, stops)) = self.outbox.closed.pop() {
            if self.jobs[id].occupied == 0 {
                continue;
            }
            let seats = std::mem::take(&mut self.jobs[id].seats);
            for &seat in seats.iter().flatten() {
                self.call_off::<PLAIN>(id, seat as usize, stops);
            }
            self.jobs[id].seats = seats;
        }
    }

    /// Does nothing unless the job still has the `seat`. A task that runs is left alone unless it `stops`.
    #[inline(always)]
    pub(super) fn call_off<const PLAIN: bool>(&mut self, id: JobId, seat: usize, stops: bool) {
        let Some(task) = self.servers.seats[seat].as_mut().filter(|task| task.job == id) else { return };
        let job = &mut self.jobs[id];
        match task.state {
            State::Running if stops => {
                (task.state, task.since, job.running) = (State::Stopping, self.now, job.running - 1);
                self.outbox.commands.push(Command::Cancel { seat });
            }
            State::Held if job.is_done => {
                let has_freed = self.vacate::<PLAIN>(seat);
                self.outbox.freed.extend(has_freed.then_some(seat));
            }
            _ => {}
        }
    }
}
