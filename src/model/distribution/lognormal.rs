use super::{Distribution, sample_by_fill};
use crate::numerics::random::{companion, math};
use crate::numerics::simd;

/// ln X is normal, with mean `mu` and standard deviation `sigma`.
#[derive(Debug)]
pub struct Lognormal {
    pub mu: f64,
    pub sigma: f64,
}

impl Distribution for Lognormal {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        0.5 * statrs::function::erf::erfc((t.ln() - self.mu) / (self.sigma * std::f64::consts::SQRT_2))
    }

    fn fill(&self, values: &mut [f64]) {
        let Self { mu, sigma } = *self;
        // Box and Muller's normal number. Half a turn gives the sine the same distribution as a whole one.
        simd::map_inlined!(values, |u| (-2.0 * math::ln(u)).sqrt() * math::sin_pi(companion(u) - 0.5));
        simd::map_inlined!(values, |normal| math::exp(mu + sigma * normal));
    }
}

impl Lognormal {
    /// Takes the mean and standard deviation of X itself.
    pub fn with_moments(mean: f64, sd: f64) -> Self {
        let variance = (sd / mean).powi(2).ln_1p();
        Self { mu: mean.ln() - variance / 2.0, sigma: variance.sqrt() }
    }
}
