//! Jobs, servers and the tasks between them, with the accounts of each job.

use std::collections::VecDeque;

use crate::code::{Completion, Early, Progress};
use crate::system::{Discipline, Release, System};

/// A job's number, from 0 in order of arrival.
pub type JobId = u64;

/// What the scheduler asks of whoever keeps the clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// Run a job's `task`, one of r, and report when it has finished. It was forked to `slot`, one of r_f.
    Start { server: usize, job: JobId, slot: usize, task: usize },
    /// Stop the server's task, and report when it has stopped.
    Cancel { server: usize },
}

/// What a job went through.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Outcome {
    pub latency: f64,
    pub wait: f64,
    pub cost: f64,
    pub waste: f64,
}

#[derive(Debug, Default)]
struct Job {
    arrival: f64,
    /// How many more of its tasks may start.
    allowed: usize,
    /// Where it forks to more servers than it has tasks, they are handed out in order, from this one on.
    next_task: usize,
    progress: Progress,
    is_done: bool,
    /// Servers that still run or hold one of its tasks.
    occupied: usize,
    /// Where each task started. Some of those servers may serve other jobs by now.
    servers: Vec<Option<u32>>,
    /// The time spent on results that an early end would not use.
    standby: f64,
    outcome: Outcome,
}

#[derive(Debug, Clone, Copy)]
struct Occupant {
    job: JobId,
    task: usize,
    since: f64,
    state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// It has been told to stop.
    Stopping,
    /// The task is over, but the job keeps the server.
    Held,
}

/// The state that a policy acts on. It never knows how long a task will take.
#[derive(Debug)]
pub struct Cluster {
    r: usize,
    /// Whether each slot has its own task, as r_f = r.
    slots_are_tasks: bool,
    completion: Completion,
    /// Whether a job keeps its servers until it is done.
    holds: bool,
    now: f64,
    /// Every job from `oldest` on, done or not.
    jobs: VecDeque<Job>,
    oldest: JobId,
    servers: Vec<Option<Occupant>>,
    idle: usize,
    /// Jobs that are done, and whose other tasks are yet to be cancelled.
    completed: Vec<JobId>,
    /// The same for the copies of a finished piece.
    copies: Vec<(JobId, usize)>,
    /// Emptied lists of servers, kept so that a job allocates nothing.
    spare: Vec<Vec<Option<u32>>>,
    pub freed: Vec<usize>,
    pub commands: Vec<Command>,
}

impl Cluster {
    pub fn new(system: &System) -> Self {
        Self {
            r: system.r,
            slots_are_tasks: system.r_f == system.r,
            completion: system.completion.clone().unwrap_or(Completion::any(system.k)),
            holds: matches!(system.discipline, Discipline::Gang { release: Release::Job, .. }),
            now: 0.0,
            jobs: VecDeque::new(),
            oldest: 0,
            servers: vec![None; system.n],
            idle: system.n,
            completed: Vec::new(),
            copies: Vec::new(),
            spare: Vec::new(),
            freed: Vec::new(),
            commands: Vec::new(),
        }
    }

    fn index(&self, job: JobId) -> usize {
        (job - self.oldest) as usize
    }

    fn unfinished(&self, job: JobId) -> Option<&Job> {
        job.checked_sub(self.oldest).map(|index| &self.jobs[index as usize]).filter(|job| !job.is_done)
    }

    /// How many more of a job's tasks may start, at most: none once it is done.
    pub fn may_start(&self, job: JobId) -> usize {
        self.unfinished(job).map_or(0, |job| job.allowed)
    }

    /// Whether the task that was forked to `slot` may still start.
    pub fn wants(&self, job: JobId, slot: usize) -> bool {
        let is_needed = |job: &Job| !self.slots_are_tasks || self.completion.needs(&job.progress, slot);
        self.unfinished(job).is_some_and(|job| job.allowed > 0 && is_needed(job))
    }

    pub fn is_free(&self, server: usize) -> bool {
        self.servers[server].is_none()
    }

    /// The number of free servers.
    pub fn idle(&self) -> usize {
        self.idle
    }

    /// The number of jobs from the oldest one that has not left.
    pub fn backlog(&self) -> usize {
        self.jobs.len()
    }

    pub fn set_time(&mut self, now: f64) {
        self.now = now;
    }

    /// Moves the origin of time forward by `elapsed`.
    pub fn rebase(&mut self, elapsed: f64) {
        self.jobs.iter_mut().for_each(|job| job.arrival -= elapsed);
        self.servers.iter_mut().flatten().for_each(|task| task.since -= elapsed);
    }

