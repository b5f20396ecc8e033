//! The gaps between open arrivals, for both engines.
//!
//! Under a pattern, each gap is first drawn as if the rate were constant. It then lasts until the levels have added up to
//! as much as the mean level would in that time. So the same seed gives the same jobs, whatever the pattern.

use std::ops::Range;

use super::{Workload, phase::Phase};
use crate::error::Result;
use crate::model::{Pattern, Weighing};
use crate::numerics::{LANES, Lanes, Purpose, Stream, UniformBlock};

/// Of a gap that spans more cycles than this, only the last ones are followed. The others count with their mean length.
const FOLLOWED: f64 = 32.0;

/// The gaps of some consecutive replications. They are asked for in order, from the start of a run or of a batch.
pub struct Gaps {
    uniforms: UniformBlock,
    /// For each replication under a pattern, its stream and its phase. The time counts from the last arrival.
    courses: Vec<(Stream, Phase)>,
    width: usize,
}

impl Gaps {
    pub fn new(workload: &Workload, replications: Range<usize>) -> Self {
        let (seed, width) = (workload.arrivals.0, replications.len());
        let course = |pattern: &Pattern, replication| {
            let stream = Stream::new(seed, replication, Purpose::Burst);
            (stream, begin(pattern, stream))
        };
        let pattern = workload.system.conditions.arrival_pattern.iter();
        let courses = pattern.flat_map(|it| replications.clone().map(|replication| course(it, replication))).collect();
        Self { uniforms: UniformBlock::new(seed, replications, Purpose::Gap, 1), courses, width }
    }

    pub fn of_block(workload: &Workload, first_replication: usize) -> Self {
        Self::new(workload, first_replication..first_replication + LANES)
    }

    /// Fills `values` with the gap before each arrival from the `first` on, by arrival and then by replication.
    pub fn fill(&mut self, workload: &Workload, first: u64, values: &mut [f64]) -> Result<()> {
        self.uniforms.fill(first, values);
        workload.to_gaps(first, self.width, values)?;
        let Some(pattern) = &workload.system.conditions.arrival_pattern else { return Ok(()) };
        for (arrival, gaps) in (first..).zip(values.chunks_mut(self.width)).filter(|(arrival, _)| *arrival > 0) {
            for (gap, (stream, phase)) in gaps.iter_mut().zip(&mut self.courses) {
                match gap.is_finite() {
                    true => *gap = stretch(pattern, phase, *gap),
                    false => *phase = begin(pattern, stream.branch(arrival)),
                }
            }
        }
        Ok(())
    }

    /// The gaps of a block of replications, with a row for each job. Several arrivals may make one job.
    pub fn fill_jobs(&mut self, workload: &Workload, first_job: u64, gaps: &mut [Lanes]) -> Result<()> {
        let every = workload.arrivals.1;
        if every == 1 {
            return self.fill(workload, first_job, bytemuck::cast_slice_mut(gaps));
        }
        let mut all = vec![Lanes::ZERO; every * gaps.len()];
        self.fill(workload, every as u64 * first_job, bytemuck::cast_slice_mut(&mut all))?;
        for (gap, parts) in gaps.iter_mut().zip(all.chunks(every)) {
            gap.0 = std::array::from_fn(|lane| parts.iter().map(|part| part.0[lane]).sum());
        }
        Ok(())
    }

    /// The arrival that begins a run or a batch whose first job is `job`, and how long after it the job comes.
    ///
    /// Only a parity task comes later, as it waits for its group.
    pub fn beginning(workload: &Workload, job: u64, replication: usize) -> Result<(u64, f64)> {
        let last = (job + 1) * workload.arrivals.1 as u64 - 1;
        let first = workload.batch.map_or(0, |batch| last - last % batch);
        if first == last {
            return Ok((first, 0.0));
        }
        let mut gaps = vec![0.0; (last - first) as usize + 1];
        Self::new(workload, replication..replication + 1).fill(workload, first, &mut gaps)?;
        Ok((first, gaps[1..].iter().sum()))
    }
}

/// The phase at the first arrival of a run. No job comes at a level of 0.
fn begin(pattern: &Pattern, stream: Stream) -> Phase {
    let mut phase = Phase::new(pattern, stream, Weighing::ByLevel);
    while phase.level(pattern) == 0.0 {
        phase.ends = 0.0;
        phase.advance(pattern);
    }
    phase
}

/// The gap under the `pattern` that stands for a `plain` one.
fn stretch(pattern: &Pattern, phase: &mut Phase, plain: f64) -> f64 {
    let (mut wanted, mut gap) = (plain * pattern.mean, 0.0);
    loop {
        let level = phase.level(pattern);
        if level * phase.ends >= wanted && level > 0.0 {
            phase.ends = (phase.ends - wanted / level).max(0.0);
            return gap + wanted / level;
        }
        (wanted, gap) = (wanted - level * phase.ends, gap + std::mem::take(&mut phase.ends));
        let (of_cycle, followed) = (pattern.mean * pattern.cycle, if pattern.is_periodic { 0.0 } else { FOLLOWED });
        if wanted > (followed + 1.0) * of_cycle {
            let rest = followed * of_cycle + wanted % of_cycle;
            (gap, wanted) = (gap + (wanted - rest) / pattern.mean, rest);
        }
        phase.advance(pattern);
    }
}
