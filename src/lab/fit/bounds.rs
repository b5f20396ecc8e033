//! The laws that a search may reach, and the coordinates in which it moves between them.
//!
//! Without bounds, a likelihood can be made as high as one likes by a spike of density on a single sample.

use super::family::{Family, Mode};
use super::law::{Law, Shifts};
use super::likelihood::Likelihood;
use super::observations::total;
use crate::model::Bin;

/// A mode of a mixture that accounts for fewer tasks than this is sparse. It must be broad, and is never trusted.
pub const LEAST_IN_MODE: f64 = 5.0;
/// A mode with a greater spread has a spike at its shift.
const MOST_SPREAD_IN_MIXTURE: f64 = 3.0;

#[derive(Debug)]
pub struct Bounds {
    /// The latest that the least time can be.
    least: f64,
    /// The greatest shift of a family that has a spread.
    below_least: f64,
    /// The least width of a mode of a mixture.
    least_width: f64,
    /// The number of all tasks.
    count: f64,
}

impl Bounds {
    pub fn new(likelihood: &Likelihood) -> Self {
        let bins = &likelihood.finished;
        let least = bins[0].high;
        // A shift stays as far below an exact least time as the next time lies above it.
        let margin = match bins.get(1) {
            Some(next) if bins[0].low == least => (next.high - least).max(1e-12 * least),
            _ => 0.0,
        };
        let finest = bins.windows(2).map(|pair: &[Bin]| pair[1].high - pair[0].high).fold(f64::INFINITY, f64::min);
        Self {
            least,
            below_least: (least - margin).max(0.0),
            least_width: finest / 4.0,
            count: total(bins) + total(&likelihood.censored),
        }
    }

    /// The greatest shift of the first mode, if it is shared by these `families`.
    pub fn greatest_shift(&self, mut families: impl Iterator<Item = Family>) -> f64 {
        if families.any(Family::has_spread) { self.below_least } else { self.least }
    }

    /// The law at `offsets` from `law`, unless it is out of bounds. There is one offset for each parameter.
    ///
    /// An offset of 1 is a large change in any unit of time. A parameter whose best value may lie on its bound
    /// stops there, so that the search finds that value exactly.
    pub fn moved(&self, law: &Law, offsets: &[f64]) -> Option<Law> {
        let mut offsets = offsets.iter().copied();
        let mut next = || offsets.next().expect("there is an offset for each parameter");
        let sharing = law.modes().take(if law.shifts == Shifts::Shared { 2 } else { 1 });
        let greatest_shift = self.greatest_shift(sharing.map(|(_, mode)| mode.family));
        let shift = match law.shifts {
            Shifts::None => 0.0,
            _ => (law.first.shift + law.first.scale() * next()).clamp(0.0, greatest_shift),
        };
        let first = self.moved_mode(&law.first, shift, &mut next)?;
        let Some((weight, mode)) = law.second else { return Some(Law { first, ..*law }) };

        let shift = if law.shifts == Shifts::Separate { (mode.shift + mode.scale() * next()).max(0.0) } else { shift };
        let mode = self.moved_mode(&mode, shift, &mut next)?;
        let odds = weight / (1.0 - weight) * next().exp();
        let mixture = Law { first, second: Some((odds / (1.0 + odds), mode)), ..*law };
        self.allows_mixture(&mixture, &mode).then_some(mixture)
    }

    fn moved_mode(&self, mode: &Mode, shift: f64, next: &mut impl FnMut() -> f64) -> Option<Mode> {
        let centre = mode.centre + mode.width().min(mode.scale()) * next();
        let centre = if mode.family == Family::Pareto { centre.min(self.least) } else { centre };
        let width = if mode.family.has_spread() { mode.width() * next().exp() } else { centre - shift };
        Mode::new(mode.family, shift, centre, width / (centre - shift))
    }

    fn allows_mixture(&self, law: &Law, second: &Mode) -> bool {
        let is_sound = |(weight, mode): (f64, Mode)| {
            let has_tasks = weight * self.count >= if is_broad(law) { 0.5 } else { LEAST_IN_MODE / 2.0 };
            has_tasks && mode.width() >= self.least_width && mode.spread <= MOST_SPREAD_IN_MIXTURE
        };
        // A gamma shape below 1 has an infinite density at its shift, and this shift lies among the samples.
        let has_spike = law.shifts == Shifts::Separate && second.family == Family::Gamma && second.spread > 1.0;
        law.modes().all(is_sound) && !has_spike
    }

    /// `mode`, widened or narrowed as a mode of a mixture needs, if it is to hold `count` tasks.
    pub fn for_mixture(&self, mode: Mode, count: f64) -> Option<Mode> {
        let least_spread = if count < LEAST_IN_MODE { 0.5 } else { 0.0 };
        let spread = mode.spread.clamp(least_spread, 1.0).max(2.0 * self.least_width / mode.scale());
        Mode::new(mode.family, mode.shift, mode.centre.max(mode.shift + 2.0 * self.least_width), spread)
    }
}

/// Whether a mode of the mixture `law` is held only by its bound from spreading further.
pub fn is_held_back(law: &Law) -> bool {
    law.modes().any(|(_, mode)| mode.spread > 0.99 * MOST_SPREAD_IN_MIXTURE)
}

/// Whether the rarer mode of `law` is too wide to be a spike, beside both the other mode and the distance between them.
pub fn is_broad(law: &Law) -> bool {
    law.second.is_some_and(|(weight, second)| {
        let (rare, common) = if weight < 0.5 { (second, law.first) } else { (law.first, second) };
        rare.width() >= common.width().max((rare.centre - common.centre).abs() / 4.0)
    })
}
