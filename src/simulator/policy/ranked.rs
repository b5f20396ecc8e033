//! Gang scheduling of jobs that have priorities, are confined to some servers, or come in stages.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{News, backfill::is_by, free_servers::FreeServers};
use crate::model::{Order, Servers, System};
use crate::numerics::{Purpose, Stream, pick};
use crate::simulator::cluster::{Job, JobId, Ledger, State};

/// A job's place in the queue. The bits of its estimate count only under `shortest-first`.
type Rank = (Reverse<i32>, u64, JobId);

/// All that decides whether a job may pass the head: its priority, its set, its width and the bits of its estimate.
type Likeness = (Reverse<i32>, u32, usize, u64);

/// The head of the queue is the first by priority, and then by `order`. It starts when it fits among its servers.
pub struct Ranked {
    order: Order,
    preempts: bool,
    /// One for each fixed group of servers, or else one in all.
    lines: Vec<Line>,
    group_size: Option<usize>,
    /// The lines in which a job may now be able to start.
    stirred: BTreeSet<usize>,
    free: FreeServers,
    /// When the job on each server should end, by its estimate.
    ends: Vec<f64>,
    placements: Stream,
}

#[derive(Default)]
struct Line {
    waiting: BTreeSet<Rank>,
    /// The same jobs by their likeness, if they may pass the head. One that no longer waits stays until it is first.
    alike: BTreeMap<Likeness, BTreeSet<JobId>>,
}

impl Ranked {
    pub fn new(system: &System, order: Order, seed: u64, replication: usize) -> Self {
        let group_size = system.is_grouped().then_some(system.r);
        Self {
            order,
            preempts: system.conditions.queueing.preempts,
            lines: (0..group_size.map_or(1, |size| system.n / size)).map(|_| Line::default()).collect(),
            group_size,
            stirred: BTreeSet::new(),
            free: FreeServers::new(system, seed, replication),
            ends: vec![0.0; system.n],
            placements: Stream::new(seed, replication, Purpose::Placement),
        }
    }

    #[inline(never)]
    pub fn notify(&mut self, news: News, ledger: &Ledger) {
        match news {
            News::Arrival(job) => self.enqueue(job.id(), ledger),
            News::Failure(job) => self.dequeue(job),
            News::Free(server) => {
                self.free.insert(server);
                self.stir_at(server);
            }
            News::Taken(server) => {
                self.free.remove(server);
                self.ends[server] = f64::INFINITY;
                self.stir_at(server);
            }
            // A task that has stopped may keep its server, and the job that holds that can then be paused.
            News::TaskEnd(task, _) => self.stir_at(task.server()),
            News::Timer(_) => {}
        }
    }

    fn stir_at(&mut self, server: usize) {
        self.stirred.extend(Some(self.group_size.map_or(0, |size| server / size)).filter(|&it| it < self.lines.len()));
    }

    fn line_of(&self, job: JobId) -> usize {
        pick(self.placements.uniform(job, 0), self.lines.len())
    }

    fn rank(&self, job: Job) -> Rank {
        let estimate = if self.order == Order::ShortestFirst { job.estimate().to_bits() } else { 0 };
        (Reverse(job.priority()), estimate, job.id())
    }

