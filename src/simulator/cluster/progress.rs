//! From a task's start to its end, with what that adds to its job's accounts.

use super::loss::RESTART;
use super::{Cluster, Command, Ending, Fate, JobId, Occupant, Record, Span, Start, State, Task};
use crate::model::code::Early;
use crate::model::system::Cancel;

impl Cluster {
    /// The start is legal. With no `slot`, the task is the job's next.
    #[inline(always)]
    pub(super) fn launch(&mut self, id: JobId, slot: Option<usize>, server: usize) {
        self.starts += 1;
        if self.jobs[id].started == 0 {
            if !self.jobs[id].is_done {
                self.dequeue(id);
            }
            let job = &mut self.jobs[id];
            (job.outcome.wait, job.first_start) = (self.now - job.arrival, self.starts);
            job.servers = self.spare.pop().unwrap_or_default();
            job.servers.resize(job.request.r as usize, None);
        }
        let job = &self.jobs[id];
        let task = slot.filter(|_| job.request.r_f == job.request.r).unwrap_or_else(|| {
            let mut left = job.next_task as usize..job.request.r as usize;
            left.find(|&task| self.may_run(job, task)).expect("a task that is allowed is needed")
        });
        let job = &mut self.jobs[id];
        let start = Start { server, job: id, slot: slot.unwrap_or(task), task, rank: job.started, ..Start::default() };
        (job.next_task, job.allowed, job.started) = (task as u32 + 1, job.allowed - 1, job.started + 1);
        self.occupy(start);
    }

    /// Runs a lost task that its job [wants](Self::wants) again, on a free server that the job has not used.
    pub(crate) fn restart(&mut self, id: JobId, slot: usize, server: usize) {
        let task = slot - RESTART;
        let (redo, attempt) = self.jobs[id].take_redo(task).expect("it is wanted");
        self.starts += 1;
        self.occupy(Start {
            server,
            job: id,
            slot: task,
            task,
            rank: redo.rank,
            part: redo.part,
            attempt,
            ..Start::default()
        });
    }

    #[inline(always)]
    fn occupy(&mut self, start @ Start { server, job: id, task, rank, part, .. }: Start) {
        let (seat, booked) = match &mut self.seats {
            None => {
                self.free.remove(server);
                (server, self.now)
            }
            Some(seats) => {
                let seat = seats.take(server, self.now);
                self.servers.resize(self.servers.len().max(seat + 1), Default::default());
                (seat, seats.service(seat, self.now))
            }
        };
        let job = &mut self.jobs[id];
        (job.running, job.occupied, job.servers[task]) = (job.running + 1, job.occupied + 1, Some(seat as u32));
        self.commands.push(Command::Start(Start { seat, is_fresh: true, kind: job.request.kind as usize, ..start }));
        self.under_way += 1;

        let (now, place, task) = (self.now, &mut self.servers[seat], task as u32);
        let (state, ending) = (State::Running, Ending::Cancelled);
        place.occupant = Some(Occupant {
            job: id,
            task,
            rank,
            part,
            start: now,
            since: now,
            booked,
            useful_until: now,
            state,
            ending,
        });
        (place.first_unseen, place.last_start) = (place.first_unseen.max(id + 1), self.starts);
    }

    /// The clock by which a seat's time is booked.
    #[inline(always)]
    fn service(&self, seat: usize) -> f64 {
        self.seats.as_ref().map_or(self.now, |seats| seats.service(seat, self.now))
    }

    /// The seat's task has come to the end of a part. Gives it if that was its last, and says if its job is complete.
    #[inline(always)]
    pub(crate) fn finish(&mut self, seat: usize) -> (Option<Task>, bool) {
        let (service, server) = (self.service(seat), self.server_of(seat));
        let occupant = self.servers[seat].occupant.as_mut().expect("only a task that started can finish");
        let (id, task, elapsed) = (occupant.job, occupant.task as usize, self.now - occupant.start);
        let job = &mut self.jobs[id];
        let (completion, r) = (&self.completions[job.request.kind as usize], job.request.r as usize);
        occupant.part += 1;
        let is_over = self.parts.is_none_or(|parts| occupant.part as usize == parts.each);
        if is_over {
            (occupant.ending, job.running) = (Ending::Finished, job.running - 1);
        }

        let mut completes = false;
        if !job.is_done && completion.needs(&job.progress, task) {
            let spent = service - std::mem::replace(&mut occupant.booked, service);
            occupant.useful_until = self.now;
            job.outcome.cost += spent;
            job.standby += if completion.counts_early(task) { 0.0 } else { spent };
            completes = completion.record(&mut job.progress, task, r);
            if completes && job.standby > 0.0 && completion.is_early(&job.progress) {
                job.outcome.waste += job.standby;
            }
            match completion.early {
                _ if completes => self.close(id, false),
                Early::Pieces(pieces) if self.cancel != Cancel::None => self.drop_copies(id, task, pieces),
                _ => {}
            }
        }
        if is_over {
            self.end(seat);
        }
        (is_over.then_some(Task { job: id, server, elapsed }), completes)
    }

