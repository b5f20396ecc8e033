//! What a policy may do, and the rules that it is held to.

use std::fmt::Display;

use super::{Cluster, JobId, State};
use crate::error::Error;
use crate::numerics::stats::round_to;

/// So many may be pending, and so many may ring with no task starting or ending in between.
pub const MAX_TIMERS: usize = 10_000_000;

/// Why a task may not start.
pub enum StartError {
    NoJob,
    NoServer,
    Down,
    Busy,
    PastR,
    Twice,
}

impl Cluster {
    /// Starts the next task of a job on a server.
    ///
    /// The server must be free, the job must have tasks [left to start](crate::Job::unstarted), and
    /// none of its tasks may have been on that server.
    pub fn start(&mut self, job: u64, server: usize) {
        self.start_at(job, None, server);
    }

    /// The same for a task that was forked to a `slot`, one of r_f, which picks its random numbers.
    #[inline(always)]
    pub(crate) fn start_at(&mut self, job: JobId, slot: Option<usize>, server: usize) {
        match self.objection(job, server) {
            None => self.launch(job, slot, server),
            Some(objection) => self.refuse_start(job, server, &objection),
        }
    }

    /// Cancels the task that runs on a server, which comes free once it has stopped: at the earliest, in the
    /// next call of [`schedule`](crate::Policy::schedule). The task still counts among its job's r.
    ///
    /// The job must be left with enough tasks to finish. Those that a finished job no longer needs are
    /// cancelled without this.
    pub fn cancel(&mut self, server: usize) {
        match self.task(server) {
            Some(task) => {
                let occupant = self.servers[server].occupant;
                occupant.into_iter().for_each(|it| self.jobs[task.job].give_up(it.task as usize));
                self.call_off(task.job, Some(server as u32), true);
                if self.unfinished(task.job).is_some_and(|job| !self.can_complete(task.job, job)) {
                    let id = task.job;
                    self.rule_against(format!(
                        "it cancelled so many tasks of job {id} that the rest cannot complete it"
                    ));
                }
            }
            None => self.rule_against(format!("it cancelled on server {server}, but no task runs there")),
        }
    }

    /// Changes the r of a job that has not started, to one from its k to its [`most_r`](crate::Job::most_r).
    /// Its estimate stays as it was.
    pub fn set_r(&mut self, job: u64, r: usize) {
        let rule = match self.job(job) {
            None => "is done, or has not arrived".into(),
            Some(found) if found.started() > 0 => "has started".into(),
            Some(found) if !(found.k()..=found.most_r()).contains(&r) => {
                format!("can have only one from k = {} to {}", found.k(), found.most_r())
            }
            Some(_) => {
                let (job, r) = (&mut self.jobs[job], r as u32);
                (job.request.r, job.request.r_f, job.allowed) = (r, job.request.r_f.max(r), r);
                return;
            }
        };
        self.rule_against(format!("it gave r = {r} to job {job}, which {rule}"));
    }

    /// Has [`on_timer`](crate::Policy::on_timer) called with `token`, so long `after` now.
    pub fn set_timer(&mut self, after: f64, token: u64) {
        if !(0.0..f64::INFINITY).contains(&after) {
            self.rule_against(format!("it set timer {token} for {after} from now, which is no time to come"));
        } else if self.timers.len() >= MAX_TIMERS {
            self.rule_against(format!("it has more timers pending than the limit of {MAX_TIMERS}"));
        } else {
            self.timers.set(self.now + after.abs(), token);
        }
    }

    #[inline(always)]
    pub(super) fn objection(&self, id: JobId, server: usize) -> Option<StartError> {
        let job = self.jobs.get(id).filter(|job| !job.is_done || job.allowed > 0);
        let Some(job) = job else { return Some(StartError::NoJob) };
        let Some(place) = self.servers.get(server) else { return Some(StartError::NoServer) };
        // The job's own servers are searched only if the server's history leaves a doubt.
        let is_doubtful = place.first_unseen > id && place.last_start >= job.first_start;
        match () {
            () if job.allowed == 0 => Some(StartError::PastR),
            () if is_doubtful && job.servers.contains(&Some(server as u32)) => Some(StartError::Twice),
            () if place.occupant.is_some() => Some(StartError::Busy),
            () if place.is_down => Some(StartError::Down),
            () => None,
        }
    }

    #[cold]
    fn refuse_start(&mut self, job: JobId, server: usize, objection: &StartError) {
        let rule = match (objection, self.servers.get(server).and_then(|server| server.occupant)) {
            (StartError::NoJob, _) => "that job is done, or has not arrived".into(),
            (StartError::NoServer, _) => format!("the servers are numbered from 0 to {}", self.n() - 1),
            (StartError::PastR, _) => {
                format!("no more than r = {} of its tasks may start", self.jobs[job].request.r)
            }
            (StartError::Down, _) => "that server is down".into(),
            (StartError::Twice, _) => "two tasks of a job may not use one server".into(),
            (StartError::Busy, Some(task)) if task.state == State::Stopping => {
                format!("that server is busy until its task of job {} has stopped", task.job)
            }
            (StartError::Busy, task) => format!("that server is busy with job {}", task.map_or(job, |task| task.job)),
        };
        self.rule_against(format!("it started a task of job {job} on server {server}, but {rule}"));
    }

    /// For when the policy has no more to say. Another arrival might move it, but none need come.
    #[inline(always)]
    pub(crate) fn check_stall(&mut self) {
        if self.under_way == 0 && self.unfinished > 0 && self.returning == 0 && self.next_alarm().is_infinite() {
            self.halt();
        }
    }

    fn oldest_unfinished(&self) -> Option<JobId> {
        self.jobs.ids.clone().find(|&job| !self.jobs[job].is_done)
    }

    #[cold]
    fn halt(&mut self) {
        let Some(id) = self.oldest_unfinished() else { return };
        if self.gone == 0 {
            return self.stall("no task runs and no timer is set");
        }
        let (time, up) = (round_to(self.now(), 10), self.n - self.gone);
        let message = format!(
            "at time {time}, only {up} of {} servers are left for good, and job {id} with r = {} can never finish; \
             lower r, add servers, or give a `deadline`",
            self.n, self.jobs[id].request.r
        );
        self.violation.get_or_insert(Error::failed(message).at("failures"));
    }

    #[cold]
    pub(crate) fn stall(&mut self, how: &str) {
        match self.oldest_unfinished() {
            Some(job) => self.rule_against(format!("it stalled, as job {job} waits while {how}")),
            None => self.rule_against(format!("it stalled, as {how}")),
        }
    }

    #[cold]
    fn rule_against(&mut self, deed: impl Display) {
        let time = round_to(self.now(), 10);
        self.violation
            .get_or_insert_with(|| Error::illegal(format!("broke a rule at time {time}: {deed}")).at("policy"));
    }
}
