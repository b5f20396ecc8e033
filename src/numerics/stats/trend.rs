//! Whether a mean stays level through a run.

use super::{Totals, students_t};

/// The chance that a level run is taken to drift one way.
const RISK: f64 = 1e-5;
/// A drift of less than this share of the mean does not matter, however sure it is.
const SLIGHT: f64 = 1e-3;
/// A replication has run away if it keeps rising, to this many times the median of them all.
const RUNAWAY: f64 = 16.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trend {
    Level,
    /// The end of the run differs from its start, or one replication has run away.
    Drifts,
    /// It rises in proportion to time.
    Grows,
}

impl Trend {
    /// Each replication has a running sum and count at the same, evenly spaced marks. The first mark is the start.
    pub fn of(replications: &[Vec<(f64, f64)>]) -> Self {
        let last = replications.iter().map(Vec::len).min().unwrap_or(1) - 1;
        if last < 4 {
            return Self::Level;
        }
        let stretch = |from: usize, to: usize| {
            replications.iter().map(move |marks| (marks[to].0 - marks[from].0, marks[to].1 - marks[from].1))
        };
        let quarter = last / 4;
        let [first, second, third] = [(0, quarter), (quarter, 2 * quarter), (2 * quarter, last)]
            .map(|(from, to)| stretch(from, to).collect::<Totals>());
        let (rise, critical) = (third.mean() - first.mean(), students_t(replications.len(), RISK));
        let error = super::sample::length(third.errors().iter().zip(first.errors()).map(|(a, b)| a - b));
        if rise.abs() > critical * error && rise.abs() > SLIGHT * third.mean() {
            // The middles of the stretches lie at 1, 3 and 6 eighths of the run, or further apart.
            let is_straight = third.mean() - second.mean() > 1.25 * (second.mean() - first.mean());
            return if is_straight && third.mean() > 1.5 * first.mean() { Self::Grows } else { Self::Drifts };
        }

        let means = |mark: usize| stretch(mark - 1, mark).map(|(sum, count)| sum / count).collect::<Vec<_>>();
        let late: Vec<Vec<f64>> = (last - 3..=last).map(means).collect();
        let mut sorted = late[3].clone();
        sorted.sort_by(f64::total_cmp);
        let has_run_away = |index: usize| {
            late[0][index] > RUNAWAY * sorted[(sorted.len() - 1) / 2] && late.is_sorted_by(|a, b| a[index] < b[index])
        };
        if (0..replications.len()).any(has_run_away) { Self::Drifts } else { Self::Level }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;

    /// The trend of 32 replications in 12 stretches, whose means are `mean` of the two, with noise of 10%.
    fn trend(seed: u64, mean: impl Fn(usize, f64) -> f64) -> Trend {
        let mut rng = Rng::new(seed);
        let replication = |index| {
            let mut marks = vec![(0.0, 0.0)];
            for stretch in 0..12 {
                let sum = marks[stretch].0 + mean(index, stretch as f64 + 0.5) * (0.9 + 0.2 * rng.uniform());
                marks.push((sum, stretch as f64 + 1.0));
            }
            marks
        };
        Trend::of(&(0..32).map(replication).collect::<Vec<_>>())
    }

    #[test]
    fn tells_noise_from_a_transient_from_growth() {
        for seed in 0..100 {
            assert_eq!(trend(seed, |_, _| 1.0), Trend::Level);
            assert_eq!(trend(seed, |_, time| 1.0 - (-time).exp()), Trend::Drifts);
            assert_eq!(trend(seed, |_, time| 1.0 + 5.0 * (-time).exp()), Trend::Drifts);
            assert_eq!(trend(seed, |_, time| 3.0 + time), Trend::Grows);
            assert_eq!(trend(seed, |index, time| if index == 7 { 1.5f64.powf(time) } else { 1.0 }), Trend::Drifts);
            // One long job is no trend: its backlog drains.
            assert_eq!(trend(seed, |index, time| if index == 7 { 1e4 / time.exp2() } else { 1.0 }), Trend::Level);
        }
    }
}
