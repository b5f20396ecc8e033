//! What either engine gives: the outcomes of jobs, in a block of replications.

use super::Usage;
use crate::error::Result;
use crate::numerics::{LANES, Lanes};
use crate::simulator::cluster::{Fate, Outcome};

/// One job of each replication in a block.
#[derive(Debug, Clone, Copy, Default)]
pub struct Outcomes {
    pub latency: Lanes,
    pub wait: Lanes,
    pub cost: Lanes,
    pub waste: Lanes,
    /// Where tasks take time to stop: from its arrival until it and all earlier jobs have left their servers.
    pub stay: Lanes,
    /// How each ended. The recursion leaves these as they are, unless jobs can fail.
    pub fates: [Fate; LANES],
}

impl Outcomes {
    pub fn get(&self, lane: usize) -> Outcome {
        let [latency, wait, cost, waste] = [&self.latency, &self.wait, &self.cost, &self.waste].map(|it| it.0[lane]);
        Outcome { latency, wait, cost, waste, fate: self.fates[lane] }
    }

    pub fn set(&mut self, lane: usize, Outcome { latency, wait, cost, waste, fate }: Outcome) {
        (self.latency.0[lane], self.wait.0[lane], self.fates[lane]) = (latency, wait, fate);
        (self.cost.0[lane], self.waste.0[lane]) = (cost, waste);
    }
}

/// A block of replications, one to a lane.
pub trait Simulator: Send {
    /// Follows the next jobs to their ends, in order of arrival. Only the first `lanes` must advance.
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()>;

    /// How many jobs it is best asked for at once.
    fn chunk(&self) -> u64 {
        48
    }

    /// What each lane has used so far, if its tasks are followed step by step.
    fn usages(&self) -> Vec<Usage> {
        Vec::new()
    }

    /// The gaps before the jobs that were simulated last, if the clients of a closed loop have decided those.
    fn gaps(&self) -> Option<&[Lanes]> {
        None
    }

    /// Gives `each` stage that has left since the last call, with its lane and its entry of `stages`.
    fn drain_stages(&mut self, _each: &mut dyn FnMut(usize, usize, Outcome)) {}

    /// The last r that `adapt` chose in each lane.
    fn adapted_r(&self) -> Vec<Option<usize>> {
        Vec::new()
    }
}
