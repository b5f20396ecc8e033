//! The likelihood of a law, for times that are points, lie in intervals, or lie beyond a time.

use super::family::Tails;
use super::law::Law;
use super::observations::{Observations, total};
use crate::model::Bin;

/// Up to this many bins for each unit of fineness, pooling would save little.
const FEW_BINS: f64 = 20.0;
/// An interval whose chance is a smaller share of its tail than this would lose too many digits to subtraction.
const NARROW: f64 = 1e-5;

/// The likelihood of some observations, of which close ones are pooled, so that its cost hardly grows with their number.
#[derive(Debug)]
pub struct Likelihood {
    pub finished: Vec<Bin>,
    pub censored: Vec<Bin>,
    /// The logarithm of the chance of the times within their pools, if they are uniform there.
    within_pools: f64,
}

impl Likelihood {
    /// No pool holds more than 1 / `fineness` of the samples on either side of it, so the outermost stay single.
    ///
    /// A pool is an interval, and not a point at its mean, because a narrow mode could sit on such a point.
    pub fn new(observations: &Observations, fineness: f64) -> Self {
        let (mut finished, mut within_pools, mut start) = (Vec::new(), 0.0, 0);
        for pool in pools(&observations.finished, fineness) {
            let (earlier, later) = (&observations.finished[..start], &observations.finished[start + pool.len()..]);
            start += pool.len();
            if let [single] = pool {
                finished.push(*single);
                continue;
            }
            let interval = span(pool, earlier.last(), later.first());
            let ln_width = |bin: &Bin| if bin.low < bin.high { bin.count * (bin.high - bin.low).ln() } else { 0.0 };
            within_pools += pool.iter().map(ln_width).sum::<f64>() - ln_width(&interval);
            finished.push(interval);
        }
        let at_mean = |pool: &[Bin]| {
            let count = total(pool);
            Bin { low: pool.iter().map(|bin| bin.count / count * bin.low).sum(), high: f64::INFINITY, count }
        };
        let censored = pools(&observations.censored, fineness).into_iter().map(at_mean).collect();
        Self { finished, censored, within_pools }
    }

    /// The log-likelihood of `law`.
    pub fn of(&self, law: &Law) -> f64 {
        // An interval often begins where the last one ended.
        let mut last = (f64::NAN, Tails { below: 0.0, above: 1.0 });
        let mut tails = |time: f64| {
            if time != last.0 {
                last = (time, law.tails(time));
            }
            last.1
        };
        let terms = self.finished.iter().chain(&self.censored).map(|bin| bin.count * ln_chance(law, bin, &mut tails));
        let sum = self.within_pools + terms.sum::<f64>();
        if sum.is_finite() { sum } else { f64::NEG_INFINITY }
    }

    /// The number of tasks that the mixture `law` puts down to its less common mode.
    pub fn lesser_mode_count(&self, law: &Law) -> f64 {
        let count = |(weight, first)| {
            let alone = Law { first, second: None, ..*law };
            let ln_chance = |law: &Law, bin: &Bin| ln_chance(law, bin, |time| law.tails(time));
            let part = |bin: &Bin| bin.count * (ln_chance(&alone, bin) - ln_chance(law, bin)).exp();
            weight * self.finished.iter().chain(&self.censored).map(part).sum::<f64>()
        };
        law.modes().map(count).fold(f64::INFINITY, f64::min)
    }
}

/// The logarithm of the density at a point, or of the chance of an interval. `tails` gives those of `law`.
fn ln_chance(law: &Law, bin: &Bin, mut tails: impl FnMut(f64) -> Tails) -> f64 {
    if bin.low == bin.high {
        return law.ln_density(bin.low);
    }
    let (from, to) = (tails(bin.low), tails(bin.high));
    let (tail, outside) = if to.below < 0.5 { (to.below, from.below) } else { (from.above, to.above) };
    if tail - outside > (NARROW * tail).max(f64::MIN_POSITIVE) {
        (tail - outside).ln()
    } else if bin.high.is_finite() {
        law.ln_density(bin.low.midpoint(bin.high)) + (bin.high - bin.low).ln()
    } else {
        // The chance is too small for a float. This is roughly its logarithm, and leads the search back.
        law.ln_density(bin.low) + law.first.width().ln()
    }
}

/// Cuts `bins` into runs of neighbours.
fn pools(bins: &[Bin], fineness: f64) -> Vec<&[Bin]> {
    if bins.len() as f64 <= FEW_BINS * fineness {
        return bins.chunks(1).collect();
    }
    let (all, typical) = (total(bins), bins[bins.len() / 2].low);
    let (mut pools, mut start, mut below, mut pooled) = (Vec::new(), 0, 0.0_f64, 0.0);
    for (index, bin) in bins.iter().enumerate() {
        let above = all - below - pooled - bin.count;
        let most = below.min(above).min(all / 8.0) / fineness;
        // A wide pool would hide the gap between two modes.
        let is_wide = bin.low - bins[start].low > bins[start].low.max(typical) / fineness;
        if index > start && (pooled + bin.count > most || is_wide) {
            pools.push(&bins[start..index]);
            (start, below, pooled) = (index, below + pooled, 0.0);
        }
        pooled += bin.count;
    }
    pools.push(&bins[start..]);
    pools
}

/// The interval of a `pool`. It reaches half way to the bins beside it, but not far into an empty stretch.
fn span(pool: &[Bin], before: Option<&Bin>, after: Option<&Bin>) -> Bin {
    let (low, high) = (pool[0].low, pool[pool.len() - 1].high);
    let reach = 10.0 * (high - low) / pool.len() as f64;
    Bin {
        low: before.map_or(low, |bin| bin.high.midpoint(low).max(low - reach)),
        high: after.map_or(high, |bin| bin.low.midpoint(high).min(high + reach)),
        count: total(pool),
    }
}
