//! Logistic regression by gradient descent: with coded gradients, by waiting for all workers, and by dropping stragglers.
//!
//! `cargo run --release --example gradient_coding -- [DATA.csv]`

mod common;

use anstream::println;
use common::network::{softmax, with_ones};
use common::{Result, Run, Samples};
use kofn::{CodedWorkers, Plot, Scenario};
use ndarray::{Array2, Axis, s};

const WORKERS: usize = 12;
const STRAGGLERS: usize = 2;
/// The weight of the L2 penalty.
const PENALTY: f64 = 0.01;
/// How far above its least value the loss is to come.
const GOALS: [f64; 3] = [1e-2, 1e-4, 1e-8];
const MOST_STEPS: usize = 2000;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let problem = Problem::new(&data.scaled().train);
        let (least, alike) = (problem.least_loss(), flags.workers(WORKERS, 0)?);
        let speeds = Vec::from_iter((0..WORKERS).map(|worker| if worker < STRAGGLERS { 0.1 } else { 1.0 }));
        let unequal = alike.clone().set("speeds", format!("{speeds:?}"))?;
        for (part, title, workers) in
            [("", "Any worker may straggle", alike), ("-slow", "Two workers are ten times slower", unequal)]
        {
            flags.save(report(title, &compare(&problem, least, &workers)?), part)?;
        }
        Ok(())
    })
}

/// Multinomial logistic regression. Samples are columns.
struct Problem {
    x: Array2<f64>,
    targets: Array2<f64>,
    /// One over the greatest curvature of the loss.
    rate: f64,
}

impl Problem {
    fn new(samples: &Samples) -> Self {
        let x = with_ones(&samples.x);
        let curvature = common::eigen(&x.dot(&x.t())).0[0] / (2 * x.ncols()) as f64 + PENALTY;
        Self { x, targets: samples.targets(), rate: curvature.recip() }
    }

    fn start(&self) -> Array2<f64> {
        Array2::zeros((self.targets.nrows(), self.x.nrows()))
    }

    fn loss(&self, weights: &Array2<f64>) -> f64 {
        let chances = (softmax(weights.dot(&self.x)) * &self.targets).sum_axis(Axis(0));
        -chances.ln().sum() / chances.len() as f64 + PENALTY / 2.0 * weights.pow2().sum()
    }

    /// What one `piece` of the samples, out of this number of `pieces`, adds to the gradient.
    fn gradient(&self, weights: &Array2<f64>, piece: usize, pieces: usize) -> Array2<f64> {
        let count = self.x.ncols();
        let own = s![.., piece * count / pieces..(piece + 1) * count / pieces];
        let errors = softmax(weights.dot(&self.x.slice(own))) - self.targets.slice(own);
        errors.dot(&self.x.slice(own).t()) / count as f64 + PENALTY / pieces as f64 * weights
    }

    /// By Nesterov's method on one machine. Each step shrinks the excess by the share √(rate × penalty) or more.
    fn least_loss(&self) -> f64 {
        let (share, mut weights, mut ahead) = ((self.rate * PENALTY).sqrt(), self.start(), self.start());
        for _ in 0..(36.0 / share) as usize {
            let next = &ahead - self.rate * self.gradient(&ahead, 0, 1);
            ahead = &next + (1.0 - share) / (1.0 + share) * (&next - weights);
            weights = next;
        }
        self.loss(&weights)
    }

    /// The gradient that the `workers` find, and the time that they take. Those that drop stragglers scale up the rest.
    fn coded_gradient(
        &self,
        weights: &Array2<f64>,
        workers: &mut CodedWorkers,
        drops: bool,
    ) -> Result<(Array2<f64>, f64)> {
        let held = workers.encode(<[_]>::to_vec);
        let add = |sum, &(piece, weight): &(usize, f64)| sum + weight * self.gradient(weights, piece, WORKERS);
        let task = |task: usize| held[task].iter().fold(self.start(), add);
        if !drops {
            let round = workers.sum(task)?;
            return Ok((round.matrix().clone(), round.time()));
        }
        let (round, rows) = (workers.each(task)?, weights.nrows());
        let of_task = |&task: &usize| round.matrix().slice(s![task * rows..(task + 1) * rows, ..]);
        let sum = round.tasks().iter().map(of_task).fold(self.start(), |sum, gradient| sum + gradient);
        Ok((sum * (WORKERS as f64 / round.tasks().len() as f64), round.time()))
    }
}

