//! The event engine: a simulated clock that drives the scheduler.

use super::calendar::Calendar;
use super::{Outcomes, Simulator, Workload};
use crate::cluster::{Command, Outcome};
use crate::error::{Error, Result};
use crate::random::{Purpose, Stream};
use crate::scheduler::Scheduler;
use crate::system::Discipline;

/// The most tasks that one replication keeps track of, at about 16 bytes each and 100 more a job.
const MAX_BACKLOG: usize = 1 << 26;
/// Gaps are drawn this many at a time.
const GAPS_AHEAD: usize = 64;

/// Independent event simulations, one to a lane.
pub struct Events(Vec<Replication>);

impl Events {
    pub fn new(workload: &Workload, first_replication: usize, lanes: usize) -> Self {
        Self((0..lanes).map(|lane| Replication::new(workload, first_replication + lane)).collect())
    }
}

impl Simulator for Events {
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()> {
        for (lane, replication) in self.0[..lanes].iter_mut().enumerate() {
            for job in jobs.iter_mut() {
                let Outcome { latency, wait, cost, waste } = replication.next_outcome()?;
                (job.latency.0[lane], job.wait.0[lane], job.cost.0[lane], job.waste.0[lane]) =
                    (latency, wait, cost, waste);
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Cancel {
    /// The uniform number that would give its time.
    Possible(f64),
    /// What the calendar holds is the end of it, and not of the task.
    Begun,
}

struct Replication {
    workload: Workload,
    scheduler: Scheduler,
    calendar: Calendar,
    gap_stream: Stream,
    service_stream: Stream,
    cancel_stream: Stream,
    /// For each server, if cancelling takes time.
    cancels: Vec<Cancel>,
    /// If all jobs arrive at time 0, one is let in whenever so many servers are free.
    hunger: Option<usize>,
    gaps: [f64; GAPS_AHEAD],
    arrived: u64,
    next_arrival: f64,
    /// Kept only in saturation.
    now: f64,
    commands: Vec<Command>,
    times: Vec<f64>,
}

impl Replication {
    fn new(workload: &Workload, replication: usize) -> Self {
        let system = &workload.system;
        let width = if let Discipline::Gang { .. } = system.discipline { system.r } else { 1 };
        let hunger = workload.is_saturated().then(|| system.n - system.servers_in_use() + width);
        Self {
            workload: workload.clone(),
            cancel_stream: Stream::new(workload.seed, replication, Purpose::Cancel),
            cancels: if system.cancel.is_some() { vec![Cancel::Begun; system.n] } else { Vec::new() },
            hunger,
            scheduler: Scheduler::new(&workload.system, workload.seed, replication),
            calendar: Calendar::new(workload.system.n),
            gap_stream: Stream::new(workload.seed, replication, Purpose::Gap),
            service_stream: Stream::new(workload.seed, replication, Purpose::Service),
            gaps: [0.0; GAPS_AHEAD],
            arrived: 0,
            next_arrival: 0.0,
            now: 0.0,
            commands: Vec::new(),
            times: Vec::new(),
        }
    }

    fn next_outcome(&mut self) -> Result<Outcome> {
        loop {
            if let Some(outcome) = self.scheduler.retire() {
                return Ok(outcome);
            }
            match self.hunger {
                Some(hunger) => self.step_saturated(hunger)?,
                None => self.step()?,
            }
        }
    }

    /// An endless queue is let in only as far as it matters, since no job is affected by a later one.
    fn step_saturated(&mut self, hunger: usize) -> Result<()> {
        if self.scheduler.idle() >= hunger {
            self.arrive(0.0)?;
        } else {
            self.now = finite(self.calendar.next_end())?;
            self.finish_due(self.now);
        }
        self.settle(self.now)
    }

    /// Handles all that happens at the next instant.
    fn step(&mut self) -> Result<()> {
        if self.scheduler.backlog() == 0 {
            // Nothing happens in an empty system, so its clock can start again.
            self.next_arrival = 0.0;
        }
        let mut now = finite(self.calendar.next_end().min(self.next_arrival))?;
        if now > self.workload.clock_limit() && now == self.next_arrival {
            self.scheduler.rebase(now);
            self.calendar.rebase(now);
            (now, self.next_arrival) = (0.0, 0.0);
        }

        self.finish_due(now);
        while self.next_arrival == now {
            self.arrive(now)?;
        }
        self.settle(now)
    }

    /// Obeys the scheduler until it has no more to say.
    fn settle(&mut self, now: f64) -> Result<()> {
        loop {
            self.scheduler.decide(now, &mut self.commands);
            if self.commands.is_empty() {
                return Ok(());
            }
            self.obey(now)?;
            self.finish_due(now);
        }
    }

    fn finish_due(&mut self, now: f64) {
        while let Some(server) = self.calendar.pop_due(now) {
            match self.cancels.get(server) {
                Some(Cancel::Begun) => self.scheduler.stopped(now, server),
                _ => _ = self.scheduler.finished(now, server),
            }
        }
    }

    fn arrive(&mut self, now: f64) -> Result<()> {
        self.scheduler.arrived(now);
        if self.scheduler.backlog() * (self.workload.system.r_f + 6) > MAX_BACKLOG {
            let backlog = self.scheduler.backlog();
            return Err(Error::failed(format!(
                "the event engine cannot hold a backlog of {backlog} jobs; use the recursion, or a smaller batch"
            )));
        }
        let index = self.arrived as usize % GAPS_AHEAD;
        self.arrived += 1;
        if index == 0 {
            self.gaps = std::array::from_fn(|ahead| self.gap_stream.uniform(self.arrived + ahead as u64, 0));
            self.workload.to_gaps(self.arrived, 1, &mut self.gaps)?;
        }
        self.next_arrival = now + self.gaps[index];
        Ok(())
    }

    fn obey(&mut self, now: f64) -> Result<()> {
        self.times.clear();
        for &command in &self.commands {
            if let Command::Start { job, slot, .. } = command {
                self.times.push(self.service_stream.uniform(job, slot));
            }
        }
        if !self.times.is_empty() {
            self.workload.to_times(&mut self.times)?;
        }
        let mut times = self.times.iter();
        for &command in &self.commands {
            match (command, &self.workload.system.cancel) {
                (Command::Start { server, job, slot, task }, _) => {
                    let coded = *times.next().expect("each start has a time");
                    let time = match &self.workload.system.uncoded {
                        Some((count, law)) if task < *count => law.at(self.service_stream.uniform(job, slot)),
                        _ => coded,
                    };
                    self.calendar.start(server, now + time);
                    if let Some(cancel) = self.cancels.get_mut(server) {
                        *cancel = Cancel::Possible(self.cancel_stream.uniform(job, slot));
                    }
                }
                (Command::Cancel { server }, None) => {
                    self.calendar.cancel(server);
                    self.scheduler.stopped(now, server);
                }
                (Command::Cancel { server }, Some(cancellation)) => {
                    let left = self.calendar.cancel(server) - now;
                    if let Cancel::Possible(uniform) = std::mem::replace(&mut self.cancels[server], Cancel::Begun) {
                        self.calendar
                            .start(server, now + cancellation.rest_of_panel(left) + cancellation.time.at(uniform));
                    }
                }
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

/// The latencies of the first `jobs` of the first replication, from an empty system.
#[cfg(feature = "cli")]
pub fn replay(workload: &Workload, jobs: usize) -> Result<Vec<f64>> {
    let mut outcomes = vec![Outcomes::default(); jobs];
    Events::new(workload, 0, 1).simulate(&mut outcomes, 1)?;
    workload.add_decoding(0, 0, &mut outcomes)?;
    Ok(outcomes.iter().map(|outcome| outcome.latency.0[0]).collect())
}
