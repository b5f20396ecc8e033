//! The errors of real products under large codes, when just enough of 111 tasks are left.
//!
//! `cargo run --release --example accuracy -- [SETS]`

use std::f64::consts::{PI, SQRT_2};

use kofn::{Code, Coder, Completion, Error, Rng, Weights};
use ndarray::Array2;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;

const SHAPE: [usize; 3] = [10, 100, 10];
const R: usize = 111;
const P: usize = 50;
const CODES: [&str; 7] = [
    "khatri-rao:m=10,d=10",
    "polynomial:m=10,d=10,points=trigonometric",
    "polynomial:m=10,d=10,points=antipodal",
    "matdot:p=50,points=trigonometric",
    "matdot:p=50,points=antipodal",
    "matdot:p=50,points=unit-circle",
    "matdot:p=50,points=chebyshev",
];

/// Fahim and Cadambe's OrthoMatDot: Chebyshev's polynomials, at his points.
#[derive(Debug)]
struct OrthoMatDot;

impl Code for OrthoMatDot {
    fn tasks(&self) -> usize {
        R
    }

    fn grid(&self) -> [usize; 3] {
        [1, P, 1]
    }

    fn completion(&self) -> Completion {
        Completion::any(2 * P - 1)
    }

    fn weights(&self, task: usize) -> Weights {
        // Neighbouring tasks are as far apart as in the built-in codes.
        let angle = PI * ((43 * task % R) as f64 + 0.5) / R as f64;
        let weight = |j: usize| if j == 0 { 1.0 } else { SQRT_2 * (j as f64 * angle).cos() };
        (0..P).fold(Weights::new(), |weights, j| weights.a(0, j, weight(j)).b(j, 0, weight(j)))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sets = std::env::args().nth(1).map_or(Ok(10_000), |count| count.parse())?;
    println!("| Code | Sets | Within 10⁻⁹ | Median error | Worst, with neighbours lost |");
    for code in CODES {
        measure(code, &Coder::new(code, R, SHAPE)?, sets)?;
    }
    // The decoder of a user's code knows nothing of polynomials, and takes far longer.
    Ok(measure("OrthoMatDot", &Coder::with_code(OrthoMatDot, SHAPE)?, sets / 10)?)
}

/// Prints the errors of this number of random `sets`, and the worst over every run of neighbours.
fn measure(name: &str, coder: &Coder, sets: usize) -> Result<(), Error> {
    let (mut rng, spare) = (Rng::new(1), R - coder.threshold());
    let mut random = |size| Array2::<f64>::from_shape_simple_fn(size, || StandardNormal.sample(&mut rng));
    let (a, b) = (random((SHAPE[0], SHAPE[1])), random((SHAPE[1], SHAPE[2])));
    let (truth, norm) = (a.dot(&b), |matrix: &Array2<f64>| matrix.pow2().sum().sqrt());
    let error = |lost: Vec<usize>| match coder.multiply(a.view(), b.view(), &lost) {
        Err(error) if error.kind() == kofn::ErrorKind::Undecodable => Ok(f64::INFINITY),
        product => Ok(norm(&(product?.matrix() - &truth)) / norm(&truth)),
    };
    let sorted = |losses: Vec<Vec<usize>>| {
        let mut errors: Vec<f64> = losses.into_par_iter().map(error).collect::<Result<_, Error>>()?;
        errors.sort_by(f64::total_cmp);
        Ok::<_, Error>(errors)
    };
    let mut at_random = || {
        let mut tasks = Vec::from_iter(0..R);
        rand::seq::SliceRandom::partial_shuffle(&mut tasks[..], &mut rng, spare).0.to_vec()
    };
    let errors = sorted((0..sets.max(1)).map(|_| at_random()).collect())?;
    let neighbours = sorted((0..R).map(|first| (first..first + spare).map(|task| task % R).collect()).collect())?;
    let (sets, within) = (errors.len(), errors.partition_point(|&error| error <= 1e-9));
    let share = 100.0 * within as f64 / sets as f64;
    println!("| `{name}` | {sets} | {share:.2}% | {:.0e} | {:.0e} |", errors[sets / 2], neighbours[R - 1]);
    Ok(())
}
