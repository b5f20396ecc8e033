//! Kaplan and Meier's estimate of a distribution, from times some of which were cut short.

use std::collections::BTreeMap;

/// The bits in which two times must agree to count as equal, which is a precision of 0.1%.
const BITS: u32 = 10;
/// Neighbouring times are merged until they hold this share of the nearer tail.
const COARSENESS: f64 = 0.05;

#[derive(Debug, Default)]
pub struct KaplanMeier {
    bins: BTreeMap<u64, Bin>,
    count: f64,
}

#[derive(Debug, Default)]
struct Bin {
    finished: f64,
    /// The sum of the finished times.
    sum: f64,
    censored: f64,
}

impl KaplanMeier {
    /// Adds one `time`. If its task has not finished, the true time is longer.
    pub fn observe(&mut self, time: f64, has_finished: bool) {
        let bin = self.bins.entry(time.abs().to_bits() >> (52 - BITS)).or_default();
        match has_finished {
            true => (bin.finished, bin.sum) = (bin.finished + 1.0, bin.sum + time),
            false => bin.censored += 1.0,
        }
        self.count += 1.0;
    }

    pub fn count(&self) -> f64 {
        self.count
    }

    /// Halves the weight of all that it has seen.
    pub fn fade(&mut self) {
        self.bins.values_mut().for_each(|bin| {
            *bin = Bin { finished: bin.finished / 2.0, sum: bin.sum / 2.0, censored: bin.censored / 2.0 }
        });
        // Old times stay, however light, as they may be all that is known of the tail.
        self.bins.retain(|_, bin| (bin.finished + bin.censored).is_normal());
        self.count = self.bins.values().map(|bin| bin.finished + bin.censored).sum();
    }

    /// Rising times, each with the chance of a longer one. What is left over is put at the last.
    pub fn steps(&self) -> Vec<(f64, f64)> {
        let last = self.bins.iter().rfind(|(_, bin)| bin.finished > 0.0).map(|(key, _)| key);
        // Summed from the far end, where the weights may be too light to be left over from a subtraction.
        let add = |sum: &mut f64, bin: &Bin| {
            *sum += bin.finished + bin.censored;
            Some(*sum)
        };
        let at_risk: Vec<f64> = self.bins.values().rev().scan(0.0, add).collect();
        let (mut survival, mut mass, mut moment, mut steps) = (1.0, 0.0, 0.0, Vec::new());
        for ((key, bin), at_risk) in self.bins.iter().zip(at_risk.into_iter().rev()) {
            if bin.finished > 0.0 {
                let drop = if Some(key) == last { survival } else { survival * (bin.finished / at_risk).min(1.0) };
                let time = bin.sum / bin.finished;
                (survival, mass, moment) = (survival - drop, mass + drop, moment + drop * time);
                if mass > 0.0 && mass >= COARSENESS * survival.min(1.0 - survival) {
                    steps.push((moment / mass, survival));
                    (mass, moment) = (0.0, 0.0);
                }
            }
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_censored_time_passes_its_weight_to_those_beyond_it() {
        let mut estimate = KaplanMeier::default();
        for (time, has_finished) in [(1.0, true), (1.0, false), (2.0, true), (3.0, true), (9.0, false)] {
            estimate.observe(time, has_finished);
        }
        // 4/5, then 2/3 of that, and the rest at the greatest finished time.
        for (found, step) in estimate.steps().into_iter().zip([(1.0, 0.8), (2.0, 0.8 * 2.0 / 3.0), (3.0, 0.0)]) {
            assert!((found.0 - step.0).abs() + (found.1 - step.1).abs() < 1e-12, "{found:?}");
        }
        assert_eq!(estimate.steps().len(), 3);
    }

    #[test]
    fn a_tail_that_only_old_times_show_is_kept() {
        let mut estimate = KaplanMeier::default();
        [10.0, 30.0].into_iter().for_each(|time| estimate.observe(time, true));
        (0..100).for_each(|_| estimate.fade());
        [true, false].into_iter().for_each(|has_finished| estimate.observe(1.0, has_finished));
        assert_eq!(estimate.steps(), [(1.0, 0.5), (10.0, 0.25), (30.0, 0.0)]);
    }
}
