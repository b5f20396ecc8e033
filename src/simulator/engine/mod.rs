//! Simulation: two engines that give the same outcomes, and what it takes to run them to an answer.

#[cfg(test)]
mod agreement;
mod calendar;
mod drain;
mod draws;
mod episodes;
mod event;
mod outages;
mod parity;
mod plan;
mod prefetch;
mod probe;
mod processors;
mod recursion;
mod replications;
mod saturation;
mod stopping;
mod tally;
mod weighted;
mod workload;

use std::fmt;

pub use drain::{Drain, survivors};
pub use event::Replication;
pub use plan::{Length, Plan, Settings, Shortfall};
pub use probe::{Calm, Probe, ProbeResult};
pub use replications::{Replications, Unmet};
pub use saturation::{Saturation, Saturations};
pub use stopping::measure;
pub use weighted::Weighted;
pub use workload::Workload;

use crate::error::{Error, Result};
use crate::model::feature::{Feature, HasFeatures, Method};
use crate::model::system::System;
use crate::numerics::simd::{LANES, Lanes};
use crate::simulator::cluster::Fate;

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

#[cfg(feature = "cli")]
impl Engine {
    pub(crate) const ALL: [Self; 3] = [Self::Auto, Self::Event, Self::Recursion];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|engine| engine.to_string() == name)
    }
}

impl Engine {
    /// The engine that `Auto` stands for.
    pub(crate) fn best_for(system: &System) -> Self {
        if system.suits(Method::Recursion) { Self::Recursion } else { Self::Event }
    }

    /// Never `Auto`, and never one that cannot simulate the system.
    pub(crate) fn resolved(self, system: &System) -> Result<Self> {
        system.require(Method::Events, "this version of the simulator")?;
        match (self, system.unsupported_by(Method::Recursion).next()) {
            (Self::Auto, _) => Ok(Self::best_for(system)),
            (Self::Recursion, Some(Feature { name, .. })) => {
                Err(Error::out_of_range(format!("the recursion cannot simulate {name}; use the engine `auto`")))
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
    /// The recursion leaves them as they are.
    fates: [Fate; LANES],
}

/// A block of replications, one to a lane.
trait Simulator: Send {
    /// Follows the next jobs to their ends, in order of arrival. Only the first `lanes` must advance.
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()>;

    /// How many jobs it is best asked for at once.
    fn chunk(&self) -> u64 {
        48
    }

    /// The last r that `adapt` chose in each lane.
    fn adapted_r(&self) -> Vec<Option<usize>> {
        Vec::new()
    }
}

/// For a block of so many `lanes`. `engine` is resolved.
fn simulator(
    workload: &Workload,
    engine: Engine,
    first_replication: usize,
    lanes: usize,
) -> Result<Box<dyn Simulator>> {
    let pool = |workload: &Workload| -> Result<Box<dyn Simulator>> {
        Ok(match engine {
            Engine::Event => Box::new(event::Events::new(workload, first_replication, lanes)?),
            _ => recursion::build(workload, first_replication),
        })
    };
    match workload.system.conditions.serving {
        Some(serving) => {
            let pools = [pool(workload)?, pool(&workload.of_parities(serving))?];
            Ok(Box::new(parity::Parity::new(pools, serving.k, workload, first_replication)))
        }
        None => pool(workload),
    }
}
