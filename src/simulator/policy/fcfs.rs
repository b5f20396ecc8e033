//! A first-come-first-served queue at every server.

use std::collections::{HashSet, VecDeque};

use super::Policy;
use super::forks::{Fork, Forks};
use super::queues::Queues;
use crate::model::system::{Busy, System};
use crate::numerics::random::Stream;
use crate::simulator::cluster::{Cluster, Job, JobId, RESTART, Task};

/// Tasks that are sent out once all else at this instant has happened.
#[derive(Clone, Copy)]
enum Dispatch {
    Arrival(Job),
    Hedge(Job),
    /// From the server that it names.
    Lost(Fork),
}

pub struct Fcfs {
    forks: Forks,
    ties: Stream,
    busy: Busy,
    retries: bool,
    dispatches: VecDeque<Dispatch>,
    /// Lost tasks that no server can take until one of those that are down returns.
    stranded: Vec<Fork>,
    down: HashSet<usize>,
    queues: Queues,
    scratch: Vec<Fork>,
}

impl Fcfs {
    pub fn new(system: &System, forks: Forks, ties: Stream) -> Self {
        let (busy, retries, queues) = (system.conditions.busy, system.conditions.retries(), Queues::new(system.n));
        let (dispatches, stranded, down, scratch) = Default::default();
        Self { forks, ties, busy, retries, dispatches, stranded, down, queues, scratch }
    }

    fn dispatch(&mut self, dispatch: Dispatch, cluster: &mut Cluster) {
        let mut forks = std::mem::take(&mut self.scratch);
        forks.clear();
        match dispatch {
            Dispatch::Arrival(job) => self.forks.on_arrival(&job, cluster, &mut forks),
            Dispatch::Hedge(job) => self.forks.on_hedge(&job, cluster, &mut forks),
            Dispatch::Lost(fork) => forks.extend(self.redirect(fork, cluster)),
        }
        for &fork in &forks {
            let is_open = self.queues.is_open(fork.server as usize, cluster);
            if !cluster.is_up(fork.server as usize) {
                self.forks.leave(fork, false);
                self.dispatches.push_front(Dispatch::Lost(fork));
            } else if self.busy == Busy::Reject && !is_open {
                self.forks.leave(fork, false);
                lose(fork, cluster);
            } else {
                self.queues.join(fork, is_open);
            }
        }
        self.scratch = forks;
    }

    /// Where a task that was lost goes next, if anywhere.
    fn redirect(&mut self, fork: Fork, cluster: &mut Cluster) -> Option<Fork> {
        if !self.retries || cluster.job(fork.job).is_none() {
            lose(fork, cluster);
            return None;
        }
        cluster.wants(fork.job, fork.slot as usize).then_some(())?;
        let other = self.forks.other_server(fork.job, fork.server, |server| cluster.is_up(server), cluster);
        let sent = other.map(|server| Fork { server, ..fork }).inspect(|&fork| self.forks.join(fork));
        self.stranded.extend(sent.is_none().then_some(fork));
        sent
    }

    /// Says whether there was a job with tasks that could start.
    #[inline(always)]
    fn start_any(&mut self, cluster: &mut Cluster) -> bool {
        while self.queues.has_ready() {
            if self.start_oldest(cluster) {
                return true;
            }
        }
        false
    }

    /// The same for the oldest job that has tasks ready. A task of no length may have made them needless.
    fn start_oldest(&mut self, cluster: &mut Cluster) -> bool {
        let ready = self.queues.oldest();
        let (job, count, mut has_started) = (ready[0].job, ready.len(), false);
        let mut lottery =
            cluster.contested(job).map(|wanted| (wanted, ready.iter().filter(|it| !it.is_retry()).count()));
        for _ in 0..count {
            let task = self.queues.pop();
            let (slot, server) = (task.slot as usize, task.server as usize);
            let mut starts = cluster.wants(job, slot);
            if let Some((wanted, left)) = lottery.as_mut().filter(|_| starts && !task.is_retry()) {
                // Taking each with probability wanted / left gives a uniformly random subset.
                starts = wanted >= left || self.ties.uniform(job, slot) * (*left as f64) < *wanted as f64;
                (*wanted, *left) = (*wanted - usize::from(starts), *left - 1);
            }
            match starts {
                true if task.is_retry() => cluster.restart(job, slot, server),
                true => cluster.start_at(job, Some(slot), server),
                false => {}
            }
            if !starts || self.busy == Busy::Share {
                self.queues.call_next(server, cluster);
            }
            self.forks.leave(task, starts);
            has_started |= starts;
        }
        self.queues.tidy();
        self.forks.withdraw(job, cluster);
        has_started
    }

    /// Sends out the tasks that wait for that, and starts those of one job.
    fn dispatch_and_start(&mut self, cluster: &mut Cluster) {
        while let Some((job, task, server)) = cluster.lost.pop() {
            let (slot, server) = ((RESTART + task) as u32, server as u32);
            self.dispatches.push_front(Dispatch::Lost(Fork { job, slot, server }));
        }
        // Where no task waits, each job must find the servers as the one before has left them.
        while self.busy == Busy::Queue || !self.start_any(cluster) {
            while let Some(dispatch) = self.dispatches.pop_front() {
                self.dispatch(dispatch, cluster);
                if self.busy != Busy::Queue && !matches!(self.dispatches.front(), Some(Dispatch::Lost(_))) {
                    break;
                }
            }
            if cluster.has_news() || self.start_any(cluster) || self.dispatches.is_empty() {
                return;
            }
        }
    }
}

fn lose(Fork { job, slot, .. }: Fork, cluster: &mut Cluster) {
    if cluster.wants(job, slot as usize) {
        cluster.lose(job, slot as usize);
    }
}

impl Policy for Fcfs {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        self.dispatches.push_back(Dispatch::Arrival(job));
    }

    /// The only timers are hedges.
    fn on_timer(&mut self, job: JobId, cluster: &Cluster) {
        self.dispatches.extend(cluster.job(job).map(Dispatch::Hedge));
    }

    #[inline(always)]
    fn on_task_end(&mut self, task: Task, _: bool, cluster: &Cluster) {
        self.forks.ended(task.job(), task.server(), cluster);
    }

    fn on_failure(&mut self, job: Job, cluster: &Cluster) {
        self.forks.withdraw(job.id(), cluster);
    }

    #[inline(always)]
    fn on_free(&mut self, server: usize, cluster: &Cluster) {
        self.queues.call_next(server, cluster);
        if !self.down.is_empty() && self.down.remove(&server) {
            self.dispatches.extend(self.stranded.drain(..).map(Dispatch::Lost));
        }
    }

    fn on_taken(&mut self, server: usize, _: &Cluster) {
        self.down.insert(server);
        for fork in self.queues.drain(server) {
            self.forks.leave(fork, false);
            self.dispatches.push_back(Dispatch::Lost(fork));
        }
    }

    /// Going job by job lets a task of no length end before the next job is looked at.
    #[inline(always)]
    fn schedule(&mut self, cluster: &mut Cluster) {
        if self.dispatches.is_empty() && cluster.lost.is_empty() {
            self.start_any(cluster);
        } else {
            self.dispatch_and_start(cluster);
        }
    }
}
