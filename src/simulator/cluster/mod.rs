//! Jobs, servers and the tasks between them, with the accounts of each job.

mod ledger;
mod loss;
mod progress;
mod records;
mod sharing;
mod timers;
mod validation;
mod view;
mod wait_list;
mod watch;

use self::ledger::Ledger;
use self::loss::Losses;
pub use self::loss::RESTART;
pub use self::records::{Command, Ending, Fate, JobId, Outcome, Record, Span, Start};
use self::sharing::Seats;
pub use self::sharing::ServiceClock;
use self::timers::Timers;
pub use self::validation::MAX_TIMERS;
pub use self::view::{Job, Task};
use self::wait_list::{FreeServers, Links};
use self::watch::Watch;
use crate::error::Error;
use crate::model::code::{Completion, Progress};
use crate::model::system::{Busy, Cancel, Parts, Request, System};

/// The accounts of one job.
#[derive(Debug, Default)]
struct Account {
    arrival: f64,
    request: Request,
    /// How many more of its tasks may start.
    allowed: u32,
    /// Of those, the last so many wait for its hedge.
    withheld: u32,
    started: u32,
    running: u32,
    /// Servers that still run or hold one of its tasks.
    occupied: u32,
    /// Tasks are handed out in order, from this one on, unless each slot has its own.
    next_task: u32,
    progress: Progress,
    losses: Option<Box<Losses>>,
    /// Whether it has succeeded or failed.
    is_done: bool,
    /// The seat that each task started on. Some of those may serve other jobs by now.
    servers: Vec<Option<u32>>,
    /// The number of its first start among all starts.
    first_start: u64,
    /// Its neighbours, while it waits.
    links: Links,
    /// The time spent on results that an early end would not use.
    standby: f64,
    outcome: Outcome,
}

/// A server or, where those are shared, a seat on one.
#[derive(Debug, Clone, Copy, Default)]
struct Server {
    occupant: Option<Occupant>,
    is_down: bool,
    /// Whether that is for good.
    is_gone: bool,
    /// No job from this one on has started here.
    first_unseen: JobId,
    /// Its number among all starts.
    last_start: u64,
}

#[derive(Debug, Clone, Copy)]
struct Occupant {
    job: JobId,
    task: u32,
    rank: u32,
    /// How many it has finished.
    part: u32,
    start: f64,
    /// Of its last change of state.
    since: f64,
    /// When it last gave a result that its job took: by the clock of its service, and by the real one.
    booked: f64,
    useful_until: f64,
    state: State,
    ending: Ending,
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
    parts: Option<Parts>,
    cancel: Cancel,
    retries: bool,
    /// How many tasks a job forks before its hedge.
    first_forks: u32,
    hedges: Option<Watch>,
    deadlines: Option<Watch>,
    /// All other times are from here.
    origin: f64,
    now: f64,
    jobs: Ledger,
    unfinished: usize,
    /// The ends of the list of jobs that have not started.
    waiting: Links,
    n: usize,
    servers: Vec<Server>,
    seats: Option<Seats>,
    free: FreeServers,
    /// How many servers are down for a while, and how many for good.
    returning: usize,
    gone: usize,
    /// Tasks that have neither finished nor stopped.
    under_way: usize,
    starts: u64,
    /// Jobs that are done, and whose other tasks are yet to be dealt with; and whether running ones stop.
    completed: Vec<(JobId, bool)>,
    /// The same for the copies of a finished piece.
    copies: Vec<(JobId, usize)>,
    /// Emptied lists of servers, kept so that a job allocates nothing.
    spare: Vec<Vec<Option<u32>>>,
    pub(crate) timers: Timers,
    /// The first rule that was broken.
    pub(crate) violation: Option<Error>,
    pub(crate) freed: Vec<usize>,
    pub(crate) failed: Vec<Job>,
    /// Tasks that are to run again, each with its job and the server that lost it.
    pub(crate) lost: Vec<(JobId, usize, usize)>,
    pub(crate) commands: Vec<Command>,
    /// Kept only if somebody reads them.
    pub(crate) spans: Option<Vec<Span>>,
}

impl Cluster {
    pub(crate) fn new(system: &System, holds: bool) -> Self {
        let completion = |system: &System| system.completion.clone().unwrap_or(Completion::any(system.k));
        let conditions = &system.conditions;
        Self {
            completions: system.kinds().map(|(_, system)| completion(system)).collect(),
            classes: system.classes().to_vec(),
            holds,
            parts: system.parts,
            cancel: conditions.cancel,
            retries: conditions.retries(),
            first_forks: conditions.hedge.map_or(u32::MAX, |hedge| hedge.first as u32),
            hedges: conditions.hedge.map(|hedge| Watch::new(hedge.after)),
            deadlines: conditions.deadline.map(Watch::new),
            origin: 0.0,
            now: 0.0,
            jobs: Ledger::new(),
            unfinished: 0,
            waiting: Links::default(),
            n: system.n,
            servers: vec![Server::default(); system.n],
            seats: (conditions.busy == Busy::Share).then(|| Seats::new(system.n)),
            free: FreeServers::all(system.n),
            returning: 0,
            gone: 0,
            under_way: 0,
            starts: 0,
            completed: Vec::new(),
            copies: Vec::new(),
            spare: Vec::new(),
            timers: Timers::default(),
            violation: None,
            freed: Vec::new(),
            failed: Vec::new(),
            lost: Vec::new(),
            commands: Vec::new(),
            spans: None,
        }
    }

