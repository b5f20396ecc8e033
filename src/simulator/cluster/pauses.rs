//! Tasks that leave their servers for a while, and go on later with the work that they had done.
//!
//! The time of a paused task is booked once it is known to be of use or not: at its next result, or when it is dropped.

use super::jobs::Paused;
use super::{Account, Assignment, Command, Ending, JobId, Ledger, Occupant, Slot, Span, State};

impl Account {
    pub fn paused(&self) -> &[Paused] {
        self.pauses.as_ref().map_or(&[], |pauses| &pauses.paused)
    }

    pub fn is_paused(&self, task: u32) -> bool {
        self.paused().iter().any(|it| it.assignment.task == task)
    }

    pub(super) fn place_of_paused(&self, task: u32) -> usize {
        self.paused().iter().position(|it| it.assignment.task == task).expect("the task is paused")
    }

    fn take_paused(&mut self, task: u32) -> Paused {
        let place = self.place_of_paused(task);
        self.pauses.get_or_insert_default().paused.remove(place)
    }

    /// A paused task has just become an `occupant` again. Its clocks are set as if it had run without a break.
    #[inline(never)]
    pub(super) fn resume(&mut self, occupant: &mut Occupant, origin: f64) {
        let (task, now) = (occupant.assignment.task, occupant.start);
        let Paused { elapsed, unbooked, .. } = self.take_paused(task);
        if let Some(pauses) = self.pauses.as_mut().filter(|pauses| !pauses.stints.is_empty()) {
            pauses.resumed.retain(|it| it.0 != task);
            pauses.resumed.push((task, origin + now));
        }
        (occupant.start, occupant.useful_until) = (now - elapsed, now - unbooked);
    }
}

impl Ledger {
    /// Pauses the task that runs on a `server`, which comes free once the command is obeyed. Gives what must then wait.
    pub fn pause(&mut self, server: usize) -> (JobId, Slot) {
        let Occupant { job: id, assignment, start, useful_until, .. } = *self.occupant(server);
        debug_assert_eq!(self.occupant(server).state, State::Running);
        let stint = self.outbox.spans.is_some().then(|| self.span(server));
        let stint =
            stint.map(|span| self.settle_stints(id, Span { end: span.released, ending: Ending::Paused, ..span }));
        let (job, now) = (&mut self.jobs[id], self.now);
        (job.running, job.seats[assignment.task as usize]) = (job.running - 1, None);
        let pauses = job.pauses.get_or_insert_default();
        pauses.paused.push(Paused { assignment, elapsed: now - start, unbooked: now - useful_until });
        pauses.stints.extend(stint);
        if let Some(task) = &mut self.servers.seats[server] {
            (task.state, task.ending, task.since, task.useful_until) = (State::Stopping, Ending::Paused, now, now);
        }
        self.outbox.commands.push(Command::Pause { seat: server });
        (id, Slot::Paused(assignment.task))
    }

    /// Pauses all the tasks of a job. Gives the servers that it only held, which are free at once.
    pub fn pause_job(&mut self, id: JobId) -> Vec<usize> {
        let mut freed = Vec::new();
        for task in 0..self.jobs[id].seats.len() as u32 {
            let Some(seat) = self.seat_of(id, task) else { continue };
            match self.occupant(seat).state {
                State::Running => _ = self.pause(seat),
                State::Held => freed.extend(self.vacate::<false>(seat).then_some(seat)),
                State::Stopping => {}
            }
        }
        freed
    }

    /// The slots of all the tasks of a gang that wait to start or to go on.
    pub fn waiting_slots(&self, job: JobId) -> Vec<Option<Slot>> {
        let paused = self.jobs[job].paused().iter().map(|it| Some(Slot::Paused(it.assignment.task)));
        paused.chain(std::iter::repeat_n(None, self.jobs[job].allowed as usize)).collect()
    }

    /// A paused `task` will never go on, so the work since its last result is wasted. Gives how far it had come.
    #[inline(never)]
    pub(super) fn drop_paused(&mut self, id: JobId, task: u32) -> Assignment {
        let job = &mut self.jobs[id];
        let Paused { assignment, unbooked, .. } = job.take_paused(task);
        (job.outcome.cost, job.outcome.waste) = (job.outcome.cost + unbooked, job.outcome.waste + unbooked);
        self.log_stints(id, task, false);
        assignment
    }

    /// The server that a paused `task` waited at has failed. Gives its slot if it is to run again.
    pub fn lose_paused(&mut self, id: JobId, task: u32) -> Option<Slot> {
        self.wants(id, Slot::Paused(task)).then_some(())?;
        let assignment = self.drop_paused(id, task);
        let retry = self.note_loss(id, assignment);
        self.fail_if_hopeless(id);
        retry
    }

    /// Gives the `span` of a task that may have been paused before its true start. If it gave a result, the earlier
    /// spans were of use, and are logged.
    pub(super) fn settle_stints(&mut self, id: JobId, span: Span) -> Span {
        let task = span.task as u32;
        let resumed = self.jobs[id].pauses.as_mut().and_then(|it| it.resumed.extract_if(.., |it| it.0 == task).next());
        let Some((_, start)) = resumed else { return span };
        if span.useful_until > start {
            self.log_stints(id, task, true);
        }
        Span { start, useful_until: span.useful_until.max(start), ..span }
    }

    /// Logs the spans of a `task` that ended in pauses.
    pub(super) fn log_stints(&mut self, id: JobId, task: u32, were_useful: bool) {
        let (Some(pauses), Some(spans)) = (&mut self.jobs[id].pauses, &mut self.outbox.spans) else { return };
        let stints = pauses.stints.extract_if(.., |it| it.task == task as usize);
        spans.extend(stints.map(|it| Span { useful_until: if were_useful { it.end } else { it.useful_until }, ..it }));
    }
}
