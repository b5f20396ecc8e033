//! Where a course of a pattern stands: its level, and when that ends.

use crate::model::{Pattern, Weighing};
use crate::numerics::{Stream, companion};

/// One course of a pattern. Its random numbers depend only on its stream, and on how many spells it has had.
#[derive(Debug, Clone, Copy)]
pub struct Phase {
    stream: Stream,
    index: usize,
    /// The number of draws so far.
    pub draws: u64,
    /// When the present spell ends.
    pub ends: f64,
}

impl Phase {
    /// The course of a run that begins at time 0: with the first level, or else at an instant that is typical.
    pub fn new(pattern: &Pattern, stream: Stream, weighing: Weighing) -> Self {
        let mut phase = Self { stream, index: pattern.levels.len() - 1, draws: 0, ends: 0.0 };
        if pattern.is_from_start {
            phase.advance(pattern)
        } else {
            phase.redraw(pattern, weighing, 0.0)
        }
        phase
    }

    fn uniform(&mut self) -> f64 {
        self.draws += 1;
        self.stream.uniform(self.draws, 0)
    }

    pub fn level(&self, pattern: &Pattern) -> f64 {
        pattern.levels[self.index]
    }

    /// Goes on to the next spell.
    pub fn advance(&mut self, pattern: &Pattern) {
        self.index = if self.index + 1 == pattern.levels.len() { 0 } else { self.index + 1 };
        let spells = pattern.spells(self.index);
        let uniform = self.uniform();
        self.ends += if pattern.is_periodic { spells.mean } else { spells.distribution.at(uniform).max(0.0) };
    }

    /// Forgets its past, and takes the time `now` for a typical instant.
    pub fn redraw(&mut self, pattern: &Pattern, weighing: Weighing, now: f64) {
        let uniform = self.uniform();
        self.index = pattern.typical(weighing, uniform);
        self.ends = now + pattern.spells(self.index).rest_at(companion(uniform));
    }
}
