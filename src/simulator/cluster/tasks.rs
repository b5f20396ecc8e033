//! A task from its start to its end, and what it adds to its job's accounts.

use super::{Account, Command, Ending, JobId, Ledger, Occupant, Slot, Span, State, Task};
use super::{rules::Rules, servers::SharedSeats};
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
        let Self { rules, jobs, servers, lookups, outbox, spare_lists, .. } = self;
        let (job, now, origin, before) = (&mut jobs[id], self.now, self.origin, outbox.commands.len());
        if job.started == 0 {
            (job.outcome.wait, job.seats) = (now - job.arrival, spare_lists.pop().unwrap_or_default());
            job.seats.resize(job.request.r as usize, None);
            if !PLAIN && let Some(lookups) = lookups {
                lookups.stop_waiting(id);
                job.first_start = lookups.starts;
            }
        }
        let mut counts = [job.next_task, job.started];
        outbox.commands.extend(tasks.into_iter().map(|(slot, server)| {
            let may_reuse = rules.reuses_servers || matches!(slot, Some(Slot::Paused(_)));
            let is_new = || may_reuse || !job.seats.contains(&Some(server as u32));
            debug_assert!(servers.is_free(server) && is_new(), "job {id} on server {server}");
            let seat = if PLAIN { server } else { servers.take_seat(server) };
            let assignment = match slot {
                Some(Slot::Paused(task)) => job.paused()[job.place_of_paused(task)].assignment,
                Some(Slot::Retry(task)) => job.take_retry(task).expect("a retry that is wanted is on the list"),
                Some(Slot::Fork(slot)) => rules.assign::<PLAIN>(job, Some(slot), &mut counts),
                None => rules.assign::<PLAIN>(job, None, &mut counts),
            };
            if !PLAIN && let Some(lookups) = lookups {
                lookups.note_start(id, server, seat == server);
            }
            job.seats[assignment.task as usize] = Some(seat as u32);
            let occupant = servers.seats[seat].insert(Occupant::new(id, assignment, server as u32, now));
            if !PLAIN && matches!(slot, Some(Slot::Paused(_))) {
                job.resume(occupant, origin);
                return Command::Resume { seat };
            }
            Command::Start { seat, slot: assignment.slot }
        }));
        job.allowed -= counts[1] - job.started;
        [job.next_task, job.started] = counts;
        let count = outbox.commands.len() - before;
        (job.running, job.occupied) = (job.running + count as u32, job.occupied + count as u32);
        servers.under_way += count;
        servers.idle -= if PLAIN || servers.shared.is_none() { count } else { 0 };
    }

    /// The job whose tasks the commands start, if they do nothing else.
    #[inline(always)]
    pub fn sole_starter(&self) -> Option<JobId> {
        // Starts come after all cancellations or before them, and those of one job come together.
        let job = |command: &Command| {
            if let Command::Start { seat, .. } = *command { Some(self.occupant(seat).job) } else { None }
        };
        match &self.outbox.commands[..] {
            [only] => job(only),
            [first, .., last] => job(first).filter(|&first| job(last) == Some(first)),
            [] => None,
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

    /// The task on a `seat` has given a result. Gives the task if that was its last, and says if its job is complete.
    #[inline(always)]
    pub fn finish<const PLAIN: bool>(&mut self, seat: usize) -> (Option<Ended>, bool) {
        let occupant = self.servers.seats[seat].as_mut().expect("only a task that started can finish");
        debug_assert_eq!(occupant.state, State::Running);
        let (id, assignment, now) = (occupant.job, occupant.assignment, self.now);
        let job = &mut self.jobs[id];
        let result = Rules::result(&job.request, assignment.task, assignment.part);
        let of_kind = (!PLAIN).then(|| self.rules.of(&job.request));
        let (each, needed) = of_kind.map_or((1, job.request.k), |it| (it.results_per_task(), it.needed(&job.request)));
        occupant.assignment.part += 1;
        let is_over = PLAIN || occupant.assignment.part == each;
        if is_over {
            (occupant.ending, job.running) = (Ending::Finished, job.running - 1);
            job.finished |= 1u32.unbounded_shl(assignment.task);
        }
        if !PLAIN && is_over && job.awaited > 0 {
            job.awaited -= 1;
            self.outbox.hedged.extend((job.awaited == 0).then_some(id));
        }

        let mut completes = false;
        if !job.is_done && (PLAIN || self.rules.needs(job, result)) {
            let since_booked = now - std::mem::replace(&mut occupant.useful_until, now);
            let service = take_service::<PLAIN>(&mut self.servers.shared, seat, since_booked);
            (job.outcome.cost, job.results) = (job.outcome.cost + service, job.results + 1);
            if PLAIN && !self.rules.holds {
                // The server comes free at once, with nothing left to book.
                let task = occupant.task_until(now);
                (self.servers.seats[seat], job.occupied) = (None, job.occupied - 1);
                (self.servers.under_way, self.servers.idle) = (self.servers.under_way - 1, self.servers.idle + 1);
                completes = job.results >= needed;
                if completes {
                    self.close(id, self.rules.cancel);
                }
                return (Some(Ended { task, has_freed: true }), completes);
            }
            completes = match job.coded {
                Some(_) if !PLAIN => self.record_coded(id, result, service, each as usize),
                _ => job.results >= needed,
            };
            if completes {
                self.close(id, self.rules.cancel);
            }
        }
        (is_over.then(|| self.end::<PLAIN>(seat, now)), completes)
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
        let task = occupant.task_until(until);
        self.servers.under_way -= 1;
        let is_paused = !PLAIN && occupant.ending == Ending::Paused;
        let is_released = !self.rules.holds || is_paused || self.jobs[task.job].is_done;
        Ended { task, has_freed: is_released && self.vacate::<PLAIN>(seat) }
    }

    /// Empties a `seat`, and books the rest of its time as waste. Says whether a server has come free.
    #[inline(always)]
    pub(super) fn vacate<const PLAIN: bool>(&mut self, seat: usize) -> bool {
        let Some(Occupant { job, server, useful_until, .. }) = self.servers.seats[seat] else { return false };
        self.jobs[job].release(take_service::<PLAIN>(&mut self.servers.shared, seat, self.now - useful_until));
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
}

/// Takes the service that the task on a `seat` has had `since_booked`. That is all the time, unless servers are `shared`.
#[inline(always)]
fn take_service<const PLAIN: bool>(shared: &mut Option<SharedSeats>, seat: usize, since_booked: f64) -> f64 {
    match shared {
        Some(shared) if !PLAIN => std::mem::take(shared.unbooked(seat)),
        _ => since_booked,
    }
}
