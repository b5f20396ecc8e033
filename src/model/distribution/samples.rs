//! Measured times, as the rows of a file give them.

use itertools::Itertools;

use crate::numerics::Dependence;

/// This many of the longest tasks that finished are looked at, to judge the tail.
const LONGEST: f64 = 10.0;
/// The tail is thin if each of those stands for this many samples, and together they stand for this share of all.
const THIN_TAIL: (f64, f64) = (3.0, 0.05);

/// Measured times, in the order of their rows. Each list but `times` is empty, or else has an entry for every row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Samples {
    /// There is at least one, and each is finite and not negative. For a bin it is the upper edge.
    pub times: Vec<f64>,
    /// The lower edge of each bin. Bins do not overlap, and times are uniform within them.
    pub lower_edges: Vec<f64>,
    /// How often each row occurred. Each is above 0.
    pub weights: Vec<f64>,
    /// Whether the task was stopped at its time, and would have taken longer. At least one was not.
    pub censored: Vec<bool>,
    /// The number of each row's group, from 0.
    pub groups: Vec<u32>,
}

/// How tasks take the rows of a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowOrder {
    /// Each task draws a row, with replacement.
    Independent,
    /// Each server reads the rows in a cycle, from a random start of its own: one for each task that it starts.
    Server,
    /// Each job that arrives takes the next r_f rows of one cycle.
    Job,
}

/// A stretch of time, or one time if its ends are equal, and the number of samples that lie in it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bin {
    pub low: f64,
    pub high: f64,
    pub count: f64,
}

impl Samples {
    pub fn new(times: Vec<f64>) -> Self {
        Self { times, ..Self::default() }
    }

    /// The same samples with one more `time`, which joins the largest group.
    pub fn with(mut self, time: f64) -> Self {
        fn add<T>(list: &mut Vec<T>, entry: T) {
            list.extend((!list.is_empty()).then_some(entry));
        }
        add(&mut self.times, time);
        add(&mut self.lower_edges, time);
        add(&mut self.weights, 1.0);
        add(&mut self.censored, false);
        let largest = self.groups.iter().copied().counts().into_iter().max_by_key(|&(group, size)| (size, group));
        add(&mut self.groups, largest.map_or(0, |(group, _)| group));
        self
    }

    /// The number of measurements, which counts each row by its weight.
    pub fn count(&self) -> f64 {
        if self.weights.is_empty() { self.times.len() as f64 } else { self.weights.iter().sum() }
    }

    /// Whether each row is one whole measurement.
    pub fn is_plain(&self) -> bool {
        self.lower_edges.is_empty() && self.weights.is_empty() && !self.censored.contains(&true)
    }

    /// How each time depends on those above it. The rows of a histogram or of groups have no order that counts.
    pub fn dependence(&self) -> Option<Dependence> {
        let has_order = self.lower_edges.is_empty() && self.weights.is_empty() && self.groups.is_empty();
        Dependence::of(&self.times).filter(|_| has_order)
    }

    pub fn by_group(&self) -> Vec<Vec<f64>> {
        let mut groups = vec![Vec::new(); self.groups.iter().max().map_or(0, |&last| last as usize + 1)];
        self.groups.iter().zip(&self.times).for_each(|(&group, &time)| groups[group as usize].push(time));
        groups
    }

    /// How many samples each of the ten longest tasks that finished stands for. It is 1 unless some were censored.
    pub fn weight_of_longest(&self) -> f64 {
        if !self.censored.contains(&true) {
            return 1.0;
        }
        let finished = self.of_rows(|row| !self.censored[row]).bins();
        let (mut seen, mut weight) = (0.0, 0.0);
        for (own, carried) in finished.iter().zip(self.bins()).rev() {
            if seen < LONGEST {
                (seen, weight) = (seen + own.count, weight + carried.count);
            }
        }
        weight / seen
    }

    /// Whether a good share of all tasks were stopped, and are known only through the few longest that finished.
    pub fn is_tail_thin(&self) -> bool {
        let weight = self.weight_of_longest();
        weight >= THIN_TAIL.0 && weight * LONGEST >= THIN_TAIL.1 * self.count()
    }

