//! The matrices that workers multiply.

use ndarray::{Array2, ArrayView2};

use crate::model::{Coder, RealProduct, Scratch};
use crate::numerics::{Shape, linalg};

/// A code, and two random matrices for it to multiply.
pub struct Problem {
    pub coder: Coder,
    pub a: Array2<f64>,
    pub b: Array2<f64>,
}

impl Problem {
    pub fn new(coder: Coder, seed: u64) -> Self {
        let Shape { rows, inner, cols } = coder.shape;
        Self { coder, a: linalg::random((rows, inner), seed), b: linalg::random((inner, cols), !seed) }
    }

    /// The shape of the product that gives one result.
    pub(crate) fn block(&self) -> Shape {
        self.coder.shape.cut(self.coder.scheme.grid)
    }

    /// Encodes the two operands of a `result`, for a worker that has no A and B. Each is one plane or two,
    /// which are `packed` for sending.
    pub fn operands<T>(&self, result: usize, packed: impl Fn(ArrayView2<'_, f64>) -> T) -> [Vec<T>; 2] {
        let mut scratch = Scratch::default();
        let operands = self.coder.encode(result, (self.a.view(), self.b.view()), &mut scratch, &|| false);
        operands.expect("nothing stops it").map(|planes| planes.into_iter().map(&packed).collect())
    }

    /// The real products that such a worker makes of those planes.
    pub fn products(&self, result: usize) -> Vec<RealProduct> {
        self.coder.products(result).collect()
    }
}

/// A job computes this multiple of A·B, so that another job's result cannot pass for its own.
pub fn factor(job: u64) -> f64 {
    1.0 + (job % 1024) as f64 / 1024.0
}
