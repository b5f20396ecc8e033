//! Encoder → model → decoder: how a missing answer is reconstructed, and how that is trained.

use ndarray::{Array2, Axis, concatenate, s};

use crate::common::Result;
use crate::common::network::softmax;
use crate::part::{Part, Weights};

/// Groups of k queries, with a column for each group. Its queries lie one below the other, and so do its answers.
pub struct Groups {
    pub queries: Array2<f64>,
    pub answers: Array2<f64>,
}

impl Groups {
    /// `members` has k rows, and names columns of the `queries` and of the `answers` to them.
    pub fn of(members: &Array2<usize>, queries: &Array2<f64>, answers: &Array2<f64>) -> Self {
        let stack = |all: &Array2<f64>| {
            let mut stacked = Array2::zeros((members.nrows() * all.nrows(), members.ncols()));
            for ((place, group), &member) in members.indexed_iter() {
                stacked.slice_mut(s![block(place, all.nrows()), group]).assign(&all.column(member));
            }
            stacked
        };
        Self { queries: stack(queries), answers: stack(answers) }
    }
}

pub struct Pipeline {
    pub k: usize,
    /// From k queries to one parity query.
    pub encoder: Part,
    /// From that to a parity answer.
    pub model: Part,
    /// Whether a softmax follows the model. Training cannot pass through it, so it is only for fixed pipelines.
    pub has_softmax: bool,
    /// From the parity answer and k answers, of which the missing one is all zeros, to k answers.
    pub decoder: Part,
}

impl Pipeline {
    /// Each of the answers, as it is reconstructed when it alone is missing.
    pub fn reconstruct(&mut self, groups: &Groups) -> Result<Array2<f64>> {
        let parity = self.model.forward(&self.encoder.forward(&groups.queries)?)?;
        let parity = if self.has_softmax { softmax(parity) } else { parity };
        let (classes, size) = parity.dim();

        // The decoder gets k copies of the groups side by side, and each copy lacks another answer.
        let all = concatenate![Axis(0), parity, groups.answers];
        let mut shown = Array2::zeros((all.nrows(), self.k * size));
        for missing in 0..self.k {
            let mut copy = shown.slice_mut(s![.., block(missing, size)]);
            copy.assign(&all);
            copy.slice_mut(s![block(1 + missing, classes), ..]).fill(0.0);
        }
        let decoded = self.decoder.forward(&shown)?;
        Ok(Array2::from_shape_fn(groups.answers.dim(), |(row, group)| decoded[[row, row / classes * size + group]]))
    }

    /// Finds the slopes of all trained weights. The loss is half the sum of the squared errors of the reconstructions.
    pub fn find_slopes(&mut self, groups: &Groups) -> Result<()> {
        let error = &groups.answers - self.reconstruct(groups)?;
        let (features, classes, size) = (groups.queries.nrows() / self.k, error.nrows() / self.k, error.ncols());
        let mut of_decoder = Array2::zeros((error.nrows(), self.k * size));
        for missing in 0..self.k {
            let rows = block(missing, classes);
            of_decoder.slice_mut(s![rows.clone(), block(missing, size)]).assign(&error.slice(s![rows, ..]));
        }
        // All k copies came from one parity answer, so their errors add up.
        let of_copies = self.decoder.backward(&of_decoder, classes)?;
        let of_model = of_copies.to_shape((classes, self.k, size))?.sum_axis(Axis(1));
        let of_encoder = self.model.backward(&of_model, features)?;
        self.encoder.backward(&of_encoder, 0)?;
        Ok(())
    }

    pub fn trained_layers(&mut self) -> impl Iterator<Item = &mut Weights> {
        [&mut self.encoder, &mut self.model, &mut self.decoder].into_iter().flat_map(Part::trained_layers)
    }
}

/// The rows or columns of one of several blocks of this `size`.
pub fn block(index: usize, size: usize) -> std::ops::Range<usize> {
    index * size..(index + 1) * size
}
