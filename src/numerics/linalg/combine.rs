use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};

use super::{Stop, Stopped};

/// The number of entries that are summed at a time. They fit in the first-level cache.
const STRIP: usize = 2048;
/// Strips between two chances to stop.
const STRIPS_TO_A_STEP: usize = 32;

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
