//! A value for each of the recent jobs.

use std::ops::Range;

use crate::simulator::cluster::JobId;

/// The values of consecutive jobs, of which the oldest are forgotten first.
///
/// It is a ring whose length is a power of two. A later job takes over a value, and so allocates nothing.
#[derive(Default)]
pub struct Recent<T> {
    jobs: Range<JobId>,
    ring: Vec<T>,
}

impl<T: Default> Recent<T> {
    fn place(&self, job: JobId) -> usize {
        job as usize & self.ring.len().wrapping_sub(1)
    }

    pub fn get(&self, job: JobId) -> Option<&T> {
        self.jobs.contains(&job).then(|| &self.ring[self.place(job)])
    }

    #[inline(always)]
    pub fn get_mut(&mut self, job: JobId) -> Option<&mut T> {
        let place = self.place(job);
        self.jobs.contains(&job).then(|| &mut self.ring[place])
    }

    /// The value of a `job`. If that is new or was forgotten, it and the jobs in between get empty ones.
    #[inline(always)]
    pub fn entry(&mut self, job: JobId) -> &mut T {
        let Range { start, end } = if self.jobs.is_empty() { job..job } else { self.jobs.clone() };
        let jobs = start.min(job)..end.max(job + 1);
        if jobs.end - jobs.start > self.ring.len() as u64 {
            self.grow((jobs.end - jobs.start) as usize);
        }
        self.jobs = jobs;
        let place = self.place(job);
        &mut self.ring[place]
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        let mut ring = Vec::from_iter(std::iter::repeat_with(T::default).take(count.next_power_of_two()));
        for job in self.jobs.clone() {
            let (from, to) = (self.place(job), job as usize % ring.len());
            ring[to] = std::mem::take(&mut self.ring[from]);
        }
        self.ring = ring;
    }

    /// Forgets the oldest job, if that `is_over`. It gives the job's value, which the caller must leave empty.
    #[inline(always)]
    pub fn pop_if(&mut self, is_over: impl Fn(JobId) -> bool) -> Option<&mut T> {
        (!self.jobs.is_empty() && is_over(self.jobs.start)).then_some(())?;
        let place = self.place(self.jobs.start);
        self.jobs.start += 1;
        Some(&mut self.ring[place])
    }
}
