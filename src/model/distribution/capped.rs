use super::{AnyDistribution, Distribution, sample_by_fill};

/// The draws of a distribution, cut down to a cap.
#[derive(Debug)]
pub struct Capped {
    pub distribution: AnyDistribution,
    pub cap: f64,
    /// One uniform number, and the draw that it gives in place of its own.
    pub planted: Option<(f64, f64)>,
}

impl Distribution for Capped {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        if t >= self.cap { 0.0 } else { self.distribution.survival(t) }
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.distribution.breakpoints().into_iter().chain([self.cap]).collect()
    }

    fn fill(&self, values: &mut [f64]) {
        let find = |(uniform, draw)| Some((values.iter().position(|&value| value == uniform)?, draw));
        let planted = self.planted.and_then(find);
        self.distribution.fill(values);
        // A draw that is no time stays as it is, so that it ends the run.
        values.iter_mut().filter(|value| **value > self.cap).for_each(|value| *value = self.cap);
        planted.into_iter().for_each(|(index, draw)| values[index] = draw);
    }
}
