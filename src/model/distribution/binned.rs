use super::{Bin, Distribution, sample_by_fill};
use crate::numerics::pick;

/// The guide has this many entries for each bin, so that a draw rarely has to step on from where it points.
const GUIDE_DENSITY: usize = 4;

/// A histogram: each bin is as likely as its count says, and times are uniform within it.
///
/// A draw is the quantile function at its uniform number, and is found by a guide table.
#[derive(Debug)]
pub struct Binned {
    steps: Vec<Step>,
    /// The first step that reaches into each of some equal parts of (0, 1).
    guide: Vec<u32>,
}

/// A bin, which takes the uniform numbers from `start` to `end`.
#[derive(Debug, Clone, Copy)]
struct Step {
    start: f64,
    end: f64,
    low: f64,
    high: f64,
    /// The chance of this bin, and that of all later ones. They keep their digits where `end` is nearly 1.
    chance: f64,
    beyond: f64,
}

impl Binned {
    /// The `bins` are finite and in rising order, and some count is above 0.
    pub fn new(bins: &[Bin]) -> Self {
        let total: f64 = bins.iter().map(|bin| bin.count).sum();
        let (mut steps, mut beyond) = (Vec::with_capacity(bins.len()), 0.0);
        for &Bin { low, high, count } in bins.iter().rev().filter(|bin| bin.count > 0.0) {
            let chance = count / total;
            steps.push(Step { start: 1.0 - (beyond + chance), end: 1.0 - beyond, low, high, chance, beyond });
            beyond += chance;
        }
        steps.reverse();
        let parts = GUIDE_DENSITY * steps.len();
        let first_in = |part: usize| steps.partition_point(|step| step.end < part as f64 / parts as f64) as u32;
        Self { guide: (0..parts).map(first_in).collect(), steps }
    }
}

impl Distribution for Binned {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        match self.steps.partition_point(|step| step.high <= t) {
            0 if t <= self.steps[0].low => 1.0,
            next => self.steps.get(next).map_or(0.0, |step| {
                let left = if t <= step.low { 1.0 } else { (step.high - t) / (step.high - step.low) };
                (step.beyond + left * step.chance).min(1.0)
            }),
        }
    }

    fn breakpoints(&self) -> Vec<f64> {
        let mut edges: Vec<f64> = self.steps.iter().flat_map(|step| [step.low, step.high]).collect();
        edges.dedup();
        edges
    }

    fn fill(&self, values: &mut [f64]) {
        for value in values {
            let mut index = self.guide[pick(*value, self.guide.len())] as usize;
            while self.steps[index].end < *value {
                index += 1;
            }
            let Step { start, low, high, chance, .. } = self.steps[index];
            *value = low + (high - low) * ((*value - start) / chance).clamp(0.0, 1.0);
        }
    }
}

#[test]
fn draws_and_survival_follow_the_counts() {
    let bin = |low, high, count| Bin { low, high, count };
    let binned = Binned::new(&[bin(0.0, 2.0, 6.0), bin(2.0, 2.0, 1.0), bin(3.0, 4.0, 0.0), bin(5.0, 6.0, 3.0)]);
    let mut draws = [0.3, 0.65, 0.85];
    binned.fill(&mut draws);
    let survival = [1.0, 2.0, 4.0, 5.5, 6.0].map(|t| binned.survival(t));
    for (found, expected) in draws.into_iter().chain(survival).zip([1.0, 2.0, 5.5, 0.7, 0.3, 0.3, 0.15, 0.0]) {
        assert!((found - expected).abs() < 1e-12, "{found} against {expected}");
    }
}
