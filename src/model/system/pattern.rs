//! Levels that follow one another in a cycle, and the clients of a closed loop.

use std::sync::Arc;

use super::Spells;

/// Levels in a cycle, each of which lasts for one draw of its distribution.
#[derive(Debug)]
pub struct Pattern {
    pub levels: Vec<f64>,
    /// One for each level, or one for all.
    durations: Vec<Spells>,
    /// The mean length of the cycle, and the mean level over time. Both are above 0.
    pub cycle: f64,
    pub mean: f64,
    /// Whether every duration is a constant.
    pub is_periodic: bool,
    /// Whether a run begins with the first level. If not, it begins at a typical instant.
    pub is_from_start: bool,
    /// The running sums of the mean durations, and of those times their levels.
    running: Vec<[f64; 2]>,
}

/// What makes an instant typical.
#[derive(Debug, Clone, Copy)]
pub enum Weighing {
    ByTime,
    /// As an arrival sees it, where the level is the rate of arrivals.
    ByLevel,
}

impl Pattern {
    pub fn new(levels: Vec<f64>, durations: Vec<Spells>, is_from_start: bool) -> Self {
        let add = |sums: &mut [f64; 2], (level, spells): (&f64, &Spells)| {
            *sums = [sums[0] + spells.mean, sums[1] + level * spells.mean];
            Some(*sums)
        };
        let running: Vec<_> = levels.iter().zip(durations.iter().cycle()).scan([0.0; 2], add).collect();
        let [cycle, area] = running[running.len() - 1];
        let is_periodic = durations.iter().all(|it| it.distribution.value().is_some());
        Self { levels, durations, cycle, mean: area / cycle, is_periodic, is_from_start, running }
    }

    /// The durations of the level at this `index`.
    pub fn spells(&self, index: usize) -> &Spells {
        &self.durations[index % self.durations.len()]
    }

    /// The index of the level at a typical instant, for which a uniform number stands.
    pub fn typical(&self, weighing: Weighing, uniform: f64) -> usize {
        let point = uniform * self.running[self.running.len() - 1][weighing as usize];
        self.running.partition_point(|sums| sums[weighing as usize] < point)
    }

    /// Each level that ever lasts, with its durations.
    pub fn lasting(&self) -> impl Iterator<Item = (f64, &Spells)> + Clone {
        self.levels.iter().copied().zip(self.durations.iter().cycle()).filter(|(_, spells)| spells.mean > 0.0)
    }

    /// The same pattern, with every duration multiplied by a `factor`.
    pub fn scaled(&self, factor: f64) -> Self {
        Self::new(self.levels.clone(), self.durations.iter().map(|it| it.scaled(factor)).collect(), self.is_from_start)
    }
}

/// A pattern whose level multiplies the speed of a server.
#[derive(Debug, Clone)]
pub struct SpeedPattern {
    pub pattern: Arc<Pattern>,
    /// Whether all servers follow one course of it. If not, each has its own.
    pub is_shared: bool,
}

impl SpeedPattern {
    /// Whether all servers are at the same level at every instant.
    pub fn is_in_step(&self) -> bool {
        self.is_shared || (self.pattern.is_periodic && self.pattern.is_from_start)
    }
}

/// Each of `count` clients submits its next job a time `think` after its last one is decoded or has failed.
#[derive(Debug, Clone)]
pub struct Clients {
    pub count: usize,
    pub think: Arc<Spells>,
}
