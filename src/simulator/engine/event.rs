//! The event engine: a simulated clock that drives the scheduler.

use super::draws::Draws;
use super::outages::Outages;
use super::prefetch::PrefetchedTimes;
use super::processors::Processors;
use super::{Outcomes, Simulator, Workload};
use crate::error::{Error, Result};
use crate::model::system::{Busy, Discipline, System};
use crate::numerics::simd::earlier;
use crate::simulator::cluster::{Command, Fate, Outcome, Record, Start};
use crate::simulator::scheduler::Scheduler;
use crate::theory::OrderStatistic;

/// The most tasks that one replication keeps track of, at up to 24 bytes each and 200 more a job.
const MAX_BACKLOG: usize = 1 << 26;
/// What a waiting job takes, and each of its forks.
const BYTES: (usize, usize) = (200, 24);
/// No steady state that a run could reach has so many jobs waiting, and so many more for each server.
const MAX_CONGESTION: (usize, usize) = (1 << 20, 64);

/// The longest backlog that one replication of a `system` can keep track of.
pub fn most_jobs_held(system: &System) -> usize {
    MAX_BACKLOG / (system.r_f + 14)
}

/// Refuses a batch or a backlog that this many `replications` could not hold at once.
pub fn check_room(workload: &Workload, replications: usize) -> Result<()> {
    let system = &workload.system;
    // Those of a batch that come faster than the servers could finish them pile up.
    let speed = system.conditions.speeds.as_deref().map_or(system.n as f64, |speeds| speeds.iter().sum());
    let pace = workload.estimate * system.k as f64 / speed;
    let piling =
        |batch: u64| (batch as f64 * (1.0 - OrderStatistic::single(&workload.gaps).mean() / pace).max(0.0)) as u64;
    let (jobs, key) = match workload.batch {
        Some(1) => return Ok(()),
        Some(batch) if workload.gaps.value() == Some(0.0) => (batch, "run.batch"),
        Some(batch) => (piling(batch), "run.batch"),
        None => (workload.backlog, "run.backlog"),
    };
    let most = most_jobs_held(system) as u64;
    let bytes =
        |jobs: u64| replications as f64 * jobs.next_power_of_two() as f64 * (BYTES.0 + BYTES.1 * system.r_f) as f64;
    let fits = |jobs: &u64| *jobs < most && crate::numerics::memory::check(bytes(*jobs)).is_ok();
    if fits(&jobs) {
        return Ok(());
    }
    let fitting = (0..jobs.ilog10()).rev().map(|power| 10u64.pow(power)).find(|it| fits(&(2 * it))).unwrap_or(1);
    let limit = match jobs < most {
        true => format!(
            "{replications} replications would need about {} GB",
            crate::numerics::memory::gigabytes(bytes(jobs))
        ),
        false => format!("the event engine holds at most {most}"),
    };
    let message = format!("leaves {jobs} jobs waiting at once, and {limit}; lower it to {fitting}");
    Err(Error::out_of_range(message).at(key))
}

/// Independent event simulations, one to a lane.
pub struct Events(Vec<Replication>);

impl Events {
    pub fn new(workload: &Workload, first_replication: usize, lanes: usize) -> Result<Self> {
        let replication = |index: usize| Replication::new(workload, workload.replication(index));
        (first_replication..first_replication + lanes).map(replication).collect::<Result<_>>().map(Self)
    }
}

impl Simulator for Events {
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()> {
        for (lane, replication) in self.0[..lanes].iter_mut().enumerate() {
            for job in jobs.iter_mut() {
                let Outcome { latency, wait, cost, waste, fate } = replication.next_job()?.outcome;
                (job.latency.0[lane], job.wait.0[lane], job.cost.0[lane], job.waste.0[lane]) =
                    (latency, wait, cost, waste);
                job.fates[lane] = fate;
            }
        }
        Ok(())
    }

    /// Each lane's turn must be long enough to be worth bringing its servers into the cache.
    fn chunk(&self) -> u64 {
        self.0[0].workload.system.n.clamp(256, 1 << 16) as u64
    }

    fn adapted_r(&self) -> Vec<Option<usize>> {
        self.0.iter().map(|replication| replication.scheduler.adapted_r()).collect()
    }
}

/// What the processors hold for a seat.
#[derive(Clone, Copy)]
enum Doing {
    /// The part that it names.
    Task(Start),
    Stopping,
}

/// One run from an empty system.
pub struct Replication {
    workload: Workload,
    pub scheduler: Scheduler,
    processors: Processors,
    outages: Option<Outages>,
    draws: Draws,
    ahead: Option<PrefetchedTimes>,
    clock_limit: f64,
    /// For each seat, if cancelling takes time or tasks have parts.
    doings: Vec<Doing>,
    /// Whether all jobs arrive at time 0, and never end.
    is_saturated: bool,
    /// Whether the times of arrival are given, so that the clock must not be set back.
    is_timed: bool,
    pub arrived: u64,
    next_arrival: f64,
    now: f64,
    commands: Vec<Command>,
    times: Vec<f64>,
}

