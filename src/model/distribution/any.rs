use std::sync::Arc;

use super::{Distribution, Empirical, Exponential, Grouped, Uniform, sample_by_fill};
use crate::numerics::simd;

/// A distribution as a scenario uses it: X = shift + factor × draw.
#[derive(Debug, Clone)]
pub struct AnyDistribution {
    draw: Arc<dyn Distribution>,
    family: Family,
    /// The measured values that `draw` is made of, sorted.
    samples: Arc<[f64]>,
    /// Its equally likely values, if it has no others.
    atoms: Option<Arc<[f64]>>,
    /// How many groups it has, if it is [`Grouped`].
    groups: Option<usize>,
    factor: f64,
    pub shift: f64,
}

/// The families that theory has special results for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Deterministic,
    Exponential,
    ShiftedExponential,
    Other,
}

impl AnyDistribution {
    pub fn new(draw: impl Distribution + 'static) -> Self {
        Self::shared(Arc::new(draw))
    }

    pub fn shared(draw: Arc<dyn Distribution>) -> Self {
        let samples = Arc::default();
        Self { draw, family: Family::Other, samples, atoms: None, groups: None, factor: 1.0, shift: 0.0 }
    }

    pub fn constant(value: f64) -> Self {
        Self { family: Family::Deterministic, ..Self::new(Uniform { min: value, max: value }) }
    }

    pub fn exponential(mean: f64) -> Self {
        Self { family: Family::Exponential, ..Self::new(Exponential { mean }) }
    }

    /// Each of the `values`, of which there is one at least, is equally likely.
    pub fn discrete(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let draw = Empirical { samples: values.into() };
        Self { atoms: Some(draw.samples.clone()), ..Self::new(draw) }
    }

    /// A discrete distribution of `samples` that were measured one by one.
    pub fn empirical(samples: Vec<f64>) -> Self {
        let distribution = Self::discrete(samples);
        Self { samples: distribution.atoms.clone().unwrap_or_default(), ..distribution }
    }

    /// Samples in `groups`, none of which is empty.
    pub fn grouped(groups: Vec<Vec<f64>>) -> Self {
        let (count, draw) = (groups.len(), Grouped::new(groups));
        Self { samples: draw.breakpoints().into(), groups: Some(count), ..Self::new(draw) }
    }

    /// Records that the distribution is made of these measured `samples`.
    pub(super) fn with_samples(self, mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        Self { samples: samples.into(), ..self }
    }

    /// shift + factor × X.
    pub fn transformed(self, factor: f64, shift: f64) -> Self {
        if factor == 0.0 {
            return Self::constant(shift);
        }
        let family = match self.family {
            Family::Exponential if shift > 0.0 => Family::ShiftedExponential,
            same => same,
        };
        Self { family, factor: factor * self.factor, shift: shift + factor * self.shift, ..self }
    }

    /// Its one value, if it is a constant.
    pub fn value(&self) -> Option<f64> {
        (self.family == Family::Deterministic).then(|| self.at(0.5))
    }

    /// The draw that a uniform number stands for.
    pub fn at(&self, uniform: f64) -> f64 {
        let mut value = [uniform];
        self.fill(&mut value);
        value[0]
    }

    pub fn family(&self) -> Family {
        self.family
    }

    pub fn groups(&self) -> Option<usize> {
        self.groups
    }

    pub(super) fn atoms(&self) -> Option<impl ExactSizeIterator<Item = f64>> {
        Some(self.atoms.as_ref()?.iter().map(|atom| self.shift + self.factor * atom))
    }

    /// Its equally likely values, sorted, if there are very many; and what turns one into a time.
    pub fn many_atoms(&self) -> Option<(&[f64], impl Fn(f64) -> f64)> {
        let Self { shift, factor, .. } = *self;
        Some((self.atoms.as_deref().filter(|atoms| atoms.len() > 500)?, move |atom| shift + factor * atom))
    }

    /// The measured times that it draws from, sorted. There are none unless it is empirical, at least in part.
    pub fn samples(&self) -> Vec<f64> {
        self.samples.iter().map(|sample| self.shift + self.factor * sample).collect()
    }
}

impl Distribution for AnyDistribution {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        if t < self.shift {
            return 1.0;
        }
        self.draw.survival(((t - self.shift) / self.factor).clamp(f64::MIN_POSITIVE, f64::MAX))
    }

    fn tail_index(&self) -> Option<f64> {
        self.draw.tail_index()
    }

    fn breakpoints(&self) -> Vec<f64> {
        let mut points = self.draw.breakpoints();
        points.push(0.0);
        points.iter_mut().for_each(|t| *t = self.shift + self.factor * *t);
        points
    }

    fn fill(&self, values: &mut [f64]) {
        self.draw.fill(values);
        let Self { factor, shift, .. } = *self;
        if (factor, shift) != (1.0, 0.0) {
            simd::map_inlined!(values, |draw| shift + factor * draw);
        }
    }
}
