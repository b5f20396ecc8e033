//! The likelihood of back-to-back tasks on a server whose speed switches between 1 and a lower level.
//!
//! Spells are exponential in time, and may begin and end within a task. The logarithm of a task's work is a mixture
//! of split normals. A stiffer family would call on false spells to explain stragglers, a second mode or a sharp least
//! time. Times are in units of their median.

use std::f64::consts::{PI, TAU};

use super::chain::Matrix;
use super::series::{sorted, thinned};
use super::starts::Split;

/// The integral over each side of a mode has this many nodes, within this many standard deviations of its top.
const NODES: usize = 6;
const REACH: f64 = 5.0;
/// The density of the logarithm of a time that nothing explains. It keeps one wild row from deciding the fit.
const OUTLIER: f64 = 1e-12;

struct Mode {
    weight: f64,
    mu: f64,
    /// The standard deviations below `mu` and above it.
    sigmas: [f64; 2],
}

pub struct Slowdown {
    /// The speed in a slow spell.
    pub level: f64,
    /// The mean duration of a fast spell, and of a slow one.
    pub durations: [f64; 2],
    modes: Vec<Mode>,
}

/// How much work a task had, in one of the ways in which it can have taken its time.
#[derive(Clone, Copy)]
pub enum Work {
    /// The server kept this speed throughout.
    AtSpeed(f64),
    /// The speed changed, and the logarithm of the work lies in a cell with this middle and this width.
    Within(f64, f64),
}

impl Slowdown {
    /// The parameters are ln(−ln level), the logarithms of the durations, and then four for each mode.
    ///
    /// No mode is narrower than `least_sigma`, as one on a repeated time would have no bound to its likelihood.
    pub fn new(at: &[f64], least_sigma: f64) -> Self {
        let weight = |mode: &[f64]| mode[0].clamp(-30.0, 30.0).exp();
        let total: f64 = at[3..].chunks(4).map(weight).sum();
        let mode = |mode: &[f64]| Mode {
            weight: weight(mode) / total,
            mu: mode[1],
            sigmas: [mode[2], mode[3]].map(|log| least_sigma + log.min(3.0).exp()),
        };
        Self {
            level: Self::level(at[0]),
            durations: [at[1], at[2]].map(|log| log.clamp(-1.5, 60.0).exp()),
            modes: at[3..].chunks(4).map(mode).collect(),
        }
    }

    /// The level that the first parameter stands for.
    pub fn level(parameter: f64) -> f64 {
        (-parameter.clamp(-7.0, 3.0).exp()).exp()
    }

    /// The parameters that a rough `split` of the `times` suggests.
    pub fn start(split: &Split, times: &[f64]) -> Vec<f64> {
        // Tasks that span a change would pull means together, and narrow modes need the level to be nearly right.
        let median = |is_long: bool| {
            let own =
                Vec::from_iter((0..times.len()).filter(|&row| split.is_long(row) == is_long).map(|row| times[row]));
            let sample = sorted(thinned(&own, 2000));
            sample[sample.len() / 2]
        };
        let shift = (median(true) / median(false)).ln().max(0.002);
        let rows = (0..times.len()).step_by(times.len().div_ceil(600));
        let logs = sorted(rows.map(|row| times[row].ln() - if split.is_long(row) { shift } else { 0.0 }));
        let modes = mixture(&logs, if times.len() < 300 { 2 } else { 3 });
        let modes = modes.iter().flat_map(|mode| [mode.weight.ln(), mode.mu, mode.sigmas[0].ln(), mode.sigmas[1].ln()]);
        [shift, split.durations[0], split.durations[1]].map(f64::ln).into_iter().chain(modes).collect()
    }

    /// The same parameters without the mode that has the least weight, unless there is only one mode.
    pub fn without_lightest_mode(at: &[f64]) -> Option<Vec<f64>> {
        let lightest = (3..at.len()).step_by(4).min_by(|&a, &b| at[a].total_cmp(&at[b]))?;
        (at.len() > 3 + 4).then(|| [&at[..lightest], &at[lightest + 4..]].concat())
    }

