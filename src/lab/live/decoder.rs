//! Threads that decode finished jobs, and then check them.

use std::sync::Mutex;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use ndarray::Array2;

use crate::lab::worker_pool::{self, Problem};
use crate::model::{Coder, Decoding};
use crate::numerics::{Planes, Stopped, linalg, lock};
use crate::simulator::JobId;

pub struct Finished {
    pub job: JobId,
    pub decoding: Decoding,
    pub results: Vec<Planes>,
}

pub struct Decoded {
    pub job: JobId,
    /// When the product was ready, which is before it was checked.
    pub at: Instant,
    pub error: f64,
    pub results: Vec<Planes>,
}

/// A·B, computed without a code.
pub struct Reference {
    product: Array2<f64>,
    norm: f64,
}

impl Reference {
    pub fn new(Problem { a, b, .. }: &Problem) -> Result<Self, Stopped> {
        let mut product = Array2::zeros((a.nrows(), b.ncols()));
        linalg::add_product(1.0, (a.view(), b.view()), 0.0, product.view_mut(), &worker_pool::is_interrupted)?;
        Ok(Self { norm: linalg::norm(product.view()), product })
    }

    fn relative_error(&self, job: JobId, product: &Array2<f64>) -> f64 {
        let factor = worker_pool::factor(job);
        let [found, truth] = [product, &self.product].map(|matrix| matrix.as_slice().expect("it is in row order"));
        // Separate sums can be vectorised, so that the check takes less of a core from the workers.
        let mut squares = [0.0; 16];
        for (found, truth) in found.chunks(squares.len()).zip(truth.chunks(squares.len())) {
            for ((sum, found), truth) in squares.iter_mut().zip(found).zip(truth) {
                *sum += (found - factor * truth).powi(2);
            }
        }
        squares.iter().sum::<f64>().sqrt() / (factor * self.norm)
    }
}

/// Decodes the jobs in the `queue`. It returns when the queue's sender is gone, or on an interruption.
pub fn serve(coder: &Coder, reference: &Reference, queue: &Mutex<Receiver<Finished>>, report: impl Fn(Decoded)) {
    // The matrix is written once now, so that its pages are in memory before the clock starts.
    let mut product = reference.product.mapv(|_| f64::NAN);
    let next = || lock(queue).recv().ok().filter(|_| !worker_pool::is_interrupted());
    while let Some(Finished { job, decoding, results }) = next() {
        coder.decode(&decoding, &results, &mut product);
        let at = Instant::now();
        report(Decoded { job, at, error: reference.relative_error(job, &product), results });
    }
}
