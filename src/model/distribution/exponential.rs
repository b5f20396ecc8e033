use super::{Distribution, sample_by_fill};
use crate::numerics::random::{Rng, math};
use crate::numerics::simd;

/// P(X > t) = exp(−t / mean).
#[derive(Debug)]
pub struct Exponential {
    pub mean: f64,
}

impl Distribution for Exponential {
    fn sample(&self, rng: &mut Rng) -> f64 {
        sample_by_fill(self, rng)
    }

    fn survival(&self, t: f64) -> f64 {
        (-t / self.mean).exp()
    }

    fn fill(&self, values: &mut [f64]) {
        let mean = self.mean;
        simd::map(
            values,
            #[inline(always)]
            move |u| -mean * math::ln(u),
        );
    }
}
