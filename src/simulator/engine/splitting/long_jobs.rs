//! Importance sampling of long jobs. Splitting lets a backlog grow step by step, but could not find one great step.

use itertools::Itertools;

use crate::model::{Distribution, System};
use crate::numerics::{Rng, pick, shuffle_front};
use crate::theory::{OrderStatistic, binomial};

/// The chance of a job beyond the first threshold, and the factor by which that falls from one to the next.
pub const FIRST_CHANCE: f64 = 1e-3;
pub const STEP: f64 = 0.15;
/// The times that are drawn ahead on each side of a threshold, one from each stratum.
const STRATA: usize = 32;

/// Makes jobs whose length is beyond one of several thresholds, each of which is as likely to be chosen.
///
/// A job's length is the time that r − k + 1 of its tasks exceed, as no fewer can hold it up.
pub struct LongJobs {
    levels: Vec<Level>,
    slots: Vec<usize>,
}

struct Level {
    threshold: f64,
    /// How much more often a job between this threshold and the next is made than it comes by itself.
    ratio: f64,
    /// For each number of tasks beyond the threshold, the chance of that or fewer in such a job.
    counts: Vec<f64>,
    /// Times of tasks up to the threshold, and beyond it.
    times: [Vec<f64>; 2],
}

/// The rank of a job's length among the times of its r_f tasks.
pub fn rank(system: &System) -> usize {
    system.r_f - system.r + system.k
}

impl LongJobs {
    /// `length` is the distribution of a job's length. The rarest threshold is exceeded with about the `least` chance.
    pub fn new(system: &System, length: &OrderStatistic, least: f64, rng: &mut Rng) -> Self {
        let chances = std::iter::successors(Some(FIRST_CHANCE), |chance| Some(chance * STEP));
        let thresholds = length.quantiles(chances.take_while(|&chance| chance > least));
        let thresholds = thresholds.into_iter().dedup().filter(|&time| length.survival(time) > 0.0).collect_vec();
        let (task, mut ratio) = (OrderStatistic::single(&system.service), 0.0);
        let level = |&threshold: &f64| {
            let (late, chance) = (system.service.survival(threshold), length.survival(threshold));
            ratio += (thresholds.len() as f64 * chance).recip();
            let exactly = |count| match count + rank(system) > system.r_f {
                true => binomial::exactly(count, system.r_f, late),
                false => 0.0,
            };
            let running = (0..=system.r_f).scan(0.0, |sum, count| {
                *sum += exactly(count);
                Some(*sum)
            });
            let mut between = |most: f64, least: f64| {
                let share = |stratum| most - (most - least) * (stratum as f64 + rng.uniform()) / STRATA as f64;
                task.quantiles((0..STRATA).map(share))
            };
            Level { threshold, ratio, counts: running.collect(), times: [between(1.0, late), between(late, 0.0)] }
        };
        Self { levels: thresholds.iter().map(level).collect(), slots: (0..system.r_f).collect() }
    }

    /// Whether there are none, as no job is far longer than usual.
    pub fn is_empty(&self) -> bool {
        self.levels.is_empty()
    }

    /// Makes an ordinary job a long one. `change` is given each of its slots, and what becomes of the time there.
    pub fn lengthen(&mut self, rng: &mut Rng, mut change: impl FnMut(usize, &mut dyn FnMut(f64) -> f64)) {
        let Level { threshold, counts, times, .. } = &self.levels[pick(rng.uniform(), self.levels.len())];
        let drawn = rng.uniform() * counts[counts.len() - 1];
        let late = counts.partition_point(|&sum| sum < drawn);
        shuffle_front(&mut self.slots, late, |_| rng.uniform());
        for (place, &slot) in self.slots.iter().enumerate() {
            let is_late = place < late;
            change(slot, &mut |time| match is_late || time > *threshold {
                true => times[usize::from(is_late)][pick(rng.uniform(), STRATA)],
                false => time,
            });
        }
    }

    /// How much more often a job of this `length` is made than it comes by itself.
    #[inline]
    pub fn ratio(&self, length: f64) -> f64 {
        self.levels.iter().take_while(|level| length > level.threshold).last().map_or(0.0, |level| level.ratio)
    }
}
