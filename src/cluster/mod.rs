//! Jobs, servers and the tasks between them, with the accounts of each job.

mod referee;
mod roll;
mod timers;
mod view;

use std::collections::VecDeque;

pub use self::referee::MAX_TIMERS;
use self::roll::{FreeServers, Links};
use self::timers::Timers;
pub use self::view::{Job, Task};
use crate::code::{Completion, Early, Progress};
use crate::error::Error;
use crate::system::{Request, System};

/// A job's number, from 0 in order of arrival.
pub type JobId = u64;

/// What the scheduler asks of whoever keeps the clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// Run a task, and report when it has finished.
    Start(Start),
    /// Stop the server's task, and report when it has stopped.
    Cancel { server: usize },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Start {
    pub server: usize,
    pub job: JobId,
    pub kind: usize,
    /// Where it was forked to, one of r_f.
    pub slot: usize,
    /// One of r.
    pub task: usize,
    /// How many of the job's tasks started before it.
    pub rank: usize,
}

/// What a job went through.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Outcome {
    pub latency: f64,
    pub wait: f64,
    pub cost: f64,
    pub waste: f64,
}

/// A job that has left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Record {
    pub job: JobId,
    pub arrival: f64,
    pub request: Request,
    pub outcome: Outcome,
}

/// A task that has left its server.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub job: JobId,
    pub task: usize,
    pub server: usize,
    pub start: f64,
    /// When it finished, or had stopped.
    pub end: f64,
    /// Later than its end, if its job held the server.
    pub released: f64,
    pub has_finished: bool,
}

/// The accounts of one job.
#[derive(Debug, Default)]
struct Account {
    arrival: f64,
    request: Request,
    /// How many more of its tasks may start.
    allowed: u32,
    started: u32,
    running: u32,
    /// Servers that still run or hold one of its tasks.
    occupied: u32,
    /// Tasks are handed out in order, from this one on, unless each slot has its own.
    next_task: u32,
    progress: Progress,
    is_done: bool,
    /// Where each task started. Some of those servers may serve other jobs by now.
    servers: Vec<Option<u32>>,
    /// The number of its first start among all starts.
    first_start: u64,
    /// Its neighbours, while it waits.
    links: Links,
    /// The time spent on results that an early end would not use.
    standby: f64,
    outcome: Outcome,
}

#[derive(Debug, Clone, Copy, Default)]
struct Server {
    occupant: Option<Occupant>,
    /// The youngest job that has started here, and the number of the last start.
    newest_job: Option<JobId>,
    last_start: u64,
}

#[derive(Debug, Clone, Copy)]
struct Occupant {
    job: JobId,
    task: u32,
    start: f64,
    /// Of its last change of state.
    since: f64,
    state: State,
    has_finished: bool,
    /// Whether its job uses its result.
    is_used: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// It has been told to stop.
    Stopping,
    /// The task is over, but the job keeps the server.
    Held,
}

/// What a [`Policy`](crate::Policy) sees and acts on. It never knows how long a task will take.
///
/// It is also the referee. An illegal decision is not carried out, and ends the run with an error
/// that gives the time, the job and the rule.
#[derive(Debug)]
pub struct Cluster {
    /// Of each kind of job.
    completions: Vec<Completion>,
    classes: Vec<String>,
    /// Whether a job keeps its servers until it is done.
    holds: bool,
    /// All other times are from here.
    origin: f64,
    now: f64,
    /// Every job from `oldest` on, done or not.
    jobs: VecDeque<Account>,
    oldest: JobId,
    unfinished: usize,
    /// The ends of the list of jobs that have not started.
    waiting: Links,
    servers: Vec<Server>,
    free: FreeServers,
    /// Tasks that have neither finished nor stopped.
    under_way: usize,
    starts: u64,
    /// Jobs that are done, and whose other tasks are yet to be cancelled.
    completed: Vec<JobId>,
    /// The same for the copies of a finished piece.
    copies: Vec<(JobId, usize)>,
    /// Emptied lists of servers, kept so that a job allocates nothing.
    spare: Vec<Vec<Option<u32>>>,
    pub(crate) timers: Timers,
    /// The first rule that was broken.
    pub(crate) foul: Option<Error>,
    pub(crate) freed: Vec<usize>,
    pub(crate) commands: Vec<Command>,
    /// Kept only if somebody reads them.
    pub(crate) spans: Option<Vec<Span>>,
}

