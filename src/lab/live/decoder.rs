//! Threads that decode finished jobs, and then check them.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use ndarray::Array2;

use crate::lab::interruption::is_interrupted;
use crate::lab::workers::{Decoded, Event, Mailbox, Problem, factor};
use crate::model::Decoding;
use crate::numerics::{Planes, Stopped, linalg, lock};
use crate::simulator::JobId;

/// A check is no part of the system, but takes a core from it. So it reads only about this many entries of a product.
const CHECKED: usize = 1 << 15;

pub struct Finished {
    pub job: JobId,
    pub kind: usize,
    pub decoding: Decoding,
    pub results: Vec<Planes>,
}

/// A·B, computed without a code.
pub struct Reference {
    problem: Arc<Problem>,
    product: Array2<f64>,
}

impl Reference {
    pub fn new(problem: &Arc<Problem>) -> Result<Self, Stopped> {
        let Problem { a, b, .. } = &**problem;
        let mut product = Array2::zeros((a.nrows(), b.ncols()));
        linalg::add_product(1.0, (a.view(), b.view()), 0.0, product.view_mut(), &is_interrupted)?;
        Ok(Self { problem: problem.clone(), product })
    }

    /// The error of a `job`'s `product` in evenly spaced rows. They meet every block, and differ from job to job.
    fn relative_error(&self, job: JobId, product: &Array2<f64>) -> f64 {
        let last_block = (product.nrows() - 1) % self.problem.block().rows + 1;
        let step = product.len().div_ceil(CHECKED).min(last_block);
        let (mut errors, mut squares) = (0.0, 0.0);
        for row in (job as usize % step..product.nrows()).step_by(step) {
            for (found, truth) in product.row(row).iter().zip(self.product.row(row)) {
                let truth = factor(job) * truth;
                (errors, squares) = (errors + (found - truth).powi(2), squares + truth * truth);
            }
        }
        f64::sqrt(errors / squares)
    }
}

/// Decodes the jobs in the `queue`. It returns when the queue's sender is gone, or on an interruption.
pub fn serve(references: &[Reference], queue: &Mutex<Receiver<Finished>>, mailbox: Mailbox) {
    // The matrices are written once now, so that their pages are in memory before the clock starts.
    let mut products = Vec::from_iter(references.iter().map(|reference| reference.product.mapv(|_| f64::NAN)));
    let next = || lock(queue).recv().ok().filter(|_| !is_interrupted());
    while let Some(Finished { job, kind, decoding, results }) = next() {
        references[kind].problem.coder.decode(&decoding, &results, &mut products[kind]);
        let at = Instant::now();
        let error = references[kind].relative_error(job, &products[kind]);
        mailbox.post(Event::Decoded(Decoded { job, at, error, results }));
    }
}

#[test]
fn a_wrong_block_is_found_in_every_job() {
    let coder = crate::model::Coder::new("mds:k=3", 4, [601, 4, 600]).unwrap();
    let reference = Reference::new(&Problem::new(coder, 1).into()).unwrap();
    for job in 0..20 {
        let mut product = factor(job) * &reference.product;
        assert!(reference.relative_error(job, &product) < 1e-15);
        product.slice_mut(ndarray::s![402.., ..]).fill(0.0);
        assert!(reference.relative_error(job, &product) > 0.4);
    }
}
