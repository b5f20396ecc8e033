use super::{Distribution, sample_by_fill};
use crate::numerics::random::math;
use crate::numerics::simd;

/// P(X > t) = exp(−(t / scale)^shape).
#[derive(Debug)]
pub struct Weibull {
    pub shape: f64,
    pub scale: f64,
}

impl Distribution for Weibull {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        (-(t / self.scale).powf(self.shape)).exp()
    }

    fn fill(&self, values: &mut [f64]) {
        let (scale, power) = (self.scale, 1.0 / self.shape);
        // In short passes, whose iterations overlap better than those of a long one.
        simd::map_inlined!(values, |u| -math::ln(u));
        simd::map_inlined!(values, |x| power * math::ln(x));
        simd::map_inlined!(values, |x| scale * math::exp(x));
    }
}