impl Cluster {
    pub(crate) fn new(system: &System, holds: bool) -> Self {
        let completion = |system: &System| system.completion.clone().unwrap_or(Completion::any(system.k));
        Self {
            completions: system.kinds().map(|(_, system)| completion(system)).collect(),
            classes: system.classes().to_vec(),
            holds,
            origin: 0.0,
            now: 0.0,
            jobs: VecDeque::new(),
            oldest: 0,
            unfinished: 0,
            waiting: Links::default(),
            servers: vec![Server::default(); system.n],
            free: FreeServers::all(system.n),
            under_way: 0,
            starts: 0,
            completed: Vec::new(),
            copies: Vec::new(),
            spare: Vec::new(),
            timers: Timers::default(),
            foul: None,
            freed: Vec::new(),
            commands: Vec::new(),
            spans: None,
        }
    }

    fn index(&self, job: JobId) -> usize {
        (job - self.oldest) as usize
    }

    fn unfinished(&self, job: JobId) -> Option<&Account> {
        self.jobs.get(job.checked_sub(self.oldest)? as usize).filter(|job| !job.is_done)
    }

    fn needs(&self, job: &Account, task: usize) -> bool {
        self.completions[job.request.kind as usize].needs(&job.progress, task)
    }

    /// Whether the task that was forked to `slot` may still start.
    pub(crate) fn wants(&self, job: JobId, slot: usize) -> bool {
        self.unfinished(job)
            .is_some_and(|job| job.allowed > 0 && (job.request.r_f > job.request.r || self.needs(job, slot)))
    }

    /// The number of jobs from the oldest one that has not left.
    pub(crate) fn backlog(&self) -> usize {
        self.jobs.len()
    }

    pub(crate) fn unfinished_jobs(&self) -> usize {
        self.unfinished
    }

    /// The jobs that are not done, or the whole backlog if it is held up by one that nothing serves.
    pub(crate) fn congestion(&self) -> usize {
        if self.jobs.front().is_some_and(|job| job.occupied == 0) { self.jobs.len() } else { self.unfinished }
    }

    pub(crate) fn set_time(&mut self, now: f64) {
        self.now = now;
    }

    /// Moves the origin of time forward by `elapsed`.
    pub(crate) fn rebase(&mut self, elapsed: f64) {
        self.origin += elapsed;
        self.timers.rebase(elapsed);
        if !self.jobs.is_empty() {
            self.jobs.iter_mut().for_each(|job| job.arrival -= elapsed);
            for task in self.servers.iter_mut().filter_map(|server| server.occupant.as_mut()) {
                (task.start, task.since) = (task.start - elapsed, task.since - elapsed);
            }
        }
    }

    pub(crate) fn admit(&mut self, request: Request) -> Job {
        let (id, progress) =
            (self.oldest + self.jobs.len() as JobId, Progress::new(request.k as usize, request.most_r as usize));
        self.jobs.push_back(Account { arrival: self.now, request, allowed: request.r, progress, ..Account::default() });
        self.unfinished += 1;
        self.enqueue(id);
        self.snapshot(id, &self.jobs[self.index(id)])
    }

    /// The start is legal. With no `slot`, the task is the job's next.
    fn launch(&mut self, id: JobId, slot: Option<usize>, server: usize) {
        let index = self.index(id);
        self.starts += 1;
        if self.jobs[index].started == 0 {
            self.dequeue(id);
            let job = &mut self.jobs[index];
            (job.outcome.wait, job.first_start) = (self.now - job.arrival, self.starts);
            job.servers = self.spare.pop().unwrap_or_default();
            job.servers.resize(job.request.r as usize, None);
        }
        let job = &self.jobs[index];
        let Request { r_f, r, kind, .. } = job.request;
        let next = || (job.next_task as usize..r as usize).find(|&task| self.needs(job, task));
        let task = slot.filter(|_| r_f == r).or_else(next).expect("a task that is allowed is needed");
        let (kind, slot, rank) = (kind as usize, slot.unwrap_or(task), job.started as usize);
        self.commands.push(Command::Start(Start { server, job: id, kind, slot, task, rank }));

        let job = &mut self.jobs[index];
        job.next_task = task as u32 + 1;
        job.allowed -= 1;
        job.started += 1;
        job.running += 1;
        job.occupied += 1;
        job.servers[task] = Some(server as u32);
        self.under_way += 1;
        self.free.remove(server);
        let (task, start, state) = (task as u32, self.now, State::Running);
        self.servers[server] = Server {
            occupant: Some(Occupant { job: id, task, start, since: start, state, has_finished: false, is_used: false }),
            newest_job: self.servers[server].newest_job.max(Some(id)),
            last_start: self.starts,
        };
    }

