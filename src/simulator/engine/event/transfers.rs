//! The bytes of each job, and the results that the master fetches for it.

use std::collections::VecDeque;

use crate::simulator::cluster::JobId;

/// The transfers of the jobs that have not left, and the sums of those that have.
#[derive(Default)]
pub struct Transfers {
    jobs: VecDeque<OfJob>,
    first: JobId,
    /// The bytes that the jobs which have left have received and sent.
    pub bytes: [f64; 2],
    /// The job and the server of each fetch, by its number; and the numbers that are free.
    fetches: Vec<(JobId, usize)>,
    spare: Vec<u32>,
}

/// The transfers of one job.
#[derive(Default)]
pub struct OfJob {
    pub bytes: [f64; 2],
    /// The results that it has taken, and that are still on their servers.
    pub results: Vec<Held>,
    /// The numbers of its fetches, and how many of those are under way.
    pub fetches: Vec<u32>,
    pub pending: usize,
}

/// A result that waits to be fetched.
#[derive(Clone, Copy)]
pub struct Held {
    pub task: u32,
    pub server: usize,
    pub bytes: f64,
}

impl Transfers {
    #[inline(always)]
    pub fn of(&mut self, job: JobId) -> &mut OfJob {
        let place = (job - self.first) as usize;
        while place >= self.jobs.len() {
            self.jobs.push_back(OfJob::default());
        }
        &mut self.jobs[place]
    }

    /// The oldest job has left.
    pub fn retire(&mut self) {
        let job = self.jobs.pop_front().unwrap_or_default();
        (self.first, self.bytes) =
            (self.first + 1, [0, 1].map(|direction| self.bytes[direction] + job.bytes[direction]));
        self.spare.extend(job.fetches);
    }

    /// The number of a new fetch from a `server`. It stays with the `job` until that leaves.
    pub fn open(&mut self, job: JobId, server: usize) -> u32 {
        let number = self.spare.pop().unwrap_or(self.fetches.len() as u32);
        self.fetches.resize(self.fetches.len().max(number as usize + 1), (0, 0));
        self.fetches[number as usize] = (job, server);
        let of_job = self.of(job);
        of_job.fetches.push(number);
        of_job.pending += 1;
        number
    }

    /// The job and the server of a fetch.
    pub fn fetch(&self, number: u32) -> (JobId, usize) {
        self.fetches[number as usize]
    }
}
