//! A first-come-first-served queue at every server.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet, VecDeque};

use super::Policy;
use super::forks::{Fork, Forks};
use crate::cluster::{Cluster, Job, JobId, RESTART, Task};
use crate::random::Stream;
use crate::system::{Busy, System};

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
    /// A withdrawn or cancelled task stays until it reaches the head, and is dropped there.
    queues: Vec<VecDeque<Fork>>,
    /// Free servers whose queues are yet to be looked at.
    freed: Vec<usize>,
    /// The head of each free server's queue.
    ready: BinaryHeap<Reverse<Fork>>,
    scratch: Vec<Fork>,
}

impl Fcfs {
    pub fn new(system: &System, forks: Forks, ties: Stream) -> Self {
        let (busy, retries, queues) =
            (system.conditions.busy, system.conditions.retries(), vec![VecDeque::new(); system.n]);
        let (dispatches, stranded, down, freed, ready, scratch) = Default::default();
        Self { forks, ties, busy, retries, dispatches, stranded, down, queues, freed, ready, scratch }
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
            let server = fork.server as usize;
            if !cluster.is_up(server) {
                self.forks.leave(fork, false);
                self.dispatches.push_front(Dispatch::Lost(fork));
            } else if self.busy == Busy::Reject && !(cluster.is_free(server) && self.queues[server].is_empty()) {
                self.forks.leave(fork, false);
                lose(fork, cluster);
            } else {
                self.queues[server].push_back(fork);
                self.freed.extend((self.queues[server].len() == 1 && cluster.is_free(server)).then_some(server));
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

    /// Moves the ready tasks of the oldest job that has any into `scratch`.
    fn gather_oldest(&mut self, cluster: &Cluster) -> Option<JobId> {
        for server in self.freed.drain(..) {
            let queue = &mut self.queues[server];
            while queue.front().is_some_and(|task| !cluster.wants(task.job, task.slot as usize)) {
                queue.pop_front();
            }
            self.ready.extend(queue.front().copied().map(Reverse));
        }
        let job = self.ready.peek()?.0.job;
        self.scratch.clear();
        while let Some(&Reverse(task)) = self.ready.peek().filter(|task| task.0.job == job) {
            self.ready.pop();
            // A task of no length may have made it needless since it came to the head.
            match cluster.wants(job, task.slot as usize) {
                true => self.scratch.push(task),
                false => self.freed.push(task.server as usize),
            }
        }
        Some(job)
    }

    /// Says whether there was a job with tasks that could start.
    fn start_oldest(&mut self, cluster: &mut Cluster) -> bool {
        while let Some(job) = self.gather_oldest(cluster) {
            let mut wanted = cluster.allowed(job);
            let mut left = self.scratch.partition_point(|task| (task.slot as usize) < RESTART);
            for &task in &self.scratch {
                let (slot, server) = (task.slot as usize, task.server as usize);
                self.queues[server].pop_front();
                // Taking each with probability wanted / left gives a uniformly random subset.
                let starts = wanted >= left || self.ties.uniform(job, slot) * (left as f64) < wanted as f64;
                if slot >= RESTART {
                    cluster.restart(job, slot, server);
                } else if starts {
                    cluster.start_at(job, Some(slot), server);
                    wanted -= 1;
                }
                if !self.queues[server].is_empty() && cluster.is_free(server) {
                    self.freed.push(server);
                }
                self.forks.leave(task, starts);
                left = left.saturating_sub(1);
            }
            if wanted == 0 {
                self.forks.withdraw(job, cluster);
            }
            if !self.scratch.is_empty() {
                return true;
            }
        }
        false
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

    fn on_task_end(&mut self, task: Task, _: bool, cluster: &Cluster) {
        self.forks.ended(task.job(), task.server(), cluster);
    }

    fn on_failure(&mut self, job: Job, cluster: &Cluster) {
        self.forks.withdraw(job.id(), cluster);
    }

    fn on_free(&mut self, server: usize, _: &Cluster) {
        if !self.queues[server].is_empty() {
            self.freed.push(server);
        }
        if !self.down.is_empty() && self.down.remove(&server) {
            self.dispatches.extend(self.stranded.drain(..).map(Dispatch::Lost));
        }
    }

    fn on_taken(&mut self, server: usize, _: &Cluster) {
        self.down.insert(server);
        self.freed.retain(|&other| other != server);
        for fork in self.queues[server].drain(..) {
            self.forks.leave(fork, false);
            self.dispatches.push_back(Dispatch::Lost(fork));
        }
    }

    /// Going job by job lets a task of no length end before the next job is looked at.
    fn schedule(&mut self, cluster: &mut Cluster) {
        while let Some((job, task, server)) = cluster.lost.pop() {
            self.dispatches.push_front(Dispatch::Lost(Fork {
                job,
                slot: (RESTART + task) as u32,
                server: server as u32,
            }));
        }
        // Where no task waits, each job must find the servers as the one before has left them.
        while self.busy == Busy::Queue || !self.start_oldest(cluster) {
            while let Some(dispatch) = self.dispatches.pop_front() {
                self.dispatch(dispatch, cluster);
                if self.busy != Busy::Queue && !matches!(self.dispatches.front(), Some(Dispatch::Lost(_))) {
                    break;
                }
            }
            if cluster.has_news() || self.start_oldest(cluster) || self.dispatches.is_empty() {
                return;
            }
        }
    }
}
