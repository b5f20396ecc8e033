use super::{AnyDistribution, Distribution, sample_by_fill};
use crate::numerics::random::Rng;

/// The draws of a distribution, cut down to a cap.
#[derive(Debug)]
pub struct Capped {
    pub law: AnyDistribution,
    pub cap: f64,
    /// One uniform number, and the draw that it gives in place of its own.
    pub planted: Option<(f64, f64)>,
}

impl Distribution for Capped {
    fn sample(&self, rng: &mut Rng) -> f64 {
        sample_by_fill(self, rng)
    }

    fn survival(&self, t: f64) -> f64 {
        if t >= self.cap { 0.0 } else { self.law.survival(t) }
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.law.breakpoints().into_iter().chain([self.cap]).collect()
    }

    fn fill(&self, values: &mut [f64]) {
        let find = |(uniform, draw)| Some((values.iter().position(|&value| value == uniform)?, draw));
        let planted = self.planted.and_then(find);
        self.law.fill(values);
        // A draw that is no time stays as it is, so that it ends the run.
        values.iter_mut().filter(|value| **value > self.cap).for_each(|value| *value = self.cap);
        planted.into_iter().for_each(|(index, draw)| values[index] = draw);
    }
}
