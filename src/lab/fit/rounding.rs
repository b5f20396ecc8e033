//! Finds the grid that times were rounded to.

use crate::model::Bin;
use crate::numerics::round_to;

/// A time may miss its grid point by this share of a step, as it may have been printed, converted or subtracted.
const TOLERANCE: f64 = 0.005;
/// Floats cannot show a grid with more points than this.
const MOST_POINTS: f64 = 1e12;
/// Fewer times than this are evenly spaced by chance too often, so only a power of ten counts as their step.
const LEAST_TIMES: usize = 4;
/// Rounding matters once this share of the times repeat another.
const MANY_TIES: f64 = 0.1;

/// The times `origin` + k × `step`, for whole numbers k.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    origin: f64,
    pub step: f64,
}

impl Grid {
    /// The coarsest grid that holds all the `times`, which are distinct and in rising order.
    ///
    /// Every printed number is rounded. That matters only if it makes many times equal, or one 0. Else this is `None`.
    pub fn of(times: &[Bin]) -> Option<Self> {
        let (least, greatest) = (times.first()?.high, times.last()?.high);
        let coarsest_power = greatest.log10().floor() as i32;
        let decimal = (0..12).map(|finer| Self { origin: 0.0, step: 10f64.powi(coarsest_power.saturating_sub(finer)) });
        let evenly_spaced = least_gaps(times).into_iter().map(|gap| Self::through(times, gap));
        // Of two grids with the same step the decimal one is exact, so the other must be clearly coarser.
        let coarser = |best: Self, other: Self| if other.step > 1.5 * best.step { other } else { best };
        let grid = decimal.chain(evenly_spaced).filter(|grid| grid.holds(times)).reduce(coarser)?;

        let points = times.chunk_by(|a, b| grid.index(a.high) == grid.index(b.high)).count();
        let count: f64 = times.iter().map(|time| time.count).sum();
        (points as f64 <= (1.0 - MANY_TIES) * count || least == 0.0).then_some(grid)
    }

    /// The grid from the least time, with a step of about `gap`. Each further time makes the step more exact.
    fn through(times: &[Bin], gap: f64) -> Self {
        let mut grid = Self { origin: times[0].high, step: gap };
        for time in times {
            let index = grid.index(time.high);
            if index > 0.0 {
                grid.step = (time.high - grid.origin) / index;
            }
        }
        Self { step: round_to(grid.step, 9), ..grid }
    }

    fn holds(&self, times: &[Bin]) -> bool {
        let span = self.index(times[times.len() - 1].high) - self.index(times[0].high);
        let is_on_grid = |time: &Bin| {
            let steps = (time.high - self.origin) / self.step;
            (steps - steps.round()).abs() <= TOLERANCE
        };
        let is_visible = times[times.len() - 1].high / self.step < MOST_POINTS;
        span >= 1.0 && is_visible && times.iter().all(is_on_grid)
    }

    fn index(&self, time: f64) -> f64 {
        ((time - self.origin) / self.step).round()
    }

    /// The least and the greatest time that are rounded to the same point as `time`.
    pub fn cell(&self, time: f64) -> (f64, f64) {
        let edge = |side: f64| self.origin + (self.index(time) + side) * self.step;
        (edge(-0.5).max(0.0), edge(0.5))
    }
}

/// The gaps between neighbours that may be a step: the least, and the least that is far above it, if it is noise.
fn least_gaps(times: &[Bin]) -> Vec<f64> {
    let gaps = || times.windows(2).map(|pair| pair[1].high - pair[0].high);
    let least_above = |noise: f64| gaps().filter(|&gap| gap > noise).reduce(f64::min);
    let least = least_above(0.0);
    let beyond_noise = least.and_then(|least| least_above(least / TOLERANCE));
    let is_common = |&step: &f64| gaps().filter(|&gap| gap >= step).count() + 1 >= LEAST_TIMES;
    least.into_iter().chain(beyond_noise).filter(is_common).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;
    use crate::model::Samples;

    /// The step that is found in 500 exponential times of about `ticks` ticks, when `clock` records them.
    fn step(ticks: f64, clock: impl Fn(f64, &mut Rng) -> f64) -> Option<f64> {
        let mut rng = Rng::new(1);
        let times = (0..500).map(|_| clock((-ticks * rng.uniform().ln()).round(), &mut rng)).collect();
        Grid::of(&Samples::new(times).bins()).map(|grid| grid.step)
    }

    #[test]
    fn the_step_of_any_clock_is_found() {
        for tick in [1.0, 0.01, 1e-3, 1e-9, 5.0, 60.0, 0.25, 0.015625] {
            for ticks in [2.0, 300.0] {
                assert_eq!(step(ticks, |count, _| count * tick), Some(tick));
            }
        }
        assert_eq!(step(5.0, |count, _| 10.0 * count + 5.0), Some(10.0));
        assert_eq!(step(50.0, |count, _| f64::from((count * 1e-3) as f32)), Some(1e-3));
        let printed_sixtieths = step(20.0, |count, _| (count / 60.0 * 1e4).round() / 1e4);
        assert!((printed_sixtieths.unwrap() * 60.0 - 1.0).abs() < 1e-4);
    }

    #[test]
    fn the_noise_of_subtracting_instants_hides_no_grid() {
        for tick in [1e-3, 4e-3] {
            let elapsed = |count: f64, rng: &mut Rng| {
                let start = (1.7e12 + 1e6 * rng.uniform()).round();
                (start + count * tick * 1e3) / 1e3 - start / 1e3
            };
            assert!((step(20.0, elapsed).unwrap() / tick - 1.0).abs() < 1e-5);
        }
    }

    #[test]
    fn exact_times_have_no_grid_and_two_times_do_not_set_one() {
        assert_eq!(step(5.0, |count, rng| count + rng.uniform()), None);
        assert_eq!(step(5.0, |count, rng| if count < 2.0 { 0.0 } else { count + rng.uniform() }), None);
        assert_eq!(step(5.0, |count, _| if count < 9.0 { 1.0 } else { 20.0 }), Some(1.0));
        assert_eq!(step(5.0, |_, _| 3.0), None);
    }
}
