//! The queues that both models share. They say what to start and to cancel, and know no clock.

use std::collections::VecDeque;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct System {
    pub is_gang: bool,
    pub n: usize,
    pub r_f: usize,
    pub r: usize,
    pub k: usize,
    pub arrival_rate: f64,
    pub shift: f64,
    pub jobs: usize,
}

#[derive(Serialize, Deserialize)]
struct Job {
    arrival: f64,
    servers: Vec<usize>,
    finished: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Queues {
    system: System,
    jobs: VecDeque<Job>,
    oldest: usize,
    /// Under gang only the first is used.
    waiting: Vec<VecDeque<usize>>,
    running: Vec<Option<usize>>,
    /// All servers under fcfs, and the free ones under gang.
    pool: Vec<usize>,
    pub latencies: Vec<f64>,
    /// Servers that are to stop, and then those that are to start.
    pub cancels: Vec<usize>,
    pub starts: Vec<usize>,
}

impl Queues {
    pub fn new(system: System) -> Self {
        let (waiting, running, pool) = (vec![VecDeque::new(); system.n], vec![None; system.n], (0..system.n).collect());
        let (jobs, oldest, latencies, cancels, starts) = Default::default();
        Self { system, jobs, oldest, waiting, running, pool, latencies, cancels, starts }
    }

    /// Says whether more are to come.
    pub fn arrive(&mut self, now: f64, rng: &mut Xoshiro256PlusPlus) -> bool {
        let (id, System { is_gang, n, r_f, r, jobs, .. }) = (self.oldest + self.jobs.len(), self.system);
        self.jobs.push_back(Job { arrival: now, servers: Vec::with_capacity(r), finished: 0 });
        if is_gang {
            self.waiting[0].push_back(id);
            self.start_gangs();
        } else {
            if r_f < n {
                let _ = self.pool.partial_shuffle(rng, r_f);
            }
            for place in n - r_f..n {
                self.waiting[self.pool[place]].push_back(id);
                self.start_next(self.pool[place]);
            }
        }
        id + 1 < jobs
    }

    pub fn finish(&mut self, now: f64, server: usize) {
        let id = self.running[server].take().expect("it ran a task");
        let job = &mut self.jobs[id - self.oldest];
        job.finished += 1;
        if job.finished == self.system.k {
            self.latencies.push(now - job.arrival);
            let servers = std::mem::take(&mut job.servers);
            for &other in &servers {
                if self.running[other].take_if(|running| *running == id).is_some() {
                    self.cancels.push(other);
                }
            }
            if self.system.is_gang {
                self.pool.extend(servers);
                self.start_gangs();
            } else {
                servers.into_iter().for_each(|other| self.start_next(other));
            }
            while self.jobs.front().is_some_and(|job| job.finished == self.system.k) {
                self.jobs.pop_front();
                self.oldest += 1;
            }
        } else if !self.system.is_gang {
            self.start_next(server);
        }
    }

    /// The same for a gang's k-th task, whose earlier finishes change nothing.
    pub fn finish_gang(&mut self, now: f64, server: usize) {
        self.jobs[self.running[server].expect("it ran a task") - self.oldest].finished = self.system.k - 1;
        self.finish(now, server);
    }

    fn start(&mut self, id: usize, server: usize) {
        self.running[server] = Some(id);
        self.jobs[id - self.oldest].servers.push(server);
        self.starts.push(server);
    }

    fn start_next(&mut self, server: usize) {
        while self.running[server].is_none()
            && let Some(id) = self.waiting[server].pop_front()
        {
            let job = id.checked_sub(self.oldest).map(|place| &self.jobs[place]);
            if job.is_some_and(|job| job.finished < self.system.k && job.servers.len() < self.system.r) {
                self.start(id, server);
            }
        }
    }

    fn start_gangs(&mut self) {
        while self.pool.len() >= self.system.r
            && let Some(id) = self.waiting[0].pop_front()
        {
            for _ in 0..self.system.r {
                let server = self.pool.pop().expect("r are free");
                self.start(id, server);
            }
        }
    }
}