    fn servers<'a>(&self, job: JobId, ledger: &'a Ledger) -> Servers<'a> {
        let of_group = |count| Servers::Consecutive { first: self.line_of(job) * count, count };
        self.group_size.map_or_else(|| ledger.servers_for(job), of_group)
    }

    fn enqueue(&mut self, id: JobId, ledger: &Ledger) {
        let (job, line) = (ledger.snapshot(id), self.line_of(id));
        let rank = self.rank(job);
        self.lines[line].waiting.insert(rank);
        if matches!(self.order, Order::FirstFit | Order::Backfill) {
            let estimate = if self.order == Order::Backfill { job.estimate().to_bits() } else { 0 };
            let likeness = (rank.0, ledger.jobs[id].request.set, width(id, ledger), estimate);
            self.lines[line].alike.entry(likeness).or_default().insert(id);
        }
        self.stirred.insert(line);
    }

    fn dequeue(&mut self, job: Job) {
        let (line, rank) = (self.line_of(job.id()), self.rank(job));
        self.lines[line].waiting.remove(&rank);
        self.stirred.insert(line);
    }

    /// Starts one job, or pauses some.
    #[inline(never)]
    pub fn schedule(&mut self, ledger: &mut Ledger) {
        while ledger.outbox.commands.is_empty()
            && let Some(&line) = self.stirred.first()
        {
            if !self.advance(line, ledger) {
                self.stirred.remove(&line);
            }
        }
    }

    /// Takes one step in a `line`, and says whether there was one to take.
    fn advance(&mut self, line: usize, ledger: &mut Ledger) -> bool {
        let Some(&(.., head)) = self.lines[line].waiting.first() else { return false };
        match width(head, ledger) {
            // What it had paused has been dropped.
            0 => _ = self.lines[line].waiting.pop_first(),
            width if self.free.has(width, self.servers(head, ledger)) => self.start(head, None, ledger),
            _ if self.preempts && self.make_room(head, ledger) => {}
            _ => match self.filler(line, head, ledger) {
                Some(job) => self.start(job, Some(head), ledger),
                None => return false,
            },
        }
        true
    }

    /// Starts or resumes a `job`. One that passes a `head` keeps off the head's servers as far as it can.
    fn start(&mut self, job: JobId, head: Option<JobId>, ledger: &mut Ledger) {
        let (slots, own) = (ledger.waiting_slots(job), self.servers(job, ledger));
        let apart = head.map_or(Vec::new(), |head| self.apart_from(head, job, ledger));
        let take = |place: usize| self.free.take(if place < apart.len() { Servers::Listed(&apart) } else { own });
        let servers = (0..slots.len()).map(take).collect_vec();
        servers.iter().for_each(|&server| self.ends[server] = ledger.elapsed() + ledger.jobs[job].request.estimate);
        self.dequeue(ledger.snapshot(job));
        ledger.start::<false>(job, slots.into_iter().zip(servers));
    }

    /// The free servers that a `job` may use and the `head` may not, in order.
    fn apart_from(&self, head: JobId, job: JobId, ledger: &Ledger) -> Vec<u32> {
        let [theirs, own] = [head, job].map(|job| self.servers(job, ledger));
        let free = self.free.among(own).take_while(|_| theirs.count() < ledger.n());
        free.filter(|&server| !theirs.contains(server)).map(|server| server as u32).sorted().collect()
    }

    /// Pauses jobs of a lower priority, the lowest and youngest first, if that makes the `head` fit.
    fn make_room(&mut self, head: JobId, ledger: &mut Ledger) -> bool {
        let servers = self.servers(head, ledger);
        let tasks = servers.iter().filter_map(|server| ledger.servers.seats[server]);
        let lower = tasks.filter(|it| it.state != State::Stopping && !ledger.jobs[it.job].is_done);
        let lower =
            lower.map(|it| (ledger.priority(it.job), Reverse(it.job))).filter(|it| it.0 < ledger.priority(head));
        let lower = lower.sorted().collect_vec();
        let lacking = width(head, ledger) - self.free.among(servers).count();
        let Some(victims) = lower.get(..lacking) else { return false };
        for &(_, Reverse(job)) in victims.iter().dedup() {
            ledger.pause_job(job).into_iter().for_each(|server| self.free.insert(server));
            self.enqueue(job, ledger);
        }
        true
    }

    /// The first job by rank that fits, and may pass a `head` that does not.
    fn filler(&mut self, line: usize, head: JobId, ledger: &Ledger) -> Option<JobId> {
        self.lines[line].alike.retain(|&(_, _, wide, _), jobs| {
            while jobs.first().is_some_and(|&job| width(job, ledger) != wide) {
                jobs.pop_first();
            }
            !jobs.is_empty()
        });
        let firsts = self.lines[line].alike.iter().filter_map(|(likeness, jobs)| Some((likeness.0, *jobs.first()?)));
        let mut fitting =
            firsts.filter(|&(_, job)| self.free.has(width(job, ledger), self.servers(job, ledger))).peekable();
        fitting.peek()?;
        let reservation = (self.order == Order::Backfill).then(|| self.reservation(head, ledger));
        let leaves_alone = |job: JobId, (time, spare): (f64, usize)| {
            width(job, ledger) <= spare + self.apart_from(head, job, ledger).len()
                || is_by(ledger.elapsed() + ledger.jobs[job].request.estimate, time)
        };
        fitting.filter(|&(_, job)| reservation.is_none_or(|it| leaves_alone(job, it))).min().map(|(_, job)| job)
    }

    /// The first time at which the `head` should fit, and how many of its servers it will then leave free.
    fn reservation(&self, head: JobId, ledger: &Ledger) -> (f64, usize) {
        let now = ledger.elapsed();
        let end = |server| if self.free.contains(server) { now } else { self.ends[server].max(now) };
        let (ends, width) =
            (self.servers(head, ledger).iter().map(end).sorted_by(f64::total_cmp).collect_vec(), width(head, ledger));
        match ends[width - 1] {
            f64::INFINITY => (f64::INFINITY, 0),
            time => (time, ends.partition_point(|&end| is_by(end, time)) - width),
        }
    }
}

/// How many servers a `job` waits for.
fn width(job: JobId, ledger: &Ledger) -> usize {
    ledger.jobs.unfinished(job).map_or(0, |job| job.waiting() as usize)
}
