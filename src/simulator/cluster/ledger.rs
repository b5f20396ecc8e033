//! The ledger, and a job's way through it from its arrival to its record.

use super::jobs::{Account, JobTable};
use super::servers::{Assignment, Occupant, ServerTable};
use super::{Command, Fate, Job, JobId, Record, Slot, Span, alarms::Alarms, lookups::Lookups};
use crate::model::{Busy, Cancel, Completion, Parts, Request, System};

/// The jobs and the servers of one replication, with the accounts of each job. It trusts its callers.
#[derive(Debug)]
pub struct Ledger {
    pub(super) rules: Rules,
    /// All other times count from this one.
    pub(super) origin: f64,
    pub now: f64,
    pub jobs: JobTable,
    pub servers: ServerTable,
    pub alarms: Alarms,
    pub(super) lookups: Option<Lookups>,
    pub outbox: Outbox,
}

/// What the system and the policy say of tasks.
#[derive(Debug)]
pub(super) struct Rules {
    /// The rule of each kind of job, where it is more than any k.
    completions: Vec<Option<Completion>>,
    /// Whether a job keeps its servers until it is done.
    pub holds: bool,
    pub parts: Option<Parts>,
    pub cancel: Cancel,
    pub retries: bool,
    /// How many tasks a job forks before its hedge.
    first_forks: u32,
}

impl Rules {
    /// The rule of a `job` that has coded results.
    pub fn completion(&self, job: &Request) -> &Completion {
        self.completions[job.kind as usize].as_ref().expect("only a job with a rule has coded results")
    }

    /// Whether the result of a `task` would add to what an unfinished `job` has.
    pub fn needs(&self, job: &Account, task: u32) -> bool {
        let Some(coded) = &job.coded else { return true };
        self.completion(&job.request).needs(&coded.progress, task as usize)
    }

    /// Whether a `task` has not been withdrawn, as a copy of a finished piece is.
    pub fn may_run(&self, job: &Account, task: u32) -> bool {
        self.needs(job, task) || self.cancel == Cancel::None
    }

    /// Picks the task of a `job` that starts in a `slot`, and counts it.
    #[inline(always)]
    pub fn assign<const PLAIN: bool>(&self, job: &mut Account, slot: Option<u32>) -> Assignment {
        let task = match slot {
            Some(slot) if job.request.r_f == job.request.r => slot,
            _ if PLAIN => job.next_task,
            _ => (job.next_task..job.request.r)
                .find(|&task| self.may_run(job, task))
                .expect("a task that is allowed is needed"),
        };
        let assignment = Assignment { task, slot: slot.unwrap_or(task), rank: job.started, part: 0, attempt: 0 };
        (job.next_task, job.allowed, job.started) = (task + 1, job.allowed - 1, job.started + 1);
        assignment
    }

    /// How many results are sure to complete a job.
    pub fn needed(&self, job: &Request) -> u32 {
        self.parts.map_or(job.k, |parts| parts.needed as u32)
    }
}

/// What has happened in the ledger that someone has yet to act on.
#[derive(Debug, Default)]
pub struct Outbox {
    pub commands: Vec<Command>,
    /// Jobs that are done and whose other tasks are yet to be dealt with, each with whether its running ones stop.
    pub(super) closed: Vec<(JobId, bool)>,
    /// The copies of finished pieces, which are yet to be cancelled.
    pub(super) copies: Vec<(JobId, u32)>,
    pub freed: Vec<usize>,
    pub failed: Vec<Job>,
    /// Tasks that are to run again, each with its job and the server that lost it.
    pub lost: Vec<(JobId, Slot, usize)>,
    /// The jobs that have failed while their results were being fetched.
    pub abandoned: Vec<JobId>,
    /// The jobs that are done, if anyone has asked for them.
    pub done: Option<Vec<JobId>>,
    /// The tasks that have left their servers, if anyone has asked for them.
    pub spans: Option<Vec<Span>>,
}

impl Ledger {
    /// `holds` is the policy's. The ledger keeps [`Lookups`] only if it `is_searched`.
    pub fn new(system: &System, holds: bool, is_searched: bool) -> Self {
        let conditions = &system.conditions;
        let rules = Rules {
            completions: system.kinds().map(|(_, kind)| kind.completion.clone()).collect(),
            holds,
            parts: system.parts,
            cancel: conditions.cancel,
            retries: conditions.retries(),
            first_forks: conditions.hedge.map_or(u32::MAX, |hedge| hedge.first as u32),
        };
        Self {
            rules,
            origin: 0.0,
            now: 0.0,
            jobs: JobTable::default(),
            servers: ServerTable::new(system.n, conditions.busy == Busy::Share),
            alarms: Alarms::new(conditions),
            lookups: is_searched.then(|| Lookups::new(system.n)),
            outbox: Outbox::default(),
        }
    }

    /// Whether each task has a server to itself and gives one result, any k complete a job, and nobody watches.
    pub fn is_plain(&self) -> bool {
        let has_codes = self.rules.parts.is_some() || self.rules.completions.iter().any(Option::is_some);
        !has_codes && self.servers.shared.is_none() && self.lookups.is_none() && self.outbox.spans.is_none()
    }

    pub fn n(&self) -> usize {
        self.servers.health.len()
    }

    /// The time since the run began at which the engine's clock reads 0.
    pub fn origin(&self) -> f64 {
        self.origin
    }

