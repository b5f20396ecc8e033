//! The tasks that their jobs no longer need.

use super::{Command, JobId, Ledger, State, Task};
use crate::numerics::set_bits;

impl Ledger {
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

    /// Takes the job that has just ended, if it is the only one and stops its other tasks.
    ///
    /// If the ledger is plain and tasks stop at once, to [clear](Self::clear) its [candidates](Self::candidates) does all
    /// that [`cancel_needless`](Self::cancel_needless) would lead to.
    #[inline(always)]
    pub fn take_closed(&mut self) -> Option<JobId> {
        let ([(id, true)], []) = (&self.outbox.closed[..], &self.outbox.failed[..]) else { return None };
        // A job in a pool stops its tasks in the order in which it first came to their servers.
        if self.rules.reuses_servers {
            return None;
        }
        let id = *id;
        self.outbox.closed.clear();
        Some(id)
    }

    /// The tasks of a job that may be in this `state`, in order: those whose bits say so, and all that have no bit.
    #[inline(always)]
    pub fn candidates(&self, id: JobId, state: State) -> impl Iterator<Item = usize> + use<> {
        let job = &self.jobs[id];
        let tasks = if state == State::Held && !self.rules.holds { 0 } else { job.seats.len() };
        let bits = if state == State::Held { job.finished } else { !job.finished };
        set_bits(u64::from(bits & !u32::MAX.unbounded_shl(tasks as u32))).chain(u32::BITS as usize..tasks)
    }

    /// Frees the server of a `task` of a job that is done, if the task is still there in this `state`.
    #[inline(always)]
    pub fn clear(&mut self, id: JobId, task: usize, state: State) -> Option<Task> {
        let job = &mut self.jobs[id];
        let seat = &mut self.servers.seats[job.seats[task]? as usize];
        let occupant = seat.take_if(|it| it.job == id && it.state == state)?;
        job.release(self.now - occupant.useful_until);
        if state == State::Running {
            (job.running, self.servers.under_way) = (job.running - 1, self.servers.under_way - 1);
        }
        self.servers.idle += 1;
        Some(occupant.task_until(self.now))
    }
}
