//! The decoder of every linear code: each block of C as a weighted sum of the results at hand.

use std::collections::HashMap;

use nalgebra::{DMatrix, DVector};

use super::equations::{Decoding, Equations, ROUNDING, Scaled, Term};
use super::weights::{Weights, part};
use super::{Gives, Scheme};

/// No product is returned whose relative error may be above this.
pub const MAX_DECODE_ERROR: f64 = 1e-6;
/// The greatest expected error with which a job stops waiting for results. The true error can be a few times larger.
pub const ADEQUATE_ERROR: f64 = MAX_DECODE_ERROR / 4.0;
/// Peeling is used if its error is no more than this.
const PEELED: f64 = 1e-11;

impl Scheme {
    /// The decoding from all of `results`. If they do not suffice, its error is large.
    pub fn decoding(&self, results: &[usize]) -> Decoding {
        let weights = self.weights_of(results);
        let sums = self.plain_sums(results, &weights);
        if sums.iter().all(Option::is_some) {
            return Decoding { blocks: sums.into_iter().flatten().collect(), error: ROUNDING };
        }
        // A long chain of checks can lose digits, which least squares does not.
        let is_whole = |peeled: &Decoding| peeled.blocks.iter().all(|terms| !terms.is_empty());
        if let Some(peeled) = self.peeled(results, &weights).filter(|it| is_whole(it) && it.error <= PEELED) {
            return peeled;
        }
        let solved = solve(self.equations(results, &weights).scaled(results, &weights), self.grid[1]);
        let blocks = sums.into_iter().zip(solved.blocks).map(|(sum, solved)| sum.unwrap_or(solved)).collect();
        Decoding { blocks, ..solved }
    }

    /// The decoding of what the code gives: every block, or one that is their sum.
    pub(super) fn whole_decoding(&self, results: &[usize]) -> Decoding {
        if self.gives != Gives::Sum {
            return self.decoding(results);
        }
        let weights = self.weights_of(results);
        let mut equations = self.equations(results, &weights);
        let terms = equations.targets.len() * self.grid[1];
        equations.targets = vec![equations.targets.iter().sum()];
        solve(equations.scaled(results, &weights), terms)
    }

    /// The decoding from these `results`. Unless they complete a job that needs every block, it is of those blocks that
    /// they give as they are, or by peeling, and the others have no terms.
    pub(super) fn decoding_of_answers(&self, (results, is_complete): (&[usize], bool)) -> Decoding {
        if is_complete && !self.is_partial() {
            return self.whole_decoding(results);
        }
        let weights = self.weights_of(results);
        self.peeled(results, &weights).unwrap_or_else(|| Decoding {
            blocks: self.plain_sums(results, &weights).into_iter().map(Option::unwrap_or_default).collect(),
            error: ROUNDING,
        })
    }

    fn peeled(&self, results: &[usize], weights: &[Weights]) -> Option<Decoding> {
        Some(self.graph()?.decoding(results, &weights.iter().map(Weights::size).collect::<Vec<_>>()))
    }

    /// The 2-norm condition number of the equations that `results` give. It is 1 if they need no solving.
    pub(super) fn condition(&self, results: &[usize]) -> f64 {
        let weights = self.weights_of(results);
        if self.plain_sums(results, &weights).iter().all(Option::is_some) {
            return 1.0;
        }
        let matrix = DMatrix::from_columns(&self.equations(results, &weights).rows.concat());
        let greatest = matrix.amax();
        let singular = greatest.is_finite().then(|| (matrix / greatest).try_svd(false, false, f64::EPSILON, 100_000));
        singular.flatten().map_or(f64::INFINITY, |svd| svd.singular_values.max() / svd.singular_values.min())
    }

    /// For each block of C, the p uncoded products that add up to it, if they are all at hand.
    fn plain_sums(&self, results: &[usize], weights: &[Weights]) -> Vec<Option<Vec<Term>>> {
        let [m, p, d] = self.grid;
        let plain = weights.iter().zip(results).filter_map(|(weights, &result)| Some((weights.as_plain()?, result)));
        let plain: HashMap<[usize; 3], usize> = plain.collect();
        let term = |at| plain.get(&at).map(|&result| Term { result, plane: 0, weight: 1.0 });
        (0..m * d).map(|block| (0..p).map(|j| term([block / d, j, block % d])).collect()).collect()
    }

    /// Unless the code knows better, the unknowns are the products of a block of A and a block of B.
    pub(super) fn equations(&self, results: &[usize], weights: &[Weights]) -> Equations {
        if let Some(code) = &self.evaluation {
            return code.equations(results);
        }
        let [m, p, d] = self.grid;
        let unknown = |(i, j), (other, l)| ((i * p + j) * p + other) * d + l;
        let row = |weights: &Weights, plane| {
            let mut row = DVector::zeros(m * p * p * d);
            for &(left, x) in &weights.a.terms {
                weights.b.terms.iter().for_each(|&(right, y)| row[unknown(left, right)] += part(x * y, plane));
            }
            row
        };
        let target = |block| (0..p).map(|j| row(&Weights::plain(block / d, j, block % d), 0)).sum();
        let rows = |weights: &Weights| (0..weights.planes()).map(|plane| row(weights, plane)).collect();
        let targets = (0..m * d).map(target).collect();
        Equations { rows: weights.iter().map(rows).collect(), targets, unknown_size: 0.0 }
    }
}

/// Finds the weights w with the least ‖Gᵀw − target‖² + ‖ROUNDING × w‖², by QR. A block of C is a sum of `p` products.
fn solve(Scaled { system, targets, terms }: Scaled, p: usize) -> Decoding {
    let (unknowns, count) = system.shape();

    let mut stacked = system.clone().resize_vertically(unknowns + count, 0.0);
    stacked.view_mut((unknowns, 0), (count, count)).fill_diagonal(ROUNDING);
    let qr = stacked.qr();
    let mut right = targets.clone().resize_vertically(unknowns + count, 0.0);
    qr.q_tr_mul(&mut right);
    let mut found = right.rows(0, count).into_owned();
    let is_solved = qr.unpack_r().solve_upper_triangular_mut(&mut found);

    let residual = &system * &found - targets;
    let errors = found.column_iter().zip(residual.column_iter());
    let errors = errors.map(|(found, residual)| (ROUNDING * found.norm()).hypot(residual.norm()) / (p as f64).sqrt());
    let error = errors
        .fold(0.0_f64, |worst, error| if is_solved && !error.is_nan() { worst.max(error) } else { f64::INFINITY });
    let scaled = |(term, found): (&Term, &f64)| Term { weight: term.weight * found, ..*term };
    Decoding { blocks: found.column_iter().map(|found| terms.iter().zip(found).map(scaled).collect()).collect(), error }
}
