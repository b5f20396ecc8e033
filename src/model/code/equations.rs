//! What a decoder solves, and what it finds.

use itertools::izip;
use nalgebra::{DMatrix, DVector};

use super::Weights;

/// The relative error of a result: several roundings, in encoding and in GEMM.
pub(super) const ROUNDING: f64 = 1e-15;
/// Where the terms of an equation are this many times as large as its result, the rounding of the decoder's own
/// weights outgrows that of the result.
const CANCELLING: f64 = 2.0;

/// Results and blocks of C, as combinations of the same real unknowns.
pub struct Equations {
    /// For each result, each of its planes.
    pub rows: Vec<Vec<DVector<f64>>>,
    /// The blocks of C, row by row.
    pub targets: Vec<DVector<f64>>,
    /// How large the unknowns are known to be from results that need not be among these. It may be 0.
    pub unknown_size: f64,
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
        let units = Vec::from_iter(weights.iter().map(|weights| weights.size().max(f64::MIN_POSITIVE).recip()));
        let length = |(rows, unit): (&Vec<DVector<f64>>, &f64)| {
            rows.iter().fold(0.0, |sum, row| (row * *unit).norm().hypot(sum))
        };
        let lengths = Vec::from_iter(self.rows.iter().zip(&units).map(length));
        let sizes = lengths.iter().map(|&it| if it > 0.0 { it.recip() } else { 1.0 });
        let unknown_size = sizes.fold(self.unknown_size, f64::max);
        let (mut terms, mut columns) = (Vec::new(), Vec::new());
        for (rows, &result, unit, length) in izip!(self.rows, results, units, lengths) {
            let weight = unit / (length * unknown_size / CANCELLING).max(1.0);
            terms.extend((0..rows.len()).map(|plane| Term { result, plane, weight }));
            columns.extend(rows.into_iter().map(|row| row * weight));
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
