//! Simulation: two engines that give the same outcomes, and what it takes to run them to an answer.

#[cfg(test)]
mod agreement;
mod calendar;
mod draws;
mod event;
mod plan;
mod probe;
mod recursion;
mod replications;
mod saturation;
mod stopping;
mod tally;
mod workload;

use std::fmt;

pub use event::Replication;
pub use plan::{Length, Plan, Settings, Shortfall};
pub use probe::{Finding, Probe};
pub use replications::Replications;
pub use saturation::Saturation;
pub use stopping::measure;
pub use workload::Workload;

use crate::error::{Error, Result};
use crate::simd::Lanes;
use crate::system::System;

/// Which engine simulates. Given the same scenario, the two see the same jobs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The recursion wherever it applies.
    #[default]
    Auto,
    /// A discrete-event simulation of the scheduler.
    Event,
    /// A recursion over jobs, many times faster.
    Recursion,
}

impl Engine {
    /// The engine that `Auto` stands for.
    pub(crate) fn best_for(system: &System) -> Self {
        if system.is_plain() { Self::Recursion } else { Self::Event }
    }

    /// Never `Auto`, and never one that cannot simulate the system.
    pub(crate) fn resolved(self, system: &System) -> Result<Self> {
        match (self, system.complication()) {
            (Self::Auto, _) => Ok(Self::best_for(system)),
            (Self::Recursion, Some(what)) => {
                Err(Error::out_of_range(format!("the recursion cannot simulate {what}; use the engine `auto`")))
            }
            (chosen, _) => Ok(chosen),
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Event => "event",
            Self::Recursion => "recursion",
        })
    }
}

/// One job of each replication in a block.
#[derive(Debug, Clone, Copy, Default)]
struct Outcomes {
    latency: Lanes,
    wait: Lanes,
    cost: Lanes,
    waste: Lanes,
}

/// A block of replications, one to a lane.
trait Simulator: Send {
    /// Follows the next jobs to their ends, in order of arrival. Only the first `lanes` must advance.
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()>;

    /// The last r that `adapt` chose in each lane.
    fn adapted_r(&self) -> Vec<Option<usize>> {
        Vec::new()
    }
}
