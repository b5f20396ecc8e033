//! What a policy may see.

use super::{Account, Cluster, JobId, State};
use crate::model::system::Request;

/// A job that is not done, as it stood when it was looked at.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Job {
    id: JobId,
    arrival: f64,
    request: Request,
    allowed: u32,
    started: u32,
    running: u32,
    finished: u32,
}

impl Job {
    /// Its number, from 0 in order of arrival.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// When it arrived, by [`Cluster::now`].
    pub fn arrival(&self) -> f64 {
        self.arrival
    }

    /// Its place in [`Cluster::classes`], or 0 if there are none.
    pub fn class(&self) -> usize {
        self.request.class as usize
    }

    /// How many servers it asks to be queued at, for a policy that has a queue at each.
    pub fn r_f(&self) -> usize {
        self.request.r_f as usize
    }

    /// The most tasks that it may start.
    pub fn r(&self) -> usize {
        self.request.r as usize
    }

    /// Any so many finished tasks complete it.
    pub fn k(&self) -> usize {
        self.request.k as usize
    }

    /// The greatest r that [`Cluster::set_r`] may give it: n, unless a code or a trace provides for fewer tasks.
    pub fn most_r(&self) -> usize {
        self.request.most_r as usize
    }

    /// Its run time, if its r tasks start together: as its class or its trace gives it, or else E[X(k:r)].
    pub fn estimate(&self) -> f64 {
        self.request.estimate
    }

    /// How many more of its tasks may start.
    pub fn unstarted(&self) -> usize {
        self.allowed as usize
    }

    /// How many of its tasks have started.
    pub fn started(&self) -> usize {
        self.started as usize
    }

    /// How many of them run, and have not been cancelled.
    pub fn running(&self) -> usize {
        self.running as usize
    }

    /// How many results it has.
    pub fn finished(&self) -> usize {
        self.finished as usize
    }
}

/// A task that runs, or has just ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Task {
    pub(super) job: JobId,
    pub(super) server: usize,
    pub(super) elapsed: f64,
}

impl Task {
    /// The [`id`](Job::id) of its job.
    pub fn job(&self) -> u64 {
        self.job
    }

    /// Its server, from 0.
    pub fn server(&self) -> usize {
        self.server
    }

    /// How long it has run.
    pub fn elapsed(&self) -> f64 {
        self.elapsed
    }
}

impl Cluster {
    pub(super) fn snapshot(&self, id: JobId, job: &Account) -> Job {
        let &Account { request, allowed, started, running, .. } = job;
        let (arrival, finished) = (self.origin + job.arrival, job.progress.count() as u32);
        Job { id, arrival, request, allowed, started, running, finished }
    }

    /// The time since the run began.
    pub fn now(&self) -> f64 {
        self.origin + self.now
    }

    /// The number of servers.
    pub fn n(&self) -> usize {
        self.n
    }

    /// The number of free servers.
    pub fn idle(&self) -> usize {
        self.free.count
    }

    /// Whether there is such a server, and it is up, and neither runs a task, nor is stopping one, nor is held.
    #[inline(always)]
    pub fn is_free(&self, server: usize) -> bool {
        self.servers.get(server).is_some_and(|server| server.occupant.is_none() && !server.is_down)
    }

    /// Whether there is such a server, and it has not failed.
    #[inline(always)]
    pub fn is_up(&self, server: usize) -> bool {
        self.servers.get(server).is_some_and(|server| !server.is_down)
    }

    /// The free servers, in order.
    pub fn free_servers(&self) -> impl Iterator<Item = usize> {
        self.free.iter()
    }

    /// The names of the classes of jobs.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The job of that number, if it has arrived and is not done.
    pub fn job(&self, job: u64) -> Option<Job> {
        self.unfinished(job).map(|account| self.snapshot(job, account))
    }

    /// The jobs none of whose tasks has started, oldest first.
    pub fn waiting(&self) -> impl Iterator<Item = Job> {
        std::iter::successors(self.waiting.next, |&job| self.jobs[job].links.next).filter_map(|job| self.job(job))
    }

    /// The task that runs on a server.
    pub fn task(&self, server: usize) -> Option<Task> {
        let task = self.servers.get(server)?.occupant.filter(|task| task.state == State::Running)?;
        Some(Task { job: task.job, server, elapsed: self.now - task.start })
    }

    /// The tasks of a job that run.
    pub fn tasks(&self, job: u64) -> impl Iterator<Item = Task> {
        let servers = self.unfinished(job).into_iter().flat_map(|job| job.servers.iter().flatten());
        servers.filter_map(|&server| self.task(server as usize)).filter(move |task| task.job == job)
    }

    /// Whether [`start`](Self::start) would be legal.
    pub fn may_start(&self, job: u64, server: usize) -> bool {
        self.objection(job, server).is_none()
    }
}
