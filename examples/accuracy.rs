//! The worst relative error of large codes at their default points, over the sets of tasks that just suffice.

use itertools::Itertools;
use kofn::{Coder, Error, Rng};
use ndarray::Array2;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;

const SHAPE: [usize; 3] = [14, 100, 14];

fn main() -> Result<(), Error> {
    let mut rng = Rng::new(1);
    let mut random = |size| Array2::<f64>::from_shape_simple_fn(size, || StandardNormal.sample(&mut rng));
    let (a, b) = (random((SHAPE[0], SHAPE[1])), random((SHAPE[1], SHAPE[2])));
    let truth = a.dot(&b);
    let norm = |matrix: &Array2<f64>| matrix.pow2().sum().sqrt();
    for (code, r) in
        [("polydot:m=2,p=2,d=2", 12), ("polydot:m=2,p=2,d=2", 20), ("matdot:p=50", 102), ("polydot:m=7,p=2,d=7", 102)]
    {
        let coder = Coder::new(code, r, SHAPE)?;
        let all: Vec<Vec<usize>> = (0..r).combinations(r - coder.threshold()).collect();
        // Of a large code, a sample and the runs of neighbours, which are the hardest.
        let is_tried = |&(i, lost): &(usize, &Vec<usize>)| r <= 20 || i % 40 == 0 || lost[2] - lost[0] == 2;
        let losses: Vec<&Vec<usize>> = all.iter().enumerate().filter(is_tried).map(|(_, lost)| lost).collect();
        let error = |lost: &&Vec<usize>| Ok(norm(&(coder.multiply(a.view(), b.view(), lost)?.matrix() - &truth)));
        let errors: Vec<f64> = losses.par_iter().map(error).collect::<Result<_, Error>>()?;
        let worst = errors.into_iter().fold(0.0, f64::max) / norm(&truth);
        println!("| `{code}` | {r} | {} of {} | {worst:.0e} |", losses.len(), all.len());
    }
    Ok(())
}
