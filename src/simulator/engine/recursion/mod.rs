//! The recursion: each job's outcome from the times at which its servers come free, with no events.
//!
//! It applies because no job is affected by a later one. The lanes of a vector are replications.

mod fcfs;
mod gang;
mod select;
mod unequal;

use fearless_simd::prelude::*;

use super::workload::{draw, draw_tasks};
use super::{Outcomes, Simulator, Workload};
use crate::error::Result;
use crate::model::system::Discipline;
use crate::numerics::random::{Purpose, UniformBlock};
use crate::numerics::simd::{self, LANES, Lanes, Vector};

/// Rows of task times that are drawn at once. They should fit in the first-level cache.
const CHUNK_ROWS: usize = 128;

/// The queues of one policy.
trait Queues: Send {
    /// How many placement numbers and tie-breaking numbers a job needs.
    fn random_slots(&self) -> (usize, usize);

    /// Serves the next job, and returns the time at which it has left all its servers.
    fn serve<S: Simd>(&mut self, simd: S, arrival: Vector<S>, job: JobDraws<'_>, outcome: &mut Outcomes) -> Vector<S>;

    /// Moves the origin of time forward by `elapsed`.
    fn rebase(&mut self, elapsed: &Lanes);
}

/// The random part of a job.
#[derive(Clone, Copy)]
struct JobDraws<'a> {
    /// A task time for each of its r_f slots. Where servers have speeds, it is the work, and any `delays` come on top.
    times: &'a [Lanes],
    delays: &'a [f64],
    placements: &'a [Lanes],
    ties: &'a [Lanes],
}

impl JobDraws<'_> {
    /// Of a task on a server of that speed.
    #[inline(always)]
    fn time(&self, slot: usize, lane: usize, speed: f64) -> f64 {
        self.times[slot].0[lane] / speed + self.delays.get(slot * LANES + lane).unwrap_or(&0.0)
    }
}

pub fn build(workload: &Workload, first_replication: usize) -> Box<dyn Simulator> {
    let system = &workload.system;
    match system.discipline {
        Discipline::Gang { release, .. } if system.conditions.speeds.is_some() => {
            Box::new(Recursion::new(unequal::Gang::new(system, release), workload, first_replication))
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
    fn refill(&mut self, first_job: u64, jobs: usize) -> &mut [f64] {
        self.rows.resize(self.rows.len().max(jobs * self.slots), Lanes::ZERO);
        let values = bytemuck::cast_slice_mut(&mut self.rows[..jobs * self.slots]);
        if self.slots > 0 {
            self.uniforms.fill(first_job, values);
        }
        values
    }

    #[inline(always)]
    fn of(&self, job: usize) -> &[Lanes] {
        &self.rows[job * self.slots..][..self.slots]
    }
}

struct Recursion<Q> {
    queues: Q,
    workload: Workload,
    gap_uniforms: UniformBlock,
    gaps: Vec<Lanes>,
    times: Draws,
    delays: Vec<f64>,
    sizes: Draws,
    groups: Draws,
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
            gap_uniforms: workload.gap_uniforms(first_replication),
            gaps: Vec::new(),
            times: draws(Purpose::Service, workload.system.r_f),
            delays: Vec::new(),
            sizes: draws(Purpose::Size, usize::from(workload.system.job_size.is_some())),
            groups: draws(Purpose::Group, usize::from(workload.system.task.work.groups().is_some())),
            placements: draws(Purpose::Placement, placements),
            ties: draws(Purpose::Tie, ties),
            next_job: 0,
            now: Lanes::ZERO,
            horizon: Lanes::ZERO,
        }
    }

    fn draw_times(&mut self, first_job: u64, jobs: usize) -> Result<()> {
        let (system, width) = (&self.workload.system, self.times.slots * LANES);
        let (times, groups) = (self.times.refill(first_job, jobs), self.groups.refill(first_job, jobs));
        draw_tasks(&system.task, times, &mut self.delays, |i| groups[i / width * LANES + i % LANES])?;
        if let Some(law) = &system.job_size {
            let sizes = self.sizes.refill(first_job, jobs);
            draw(law, sizes).map_err(|error| error.at("job_size"))?;
            for (times, sizes) in times.chunks_mut(width).zip(sizes.chunks(LANES)) {
                times
                    .chunks_mut(LANES)
                    .for_each(|row| row.iter_mut().zip(sizes).for_each(|(time, size)| *time *= size));
            }
        }
        if system.conditions.speeds.is_none() {
            times.iter_mut().zip(self.delays.drain(..)).for_each(|(time, delay)| *time += delay);
        }
        Ok(())
    }

    #[inline(always)]
    fn serve_chunk<S: Simd>(&mut self, simd: S, first_gap: usize, outcomes: &mut [Outcomes]) {
        let limit = self.workload.clock_limit();
        let (mut now, mut horizon) = (self.now.load(simd), self.horizon.load(simd));
        for (i, outcome) in outcomes.iter_mut().enumerate() {
            // Time in which the system is empty is skipped, so a long gap costs no precision.
            now = (now + self.gaps[first_gap + i].load(simd)).min(horizon);
            if now.simd_gt(limit).any_true() {
                self.queues.rebase(&Lanes(now.to_array()));
                (now, horizon) = (Vector::splat(simd, 0.0), horizon - now);
            }
            let delays = self.delays.get(i * self.times.slots * LANES..).unwrap_or(&[]);
            let job =
                JobDraws { times: self.times.of(i), delays, placements: self.placements.of(i), ties: self.ties.of(i) };
            horizon = horizon.max(self.queues.serve(simd, now, job, outcome));
        }
        self.now.store(now);
        self.horizon.store(horizon);
    }
}

impl<Q: Queues> Simulator for Recursion<Q> {
    fn simulate(&mut self, jobs: &mut [Outcomes], _lanes: usize) -> Result<()> {
        self.gaps.resize(jobs.len(), Lanes::ZERO);
        self.workload.fill_gaps(&mut self.gap_uniforms, self.next_job, &mut self.gaps)?;
        // In equal chunks, as a short one costs nearly as much to set up.
        let size = jobs.len().div_ceil((jobs.len() * self.times.slots).div_ceil(CHUNK_ROWS).max(1)).max(1);
        for (done, chunk) in (0..).step_by(size).zip(jobs.chunks_mut(size)) {
            let (first, count) = (self.next_job, chunk.len());
            self.draw_times(first, count)?;
            self.placements.refill(first, count);
            self.ties.refill(first, count);
            simd::dispatch!(simd => self.serve_chunk(simd, done, chunk));
            self.next_job += count as u64;
        }
        Ok(())
    }
}

/// Moves `times` back by `elapsed`. Those that have passed become 0.
fn rebase(times: &mut [Lanes], elapsed: &Lanes) {
    for row in times {
        row.0.iter_mut().zip(elapsed.0).for_each(|(time, elapsed)| *time = (*time - elapsed).max(0.0));
    }
}
