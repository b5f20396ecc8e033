//! What a decoder solves, and what it finds.

use nalgebra::{DMatrix, DVector};

use super::Weights;

/// The relative error of a result: several roundings, in encoding and in GEMM.
pub(super) const ROUNDING: f64 = 1e-15;

/// Results and blocks of C, as combinations of the same real unknowns.
pub struct Equations {
    /// For each result, each of its planes.
    pub rows: Vec<Vec<DVector<f64>>>,
    /// The blocks of C, row by row.
    pub targets: Vec<DVector<f64>>,
}

/// Equations in which every result carries the same rounding error, and the unknowns are of size 1.
pub(super) struct Scaled {
    /// It has a column for each equation.
    pub system: DMatrix<f64>,
    /// It has a column for each target.
    pub targets: DMatrix<f64>,
    /// The plane of a result that each equation is about, and what that was multiplied by.
    pub terms: Vec<Term>,
}

impl Equations {
    /// They are those of these `results`, which have these `weights`.
    pub(super) fn scaled(self, results: &[usize], weights: &[Weights]) -> Scaled {
        let (mut terms, mut columns, mut unknown_size) = (Vec::new(), Vec::new(), 0.0_f64);
        for ((rows, &result), weights) in self.rows.into_iter().zip(results).zip(weights) {
            let weight = weights.size().max(f64::MIN_POSITIVE).recip();
            let rows: Vec<DVector<f64>> = rows.into_iter().map(|row| row * weight).collect();
            let length = rows.iter().map(DVector::norm).fold(0.0, f64::hypot);
            unknown_size = unknown_size.max(if length > 0.0 { length.recip() } else { 1.0 });
            terms.extend((0..rows.len()).map(|plane| Term { result, plane, weight }));
            columns.extend(rows);
        }
        let [system, targets] = [columns, self.targets].map(|columns| DMatrix::from_columns(&columns) * unknown_size);
        Scaled { system, targets, terms }
    }
}

/// How to get C from one set of results.
#[derive(Debug, Clone)]
pub struct Decoding {
    /// For each block of C, its terms.
    pub(super) blocks: Vec<Vec<Term>>,
    /// The relative error to expect, if the blocks of A are alike in size, and those of B. It may be infinite.
    pub error: f64,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Term {
    pub result: usize,
    pub plane: usize,
    pub weight: f64,
}
