//! A distribution that is being fitted: one mode, or a mixture of two.

use itertools::Itertools;
use serde_json::{Value, json};

use super::family::{DIGITS, Family, Mode, Tails};
use crate::numerics::round_to;

/// Which shifts are free parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shifts {
    None,
    /// All modes have the same shift.
    Shared,
    /// Each of two modes has its own.
    Separate,
}

#[derive(Debug, Clone, Copy)]
pub struct Law {
    pub first: Mode,
    /// The second mode of a mixture, after its weight.
    pub second: Option<(f64, Mode)>,
    pub shifts: Shifts,
}

/// The name of a family, or of a mixture of two, in the order of the alphabet, such as `exponential+lognormal`.
pub fn name(families: &[Family]) -> String {
    families.iter().map(|family| family.name()).sorted().join("+")
}

impl Law {
    /// Each mode, after its weight.
    pub fn modes(&self) -> impl Iterator<Item = (f64, Mode)> {
        let weight = self.second.map_or(1.0, |(other, _)| 1.0 - other);
        [(weight, self.first)].into_iter().chain(self.second)
    }

    pub fn name(&self) -> String {
        name(&self.modes().map(|(_, mode)| mode.family).collect_vec())
    }

    pub fn is_mixture(&self) -> bool {
        self.second.is_some()
    }

    /// The number of free parameters.
    pub fn parameters(&self) -> usize {
        let of_modes: usize = self.modes().map(|(_, mode)| 1 + usize::from(mode.family.has_spread())).sum();
        let shifts = match self.shifts {
            Shifts::None => 0,
            Shifts::Shared => 1,
            Shifts::Separate => 2,
        };
        of_modes + shifts + usize::from(self.is_mixture())
    }

    pub fn ln_density(&self, time: f64) -> f64 {
        let first = self.first.ln_density(time);
        let Some((weight, mode)) = self.second else { return first };
        let second = mode.ln_density(time);
        // The greater density is taken out of the sum, as both may be too small for a float.
        if first > second {
            first + (1.0 - weight + weight * (second - first).exp()).ln()
        } else if second > f64::NEG_INFINITY {
            second + (weight + (1.0 - weight) * (first - second).exp()).ln()
        } else {
            second
        }
    }

    pub fn tails(&self, time: f64) -> Tails {
        let first = self.first.tails(time);
        let Some((weight, mode)) = self.second else { return first };
        let second = mode.tails(time);
        let mix = |first: f64, second: f64| (1.0 - weight) * first + weight * second;
        Tails { below: mix(first.below, second.below), above: mix(first.above, second.above) }
    }

    pub fn survival(&self, time: f64) -> f64 {
        self.tails(time).above
    }

    /// The time that this `share` of tasks exceed. It is infinite if no float is that large.
    pub fn time_exceeded_by(&self, share: f64) -> f64 {
        // Positive floats are ordered as their bits are.
        let (mut low, mut high) = (0, f64::INFINITY.to_bits());
        while high - low > 1 {
            let middle = u64::midpoint(low, high);
            if self.survival(f64::from_bits(middle)) > share { low = middle } else { high = middle }
        }
        f64::from_bits(high)
    }

    pub fn mean(&self) -> f64 {
        self.modes().map(|(weight, mode)| weight * mode.moments().0).sum()
    }

    /// The variance over the square of the mean. It is not finite if the variance is infinite.
    pub fn variability(&self) -> f64 {
        let overall = self.mean();
        let part = |(weight, mode): (f64, Mode)| {
            let (mean, deviation) = mode.moments();
            weight * ((deviation / overall).powi(2) + (mean / overall - 1.0).powi(2))
        };
        self.modes().map(part).sum()
    }

    /// The distribution as a scenario writes it, with the quicker mode first.
    pub fn to_json(self) -> Value {
        let Some((weight, second)) = self.second else { return self.first.to_json() };
        let component =
            |weight, mode: Mode| json!({"weight": round_to(weight, DIGITS), "distribution": mode.to_json()});
        let mut components = [component(1.0 - weight, self.first), component(weight, second)];
        if second.moments().0 < self.first.moments().0 {
            components.reverse();
        }
        json!({"kind": "mixture", "components": components})
    }
}
