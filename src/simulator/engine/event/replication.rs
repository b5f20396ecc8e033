//! The loop of the event engine: take the events of an instant from the calendar, and carry out what the scheduler decides.

use super::activities::{Activities, Activity};
use super::calendar::{Calendar, Event};
use super::{arrivals::ArrivalProcess, limits::check_backlog, outages::Outages, task_draws::TaskDraws};
use crate::error::{Error, Result};
use crate::model::System;
use crate::numerics::check_halt;
use crate::simulator::cluster::{Command, Fate, Health, Ledger, Record, Span, State};
use crate::simulator::engine::Workload;
use crate::simulator::engine::draws::JobDraws;
use crate::simulator::scheduler::Scheduler;

/// One run from an empty system.
pub struct Replication {
    workload: Workload,
    scheduler: Scheduler,
    calendar: Calendar,
    now: f64,
    arrivals: ArrivalProcess,
    outages: Option<Outages>,
    activities: Option<Activities>,
    pub jobs: JobDraws,
    tasks: TaskDraws,
    commands: Vec<Command>,
    /// The clock is set back when it passes this. It is `None` if the times of arrival are given.
    clock_limit: Option<f64>,
    /// Whether all jobs arrive at time 0, and never end.
    is_saturated: bool,
    /// Whether the loop may run with `PLAIN`.
    is_plain: bool,
    pub(super) can_stop_slowly: bool,
}

impl Replication {
    pub fn new(workload: &Workload, replication: usize) -> Result<Self> {
        let (system, seed) = (&workload.system, workload.seed);
        let timed = system.trace().filter(|trace| trace.is_timed);
        let (scheduler, activities) = (Scheduler::new(system, seed, replication)?, Activities::new(system));
        let (failures, origin) = (system.conditions.failures.as_ref(), timed.map_or(0.0, |trace| trace.origin));
        let outages = failures.map(|it| Outages::new(it, workload, replication, origin)).transpose()?;
        let mut run = Self {
            workload: workload.clone(),
            calendar: Calendar::new(activities.as_ref().map_or(system.n, Activities::tracks)),
            now: 0.0,
            arrivals: ArrivalProcess::new(workload, replication),
            jobs: JobDraws::new(workload, replication),
            tasks: TaskDraws::new(workload, replication),
            commands: Vec::new(),
            clock_limit: timed.is_none().then(|| workload.clock_limit()),
            is_saturated: workload.is_saturated(),
            is_plain: scheduler.is_plain() && activities.is_none(),
            can_stop_slowly: system.kinds().any(|(_, kind)| kind.stopping.is_some()),
            scheduler,
            outages,
            activities,
        };
        run.report_outages();
        run.calendar.schedule(Event::Arrival, if run.is_saturated { f64::INFINITY } else { run.arrivals.next });
        Ok(run)
    }

    /// The same run, in which [`spans`](Self::spans) gives every task.
    pub fn with_spans(mut self) -> Self {
        (self.scheduler.ledger_mut().outbox.spans, self.is_plain) = (Some(Vec::new()), false);
        self
    }

    /// The same run of batches of one, in which each job arrives as the last ends. It meets the same servers, up or down.
    pub fn in_closed_loop(mut self) -> Self {
        (self.scheduler.ledger_mut().outbox.done, self.is_plain) = (Some(Vec::new()), false);
        self
    }

    pub fn system(&self) -> &System {
        &self.workload.system
    }

    pub fn ledger(&self) -> &Ledger {
        self.scheduler.ledger()
    }

    pub fn arrived(&self) -> u64 {
        self.ledger().jobs.ids.end
    }

    /// The last r that `adapt` chose.
    pub fn adapted_r(&self) -> Option<usize> {
        self.scheduler.adapter.as_ref()?.r()
    }

    /// The tasks that have left their servers since the last call.
    pub fn spans(&mut self) -> impl Iterator<Item = Span> {
        self.scheduler.ledger_mut().outbox.spans.iter_mut().flat_map(|spans| spans.drain(..))
    }

    /// Runs until the next job in order of arrival has left. A trace must have one more.
    pub fn next_job(&mut self) -> Result<Record> {
        loop {
            if let Some(record) = self.retire() {
                return Ok(record);
            }
            self.step()?;
        }
    }

    /// The same, with the time to decode in the job's latency.
    pub fn next_decoded(&mut self) -> Result<Record> {
        let mut record = self.next_job()?;
        if record.outcome.fate != Fate::Failed {
            record.outcome.latency += self.jobs.decoding(&self.workload, record.job)?;
        }
        Ok(record)
    }

    /// Runs until this many more `jobs` have arrived, whatever has become of them. Each that leaves is `noted`.
    pub fn let_arrive(&mut self, jobs: u64, mut noted: impl FnMut(Record)) -> Result<()> {
        let end = self.arrived() + jobs;
        while self.arrived() < end {
            self.step()?;
            std::iter::from_fn(|| self.retire()).for_each(&mut noted);
        }
        Ok(())
    }

