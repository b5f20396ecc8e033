//! A first-come-first-served queue at every server.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::Policy;
use crate::cluster::{Cluster, JobId};
use crate::random::{Stream, pick};
use crate::system::System;

/// Ordered oldest job first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    job: JobId,
    slot: u32,
    server: u32,
}

pub struct Fcfs {
    r_f: usize,
    /// The number of fixed groups, or `None` to pick servers at random.
    groups: Option<usize>,
    placements: Stream,
    ties: Stream,
    /// All servers, in the order that the last job's shuffle left them.
    deck: Vec<u32>,
    /// A withdrawn or cancelled task stays until it reaches the head, and is dropped there.
    queues: Vec<VecDeque<Task>>,
    /// Free servers whose queues are yet to be looked at.
    freed: Vec<usize>,
    /// The head of each free server's queue.
    ready: BinaryHeap<Reverse<Task>>,
    candidates: Vec<Task>,
}

impl Fcfs {
    pub fn new(system: &System, placements: Stream, ties: Stream) -> Self {
        Self {
            r_f: system.r_f,
            groups: system.is_grouped().then(|| system.groups()),
            placements,
            ties,
            deck: (0..system.n as u32).collect(),
            queues: vec![VecDeque::new(); system.n],
            freed: Vec::new(),
            ready: BinaryHeap::new(),
            candidates: Vec::new(),
        }
    }

    /// Picks the job's servers, and returns where in the deck they begin.
    fn place(&mut self, job: JobId) -> usize {
        if let Some(groups) = self.groups {
            return pick(self.placements.uniform(job, 0), groups) * self.r_f;
        }
        for slot in 0..self.r_f {
            let other = slot + pick(self.placements.uniform(job, slot), self.deck.len() - slot);
            self.deck.swap(slot, other);
        }
        0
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
    fn on_arrival(&mut self, job: JobId, cluster: &Cluster) {
        let first = self.place(job);
        for (slot, &server) in (0..).zip(&self.deck[first..first + self.r_f]) {
            let queue = &mut self.queues[server as usize];
            queue.push_back(Task { job, slot, server });
            if queue.len() == 1 && cluster.is_free(server as usize) {
                self.freed.push(server as usize);
            }
        }
    }

    fn on_free(&mut self, server: usize) {
        if !self.queues[server].is_empty() {
            self.freed.push(server);
        }
    }

    fn start_next(&mut self, cluster: &mut Cluster) {
        while let Some(job) = self.gather_oldest(cluster) {
            let mut wanted = cluster.may_start(job);
            for (task, left) in self.candidates.iter().zip((1..=self.candidates.len()).rev()) {
                let (slot, server) = (task.slot as usize, task.server as usize);
                self.queues[server].pop_front();
                // Taking each with probability wanted / left gives a uniformly random subset.
                if wanted >= left || self.ties.uniform(job, slot) * (left as f64) < wanted as f64 {
                    cluster.start(job, slot, server);
                    wanted -= 1;
                } else if !self.queues[server].is_empty() {
                    self.freed.push(server);
                }
            }
            if !self.candidates.is_empty() {
                return;
            }
        }
    }
}
