//! How well a code decodes, over the sets of results that just suffice.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Scheme;
use crate::numerics::{Rng, threads};

/// The typical and the worst value of one measure, over the sets that were tried.
#[derive(Debug, Clone, Copy)]
pub struct Spread {
    /// The median, if every set is as likely as any other.
    pub typical: f64,
    pub worst: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Survey {
    pub condition: Spread,
    /// The relative error to expect in the product.
    pub error: Spread,
    /// The worst error to expect if the tasks that are lost are neighbours.
    pub without_neighbours: f64,
    pub sets: usize,
    /// Whether every set was tried. If not, a worse set may have been missed.
    pub is_exhaustive: bool,
}

impl Scheme {
    /// Sets of results whose points are neighbours, which are the hardest to interpolate from.
    ///
    /// First come those at an end and those about the middle, then some `more`.
    fn clustered_sets(&self, more: usize) -> Vec<Vec<usize>> {
        let (k, r) = (self.completion.k, self.results);
        let centred = [r - k / 2, r - k.div_ceil(2), r / 2 + r - k / 2, r / 2 + r - k.div_ceil(2)];
        let spaced = (0..more).map(|i| i * r / more);
        let starts: BTreeSet<usize> = [0, r - k].into_iter().chain(centred).chain(spaced).map(|it| it % r).collect();
        let task = |place: usize| self.evaluation.as_ref().map_or(place % r, |code| code.task_at(place % r));
        starts.into_iter().map(|start| (start..start + k).map(task).collect()).collect()
    }

    fn random_set(&self, seed: usize) -> Vec<usize> {
        Rng::new(seed as u64).subset(self.completion.k, self.results)
    }

    /// The mean number of tasks that meet the code's rule, if they finish in a random order. It is exact for any k.
    pub fn mean_needed(&self) -> f64 {
        let (completion, r) = (&self.completion, self.results);
        if completion.is_any() {
            return self.threshold() as f64;
        }
        let tries = (4_000_000 / r).min(100_000);
        let needed = |results: Vec<usize>| completion.decisive(&results, r).map_or(self.r(), |it| it / self.parts + 1);
        self.random_orders().take(tries).map(needed).sum::<usize>() as f64 / tries as f64
    }

    /// This `count` of the sets that are left when all the spare results are lost, and are those of neighbouring tasks.
    fn sets_without_neighbours(&self, count: usize) -> Vec<Vec<usize>> {
        let (k, r, parts) = (self.completion.k, self.r(), self.parts);
        let results = |task: usize| (0..parts).map(move |part| task % r + part * r);
        (0..count).map(|i| (i * r / count..).flat_map(results).take(k).collect()).collect()
    }

    /// Tries every set if that takes about a second, and otherwise as many random and clustered ones.
    pub fn survey(&self) -> Survey {
        const FLOPS: f64 = 2e8;
        let (k, r) = (self.completion.k, self.results);
        let affordable = (FLOPS / (k as f64 + 10.0).powi(3)) as usize;
        let is_exhaustive = statrs::function::factorial::binomial(r as u64, k as u64) <= affordable.max(1) as f64;
        let (fair, hard): (Vec<_>, _) = match is_exhaustive {
            true => ((0..r).combinations(k).collect(), Vec::new()),
            false => (
                (0..(affordable / 2).clamp(3, 5000)).map(|seed| self.random_set(seed)).collect(),
                self.clustered_sets(r.min(affordable / 2)),
            ),
        };
        let neighbours = self.sets_without_neighbours(self.r().min((affordable / 2).max(2)));
        let of_each = |sets: &[Vec<usize>], measure: &Measure<'_>| threads::map(sets, |set| measure(set));
        let worst = |found: Vec<f64>| found.into_iter().fold(0.0, f64::max);
        let spread = |measure: &Measure<'_>| {
            let mut found = of_each(&fair, measure);
            let typical = *found.select_nth_unstable_by(fair.len() / 2, f64::total_cmp).1;
            Spread { typical, worst: worst(found).max(worst(of_each(&hard, measure))) }
        };
        let error = |set: &[usize]| self.decoding(set).error;
        let (found, without_neighbours) = (spread(&error), worst(of_each(&neighbours, &error)));
        Survey {
            condition: spread(&|set| self.condition(set)),
            error: Spread { worst: found.worst.max(without_neighbours), ..found },
            without_neighbours,
            sets: fair.len() + hard.len(),
            is_exhaustive,
        }
    }
}

type Measure<'a> = dyn Fn(&[usize]) -> f64 + Sync + 'a;
