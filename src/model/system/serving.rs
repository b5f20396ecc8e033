//! Parity serving: a second pool of servers, which runs one task for each group of queries.

use std::sync::Arc;

use super::{OutageSource, Serving, Source, System};
use crate::numerics::Sample;

impl Serving {
    /// The accuracy of all answers, if this share of them is `reconstructed`.
    pub fn accuracy_at(&self, reconstructed: Sample) -> Option<Sample> {
        self.accuracy.map(|[direct, other]| reconstructed.scaled(other - direct, direct))
    }
}

impl System {
    /// The number of jobs that share a parity task, or else 1.
    pub fn parity_group(&self) -> u64 {
        self.conditions.serving.as_ref().map_or(1, |serving| serving.k as u64)
    }

    /// The number of jobs after which a batch and a group begin together again. Long batches hardly differ by that.
    pub fn batch_cycle(&self, batch: u64) -> u64 {
        Some(num_integer::lcm(batch, self.parity_group())).filter(|&jobs| jobs <= 1_000_000).unwrap_or(batch)
    }

    /// The servers, with those for parity tasks.
    pub fn all_servers(&self) -> usize {
        self.n + self.conditions.serving.as_ref().map_or(0, |serving| self.n.div_ceil(serving.k))
    }

    /// The system of the parity tasks, in which each job stands for a whole group.
    pub fn parity_pool(&self) -> Option<Self> {
        let &Serving { k, ref speeds, .. } = self.conditions.serving.as_ref()?;
        let mut pool = Self { n: self.all_servers() - self.n, ..self.clone() };
        pool.conditions.speeds = speeds.clone();
        pool.conditions.serving = Some(Serving { k: 1, accuracy: None, speeds: None });
        if let Some(OutageSource::Traced(faults)) =
            pool.conditions.failures.as_mut().map(|it| &mut Arc::make_mut(it).source)
        {
            Arc::make_mut(faults).by_server = faults.by_server.iter().skip(self.n).cloned().collect();
        }
        if let Some(Source::Trace(trace)) = pool.mix.as_mut().map(|mix| &mut Arc::make_mut(mix).source) {
            trace.jobs = trace.jobs.chunks_exact(k).map(|group| group[k - 1].clone()).collect();
        }
        // A trace may be too short to fill one group.
        pool.trace().is_none_or(|trace| !trace.jobs.is_empty()).then_some(pool)
    }
}
