use super::{Distribution, sample_by_fill};
use crate::numerics::random::Rng;

/// Always the same time.
#[derive(Debug)]
pub struct Deterministic {
    pub value: f64,
}

impl Distribution for Deterministic {
    fn sample(&self, rng: &mut Rng) -> f64 {
        sample_by_fill(self, rng)
    }

    fn survival(&self, t: f64) -> f64 {
        if t < self.value { 1.0 } else { 0.0 }
    }

    fn breakpoints(&self) -> Vec<f64> {
        vec![self.value]
    }

    fn fill(&self, values: &mut [f64]) {
        values.fill(self.value);
    }
}
