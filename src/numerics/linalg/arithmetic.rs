//! Products in panels and sums in strips, between which they can be stopped.

use std::ops::Range;

use ndarray::linalg::{general_mat_mul, general_mat_vec_mul};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::{Shape, Stop, Stopped, backend};

/// The most rows, and the most columns, of a panel.
const SIDE: usize = 1024;
/// A GEMM kernel cuts the inner dimension about this fine by itself, so doing it here costs next to nothing.
const LEAST_DEPTH: usize = 256;
/// Multiplications that take some milliseconds.
const STEP: usize = 1 << 26;
/// The time to read an entry, counted in multiplications. Reading takes most of the time of a thin product.
const READING: usize = 16;
/// The number of entries that are summed at a time. They fit in the first-level cache.
const STRIP: usize = 2048;
/// Strips between two chances to stop.
const STRIPS_TO_A_STEP: usize = 32;

/// How many panels lie along the rows, the inner dimension and the columns.
fn grid(shape: Shape) -> [usize; 3] {
    let face = shape.rows.clamp(READING, SIDE) * shape.cols.clamp(READING, SIDE);
    [shape.rows.div_ceil(SIDE), shape.inner.div_ceil((STEP / face).max(LEAST_DEPTH)), shape.cols.div_ceil(SIDE)]
}

/// How many panels a product has.
pub fn panels(shape: Shape) -> f64 {
    grid(shape).iter().map(|&count| count as f64).product()
}

/// The bytes that its panels read and write. However large the product, they keep their share of its time.
pub fn traffic(shape: Shape) -> f64 {
    let ([a, b, c], [down, deep, across]) = (shape.bytes(), grid(shape).map(|count| count as f64));
    a * across + b * down + c * deep
}

fn ranges(size: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    let step = size.div_ceil(count.max(1)).next_multiple_of(8).max(1);
    (0..size).step_by(step).map(move |start| start..size.min(start + step))
}

/// c = factor × a·b + kept × c.
pub fn add_product(
    factor: f64,
    (a, b): (ArrayView2<'_, f64>, ArrayView2<'_, f64>),
    kept: f64,
    mut c: ArrayViewMut2<'_, f64>,
    stop: Stop<'_>,
) -> Result<(), Stopped> {
    backend::use_one_thread();
    let [down, deep, across] = grid([a.nrows(), a.ncols(), b.ncols()].into());
    for rows in ranges(a.nrows(), down) {
        for cols in ranges(b.ncols(), across) {
            let mut c = c.slice_mut(s![rows.clone(), cols.clone()]);
            for inner in ranges(a.ncols(), deep) {
                if stop() {
                    return Err(Stopped);
                }
                let kept = if inner.start == 0 { kept } else { 1.0 };
                let (a, b) = (a.slice(s![rows.clone(), inner.clone()]), b.slice(s![inner, cols.clone()]));
                match b.ncols() {
                    1 => general_mat_vec_mul(factor, &a, &b.column(0), kept, &mut c.column_mut(0)),
                    _ => general_mat_mul(factor, &a, &b, kept, &mut c),
                }
            }
        }
    }
    Ok(())
}

/// a·b, whole.
pub fn product(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> Array2<f64> {
    backend::use_one_thread();
    a.dot(&b)
}

/// Sets `out` to the sum of weight × matrix. Each matrix is cut or padded with zeros to the size of `out`.
pub fn combine(
    mut out: ArrayViewMut2<'_, f64>,
    terms: &[(f64, ArrayView2<'_, f64>)],
    stop: Stop<'_>,
) -> Result<(), Stopped> {
    // Decoding with no code is one copy.
    if let [(1.0, matrix)] = terms
        && matrix.dim() == out.dim()
    {
        out.assign(matrix);
        return Ok(());
    }
    let height = STRIP.div_ceil(out.ncols().max(1));
    for (index, mut strip) in out.axis_chunks_iter_mut(Axis(0), height).enumerate() {
        if index % STRIPS_TO_A_STEP == 0 && stop() {
            return Err(Stopped);
        }
        strip.fill(0.0);
        let top = index * height;
        for (weight, matrix) in terms.iter().filter(|(_, matrix)| matrix.nrows() > top) {
            let (rows, cols) = (strip.nrows().min(matrix.nrows() - top), strip.ncols().min(matrix.ncols()));
            strip.slice_mut(s![..rows, ..cols]).scaled_add(*weight, &matrix.slice(s![top..top + rows, ..cols]));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::numerics::linalg::{norm, random};

    #[test]
    fn panels_add_up_to_the_product_and_each_is_a_chance_to_stop() {
        for [rows, inner, cols] in [[1030, 600, 70], [3, 5, 2049], [1025, 9000, 1], [1, 1, 1]] {
            let (a, b) = (random((rows, inner), 1), random((inner, cols), 2));
            let sum = |(i, l)| (0..inner).map(|j| a[[i, j]] * b[[j, l]]).sum::<f64>();
            let truth = Array2::from_shape_fn((rows, cols), sum);

            let (mut c, asked) = (Array2::from_elem((rows, cols), f64::NAN), Cell::new(0.0));
            let count = || asked.replace(asked.get() + 1.0) < 0.0;
            assert_eq!(add_product(1.0, (a.view(), b.view()), 0.0, c.view_mut(), &count), Ok(()));
            assert!(norm((&c - &truth).view()) < 1e-13 * norm(truth.view()));
            assert_eq!(asked.get(), panels([rows, inner, cols].into()));
            assert_eq!(add_product(1.0, (a.view(), b.view()), 0.0, c.view_mut(), &|| true), Err(Stopped));
        }
    }
}
