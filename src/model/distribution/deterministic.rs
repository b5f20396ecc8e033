use super::{Distribution, sample_by_fill};

/// Always the same time.
#[derive(Debug)]
pub struct Deterministic {
    pub value: f64,
}

impl Distribution for Deterministic {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        if t < self.value { 1.0 } else { 0.0 }
    }

    fn breakpoints(&self) -> Vec<f64> {
        vec![self.value]
    }

    fn fill(&self, values: &mut [f64]) {
        values.fill(self.value);
    }
}
