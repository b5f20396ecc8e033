//! The recursion: each job's outcome from the times at which its servers come free, with no events.
//!
//! It applies because no job is affected by a later one. The lanes of a vector are replications.

mod fcfs;
mod gang;
mod queues;
mod select;
mod unequal;

use fearless_simd::prelude::*;

use self::queues::{DrawnJob, Queues};
use super::Workload;
use super::gaps::Gaps;
use crate::error::Result;
use crate::model::Discipline;
use crate::numerics::{LANES, Lanes, Purpose, UniformBlock, Vector, simd};
use crate::simulator::engine::outcomes::{Outcomes, Simulator};
use crate::simulator::engine::times::SlotTimes;

/// Rows of task times that are drawn at once. They should fit in the first-level cache.
const CHUNK_ROWS: usize = 128;

pub fn build(workload: &Workload, first_replication: usize) -> Box<dyn Simulator> {
    let system = &workload.system;
    match system.discipline {
        Discipline::Gang { .. } if system.conditions.speeds.is_some() => {
            Box::new(Recursion::new(unequal::Gang::new(system), workload, first_replication))
        }
        Discipline::Gang { release, .. } => {
            Box::new(Recursion::new(gang::Gang::new(system, release), workload, first_replication))
        }
        _ => Box::new(Recursion::new(fcfs::Fcfs::new(workload, first_replication), workload, first_replication)),
    }
}

/// Uniform numbers for a chunk of jobs, `slots` rows to a job.
struct Draws {
    uniforms: UniformBlock,
    slots: usize,
    rows: Vec<Lanes>,
}

impl Draws {
    fn refill(&mut self, first_job: u64, jobs: usize) {
        self.rows.resize(self.rows.len().max(jobs * self.slots), Lanes::ZERO);
        let values = bytemuck::cast_slice_mut(&mut self.rows[..jobs * self.slots]);
        if self.slots > 0 {
            self.uniforms.fill(first_job, values);
        }
    }

    #[inline(always)]
    fn of(&self, job: usize) -> &[Lanes] {
        &self.rows[job * self.slots..][..self.slots]
    }
}

/// A block of replications. It draws jobs in chunks, and has the queues `Q` of a policy serve them.
struct Recursion<Q> {
    queues: Q,
    workload: Workload,
    source: Gaps,
    gaps: Vec<Lanes>,
    slot_times: SlotTimes<LANES>,
    /// r_f rows for each job of the chunk.
    times: Vec<Lanes>,
    placements: Draws,
    ties: Draws,
    next_job: u64,
    /// The last arrival.
    now: Lanes,
    /// When all the jobs so far will be done.
    horizon: Lanes,
}

impl<Q: Queues> Recursion<Q> {
    fn new(queues: Q, workload: &Workload, first_replication: usize) -> Self {
        let draws = |purpose, slots| Draws {
            uniforms: UniformBlock::new(workload.seed, first_replication..first_replication + LANES, purpose, slots),
            slots,
            rows: Vec::new(),
        };
        let (placements, ties) = queues.random_slots();
        Self {
            queues,
            workload: workload.clone(),
            source: Gaps::of_block(workload, first_replication),
            gaps: Vec::new(),
            slot_times: SlotTimes::new(&workload.system, workload.seed, first_replication),
            times: Vec::new(),
            placements: draws(Purpose::Placement, placements),
            ties: draws(Purpose::Tie, ties),
            next_job: 0,
            now: Lanes::ZERO,
            horizon: Lanes::ZERO,
        }
    }

    #[inline(always)]
    fn serve_chunk<S: Simd>(&mut self, simd: S, first_gap: usize, outcomes: &mut [Outcomes]) {
        let (limit, slots) = (self.workload.clock_limit(), self.workload.system.r_f);
        let (mut now, mut horizon) = (self.now.load(simd), self.horizon.load(simd));
        for (i, outcome) in outcomes.iter_mut().enumerate() {
            // Time in which the system is empty is skipped, so a long gap costs no precision.
            now = (now + self.gaps[first_gap + i].load(simd)).min(horizon);
            if now.simd_gt(limit).any_true() {
                self.queues.rebase(&Lanes(now.to_array()));
                (now, horizon) = (Vector::splat(simd, 0.0), horizon - now);
            }
            let delays = self.slot_times.delays.get(i * slots * LANES..).unwrap_or(&[]);
            let times = &self.times[i * slots..][..slots];
            let job = DrawnJob { times, delays, placements: self.placements.of(i), ties: self.ties.of(i) };
            horizon = horizon.max(self.queues.serve(simd, now, job, outcome));
        }
        self.now.store(now);
        self.horizon.store(horizon);
    }
}

impl<Q: Queues> Simulator for Recursion<Q> {
    fn simulate(&mut self, jobs: &mut [Outcomes], _lanes: usize) -> Result<()> {
        self.gaps.resize(jobs.len(), Lanes::ZERO);
        self.source.fill_jobs(&self.workload, self.next_job, &mut self.gaps)?;
        // In equal chunks, as a short one costs nearly as much to set up.
        let slots = self.workload.system.r_f;
        let size = jobs.len().div_ceil((jobs.len() * slots).div_ceil(CHUNK_ROWS).max(1)).max(1);
        self.times.resize(self.times.len().max(size * slots), Lanes::ZERO);
        for (done, chunk) in (0..).step_by(size).zip(jobs.chunks_mut(size)) {
            let (first, count) = (self.next_job, chunk.len());
            let times = bytemuck::cast_slice_mut(&mut self.times[..count * slots]);
            self.slot_times.draw(&self.workload.system, first, times)?;
            self.placements.refill(first, count);
            self.ties.refill(first, count);
            simd::dispatch!(simd => self.serve_chunk(simd, done, chunk));
            self.next_job += count as u64;
        }
        Ok(())
    }
}
