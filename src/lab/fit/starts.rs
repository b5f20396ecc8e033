//! First guesses, from which the search for the greatest likelihood begins.

use super::bounds::{Bounds, LEAST_IN_MODE};
use super::family::{Family, Mode};
use super::law::{Law, Shifts};
use super::likelihood::Likelihood;
use crate::numerics::sort_by;

/// The shares of the slowest tasks that are tried as a second mode.
const SLOW_SHARES: [f64; 6] = [0.85, 0.5, 0.2, 0.04, 0.005, 0.0005];

/// A time, and the number of tasks that it stands for.
type Point = (f64, f64);

/// The samples as points in rising order. A censored time counts as if its task had finished then.
pub struct Starts<'a> {
    points: Vec<Point>,
    likelihood: &'a Likelihood,
    bounds: &'a Bounds,
}

impl<'a> Starts<'a> {
    pub fn new(likelihood: &'a Likelihood, bounds: &'a Bounds) -> Self {
        let mut points: Vec<Point> =
            likelihood.finished.iter().map(|bin| (bin.low.midpoint(bin.high), bin.count)).collect();
        // A task that was stopped before any finished says next to nothing, and a shift may lie above it.
        let least = points[0].0;
        points.extend(likelihood.censored.iter().filter(|bin| bin.low >= least).map(|bin| (bin.low, bin.count)));
        sort_by(&mut points, |a, b| a.0.total_cmp(&b.0));
        Self { points, likelihood, bounds }
    }

    /// Laws of one family or a mixture of two, with these `shifts`.
    pub fn laws(&self, families: &[Family], shifts: Shifts) -> Vec<Law> {
        match *families {
            [first, second] if first == second => self.mixtures(first, second, shifts),
            [one, other] => [self.mixtures(one, other, shifts), self.mixtures(other, one, shifts)].concat(),
            _ => self.modes(families[0], shifts).into_iter().map(|first| Law { first, second: None, shifts }).collect(),
        }
    }

    fn modes(&self, family: Family, shifts: Shifts) -> Vec<Mode> {
        let least = self.points[0].0;
        let greatest_shift = self.bounds.greatest_shift([family].into_iter()).min(least);
        let tried = match (family, shifts) {
            (Family::Uniform, Shifts::None) => return Vec::new(),
            (Family::Uniform, _) => return self.uniform().into_iter().collect(),
            (_, Shifts::None) => vec![0.0],
            (Family::Exponential, _) => vec![greatest_shift],
            _ => vec![greatest_shift, shift_below(family, &self.points).min(greatest_shift), greatest_shift / 2.0],
        };
        tried.into_iter().filter_map(|shift| by_moments(family, shift, &self.points)).collect()
    }

    fn uniform(&self) -> Option<Mode> {
        let (finished, censored) = (&self.likelihood.finished, &self.likelihood.censored);
        let min = finished[0].low;
        let beyond_censored = censored.last().map_or(0.0, |bin| bin.low + (bin.low - min) / 10.0);
        Mode::new(Family::Uniform, min, finished[finished.len() - 1].high.max(beyond_censored), 1.0)
    }

    fn mixtures(&self, first: Family, second: Family, shifts: Shifts) -> Vec<Law> {
        let greatest_shift = self.bounds.greatest_shift([first, second].into_iter());
        let mixture = |quick: &[Point], slow: &[Point], weight: f64| {
            let shift = if shifts == Shifts::None { 0.0 } else { shift_below(first, quick).min(greatest_shift) };
            let slow_shift = if shifts == Shifts::Separate { shift_below(second, slow) } else { shift };
            let first = self.bounds.for_mixture(by_moments(first, shift, quick)?, count(quick))?;
            let second = self.bounds.for_mixture(by_moments(second, slow_shift, slow)?, count(slow))?;
            Some(Law { first, second: Some((weight, second)), shifts })
        };
        let split = |index: usize| {
            let (quick, slow) = self.points.split_at(index);
            // A few stragglers are tried as a mode too, but not with a shift of their own.
            let is_enough =
                count(quick) >= LEAST_IN_MODE && (count(slow) >= LEAST_IN_MODE || shifts != Shifts::Separate);
            mixture(quick, slow, count(slow) / count(&self.points)).filter(|_| is_enough)
        };
        let mut splits = Vec::from(SLOW_SHARES.map(|share| self.index_of_slowest(share)));
        splits.extend(self.index_after_widest_gap());
        sort_by(&mut splits, usize::cmp);
        splits.dedup();
        let side_by_side = splits.into_iter().filter(|&index| index > 0 && index < self.points.len()).filter_map(split);

        // The modes may also overlap, as a narrow peak on a broad base.
        let middle = &self.points[self.index_of_slowest(0.85)..self.index_of_slowest(0.3)];
        side_by_side.chain((middle.len() > 1).then(|| mixture(middle, &self.points, 0.3)).flatten()).collect()
    }

    /// The index from which the points hold this `share` of the tasks, or enough for a mode if that is more.
    fn index_of_slowest(&self, share: f64) -> usize {
        let mut wanted = (share * count(&self.points)).max(LEAST_IN_MODE);
        let is_reached = |point: &Point| {
            wanted -= point.1;
            wanted <= 0.0
        };
        self.points.iter().rposition(is_reached).unwrap_or(0)
    }

    /// The index of the point that is the greatest multiple of the one before, apart from the quickest tasks.
    fn index_after_widest_gap(&self) -> Option<usize> {
        let ratio = |index: &usize| self.points[*index].0 / self.points[index - 1].0;
        let indices = self.index_of_slowest(0.95).max(1)..self.points.len();
        indices.max_by(|a, b| ratio(a).total_cmp(&ratio(b)))
    }
}

fn count(points: &[Point]) -> f64 {
    points.iter().map(|point| point.1).sum()
}

fn average(points: &[Point], of: impl Fn(f64) -> f64) -> f64 {
    let count = count(points);
    points.iter().map(|&(time, weight)| weight / count * of(time)).sum()
}

/// A shift for a mode that holds these `points`. A density that starts from 0 needs room to rise.
fn shift_below(family: Family, points: &[Point]) -> f64 {
    let least = points[0].0;
    let room = if family.has_spread() { average(points, |time| time - least) / 5.0 } else { 0.0 };
    (least - room).max(0.0)
}

/// The member of `family` that has about the mean and the spread of the `points`, or of their logarithms.
fn by_moments(family: Family, shift: f64, points: &[Point]) -> Option<Mode> {
    /// The mean and the standard deviation of the logarithm of an exponential time.
    const OF_EXPONENTIAL: (f64, f64) = (-0.577, 1.283);
    let mean = average(points, |time| time - shift);
    let log_mean = average(points, |time| (time - shift).ln());
    // A single point has no spread, and any small one will do to start from.
    let log_deviation = average(points, |time| ((time - shift).ln() - log_mean).powi(2)).sqrt().max(1e-16);
    let (centre, spread) = match family {
        Family::Exponential | Family::Uniform => (shift + mean, 1.0),
        Family::Pareto => (points[0].0, log_mean - (points[0].0 - shift).ln()),
        Family::Weibull => {
            let spread = log_deviation / OF_EXPONENTIAL.1;
            (shift + (log_mean - OF_EXPONENTIAL.0 * spread).exp(), spread)
        }
        Family::Gamma => (shift + mean, log_deviation.min(log_deviation.sqrt())),
        Family::Lognormal => (shift + log_mean.exp(), log_deviation),
    };
    Mode::new(family, shift, centre, spread)
}
