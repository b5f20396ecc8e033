//! The servers in order of the tasks that are queued or running at each.

use std::collections::BTreeMap;

use crate::cluster::{Cluster, Job, JobId};
use crate::random::pick;

pub struct ShortestQueue {
    /// Shortest first.
    servers: Vec<u32>,
    /// Each server's place in that order, and its length.
    places: Vec<(usize, usize)>,
    /// For each length, where in that order the longer queues begin.
    ends: Vec<usize>,
    /// For each job that has tasks in queues, the server of each slot that still has one.
    queued: BTreeMap<JobId, Vec<Option<u32>>>,
}

impl ShortestQueue {
    pub fn new(n: usize) -> Self {
        let places = (0..n).map(|place| (place, 0)).collect();
        Self { servers: (0..n as u32).collect(), places, ends: vec![n], queued: BTreeMap::new() }
    }

    /// Adds the job's servers to the empty `chosen`. `uniform` is a number for each slot.
    pub fn place(&mut self, job: &Job, uniform: impl Fn(usize) -> f64, chosen: &mut Vec<u32>) {
        for slot in 0..job.r_f() {
            let equals = self.ends[self.places[self.servers[slot] as usize].1] - slot;
            self.swap(slot, slot + pick(uniform(slot), equals));
            chosen.push(self.servers[slot]);
        }
        chosen.iter().for_each(|&server| self.lengthen(server as usize));
        self.queued.insert(job.id(), chosen.iter().copied().map(Some).collect());
    }

    /// The task goes on counting until its server is free.
    pub fn started(&mut self, job: JobId, slot: usize) {
        self.queued.entry(job).and_modify(|slots| slots[slot] = None);
    }

    /// Stops counting the job's tasks that will never start.
    pub fn withdraw(&mut self, job: JobId, cluster: &Cluster) {
        let Some(mut slots) = self.queued.remove(&job) else { return };
        for (slot, server) in slots.iter_mut().enumerate() {
            if let Some(server) = server.take_if(|_| !cluster.wants(job, slot)) {
                self.shorten(server as usize);
            }
        }
        if slots.iter().any(Option::is_some) {
            self.queued.insert(job, slots);
        }
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.servers.swap(a, b);
        [a, b].into_iter().for_each(|place| self.places[self.servers[place] as usize].0 = place);
    }

    fn lengthen(&mut self, server: usize) {
        let (place, length) = self.places[server];
        self.ends[length] -= 1;
        self.swap(place, self.ends[length]);
        self.places[server].1 += 1;
        self.ends.resize(self.ends.len().max(length + 2), self.servers.len());
    }

    pub fn shorten(&mut self, server: usize) {
        let (place, length) = self.places[server];
        self.swap(place, self.ends[length - 1]);
        self.ends[length - 1] += 1;
        self.places[server].1 -= 1;
    }
}