    /// Visits each way in which a task can take this `time`, with the density of each pair of states at its ends.
    pub fn ways(&self, time: f64, mut visit: impl FnMut(Work, Matrix)) {
        let (level, [slows, recovers]) = (self.level, self.durations.map(f64::recip));
        let (most, least) = (time.ln(), (level * time).ln());
        let unchanged = |log: f64, rate: f64| {
            let density: f64 = self.modes.iter().map(|mode| mode.density(log)).sum();
            (density * (-rate * time).exp() + OUTLIER) / time
        };
        visit(Work::AtSpeed(1.0), [[unchanged(most, slows), 0.0], [OUTLIER * OUTLIER / time, 0.0]]);
        visit(Work::AtSpeed(level), [[0.0, OUTLIER * OUTLIER / time], [0.0, unchanged(least, recovers)]]);

        let sides =
            |mode: &Mode| [(mode.mu - REACH * mode.sigmas[0], mode.mu), (mode.mu, mode.mu + REACH * mode.sigmas[1])];
        for (mode, (low, high)) in self.modes.iter().flat_map(|mode| sides(mode).map(|side| (mode, side))) {
            let (low, high) = (least.max(low), most.min(high));
            let width = (high - low) / NODES as f64;
            for log in (0..NODES).filter(|_| width > 0.0).map(|node| low + width * (node as f64 + 0.5)) {
                // The work fixes the time spent in each state, whose density is that of a telegraph process.
                let slow = ((time - log.exp()) / (1.0 - level)).clamp(0.0, time);
                let (fast, both) = (time - slow, slows * recovers);
                let (odd, even, exponent) = bessel_sums(both * fast * slow);
                let scale =
                    mode.density(log) * width / (1.0 - level) * (exponent - slows * fast - recovers * slow).exp();
                let (odd, even) = (odd * scale, even * scale * both);
                visit(
                    Work::Within(log, width),
                    [[even * fast, odd * slows * level], [odd * recovers, even * slow * level]],
                );
            }
        }
    }

    /// The logarithms of the matrix of a `time`.
    pub fn logs(&self, time: f64) -> Matrix {
        let mut sum = [[0.0; 2]; 2];
        self.ways(time, |_, [[a, b], [c, d]]| sum = [[sum[0][0] + a, sum[0][1] + b], [sum[1][0] + c, sum[1][1] + d]]);
        sum.map(|row| row.map(f64::ln))
    }
}

impl Mode {
    /// Its part of the density of the logarithm of the work.
    fn density(&self, log: f64) -> f64 {
        let score = (log - self.mu) / self.sigmas[usize::from(log > self.mu)];
        self.weight * (-0.5 * score * score).exp() / (self.sigmas[0].midpoint(self.sigmas[1]) * TAU.sqrt())
    }
}

/// I₀(2√z) and I₁(2√z) / √z, which sum over the paths with an odd and with an even number of switches.
///
/// Both are still to be multiplied by e to the power of the third number.
fn bessel_sums(z: f64) -> (f64, f64, f64) {
    if z > 100.0 {
        let x = 2.0 * z.sqrt();
        let (scale, u) = ((PI * 2.0 * x).sqrt().recip(), 0.125 / x);
        return (scale * (1.0 + u + 4.5 * u * u), scale * (1.0 - 3.0 * u - 7.5 * u * u) / z.sqrt(), x);
    }
    let (mut term, mut odd, mut even, mut index) = (1.0, 0.0, 0.0, 1.0);
    while term > 1e-13 * odd {
        (odd, even) = (odd + term, even + term / index);
        (term, index) = (term * z / (index * index), index + 1.0);
    }
    (odd, even, 0.0)
}

/// A mixture of `count` normal modes for the sorted `logs`, from a few rounds of EM.
fn mixture(logs: &[f64], count: usize) -> Vec<Mode> {
    let quantile = |share: f64| logs[(share * logs.len() as f64) as usize];
    let sigma = (quantile(0.95) - quantile(0.05)) / 4.0 + 0.003;
    let spread = |index: usize| quantile(0.5 - 0.49 * (PI * (index as f64 + 0.3) / (count as f64 - 0.6)).cos());
    let mut modes = Vec::from_iter((0..count).map(|index| Mode { weight: 1.0, mu: spread(index), sigmas: [sigma; 2] }));
    for _ in 0..12 {
        let totals = Vec::from_iter(logs.iter().map(|&log| modes.iter().map(|mode| mode.density(log)).sum::<f64>()));
        for mode in &mut modes {
            // One made-up row at the old mode keeps it from vanishing or collapsing.
            let (mut rows, mut sum, mut squares) = (1.0, 0.0, mode.sigmas[0].powi(2));
            for (&log, total) in logs.iter().zip(&totals) {
                let (share, offset) = (mode.density(log) / total.max(1e-300), log - mode.mu);
                (rows, sum, squares) = (rows + share, sum + share * offset, squares + share * offset * offset);
            }
            let sigma = (squares / rows - (sum / rows).powi(2)).max(1e-5).sqrt();
            *mode = Mode { weight: rows / logs.len() as f64, mu: mode.mu + sum / rows, sigmas: [sigma; 2] };
        }
    }
    modes
}

#[test]
fn the_density_of_a_time_adds_up_to_one_from_each_state() {
    let model = Slowdown::new(&[0.4, 1.0, 0.5, 0.0, 0.0, -2.0, -1.0, -2.0, 1.0, -0.7, -0.9], 0.0);
    let step = 0.01;
    for from in 0..2 {
        let density = |time: f64| time * model.logs(time)[from].map(f64::exp).iter().sum::<f64>();
        let total: f64 = (-500..700).map(|node| step * density((step * f64::from(node)).exp())).sum();
        assert!((total - 1.0).abs() < 2e-3, "{total}");
    }
}
