//! Which engine simulates a system.

use serde::{Deserialize, Serialize};

use super::{Workload, event, outcomes::Simulator, parity, recursion};
use crate::error::{Error, Result};
use crate::model::{Feature, HasFeatures, Method, System};

/// Which engine simulates. Given the same scenario, the two see the same jobs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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
    pub(crate) const ALL: [Self; 3] = [Self::Auto, Self::Event, Self::Recursion];

    /// The engine that `Auto` stands for.
    pub(crate) fn best_for(system: &System) -> Self {
        if system.suits(Method::Recursion) { Self::Recursion } else { Self::Event }
    }

    /// The engine to run. It is never `Auto`, and never one that cannot simulate the system.
    ///
    /// `Auto` takes the event engine for a run that `has_steps`, as only that can follow them.
    pub(crate) fn resolved_for(self, system: &System, has_steps: bool) -> Result<Self> {
        system.require(Method::Events, "this version of the simulator")?;
        match (self, system.unsupported_by(Method::Recursion).next()) {
            (Self::Auto, _) if has_steps => Ok(Self::Event),
            (Self::Auto, _) => Ok(Self::best_for(system)),
            (Self::Recursion, Some(Feature { name, .. })) => {
                Err(Error::out_of_range(format!("the recursion cannot simulate {name}; use the engine `auto`")))
            }
            (chosen, _) => Ok(chosen),
        }
    }
}

serde_plain::derive_display_from_serialize!(Engine);

/// The simulator of a block of `lanes` replications. `engine` is resolved.
pub(super) fn simulator(
    workload: &Workload,
    engine: Engine,
    first_replication: usize,
    lanes: usize,
) -> Result<Box<dyn Simulator>> {
    let pool = |workload: &Workload| -> Result<Box<dyn Simulator>> {
        Ok(match engine {
            Engine::Event => Box::new(event::Events::new(workload, first_replication, lanes)?),
            _ => recursion::build(workload, first_replication)?,
        })
    };
    let Some(parities) = workload.of_parities() else { return pool(workload) };
    Ok(Box::new(parity::Parity::new([pool(workload)?, pool(&parities)?], workload, first_replication)))
}
