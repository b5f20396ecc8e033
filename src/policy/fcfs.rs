//! A first-come-first-served queue at every server.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::Policy;
use super::placement::Placer;
use crate::cluster::{self, Cluster, Job, JobId};
use crate::random::Stream;

/// Ordered oldest job first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    job: JobId,
    slot: u32,
    server: u32,
}

pub struct Fcfs {
    placer: Placer,
    ties: Stream,
    /// They are placed once the tasks that end at this instant have left their servers.
    arrived: Vec<Job>,
    chosen: Vec<u32>,
    /// A withdrawn or cancelled task stays until it reaches the head, and is dropped there.
    queues: Vec<VecDeque<Task>>,
    /// Free servers whose queues are yet to be looked at.
    freed: Vec<usize>,
    /// The head of each free server's queue.
    ready: BinaryHeap<Reverse<Task>>,
    candidates: Vec<Task>,
}

impl Fcfs {
    pub fn new(n: usize, placer: Placer, ties: Stream) -> Self {
        Self {
            placer,
            ties,
            arrived: Vec::new(),
            chosen: Vec::new(),
            queues: vec![VecDeque::new(); n],
            freed: Vec::new(),
            ready: BinaryHeap::new(),
            candidates: Vec::new(),
        }
    }

    fn fork_arrived(&mut self, cluster: &Cluster) {
        for job in self.arrived.drain(..) {
            self.placer.place(&job, &mut self.chosen);
            for (slot, &server) in (0..).zip(&self.chosen) {
                let queue = &mut self.queues[server as usize];
                queue.push_back(Task { job: job.id(), slot, server });
                if queue.len() == 1 && cluster.is_free(server as usize) {
                    self.freed.push(server as usize);
                }
            }
        }
    }

    /// Moves the ready tasks of the oldest job that has any into `candidates`.
    fn gather_oldest(&mut self, cluster: &Cluster) -> Option<JobId> {
        for server in self.freed.drain(..) {
            let queue = &mut self.queues[server];
            while queue.front().is_some_and(|task| !cluster.wants(task.job, task.slot as usize)) {
                queue.pop_front();
            }
            self.ready.extend(queue.front().copied().map(Reverse));
        }
        let job = self.ready.peek()?.0.job;
        self.candidates.clear();
        while let Some(&Reverse(task)) = self.ready.peek().filter(|task| task.0.job == job) {
            self.ready.pop();
            // A task of no length may have made it needless since it came to the head.
            match cluster.wants(job, task.slot as usize) {
                true => self.candidates.push(task),
                false => self.freed.push(task.server as usize),
            }
        }
        Some(job)
    }
}

impl Policy for Fcfs {
    fn on_arrival(&mut self, job: Job, _: &Cluster) {
        self.arrived.push(job);
    }

    fn on_task_end(&mut self, task: cluster::Task, _: bool, cluster: &Cluster) {
        if let Some(lengths) = self.placer.lengths() {
            lengths.withdraw(task.job(), cluster);
        }
    }

    fn on_free(&mut self, server: usize, _: &Cluster) {
        if let Some(lengths) = self.placer.lengths() {
            lengths.shorten(server);
        }
        if !self.queues[server].is_empty() {
            self.freed.push(server);
        }
    }

    /// Going job by job lets a task of no length end before the next job is looked at.
    fn schedule(&mut self, cluster: &mut Cluster) {
        self.fork_arrived(cluster);
        while let Some(job) = self.gather_oldest(cluster) {
            let mut wanted = cluster.job(job).map_or(0, |job| job.unstarted());
            for (task, left) in self.candidates.iter().zip((1..=self.candidates.len()).rev()) {
                let (slot, server) = (task.slot as usize, task.server as usize);
                self.queues[server].pop_front();
                // Taking each with probability wanted / left gives a uniformly random subset.
                if wanted >= left || self.ties.uniform(job, slot) * (left as f64) < wanted as f64 {
                    cluster.start_at(job, Some(slot), server);
                    self.placer.lengths().into_iter().for_each(|lengths| lengths.started(job, slot));
                    wanted -= 1;
                } else if !self.queues[server].is_empty() {
                    self.freed.push(server);
                }
            }
            if let Some(lengths) = self.placer.lengths().filter(|_| wanted == 0) {
                lengths.withdraw(job, cluster);
            }
            if !self.candidates.is_empty() {
                return;
            }
        }
    }
}
