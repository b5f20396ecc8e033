//! What the samples say of each task's time: that it is a point, lies in an interval, or lies beyond a time.

use super::rounding::Grid;
use crate::model::{Bin, Samples};

/// How finely the times were recorded.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Resolution {
    Exact,
    /// Each time was rounded to the nearest point of a grid with this step.
    Rounded(f64),
    /// Each time is known only by its bin.
    Binned,
}

/// Samples of any form, as distinct bins in rising order.
#[derive(Debug)]
pub struct Observations {
    /// The tasks that finished. There is at least one bin. The ends of a bin are equal if its time is exact.
    pub finished: Vec<Bin>,
    /// The time that stands for each bin of `finished` in the mean.
    values: Vec<f64>,
    /// The tasks that were stopped. Each bin reaches to infinity.
    pub censored: Vec<Bin>,
    /// The number of all tasks.
    pub count: f64,
    /// The number of tasks that are marked as censored.
    pub marked: f64,
    /// The greatest time that was recorded, censored or not.
    greatest: f64,
    pub resolution: Resolution,
    /// Whether censoring has left too few rows to show the tail, as [`Samples::is_tail_thin`] says.
    pub is_tail_thin: bool,
}

/// One step down of the survival function of the samples.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub bin: Bin,
    /// The time that stands for the bin in the mean.
    pub value: f64,
    /// The number of tasks that were seen to last until the bin.
    pub at_risk: f64,
    /// The share of tasks that last until the bin.
    pub before: f64,
    /// The share of tasks that outlast the bin.
    pub after: f64,
}

impl Step {
    pub fn share(&self) -> f64 {
        self.before - self.after
    }

    /// The number of tasks, finished or not, that would not have been stopped before the bin.
    pub fn exposure(&self) -> f64 {
        self.at_risk / self.before
    }
}

impl Observations {
    pub fn new(samples: &Samples) -> Self {
        let mut observations = Self::as_recorded(samples);
        if observations.finished.iter().any(|bin| bin.low < bin.high) {
            observations.resolution = Resolution::Binned;
        } else if let Some(grid) = Grid::of(&observations.finished) {
            observations.widen_to(grid);
        }
        observations
    }

    /// For a table of percentiles, in which each row counts the times from the row before it up to its own.
    pub fn of_percentiles(samples: &Samples) -> Self {
        let mut observations = Self::as_recorded(samples);
        // The percentiles are themselves rounded, so the times of a row reach to the end of its cell.
        let grid = Grid::of(&observations.finished);
        let cell = |time: f64| grid.map_or((time, time), |grid| grid.cell(time));
        let mut low = cell(observations.finished[0].high).0;
        for bin in &mut observations.finished {
            (bin.low, bin.high) = (low, cell(bin.high).1);
            low = bin.high;
        }
        Self { resolution: Resolution::Binned, ..observations }
    }

    fn as_recorded(samples: &Samples) -> Self {
        let bins_of = |mark: bool| {
            Samples { censored: Vec::new(), ..samples.of_rows(|row| samples.censored[row] == mark) }.bins()
        };
        let (finished, stopped) = match samples.censored.contains(&true) {
            true => (bins_of(false), bins_of(true)),
            false => (samples.bins(), Vec::new()),
        };
        let values = finished.iter().map(|bin| bin.low.midpoint(bin.high)).collect();
        let (marked, greatest) = (total(&stopped), samples.times.iter().copied().fold(0.0, f64::max));
        let censored = stopped.into_iter().map(|bin| Bin { low: bin.high, high: f64::INFINITY, ..bin }).collect();
        let (count, is_tail_thin) = (samples.count(), samples.is_tail_thin());
        Self { finished, values, censored, count, marked, greatest, resolution: Resolution::Exact, is_tail_thin }
    }

    /// Replaces each finished time by the cell of times that are rounded to it.
    fn widen_to(&mut self, grid: Grid) {
        let is_open = self.open_end().is_some();
        let (mut cells, mut values) = (Vec::new(), Vec::new());
        for alike in self.finished.chunk_by(|a, b| grid.cell(a.high) == grid.cell(b.high)) {
            let (low, high) = grid.cell(alike[0].high);
            let count = total(alike);
            cells.push(Bin { low, high, count });
            values.push(alike.iter().map(|time| time.count / count * time.high).sum());
        }

        // As in a life table, half of the tasks that were stopped in a cell count as stopped at each end of it.
        let (last_cell, _) = grid.cell(self.greatest);
        let mut censored = Vec::new();
        for alike in self.censored.chunk_by(|a, b| grid.cell(a.low) == grid.cell(b.low)) {
            let (low, high) = grid.cell(alike[0].low);
            let half = |low| Bin { low, high: f64::INFINITY, count: total(alike) / 2.0 };
            censored.extend([half(low), half(high.min(last_cell))]);
        }
        // A timeout cuts the last cell at a point that rounding hides. Its tasks are known only to have reached it.
        if let Some(cut) = cells.pop_if(|cell| is_open && cell.low == last_cell) {
            censored.push(Bin { high: f64::INFINITY, ..cut });
            values.pop();
        }
        self.censored =
            Vec::from_iter(censored.chunk_by(|a, b| a.low == b.low).map(|it| Bin { count: total(it), ..it[0] }));
        (self.finished, self.values, self.resolution) = (cells, values, Resolution::Rounded(grid.step));
    }

