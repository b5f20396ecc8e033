//! The table of jobs.

use std::ops::{Index, IndexMut, Range};

use prefetch_index::prefetch_index;

use super::{Assignment, JobId, Outcome, Span};
use crate::model::{Progress, Request};

/// The accounts of one job. What few jobs need is in boxes, so that the rest fills only three lines of the cache.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Account {
    /// Its number in the records. To the ledger each stage is a job, and all stages of one job have the same number.
    pub number: u64,
    pub arrival: f64,
    pub request: Request,
    /// How many more of its tasks may start.
    pub allowed: u32,
    /// How many of those wait for its hedge.
    pub withheld: u32,
    /// How many more tasks must finish to set off its hedge. It is 0 if that waits for none.
    pub awaited: u32,
    pub started: u32,
    pub running: u32,
    /// Tasks are handed out in order from this one on, unless each fork has its own.
    pub next_task: u32,
    pub results: u32,
    /// How many seats still run or hold one of its tasks, and one more while it `is_fetching`.
    pub occupied: u32,
    /// A bit for each of its first 32 tasks, which is set once that has finished.
    pub finished: u32,
    /// Whether it has succeeded or failed.
    pub is_done: bool,
    /// Whether it has enough results, and waits for the master to fetch them. To a policy it is done.
    pub is_fetching: bool,
    /// The seat that each task started on. Some of those may serve other jobs by now.
    pub seats: Vec<Option<u32>>,
    /// The number of its first start among all starts, if those are counted.
    pub first_start: u64,
    pub outcome: Outcome,
    pub coded: Option<Box<CodedResults>>,
    pub losses: Option<Box<Losses>>,
    pub pauses: Option<Box<Pauses>>,
}

/// The results of a job whose code needs more than a count of them.
#[derive(Debug, Default)]
pub struct CodedResults {
    pub progress: Progress,
    /// The time spent on results that an early end would not use.
    pub standby: f64,
}

/// What a job has lost.
#[derive(Debug, Default)]
pub struct Losses {
    /// For each task, whether it will give no more results. The list may be cut short.
    pub gone: Vec<bool>,
    /// How many of its forks beyond r it has lost.
    pub forks: u32,
    /// The lost tasks that are to run again.
    pub retries: Vec<Assignment>,
    pub attempts: u32,
}

/// The number that the draws of one `stage` of a job are made by. It is the job's own `number` for the first.
pub fn lot(number: u64, stage: u32) -> u64 {
    // No run has 2⁵⁰ jobs.
    number | u64::from(stage) << 50
}

/// The pauses of one job.
#[derive(Debug, Default)]
pub struct Pauses {
    pub(super) paused: Vec<Paused>,
    /// If spans are kept: those that ended in a pause, while it is open whether their last work is of use.
    pub(super) stints: Vec<Span>,
    /// If spans are kept: each task that has gone on, and when it last did.
    pub(super) resumed: Vec<(u32, f64)>,
}

/// A task that waits to go on.
#[derive(Debug, Clone, Copy)]
pub struct Paused {
    pub assignment: Assignment,
    /// How long it has run, and how much of that came after its last result.
    pub(super) elapsed: f64,
    pub(super) unbooked: f64,
}

impl Account {
    /// How many of its tasks wait to start or to go on, apart from those that were lost.
    pub fn waiting(&self) -> u32 {
        self.allowed + self.paused().len() as u32
    }

    /// Whether only forks of it can be waiting, and none has been withdrawn. That spares asking about each.
    #[inline(always)]
    pub fn wants_every_fork(&self) -> bool {
        let is_whole = self.losses.is_none() && self.pauses.is_none();
        self.allowed > 0 && is_whole && (self.coded.is_none() || self.results == 0)
    }

    /// Books the rest of the time of a task that leaves its seat.
    #[inline(always)]
    pub(super) fn release(&mut self, wasted: f64) {
        // A task that has finished has just added to the cost alone, and to read both now would stall the processor.
        if wasted != 0.0 {
            (self.outcome.cost, self.outcome.waste) = (self.outcome.cost + wasted, self.outcome.waste + wasted);
        }
        self.occupied -= 1;
    }

