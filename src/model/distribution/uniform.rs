use super::{Distribution, sample_by_fill};
use crate::numerics::simd;

/// Equally likely anywhere between `min` and `max`, which is larger.
#[derive(Debug)]
pub struct Uniform {
    pub min: f64,
    pub max: f64,
}

impl Distribution for Uniform {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        ((self.max - t) / (self.max - self.min)).clamp(0.0, 1.0)
    }

    fn breakpoints(&self) -> Vec<f64> {
        vec![self.min, self.max]
    }

    fn fill(&self, values: &mut [f64]) {
        let (min, width) = (self.min, self.max - self.min);
        simd::map_inlined!(values, |u| min + width * u);
    }
}
