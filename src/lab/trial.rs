//! Timed rounds of real work, on the same workers that the live cluster uses.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use ndarray::Array2;

use super::worker_pool::{self, Problem, Reply, Stamps, TaskRequest, WorkerPool};
use crate::error::Result;
use crate::input::scenario::Recipe;
use crate::model::{Scheme, Work};
use crate::numerics::{Planes, Shape};

/// Workers rest between two rounds, as they do between jobs, which cools their caches and their cores.
const REST: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(10));

/// A size of task to time.
pub struct Size {
    pub code: Recipe,
    pub r: usize,
    pub shape: Shape,
    /// Its weight in the time that is spent, and in the fit.
    pub weight: f64,
}

/// The times of one size of task, in seconds.
pub struct Trial {
    pub size: Size,
    pub problem: Problem,
    pub work: Work,
    pub encodes: Vec<f64>,
    pub products: Vec<f64>,
    pub decodes: Vec<f64>,
    pub dispatches: Vec<f64>,
}

/// The delays of a worker that waits, in seconds.
#[derive(Default)]
pub struct Delays {
    pub dispatches: Vec<f64>,
    pub wake_ups: Vec<f64>,
    pub cancellations: Vec<f64>,
}

impl Trial {
    pub fn new(size: Size) -> Result<Self> {
        let problem = Problem::new(size.code.coder(size.r, size.shape)?, 1);
        let work = problem.coder.scheme.work(size.shape);
        Ok(Self { size, problem, work, encodes: vec![], products: vec![], decodes: vec![], dispatches: vec![] })
    }

    /// Adds rounds for about `length`. In each round, the `workers` run a task at once, and then a product is decoded.
    pub fn run(&mut self, workers: usize, length: Duration) -> Result<()> {
        let Self { problem, encodes, products, decodes, dispatches, .. } = self;
        let coder = &problem.coder;
        let (k, r) = (coder.scheme.completion.k, coder.scheme.results);
        // The even results come first, so that a systematic code decodes from both uncoded and coded results.
        let set: Vec<usize> = (0..r).step_by(2).chain((1..r).step_by(2)).take(k).collect();
        let decoding = coder.scheme.decoding(&set);
        let mut product = Array2::zeros((coder.shape.rows, coder.shape.cols));
        with_rounds(problem, workers, |rounds| {
            rounds.run(|_| None, None)?;
            // The time to decode does not depend on the values in the results.
            let mut results = vec![Planes::default(); r];
            set.iter().for_each(|&result| results[result] = rounds.buffers[0].clone());
            coder.decode(&decoding, &results, &mut product);

            let start = Instant::now();
            loop {
                let round = Instant::now();
                for (stamps, elapsed) in rounds.run(|_| None, None)? {
                    let Some(stamps) = stamps else { continue };
                    encodes.push((stamps.encoded - stamps.woke).as_secs_f64());
                    products.push((stamps.multiplied - stamps.encoded).as_secs_f64());
                    dispatches.push((elapsed - (stamps.multiplied - stamps.woke)).as_secs_f64());
                }
                for (&result, new) in set.iter().zip(&mut rounds.buffers) {
                    std::mem::swap(&mut results[result], new);
                }
                let decode = Instant::now();
                coder.decode(&decoding, &results, &mut product);
                decodes.push(decode.elapsed().as_secs_f64());
                if start.elapsed() > length {
                    return Ok(());
                }
                std::thread::sleep(round.elapsed().clamp(REST.0, REST.1));
            }
        })
    }
}

impl Delays {
    /// Adds rounds for about `length`. The `problem` should be so small that it takes no time.
    pub fn run(&mut self, problem: &Problem, workers: usize, length: Duration) -> Result<()> {
        let start = Instant::now();
        with_rounds(problem, workers, |rounds| {
            // The delays are unequal, so that the workers wake one at a time.
            let delay = |server: usize| REST.0 + (REST.1 - REST.0) * server as u32 / workers as u32;
            while self.cancellations.is_empty() || start.elapsed() < length {
                for (server, (stamps, elapsed)) in rounds.run(|server| Some(delay(server)), None)?.iter().enumerate() {
                    let Some(Stamps { received, woke, multiplied, .. }) = *stamps else { continue };
                    self.wake_ups.push((woke - received).saturating_sub(delay(server)).as_secs_f64());
                    self.dispatches.push((*elapsed - (multiplied - received)).as_secs_f64());
                }
                let cancelled = rounds.run(|_| Some(Duration::MAX), Some(REST.0))?;
                self.cancellations.extend(cancelled.iter().map(|(_, elapsed)| elapsed.as_secs_f64()));
            }
            Ok(())
        })
    }
}

/// The mean time to find a decoder's weights.
pub fn solve(scheme: &Scheme, length: Duration) -> f64 {
    let set: Vec<usize> = (scheme.results - scheme.completion.k..scheme.results).collect();
    let (mut total, mut count) = (Duration::ZERO, 0.0);
    let start = Instant::now();
    while count == 0.0 || start.elapsed() < length {
        std::thread::sleep(REST.0);
        let solve = Instant::now();
        std::hint::black_box(scheme.decoding(&set));
        (total, count) = (total + solve.elapsed(), count + 1.0);
    }
    total.as_secs_f64() / count
}

struct Rounds {
    pool: WorkerPool,
    replies: Receiver<Reply>,
    task: usize,
    /// Each worker's latest result.
    buffers: Vec<Planes>,
}

/// A worker's stamps, and the time from the last message to the workers until its reply was seen.
type Answer = (Option<Stamps>, Duration);

fn with_rounds(problem: &Problem, workers: usize, run: impl FnOnce(&mut Rounds) -> Result<()>) -> Result<()> {
    std::thread::scope(|scope| {
        let (sender, replies) = mpsc::channel();
        let pool = WorkerPool::new(scope, problem, workers, move |reply| drop(sender.send(reply)))?;
        let task = problem.coder.scheme.typical;
        run(&mut Rounds { pool, replies, task, buffers: vec![Planes::default(); workers] })
    })
}

impl Rounds {
    /// Starts the task on every worker, and gives the answer of each. With `after`, it cancels them after that time.
    fn run(&mut self, delay: impl Fn(usize) -> Option<Duration>, after: Option<Duration>) -> Result<Vec<Answer>> {
        let mut start = Instant::now();
        for (server, buffer) in self.buffers.iter_mut().enumerate() {
            let result = std::mem::take(buffer);
            self.pool.start(server, TaskRequest { job: 0, task: self.task, delay: delay(server), result });
        }
        if let Some(after) = after {
            std::thread::sleep(after);
            start = Instant::now();
            (0..self.buffers.len()).for_each(|server| self.pool.cancel(server));
        }
        let mut answers = vec![(None, Duration::ZERO); self.buffers.len()];
        for _ in 0..answers.len() {
            let Reply { server, request, stamps, .. } = worker_pool::receive(&self.replies)?;
            (answers[server], self.buffers[server]) = ((stamps, start.elapsed()), request.result);
        }
        Ok(answers)
    }
}
