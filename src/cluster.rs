//! Jobs, servers and the tasks between them, with the accounts of each job.

use std::collections::VecDeque;

/// A job's number, from 0 in order of arrival.
pub type JobId = u64;

/// What the scheduler asks of whoever keeps the clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// Run the task in `slot`, one of a job's r_f, and report when it has finished.
    Start { server: usize, job: JobId, slot: usize },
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
    started: usize,
    finished: usize,
    /// Servers that still run or hold one of its tasks.
    occupied: usize,
    /// Where its tasks started. Some may serve other jobs by now.
    servers: Vec<usize>,
    outcome: Outcome,
}

#[derive(Debug, Clone, Copy)]
struct Occupant {
    job: JobId,
    since: f64,
    /// The task has finished, but the job keeps the server.
    held: bool,
}

/// The state that a policy acts on. It never knows how long a task will take.
#[derive(Debug)]
pub struct Cluster {
    r: usize,
    k: usize,
    /// Whether a job keeps its servers until it is done.
    holds: bool,
    now: f64,
    /// Every job from `oldest` on, done or not.
    jobs: VecDeque<Job>,
    oldest: JobId,
    servers: Vec<Option<Occupant>>,
    /// Jobs that are done, and whose other tasks are yet to be cancelled.
    completed: Vec<JobId>,
    /// Emptied lists of servers, kept so that a job allocates nothing.
    spare: Vec<Vec<usize>>,
    pub freed: Vec<usize>,
    pub commands: Vec<Command>,
}

impl Cluster {
    pub fn new(n: usize, r: usize, k: usize, holds: bool) -> Self {
        Self {
            r,
            k,
            holds,
            now: 0.0,
            jobs: VecDeque::new(),
            oldest: 0,
            servers: vec![None; n],
            completed: Vec::new(),
            spare: Vec::new(),
            freed: Vec::new(),
            commands: Vec::new(),
        }
    }

    fn job(&mut self, job: JobId) -> &mut Job {
        &mut self.jobs[(job - self.oldest) as usize]
    }

    /// How many more of a job's tasks may start: none once it is done.
    pub fn may_start(&self, job: JobId) -> usize {
        let job = job.checked_sub(self.oldest).map(|index| &self.jobs[index as usize]);
        job.filter(|job| job.finished < self.k).map_or(0, |job| self.r - job.started)
    }

    pub fn is_free(&self, server: usize) -> bool {
        self.servers[server].is_none()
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
        self.jobs.push_back(Job { arrival: self.now, ..Job::default() });
        self.oldest + self.jobs.len() as JobId - 1
    }

    pub fn start(&mut self, id: JobId, slot: usize, server: usize) {
        debug_assert!(self.is_free(server) && self.may_start(id) > 0);
        self.servers[server] = Some(Occupant { job: id, since: self.now, held: false });
        self.commands.push(Command::Start { server, job: id, slot });
        let job = &mut self.jobs[(id - self.oldest) as usize];
        if job.started == 0 {
            job.outcome.wait = self.now - job.arrival;
            job.servers = self.spare.pop().unwrap_or_default();
        }
        job.started += 1;
        job.occupied += 1;
        job.servers.push(server);
    }

    /// The server's task has run to its end. The first k results of a job are the ones used.
    pub fn finish(&mut self, server: usize) {
        let Some(task) = self.servers[server] else { return };
        let (now, k) = (self.now, self.k);
        let job = self.job(task.job);
        job.finished += 1;
        if job.finished > k {
            return self.vacate(server);
        }
        job.outcome.cost += now - task.since;
        if job.finished == k {
            job.outcome.latency = now - job.arrival;
            self.completed.push(task.job);
        }
        self.servers[server] = Some(Occupant { since: now, held: true, ..task });
        if !self.holds {
            self.vacate(server);
        }
    }

    /// Frees a server, and books the time that is not yet accounted for as waste.
    pub fn vacate(&mut self, server: usize) {
        let Some(task) = self.servers[server].take() else { return };
        let wasted = self.now - task.since;
        let job = self.job(task.job);
        job.outcome.cost += wasted;
        job.outcome.waste += wasted;
        job.occupied -= 1;
        self.freed.push(server);
    }

    /// Cancels what is left of the jobs that are done.
    pub fn cancel_completed(&mut self) {
        while let Some(id) = self.completed.pop() {
            let mut servers = std::mem::take(&mut self.job(id).servers);
            for server in servers.drain(..) {
                match self.servers[server].filter(|task| task.job == id) {
                    Some(task) if task.held => self.vacate(server),
                    Some(_) => self.commands.push(Command::Cancel { server }),
                    None => {}
                }
            }
            self.spare.push(servers);
        }
    }

    /// Removes the oldest job, if it is done and has left all its servers.
    pub fn retire(&mut self) -> Option<Outcome> {
        let job = self.jobs.front()?;
        if job.finished < self.k || job.occupied > 0 || !job.servers.is_empty() {
            return None;
        }
        self.oldest += 1;
        self.jobs.pop_front().map(|job| job.outcome)
    }
}
