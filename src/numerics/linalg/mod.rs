//! Dense arithmetic on blocks of matrices, which can be stopped part way.

mod arithmetic;
mod backend;

use std::fmt;

pub use arithmetic::{add_product, combine, panels, product, traffic};
pub use backend::{BACKEND, library};
use ndarray::{Array2, ArrayView2};

use crate::error::{Error, Result};

pub const BYTES_PER_ENTRY: f64 = 8.0;
const MAX_GIGABYTES: f64 = 8.0;

/// The sizes in C = A·B: A is rows × inner, and B is inner × cols.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub rows: usize,
    pub inner: usize,
    pub cols: usize,
}

impl Shape {
    /// The shape of one block's product, when A is cut into m × p blocks and B into p × d. The last are padded.
    pub fn cut(self, [m, p, d]: [usize; 3]) -> Self {
        Self { rows: self.rows.div_ceil(m), inner: self.inner.div_ceil(p), cols: self.cols.div_ceil(d) }
    }

    pub fn flops(self) -> f64 {
        2.0 * self.rows as f64 * self.inner as f64 * self.cols as f64
    }

    /// The sizes of A, B and C in bytes.
    pub fn bytes(self) -> [f64; 3] {
        let [rows, inner, cols] = [self.rows, self.inner, self.cols].map(|size| size as f64);
        [rows * inner, inner * cols, rows * cols].map(|entries| entries * BYTES_PER_ENTRY)
    }
}

impl From<[usize; 3]> for Shape {
    fn from([rows, inner, cols]: [usize; 3]) -> Self {
        Self { rows, inner, cols }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.rows, self.inner, self.cols)
    }
}

/// The work was called off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stopped;

/// Asked, between two steps, whether to stop.
pub type Stop<'a> = &'a dyn Fn() -> bool;

/// A block, in two planes if it is complex or is encoded at two points. Its memory is used again.
#[derive(Debug, Clone, Default)]
pub struct Planes(pub Vec<Array2<f64>>);

impl Planes {
    /// Makes it this number of `planes` of one `size`. Their entries may have any values.
    pub fn reshape(&mut self, planes: usize, size: (usize, usize)) -> &mut [Array2<f64>] {
        self.0.retain(|plane| plane.dim() == size);
        self.0.resize_with(planes, || Array2::zeros(size));
        &mut self.0
    }
}

/// Refuses matrices whose total size in `bytes` is past the limit.
pub fn check_memory(bytes: f64) -> Result<()> {
    let gigabytes = crate::numerics::memory::gigabytes(bytes);
    let problem = format!("needs {gigabytes} GB of matrices, which is past the limit of {MAX_GIGABYTES} GB");
    if gigabytes <= MAX_GIGABYTES { Ok(()) } else { Err(Error::out_of_range(problem + "; use smaller ones")) }
}

/// The Frobenius norm, also of entries whose squares are not floats. It is NaN if one of them is.
pub fn norm(matrix: ArrayView2<'_, f64>) -> f64 {
    let unit = matrix.fold(f64::MIN_POSITIVE, |greatest, x| greatest.max(x.abs()));
    unit * matrix.fold(0.0, |sum, x| sum + (x / unit).powi(2)).sqrt()
}

/// Independent standard normal entries.
pub fn random(size: (usize, usize), seed: u64) -> Array2<f64> {
    use rand_distr::Distribution;
    let mut rng = crate::numerics::random::Rng::new(seed);
    Array2::from_shape_simple_fn(size, || rand_distr::StandardNormal.sample(&mut rng))
}