    /// Whether a `task` has neither started, nor been given up.
    pub fn is_unstarted(&self, task: usize) -> bool {
        let is_retried = self.retries().iter().any(|retry| retry.task as usize == task);
        self.seats.get(task).is_none_or(Option::is_none)
            && !self.is_gone(task)
            && !is_retried
            && !self.is_paused(task as u32)
    }

    pub fn losses(&mut self) -> &mut Losses {
        self.losses.get_or_insert_default()
    }

    pub fn is_gone(&self, task: usize) -> bool {
        self.losses.as_ref().is_some_and(|losses| losses.gone.get(task) == Some(&true))
    }

    pub fn give_up(&mut self, task: usize) {
        let gone = &mut self.losses().gone;
        gone.resize(gone.len().max(task + 1), false);
        gone[task] = true;
    }

    pub fn retries(&self) -> &[Assignment] {
        self.losses.as_ref().map_or(&[], |losses| &losses.retries)
    }

    /// Takes a lost `task` off the list, and gives it a number that no other attempt of the job has.
    pub fn take_retry(&mut self, task: u32) -> Option<Assignment> {
        let losses = self.losses();
        let place = losses.retries.iter().position(|retry| retry.task == task)?;
        losses.attempts += 1;
        Some(Assignment { slot: task, attempt: losses.attempts, ..losses.retries.swap_remove(place) })
    }
}

/// The account of every job from the oldest that has not left.
///
/// It is a ring whose length is a power of two, so that a job's place is the last bits of its number.
#[derive(Debug, Default)]
pub struct JobTable {
    ring: Vec<Account>,
    pub ids: Range<JobId>,
    /// How many jobs are not done.
    pub unfinished: usize,
    pub fetching: usize,
    /// What coded jobs have left behind, which is kept so that a job allocates nothing.
    #[allow(clippy::vec_box)]
    pub spare_results: Vec<Box<CodedResults>>,
}

impl JobTable {
    pub fn len(&self) -> usize {
        (self.ids.end - self.ids.start) as usize
    }

    /// How many jobs have neither an answer, nor have failed.
    pub fn unanswered(&self) -> usize {
        self.unfinished + self.fetching
    }

    pub fn get(&self, job: JobId) -> Option<&Account> {
        self.ids.contains(&job).then(|| &self[job])
    }

    pub fn unfinished(&self, job: JobId) -> Option<&Account> {
        self.get(job).filter(|job| !job.is_done)
    }

    pub fn oldest(&self) -> Option<&Account> {
        self.get(self.ids.start)
    }

    pub fn iter(&self) -> impl Iterator<Item = (JobId, &Account)> {
        self.ids.clone().map(|job| (job, &self[job]))
    }

    /// Brings the account of a `job` into the cache.
    #[inline(always)]
    pub fn prefetch(&self, job: JobId) {
        // Its number comes first, and a line holds eight such words.
        let words = std::slice::from_ref(&self[job].number);
        (0..size_of::<Account>() / 8).step_by(8).for_each(|word| prefetch_index(words, word));
    }

    #[inline(always)]
    pub fn push(&mut self, account: Account) -> JobId {
        if self.len() == self.ring.len() {
            self.grow();
        }
        let job = self.ids.end;
        (self.ids.end, self.unfinished) = (job + 1, self.unfinished + 1);
        self[job] = account;
        job
    }

    #[cold]
    fn grow(&mut self) {
        let half = self.ring.len();
        self.ring.resize_with(1.max(2 * half), Account::default);
        let moving = self.ids.clone().map(|job| job as usize % (2 * half)).filter(|&place| place >= half);
        moving.for_each(|place| self.ring.swap(place - half, place));
    }
}

impl Index<JobId> for JobTable {
    type Output = Account;

    fn index(&self, job: JobId) -> &Account {
        debug_assert!(self.ids.contains(&job), "job {job} is not in the table");
        &self.ring[job as usize & (self.ring.len() - 1)]
    }
}

impl IndexMut<JobId> for JobTable {
    #[inline(always)]
    fn index_mut(&mut self, job: JobId) -> &mut Account {
        debug_assert!(self.ids.contains(&job), "job {job} is not in the table");
        let last = self.ring.len() - 1;
        &mut self.ring[job as usize & last]
    }
}
