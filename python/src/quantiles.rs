//! A quantile function as a table, as scipy takes up to milliseconds for one value.
//!
//! Each halving of the distance from 0 or 1 has 64 cells. A parabola runs through the ends and the middle of each.

/// The distance from 0 and from 1 at which the table ends.
const NEAREST: f64 = 1.0 / (1 << 21) as f64;
/// How far apart two knots are, in the bits of their distance from 0 or 1.
const STEP: u64 = 1 << (f64::MANTISSA_DIGITS - 1 - 7);
/// The number of knots on each side of the median.
const KNOTS: usize = ((0.5f64.to_bits() - NEAREST.to_bits()) / STEP) as usize + 1;
/// A cell whose middle is further from its chord, as a share of the spread, may hold a gap or a corner.
const MOST_BEND: f64 = 4e-4;

/// The quantiles at [`levels`].
pub struct Quantiles(pub Vec<f64>);

/// The levels of the knots: from 0 up to the median, and then from 1 down to it.
pub fn levels() -> Vec<f64> {
    let distances = (0..KNOTS as u64).map(|knot| f64::from_bits(NEAREST.to_bits() + knot * STEP));
    distances.clone().chain(distances.map(|distance| 1.0 - distance)).collect()
}

impl Quantiles {
    /// The quantile at `level`, or `None` where the table cannot be trusted.
    pub fn at(&self, level: f64) -> Option<f64> {
        let (below, above) = self.0.split_at_checked(KNOTS)?;
        let (side, distance) = if level < 0.5 { (below, level) } else { (above, 1.0 - level) };
        let place = distance.to_bits().checked_sub(NEAREST.to_bits())?;
        let (cell, x) = (place / (2 * STEP), (place % (2 * STEP)) as f64 / (2 * STEP) as f64);
        let &[first, middle, last] = side.get(2 * cell as usize..)?.first_chunk()?;

        let quartile = KNOTS - 1 - 128;
        let spread = above[quartile] - below[quartile] + (middle - below[KNOTS - 1]).abs();
        let (bend, rise) = (middle - first.midpoint(last), last - first);
        // Within a quarter of the rise, the parabola stays between its ends.
        (bend.abs() <= (MOST_BEND * spread).min(rise.abs() / 4.0))
            .then_some(first + x * (rise + 4.0 * bend * (1.0 - x)))
    }
}
