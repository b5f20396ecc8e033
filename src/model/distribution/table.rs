//! A survival function that is costly to work out, as a table.

use super::{AnyDistribution, Distribution};
use crate::numerics::Rng;

/// The table ends where the survival function falls below this.
pub(super) const VANISHING: f64 = 1e-290;
/// The relative error of a table where many are needed for one result.
pub(super) const ROUGH: f64 = 1e-4;
const MOST_KNOTS: usize = 40_000;

/// ln P(X > t) is linear in ln t between two knots.
#[derive(Debug)]
pub struct Table {
    knots: Vec<Knot>,
    tail_index: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
struct Knot {
    t: f64,
    survival: f64,
}

/// How many times the usual relative error is harmless at this chance of survival.
///
/// Far out in the tail little is at stake. Near 1, what counts is the distance from it.
pub(super) fn slack(survival: f64) -> f64 {
    (1e-9 / survival).powf(0.25).clamp(1.0, 1e3) * (1.0 - survival).max(1e-6).sqrt()
}

impl Table {
    /// Halves each stretch, from powers of 4 on, until its middle lies within `tolerance` of where its ends say.
    ///
    /// `survival` is given a time, and its own value at an earlier time.
    pub fn new(tolerance: f64, survival: impl Fn(f64, f64) -> f64) -> Self {
        let knot = |t: f64, before: f64| Knot { t, survival: survival(t, before).clamp(VANISHING, before) };
        let mut knots = vec![knot(4f64.powi(-480), 1.0)];
        let mut pending = Vec::new();
        while let Some(&last) = knots.last().filter(|last| last.survival > VANISHING && last.t < f64::MAX / 4.0) {
            knots.push(knot(4.0 * last.t, last.survival));
            pending.push((last, knots[knots.len() - 1]));
        }
        while !pending.is_empty() && knots.len() + pending.len() <= MOST_KNOTS {
            for (a, b) in std::mem::take(&mut pending).into_iter().filter(|(a, b)| a.survival > b.survival) {
                let middle = knot(a.t.sqrt() * b.t.sqrt(), a.survival);
                let middle = Knot { survival: middle.survival.max(b.survival), ..middle };
                knots.push(middle);
                let (fall, width) = ((a.survival / b.survival).ln(), (b.t / a.t).ln());
                // A step may be anywhere in a stretch whose middle happens to fit.
                let miss =
                    ((a.survival / middle.survival).ln() - fall / 2.0).abs().max(1e-3 * fall * fall.min(1.0) * width);
                // Where it is steep, the miss is measured in time.
                if miss > tolerance * slack(a.survival) * (fall / width).max(1.0) {
                    pending.extend([(a, middle), (middle, b)]);
                }
            }
        }
        knots.sort_by(|a, b| a.t.total_cmp(&b.t));
        Self { knots, tail_index: None }
    }
}

impl Distribution for Table {
    fn sample(&self, _: &mut Rng) -> f64 {
        unreachable!("it is only integrated")
    }

    fn survival(&self, t: f64) -> f64 {
        let next = self.knots.partition_point(|knot| knot.t <= t);
        let (a, b) = (self.knots[next.saturating_sub(1)], self.knots[next.min(self.knots.len() - 1)]);
        match a.survival {
            VANISHING => 0.0,
            flat if flat == b.survival => flat,
            _ => a.survival * (b.survival / a.survival).powf((t / a.t).ln() / (b.t / a.t).ln()),
        }
    }

    fn tail_index(&self) -> Option<f64> {
        self.tail_index
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.knots.iter().map(|knot| knot.t).collect()
    }
}

impl AnyDistribution {
    /// A time that is known only by its `survival` function. It can be integrated, to about four digits, but not drawn.
    pub fn tabulated(survival: impl Fn(f64) -> f64, tail_index: Option<f64>) -> Self {
        Self::new(Table { tail_index, ..Table::new(ROUGH, |t, _| survival(t)) })
    }
}
