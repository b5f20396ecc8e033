//! A system whose queues never empty: its capacity, and what a job costs there.

use super::{Engine, Replications, Workload};
use crate::distribution::Law;
use crate::error::Result;
use crate::metric::Metric;
use crate::stats::{Interval, Totals};
use crate::system::{Discipline, System};

const REPLICATIONS: usize = 16;
/// Tasks for each server before measuring. The servers need them to drift apart as far as they will.
const WARMUP_TASKS: u64 = 64;
/// No round is begun that would take the measured tasks past this: a few tenths of a second.
const MOST_TASKS: u64 = 100_000_000;

pub struct Saturation {
    system: System,
    replications: Replications,
    warmup: u64,
    /// Every job arrives at time 0, so its wait is its start.
    first_starts: Vec<f64>,
}

impl Saturation {
    /// Warms up, and measures a first round.
    pub fn new(system: &System, seed: u64, time_scale: f64) -> Result<Self> {
        let workload = Workload { system: system.clone(), seed, gaps: Law::constant(0.0), batch: None, time_scale };
        let mut replications = Replications::new(workload, Engine::Recursion, REPLICATIONS);
        let side_by_side = system.n.div_ceil(system.r) as u64;
        let least = (100_000 / system.r_f as u64).clamp(16, 1000);
        let warmup = WARMUP_TASKS * side_by_side + least;
        replications.warm_up(warmup, &|_| {})?;
        let first_starts = replications.last_waits();
        replications.measure((4 * side_by_side + 2 * least) * REPLICATIONS as u64, &|_| {})?;
        Ok(Self { system: system.clone(), replications, warmup, first_starts })
    }

    /// Doubles the run until its capacity is `good_enough`, or its budget is spent.
    pub fn refine(&mut self, good_enough: impl Fn(Interval) -> bool) -> Result<Interval> {
        while !good_enough(self.capacity()) && 2 * self.replications.jobs() * self.system.r_f as u64 <= MOST_TASKS {
            self.replications.measure(self.replications.jobs(), &|_| {})?;
        }
        Ok(self.capacity())
    }

    fn capacity(&self) -> Interval {
        let time_per_job = match (self.system.discipline, self.estimate(Metric::Cost)) {
            // No server idles, and a sum over all of them is steadier than any one clock.
            (Discipline::Fcfs { .. }, Some(cost)) => cost.map(|cost| cost / self.system.servers_in_use() as f64),
            _ => {
                let jobs = self.replications.jobs() as f64 / REPLICATIONS as f64;
                let starts = self.replications.last_waits().into_iter().zip(&self.first_starts);
                starts.map(|(last, first)| (last - first, jobs)).collect::<Totals>().interval()
            }
        };
        time_per_job.map(f64::recip)
    }

    pub fn estimate(&self, metric: Metric) -> Option<Interval> {
        self.replications.estimate(metric)
    }

    /// The measured jobs, the replications, and the warm-up of each.
    pub fn size(&self) -> (u64, usize, u64) {
        (self.replications.jobs(), REPLICATIONS, self.warmup)
    }
}
