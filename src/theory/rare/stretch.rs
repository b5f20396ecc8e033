//! What multiplies a long draw: the size of its job, and the slowness of its server.
//!
//! Harm grows with the square of a length, so a factor whose mean is 1 still adds to it.

use super::harm::{Length, product};
use crate::theory::RunTime;
use crate::theory::kinds::nominal_speed;

/// Above this E[Y⁴] / E[Y²]², a few hundred episodes could not be trusted for E[Y²]. An exponential has 6.
const TAME: f64 = 10.0;

/// A random factor Y.
pub struct Stretch {
    /// E[Yᵖ]^(1/p), for p = 1, 2 and 4.
    norms: [f64; 3],
    /// A deadline or a failure cuts any length off here.
    longest: f64,
}

impl Stretch {
    const POWERS: [i32; 3] = [1, 2, 4];

    pub fn of(RunTime { system, factor, .. }: &RunTime) -> Self {
        // Where a job needs several long tasks to be long, one slow server does not lengthen it.
        let speeds = system.conditions.speeds.as_deref().filter(|_| system.r == system.k);
        let (factor, nominal) = (factor.as_ref().filter(|it| it.finite_mean() > 0.0), nominal_speed(system));
        let of_speeds = |speeds: &[f64], power: i32| {
            let slowest = speeds.iter().copied().fold(f64::INFINITY, f64::min);
            let moment = speeds.iter().map(|speed| (slowest / speed).powi(power)).sum::<f64>() / speeds.len() as f64;
            nominal / slowest * moment.powf(f64::from(power).recip())
        };
        let norm = |power| {
            factor.map_or(1.0, |it| it.norm(power) / it.finite_mean()) * speeds.map_or(1.0, |it| of_speeds(it, power))
        };
        Self { norms: Self::POWERS.map(norm), longest: system.conditions.longest_task() }
    }

    pub fn apply(&self, Length { mean, rms }: Length) -> Length {
        let stretched = |length: f64, norm: f64| product(length, norm).min(self.longest.max(length));
        Length { mean: stretched(mean, self.norms[0]), rms: stretched(rms, self.norms[1]) }
    }

    pub fn varies(&self) -> bool {
        self.norms[1] > 1.001 * self.norms[0]
    }

    pub fn is_tame(&self) -> bool {
        (self.norms[2] / self.norms[1]).powi(4) <= TAME
    }
}
