//! Where fcfs sends a job's tasks: when it arrives, at its hedge, and when one is lost.

use super::{placement::Placer, recent::Recent};
use crate::model::System;
use crate::numerics::{Rng, Stream, pick};
use crate::simulator::cluster::{Account, JobId, Ledger, Slot};

/// A task on its way to a server, or in its queue.
#[derive(Debug, Clone, Copy)]
pub struct Fork {
    pub job: JobId,
    pub slot: Slot,
    pub server: u32,
}

/// Sends tasks to servers, and remembers where they are if a later choice depends on it.
pub struct Forks {
    placer: Placer,
    placed: Recent<Placed>,
    /// Whether it must know which tasks are queued, for the lengths of the queues or for retries.
    tracks_queued: bool,
    /// Whether it must know where tasks have started, so that a lost one goes elsewhere.
    tracks_used: bool,
    has_hedges: bool,
    retries: Rng,
    /// The servers of the job that arrived last, by slot.
    chosen: Vec<u32>,
}

/// Where the tasks of one job are. Each list is kept only if a later choice depends on it.
#[derive(Default)]
struct Placed {
    /// The slot and the server of each task that has been sent, and has not started.
    queued: Vec<(Slot, u32)>,
    /// The servers on which it has started one, and not lost it.
    used: Vec<u32>,
    /// Those that it was given on arrival, by slot.
    planned: Vec<u32>,
}

impl Placed {
    /// Takes a task off the list of those that are queued, and says whether it was there.
    #[inline(always)]
    fn dequeue(&mut self, Fork { slot, server, .. }: Fork) -> bool {
        let place = self.queued.iter().position(|&it| it == (slot, server));
        place.map(|place| self.queued.swap_remove(place)).is_some()
    }
}

impl Forks {
    pub fn new(system: &System, mut placer: Placer, retries: Stream) -> Self {
        let (tracks_used, has_hedges) = (system.conditions.retries(), system.has_hedges());
        let tracks_queued = tracks_used || placer.lengths().is_some();
        let (placed, chosen) = Default::default();
        Self { placer, placed, tracks_queued, tracks_used, has_hedges, retries: retries.generator(), chosen }
    }

