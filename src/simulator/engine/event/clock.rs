//! The clock of a replication. It is set back whenever it can be, as a time far from 0 has fewer digits to spare.

use super::calendar::Event;
use super::replication::Replication;
use crate::error::Result;
use crate::simulator::engine::{gaps::Gaps, times::clock_overflow};

impl Replication {
    /// Moves on to the time of the next event, and takes that from the calendar.
    #[inline(always)]
    pub(super) fn advance_clock<const PLAIN: bool>(&mut self) -> Result<Event> {
        if self.ledger().jobs.len() == 0 && self.clock_limit.is_some() {
            self.skip_idle_time::<PLAIN>()?;
        }
        // The last timer to ring has left the calendar.
        if self.ledger().alarms.are_set() || (!PLAIN && self.stages.is_some()) {
            self.calendar.reschedule(Event::Timer, self.next_timer());
        }
        if self.clock_limit.is_some_and(|limit| self.arrivals.next > limit) && self.arrivals.next < f64::INFINITY {
            self.set_clock_back();
        }
        let Some((time, event)) = self.calendar.pop() else {
            return Err(clock_overflow());
        };
        debug_assert!(time >= self.now * (1.0 - 1e-12), "the clock goes back from {}", self.now);
        self.now = time;
        Ok(event)
    }

    /// Nothing happens to an empty system, so its clock can start again at the next arrival.
    #[inline(never)]
    fn skip_idle_time<const PLAIN: bool>(&mut self) -> Result<()> {
        let is_between_stages = || self.stages.as_ref().is_some_and(|stages| stages.decoding() > 0);
        if !PLAIN && (self.activities.as_ref().is_some_and(|it| it.resources.decoding > 0) || is_between_stages()) {
            return Ok(());
        }
        let is_new_batch = self.arrivals.next == f64::INFINITY;
        let is_worth_it = PLAIN || self.arrivals.is_cheap_to_rebase() || Some(self.arrivals.next) > self.clock_limit;
        if !is_new_batch && (self.arrivals.next > self.scheduler.next_timer() || !is_worth_it) {
            return Ok(());
        }
        let elapsed = if is_new_batch { self.now } else { self.arrivals.next };
        self.scheduler.ledger_mut().rebase(elapsed);
        let busy = std::mem::take(&mut self.now);
        self.arrivals.restart_clock();
        self.calendar.reschedule(Event::Arrival, 0.0);
        if !PLAIN && let Some(speeds) = self.activities.as_mut().and_then(|it| it.resources.speeds.as_mut()) {
            if is_new_batch { self.begin_speeds()? } else { speeds.skip(busy, elapsed - busy) }
        }
        let job = self.arrived();
        if let Some(outages) = &mut self.outages {
            if is_new_batch {
                outages.begin(&self.workload, job, 0.0)?
            } else {
                outages.skip(elapsed, elapsed - busy)
            }
            self.report_outages();
        }
        if is_new_batch && let Some(adapter) = &mut self.scheduler.adapter {
            adapter.forget();
        }
        Ok(())
    }

    /// Begins the servers' speed pattern afresh, for a run or a batch whose first job comes next.
    pub(super) fn begin_speeds(&mut self) -> Result<()> {
        let job = self.arrived();
        if let Some(speeds) = self.activities.as_mut().and_then(|it| it.resources.speeds.as_mut()) {
            speeds.begin(Gaps::beginning(&self.workload, job, self.replication)?.1);
        }
        Ok(())
    }

    /// Makes the next arrival, which is past the clock's limit, time 0, if nothing happens before it.
    #[inline(never)]
    fn set_clock_back(&mut self) {
        let elapsed = self.arrivals.next;
        if self.is_saturated || self.calendar.surely_has_before(elapsed) || self.calendar.next_time() != elapsed {
            return;
        }
        self.now = 0.0;
        self.arrivals.restart_clock();
        self.calendar.rebase(elapsed);
        self.scheduler.ledger_mut().rebase(elapsed);
        self.activities.iter_mut().for_each(|activities| activities.rebase(elapsed));
        self.stages.iter_mut().for_each(|stages| stages.rebase(elapsed));
        self.outages.iter_mut().for_each(|outages| outages.rebase(elapsed));
        self.report_outages();
        self.calendar.reschedule(Event::Timer, self.next_timer());
    }
}
