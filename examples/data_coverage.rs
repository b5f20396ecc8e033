//! How often data intervals hold the truth, and how wide they are beside those of the percentile bootstrap.
//!
//! Under `gang:queue=group` each group of servers is an M/G/1 queue, so the latency of any distribution is known
//! without kofn. Give a number of data sets as the argument; the default is 200.

use anstream::println;
use kofn::{Rng, Scenario};
use rayon::prelude::*;
use serde_json::json;

const N: usize = 60;
const K: usize = 3;
const SIZES: [usize; 3] = [50, 200, 1000];
const METRICS: [&str; 2] = ["latency.mean", "latency.p90"];
/// The draws that stand for a true distribution, and the resamples of the percentile bootstrap.
const TRUTH: usize = 4_000_000;
const RESAMPLES: usize = 400;
/// The steps of the lattice of times in one mean latency.
const STEPS: f64 = 200.0;

struct Source {
    name: &'static str,
    r: usize,
    arrival_rate: f64,
    draw: fn(&mut Rng) -> f64,
}

fn exponential(rng: &mut Rng) -> f64 {
    -rng.uniform().ln()
}

fn lognormal(rng: &mut Rng) -> f64 {
    ((2.0 * exponential(rng)).sqrt() * (std::f64::consts::TAU * rng.uniform()).cos()).exp()
}

fn two_modes(rng: &mut Rng) -> f64 {
    (1.0 + 0.3 * exponential(rng)) * if rng.uniform() < 0.1 { 5.0 } else { 1.0 }
}

const SOURCES: [Source; 3] = [
    Source { name: "1 + Exp(1)", r: 5, arrival_rate: 4.0, draw: |rng| 1.0 + exponential(rng) },
    Source { name: "lognormal(0, 1)", r: 4, arrival_rate: 6.0, draw: lognormal },
    Source { name: "two modes", r: 4, arrival_rate: 4.5, draw: two_modes },
];

impl Source {
    fn sample(&self, size: usize, rng: &mut Rng) -> Vec<f64> {
        (0..size).map(|_| (self.draw)(rng)).collect()
    }

    /// The chance that the k-th least of r draws is each of this many sorted times.
    fn chances(&self, size: usize) -> Vec<f64> {
        let ways = |count: usize| (0..count).map(|i| (self.r - i) as f64 / (i + 1) as f64).product::<f64>();
        let at_most = |rank: usize| {
            let share = rank as f64 / size as f64;
            (K..=self.r)
                .map(|count| ways(count) * share.powi(count as i32) * (1.0 - share).powi((self.r - count) as i32))
                .sum::<f64>()
        };
        (0..size).map(|rank| at_most(rank + 1) - at_most(rank)).collect()
    }

    /// The mean latency and its p90, if these `times` are the whole distribution.
    fn latency(&self, mut times: Vec<f64>, chances: &[f64]) -> [f64; 2] {
        times.sort_by(f64::total_cmp);
        let moment = |power| times.iter().zip(chances).map(|(time, chance)| chance * time.powi(power)).sum::<f64>();
        let rate = self.arrival_rate / (N / self.r) as f64;
        let load = rate * moment(1);
        if load >= 1.0 {
            return [f64::INFINITY; 2];
        }
        let mean = moment(1) + rate * moment(2) / (2.0 * (1.0 - load));
        // So near its capacity the lattice would be too coarse, and the latency is all but exponential.
        if mean > 30.0 * moment(1) {
            return [mean, mean * 10f64.ln()];
        }

        // The run time on a lattice, with each time shared between its two neighbours so that the mean stays.
        let (step, mut run) = (mean / STEPS, vec![0.0; 10 * STEPS as usize + 2]);
        for (time, chance) in times.iter().zip(chances) {
            let place = (time / step).min(10.0 * STEPS);
            run[place as usize] += chance * (1.0 - place.fract());
            run[place as usize + 1] += chance * place.fract();
        }
        // The wait is a geometric sum of residual run times, which Panjer's recursion adds up.
        let (mut beyond, mut residual, mut wait, mut total) = (1.0, Vec::new(), Vec::<f64>::new(), 0.0);
        for place in 0..run.len() {
            let before = if place == 0 { 0.0 } else { beyond };
            beyond -= run[place];
            residual.push(rate * step * f64::midpoint(before, beyond));
            let earlier: f64 = wait.iter().rev().zip(&residual[1..]).map(|(wait, residual)| wait * residual).sum();
            wait.push(if place == 0 { 1.0 - load } else { earlier } / (1.0 - residual[0]));
            let chance: f64 = wait.iter().rev().zip(&run).map(|(wait, run)| wait * run).sum();
            total += chance;
            if total >= 0.9 {
                return [mean, step * (place as f64 + 0.5 - (total - 0.9) / chance)];
            }
        }
        unreachable!("by Markov's inequality, p90 is within ten means")
    }