    pub fn admit(&mut self) -> JobId {
        self.jobs.push_back(Job { arrival: self.now, allowed: self.r, ..Job::default() });
        self.oldest + self.jobs.len() as JobId - 1
    }

    pub fn start(&mut self, id: JobId, slot: usize, server: usize) {
        debug_assert!(self.is_free(server) && self.wants(id, slot));
        let job = &mut self.jobs[(id - self.oldest) as usize];
        if job.servers.is_empty() {
            job.outcome.wait = self.now - job.arrival;
            job.servers = self.spare.pop().unwrap_or_default();
            job.servers.resize(self.r, None);
        }
        let next = || (job.next_task..self.r).find(|&task| self.completion.needs(&job.progress, task));
        let task = if self.slots_are_tasks { slot } else { next().expect("a task that is allowed is needed") };
        job.next_task = task + 1;
        job.allowed -= 1;
        job.occupied += 1;
        job.servers[task] = Some(server as u32);
        self.idle -= 1;
        self.servers[server] = Some(Occupant { job: id, task, since: self.now, state: State::Running });
        self.commands.push(Command::Start { server, job: id, slot, task });
    }

    /// The server's task has run to its end. Says whether that completes its job.
    pub fn finish(&mut self, server: usize) -> bool {
        let Some(occupant) = &mut self.servers[server] else { return false };
        let Occupant { job: id, task, since, .. } = *occupant;
        let job = &mut self.jobs[(id - self.oldest) as usize];
        let is_used = !job.is_done && self.completion.needs(&job.progress, task);
        if is_used {
            occupant.since = self.now;
            job.outcome.cost += self.now - since;
            job.standby += if self.completion.counts_early(task) { 0.0 } else { self.now - since };
            job.is_done = self.completion.record(&mut job.progress, task, self.r);
            if job.is_done {
                job.outcome.latency = self.now - job.arrival;
                if job.standby > 0.0 && self.completion.is_early(&job.progress) {
                    job.outcome.waste += job.standby;
                }
                self.completed.push(id);
            } else if let Early::Pieces(pieces) = self.completion.early {
                let copies = (task % pieces..self.r).step_by(pieces);
                job.allowed -= copies.clone().filter(|&copy| job.servers[copy].is_none()).count();
                self.copies.extend(copies.map(|copy| (id, copy)));
            }
        }
        let completes = is_used && job.is_done;
        self.release(server);
        completes
    }

    /// The server's task is over, for whatever reason.
    pub fn release(&mut self, server: usize) {
        match &mut self.servers[server] {
            Some(task) if self.holds && !self.jobs[(task.job - self.oldest) as usize].is_done => {
                task.state = State::Held
            }
            _ => self.vacate(server),
        }
    }

    /// Frees a server, and books the time that is not yet accounted for as waste.
    fn vacate(&mut self, server: usize) {
        let Some(task) = self.servers[server].take() else { return };
        let (wasted, index) = (self.now - task.since, self.index(task.job));
        let job = &mut self.jobs[index];
        job.outcome.cost += wasted;
        job.outcome.waste += wasted;
        job.occupied -= 1;
        self.idle += 1;
        self.freed.push(server);
    }

    /// Cancels the tasks that their jobs no longer need.
    pub fn cancel_needless(&mut self) {
        while let Some((id, task)) = self.copies.pop() {
            self.cancel(id, self.jobs[self.index(id)].servers[task]);
        }
        while let Some(id) = self.completed.pop() {
            let index = self.index(id);
            let mut servers = std::mem::take(&mut self.jobs[index].servers);
            servers.drain(..).for_each(|server| self.cancel(id, server));
            self.spare.push(servers);
        }
    }

    fn cancel(&mut self, id: JobId, server: Option<u32>) {
        let Some(server) = server.map(|server| server as usize) else { return };
        let Some(task) = self.servers[server].as_mut().filter(|task| task.job == id) else { return };
        match task.state {
            State::Running => {
                task.state = State::Stopping;
                self.commands.push(Command::Cancel { server });
            }
            State::Held => self.release(server),
            State::Stopping => {}
        }
    }

    /// Removes the oldest job, if it is done and has left all its servers.
    pub fn retire(&mut self) -> Option<Outcome> {
        let job = self.jobs.front()?;
        if !job.is_done || job.occupied > 0 || !job.servers.is_empty() {
            return None;
        }
        self.oldest += 1;
        self.jobs.pop_front().map(|job| job.outcome)
    }
}