    /// The `task` has finished its piece, which is one of so many.
    #[cold]
    fn drop_copies(&mut self, id: JobId, task: usize, pieces: usize) {
        let job = &mut self.jobs[id];
        let copies = (task % pieces..job.request.r as usize).step_by(pieces);
        let is_redone = |copy: usize| job.redo().iter().any(|it| it.task as usize == copy);
        let unstarted = |&copy: &usize| job.servers[copy].is_none() && !job.is_gone(copy) && !is_redone(copy);
        job.allowed -= copies.clone().filter(unstarted).count() as u32;
        self.copies.extend(copies.filter(|_| self.cancel == Cancel::All).map(|copy| (id, copy)));
    }

    /// The job has succeeded or failed.
    pub(super) fn close(&mut self, id: JobId, cancels_all: bool) {
        let (job, cancel) = (&mut self.jobs[id], if cancels_all { Cancel::All } else { self.cancel });
        (job.is_done, job.outcome.latency) = (true, self.now - job.arrival);
        job.allowed = if cancel == Cancel::None { job.allowed - std::mem::take(&mut job.withheld) } else { 0 };
        self.unfinished -= 1;
        self.completed.push((id, cancel == Cancel::All));
    }

    /// The seat's task has obeyed the word to stop.
    #[inline(always)]
    pub(crate) fn stop(&mut self, seat: usize) -> Task {
        let Occupant { job, start, since, .. } =
            self.servers[seat].occupant.expect("only a task that started can stop");
        let server = self.server_of(seat);
        self.end(seat);
        Task { job, server, elapsed: since - start }
    }

    #[inline(always)]
    fn end(&mut self, seat: usize) {
        let Some(task) = &mut self.servers[seat].occupant else { return };
        (task.state, task.since) = (State::Held, self.now);
        self.under_way -= 1;
        if !self.holds || self.jobs[task.job].is_done {
            self.vacate(seat);
        }
    }

    /// Frees a seat, and books the time that is not yet accounted for as waste.
    #[inline(always)]
    pub(super) fn vacate(&mut self, seat: usize) {
        let Some(task) = &self.servers[seat].occupant else { return };
        let (wasted, server) = (self.service(seat) - task.booked, self.server_of(seat));
        let job = &mut self.jobs[task.job];
        job.outcome.cost += wasted;
        job.outcome.waste += wasted;
        job.occupied -= 1;
        if let Some(seats) = &mut self.seats {
            seats.leave(seat, self.now);
        } else if !self.servers[seat].is_down {
            self.free.insert(seat);
            self.freed.push(seat);
        }
        if self.spans.is_some() {
            self.keep_span(seat, server);
        }
        self.servers[seat].occupant = None;
    }

    #[cold]
    fn keep_span(&mut self, seat: usize, server: usize) {
        let (Some(spans), Some(task)) = (&mut self.spans, self.servers[seat].occupant) else { return };
        let [start, useful_until, end, released] =
            [task.start, task.useful_until, task.since, self.now].map(|time| self.origin + time);
        let Occupant { job, task, ending, .. } = task;
        spans.push(Span { job, task: task as usize, server, start, useful_until, end, released, ending });
    }

    #[inline(always)]
    pub(crate) fn has_needless(&self) -> bool {
        !self.completed.is_empty() || !self.copies.is_empty()
    }

    /// Cancels the tasks that their jobs no longer need, and frees the servers that those hold.
    pub(crate) fn cancel_needless(&mut self) {
        while let Some((id, task)) = self.copies.pop() {
            // A seat that the copy has left may have another of the job's tasks by now.
            let is_copy = |&seat: &u32| self.servers[seat as usize].occupant.is_some_and(|it| it.task as usize == task);
            self.call_off(id, self.jobs[id].servers[task].filter(is_copy), true);
        }
        while let Some((id, stops)) = self.completed.pop() {
            let seats = std::mem::take(&mut self.jobs[id].servers);
            for &seat in &seats {
                self.call_off(id, seat, stops);
            }
            self.jobs[id].servers = seats;
        }
    }

    /// Does nothing unless the job still has that seat. A task that runs is left alone unless it `stops`.
    #[inline(always)]
    pub(super) fn call_off(&mut self, id: JobId, seat: Option<u32>, stops: bool) {
        let Some(seat) = seat.map(|seat| seat as usize) else { return };
        let Some(task) = self.servers[seat].occupant.as_mut().filter(|task| task.job == id) else { return };
        let job = &mut self.jobs[id];
        match task.state {
            State::Running if stops => {
                (task.state, task.since) = (State::Stopping, self.now);
                job.running -= 1;
                self.commands.push(Command::Cancel { seat });
            }
            State::Held if job.is_done => self.vacate(seat),
            _ => {}
        }
    }

    /// Removes the oldest job, if it is done and has no more to do with any server.
    #[inline(always)]
    pub(crate) fn retire(&mut self) -> Option<Record> {
        self.jobs.oldest().filter(|job| job.is_done && job.occupied + job.allowed == 0 && self.completed.is_empty())?;
        let id = self.jobs.ids.start;
        let job = &mut self.jobs[id];
        if job.outcome.fate == Fate::Failed {
            job.outcome.waste = job.outcome.cost;
        }
        let (arrival, has_started) = (self.origin + job.arrival, job.started > 0);
        if has_started {
            job.servers.clear();
            self.spare.push(std::mem::take(&mut job.servers));
        }
        let record = Record { job: id, arrival, request: job.request, has_started, outcome: job.outcome };
        (job.progress, job.losses) = Default::default();
        self.jobs.ids.start += 1;
        Some(record)
    }
}