    /// Only the rows for which `is_kept` holds.
    pub fn of_rows(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        fn keep<T: Copy>(list: &[T], is_kept: impl Fn(usize) -> bool) -> Vec<T> {
            (0..list.len()).filter(|&row| is_kept(row)).map(|row| list[row]).collect()
        }
        let [times, lower_edges, weights] =
            [&self.times, &self.lower_edges, &self.weights].map(|list| keep(list, &is_kept));
        Self {
            times,
            lower_edges,
            weights,
            censored: keep(&self.censored, &is_kept),
            groups: keep(&self.groups, &is_kept),
        }
    }

    /// Where two times have an equal claim to be the median, it lies midway between them.
    pub fn median(&self) -> f64 {
        let (bins, half) = (self.bins(), self.count() / 2.0);
        // The time at which half the count is reached, as seen from one end.
        let from = |bins: &mut dyn Iterator<Item = (f64, f64, f64)>| {
            let mut left = half;
            for (near, far, count) in bins {
                if count >= left {
                    return near + (far - near) * left / count;
                }
                left -= count;
            }
            f64::NAN
        };
        let lower = from(&mut bins.iter().map(|bin| (bin.low, bin.high, bin.count)));
        lower.midpoint(from(&mut bins.iter().rev().map(|bin| (bin.high, bin.low, bin.count))))
    }

    /// The distinct times and bins in rising order, with counts that add up to [`count`](Self::count).
    ///
    /// A censored row passes its weight on to the rows beyond it, which is the estimate of Kaplan and Meier. If the
    /// greatest time is censored, the last bin reaches from it to infinity.
    pub fn bins(&self) -> Vec<Bin> {
        let row = |(index, &high): (usize, &f64)| {
            let [low, count] =
                [(&self.lower_edges, high), (&self.weights, 1.0)].map(|it| *it.0.get(index).unwrap_or(&it.1));
            (Bin { low, high, count }, self.censored.get(index) == Some(&true))
        };
        let mut rows: Vec<(Bin, bool)> = self.times.iter().enumerate().map(row).collect();
        rows.sort_unstable_by(|(a, is_a_censored), (b, is_b_censored)| {
            a.high.total_cmp(&b.high).then(is_a_censored.cmp(is_b_censored)).then(a.low.total_cmp(&b.low))
        });
        let (mut bins, mut at_risk, mut scale) = (Vec::new(), self.count(), 1.0);
        let mut ties = rows.chunk_by(|(a, x), (b, y)| (a.low, a.high, x) == (b.low, b.high, y)).peekable();
        while let Some(tied) = ties.next() {
            let ((bin, is_censored), count) = (tied[0], tied.iter().map(|(bin, _)| bin.count).sum::<f64>());
            match (is_censored, ties.peek()) {
                (false, _) => bins.push(Bin { count: scale * count, ..bin }),
                (true, None) => bins.push(Bin { low: bin.high, high: f64::INFINITY, count: scale * count }),
                (true, Some(_)) => scale *= at_risk / (at_risk - count),
            }
            at_risk -= count;
        }
        bins
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_censored_row_passes_its_weight_on() {
        // By Kaplan and Meier the survival is 4/5 after 1, 4/5 × 2/3 after 3, and half of that after 4.
        let censored = vec![false, true, false, true, false];
        let bins = Samples { censored, ..Samples::new(vec![3.0, 2.0, 1.0, 4.0, 4.0]) }.bins();
        let expected = [(1.0, 1.0, 3.0), (3.0, 3.0, 4.0), (4.0, 4.0, 4.0), (4.0, f64::INFINITY, 4.0)];
        assert_eq!(bins.len(), expected.len());
        for (bin, (low, high, fifteenths)) in bins.into_iter().zip(expected) {
            assert!((bin.low, bin.high) == (low, high) && (3.0 * bin.count - fifteenths).abs() < 1e-12, "{bin:?}");
        }
    }
}
