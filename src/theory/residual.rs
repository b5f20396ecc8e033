//! Spells that follow one another, seen from a typical instant.

use super::OrderStatistic;
use crate::model::{Failures, OutageSource, Spells};

/// The failures that are made of these `spells` up and down, which have finite means. Lost tasks are dropped.
pub fn alternating(spells: &[OrderStatistic; 2]) -> Failures {
    let [up, down] = spells.each_ref().map(OrderStatistic::mean);
    let both = spells.each_ref().map(spells_of);
    Failures {
        source: OutageSource::Drawn(both.into()),
        retries: false,
        is_from_start: false,
        has_start: false,
        availability: up / (up + down),
        cycle: up + down,
        down,
        longest_up: spells[0].exceeded_by(1e-12),
        planted: None,
    }
}

/// The spells with these lengths, whose mean is finite.
pub fn spells_of(lengths: &OrderStatistic) -> Spells {
    let drawn = || {
        let own = lengths.clone();
        Spells::new(lengths.distribution.clone(), lengths.mean(), move || residual_life(&own))
    };
    lengths.distribution.value().map_or_else(drawn, Spells::constant)
}

/// Rising times, each with the chance that what is left is no longer. Between two it is taken to be uniform.
///
/// `spell` has a finite mean. Its density is P(spell > t) ÷ that mean.
fn residual_life(spell: &OrderStatistic) -> Vec<(f64, f64)> {
    const STEPS: u32 = 1024;
    let body = (1..STEPS).rev().map(|step| f64::from(step) / f64::from(STEPS));
    let shares = [1.0 - 1e-12].into_iter().chain(body.take_while(|&share| share > 0.05));
    let tail = std::iter::successors(Some(0.05), |share| Some(0.98 * share)).take_while(|&share| share > 1e-14);
    let mut knots = vec![(0.0, 0.0)];
    for time in shares.chain(tail).map(|share| spell.exceeded_by(share)) {
        let (last, area): (f64, f64) = knots[knots.len() - 1];
        knots.extend((time > last).then(|| (time, area + (time - last) * spell.survival(last.midpoint(time)))));
    }
    match knots[knots.len() - 1].1 {
        0.0 => vec![(0.0, 0.0), (0.0, 1.0)],
        whole => knots.into_iter().map(|(time, area)| (time, area / whole)).collect(),
    }
}
