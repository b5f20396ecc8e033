//! What the event engine does when the scheduler starts or cancels a task.

use super::{calendar::Event, replication::Replication};
use crate::error::Result;
use crate::numerics::set_bits;
use crate::simulator::cluster::Command;

impl Replication {
    #[inline]
    pub(super) fn apply_commands<const PLAIN: bool>(&mut self) -> Result<()> {
        let ledger = self.scheduler.ledger();
        let (commands, count) = (ledger.outbox.commands.iter(), ledger.outbox.commands.len());
        let starts = commands.filter_map(|&it| if let Command::Start { seat, .. } = it { Some(seat) } else { None });
        self.tasks.prepare(&self.workload.system, ledger, starts, true)?;
        for index in 0..count {
            match self.ledger().outbox.commands[index] {
                Command::Start { seat, .. } => self.start_task::<PLAIN>(seat)?,
                Command::Cancel { seat } => self.cancel_task::<PLAIN>(seat),
                _ if PLAIN => unreachable!("a plain system pauses no task"),
                Command::Pause { seat } => self.pause_task(seat),
                Command::Resume { seat } => self.resume_task(seat),
            }
        }
        debug_assert_eq!(self.ledger().outbox.commands.len(), count, "a policy acts only when it is asked to");
        self.scheduler.ledger_mut().outbox.commands.clear();
        Ok(())
    }

    /// Starts the tasks of one job in one step, if the commands are no more than that and the times are at hand.
    ///
    /// It schedules only the finishes that can matter: where all start together, those after the k-th need no event.
    #[inline(always)]
    pub(super) fn start_prefetched(&mut self) -> Option<()> {
        let (ledger, now) = (self.scheduler.ledger(), self.now);
        let (job, prefetched) = (ledger.sole_starter()?, self.tasks.prefetched.as_ref()?);
        let times = prefetched.of_job(job, self.workload.system.r_f)?;
        let commands = &ledger.outbox.commands[..];
        let end_of = |command: &Command| {
            let Command::Start { seat, slot } = *command else { unreachable!("the commands only start tasks") };
            debug_assert_eq!(ledger.occupant(seat).job, job);
            (Event::End(seat), now + times[slot as usize])
        };
        match prefetched.run_time(job).filter(|_| commands.len() == times.len()) {
            None => commands.iter().map(end_of).for_each(|(event, end)| self.calendar.schedule(event, end)),
            Some(run_time) => {
                for commands in commands.chunks(u64::BITS as usize) {
                    // A branch for each task would be mispredicted, and cost more than its event.
                    let matters = |command| u64::from(end_of(command).1 <= now + run_time);
                    for task in set_bits(commands.iter().rfold(0, |bits, command| bits << 1 | matters(command))) {
                        let (event, end) = end_of(&commands[task]);
                        self.calendar.schedule(event, end);
                    }
                }
            }
        }
        self.scheduler.ledger_mut().outbox.commands.clear();
        Some(())
    }

    /// Runs the parts that have been prepared for the task on a `seat`.
    #[inline(always)]
    fn start_task<const PLAIN: bool>(&mut self, seat: usize) -> Result<()> {
        if !PLAIN && self.activities.is_some() {
            return self.start_activities(seat, true);
        }
        let times = self.tasks.take(&self.workload.system, self.scheduler.ledger(), seat)?;
        self.calendar.schedule(Event::End(seat), self.now + times[0]);
        Ok(())
    }

    #[inline(always)]
    fn cancel_task<const PLAIN: bool>(&mut self, seat: usize) {
        let left = self.interrupt::<PLAIN>(seat);
        let stopping = self.can_stop_slowly.then(|| self.tasks.stopping(self.system(), self.ledger(), seat, left));
        match stopping.flatten() {
            None => self.scheduler.stopped::<PLAIN>(self.now, seat),
            Some(time) if !PLAIN && self.activities.is_some() => self.start_stopping(seat, time),
            Some(time) => self.calendar.schedule(Event::End(seat), self.now + time),
        }
    }

    /// Drops whatever the task on a `seat` is doing, and gives the work that was left of that.
    #[inline(always)]
    pub(super) fn interrupt<const PLAIN: bool>(&mut self, seat: usize) -> f64 {
        match !PLAIN && self.activities.is_some() {
            true => self.cancel_activities(seat),
            false => self.calendar.cancel(Event::End(seat)) - self.now,
        }
    }
}
