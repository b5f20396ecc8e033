//! What a decoder solves, and what it finds.

use nalgebra::DVector;

/// The relative error of a result: several roundings, in encoding and in GEMM.
pub(super) const ROUNDING: f64 = 1e-15;

/// Results and blocks of C, as combinations of the same real unknowns.
pub struct Equations {
    /// For each result, its real part and any imaginary one.
    pub rows: Vec<Vec<DVector<f64>>>,
    /// The blocks of C, row by row.
    pub targets: Vec<DVector<f64>>,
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
