use num_integer::Integer;

use super::{Distribution, Empirical, RowOrder, sample_by_fill};
use crate::numerics::pick;

/// A cursor of jobs with several tasks keeps its start for this many of its periods, and for this many reads at least.
const EPOCH: (u64, u64) = (16, 4096);

/// Measured times that tasks take in the order of their rows.
///
/// The uniform numbers from i / N to (i + 1) / N stand for row i, so that an engine can ask for any row.
#[derive(Debug)]
pub struct Ordered {
    pub order: RowOrder,
    rows: Vec<f64>,
    /// The same times, sorted.
    pub(super) pooled: Empirical,
}

impl Ordered {
    /// There is a row at least.
    pub fn new(rows: Vec<f64>, order: RowOrder) -> Self {
        let mut sorted = rows.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        Self { order, rows, pooled: Empirical { samples: sorted.into() } }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The number that draws the next row of a cursor that has `read` some, for jobs that fork `r_f` tasks.
    ///
    /// `start` gives the uniform number that places the cursor in each epoch. The tasks of one job may stay in step for
    /// ever, and a replication would then see only one of the ways in which rows can meet. So the cursor starts anew
    /// now and then, unless each job has one task.
    pub fn uniform(&self, read: u64, r_f: usize, start: impl FnOnce(u64) -> f64) -> f64 {
        let (count, stride) = (self.rows.len() as u64, if self.order == RowOrder::Job { r_f as u64 } else { 1 });
        let period = count.lcm(&stride);
        let epoch = if r_f == 1 { 0 } else { read / (period * EPOCH.0.max((EPOCH.1 * stride).div_ceil(period))) };
        let row = (pick(start(epoch), self.rows.len()) as u64 + read) % count;
        (row as f64 + 0.5) / count as f64
    }

    /// The most consecutive rows that keep a queue busy, if it takes them at a steady pace and has this `load`.
    pub fn longest_busy_period(&self, load: f64) -> usize {
        let drained = self.rows.iter().sum::<f64>() / self.rows.len() as f64 / load;
        let (mut backlog, mut busy, mut longest) = (0.0, 0, 0);
        // A busy period may run on past the last row.
        for time in self.rows.iter().chain(&self.rows) {
            backlog = (backlog + time - drained).max(0.0);
            busy = if backlog > 0.0 { busy + 1 } else { 0 };
            longest = longest.max(busy);
        }
        longest.min(self.rows.len())
    }
}

impl Distribution for Ordered {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        self.pooled.survival(t)
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.pooled.breakpoints()
    }

    fn fill(&self, values: &mut [f64]) {
        values.iter_mut().for_each(|value| *value = self.rows[pick(*value, self.rows.len())]);
    }
}
