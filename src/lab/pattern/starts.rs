//! Rough splits of a series into spells of short times and spells of long ones, from which an ascent can start.

use super::series::sorted;

/// One split. The first state has the short times.
pub struct Split {
    /// The number of rows in a block.
    block: usize,
    /// Whether each block is in the second state.
    is_long: Vec<bool>,
    /// The mean time in each state, and the mean of its logarithm.
    pub means: [f64; 2],
    pub mean_logs: [f64; 2],
    /// The mean duration of a spell in each state.
    pub durations: [f64; 2],
}

impl Split {
    /// A group of splits for each size of block, as spells may cover a few rows or many thousands.
    pub fn all(times: &[f64]) -> Vec<Vec<Self>> {
        let mut blocks = Vec::from_iter(times.iter().map(|&time| (time, time.ln())));
        let (mut groups, mut block) = (Vec::new(), 1);
        while blocks.len() >= 6 {
            let logs = sorted(blocks.iter().map(|block| block.1));
            let [least, median, greatest] = [0, logs.len() / 2, logs.len() - 1].map(|rank| logs[rank]);
            // A rare state lies far from the median, and a common one close to it.
            let cuts = [least.midpoint(median), median, median.midpoint(greatest)];
            let refined = |cut| Self::at(&blocks, block, Self::at(&blocks, block, cut)?.middle());
            groups.push(cuts.into_iter().filter_map(refined).collect());

            let mean = |four: &[(f64, f64)]| four.iter().fold((0.0, 0.0), |a, b| (a.0 + b.0 / 4.0, a.1 + b.1 / 4.0));
            blocks = blocks.chunks_exact(4).map(mean).collect();
            block *= 4;
        }
        groups
    }

    /// `blocks` has the mean time and the mean logarithm of each block. Those above the `cut` are long.
    fn at(blocks: &[(f64, f64)], block: usize, cut: f64) -> Option<Self> {
        let is_long = Vec::from_iter(blocks.iter().map(|block| block.1 > cut));
        let (mut counts, mut times, mut logs, mut spells) = ([0.0; 2], [0.0; 2], [0.0; 2], [0.0; 2]);
        for (index, (time, log)) in blocks.iter().enumerate() {
            let state = usize::from(is_long[index]);
            counts[state] += 1.0;
            times[state] += time;
            logs[state] += log;
            spells[state] += f64::from(index == 0 || is_long[index - 1] != is_long[index]);
        }
        (!counts.contains(&0.0)).then(|| Self {
            block,
            is_long,
            means: [0, 1].map(|state| times[state] / counts[state]),
            mean_logs: [0, 1].map(|state| logs[state] / counts[state]),
            durations: [0, 1].map(|state| times[state] * block as f64 / spells[state]),
        })
    }

    fn middle(&self) -> f64 {
        self.mean_logs[0].midpoint(self.mean_logs[1])
    }

    pub fn is_long(&self, row: usize) -> bool {
        self.is_long[(row / self.block).min(self.is_long.len() - 1)]
    }
}