    #[inline(always)]
    fn retire(&mut self) -> Option<Record> {
        let record = self.scheduler.ledger_mut().retire()?;
        self.outages.iter_mut().for_each(Outages::note_progress);
        Some(record)
    }

    /// Handles all that happens at the next instant.
    fn step(&mut self) -> Result<()> {
        if self.is_plain { self.step_as::<true>() } else { self.step_as::<false>() }
    }

    fn step_as<const PLAIN: bool>(&mut self) -> Result<()> {
        if !PLAIN {
            check_halt()?;
        }
        if self.is_saturated && self.needs_arrival() {
            self.scheduler.arrived::<PLAIN>(0.0, self.jobs.request(&self.workload, self.arrived()));
        } else {
            self.advance_clock::<PLAIN>()?;
        }
        loop {
            while let Some(event) = self.calendar.pop_due(self.now) {
                self.handle::<PLAIN>(event)?;
            }
            self.scheduler.decide::<PLAIN>(self.now, &mut self.commands)?;
            if self.commands.is_empty() {
                break;
            }
            self.apply_commands::<PLAIN>()?;
        }
        if cfg!(debug_assertions) {
            self.ledger().check_invariants();
        }
        Ok(())
    }

    /// An endless queue is let in only as far as it matters, since no job is affected by a later one.
    fn needs_arrival(&self) -> bool {
        let (ledger, system) = (self.ledger(), self.system());
        if system.is_gang() {
            return ledger.jobs.get(self.arrived().wrapping_sub(1)).is_none_or(|last| last.started > 0);
        }
        ledger.servers.idle > system.n - system.servers_in_use()
    }

    #[inline(always)]
    fn advance_clock<const PLAIN: bool>(&mut self) -> Result<()> {
        if !PLAIN && let Some(done) = &mut self.scheduler.ledger_mut().outbox.done {
            done.drain(..).for_each(|_| self.arrivals.on_completion(self.now));
            self.calendar.reschedule(Event::Arrival, self.arrivals.next);
        }
        if self.ledger().jobs.len() == 0 && self.clock_limit.is_some() {
            self.skip_idle_time()?;
        }
        self.calendar.reschedule(Event::Timer, self.scheduler.next_timer());
        debug_assert!(self.calendar.next_time() >= self.now * (1.0 - 1e-12), "the clock goes back from {}", self.now);
        self.now = self.calendar.next_time();
        if self.now == f64::INFINITY {
            return Err(Error::failed("the clock passed 10³⁰⁸; use a longer unit of time"));
        }
        if self.now == self.arrivals.next
            && !self.is_saturated
            && self.clock_limit.is_some_and(|limit| self.now > limit)
        {
            self.set_clock_back();
        }
        Ok(())
    }

    /// Nothing happens to an empty system, so its clock can start again at the next arrival.
    fn skip_idle_time(&mut self) -> Result<()> {
        let is_new_batch = self.arrivals.next == f64::INFINITY;
        if !is_new_batch && self.arrivals.next > self.scheduler.next_timer() {
            return Ok(());
        }
        let elapsed = if is_new_batch { self.now } else { self.arrivals.next };
        self.scheduler.ledger_mut().rebase(elapsed);
        (self.now, self.arrivals.next) = (0.0, 0.0);
        self.calendar.reschedule(Event::Arrival, 0.0);
        if let Some(outages) = &mut self.outages {
            if is_new_batch {
                outages.begin(&self.workload, self.scheduler.ledger().jobs.ids.end, 0.0)?
            } else {
                outages.skip(elapsed)
            }
            self.report_outages();
        }
        if is_new_batch && let Some(adapter) = &mut self.scheduler.adapter {
            adapter.forget();
        }
        Ok(())
    }

    /// Makes the present instant, at which a job arrives, time 0.
    #[cold]
    fn set_clock_back(&mut self) {
        let elapsed = std::mem::take(&mut self.now);
        self.arrivals.next = 0.0;
        self.calendar.rebase(elapsed);
        self.scheduler.ledger_mut().rebase(elapsed);
        self.activities.iter_mut().for_each(|activities| activities.rebase(elapsed));
        self.outages.iter_mut().for_each(|outages| outages.rebase(elapsed));
        self.report_outages();
        self.calendar.reschedule(Event::Timer, self.scheduler.next_timer());
    }

