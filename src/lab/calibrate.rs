//! Which sizes a calibration times, and for how long.

use std::time::Duration;

use super::trial::{self, Delays, Size, Trial};
use super::worker_pool::Problem;
use crate::error::Result;
use crate::input::scenario::Recipe;
use crate::model::{Coder, Effort, Scheme};
use crate::numerics::Shape;

/// How often each size is timed. With several passes, a slow spell of the machine does not fall on one size alone.
const PASSES: u32 = 4;
/// A task with more flops or bytes than this is timed at a smaller size.
const MOST_FLOPS: f64 = 8e9;
const MOST_BYTES: f64 = 4e8;
/// The weight of the size that the user has named, in the time spent and in the fit. Every other size has weight 1.
const FOCUS: f64 = 30.0;

const PRODUCTS: [(&str, usize, [usize; 3]); 9] = [
    ("uncoded", 1, [64, 64, 64]),
    ("uncoded", 1, [256, 256, 256]),
    ("uncoded", 1, [512, 512, 512]),
    ("uncoded", 1, [1024, 1024, 1024]),
    ("uncoded", 1, [1280, 1280, 1280]),
    ("uncoded", 1, [2048, 2048, 64]),
    ("matdot:p=2", 3, [128, 128, 128]),
    ("matdot:p=2", 3, [1024, 1536, 1024]),
    ("polydot:m=2,p=2,d=2", 9, [1536, 1536, 1536]),
];
/// These products are too large for most caches, and show what a byte costs.
const STREAMS: [(&str, usize, [usize; 3]); 2] = [("uncoded", 1, [4096, 4096, 1]), ("matdot:p=2", 3, [4096, 4096, 1])];

/// The plan of a calibration: which products to time, and for how long.
pub struct Calibration {
    sizes: Vec<Size>,
    /// The number of workers that multiply at the same time.
    pub workers: usize,
    pub length: Duration,
}

impl Calibration {
    /// A calibration that serves any code and shape.
    pub fn general(workers: usize, length: Duration) -> Result<Self> {
        Self { sizes: Vec::new(), workers, length }.with(&PRODUCTS)?.with_streams()
    }

    /// A calibration for one code and shape, or for the nearest shape that can be timed quickly.
    pub fn focused(code: &Recipe, r: usize, shape: Shape, workers: usize, length: Duration) -> Result<Self> {
        let scaled = |factor: f64| {
            Shape::from([shape.rows, shape.inner, shape.cols].map(|side| (side as f64 * factor).ceil() as usize))
        };
        let scheme = code.coder(r, shape)?.scheme;
        let is_quick = |&factor: &f64| {
            let (shape, work) = (scaled(factor), scheme.work(scaled(factor)));
            let results = (scheme.completion.k + workers) as f64 * work.result;
            work.product.flops <= MOST_FLOPS && shape.bytes().iter().sum::<f64>() + results <= MOST_BYTES
        };
        let top = std::iter::successors(Some(1.0), |factor| Some(factor * 0.9)).find(is_quick).unwrap_or(1.0);
        let size = |(share, weight): (f64, f64)| Size { code: code.clone(), r, shape: scaled(top * share), weight };
        Ok(Self { sizes: [(0.25, 1.0), (0.5, 1.0), (1.0, FOCUS)].map(size).into(), workers, length })
    }

    /// The index of the size that the user has named, if any.
    pub fn focus(&self) -> Option<usize> {
        self.sizes.iter().position(|size| size.weight == FOCUS)
    }

    /// Adds the sizes that show what a byte costs, which the model needs for other codes and shapes.
    pub fn with_streams(self) -> Result<Self> {
        self.with(&STREAMS)
    }

    fn with(mut self, sizes: &[(&str, usize, [usize; 3])]) -> Result<Self> {
        for &(code, r, shape) in sizes {
            self.sizes.push(Size { code: Recipe::parse(code)?, r, shape: shape.into(), weight: 1.0 });
        }
        Ok(self)
    }

    /// `on_progress` is told the share of the work that is done.
    pub fn run(self, on_progress: &dyn Fn(f64)) -> Result<Timings> {
        let trials = self.sizes.into_iter().map(Trial::new).collect::<Result<_>>()?;
        let idle = Problem::new(Coder::new("uncoded", 1, [1, 1, 1])?, 1);
        let solves = [2, 5, 20, 50].map(|p| {
            let scheme = Scheme::polydot([1, p, 1], 2 * p + 2, None);
            (scheme.solve_effort(), trial::solve(&scheme, self.length.mul_f64(0.01)))
        });
        let length = self.length / PASSES;
        let mut timings = Timings { workers: self.workers, trials, idle, delays: Delays::default(), solves };
        for pass in 0..PASSES {
            timings.pass(length, &|share| on_progress((f64::from(pass) + share) / f64::from(PASSES)))?;
        }
        Ok(timings)
    }
}

/// What a calibration has timed so far.
pub struct Timings {
    pub(super) workers: usize,
    pub(super) trials: Vec<Trial>,
    idle: Problem,
    pub(super) delays: Delays,
    /// The mean times to find a decoder's weights.
    pub(super) solves: [(Effort, f64); 4],
}

impl Timings {
    /// Times every size once more, which takes about `length` in all.
    pub fn pass(&mut self, length: Duration, on_progress: &dyn Fn(f64)) -> Result<()> {
        let weights: f64 = self.trials.iter().map(|trial| trial.size.weight).sum();
        self.delays.run(&self.idle, self.workers.max(2), length.mul_f64(0.15))?;
        let mut done = 0.0;
        for trial in &mut self.trials {
            trial.run(self.workers, length.mul_f64(0.8 * trial.size.weight / weights))?;
            done += trial.size.weight / weights;
            on_progress(done);
        }
        Ok(())
    }
}
