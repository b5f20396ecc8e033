use super::{Distribution, sample_by_fill};
use crate::numerics::random::math;
use crate::numerics::simd;

/// P(X > t) = exp(−t / mean).
#[derive(Debug)]
pub struct Exponential {
    pub mean: f64,
}

impl Distribution for Exponential {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        (-t / self.mean).exp()
    }

    fn fill(&self, values: &mut [f64]) {
        let mean = self.mean;
        simd::map_inlined!(values, |u| -mean * math::ln(u));
    }
}
