//! A rate of arrivals that repeats with a period, and is constant in each of a few steps.

use super::period::{self, LEAST_CYCLES, exposure};

/// A step begins and ends at the edges of this many equal cells of the period.
const CELLS: usize = 480;
const MOST_STEPS: usize = 48;
/// The counts of different cycles are compared in this many parts of the period.
const PARTS: usize = 8;
/// Comparing more cycles than this would only take memory.
const MOST_COMPARED: usize = 100_000;
/// A period that was found may be a harmonic of one that is up to this many times as long.
const MOST_MULTIPLE: u32 = 8;

/// A part of the period with one rate.
pub struct Step {
    /// Its first cell, and its number of cells. It may reach around the end of the period.
    first: usize,
    cells: usize,
    /// The arrivals that fell into it, and the time for which it was watched.
    pub count: f64,
    pub exposure: f64,
}

pub struct Cycle {
    pub period: f64,
    pub steps: Vec<Step>,
    /// How far its log-likelihood lies above that of a constant rate.
    pub gain: f64,
    /// What the BIC charges for its parameters, in log-likelihood.
    pub penalty: f64,
    /// How many times as much as Poisson counts those of different cycles vary. It is at least 1.
    pub dispersion: f64,
}

/// The arrivals, laid over one period.
pub struct Folded {
    period: f64,
    pub counts: Vec<f64>,
    pub exposures: Vec<f64>,
}

impl Folded {
    pub fn new(instants: &[f64], period: f64, cells: usize) -> Self {
        let (mut counts, cycles) = (vec![0.0; cells], instants[instants.len() - 1] / period);
        // The first arrival only starts the clock.
        instants[1..].iter().for_each(|instant| counts[(instant / period * cells as f64) as usize % cells] += 1.0);
        Self { period, counts, exposures: (0..cells).map(|cell| period * exposure(cycles, cell, cells)).collect() }
    }

    /// Pearson's statistic over its degrees of freedom, for the counts in each part of each cycle.
    fn dispersion(instants: &[f64], period: f64) -> f64 {
        let cycles = ((instants[instants.len() - 1] / period) as usize).min(MOST_COMPARED);
        let mut counts = vec![[0.0; PARTS]; cycles];
        for part in instants.iter().map(|instant| (instant / period * PARTS as f64) as usize) {
            if let Some(cycle) = counts.get_mut(part / PARTS) {
                cycle[part % PARTS] += 1.0;
            }
        }
        let (mut pearson, mut freedom) = (0.0, 0.0);
        for part in 0..PARTS {
            let mean = counts.iter().map(|cycle| cycle[part]).sum::<f64>() / cycles as f64;
            if mean > 0.0 {
                pearson += counts.iter().map(|cycle| (cycle[part] - mean).powi(2) / mean).sum::<f64>();
                freedom += cycles as f64 - 1.0;
            }
        }
        (pearson / freedom).max(1.0)
    }

    /// The steps from the cell `origin` on that have the greatest log-likelihood, less a `charge` for each.
    fn partition(&self, origin: usize, charge: f64) -> Vec<Step> {
        let mut sums = vec![(0.0, 0.0)];
        for index in 0..CELLS {
            let cell = (origin + index) % CELLS;
            sums.push((sums[index].0 + self.counts[cell], sums[index].1 + self.exposures[cell]));
        }
        let step = |from: usize, to: usize| {
            let (count, exposure) = (sums[to].0 - sums[from].0, sums[to].1 - sums[from].1);
            Step { first: (origin + from) % CELLS, cells: to - from, count, exposure }
        };
        // Each entry has the best score of the cells before it, and where the last of their steps begins.
        let mut best = vec![(0.0, 0)];
        for to in 1..=CELLS {
            let scores = (0..to).map(|from| (best[from].0 + step(from, to).log_likelihood() - charge, from));
            best.push(scores.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a cell"));
        }
        let (mut steps, mut to) = (Vec::new(), CELLS);
        while to > 0 {
            steps.push(step(best[to].1, to));
            to = best[to].1;
        }
        steps.reverse();
        steps
    }

    fn cycle(&self, dispersion: f64) -> Cycle {
        let (count, exposure) = (self.counts.iter().sum::<f64>(), self.exposures.iter().sum());
        // A step has a rate and an edge, and the search for the edge finds a few units of likelihood in any noise.
        let per_step = 0.5 * count.ln() + 4.0;
        let mut charge = per_step * dispersion;
        let steps = loop {
            // The first arrival is no edge of a step, so the cut is made again from an edge that was found.
            let origin = self.partition(0, charge).get(1).map_or(0, |step| step.first);
            let steps = self.partition(origin, charge);
            if steps.len() <= MOST_STEPS {
                break steps;
            }
            charge *= 2.0;
        };
        let constant = Step { first: 0, cells: CELLS, count, exposure }.log_likelihood();
        let gain = steps.iter().map(Step::log_likelihood).sum::<f64>() - constant;
        Cycle { period: self.period, gain, penalty: per_step * steps.len() as f64, dispersion, steps }
    }
}

impl Step {
    pub fn rate(&self) -> f64 {
        self.count / self.exposure
    }

