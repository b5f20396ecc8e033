//! Task times that are drawn before their tasks start, many at a time.

use fearless_simd::prelude::*;

use crate::error::Result;
use crate::model::{Cancel, System};
use crate::numerics::{LANES, Lanes, simd};
use crate::simulator::cluster::{JobId, Occupant};
use crate::simulator::engine::{recursion::Selector, times::SlotTimes};

/// About this many times are drawn at once.
const PREFETCHED: usize = 256;

/// The times of every slot of the jobs from `first` on.
pub struct PrefetchedTimes {
    slots: SlotTimes<1>,
    first: JobId,
    times: Vec<f64>,
    /// It is `None` unless a job is sure to cancel at once the tasks that it no longer needs.
    run_times: Option<RunTimes>,
}

/// X(k:r) of each of those jobs.
struct RunTimes {
    of_jobs: Vec<f64>,
    kth: Selector,
    /// The times of some jobs, with a lane for each.
    rows: Vec<Lanes>,
}

impl PrefetchedTimes {
    pub fn new(system @ &System { r_f, r, k, ref conditions, .. }: &System, seed: u64, replication: usize) -> Self {
        let any_k_suffice = k < r && r == r_f && system.completion.is_none() && conditions.failures.is_none();
        let stops_at_once = conditions.cancel == Cancel::All && system.stopping.is_none();
        // Elsewhere too few jobs start their tasks together. Very wide ones would be drawn too far ahead.
        let is_worth_it = (system.is_gang() || system.is_grouped()) && r <= PREFETCHED * LANES;
        let run_times = (any_k_suffice && stops_at_once && is_worth_it).then(|| RunTimes {
            of_jobs: Vec::new(),
            kth: Selector::new(k, r),
            rows: vec![Lanes::ZERO; r],
        });
        Self { slots: SlotTimes::new(system, seed, replication), first: 0, times: Vec::new(), run_times }
    }

    /// The times of the `r_f` slots of a `job`, unless they have yet to be drawn.
    #[inline(always)]
    pub fn of_job(&self, job: JobId, r_f: usize) -> Option<&[f64]> {
        self.times.get((job - self.first) as usize * r_f..)?.get(..r_f)
    }

    /// How long a `job` takes if its tasks start together, if any that would end later is sure to be cancelled.
    #[inline(always)]
    pub fn run_time(&self, job: JobId) -> Option<f64> {
        self.run_times.as_ref()?.of_jobs.get((job - self.first) as usize).copied()
    }

    /// The time of a `task`. No job before the `oldest` will start one.
    #[inline(always)]
    pub fn time(&mut self, system: &System, task: &Occupant, oldest: JobId) -> Result<&f64> {
        while self.of_job(task.job, system.r_f).is_none() {
            self.extend(system, oldest)?;
        }
        Ok(&self.times[(task.job - self.first) as usize * system.r_f + task.assignment.slot as usize])
    }

    #[inline(never)]
    fn extend(&mut self, system: &System, oldest: JobId) -> Result<()> {
        let (r_f, spent) = (system.r_f, (oldest - self.first) as usize);
        if 2 * spent * r_f >= self.times.len() {
            self.times.drain(..self.times.len().min(spent * r_f));
            self.run_times.iter_mut().for_each(|it| _ = it.of_jobs.drain(..it.of_jobs.len().min(spent)));
            self.first = oldest;
        }
        let jobs = PREFETCHED.div_ceil(r_f).next_multiple_of(if self.run_times.is_some() { LANES } else { 1 });
        let kept = self.times.len();
        self.times.resize(kept + jobs * r_f, 0.0);
        self.slots.draw(system, self.first + (kept / r_f) as JobId, &mut self.times[kept..])?;
        self.run_times.iter_mut().for_each(|run_times| run_times.extend(&self.times[kept..]));
        Ok(())
    }
}

impl RunTimes {
    /// Adds those of the jobs with these `times`, which fill whole vectors.
    fn extend(&mut self, times: &[f64]) {
        let r = self.rows.len();
        simd::dispatch!(simd => for jobs in times.chunks_exact(LANES * r) {
            let jobs: [&[f64]; LANES] = std::array::from_fn(|lane| &jobs[lane * r..][..r]);
            for (slot, row) in self.rows[..r].iter_mut().enumerate() {
                row.0 = jobs.map(|times| times[slot]);
            }
            self.of_jobs.extend(self.kth.select(simd, &self.rows).to_array());
        });
    }
}