    /// For each metric: kofn's data interval from one data set, and then that of the percentile bootstrap.
    fn intervals(&self, size: usize, seed: u64) -> Result<[[[f64; 2]; 2]; 2], kofn::Error> {
        let (mut rng, chances) = (Rng::new(seed), self.chances(size));
        let samples = self.sample(size, &mut rng);
        let mut resample = || Vec::from_iter((0..size).map(|_| samples[(rng.uniform() * size as f64) as usize]));
        let resampled: Vec<[f64; 2]> = (0..RESAMPLES).map(|_| self.latency(resample(), &chances)).collect();

        let service = json!({"kind": "empirical", "samples": samples});
        let scenario = json!({"n": N, "r": self.r, "k": K, "arrival_rate": self.arrival_rate, "service": service,
                              "policy": "gang:queue=group", "run": {"max_jobs": 20_000_000}});
        let report = kofn::run(&Scenario::from_json(&scenario.to_string())?)?;
        Ok([0, 1].map(|metric| {
            let mut values: Vec<f64> = resampled.iter().map(|it| it[metric]).collect();
            values.sort_by(f64::total_cmp);
            // Samples that make the system unstable give no interval, which counts as a miss.
            let ours = report.metric(METRICS[metric]).map(|it| it.for_real_system());
            let ours = ours.map_or([f64::INFINITY; 2], |it| [it.low, it.high]);
            [ours, [values[RESAMPLES / 40], values[RESAMPLES - 1 - RESAMPLES / 40]]]
        }))
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.map(|value| if value.is_nan() { f64::INFINITY } else { value }).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), kofn::Error> {
    let sets: u64 = std::env::args().nth(1).and_then(|count| count.parse().ok()).unwrap_or(200);
    println!("| Source | N | Metric | Truth | Held | By the bootstrap | Median width, over the bootstrap's |");
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    for source in &SOURCES {
        let truths = source.latency(source.sample(TRUTH, &mut Rng::new(u64::MAX)), &source.chances(TRUTH));
        for size in SIZES {
            let found = (0..sets).into_par_iter().map(|set| source.intervals(size, 1000 * size as u64 + set));
            let found: Vec<_> = found.collect::<Result<_, _>>()?;
            for (metric, truth) in truths.into_iter().enumerate() {
                let intervals = |method: usize| found.iter().map(move |set| set[metric][method]);
                let held = |method| {
                    100.0 * intervals(method).filter(|&[low, high]| low <= truth && truth <= high).count() as f64
                        / sets as f64
                };
                let width = |method| median(intervals(method).map(|[low, high]| high - low));
                let (name, metric, ratio) = (source.name, METRICS[metric], width(0) / width(1));
                println!("| {name} | {size} | {metric} | {truth:.3} | {}% | {}% | {ratio:.2} |", held(0), held(1));
            }
        }
    }
    Ok(())
}
