//! The jobs that a simulation sees: when they come, and how long their tasks take.

use std::f64::consts::E;
use std::sync::Arc;

use super::script::{Extent, Script};
use super::times::draw;
use crate::error::Result;
use crate::model::{AnyDistribution, Family, System};
use crate::numerics::{Purpose, Stream};
use crate::theory::{MAY_BE_MISSED, OrderStatistic, exceeded_by_kth};

/// No more jobs side by side than this can fall into step by chance.
const FEW_SIDE_BY_SIDE: f64 = 16.0;

/// A system with its arrivals and its seed: all that a replication needs.
#[derive(Debug, Clone)]
pub struct Workload {
    pub system: System,
    pub seed: u64,
    /// The times between arrivals, apart from any pattern. For a closed loop, they are those of clients that never wait.
    pub gaps: AnyDistribution,
    /// The number of jobs after which the system empties, before the next one comes.
    pub batch: Option<u64>,
    /// This many jobs are there at the start.
    pub backlog: u64,
    /// The replications that the event engine runs, if they are not the first ones.
    pub chosen: Option<Arc<[usize]>>,
    /// Roughly a job's run time.
    pub time_scale: f64,
    /// What a policy is told of a job's run time, if jobs are alike.
    pub estimate: f64,
    /// The seed of the arrivals, and how many of those make one job. Only parity tasks have another seed, and more than 1.
    pub arrivals: (u64, usize),
    /// Whether each task is followed step by step, which also measures its traffic. It must be if the system needs it.
    pub has_steps: bool,
    /// Whether the tasks that start at time 0 are already partway through.
    pub is_staggered: bool,
    /// What the event engine takes from a real run, if it replays one.
    pub script: Option<Arc<Script>>,
}

impl Workload {
    /// With no batches and no estimate, on a clock that is never set back.
    pub fn new(system: System, seed: u64, gaps: AnyDistribution) -> Self {
        let (time_scale, arrivals) = (f64::INFINITY, (seed, 1));
        let (batch, backlog, chosen, estimate, is_staggered, script) = Default::default();
        let has_steps = Self::needs_steps(&system);
        Self {
            system,
            seed,
            gaps,
            batch,
            backlog,
            chosen,
            time_scale,
            estimate,
            arrivals,
            has_steps,
            is_staggered,
            script,
        }
    }

    /// Whether the tasks of a `system` must be followed step by step.
    ///
    /// A task that goes on at another speed must know how much of what is left of it is computing.
    pub fn needs_steps(system: &System) -> bool {
        let has_delays = system.kinds().any(|(_, kind)| kind.task.delay.is_some());
        system.conditions.needs_steps() || (system.can_move_tasks() && system.conditions.speeds.is_some() && has_delays)
    }

    /// The parity tasks of its queries, on their own servers.
    pub fn of_parities(&self) -> Option<Self> {
        let (system, k) = (self.system.parity_pool()?, self.system.parity_group() as usize);
        let seed = Stream::new(self.seed, 0, Purpose::Parity).seed();
        Some(Self { system, seed, arrivals: (self.seed, k), ..self.clone() })
    }

    /// The workload for a run that begins with a backlog, and stands for one that has built up over time.
    ///
    /// Equal tasks that start together stay in step on shared resources, and leave each idle in turn. A few jobs side by
    /// side soon fall into step by chance, and so must keep up in that state. Many never do, and so are staggered.
    pub fn staggered(self) -> Self {
        Self { is_staggered: self.system.side_by_side() > FEW_SIDE_BY_SIDE, ..self }
    }

    /// The same jobs, with the times of a `script`. Tasks are followed step by step, unless that has their whole times.
    pub fn scripted(self, script: Script) -> Self {
        Self { has_steps: script.extent != Extent::Whole, script: Some(script.into()), ..self }
    }

    /// What one group sees, when Poisson arrivals are shared among groups at random.
    pub fn one_group(self) -> Self {
        let gaps = self.gaps.transformed(self.system.groups() as f64, 0.0);
        let backlog = self.backlog.div_ceil(self.system.groups() as u64);
        Self { system: self.system.one_group(), gaps, backlog, ..self }
    }

    /// The random numbers of one `replication` for a `purpose` of its tasks.
    pub(super) fn stream(&self, replication: usize, purpose: Purpose) -> Stream {
        let usual = Stream::new(self.seed, replication, purpose);
        self.script.as_ref().map_or(usual, |script| script.redraw.stream(purpose, usual))
    }

    /// The replication whose random numbers the one at this `index` has.
    pub(super) fn replication(&self, index: usize) -> usize {
        self.chosen.as_ref().map_or(index, |chosen| chosen[index.min(chosen.len() - 1)])
    }

    /// What the long gaps that this many `jobs` may have missed add to the mean makespan of a batch or a trace.
    pub fn missed_gaps(&self, jobs: u64) -> f64 {
        let length = self.batch.or(self.system.trace().map(|trace| trace.jobs.len() as u64)).unwrap_or(1);
        if length == 1 || self.gaps.value().is_some() {
            return 0.0;
        }
        let share = (MAY_BE_MISSED / jobs as f64).min(0.5);
        let excess = if self.gaps.family() == Family::Exponential {
            // Beyond any time, such a gap has its mean still to go.
            share * exceeded_by_kth(&self.gaps, 1, 1, E.recip())
        } else {
            let gaps = OrderStatistic::single(&self.gaps);
            gaps.norm_above(1, gaps.exceeded_by(share))
        };
        (length - 1) as f64 * excess
    }

    /// Whether endless jobs all arrive at time 0.
    pub(super) fn is_saturated(&self) -> bool {
        let is_open = self.system.trace().is_none() && self.system.conditions.clients.is_none();
        self.batch.is_none() && is_open && self.gaps.value() == Some(0.0)
    }

    /// Clocks are set back to 0 on passing this, so that they resolve 10⁻¹² of a job however long the run.
    pub(super) fn clock_limit(&self) -> f64 {
        4096.0 * self.time_scale
    }

    /// Turns uniform numbers, `width` for each job from `first_job` on, into the times since the
    /// arrival before. The first job of a batch comes infinitely late.
    pub(super) fn to_gaps(&self, first_job: u64, width: usize, values: &mut [f64]) -> Result<()> {
        if self.batch == Some(1) {
            values.fill(f64::INFINITY);
            return Ok(());
        }
        draw(&self.gaps, values).map_err(|error| error.at("interarrival"))?;
        let waiting = (self.backlog.saturating_sub(first_job) as usize * width).min(values.len());
        values[..waiting].fill(0.0);
        if let Some(batch) = self.batch {
            let first = first_job.next_multiple_of(batch) - first_job;
            let starts = values.chunks_mut(width).skip(first as usize).step_by(batch as usize);
            starts.for_each(|gaps| gaps.fill(f64::INFINITY));
        }
        Ok(())
    }
}