    /// Chooses the servers of a `job` that arrives, and gives the forks that go out now.
    #[inline(always)]
    pub fn on_arrival<'a>(&'a mut self, job: JobId, ledger: &mut Ledger) -> impl Iterator<Item = Fork> + use<'a> {
        self.placer.place(job, ledger, &mut self.chosen);
        if self.chosen.len() < ledger.jobs[job].request.r_f as usize {
            ledger.narrow(job, self.chosen.len());
        }
        let sent = self.chosen.len().min(ledger.first_forks(job) as usize);
        if self.tracks_queued || self.has_hedges {
            self.remember(job, sent, ledger);
        }
        let fork = move |(slot, &server): (usize, &u32)| Fork { job, slot: Slot::Fork(slot as u32), server };
        self.chosen[..sent].iter().enumerate().map(fork)
    }

    /// Notes the servers of a `job` that has just `sent` some forks, and forgets the jobs that are over.
    #[inline(never)]
    fn remember(&mut self, job: JobId, sent: usize, ledger: &Ledger) {
        let is_over = |job: JobId| ledger.jobs.get(job).is_none_or(|job| job.is_done && job.waiting() == 0);
        while let Some(Placed { queued, used, planned }) = self.placed.pop_if(is_over) {
            queued.drain(..).for_each(|(_, server)| self.placer.leave(server));
            used.clear();
            planned.clear();
        }
        let Placed { queued, planned, .. } = self.placed.entry(job);
        if sent < self.chosen.len() {
            planned.extend(&self.chosen);
        }
        let servers = &self.chosen[..sent];
        if self.tracks_queued {
            queued.extend(servers.iter().enumerate().map(|(slot, &server)| (Slot::Fork(slot as u32), server)));
        }
        if let Some(lengths) = self.placer.lengths() {
            servers.iter().for_each(|&server| lengths.lengthen(server as usize));
        }
    }

    /// Replaces `forks` by those of the rest of a job's tasks, which go to other servers.
    #[inline(never)]
    pub fn on_hedge(&mut self, job: JobId, ledger: &Ledger, forks: &mut Vec<Fork>) {
        forks.clear();
        let Some(placed) = self.placed.get_mut(job) else { return };
        let (planned, slots) =
            (std::mem::take(&mut placed.planned), ledger.first_forks(job)..ledger.jobs[job].request.r);
        let (first, mut rest) = planned.split_at(slots.start as usize);
        self.withdraw(job, ledger);
        let mut chosen = std::mem::take(&mut self.chosen);
        // Queues have changed since it arrived.
        if self.placer.lengths().is_some() {
            self.placer.place(job, ledger, &mut chosen);
            chosen.retain(|server| !first.contains(server));
            rest = &chosen;
        }
        for (slot, &server) in slots.filter(|&slot| ledger.wants(job, Slot::Fork(slot))).zip(rest) {
            // A lost task may have gone there in the meantime.
            let is_taken = self.tracks_used && self.servers_of(job, ledger).any(|it| it == server);
            let other = is_taken.then(|| self.other_server(job, server, |_| true, ledger)).flatten();
            let fork = Fork { job, slot: Slot::Fork(slot), server: other.unwrap_or(server) };
            self.join(fork);
            forks.push(fork);
        }
        (self.placed.entry(job).planned, self.chosen) = (planned, chosen);
    }

    fn servers_of(&self, job: JobId, ledger: &Ledger) -> impl Iterator<Item = u32> {
        self.placed.get(job).into_iter().flat_map(move |placed| {
            let waiting = placed.queued.iter().filter(move |(slot, _)| ledger.wants(job, *slot));
            waiting.map(|&(_, server)| server).chain(placed.used.iter().copied())
        })
    }

    /// A random server that `is_usable` and that the job has no task on. It is `last` only if there is no other.
    pub fn other_server(
        &mut self,
        job: JobId,
        last: u32,
        is_usable: impl Fn(usize) -> bool,
        ledger: &Ledger,
    ) -> Option<u32> {
        const GUESSES: usize = 8;
        let mut taken: Vec<u32> = self.servers_of(job, ledger).collect();
        taken.sort_unstable();
        let is_open = |server: &u32| is_usable(*server as usize) && taken.binary_search(server).is_err();
        let is_other = |server: &u32| *server != last && is_open(server);
        let servers = ledger.servers_for(job);
        (0..GUESSES).map(|_| servers.at(pick(self.retries.uniform(), servers.count())) as u32).find(is_other).or_else(
            || {
                let others: Vec<u32> = servers.iter().map(|server| server as u32).filter(is_other).collect();
                others.get(pick(self.retries.uniform(), others.len().max(1))).copied().or(Some(last).filter(is_open))
            },
        )
    }

    /// What is known of a `job`, if queued tasks are tracked.
    #[inline(always)]
    fn of(&mut self, job: JobId) -> Option<&mut Placed> {
        if self.tracks_queued { self.placed.get_mut(job) } else { None }
    }

    #[inline(always)]
    pub fn join(&mut self, Fork { job, slot, server }: Fork) {
        if let Some(placed) = self.of(job) {
            placed.queued.push((slot, server));
            self.placer.lengths().into_iter().for_each(|lengths| lengths.lengthen(server as usize));
        }
    }

    /// Some `forks` of a `job` leave their queues and start. Each counts in the length until it ends.
    #[inline(always)]
    pub fn start(&mut self, job: JobId, forks: &[Fork]) {
        let tracks_used = self.tracks_used;
        let Some(placed) = self.of(job) else { return };
        for &fork in forks {
            if placed.dequeue(fork) && tracks_used {
                placed.used.push(fork.server);
            }
        }
    }

    /// A task leaves its queue, and does not start there.
    #[inline(always)]
    pub fn leave(&mut self, fork: Fork) {
        if self.of(fork.job).is_some_and(|placed| placed.dequeue(fork)) {
            self.placer.leave(fork.server);
        }
    }

    /// A task that ran is back in the queue of its server.
    pub fn rejoin(&mut self, fork: Fork) {
        if self.tracks_queued {
            // A job that is done may have been forgotten while the task ran on.
            self.placed.entry(fork.job).used.retain(|&server| server != fork.server);
            self.placer.leave(fork.server);
            self.join(fork);
        }
    }

    /// Takes the job's tasks that will never start out of the lengths of the queues.
    #[inline(always)]
    pub fn withdraw(&mut self, job: JobId, ledger: &Ledger) {
        let Some(lengths) = self.placer.lengths() else { return };
        if ledger.jobs.get(job).is_some_and(Account::wants_every_fork) {
            return;
        }
        if let Some(Placed { queued, .. }) = self.placed.get_mut(job).filter(|it| !it.queued.is_empty()) {
            let unwanted = queued.extract_if(.., |(slot, _)| !ledger.wants(job, *slot));
            unwanted.for_each(|(_, server)| lengths.shorten(server as usize));
        }
    }

    /// A task of a `job` has ended on a `server`.
    #[inline(always)]
    pub fn ended(&mut self, job: JobId, server: usize, ledger: &Ledger) {
        if self.tracks_queued {
            self.forget_task(job, server, ledger);
        }
    }

    #[inline(never)]
    fn forget_task(&mut self, job: JobId, server: usize, ledger: &Ledger) {
        if self.tracks_used
            && !ledger.servers.is_up(server)
            && let Some(placed) = self.placed.get_mut(job)
        {
            placed.used.retain(|&it| it as usize != server);
        }
        self.placer.leave(server as u32);
        self.withdraw(job, ledger);
    }
}
