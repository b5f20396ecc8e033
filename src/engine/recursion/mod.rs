//! The recursion: each job's outcome from the times at which its servers come free, with no events.
//!
//! It applies because no job is affected by a later one. The lanes of a vector are replications.

mod fcfs;
mod gang;
mod select;

use fearless_simd::{dispatch, prelude::*};

use super::{Outcomes, Simulator, Workload};
use crate::error::Result;
use crate::random::{Purpose, Streams};
use crate::simd::{self, Lanes, Vector};
use crate::system::Discipline;

/// Rows of task times that are drawn at once. They should fit in the first-level cache.
const CHUNK_ROWS: usize = 192;

/// The queues of one policy.
trait Queues: Send {
    /// How many placement numbers and tie-breaking numbers a job needs.
    fn random_slots(&self) -> (usize, usize);

    /// Serves the next job, and returns the time at which it is done.
    fn serve<S: Simd>(&mut self, simd: S, arrival: Vector<S>, job: Job<'_>, outcome: &mut Outcomes) -> Vector<S>;

    /// Moves the origin of time forward by `elapsed`.
    fn rebase(&mut self, elapsed: &Lanes);
}

/// The random part of a job.
#[derive(Clone, Copy)]
struct Job<'a> {
    /// A task time for each of its r_f slots.
    times: &'a [Lanes],
    placements: &'a [Lanes],
    ties: &'a [Lanes],
}

pub fn build(workload: &Workload, first_replication: usize) -> Box<dyn Simulator> {
    let system = &workload.system;
    match system.discipline {
        Discipline::Gang { release, .. } => {
            Box::new(Recursion::new(gang::Gang::new(system, release), workload, first_replication))
        }
        _ => Box::new(Recursion::new(fcfs::Fcfs::new(system), workload, first_replication)),
    }
}

/// Uniform numbers for a chunk of jobs, `slots` rows to a job.
struct Draws {
    streams: Streams,
    slots: usize,
    rows: Vec<Lanes>,
}

impl Draws {
    fn refill(&mut self, first_job: u64, jobs: usize) -> &mut [f64] {
        self.rows.resize(jobs * self.slots, Lanes::ZERO);
        if self.slots > 0 {
            self.streams.fill(first_job, self.slots, &mut self.rows);
        }
        bytemuck::cast_slice_mut(&mut self.rows)
    }

    #[inline(always)]
    fn of(&self, job: usize) -> &[Lanes] {
        &self.rows[job * self.slots..][..self.slots]
    }
}

struct Recursion<Q> {
    queues: Q,
    workload: Workload,
    gaps: Draws,
    times: Draws,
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
            streams: Streams::new(workload.seed, first_replication, purpose),
            slots,
            rows: Vec::new(),
        };
        let (placements, ties) = queues.random_slots();
        Self {
            queues,
            workload: workload.clone(),
            gaps: draws(Purpose::Gap, 1),
            times: draws(Purpose::Service, workload.system.r_f),
            placements: draws(Purpose::Placement, placements),
            ties: draws(Purpose::Tie, ties),
            next_job: 0,
            now: Lanes::ZERO,
            horizon: Lanes::ZERO,
        }
    }

    #[inline(always)]
    fn serve_chunk<S: Simd>(&mut self, simd: S, outcomes: &mut [Outcomes]) {
        let limit = self.workload.clock_limit();
        let (mut now, mut horizon) = (self.now.load(simd), self.horizon.load(simd));
        for (i, outcome) in outcomes.iter_mut().enumerate() {
            // Time in which the system is empty is skipped, so a long gap costs no precision.
            now = (now + self.gaps.rows[i].load(simd)).min(horizon);
            if now.simd_gt(limit).any_true() {
                self.queues.rebase(&Lanes(now.to_array()));
                (now, horizon) = (Vector::splat(simd, 0.0), horizon - now);
            }
            let job = Job { times: self.times.of(i), placements: self.placements.of(i), ties: self.ties.of(i) };
            horizon = horizon.max(self.queues.serve(simd, now, job, outcome));
        }
        self.now.store(now);
        self.horizon.store(horizon);
    }
}

impl<Q: Queues> Simulator for Recursion<Q> {
    fn simulate(&mut self, jobs: &mut [Outcomes], _lanes: usize) -> Result<()> {
        for chunk in jobs.chunks_mut(CHUNK_ROWS.div_ceil(self.times.slots)) {
            let (first, count) = (self.next_job, chunk.len());
            self.workload.to_gaps(first, simd::LANES, self.gaps.refill(first, count))?;
            self.workload.to_times(self.times.refill(first, count))?;
            self.placements.refill(first, count);
            self.ties.refill(first, count);
            dispatch!(simd::level(), simd => self.serve_chunk(simd, chunk));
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