    #[inline(always)]
    fn unfinished(&self, job: JobId) -> Option<&Account> {
        self.jobs.get(job).filter(|job| !job.is_done)
    }

    #[inline(always)]
    fn server_of(&self, seat: usize) -> usize {
        self.seats.as_ref().map_or(seat, |seats| seats.server(seat))
    }

    /// Whether the task has not been withdrawn, as a copy of a finished piece is.
    #[inline(always)]
    fn may_run(&self, job: &Account, task: usize) -> bool {
        job.progress.is_a_count()
            || self.completions[job.request.kind as usize].needs(&job.progress, task)
            || self.cancel == Cancel::None
    }

    /// Whether the task that was forked to `slot` may still start.
    #[inline(always)]
    pub(crate) fn wants(&self, job: JobId, slot: usize) -> bool {
        let Some(job) = self.jobs.get(job) else { return false };
        match slot.checked_sub(RESTART) {
            None => job.allowed > 0 && (self.may_run(job, slot) || job.request.r_f > job.request.r),
            Some(task) => !job.is_done && self.may_run(job, task),
        }
    }

    /// How many more of a job's tasks may start, even if it is done.
    pub(crate) fn allowed(&self, job: JobId) -> usize {
        self.jobs.get(job).map_or(0, |job| job.allowed as usize)
    }

    /// The same, if its forks are more than r and so must compete for that.
    #[inline(always)]
    pub(crate) fn contested(&self, job: JobId) -> Option<usize> {
        self.jobs.get(job).filter(|job| job.request.r_f > job.request.r).map(|job| job.allowed as usize)
    }

    /// Whether a task of the job has run on that server, and was not lost there.
    pub(crate) fn has_used(&self, job: JobId, server: usize) -> bool {
        self.jobs.get(job).is_some_and(|job| job.servers.contains(&Some(server as u32)))
    }

    /// Whether a job has failed since the scheduler last looked.
    pub(crate) fn has_news(&self) -> bool {
        !self.failed.is_empty()
    }

    /// The first job that has not left.
    pub(crate) fn oldest(&self) -> JobId {
        self.jobs.ids.start
    }

    /// The number of jobs from the oldest one that has not left.
    pub(crate) fn backlog(&self) -> usize {
        self.jobs.len()
    }

    pub(crate) fn unfinished_jobs(&self) -> usize {
        self.unfinished
    }

    /// The same with the jobs that are done, but still have tasks. It goes through the whole backlog.
    pub(crate) fn present_jobs(&self) -> usize {
        let is_present = |job: &Account| !job.is_done || job.occupied + job.allowed > 0;
        self.jobs.ids.clone().filter(|&job| is_present(&self.jobs[job])).count()
    }

    /// The jobs that are not done, or the whole backlog if it is held up by one that nothing serves.
    pub(crate) fn congestion(&self) -> usize {
        if self.jobs.oldest().is_some_and(|job| job.occupied == 0) { self.jobs.len() } else { self.unfinished }
    }

    pub(crate) fn set_time(&mut self, now: f64) {
        self.now = now;
    }

    /// Moves the origin of time forward by `elapsed`.
    pub(crate) fn rebase(&mut self, elapsed: f64) {
        self.origin += elapsed;
        self.timers.rebase(elapsed);
        if self.backlog() > 0 {
            self.jobs.ids.clone().for_each(|job| self.jobs[job].arrival -= elapsed);
            let is_shared = self.seats.as_mut().map(|seats| seats.rebase(elapsed)).is_some();
            for task in self.servers.iter_mut().filter_map(|server| server.occupant.as_mut()) {
                [&mut task.start, &mut task.since, &mut task.useful_until]
                    .into_iter()
                    .for_each(|time| *time -= elapsed);
                task.booked -= if is_shared { 0.0 } else { elapsed };
            }
        }
    }

    #[inline(always)]
    pub(crate) fn admit(&mut self, request: Request) -> Job {
        let progress = Progress::new(self.parts.map_or(request.k as usize, |it| it.needed), request.most_r as usize);
        let (allowed, withheld) = (request.r, request.r.saturating_sub(self.first_forks));
        let arrival = self.now;
        let id = self.jobs.push(Account { arrival, request, allowed, withheld, progress, ..Account::default() });
        self.unfinished += 1;
        self.enqueue(id);
        self.snapshot(id, &self.jobs[id])
    }
}