    /// The server's task has run to its end. Also says whether that completes its job.
    pub(crate) fn finish(&mut self, server: usize) -> (Task, bool) {
        let occupant = self.servers[server].occupant.as_mut().expect("only a task that started can finish");
        let (id, task, elapsed) = (occupant.job, occupant.task as usize, self.now - occupant.start);
        let job = &mut self.jobs[(id - self.oldest) as usize];
        let (completion, r) = (&self.completions[job.request.kind as usize], job.request.r as usize);
        let is_used = !job.is_done && completion.needs(&job.progress, task);
        (occupant.has_finished, occupant.is_used) = (true, is_used);
        job.running -= 1;
        if is_used {
            job.outcome.cost += elapsed;
            job.standby += if completion.counts_early(task) { 0.0 } else { elapsed };
            job.is_done = completion.record(&mut job.progress, task, r);
            if job.is_done {
                job.outcome.latency = self.now - job.arrival;
                if job.standby > 0.0 && completion.is_early(&job.progress) {
                    job.outcome.waste += job.standby;
                }
                self.unfinished -= 1;
                self.completed.push(id);
            } else if let Early::Pieces(pieces) = completion.early {
                let copies = (task % pieces..r).step_by(pieces);
                job.allowed -= copies.clone().filter(|&copy| job.servers[copy].is_none()).count() as u32;
                self.copies.extend(copies.map(|copy| (id, copy)));
            }
        }
        let completes = is_used && job.is_done;
        self.check_can_finish(id);
        self.end(server);
        (Task { job: id, server, elapsed }, completes)
    }

    /// The server has obeyed the word to stop.
    pub(crate) fn stop(&mut self, server: usize) -> Task {
        let Occupant { job, start, since, .. } =
            self.servers[server].occupant.expect("only a task that started can stop");
        self.end(server);
        Task { job, server, elapsed: since - start }
    }

    fn end(&mut self, server: usize) {
        let Some(task) = &mut self.servers[server].occupant else { return };
        (task.state, task.since) = (State::Held, self.now);
        self.under_way -= 1;
        if !self.holds || self.jobs[(task.job - self.oldest) as usize].is_done {
            self.vacate(server);
        }
    }

    /// Frees a server, and books the time that is not yet accounted for as waste.
    fn vacate(&mut self, server: usize) {
        let Some(Occupant { job: id, task, start, since, has_finished, is_used, .. }) =
            self.servers[server].occupant.take()
        else {
            return;
        };
        let (wasted, index) = (self.now - if is_used { since } else { start }, self.index(id));
        let job = &mut self.jobs[index];
        job.outcome.cost += wasted;
        job.outcome.waste += wasted;
        job.occupied -= 1;
        self.free.insert(server);
        self.freed.push(server);
        if let Some(spans) = &mut self.spans {
            let [start, end, released] = [start, since, self.now].map(|time| self.origin + time);
            spans.push(Span { job: id, task: task as usize, server, start, end, released, has_finished });
        }
    }

    /// Cancels the tasks that their jobs no longer need.
    pub(crate) fn cancel_needless(&mut self) {
        while let Some((id, task)) = self.copies.pop() {
            self.call_off(id, self.jobs[self.index(id)].servers[task]);
        }
        while let Some(id) = self.completed.pop() {
            let index = self.index(id);
            let mut servers = std::mem::take(&mut self.jobs[index].servers);
            servers.drain(..).for_each(|server| self.call_off(id, server));
            self.spare.push(servers);
        }
    }

    /// Does nothing unless the job still has that server.
    fn call_off(&mut self, id: JobId, server: Option<u32>) {
        let Some(server) = server.map(|server| server as usize) else { return };
        let Some(task) = self.servers[server].occupant.as_mut().filter(|task| task.job == id) else { return };
        let job = &mut self.jobs[(id - self.oldest) as usize];
        match task.state {
            State::Running => {
                (task.state, task.since) = (State::Stopping, self.now);
                job.running -= 1;
                self.commands.push(Command::Cancel { server });
            }
            State::Held if job.is_done => self.vacate(server),
            State::Held | State::Stopping => {}
        }
    }

    /// Removes the oldest job, if it is done and has left all its servers.
    pub(crate) fn retire(&mut self) -> Option<Record> {
        let job = self.jobs.front()?;
        if !job.is_done || job.occupied > 0 || !job.servers.is_empty() {
            return None;
        }
        let record =
            Record { job: self.oldest, arrival: self.origin + job.arrival, request: job.request, outcome: job.outcome };
        self.oldest += 1;
        self.jobs.pop_front();
        Some(record)
    }
}
