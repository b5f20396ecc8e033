//! Task times for the event engine, drawn in vectors before the tasks start.

use super::Workload;
use super::workload::{draw_one, draw_tasks};
use crate::error::Result;
use crate::model::feature::{HasFeatures, Method};
use crate::numerics::random::{Purpose, Stream, UniformBlock};
use crate::simulator::cluster::{JobId, Start};

/// About so many are drawn at once.
const BATCH: usize = 256;

/// The times of every slot of some consecutive jobs, which are those that `Draws` would give one by one.
pub struct PrefetchedTimes {
    service: UniformBlock,
    size: Stream,
    group: Stream,
    r_f: usize,
    first: JobId,
    times: Vec<f64>,
    delays: Vec<f64>,
}

impl PrefetchedTimes {
    /// `None` unless a task's time depends only on its job's number and its slot, and most slots are used.
    pub fn new(workload: &Workload, replication: usize) -> Option<Self> {
        let (system, stream) = (&workload.system, |purpose| Stream::new(workload.seed, replication, purpose));
        (system.suits(Method::Prefetch) && system.r_f <= 2 * system.r).then(|| Self {
            service: UniformBlock::new(workload.seed, replication..replication + 1, Purpose::Service, system.r_f),
            size: stream(Purpose::Size),
            group: stream(Purpose::Group),
            r_f: system.r_f,
            first: 0,
            times: Vec::new(),
            delays: Vec::new(),
        })
    }

    /// No job before the `oldest` will start a task.
    #[inline(always)]
    pub fn time(&mut self, workload: &Workload, task: &Start, oldest: JobId) -> Result<f64> {
        loop {
            match self.times.get((task.job - self.first) as usize * self.r_f + task.slot) {
                Some(&time) => return Ok(time),
                None => self.extend(workload, oldest)?,
            }
        }
    }

    #[inline(never)]
    fn extend(&mut self, workload: &Workload, oldest: JobId) -> Result<()> {
        let spent = (oldest - self.first) as usize * self.r_f;
        if 2 * spent >= self.times.len() {
            self.times.drain(..spent.min(self.times.len()));
            self.first = oldest;
        }
        let (kept, r_f, system) = (self.times.len(), self.r_f, &workload.system);
        let next = self.first + (kept / r_f) as JobId;
        self.times.resize(kept + BATCH.next_multiple_of(r_f), 0.0);
        let times = &mut self.times[kept..];
        self.service.fill(next, times);
        draw_tasks(&system.task, times, &mut self.delays, |i| self.group.uniform(next + (i / r_f) as JobId, 0))?;
        if let Some(sizes) = &system.job_size {
            for (job, times) in (next..).zip(times.chunks_mut(r_f)) {
                let size = draw_one(sizes, self.size.uniform(job, 0), "job_size")?;
                times.iter_mut().for_each(|time| *time *= size);
            }
        }
        times.iter_mut().zip(&self.delays).for_each(|(time, delay)| *time += delay);
        Ok(())
    }
}
