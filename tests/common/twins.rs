//! The smallest code whose jobs wait for better-conditioned results.

use kofn::{Code, Completion, Weights};

/// Two strips, for this number of tasks. The first two take all but the same sum, so that pair is ill-conditioned.
#[derive(Debug)]
pub struct Twins(pub usize);

impl Code for Twins {
    fn tasks(&self) -> usize {
        self.0
    }

    fn grid(&self) -> [usize; 3] {
        [2, 1, 1]
    }

    fn completion(&self) -> Completion {
        Completion::any(2)
    }

    fn weights(&self, task: usize) -> Weights {
        let weight = if task == 1 { 1e-11 } else { task as f64 };
        Weights::new().a(0, 0, 1.0).a(1, 0, 1.0 + weight).b(0, 0, 1.0)
    }
}
