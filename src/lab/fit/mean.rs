//! The mean of the samples, and a 95% interval for the mean of their source.

use super::family::DIGITS;
use super::law::Law;
use super::observations::{Observations, Resolution, Step};
use crate::numerics::{round_to, students_t};

/// If halving the interval takes more than this many times the samples, it is the bins that keep it wide.
const MOST_GROWTH: f64 = 100.0;

/// The mean of the samples, with its interval.
#[derive(Debug)]
pub struct Mean {
    /// If the greatest time is censored, the tasks that outlast it count as ending there. The mean is then too low.
    pub value: f64,
    pub low: f64,
    /// It is `None` if the samples set no limit.
    pub high: Option<f64>,
    /// The number of samples, in all, that would halve the interval. It is `None` if more samples would not.
    pub samples_to_halve: Option<f64>,
}

impl Mean {
    /// `run_length` rows say as much as one independent sample. The `laws` that fit tell where times lie within bins.
    pub fn of(observations: &Observations, run_length: f64, laws: &[Law]) -> Self {
        let value: f64 = observations.steps().map(|step| step.share() * step.value).sum();
        let (below, above) = sampling_error(observations, value, run_length);
        let (bias_below, bias_above) = binning_error(observations, laws);
        let high = value + above + bias_above;
        let high = Some(high)
            .filter(|high| high.is_finite() && observations.open_end().is_none() && !observations.is_tail_thin);

        // Only the sampling error shrinks, and it does so as the square root of the count.
        let (sampling, binning) = (below + above, bias_below + bias_above);
        let factor = (2.0 * sampling / (sampling - binning)).powi(2);
        let has_width = high.is_some() && observations.constant().is_none();
        let can_halve = has_width && sampling > binning && factor <= MOST_GROWTH;
        Self {
            value: round_to(value, DIGITS),
            low: round_to((value - below - bias_below).max(0.0), DIGITS),
            high: high.map(|high| round_to(high, DIGITS)),
            samples_to_halve: can_halve.then(|| (factor * observations.count).ceil()),
        }
    }
}

/// How far the true mean may lie below and above the `mean` of the samples, by chance.
///
/// This is Student's interval, corrected for skewness by Hall's cubic transformation in the form of Willink. Samples
/// that happen to lack their share of stragglers have both a low mean and a low variance, which it allows for.
fn sampling_error(observations: &Observations, mean: f64, run_length: f64) -> (f64, f64) {
    // Times are measured in a unit that keeps their cubes within the range of floats.
    let unit = observations.steps().map(|step| (step.value - mean).abs()).fold(f64::MIN_POSITIVE, f64::max);
    let deviation = |step: &Step| (step.value - mean) / unit;
    let moment = |power| observations.steps().map(|step| step.share() * deviation(&step).powi(power)).sum::<f64>();
    let variance = moment(2);

    let uncensored_count = match observations.censored.is_empty() {
        true => observations.count,
        false => (variance / variance_of_censored_mean(observations, deviation)).min(observations.count),
    };
    let count = uncensored_count / run_length;
    if count < 2.0 {
        return (f64::INFINITY, f64::INFINITY);
    }
    let standard_error = unit * (variance / (count - 1.0)).sqrt();
    let t = students_t(count as usize, 0.025);
    // Few samples often show a skew to the left by chance, and that must not lower the upper end.
    let skew = (moment(3) / variance.powf(1.5) / (6.0 * count.sqrt())).max(1e-6);
    let above = (1.0 - (1.0 - 6.0 * skew * (t + skew)).cbrt()) / (2.0 * skew);
    // The correction would also raise the lower end, but it overdoes that where a straggler was drawn by chance.
    (t * standard_error, above * standard_error)
}

/// Greenwood's variance of the mean by Kaplan and Meier, in the unit of each step's `deviation` from that mean.
fn variance_of_censored_mean(observations: &Observations, deviation: impl Fn(&Step) -> f64) -> f64 {
    let (mut variance, mut deviation_so_far) = (0.0, 0.0);
    for step in observations.steps().filter(|step| step.after > 0.0) {
        deviation_so_far += step.share() * deviation(&step);
        let area_beyond = -deviation_so_far - step.after * deviation(&step);
        variance += area_beyond.powi(2) * step.share() / (step.after * step.at_risk);
    }
    variance
}

/// How far the mean of the real times may lie below and above that of the values which stand for their bins.
fn binning_error(observations: &Observations, laws: &[Law]) -> (f64, f64) {
    let offset = |real: &dyn Fn(&Step) -> f64| {
        let bounded = observations.steps().filter(|step| step.bin.high.is_finite());
        bounded.map(|step| step.share() * (real(&step) - step.value)).sum::<f64>()
    };
    let offsets: Vec<f64> = match observations.resolution {
        Resolution::Binned if laws.is_empty() => vec![offset(&|step| step.bin.low), offset(&|step| step.bin.high)],
        _ if observations.is_fine() => Vec::new(),
        _ => laws.iter().map(|law| offset(&|step| mean_within(law, step))).collect(),
    };
    offsets.into_iter().fold((0.0, 0.0), |(below, above), offset| (f64::max(below, -offset), f64::max(above, offset)))
}

/// The mean of `law` within the bin of `step`, by the midpoint rule.
fn mean_within(law: &Law, step: &Step) -> f64 {
    const SLICES: u32 = 64;
    let (low, high) = (step.bin.low, step.bin.high);
    let (top, bottom) = (law.survival(low), law.survival(high));
    if top - bottom < 1e-9 * top.max(f64::MIN_POSITIVE) {
        return step.value;
    }
    let width = (high - low) / f64::from(SLICES);
    let beyond = |slice: u32| (law.survival(low + (f64::from(slice) + 0.5) * width) - bottom) / (top - bottom);
    low + width * (0..SLICES).map(beyond).sum::<f64>()
}
