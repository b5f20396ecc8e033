//! Which sizes a calibration times, and for how long.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::timings::Timings;
use super::trial::{Product, Trial};
use crate::error::Result;
use crate::input::scenario::Recipe;
use crate::lab::workers::{Connection, Problem};
use crate::model::Coder;
use crate::numerics::Shape;
use crate::output::report::describe::label;

/// A task with more flops or bytes than this is timed at a smaller size.
const MOST_FLOPS: f64 = 8e9;
const MOST_BYTES: f64 = 4e8;
/// The weight of the size that the user has named, in the time spent and in the fit. Every other size has weight 1.
const FOCUS: f64 = 30.0;

/// The shares of the named sides at which a product is also timed, so that the rates have a slope.
const SMALLER: [f64; 2] = [0.25, 0.5];
/// The place in `PRODUCTS` of the one whose contention stands for all.
const TYPICAL: usize = 2;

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

/// The plan of a calibration: which tasks to time, and for how long.
pub struct Calibration {
    trials: Vec<Trial>,
    /// The index of the trial that stands for all, where only one is timed.
    typical: usize,
    pub length: Duration,
}

impl Calibration {
    /// A calibration that serves any code and shape. This many `workers` multiply at the same time.
    pub fn general(workers: usize, length: Duration) -> Result<Self> {
        Self { trials: Vec::new(), typical: TYPICAL, length }.with(&PRODUCTS, workers)?.with(&STREAMS, workers)
    }

    /// A calibration for one code and shape, or for the nearest shape that can be timed quickly.
    pub fn focused(code: &Recipe, r: usize, shape: Shape, workers: usize, length: Duration) -> Result<Self> {
        let scheme = code.coder(r, shape)?.scheme;
        let is_quick = |shape: &Shape| {
            let work = scheme.work(*shape);
            let results = (scheme.completion.k + workers) as f64 * work.result;
            work.product.flops <= MOST_FLOPS && shape.bytes().iter().sum::<f64>() + results <= MOST_BYTES
        };
        let mut shapes = std::iter::successors(Some(1.0), |factor| Some(factor * 0.9)).map(|it| scaled(shape, it));
        let problem = Problem::new(code.coder(r, shapes.find(is_quick).unwrap_or(shape))?, 1);
        // The streams show what a byte costs, which the model needs for other codes and shapes.
        Self::of_products(&label(&code.json), &[(problem.into(), workers)], length)?.with(&STREAMS, workers)
    }

    /// A calibration for some products of a `code`, each with the number of its tasks that run at the same time.
    pub fn of_products(code: &str, products: &[(Arc<Problem>, usize)], length: Duration) -> Result<Self> {
        let trial = |problem, width, weight| Trial::new(Some(Product::new(code.into(), problem)), width, weight);
        let widest = products.iter().position_max_by_key(|(_, width)| *width).expect("there is a product");
        let (Problem { coder, .. }, width) = (&*products[widest].0, products[widest].1);
        let smaller = |share| Ok(Problem::new(Coder::of(coder.scheme.clone(), scaled(coder.shape, share))?, 1).into());
        let mut trials: Vec<Trial> =
            SMALLER.into_iter().map(|share| Ok(trial(smaller(share)?, width, 1.0))).collect::<Result<_>>()?;
        trials.extend(products.iter().map(|(problem, width)| trial(problem.clone(), *width, FOCUS)));
        Ok(Self { trials, typical: SMALLER.len() + widest, length })
    }

    /// A calibration for the user's function, which this many `workers` run at the same time.
    pub fn of_function(workers: usize, length: Duration) -> Self {
        Self { trials: vec![Trial::new(None, workers, FOCUS)], typical: 0, length }
    }

    /// The index of the size that the user has named, if any.
    pub fn focus(&self) -> Option<usize> {
        self.trials.iter().position(|trial| trial.weight == FOCUS)
    }

    fn with(mut self, sizes: &[(&str, usize, [usize; 3])], workers: usize) -> Result<Self> {
        for &(code, r, shape) in sizes {
            let code = Recipe::parse(code)?;
            let product = Product::new(label(&code.json), Problem::new(code.coder(r, shape.into())?, 1).into());
            self.trials.push(Trial::new(Some(product), workers, 1.0));
        }
        Ok(self)
    }

    /// `on_progress` is told the share of the work that is done.
    pub fn run(self, connection: &mut Connection, on_progress: &dyn Fn(f64)) -> Result<Timings> {
        Timings::new(connection, (self.trials, self.typical), self.length, on_progress)
    }
}

fn scaled(shape: Shape, factor: f64) -> Shape {
    Shape::from([shape.rows, shape.inner, shape.cols].map(|side| (side as f64 * factor).ceil() as usize))
}
