//! Whether a scenario explains a log. It does not if they differ by more than a tolerance, and by more than chance.

use statrs::statistics::Statistics;

use super::replays::{Replayed, mean};
use crate::model::{Metric, Statistic};
use crate::numerics::round_to;
use crate::output::report::{Agreement, Latencies, Stretch, describe};

/// The errors that are tolerated: in the mean, and in a quantile.
const TOLERANCES: (f64, f64) = (0.1, 0.2);
/// A measured value is beyond chance if it lies this many standard deviations from the replays, and outside them all.
const BEYOND_CHANCE: f64 = 3.5;
/// A stretch of time is missed if its mean lies outside all replays by this factor. That may befall one stretch in this many.
const MISSED: (f64, usize) = (1.5, 10);
/// With fewer jobs than this, or with replays whose means vary by more than this share, agreement shows nothing.
const TELLING: (usize, f64) = (30, 0.125);

/// A metric of the log, beside that of the replays.
struct Difference {
    metric: Metric,
    measured: f64,
    replayed: f64,
    /// The standard deviation of the logarithm, from one replay to another.
    spread: f64,
    is_outside: bool,
}

impl Difference {
    fn new(metric: Metric, measured: &Latencies, replayed: &Replayed) -> Option<Self> {
        let (measured, values) = (measured.get(metric)?.value, replayed.values(metric));
        let spread = if values.len() > 1 { values.iter().map(|value| value.ln()).std_dev() } else { 0.0 };
        let is_outside = values.iter().all(|&it| it < measured) || values.iter().all(|&it| it > measured);
        (!values.is_empty()).then(|| Self { metric, measured, replayed: mean(&values), spread, is_outside })
    }

    fn is_large(&self) -> bool {
        let tolerance = if self.metric == Metric::MEAN_LATENCY { TOLERANCES.0 } else { TOLERANCES.1 };
        (self.replayed - self.measured).abs() > tolerance * self.measured
    }

    fn is_sure(&self) -> bool {
        self.is_outside
            && (self.spread.is_nan() || (self.replayed / self.measured).ln().abs() > BEYOND_CHANCE * self.spread)
    }

    fn describe(&self) -> String {
        let [measured, replayed] = [self.measured, self.replayed].map(|value| describe::number(value, 5));
        format!("{} is {measured} measured and {replayed} replayed", self.metric)
    }
}

/// The verdict on this number of `jobs`, and a sentence that gives it with its reason.
pub fn judge(measured: &Latencies, replayed: &Replayed, jobs: usize) -> (Agreement, String) {
    let disagreement =
        |reason| (Agreement::Disagrees, format!("They disagree: {reason}. The scenario does not explain the log."));
    let undecided =
        |reason| (Agreement::Inconclusive, format!("The log cannot tell whether the scenario is right: {reason}."));
    let metrics = measured.metrics.iter().map(|&(metric, _)| metric);
    // A farther quantile rests on too few jobs, and a user's own levels must not change the verdict.
    let metrics = metrics.filter(|it| [None, Some(0.5), Some(0.9), Some(0.99)].contains(&it.level()));
    let differences = Vec::from_iter(metrics.filter_map(|metric| Difference::new(metric, measured, replayed)));
    let Some(of_mean) = differences.first() else { return disagreement("no job of the replay succeeds".into()) };
    let large = || differences.iter().filter(|it| it.is_large());
    if let Some(sure) = large().find(|it| it.is_sure()) {
        return disagreement(sure.describe());
    }

    let judged = Vec::from_iter(replayed.over_time.iter().filter(|stretch| stretch.is_judged));
    let is_missed = |it: &&&Stretch| !(it.replayed.low / MISSED.0..=it.replayed.high * MISSED.0).contains(&it.measured);
    let missed = Vec::from_iter(judged.iter().filter(is_missed));
    if missed.len() > 1 && missed.len() * MISSED.1 >= judged.len() {
        let (count, all, first) = (missed.len(), judged.len(), round_to(missed[0].from, 6));
        return disagreement(format!(
            "the totals are near, but {count} of {all} stretches of time are far off, first from {first}"
        ));
    }
    let is_telling = |it: &&Difference| it.metric != Metric::Latency(Statistic::Quantile(0.99));
    match large().find(is_telling) {
        _ if jobs < TELLING.0 => undecided(format!("it has only {jobs} jobs to compare")),
        Some(large) => undecided(format!("{}, but replays differ as much by chance", large.describe())),
        None if of_mean.spread > TELLING.1 => {
            undecided(format!("the mean varies by {:.0}% from one replay to another", 100.0 * of_mean.spread))
        }
        None => (Agreement::Agrees, format!("The scenario explains the log: {}.", of_mean.describe())),
    }
}
