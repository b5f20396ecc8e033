use super::{Distribution, sample_by_fill};
use crate::numerics::random::math;
use crate::numerics::simd;

/// P(X > t) = (scale / t)^shape, from `scale` on.
#[derive(Debug)]
pub struct Pareto {
    pub scale: f64,
    pub shape: f64,
}

impl Distribution for Pareto {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        (self.scale / t).min(1.0).powf(self.shape)
    }

    fn tail_index(&self) -> Option<f64> {
        Some(self.shape)
    }

    fn breakpoints(&self) -> Vec<f64> {
        vec![self.scale]
    }

    fn fill(&self, values: &mut [f64]) {
        let (scale, power) = (self.scale, -1.0 / self.shape);
        simd::map_inlined!(values, |u| power * math::ln(u));
        simd::map_inlined!(values, |x| scale * math::exp(x));
    }
}
