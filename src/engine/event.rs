//! The event engine: a simulated clock that drives the scheduler.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Outcomes, Simulator, Workload};
use crate::cluster::{Command, Outcome};
use crate::error::{Error, Result};
use crate::random::{Purpose, Stream};
use crate::scheduler::Scheduler;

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

struct Replication {
    workload: Workload,
    scheduler: Scheduler,
    calendar: Calendar,
    gap_stream: Stream,
    service_stream: Stream,
    gaps: [f64; GAPS_AHEAD],
    arrived: u64,
    next_arrival: f64,
    commands: Vec<Command>,
    times: Vec<f64>,
}

impl Replication {
    fn new(workload: &Workload, replication: usize) -> Self {
        Self {
            workload: workload.clone(),
            scheduler: Scheduler::new(&workload.system, workload.seed, replication),
            calendar: Calendar::new(workload.system.n),
            gap_stream: Stream::new(workload.seed, replication, Purpose::Gap),
            service_stream: Stream::new(workload.seed, replication, Purpose::Service),
            gaps: [0.0; GAPS_AHEAD],
            arrived: 0,
            next_arrival: 0.0,
            commands: Vec::new(),
            times: Vec::new(),
        }
    }

    fn next_outcome(&mut self) -> Result<Outcome> {
        loop {
            if let Some(outcome) = self.scheduler.retire() {
                return Ok(outcome);
            }
            self.step()?;
        }
    }

    /// Handles all that happens at the next instant.
    fn step(&mut self) -> Result<()> {
        if self.scheduler.backlog() == 0 {
            // Nothing happens in an empty system, so its clock can start again.
            self.next_arrival = 0.0;
        }
        let mut now = self.calendar.next_end().min(self.next_arrival);
        if now == f64::INFINITY {
            return Err(Error::failed("the clock passed 10³⁰⁸; use a longer unit of time"));
        }
        if now > self.workload.clock_limit() && now == self.next_arrival {
            self.scheduler.rebase(now);
            self.calendar.rebase(now);
            (now, self.next_arrival) = (0.0, 0.0);
        }

        self.finish_due(now);
        while self.next_arrival == now {
            self.arrive(now)?;
        }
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
            self.scheduler.finished(now, server);
        }
    }

    fn arrive(&mut self, now: f64) -> Result<()> {
        self.scheduler.arrived(now);
        if self.scheduler.backlog() * (self.workload.system.r_f + 6) > MAX_BACKLOG {
            let backlog = self.scheduler.backlog();
            return Err(Error::failed(format!(
                "the event engine cannot hold a backlog of {backlog} jobs; use the recursion"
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
        let mut started = 0;
        for &command in &self.commands {
            match command {
                Command::Start { server, .. } => {
                    self.calendar.start(server, now + self.times[started]);
                    started += 1;
                }
                Command::Cancel { server } => {
                    self.calendar.cancel(server);
                    self.scheduler.stopped(now, server);
                }
            }
        }
        Ok(())
    }
}

/// The end of a running task. Ordered by time, then by start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct End {
    /// The bits of a time, which is not negative and so sorts as they do.
    time: u64,
    serial: u64,
    server: usize,
}

/// When the running tasks will end.
struct Calendar {
    /// The end of a cancelled task stays here until it comes up, or until there are too many.
    ends: BinaryHeap<Reverse<End>>,
    /// The serial number of each server's task, or 0.
    running: Vec<u64>,
    started: u64,
    cancelled: usize,
}

impl Calendar {
    fn new(servers: usize) -> Self {
        Self { ends: BinaryHeap::new(), running: vec![0; servers], started: 0, cancelled: 0 }
    }

    fn start(&mut self, server: usize, end: f64) {
        self.started += 1;
        self.running[server] = self.started;
        self.ends.push(Reverse(End { time: end.to_bits(), serial: self.started, server }));
    }

    fn cancel(&mut self, server: usize) {
        self.running[server] = 0;
        self.cancelled += 1;
        if self.cancelled > self.ends.len() / 2 + 16 {
            self.ends.retain(|Reverse(end)| self.running[end.server] == end.serial);
            self.cancelled = 0;
        }
    }

    /// Infinite if nothing runs.
    fn next_end(&mut self) -> f64 {
        while let Some(Reverse(end)) = self.ends.peek() {
            if self.running[end.server] == end.serial {
                return f64::from_bits(end.time);
            }
            self.ends.pop();
            self.cancelled -= 1;
        }
        f64::INFINITY
    }

    fn pop_due(&mut self, now: f64) -> Option<usize> {
        if self.next_end() <= now { self.ends.pop().map(|Reverse(end)| end.server) } else { None }
    }

    /// No running task ends before `elapsed`.
    fn rebase(&mut self, elapsed: f64) {
        let mut ends = std::mem::take(&mut self.ends).into_vec();
        ends.iter_mut().for_each(|Reverse(end)| end.time = (f64::from_bits(end.time) - elapsed).max(0.0).to_bits());
        self.ends = ends.into();
    }
}