impl Replication {
    pub fn new(workload: &Workload, replication: usize) -> Result<Self> {
        let system = &workload.system;
        let timed = system.trace().filter(|trace| trace.is_timed);
        let is_followed = system.kinds().any(|(_, kind)| kind.stopping.is_some() || kind.parts.is_some());
        let mut scheduler = Scheduler::new(system, workload.seed, replication)?;
        let failures = system.conditions.failures.as_ref();
        let outages = failures.map(|failures| {
            let mut outages = Outages::new(failures, system.n, workload.seed, replication);
            outages.begin(failures.start(timed.map_or(0.0, |trace| trace.origin)), &mut scheduler);
            outages
        });
        Ok(Self {
            workload: workload.clone(),
            scheduler,
            processors: Processors::new(system.n, system.conditions.busy == Busy::Share),
            outages,
            draws: Draws::new(workload, replication),
            ahead: PrefetchedTimes::new(workload, replication),
            clock_limit: if timed.is_some() { f64::INFINITY } else { workload.clock_limit() },
            doings: if is_followed { vec![Doing::Stopping; system.n] } else { Vec::new() },
            is_saturated: workload.is_saturated(),
            is_timed: timed.is_some(),
            arrived: 0,
            next_arrival: timed.map_or(0.0, |trace| trace.jobs[0].arrival),
            now: 0.0,
            commands: Vec::new(),
            times: Vec::new(),
        })
    }

    /// Runs until the next job in order of arrival has left. A trace must have one more.
    pub fn next_job(&mut self) -> Result<Record> {
        loop {
            if let Some(record) = self.retire() {
                return Ok(record);
            }
            if self.is_saturated { self.step_saturated()? } else { self.step()? }
        }
    }

    #[inline(always)]
    fn retire(&mut self) -> Option<Record> {
        let record = self.scheduler.retire()?;
        self.outages.iter_mut().for_each(Outages::note_progress);
        Some(record)
    }

    /// As [`next_job`](Self::next_job), with the time to decode in its latency.
    pub fn next_decoded(&mut self) -> Result<Record> {
        let mut record = self.next_job()?;
        if record.outcome.fate != Fate::Failed {
            record.outcome.latency += self.draws.decoding(&self.workload, record.job, record.request.kind as usize)?;
        }
        Ok(record)
    }

    /// For batches of one: the next job arrives as the last one leaves, and meets the same servers, up or down.
    pub fn next_in_turn(&mut self) -> Result<Record> {
        self.next_arrival = self.next_arrival.min(self.now);
        self.next_job()
    }

    /// Runs until more jobs have arrived, whatever has become of the earlier ones. Each that leaves is `noted`.
    pub fn next_arrival(&mut self, mut noted: impl FnMut(Record)) -> Result<()> {
        let arrived = self.arrived;
        while self.arrived == arrived {
            self.step()?;
            std::iter::from_fn(|| self.retire()).for_each(&mut noted);
        }
        Ok(())
    }

    /// The same, until this many `jobs` have arrived in all.
    pub fn until_arrived(&mut self, jobs: u64) -> Result<()> {
        while self.arrived < jobs {
            self.next_arrival(drop)?;
        }
        Ok(())
    }

    pub fn system(&self) -> &System {
        &self.workload.system
    }

    /// An endless queue is let in only as far as it matters, since no job is affected by a later one.
    fn step_saturated(&mut self) -> Result<()> {
        let (cluster, system) = (self.scheduler.cluster(), &self.workload.system);
        let needs_arrival = match system.discipline {
            Discipline::Gang { .. } => cluster.waiting().next().is_none(),
            _ => cluster.idle() > system.n - system.servers_in_use(),
        };
        if needs_arrival {
            self.arrive(0.0)?;
        } else {
            self.now = finite(self.processors.next_end())?;
            self.finish_due()?;
        }
        self.settle()
    }

    /// Handles all that happens at the next instant.
    #[inline(always)]
    fn step(&mut self) -> Result<()> {
        crate::numerics::threads::check_halt()?;
        let is_new_batch = self.next_arrival == f64::INFINITY;
        if self.scheduler.backlog() == 0
            && !self.is_timed
            && (is_new_batch || self.next_arrival <= self.scheduler.next_timer())
        {
            self.skip_to_arrival(is_new_batch);
        }
        let change = self.outages.as_ref().map_or(f64::INFINITY, Outages::next_change);
        let mut timer = self.scheduler.next_timer();
        self.now = finite(earlier(earlier(self.processors.next_end(), change), earlier(timer, self.next_arrival)))?;
        if self.now > self.clock_limit && self.now == self.next_arrival {
            self.scheduler.rebase(self.now);
            self.processors.rebase(self.now);
            self.outages.iter_mut().for_each(|outages| outages.rebase(self.now));
            (self.now, self.next_arrival, timer) = (0.0, 0.0, 0.0);
        }

        self.finish_due()?;
        if let Some(outages) = &mut self.outages {
            outages.advance(self.now, &mut self.scheduler)?;
        }
        if timer <= self.now {
            self.scheduler.fire_timers(self.now);
        }
        while self.next_arrival == self.now {
            self.arrive(self.now)?;
        }
        self.settle()
    }