fn compare(problem: &Problem, least: f64, scenario: &Scenario) -> Result<Vec<Run>> {
    let train = |name: &str, code: &str, dropped: usize| {
        let mut workers = CodedWorkers::new(&scenario.clone().set("code", code)?)?;
        if dropped > 0 {
            workers = workers.dropping(dropped)?;
        }
        let (mut weights, mut time, mut curve) = (problem.start(), 0.0, Vec::new());
        while curve.len() < MOST_STEPS && curve.last().is_none_or(|&(_, excess)| excess > GOALS[2]) {
            let (gradient, latency) = problem.coded_gradient(&weights, &mut workers, dropped > 0)?;
            (weights, time) = (weights - problem.rate * gradient, time + latency);
            curve.push((time, problem.loss(&weights) - least));
        }
        Ok(Run { code: name.into(), curve, answer: weights.into_iter().collect(), ..Run::default() })
    };
    let coded = format!("gradient:s={STRAGGLERS}");
    [train("wait for all", "uncoded", 0), train("drop two", "uncoded", STRAGGLERS), train(&coded, &coded, 0)]
        .into_iter()
        .collect()
}

/// Prints when each of the `runs` first came within each goal.
fn report(title: &str, runs: &[Run]) -> Plot {
    let goals: String = GOALS.iter().map(|goal| format!("{goal:>10.0e}")).collect();
    println!("\n{title}\n\ntime until the loss is within{goals}  off the first by");
    for run in runs {
        let reached = |goal: f64| run.curve.iter().find(|point| point.1 <= goal).map(|point| format!("{:.1}", point.0));
        let times: String = GOALS.iter().map(|&goal| format!("{:>10}", reached(goal).unwrap_or("–".into()))).collect();
        println!("{:<29}{times}{:>18.0e}", run.code, run.distance(&runs[0]));
    }
    let curves = runs.iter().map(|run| (&run.code, run.curve.clone()));
    Plot::from_curves(title, ["simulated time", "loss above its least"], curves).log(true, true)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn problem() -> Problem {
        Problem::new(&common::Data::made_up(90, 4, 3).scaled().train)
    }

    #[test]
    fn every_set_of_stragglers_gives_the_slope_of_the_loss() {
        let (problem, weights) = (problem(), common::normal(3, 5, &mut common::rng(1)));
        let uncoded = problem.gradient(&weights, 0, 1);
        let step = 1e-5 * common::normal(3, 5, &mut common::rng(2));
        let rise = problem.loss(&(&weights + &step)) - problem.loss(&(&weights - &step));
        assert!((rise / (2.0 * (&uncoded * &step).sum()) - 1.0).abs() < 1e-6);
        for late in (0..=4).flat_map(|count| (0..WORKERS).combinations(count)) {
            let mut workers = common::with_stragglers(WORKERS, &format!("gradient:s={}", late.len()), &late);
            let (found, time) = problem.coded_gradient(&weights, &mut workers, false).unwrap();
            assert!(common::norm(&(found - &uncoded)) < 1e-8 && time < 1.0, "{late:?}");
        }
    }

    #[test]
    fn coded_gradients_reach_the_least_loss_and_dropping_does_not() {
        let problem = problem();
        let runs =
            compare(&problem, problem.least_loss(), &common::Flags::with_seed(1).workers(WORKERS, 0).unwrap()).unwrap();
        assert!(runs[2].distance(&runs[0]) < 1e-8 && (0.0..=GOALS[2]).contains(&runs[2].last().1));
        assert!((GOALS[2]..GOALS[0]).contains(&runs[1].last().1));
    }
}
