//! One queue of tasks, from which any free server takes the next that it may run.

use std::cmp::Reverse;
use std::sync::Arc;

use super::wait_queue::{Claim, WaitQueue};
use super::{News, free_servers::FreeServers};
use crate::model::{Access, Queueing, System, TaskOrder};
use crate::numerics::{Purpose, Rng, Stream};
use crate::simulator::cluster::{JobId, Ledger, Slot, State};

/// The policy `pool`.
///
/// The queue is kept in parts, one for each set of servers that jobs are confined to. So a server never looks at a task
/// that it may not run.
pub struct Pool {
    queues: Vec<WaitQueue>,
    access: Option<Arc<Access>>,
    queueing: Queueing,
    /// The sets in which a task may now be able to start.
    stirred: Vec<u32>,
    free: FreeServers,
    turns: u64,
    lots: Rng,
}

impl Pool {
    pub fn new(system: &System, seed: u64, replication: usize) -> Self {
        let (access, queueing) = (system.conditions.access.clone(), system.conditions.queueing.clone());
        Self {
            queues: vec![WaitQueue::default(); access.as_ref().map_or(1, |access| access.sets.len())],
            access,
            queueing,
            stirred: Vec::new(),
            free: FreeServers::new(system, seed, replication),
            turns: 0,
            lots: Stream::new(seed, replication, Purpose::Order).generator(),
        }
    }

    #[inline(never)]
    pub fn notify(&mut self, news: News, ledger: &Ledger) {
        match news {
            News::Arrival(job) => self.fork(job.id(), 0..ledger.first_forks(job.id()).min(job.r() as u32), ledger),
            News::Free(server) => {
                self.free.insert(server);
                let sets = self.access.as_ref().map_or(&[0][..], |access| access.sets_of(server));
                sets.iter().for_each(|&set| stir(&mut self.stirred, set));
            }
            News::Taken(server) => self.free.remove(server),
            News::TaskEnd(..) | News::Failure(_) | News::Timer(_) => {}
        }
    }

    /// The rest of the tasks of a `job` are due.
    pub fn on_hedge(&mut self, job: JobId, ledger: &Ledger) {
        self.fork(job, ledger.first_forks(job)..ledger.jobs[job].request.r, ledger);
    }

    /// Queues some `tasks` of a job, so that they start in order of their numbers.
    fn fork(&mut self, job: JobId, tasks: std::ops::Range<u32>, ledger: &Ledger) {
        let is_reversed = self.queueing.order == TaskOrder::LastFirst;
        let mut enqueue = |task| self.enqueue((job, Slot::Fork(task)), ledger);
        if is_reversed { tasks.rev().for_each(&mut enqueue) } else { tasks.for_each(&mut enqueue) }
    }

    fn enqueue(&mut self, task @ (job, slot): (JobId, Slot), ledger: &Ledger) {
        let Some(set) = ledger.jobs.get(job).map(|job| job.request.set) else { return };
        self.turns += 1;
        self.queues[set as usize].push(task, self.turns, !matches!(slot, Slot::Fork(_)), ledger);
        stir(&mut self.stirred, set);
    }

    /// Starts or pauses one task, so that a task of no length ends before the next is looked at.
    #[inline(never)]
    pub fn schedule(&mut self, ledger: &mut Ledger) {
        while let Some((job, slot, _)) = ledger.outbox.lost.pop() {
            self.enqueue((job, slot), ledger);
        }
        while let Some((set, claim)) = self.strongest(ledger) {
            let servers = ledger.servers_in(set);
            if !self.free.has(1, servers) {
                let paused = ledger.pause(self.victim(set, claim, ledger).expect("a claim stands only with a server"));
                return self.enqueue(paused, ledger);
            }
            if let Some((job, slot)) =
                self.queues[set as usize].take(self.queueing.order, || self.lots.uniform(), ledger)
            {
                let server = self.free.take(servers);
                return ledger.start::<false>(job, [(Some(slot), server)]);
            }
        }
    }

    /// The set whose next task has the strongest claim, among those that can get a server.
    fn strongest(&mut self, ledger: &Ledger) -> Option<(u32, Claim)> {
        let (mut stirred, mut best, mut rivals) = (std::mem::take(&mut self.stirred), None, 0);
        stirred.retain(|&set| {
            let Some((claim, count)) = self.queues[set as usize].claim(self.queueing.order, ledger) else {
                return false;
            };
            if !self.free.has(1, ledger.servers_in(set)) && self.victim(set, claim, ledger).is_none() {
                return false;
            }
            match best {
                Some((_, other)) if other > claim => {}
                // Each of the tasks with equal claims is as likely to go next, whatever its set.
                Some((_, other)) if other == claim => {
                    rivals += count;
                    best = if self.lots.uniform() * (rivals as f64) < count as f64 { Some((set, claim)) } else { best };
                }
                _ => (best, rivals) = (Some((set, claim)), count),
            }
            true
        });
        self.stirred = stirred;
        best
    }

    /// The server of a `set` whose task is paused for one with this `claim`: that of the lowest priority, and youngest.
    fn victim(&self, set: u32, claim: Claim, ledger: &Ledger) -> Option<usize> {
        let priorities = self.queueing.priorities.as_ref().filter(|_| self.queueing.preempts)?;
        priorities.iter().find(|&&priority| priority < claim.priority)?;
        let running = ledger.servers_in(set).iter().filter_map(|server| {
            let task = ledger.servers.seats[server].filter(|task| task.state == State::Running)?;
            Some((ledger.priority(task.job), Reverse(task.job), Reverse(task.assignment.rank), server))
        });
        running.min().filter(|it| it.0 < claim.priority).map(|it| it.3)
    }
}

fn stir(stirred: &mut Vec<u32>, set: u32) {
    if !stirred.contains(&set) {
        stirred.push(set);
    }
}
