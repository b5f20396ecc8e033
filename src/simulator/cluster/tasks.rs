//! A task from its start to its end, and what it adds to its job's accounts.

use super::{Account, Command, Ending, JobId, Ledger, Occupant, Slot, Span, State, Task, rules::Rules};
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
            let may_reuse = self.rules.reuses_servers || matches!(slot, Some(Slot::Paused(_)));
            let is_new = || may_reuse || !job.seats.contains(&Some(server as u32));
            debug_assert!(servers.is_free(server) && is_new(), "job {id} on server {server}");
            let seat = if PLAIN { server } else { servers.take_seat(server) };
            let assignment = match slot {
                Some(Slot::Paused(task)) => job.paused()[job.place_of_paused(task)].assignment,
                Some(Slot::Retry(task)) => job.take_retry(task).expect("a retry that is wanted is on the list"),
                Some(Slot::Fork(slot)) => self.rules.assign::<PLAIN>(job, Some(slot)),
                None => self.rules.assign::<PLAIN>(job, None),
            };
            if !PLAIN && let Some(lookups) = &mut self.lookups {
                lookups.note_start(id, server, seat == server);
            }
            job.seats[assignment.task as usize] = Some(seat as u32);
            let occupant = servers.seats[seat].insert(Occupant::new(id, assignment, server as u32, now));
            if !PLAIN && matches!(slot, Some(Slot::Paused(_))) {
                job.resume(occupant, self.origin);
                self.outbox.commands.push(Command::Resume { seat });
            } else {
                self.outbox.commands.push(Command::Start { seat });
            }
            count += 1;
        }
        (job.running, job.occupied) = (job.running + count, job.occupied + count);
        servers.under_way += count as usize;
        servers.idle -= if PLAIN || servers.shared.is_none() { count as usize } else { 0 };
    }

    /// A job's first task starts.
    #[inline(always)]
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
        let (id, assignment) = (occupant.job, occupant.assignment);
        let job = &mut self.jobs[id];
        let result = Rules::result(&job.request, assignment.task, assignment.part);
        let of_kind = (!PLAIN).then(|| self.rules.of(&job.request));
        let (each, needed) = of_kind.map_or((1, job.request.k), |it| (it.results_per_task(), it.needed(&job.request)));
        occupant.assignment.part += 1;
        let is_over = PLAIN || occupant.assignment.part == each;
        if is_over {
            (occupant.ending, job.running) = (Ending::Finished, job.running - 1);
        }
        if !PLAIN && is_over && job.awaited > 0 {
            job.awaited -= 1;
            self.outbox.hedged.extend((job.awaited == 0).then_some(id));
        }

        let mut completes = false;
        if !job.is_done && (PLAIN || self.rules.needs(job, result)) {
            let booked_at = std::mem::replace(&mut occupant.useful_until, self.now);
            let service = self.take_service::<PLAIN>(seat, booked_at);
            let job = &mut self.jobs[id];
            (job.outcome.cost, job.results) = (job.outcome.cost + service, job.results + 1);
            completes = match job.coded {
                Some(_) if !PLAIN => self.record_coded(id, result, service, each as usize),
                _ => job.results >= needed,
            };
            if completes {
                self.close(id, self.rules.cancel);
            }
        }
        (is_over.then(|| self.end::<PLAIN>(seat, self.now)), completes)
    }

    /// Puts a `result`, which took `service` and is one of its task's `parts`, to its job's rule. Says whether that
    /// completes the job.
    #[inline(never)]
    fn record_coded(&mut self, id: JobId, result: usize, service: f64, parts: usize) -> bool {
        let Account { coded: Some(coded), request, outcome, .. } = &mut self.jobs[id] else { return false };
        let completion = self.rules.completion(request);
        coded.standby += if completion.counts_early(result) { 0.0 } else { service };
        let completes = completion.record(&mut coded.progress, result, request.r as usize * parts);
        match completion.early {
            _ if completes && coded.standby > 0.0 && completion.is_early(&coded.progress) => {
                outcome.waste += coded.standby
            }
            Early::Pieces(pieces) if !completes && self.rules.cancel != Cancel::None => {
                self.drop_copies(id, result, pieces)
            }
            _ => {}
        }
        completes
    }

    /// The `task` has finished its piece, which is one of `pieces`.
    fn drop_copies(&mut self, id: JobId, task: usize, pieces: usize) {
        let r = self.jobs[id].request.r as usize;
        for copy in std::iter::successors(Some(task % pieces), |copy| Some(copy + pieces)).take_while(|&copy| copy < r)
        {
            let job = &mut self.jobs[id];
            match job.seats[copy] {
                // The task itself leaves its server at once, unless its job holds that.
                Some(_) if self.rules.cancel != Cancel::All || (copy == task && !self.rules.holds) => {}
                Some(_) => self.outbox.copies.push((id, copy as u32)),
                None if job.is_paused(copy as u32) => {
                    self.drop_paused(id, copy as u32);
                    self.jobs[id].give_up(copy);
                }
                None => job.allowed -= u32::from(job.is_unstarted(copy)),
            }
        }
        if self.jobs[id].awaited > 0 && self.first_forks(id) as usize > pieces {
            self.hedge_if_stuck(id);
        }
    }

    /// The seat that a `task` of a job occupies. One that it has left may have another task by now.
    pub(super) fn seat_of(&self, id: JobId, task: u32) -> Option<usize> {
        let seat = (*self.jobs[id].seats.get(task as usize)?)? as usize;
        self.servers.seats[seat].is_some_and(|it| (it.job, it.assignment.task) == (id, task)).then_some(seat)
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
        let is_paused = !PLAIN && occupant.ending == Ending::Paused;
        let is_released = !self.rules.holds || is_paused || self.jobs[task.job].is_done;
        Ended { task, has_freed: is_released && self.vacate::<PLAIN>(seat) }
    }

    /// Empties a `seat`, and books the rest of its time as waste. Says whether a server has come free.
    #[inline(always)]
    pub(super) fn vacate<const PLAIN: bool>(&mut self, seat: usize) -> bool {
        let Some(Occupant { job, server, useful_until, .. }) = self.servers.seats[seat] else { return false };
        let wasted = self.take_service::<PLAIN>(seat, useful_until);
        let job = &mut self.jobs[job];
        // A task that has finished has just added to the cost alone, and to read both now would stall the processor.
        if wasted != 0.0 {
            (job.outcome.cost, job.outcome.waste) = (job.outcome.cost + wasted, job.outcome.waste + wasted);
        }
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

    /// The span of the task on a `seat`, if it leaves now.
    pub(super) fn span(&self, seat: usize) -> Span {
        let &Occupant { job, assignment, server, ending, start, since, useful_until, .. } = self.occupant(seat);
        let [start, useful_until, end, released] =
            [start, useful_until, since, self.now].map(|time| self.origin + time);
        let (task, server, Account { number, request, .. }) =
            (assignment.task as usize, server as usize, &self.jobs[job]);
        Span { job: *number, stage: request.stage, task, server, start, useful_until, end, released, ending }
    }

    /// Logs the task on a `seat`, unless it is paused. Its span then waits until it is known to be of use or not.
    fn keep_span(&mut self, seat: usize) {
        let (id, span) = (self.occupant(seat).job, self.span(seat));
        if span.ending != Ending::Paused {
            let span = self.settle_stints(id, span);
            self.log_stints(id, span.task as u32, false);
            self.outbox.spans.iter_mut().for_each(|spans| spans.push(span));
        }
    }

    #[inline(always)]
    pub fn has_needless<const PLAIN: bool>(&self) -> bool {
        !self.outbox.closed.is_empty() || (!PLAIN && !self.outbox.copies.is_empty())
    }

    /// Cancels the tasks that their jobs no longer need, and frees the servers that those hold.
    pub fn cancel_needless<const PLAIN: bool>(&mut self) {
        while !PLAIN && let Some((id, task)) = self.outbox.copies.pop() {
            if let Some(seat) = self.seat_of(id, task) {
                self.call_off::<PLAIN>(id, seat, true);
            }
        }
        while let Some((id, stops)) = self.outbox.closed.pop() {
            while !PLAIN
                && let Some(paused) = self.jobs[id].paused().last().filter(|_| stops || !self.rules.resumes_leftovers)
            {
                self.drop_paused(id, paused.assignment.task);
            }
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