    /// Nothing happens to an empty system, so its clock can start again.
    fn skip_to_arrival(&mut self, is_new_batch: bool) {
        let elapsed = if is_new_batch { self.now } else { self.next_arrival };
        self.scheduler.rebase(elapsed);
        self.next_arrival = 0.0;
        match (&mut self.outages, is_new_batch) {
            (Some(outages), true) => outages.begin(0.0, &mut self.scheduler),
            (Some(outages), false) => outages.skip(elapsed, &mut self.scheduler),
            (None, _) => {}
        }
        if is_new_batch {
            self.scheduler.begin_batch();
        }
    }

    /// Obeys the scheduler until it has no more to say.
    #[inline(always)]
    fn settle(&mut self) -> Result<()> {
        loop {
            self.scheduler.decide(self.now, &mut self.commands)?;
            if self.commands.is_empty() {
                return Ok(());
            }
            self.apply_commands()?;
            if self.processors.next_end() <= self.now {
                self.finish_due()?;
            }
        }
    }

    fn finish_due(&mut self) -> Result<()> {
        while let Some(seat) = self.processors.pop_due(self.now) {
            if let Some(Doing::Stopping) = self.doings.get(seat) {
                self.scheduler.stopped(self.now, seat);
                continue;
            }
            self.scheduler.finished(self.now, seat);
            if let Some((Doing::Task(task), parts)) = self.doings.get_mut(seat).zip(self.workload.system.parts)
                && task.part as usize + 1 < parts.each
            {
                (task.part, task.is_fresh) = (task.part + 1, false);
                self.draws.task_times(&self.workload, &[Command::Start(*task)], &mut self.times)?;
                self.processors.start(self.now, task.server, seat, self.times[0]);
            }
        }
        Ok(())
    }

    fn arrive(&mut self, now: f64) -> Result<()> {
        self.scheduler.arrived(now, self.draws.request(&self.workload, self.arrived));
        self.arrived += 1;
        self.next_arrival = match self.workload.system.trace().map(|trace| trace.jobs.get(self.arrived as usize)) {
            Some(None) => f64::INFINITY,
            Some(Some(job)) if self.is_timed => job.arrival,
            Some(Some(_)) => now + self.draws.gap_before(&self.workload, self.arrived)?,
            None => {
                self.check_backlog()?;
                now + self.draws.gap_before(&self.workload, self.arrived)?
            }
        };
        Ok(())
    }

    fn check_backlog(&self) -> Result<()> {
        let (System { n, .. }, backlog) = (&self.workload.system, self.scheduler.backlog());
        let bound = MAX_CONGESTION.0 + MAX_CONGESTION.1 * n + self.workload.backlog as usize;
        let is_full = backlog > most_jobs_held(&self.workload.system);
        if !is_full && backlog <= bound {
            return Ok(());
        }
        let congestion = self.scheduler.cluster().congestion();
        let is_steady = self.workload.batch.is_none() && !self.workload.system.saturates();
        if is_steady && (congestion > bound || (is_full && 2 * congestion > backlog)) {
            Err(Error::overflow(format!("a backlog of {backlog} jobs built up; lower the arrival rate")))
        } else if is_full {
            Err(Error::failed(format!(
                "the event engine cannot hold a backlog of {backlog} jobs; use the recursion, a smaller batch, or a lighter tail"
            )))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn apply_commands(&mut self) -> Result<()> {
        if self.ahead.is_none() {
            self.draws.task_times(&self.workload, &self.commands, &mut self.times)?;
        }
        let mut times = self.times.iter();
        for command in &self.commands {
            match *command {
                Command::Start(ref start @ Start { server, seat, .. }) => {
                    let time = match &mut self.ahead {
                        Some(ahead) => ahead.time(&self.workload, start, self.scheduler.cluster().oldest())?,
                        None => *times.next().expect("each start has a time"),
                    };
                    self.processors.start(self.now, server, seat, time);
                    if !self.doings.is_empty() {
                        self.doings.resize(self.doings.len().max(seat + 1), Doing::Stopping);
                        self.doings[seat] = Doing::Task(*start);
                    }
                }
                Command::Cancel { seat } => {
                    let left = self.processors.cancel(self.now, seat);
                    let stopping = match self.doings.get_mut(seat).map(|it| std::mem::replace(it, Doing::Stopping)) {
                        Some(Doing::Task(task)) => {
                            self.draws.cancellation(&self.workload, task, left).zip(Some(task.server))
                        }
                        _ => None,
                    };
                    match stopping {
                        Some((time, server)) => self.processors.start(self.now, server, seat, time),
                        None => self.scheduler.stopped(self.now, seat),
                    }
                }
                Command::Lose { seat } => _ = self.processors.cancel(self.now, seat),
            }
        }
        Ok(())
    }
}

fn finite(time: f64) -> Result<f64> {
    match time.is_finite() {
        true => Ok(time),
        false => Err(Error::failed("the clock passed 10³⁰⁸; use a longer unit of time")),
    }
}