    /// The time since the run began.
    pub fn elapsed(&self) -> f64 {
        self.origin + self.now
    }

    /// The task on a `seat` that has one.
    pub fn occupant(&self, seat: usize) -> &Occupant {
        self.servers.seats[seat].as_ref().expect("only a seat with a task is asked about")
    }

    pub fn snapshot(&self, id: JobId) -> Job {
        let Account { arrival, request, allowed, started, running, results, .. } = self.jobs[id];
        Job { id, arrival: self.origin + arrival, request, allowed, started, running, finished: results }
    }

    /// Whether the task in a job's `slot` may still start.
    #[inline(always)]
    pub fn wants(&self, job: JobId, slot: Slot) -> bool {
        let Some(job) = self.jobs.get(job) else { return false };
        match slot {
            Slot::Fork(slot) => job.allowed > 0 && (self.rules.may_run(job, slot) || job.request.r_f > job.request.r),
            Slot::Retry(task) => !job.is_done && self.rules.may_run(job, task),
        }
    }

    /// Whether a task of the `job` has run on the `server`, and was not lost there.
    pub fn has_used(&self, id: JobId, server: usize) -> bool {
        let job = &self.jobs[id];
        self.lookups.as_ref().is_none_or(|lookups| lookups.may_have_used(id, job.first_start, server))
            && job.seats.contains(&Some(server as u32))
    }

    /// How many jobs are not done, or still have tasks. It goes through the whole backlog.
    pub fn present_jobs(&self) -> usize {
        self.jobs.iter().filter(|(_, job)| !job.is_done || job.occupied + job.allowed > 0).count()
    }

    /// The jobs that are not done, or the whole backlog if it is held up by one that nothing serves.
    pub fn congestion(&self) -> usize {
        if self.jobs.oldest().is_some_and(|job| job.occupied == 0) { self.jobs.len() } else { self.jobs.unanswered() }
    }

    /// Moves the origin of time forward by `elapsed`, so that long runs lose no precision.
    pub fn rebase(&mut self, elapsed: f64) {
        self.origin += elapsed;
        self.alarms.rebase(elapsed);
        if self.jobs.len() > 0 {
            self.jobs.ids.clone().for_each(|job| self.jobs[job].arrival -= elapsed);
            for Occupant { start, since, useful_until, .. } in self.servers.seats.iter_mut().flatten() {
                [start, since, useful_until].into_iter().for_each(|time| *time -= elapsed);
            }
        }
    }

    #[inline(always)]
    pub fn admit<const PLAIN: bool>(&mut self, request: Request) -> JobId {
        let coded = (!PLAIN && self.rules.completions[request.kind as usize].is_some()).then(|| {
            let mut coded = self.jobs.spare_results.pop().unwrap_or_default();
            coded.progress.restart(self.rules.needed(&request) as usize, request.most_r as usize);
            coded.standby = 0.0;
            coded
        });
        let (allowed, withheld) = (request.r, request.r.saturating_sub(self.rules.first_forks));
        let id = self.jobs.push(Account { arrival: self.now, request, allowed, withheld, coded, ..Account::default() });
        if !PLAIN && let Some(lookups) = &mut self.lookups {
            lookups.note_arrival(id);
        }
        id
    }

    /// The next job whose other tasks are now to be forked.
    pub fn pop_hedged(&mut self) -> Option<JobId> {
        loop {
            let id = self.alarms.hedges.as_mut()?.pop_due(&self.jobs, self.now)?;
            if std::mem::take(&mut self.jobs[id].withheld) > 0 {
                return Some(id);
            }
        }
    }

    /// The job has succeeded or failed. It cancels its other tasks as `cancel` says.
    #[inline(always)]
    pub(super) fn close(&mut self, id: JobId, cancel: Cancel) {
        let job = &mut self.jobs[id];
        debug_assert!(!job.is_done, "job {id} ends twice");
        (job.is_done, job.outcome.latency) = (true, self.now - job.arrival);
        job.allowed = if cancel == Cancel::None { job.allowed - std::mem::take(&mut job.withheld) } else { 0 };
        self.jobs.unfinished -= 1;
        self.outbox.closed.push((id, cancel == Cancel::All));
        self.outbox.done.iter_mut().for_each(|done| done.push(id));
    }

    /// Removes the oldest job, if it is done and has no more to do with any server. So jobs leave in order of arrival.
    #[inline(always)]
    pub fn retire(&mut self) -> Option<Record> {
        self.jobs
            .oldest()
            .filter(|job| job.is_done && job.occupied + job.allowed == 0 && self.outbox.closed.is_empty())?;
        let id = self.jobs.ids.start;
        let job = &mut self.jobs[id];
        if job.outcome.fate == Fate::Failed {
            job.outcome.waste = job.outcome.cost;
        }
        let (arrival, has_started) = (self.origin + job.arrival, job.started > 0);
        let record = Record { job: id, arrival, request: job.request, has_started, outcome: job.outcome };
        job.losses = None;
        if let Some(coded) = job.coded.take() {
            self.jobs.spare_results.push(coded);
        }
        if has_started {
            let mut seats = std::mem::take(&mut self.jobs[id].seats);
            seats.clear();
            self.jobs.spare_lists.push(seats);
        }
        self.jobs.ids.start += 1;
        Some(record)
    }
}