    /// The tasks that were stopped at the greatest time of all, if any were. Nothing is known beyond it.
    pub fn open_end(&self) -> Option<Bin> {
        let greatest = self.finished[self.finished.len() - 1].high;
        self.censored.last().copied().filter(|last| last.low >= greatest)
    }

    /// The share of tasks that outlast the open end.
    pub fn share_beyond(&self) -> f64 {
        self.open_end().and_then(|_| self.steps().last()).map_or(0.0, |step| step.before)
    }

    /// The time of every task, if they all take the same, apart from the noise of arithmetic.
    pub fn constant(&self) -> Option<f64> {
        let (least, greatest) = (self.finished[0].low, self.finished[self.finished.len() - 1].high);
        (greatest - least <= 1e-14 * least && self.open_end().is_none()).then_some(least)
    }

    /// Whether the times are exact, or else lie in so many cells of a grid that they might as well be.
    pub fn is_fine(&self) -> bool {
        match self.resolution {
            Resolution::Exact => true,
            Resolution::Rounded(_) => self.finished.len() > 100 && self.steps().all(|step| step.share() < 0.1),
            Resolution::Binned => false,
        }
    }

    /// The survival function by Kaplan and Meier. If there is an open end, the last step reaches to infinity.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let (mut unfinished, mut survival, mut stopped) = (self.count, 1.0, self.censored.iter().peekable());
        let open_end = self.open_end();
        let bins = self.finished.iter().copied().zip(self.values.iter().copied());
        let last = self.finished.len() - usize::from(open_end.is_none());
        bins.chain(open_end.map(|bin| (bin, self.greatest))).enumerate().map(move |(index, (bin, value))| {
            while let Some(earlier) = stopped.next_if(|earlier| earlier.low < bin.high) {
                unfinished -= earlier.count;
            }
            // The tasks of the open end have just been taken out, and sums of weights are not exact.
            let at_risk = unfinished.max(bin.count);
            unfinished -= bin.count;
            let before = survival;
            survival = if index == last { 0.0 } else { before * (at_risk - bin.count) / at_risk };
            Step { bin, value, at_risk, before, after: survival }
        })
    }

    /// The steps, without those that lower the survival function by less than `resolution`.
    ///
    /// At both ends, where single tasks count, none is left out.
    pub fn thinned_steps(&self, resolution: f64) -> Vec<Step> {
        let mut kept = 1.0;
        let is_kept = |step: &Step| {
            let is_far = kept - step.after >= resolution.min(step.after.min(1.0 - step.after) / 20.0);
            kept = if is_far { step.after } else { kept };
            is_far
        };
        self.steps().filter(is_kept).collect()
    }
}

/// The number of tasks in `bins`.
pub fn total(bins: &[Bin]) -> f64 {
    bins.iter().fold(0.0, |sum, bin| sum + bin.count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_times_have_the_survival_of_kaplan_and_meier() {
        let censored = vec![false, true, false, true, false];
        let observations = Observations::new(&Samples { censored, ..Samples::new(vec![3.0, 2.0, 1.0, 4.0, 4.0]) });
        assert_eq!(observations.resolution, Resolution::Exact);
        let expected = [(1.0, 5.0, 0.8), (3.0, 3.0, 0.8 * 2.0 / 3.0), (4.0, 2.0, 0.8 / 3.0), (4.0, 1.0, 0.0)];
        assert_eq!(observations.steps().count(), expected.len());
        for (step, (time, at_risk, after)) in observations.steps().zip(expected) {
            assert!((step.value, step.at_risk) == (time, at_risk) && (step.after - after).abs() < 1e-12, "{step:?}");
        }
    }

    #[test]
    fn a_task_that_was_stopped_in_a_cell_is_at_risk_for_half_of_it() {
        let (weights, censored) = (vec![2.0, 4.0, 4.0], vec![false, true, false]);
        let observations = Observations::new(&Samples { weights, censored, ..Samples::new(vec![1.0, 1.0, 2.0]) });
        let first = observations.steps().next().unwrap();
        assert_eq!((first.bin.low, first.bin.high, first.at_risk, first.after), (0.5, 1.5, 8.0, 0.75));
    }
}
