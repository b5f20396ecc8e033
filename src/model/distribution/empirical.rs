use std::sync::Arc;

use super::{Distribution, sample_by_fill};
use crate::numerics::random::pick;
use crate::numerics::simd;

/// Each of a list of measured times, with equal probability.
#[derive(Debug)]
pub struct Empirical {
    /// Sorted, so that the order of a file's rows changes no result.
    pub(super) samples: Arc<[f64]>,
}

impl Distribution for Empirical {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        let above = self.samples.len() - self.samples.partition_point(|&sample| sample <= t);
        above as f64 / self.samples.len() as f64
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.samples.to_vec()
    }

    fn fill(&self, values: &mut [f64]) {
        // Apart from the picking, the loads are so few instructions that many wait for memory at once.
        let (samples, count) = (&self.samples[..], self.samples.len());
        simd::map_inlined!(values, |u| f64::from_bits(pick(u, count) as u64));
        values.iter_mut().for_each(|value| *value = samples[value.to_bits() as usize]);
    }
}

impl Empirical {
    /// `samples` holds at least one time.
    pub fn new(mut samples: Vec<f64>) -> Self {
        samples.sort_unstable_by(f64::total_cmp);
        Self { samples: samples.into() }
    }
}