    #[inline(always)]
    fn handle<const PLAIN: bool>(&mut self, event: Event) -> Result<()> {
        match event {
            Event::End(track) if !PLAIN && self.activities.is_some() => self.end_activity(track)?,
            Event::End(seat) => self.report_end::<PLAIN>(seat),
            Event::Outage => {
                self.outages.iter_mut().try_for_each(|outages| outages.advance(self.now))?;
                self.report_outages();
            }
            Event::Timer => self.scheduler.fire_timers(self.now),
            Event::Arrival => {
                check_halt()?;
                self.scheduler.arrived::<PLAIN>(self.now, self.jobs.request(&self.workload, self.arrived()));
                if self.system().trace().is_none() {
                    check_backlog(&self.workload, self.ledger())?;
                }
                self.arrivals.advance(&self.workload, self.now, self.arrived())?;
                self.calendar.schedule(Event::Arrival, self.arrivals.next);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn report_end<const PLAIN: bool>(&mut self, seat: usize) {
        match self.ledger().occupant(seat).state {
            State::Stopping => self.scheduler.stopped::<PLAIN>(self.now, seat),
            _ => _ = self.scheduler.finished::<PLAIN>(self.now, seat),
        }
    }

    /// An activity has ended on a `track`. Its task goes on to the next, if it still runs.
    fn end_activity(&mut self, track: usize) -> Result<()> {
        let Some(activities) = &mut self.activities else { return Ok(()) };
        let (seat, activity) = activities.end(self.now, track, &mut self.calendar);
        self.credit(seat, activity, 0.0);
        if activity.is_reported {
            self.report_end::<false>(seat);
        }
        let goes_on = self.ledger().servers.seats[seat].is_some_and(|task| task.state == State::Running);
        if goes_on && self.activities.as_mut().is_some_and(|it| !it.begin(self.now, seat, &mut self.calendar)) {
            self.tasks.prepare(&self.workload.system, self.scheduler.ledger(), [seat].into_iter(), false)?;
            self.start_task::<false>(seat)?;
        }
        Ok(())
    }

    /// Charges a task for the part of an `activity` that is not `left`, if that was on its shared server.
    fn credit(&mut self, seat: usize, activity: Activity, left: f64) {
        if activity.resource == Some(self.ledger().occupant(seat).server as usize) {
            self.scheduler.ledger_mut().credit(seat, (activity.work - left).max(0.0));
        }
    }

    /// Tells the scheduler which servers have gone down or come up, and enters the next such change.
    fn report_outages(&mut self) {
        let Some(outages) = &mut self.outages else { return };
        self.calendar.reschedule(Event::Outage, outages.next_change());
        for (server, health) in std::mem::take(&mut outages.news) {
            if health == Health::Up {
                self.scheduler.came_up(self.now, server);
                continue;
            }
            self.ledger().servers.seats_of(server).into_iter().for_each(|seat| _ = self.interrupt::<false>(seat));
            self.scheduler.went_down(self.now, server, health == Health::Gone);
        }
    }

    #[inline(always)]
    fn apply_commands<const PLAIN: bool>(&mut self) -> Result<()> {
        let starts =
            self.commands.iter().filter_map(|&it| if let Command::Start { seat } = it { Some(seat) } else { None });
        self.tasks.prepare(&self.workload.system, self.scheduler.ledger(), starts, true)?;
        let mut commands = std::mem::take(&mut self.commands);
        for &command in &commands {
            match command {
                Command::Start { seat } => self.start_task::<PLAIN>(seat)?,
                Command::Cancel { seat } => self.cancel_task::<PLAIN>(seat),
            }
        }
        commands.clear();
        self.commands = commands;
        Ok(())
    }

    /// Runs the parts that have been prepared for the task on a `seat`.
    #[inline(always)]
    fn start_task<const PLAIN: bool>(&mut self, seat: usize) -> Result<()> {
        let ledger = self.scheduler.ledger();
        let times = self.tasks.take(&self.workload.system, ledger, seat)?;
        match &mut self.activities {
            Some(activities) if !PLAIN => {
                activities.plan_parts(seat, ledger.occupant(seat).server as usize, times);
                activities.begin(self.now, seat, &mut self.calendar);
            }
            _ => self.calendar.schedule(Event::End(seat), self.now + times[0]),
        }
        Ok(())
    }

    #[inline(always)]
    fn cancel_task<const PLAIN: bool>(&mut self, seat: usize) {
        let left = self.interrupt::<PLAIN>(seat);
        let stopping = self.can_stop_slowly.then(|| self.tasks.stopping(self.system(), self.ledger(), seat, left));
        match (stopping.flatten(), &mut self.activities) {
            (None, _) => self.scheduler.stopped::<PLAIN>(self.now, seat),
            (Some(time), None) => self.calendar.schedule(Event::End(seat), self.now + time),
            (Some(time), Some(activities)) => {
                let server = self.scheduler.ledger().occupant(seat).server as usize;
                activities.plan(seat, std::iter::once(activities.on_server(server, time)));
                activities.begin(self.now, seat, &mut self.calendar);
            }
        }
    }

    /// Drops whatever the task on a `seat` is doing, and gives the work that was left of that.
    #[inline(always)]
    fn interrupt<const PLAIN: bool>(&mut self, seat: usize) -> f64 {
        match &mut self.activities {
            Some(activities) if !PLAIN => {
                let Some((activity, left)) = activities.cancel(self.now, seat, &mut self.calendar) else { return 0.0 };
                self.credit(seat, activity, left);
                left
            }
            _ => self.calendar.cancel(Event::End(seat)) - self.now,
        }
    }
}