    /// It leaves out a term that is the same for all ways of cutting the period.
    fn log_likelihood(&self) -> f64 {
        if self.count > 0.0 { self.count * self.rate().ln() } else { 0.0 }
    }
}

impl Cycle {
    /// The cycle with this `period`, if the rate varies within it by more than chance.
    pub fn with_period(instants: &[f64], period: f64) -> Option<Self> {
        let cycle = Folded::new(instants, period, CELLS).cycle(Folded::dispersion(instants, period));
        (cycle.score() > 0.0).then_some(cycle)
    }

    /// The best cycle with any period, if there is one beyond chance.
    pub fn find(instants: &[f64]) -> Option<Self> {
        let (span, base) = (instants[instants.len() - 1], period::find(instants)?);
        let multiples = (1..=MOST_MULTIPLE).map(|multiple| base * f64::from(multiple));
        let periods = Vec::from_iter(multiples.filter(|&period| period == base || period * LEAST_CYCLES <= span));
        // Scores can be compared only under one dispersion.
        let dispersion = Folded::dispersion(instants, base);
        let at = |period: f64| Folded::new(instants, period, CELLS).cycle(dispersion);
        let best = periods.into_iter().map(at).max_by(|a, b| a.score().total_cmp(&b.score()))?;
        let is_as_good = |round: &Self| round.score() > best.score() - 4.0 - 0.002 * best.score().abs();
        let round = period::round_ones(best.period, span).map(at).find(is_as_good);

        let mut cycle = Self::with_period(instants, round.unwrap_or(best).period)?;
        // The period was the best of about as many as there are arrivals.
        cycle.penalty += (instants.len() as f64).ln();
        (cycle.score() > 0.0).then_some(cycle)
    }

    /// Bursts make counts vary more than Poisson's, which would pass for a cycle if the gain were not scaled down.
    fn score(&self) -> f64 {
        self.gain / self.dispersion - self.penalty
    }

    pub fn duration(&self, step: &Step) -> f64 {
        self.period * step.cells as f64 / CELLS as f64
    }

    /// How long after the first arrival the first step begins.
    pub fn offset(&self) -> f64 {
        self.period * self.steps[0].first as f64 / CELLS as f64
    }

    /// For each gap between the `instants`, the chance of a longer one.
    pub fn residuals(&self, instants: &[f64]) -> Vec<f64> {
        let mut per_cell = [0.0; CELLS];
        for step in &self.steps {
            let expected = step.rate() * self.period / CELLS as f64;
            (0..step.cells).for_each(|cell| per_cell[(step.first + cell) % CELLS] = expected);
        }
        let before = super::series::instants(&per_cell);
        let expected_by = |instant: f64| {
            let place = instant / self.period * CELLS as f64;
            let (cycles, cell) = (place as usize / CELLS, place as usize % CELLS);
            cycles as f64 * before[CELLS] + before[cell] + place.fract() * per_cell[cell]
        };
        instants.windows(2).map(|pair| (expected_by(pair[0]) - expected_by(pair[1])).exp()).collect()
    }
}
