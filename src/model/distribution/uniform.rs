use super::{Distribution, sample_by_fill};
use crate::numerics::random::Rng;
use crate::numerics::simd;

/// Equally likely anywhere between `min` and `max`, which is larger.
#[derive(Debug)]
pub struct Uniform {
    pub min: f64,
    pub max: f64,
}

impl Distribution for Uniform {
    fn sample(&self, rng: &mut Rng) -> f64 {
        sample_by_fill(self, rng)
    }

    fn survival(&self, t: f64) -> f64 {
        ((self.max - t) / (self.max - self.min)).clamp(0.0, 1.0)
    }

    fn breakpoints(&self) -> Vec<f64> {
        vec![self.min, self.max]
    }

    fn fill(&self, values: &mut [f64]) {
        let (min, width) = (self.min, self.max - self.min);
        simd::map(
            values,
            #[inline(always)]
            move |u| min + width * u,
        );
    }
}
