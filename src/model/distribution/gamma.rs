use rand_distr::Distribution as _;

use super::Distribution;
use crate::numerics::random::Rng;

/// The density is proportional to t^(shape − 1) exp(−t / scale).
#[derive(Debug)]
pub struct Gamma {
    shape: f64,
    scale: f64,
    sampler: rand_distr::Gamma<f64>,
}

impl Gamma {
    /// Beyond these the incomplete gamma function is slow and loses digits.
    pub const MIN_SHAPE: f64 = 1e-6;
    pub const MAX_SHAPE: f64 = 1e8;

    /// `None` unless both parameters are positive and the shape is within its limits.
    pub fn new(shape: f64, scale: f64) -> Option<Self> {
        let sampler = rand_distr::Gamma::new(shape, scale).ok()?;
        (Self::MIN_SHAPE..=Self::MAX_SHAPE).contains(&shape).then_some(Self { shape, scale, sampler })
    }
}

impl Distribution for Gamma {
    fn sample(&self, rng: &mut Rng) -> f64 {
        self.sampler.sample(rng)
    }

    fn survival(&self, t: f64) -> f64 {
        // statrs panics at 0 and at infinity, either of which the division can give.
        let x = (t / self.scale).clamp(f64::MIN_POSITIVE, 1e300);
        statrs::function::gamma::gamma_ur(self.shape, x)
    }
}
