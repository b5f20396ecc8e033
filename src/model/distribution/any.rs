use std::sync::Arc;

use super::{Bin, Binned, Distribution, Empirical, Exponential, Grouped, Ordered, RowOrder, Uniform, sample_by_fill};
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
    pub coupling: Coupling,
    factor: f64,
    pub shift: f64,
}

/// What ties the draws of different tasks together.
#[derive(Debug, Clone)]
pub enum Coupling {
    None,
    /// The tasks of a job draw from one of this number of groups.
    Groups(usize),
    Rows(Arc<Ordered>),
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
        Self { draw, family: Family::Other, samples, atoms: None, coupling: Coupling::None, factor: 1.0, shift: 0.0 }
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
        Self { samples: draw.breakpoints().into(), coupling: Coupling::Groups(count), ..Self::new(draw) }
    }

    /// Samples that tasks take in the `order` of their `rows`.
    pub fn in_order(rows: Vec<f64>, order: RowOrder) -> Self {
        Self::of_rows(Ordered::new(rows, order))
    }

    /// The same distribution. If tasks take its rows in order, those are [in rounds](Ordered::in_rounds).
    pub fn in_rounds(self, round: usize) -> Self {
        let Some(rows) = self.ordered().filter(|_| round > 1) else { return self };
        Self { samples: self.samples.clone(), ..Self::of_rows(rows.in_rounds(round)) }
            .transformed(self.factor, self.shift)
    }

    fn of_rows(rows: Ordered) -> Self {
        let draw = Arc::new(rows);
        let (samples, coupling) = (draw.pooled.samples.clone(), Coupling::Rows(draw.clone()));
        Self { atoms: Some(samples.clone()), samples, coupling, ..Self::shared(draw) }
    }

    /// A histogram. Its `bins` are finite and in rising order, and some count is above 0.
    pub fn binned(bins: &[Bin]) -> Self {
        Self::new(Binned::new(bins))
    }

    /// The same distribution, as one that is known exactly and so rests on no samples.
    pub fn without_samples(self) -> Self {
        Self { samples: Arc::default(), ..self }
    }

    /// Records the equally likely values, in order, that its survival function has its steps at.
    pub(super) fn with_atoms(self, atoms: Option<Arc<[f64]>>) -> Self {
        Self { atoms, ..self }
    }

    /// Records that the distribution is made of these measured `samples`.
    pub fn with_samples(self, mut samples: Vec<f64>) -> Self {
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

    pub fn is_coupled(&self) -> bool {
        !matches!(self.coupling, Coupling::None)
    }

    /// Its rows, if tasks take them in order.
    pub fn ordered(&self) -> Option<&Ordered> {
        if let Coupling::Rows(rows) = &self.coupling { Some(rows) } else { None }
    }

    /// The time in one of those rows.
    #[inline(always)]
    pub fn at_row(&self, row: usize) -> f64 {
        self.shift + self.factor * self.ordered().map_or(0.0, |table| table.rows[row])
    }

    pub(super) fn atoms(&self) -> Option<impl ExactSizeIterator<Item = f64>> {
        Some(self.atoms.as_ref()?.iter().map(|atom| self.shift + self.factor * atom))
    }

    /// Whether it has only a list of values, all of which are times.
    pub fn lists_times(&self) -> bool {
        let ends = self.atoms.as_deref().and_then(|atoms| atoms.first().zip(atoms.last()));
        ends.is_some_and(|(least, most)| {
            [least, most].iter().all(|&atom| (0.0..f64::INFINITY).contains(&(self.shift + self.factor * atom)))
        })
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
